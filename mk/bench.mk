# SPDX-License-Identifier: GPL-2.0
#
#   make bench                  times our decoders against stock perf; run nothing else meanwhile
#   make bench BENCH_FLAGS=...  options for scripts/bench, which has a --help
#
# The figures are also left in $(O)/bench.md, and a chart of them in $(O)/bench.svg.

BARE_OPENCSD := $(O)/tests/bench/bare-opencsd
# Where ../shared is at hand, it supplies both stock perfs.
STOCK_PERF := $(if $(wildcard $(or $(CS_ETM_SHARED),../shared)/peers/stock-perf),,$(O)/stock-perf)

.PHONY: bench

$(BARE_OPENCSD): %: %.o
	$(call say,LINK)
	$(Q)$(CC) $(ALL_LDFLAGS) $^ -lopencsd_c_api -lopencsd -o $@

test-programs: $(if $(ONLY),$(if $(findstring scripts,$(ONLY)),$(BARE_OPENCSD)),$(BARE_OPENCSD))

bench: all $(O)/perf $(BARE_OPENCSD) $(STOCK_PERF)
	$(Q)scripts/bench --build $(O) --svg $(O)/bench.svg $(BENCH_FLAGS) >$(O)/bench.md
	@cat $(O)/bench.md
