# SPDX-License-Identifier: GPL-2.0
#
#   make dist   $(O)/cs-etm-VERSION.tar.gz: the files that git tracks, as they now are
#   make deb    $(O)/*.deb: cs-etm, libcs-etm1 and libcs-etm-dev, built from that tarball
#
#   MAINTAINER='NAME <ADDRESS>'   of the packages; by default git's user, or else the last author

TARBALL := $(O)/cs-etm-$(VERSION).tar.gz

# An unpacked tarball may lie inside some other repository, so git is asked only about our own.
ifneq ($(wildcard .git),)
list_sources = git ls-files -z
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct)
else
list_sources = find . \( -path './build*' -o -path './$(O)' -o -name __pycache__ \
	-o -name .mypy_cache -o -name 'perf.data*' \) -prune -o ! -type d -printf '%P\0' | \
	LC_ALL=C sort -z
SOURCE_DATE_EPOCH ?= $(shell stat -c %Y Makefile)
endif

.PHONY: dist deb FORCE

dist: $(TARBALL)

$(TARBALL): FORCE
	$(call say,TAR)
	@mkdir -p $(@D)
	$(Q)$(list_sources) >$(O)/dist-files
	$(Q)tar --null -T $(O)/dist-files --transform 's,^,cs-etm-$(VERSION)/,S' --owner=0 --group=0 \
		--numeric-owner --mode=go=rX --mtime=@$(SOURCE_DATE_EPOCH) -I 'gzip -9n' -cf $@

deb: $(TARBALL)
	$(Q)MAINTAINER=$(call quoted,$(MAINTAINER)) SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) \
		scripts/build-deb $< $(VERSION)
