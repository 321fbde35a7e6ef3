# SPDX-License-Identifier: GPL-2.0
#
#   make lint                  checks every file that changed since it last passed
#   make lint FILES='PATH...'  only these files or directories

CLANG_FORMAT ?= clang-format-19
CLANG_TIDY ?= clang-tidy-19

ifneq ($(filter lint,$(MAKECMDGOALS)),)
LINTED := $(sort $(patsubst ./%,%,$(shell find $(or $(FILES),.) \( -name .git -o -name '*_cache' \
	-o -name __pycache__ -o -path './build*' -o -path './$(O)' \) -prune -o -type f -print)))
scripts_of = $(shell awk 'FNR == 1 && /^\#!.*$(1)/ { print FILENAME } { nextfile }' \
	$(LINTED) /dev/null)

LINT_C := $(filter %.c %.h,$(LINTED))
# Left out: the perf module, which needs perf's headers, and programs that tests build for Arm.
LINT_TIDY := $(filter $(LIB_SOURCES) $(TOOL_SOURCES) $(wildcard examples/*.c \
	$(addprefix tests/,unit/*.c support/*.c fuzz/*.c tracelab/*.c bench/*.c)),$(LINTED))
LINT_PYTHON := $(sort $(filter %.py,$(LINTED)) $(call scripts_of,python))
LINT_TYPED := $(filter-out tests/e2e/% tests/fuzz/% tests/tracelab/tracelab tests/kernellab/kernellab scripts/bench, \
	$(LINT_PYTHON))
LINT_SHELL := $(sort $(filter %.sh %.bash,$(LINTED)) $(call scripts_of,[\/ ](ba)?sh))
endif

.PHONY: lint
lint: $(LINT_C:%=$(O)/lint/%.format) $(LINT_TIDY:%=$(O)/lint/%.tidy) \
	$(LINT_PYTHON:%=$(O)/lint/%.flake8) $(LINT_SHELL:%=$(O)/lint/%.shellcheck)
	$(if $(LINT_TYPED),$(Q)MYPYPATH=tests mypy --strict --scripts-are-modules \
		--no-error-summary --cache-dir $(O)/lint/mypy $(LINT_TYPED))

# The analyser would spend five times as long on each function that has too many paths to finish.
TIDY_FLAGS := -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=45000

passed = @mkdir -p $(@D) && touch $@

$(O)/lint/%.format: % .clang-format
	$(Q)$(CLANG_FORMAT) --dry-run -Werror $<
	$(passed)

$(O)/lint/%.tidy: % .clang-tidy tests/.clang-tidy
	$(call say,TIDY)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) -MM -MP -MT $@ -MF $@.d $<
	$(Q)$(CLANG_TIDY) --quiet $(TIDY_CHECKS) $< -- $(ALL_CPPFLAGS) -std=gnu11 $(WARNINGS) $(TIDY_FLAGS)
	$(passed)

# This is reported in OpenCSD's header, where no NOLINT can go.
$(O)/lint/cs-etm-tool/lazy-opencsd.c.tidy: TIDY_CHECKS := \
	--checks=-readability-inconsistent-declaration-parameter-name

$(O)/lint/%.flake8: % .flake8
	$(Q)flake8 $<
	$(passed)

$(O)/lint/%.shellcheck: %
	$(Q)shellcheck -x $<
	$(passed)

-include $(LINT_TIDY:%=$(O)/lint/%.tidy.d)
