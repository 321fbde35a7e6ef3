/* SPDX-License-Identifier: GPL-2.0 */
/* Flags and their values. Mistakes in them end the program, with EXIT_USAGE. */
#ifndef CS_ETM_TOOL_FLAGS_H
#define CS_ETM_TOOL_FLAGS_H

#include "cs-etm-base/base.h"
#include "cs-etm-tool/message.h"

#define EXIT_USAGE 2

#define FLAG_OPERAND 1

/* Keys from these up are for flags with no letter: the common ones, and those for raw buffers. */
#define FLAG_COMMON 0x100
#define FLAG_CAPTURE 0x180

/* Keys from here up are for a verb's flags that have no letter. */
#define FLAG_LONG_ONLY 0x200

struct flag {
	int key;	   /* its letter, or FLAG_LONG_ONLY + n */
	const char *name;  /* without the dashes; NULL ends a table */
	const char *value; /* such as "FILE"; "[=OPTS]" if it may be left out; NULL for none */
	const char *help;  /* lines of up to 52 columns */
};

/* Names the verb whose help a usage error points to. */
void usage__name_verb(const char *name);

/* Says what is wrong with the command line, and exits. */
__attribute__((noreturn, format(printf, 1, 2))) void usage_error(const char *format, ...);

/* The value of @flag (such as "--jobs") as a decimal or 0x number in a range, or a usage error. */
uint64_t parse_number(const char *flag, const char *value, uint64_t min, uint64_t max);

/* The index of @value in @choices, which ends with NULL, or a usage error that lists them. */
int parse_choice(const char *flag, const char *value, const char *const *choices);

/* Exits if there is an @error, as there can be only for want of memory. */
static inline void need_memory(int error)
{
	if (error)
		exit(fail(EXIT_FAILURE, "out of memory"));
}

#endif
