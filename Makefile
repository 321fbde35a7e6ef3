# SPDX-License-Identifier: GPL-2.0
#
#   make                 the command and the library, in build/
#   make O=DIR           the same, in another directory
#   make SANITIZE=LIST   with -fsanitize=LIST
#   make WERROR=1        warnings are errors
#
# Each file in mk/ adds the targets of one job.

VERSION := 1.1.0
O ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef \
	-Wvla $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
	-fno-omit-frame-pointer)

LIB_PACKAGES := libelf zlib libzstd liblzma
TOOL_PACKAGES := libdw capstone
LIB_LIBS := $(shell $(PKG_CONFIG) --libs $(LIB_PACKAGES)) -lopencsd_c_api -lopencsd -pthread
TOOL_LIBS := $(shell $(PKG_CONFIG) --libs $(TOOL_PACKAGES)) -liberty

ALL_CPPFLAGS := -I. -Iinclude -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DCS_ETM_VERSION=\"$(VERSION)\" \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIB_PACKAGES) $(TOOL_PACKAGES))) \
	$(CPPFLAGS)
ALL_CFLAGS := -std=gnu11 -pthread -fPIC -fvisibility=hidden $(WARNINGS) $(SANITIZERS) $(CFLAGS)
ALL_LDFLAGS := $(SANITIZERS) -Wl,--as-needed $(LDFLAGS)

LIB_LAYERS := cs-etm-decoder cs-etm-synth cs-etm-session cs-etm-input
LIB_SOURCES := $(sort $(wildcard $(LIB_LAYERS:=/*.c) $(LIB_LAYERS:=/*/*.c)))
TOOL_SOURCES := $(sort $(wildcard cs-etm-tool/*.c cs-etm-tool/*/*.c))
# A sanitizer must see libstdc++ from the start, or it dies at OpenCSD's first exception.
TOOL_SOURCES := $(filter-out $(if $(SANITIZE),%/lazy-opencsd.c),$(TOOL_SOURCES))
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(O)/%.o)
TOOL_OBJECTS := $(TOOL_SOURCES:%.c=$(O)/%.o)

ifndef V
Q := @
say = @printf '  %-7s %s\n' $(1) $@
endif

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(O)/cs-etm $(O)/libcs-etm.a

$(O)/%.o: %.c Makefile
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

# With every internal symbol, for the command and the tests.
$(O)/internal.a: $(LIB_OBJECTS)
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

# With only the public ones, so that no name of ours can clash with a program's.
$(O)/libcs-etm.a: $(LIB_OBJECTS)
	$(call say,AR)
	$(Q)$(CC) -r -nostdlib $^ -o $(O)/libcs-etm.o
	$(Q)$(shell $(CC) -print-prog-name=objcopy) --localize-hidden $(O)/libcs-etm.o
	$(Q)rm -f $@ && $(AR) rcs $@ $(O)/libcs-etm.o

$(O)/cs-etm: $(TOOL_OBJECTS) $(O)/internal.a
	$(call say,LINK)
	$(Q)$(CC) $(ALL_LDFLAGS) $^ $(TOOL_LIBS) $(LIB_LIBS) -o $@

clean:
	rm -rf $(O)

include $(sort $(wildcard mk/*.mk))
-include $(LIB_OBJECTS:.o=.d) $(TOOL_OBJECTS:.o=.d)
