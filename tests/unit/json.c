// SPDX-License-Identifier: GPL-2.0
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include "cs-etm-tool/json.h"

#include <cmocka.h>

static void assert_written(const char *text, const char *expected)
{
	char written[128] = {};
	FILE *out = fmemopen(written, sizeof(written), "w");

	json__write_string(out, text);
	fclose(out);
	assert_string_equal(written, expected);
}

static void escapes_what_json_forbids(void **state)
{
	(void)state;
	assert_written("", "\"\"");
	assert_written("a\"b\\c", "\"a\\\"b\\\\c\"");
	assert_written("\n\x1f\x7f", "\"\\u000a\\u001f\\u007f\"");
	assert_written("\xc2\x9b\xe2\x80\xa8", "\"\\u009b\\u2028\"");
}

static void keeps_utf8(void **state)
{
	(void)state;
	assert_written("\xc2\xa0\xe0\xa0\x80\xf4\x8f\xbf\xbf",
		       "\"\xc2\xa0\xe0\xa0\x80\xf4\x8f\xbf\xbf\"");
}

static void spells_out_other_bytes(void **state)
{
	(void)state;
	assert_written("\x80", "\"\\\\x80\"");
	assert_written("\xe2\x82", "\"\\\\xe2\\\\x82\"");	     /* cut short */
	assert_written("\xc1\xbf", "\"\\\\xc1\\\\xbf\"");	     /* too long a form */
	assert_written("\xed\xa0\x80", "\"\\\\xed\\\\xa0\\\\x80\""); /* a surrogate */
	assert_written("\xf4\x90\x80\x80", "\"\\\\xf4\\\\x90\\\\x80\\\\x80\""); /* past Unicode */
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(escapes_what_json_forbids),
		cmocka_unit_test(keeps_utf8),
		cmocka_unit_test(spells_out_other_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
