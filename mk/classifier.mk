# SPDX-License-Identifier: GPL-2.0
#
# The command tells branches by the decoder's classifier, which the library does not export.

$(O)/cs-etm: $(filter %/instruction.o,$(LIB_OBJECTS))
