// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/message.h"

#include <poll.h>
#include <stdarg.h>
#include <unistd.h>

#include "cs-etm-tool/printable.h"
#include "cs-etm-tool/progress.h"

void message_verbatim(const char *lines)
{
	flockfile(stderr);
	progress__erase();
	fputs(lines, stderr);
	funlockfile(stderr);
}

/* Gives the whole message, so that it takes one write. NULL if memory ran out. */
static char *finish_message(char *text, bool has_lines)
{
	char *whole = NULL;
	size_t size;
	FILE *out = open_memstream(&whole, &size);

	if (!out)
		return NULL;
	fputs("cs-etm: ", out);
	while (text) {
		print_printable(out, strsep(&text, has_lines ? "\n" : ""));
		fputc('\n', out);
	}
	fclose(out);
	return whole;
}

void message(const char *format, ...)
{
	char *text, *whole = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) >= 0) {
		whole = finish_message(text, strchr(format, '\n'));
		free(text);
	}
	va_end(arguments);
	message_verbatim(whole ?: "cs-etm: out of memory\n");
	free(whole);
}

/* stdio forgets why a write failed, so the pipe is asked. */
static bool reader_has_left(void)
{
	struct pollfd pipe = { .fd = STDOUT_FILENO };

	return poll(&pipe, 1, 0) > 0 && (pipe.revents & (POLLERR | POLLHUP));
}

int flush_stdout(void)
{
	int error = fflush(stdout) ? errno : EIO;

	if (!ferror(stdout))
		return 0;
	if (reader_has_left())
		return -EPIPE;
	return fail(-error, "cannot write to standard output: %s", strerror(error));
}
