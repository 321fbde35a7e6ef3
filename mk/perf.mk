# SPDX-License-Identifier: GPL-2.0
#
#   make perf            $(O)/perf: perf with our module in place of its CoreSight decoder
#   make stock-perf      $(O)/stock-perf: the same source unmodified, to compare with
#
#   KERNEL_SRC=PATH      a kernel tree or tarball; Debian's linux-source-6.12 by default
#   PERF_FLAGS=...       variables for perf's own make

BUILD_PERF = KERNEL_SRC='$(KERNEL_SRC)' PERF_FLAGS='$(PERF_FLAGS)' \
	$(if $(filter default,$(origin CC)),,CC='$(CC)') scripts/build-perf

.PHONY: perf stock-perf FORCE

perf: $(O)/perf
stock-perf: $(O)/stock-perf

# Only the script can tell whether the kernel's sources changed. It keeps the age of a current file.
$(O)/perf: $(O)/libcs-etm.a FORCE
	$(Q)MODULE_CFLAGS='$(SANITIZERS) $(if $(WERROR),-Werror)' $(BUILD_PERF) $@ $< \
		$(ALL_LDFLAGS) $(LIB_LIBS)

$(O)/stock-perf: FORCE
	$(Q)$(BUILD_PERF) $@
