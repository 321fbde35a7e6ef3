# SPDX-License-Identifier: GPL-2.0
#
#   make test                  every test, on all cores
#   make test ONLY='REGEX...'  those whose name, unit/PROGRAM or e2e/MODULE.CLASS.TEST, matches
#   make test TEST_FLAGS=...   more options for tests/run.py, such as -j1

UNIT_SOURCES := $(sort $(wildcard tests/unit/*.c))
SUPPORT_OBJECTS := $(patsubst %.c,$(O)/%.o,$(sort $(wildcard tests/support/*.c)))
UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=$(O)/%)
TEST_LIBS = $(shell $(PKG_CONFIG) --libs cmocka)

# Only the chosen programs are built.
chosen_units = $(shell printf '%s\n' $(UNIT_SOURCES:tests/%.c=%) | \
	grep -E $(foreach pattern,$(ONLY),-e '$(pattern)'))
CHOSEN_PROGRAMS := $(if $(ONLY),$(addprefix $(O)/tests/,$(chosen_units)),$(UNIT_PROGRAMS))

.PHONY: test test-programs

# An archive, so that a program takes only what it uses.
$(O)/tests/support.a: $(SUPPORT_OBJECTS) $(filter-out %/cs-etm-tool/main.o,$(TOOL_OBJECTS))
	$(call say,AR)
	@mkdir -p $(@D)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(UNIT_PROGRAMS): %: %.o $(O)/tests/support.a $(O)/internal.a
	$(call say,LINK)
	$(Q)$(CC) $(ALL_LDFLAGS) $^ $(TEST_LIBS) $(TOOL_LIBS) $(LIB_LIBS) -o $@

test-programs: $(CHOSEN_PROGRAMS)

# Unit tests alone do not need the command.
test: test-programs $(filter perf,$(MAKECMDGOALS)) \
	$(if $(ONLY),$(if $(filter-out unit%,$(ONLY)),all),all)
	$(Q)CS_ETM_BUILD=$(O) tests/run.py $(foreach pattern,$(ONLY),--only '$(pattern)') \
		$(TEST_FLAGS) $(CHOSEN_PROGRAMS)

-include $(UNIT_PROGRAMS:=.d) $(SUPPORT_OBJECTS:.o=.d)
