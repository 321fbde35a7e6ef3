# SPDX-License-Identifier: GPL-2.0
#
#   make fuzz                  builds each tests/fuzz/NAME.c with libFuzzer, ASan and UBSan
#   make fuzz-smoke            runs each on FUZZ_RUNS inputs from a fixed seed
#   make fuzz-run              runs each for FUZZ_SECONDS, and keeps its corpus for next time
#   make fuzz-run FUZZERS=...  only these
#
# A fuzzer starts from the files in tests/fuzz/seeds/NAME/ and tests/fuzz/regressions/NAME/, and
# from those that the program tests/fuzz/NAME.seeds, if there is one, writes to the directory that
# it is given. What it finds lands in build/fuzz/findings/. Once that is fixed, move the file to
# tests/fuzz/regressions/NAME/: `make test` replays those, with the ordinary compiler.

FUZZ_CC ?= clang-19
FUZZ_SECONDS ?= 600
FUZZ_RUNS ?= 5000
FUZZ_FLAGS ?=
FUZZERS ?= $(sort $(basename $(notdir $(wildcard tests/fuzz/*.c))))

FUZZ_O := $(O)/fuzz
FUZZ_PROGRAMS := $(FUZZERS:%=$(O)/tests/fuzz/%)
FUZZ_REPLAY := $(O)/tests/fuzz/replay/main.o

.PHONY: fuzz fuzz-programs fuzz-smoke fuzz-run

$(FUZZ_PROGRAMS): %: %.o $(if $(FUZZ_MAIN),,$(FUZZ_REPLAY)) $(O)/tests/support.a $(O)/internal.a
	$(call say,LINK)
	$(Q)$(CC) $(ALL_LDFLAGS) $(FUZZ_MAIN) $^ $(TEST_LIBS) $(TOOL_LIBS) $(LIB_LIBS) -o $@

fuzz-programs: $(FUZZ_PROGRAMS)

test-programs: $(if $(ONLY),$(if $(findstring fuzz,$(ONLY)),fuzz-programs),fuzz-programs)

fuzz:
	$(Q)$(MAKE) --no-print-directory O=$(FUZZ_O) CC='$(FUZZ_CC)' SANITIZE=address,undefined \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' FUZZ_MAIN=-fsanitize=fuzzer fuzz-programs

# run_fuzzer CORPUS, FLAGS
define run_fuzzer
	$(Q)mkdir -p $(1) $(FUZZ_O)/findings $(FUZZ_O)/logs
	$(Q)! test -e tests/fuzz/$*.seeds || tests/fuzz/$*.seeds $(1)
	$(Q)$(FUZZ_O)/tests/fuzz/$* $(2) -timeout=10 -artifact_prefix=$(FUZZ_O)/findings/$*- \
		$(FUZZ_FLAGS) $(1) $(wildcard $(addprefix tests/fuzz/,seeds/$* regressions/$*)) \
		>$(FUZZ_O)/logs/$* 2>&1 || { tail -n 60 $(FUZZ_O)/logs/$*; false; }
	@printf '  %-7s %s: %s\n' FUZZ $* "$$(grep -a '^Done' $(FUZZ_O)/logs/$*)"
endef

# Leaks are still found at the end. A search after each input takes minutes, as OpenCSD keeps memory.
fuzz-smoke: $(FUZZERS:%=fuzz-smoke-%)
fuzz-smoke-%: fuzz
	$(Q)rm -rf $(FUZZ_O)/smoke/$*
	$(call run_fuzzer,$(FUZZ_O)/smoke/$*,-seed=1 -detect_leaks=0 -runs=$(FUZZ_RUNS))

fuzz-run: $(FUZZERS:%=fuzz-run-%)
fuzz-run-%: fuzz
	$(call run_fuzzer,$(FUZZ_O)/corpus/$*,-max_total_time=$(FUZZ_SECONDS))

-include $(FUZZ_PROGRAMS:=.d) $(FUZZ_REPLAY:.o=.d)
