// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/message.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "cs-etm-base/base.h"
#include "cs-etm-tool/progress.h"

void message(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);

	/* Names come from recordings, which must not get to drive the terminal. */
	for (char *c = text; c && *c; c++)
		if (iscntrl((unsigned char)*c) && *c != '\n')
			*c = '?';

	flockfile(stderr);
	progress__erase();
	fprintf(stderr, "cs-etm: %s\n", text ?: "out of memory");
	funlockfile(stderr);
	free(text);
}

int flush_stdout(void)
{
	int error = fflush(stdout) ? errno : 0;

	if (!error && ferror(stdout))
		error = EIO;
	return error ? fail(-error, "cannot write to standard output: %s", strerror(error)) : 0;
}
