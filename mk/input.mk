# SPDX-License-Identifier: GPL-2.0
# Lets the command link while the session's sources are absent.
ifeq ($(wildcard cs-etm-session/dump.c),)
TOOL_LIBS += -no-pie -Wl,--unresolved-symbols=ignore-all
endif
