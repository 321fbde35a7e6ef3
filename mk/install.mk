# SPDX-License-Identifier: GPL-2.0
#
#   make install        the command, the library, its headers, the manual and bash completion
#   make install-perf   our perf, as the command cs-etm-perf; the system's perf stays as it is
#   make uninstall      removes what either installed
#
#   PREFIX=DIR          /usr/local by default; the directories below can also be set one by one
#   DESTDIR=DIR         puts the whole tree under DIR, for packaging

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
LIBEXECDIR ?= $(PREFIX)/libexec
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/cs-etm
COMPLETIONDIR ?= $(DATADIR)/bash-completion/completions
INSTALL ?= install
LDCONFIG ?= ldconfig

empty :=
space := $(empty) $(empty)

# Not every shell expands the ~ in PREFIX=~/x.
full_path = $(if $(filter ~ ~/%,$(firstword $(1))),$(HOME)$(subst ^~,,^$(1)),$(1))
quoted = '$(subst ','\'',$(1))'
staged = $(call quoted,$(call full_path,$(DESTDIR))$(call full_path,$(1)))

# Calls $(1)_files with DIRECTORY, MODE, FILES and $(1)_link with DIRECTORY, NAME, TARGET.
define product
	$(call $(1)_files,$(BINDIR),755,$(O)/cs-etm)
	$(call $(1)_link,$(BINDIR),perf-cs-etm,cs-etm)
	$(call $(1)_files,$(LIBDIR),644,$(O)/libcs-etm.a)
	$(call $(1)_files,$(LIBDIR),755,$(O)/$(SHARED_LIBRARY))
	$(call $(1)_link,$(LIBDIR),$(SONAME),$(SHARED_LIBRARY))
	$(call $(1)_link,$(LIBDIR),libcs-etm.so,$(SONAME))
	$(call $(1)_files,$(INCLUDEDIR)/cs-etm,644,$(wildcard include/cs-etm/*.h))
	$(call $(1)_files,$(MANDIR)/man1,644,$(wildcard Documentation/*.1))
	$(call $(1)_link,$(MANDIR)/man1,perf-cs-etm.1,cs-etm.1)
	$(call $(1)_files,$(MANDIR)/man3,644,$(wildcard Documentation/*.3))
	$(call $(1)_files,$(MANDIR)/man5,644,$(wildcard Documentation/*.5))
	$(call $(1)_files,$(DOCDIR),644,$(wildcard Documentation/*.md))
	$(call $(1)_files,$(DOCDIR)/examples,644,$(wildcard examples/*.c))
	$(call $(1)_files,$(COMPLETIONDIR),644,scripts/completion/cs-etm)
	$(call $(1)_link,$(COMPLETIONDIR),perf-cs-etm,cs-etm)
endef

# `install -d` would reset the mode of a directory that exists.
install_files = $(Q)umask 022 && mkdir -p $(call staged,$(1)) && \
	$(INSTALL) -m $(2) $(3) $(call staged,$(1))
install_link = $(Q)umask 022 && mkdir -p $(call staged,$(1)) && \
	ln -sfn $(call quoted,$(3)) $(call staged,$(1)/$(2))
remove_files = $(Q)rm -f $(foreach file,$(notdir $(3)),$(call staged,$(1)/$(file)))
remove_link = $(Q)rm -f $(call staged,$(1)/$(2))
remove_if_empty = $(Q)! test -d $(call staged,$(1)) || \
	rmdir --ignore-fail-on-non-empty $(call staged,$(1))

refresh_linker_cache = $(if $(DESTDIR),,$(Q)test "$$(id -u)" != 0 || $(LDCONFIG) || true)

# fill_in NAME, VALUE: an argument for sed. pkg-config needs a backslash before a space.
fill_in = -e $(call quoted,s|@$(1)@|$(subst $(space),\\ ,$(subst &,\&,$(call full_path,$(2))))|)
PC_FILE = $(LIBDIR)/pkgconfig/libcs-etm.pc

.PHONY: install install-perf uninstall

# The .pc file is not made in $(O), where `sudo make install` would leave it to root.
install: all
	@printf '  %-7s %s\n' INSTALL $(call staged,$(PREFIX))
	$(call product,install)
	$(Q)umask 022 && mkdir -p $(call staged,$(LIBDIR)/pkgconfig) && \
		sed -e '/^#/d' -e 's|@VERSION@|$(VERSION)|' -e 's|@PACKAGES@|$(LIB_PACKAGES)|' \
		$(call fill_in,PREFIX,$(PREFIX)) $(call fill_in,LIBDIR,$(LIBDIR)) \
		$(call fill_in,INCLUDEDIR,$(INCLUDEDIR)) libcs-etm.pc.in >$(call staged,$(PC_FILE))
	$(refresh_linker_cache)

# It keeps its own name in a private directory, for the PATH of programs that run `perf`.
install-perf: $(O)/perf
	@printf '  %-7s %s\n' INSTALL $(call staged,$(BINDIR)/cs-etm-perf)
	$(call install_files,$(LIBEXECDIR)/cs-etm,755,$(O)/perf)
	$(Q)umask 022 && mkdir -p $(call staged,$(BINDIR)) && \
		ln -sfnr $(call staged,$(LIBEXECDIR)/cs-etm/perf) $(call staged,$(BINDIR)/cs-etm-perf)

uninstall:
	$(call product,remove)
	$(Q)rm -f $(call staged,$(PC_FILE)) $(call staged,$(BINDIR)/cs-etm-perf) \
		$(call staged,$(LIBEXECDIR)/cs-etm/perf)
	$(call remove_if_empty,$(INCLUDEDIR)/cs-etm)
	$(call remove_if_empty,$(LIBEXECDIR)/cs-etm)
	$(call remove_if_empty,$(DOCDIR)/examples)
	$(call remove_if_empty,$(DOCDIR))
	$(refresh_linker_cache)
