# SPDX-License-Identifier: GPL-2.0
#
# capstone and libdebuginfod are loaded when they are needed. Linked, they would add about 1.5 and
# 7 ms to the start of every verb; libdw adds 0.2.

TOOL_LIBS := $(filter-out -lcapstone,$(TOOL_LIBS)) -ldl
