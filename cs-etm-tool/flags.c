// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/flags.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static const char *verb_name = "VERB";

void usage__name_verb(const char *name)
{
	verb_name = name;
}

void usage_error(const char *format, ...)
{
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	message("%s; see `cs-etm %s --help`", text, verb_name);
	exit(EXIT_USAGE);
}

uint64_t parse_number(const char *flag, const char *value, uint64_t min, uint64_t max)
{
	uint64_t number;
	char *end;

	errno = 0;
	number = strtoull(value, &end, strncasecmp(value, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*value) || *end || errno || number < min || number > max)
		usage_error("%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", flag,
			    min, max, value);
	return number;
}

int parse_choice(const char *flag, const char *value, const char *const *choices)
{
	char list[512] = "";

	for (int i = 0; choices[i]; i++) {
		const char *separator = choices[i + 1] ? ", " : " or ";
		size_t used = strlen(list);

		if (!strcmp(value, choices[i]))
			return i;
		snprintf(list + used, sizeof(list) - used, "%s%s", i ? separator : "", choices[i]);
	}
	usage_error("%s takes %s, not '%s'", flag, list, value);
}
