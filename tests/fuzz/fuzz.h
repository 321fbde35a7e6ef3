/* SPDX-License-Identifier: GPL-2.0 */
/* What fuzz targets share. mk/fuzz.mk says how to run them. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "tests/support/require.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
