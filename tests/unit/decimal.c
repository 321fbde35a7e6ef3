// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include "cs-etm-tool/decimal.h"

#include <cmocka.h>

static void assert_as_printf(uint64_t number)
{
	char expected[DECIMAL_ROOM + 1], written[DECIMAL_ROOM];
	int size = sprintf(expected, "%" PRIu64, number);

	assert_int_equal(put_decimal(written, number) - written, size);
	assert_memory_equal(written, expected, size);
}

static void writes_any_four_digits_in_any_place(void **state)
{
	(void)state;
	for (uint64_t digits = 0; digits < 10000; digits++)
		for (uint64_t place = 1; place <= BIT(54); place *= 10) {
			assert_as_printf(digits * place);
			assert_as_printf(digits * place - 1);
		}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(writes_any_four_digits_in_any_place) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
