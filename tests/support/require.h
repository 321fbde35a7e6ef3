/* SPDX-License-Identifier: GPL-2.0 */
/* An assertion for code that both cmocka programs and fuzz targets use. */
#ifndef TESTS_SUPPORT_REQUIRE_H
#define TESTS_SUPPORT_REQUIRE_H

#include <stdio.h>

#include "cs-etm-base/base.h"

#define REQUIRE(condition)                                                                        \
	((condition) ? (void)0 :                                                                  \
		       (fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), \
			abort()))

#endif
