// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/views/event-file.h"

#include <stdio_ext.h>

#include "cs-etm-tool/json.h"
#include "cs-etm-tool/views/axis.h"

#define GZIP_WINDOW (16 + MAX_WBITS)
#define GZIP_MEMORY 8

static void deflate_to_output(struct event_file *file, const char *bytes, size_t size, int flush)
{
	uint8_t packed[16384];

	file->gzip.next_in = (Bytef *)bytes;
	file->gzip.avail_in = size;
	do {
		file->gzip.next_out = packed;
		file->gzip.avail_out = sizeof(packed);
		deflate(&file->gzip, flush);
		output__write(file->output, packed, sizeof(packed) - file->gzip.avail_out);
	} while (!file->gzip.avail_out);
}

static ssize_t write_text(void *context, const char *bytes, size_t size)
{
	struct event_file *file = context;

	file->size += size;
	if (file->compressed)
		deflate_to_output(file, bytes, size, Z_NO_FLUSH);
	else
		output__write(file->output, bytes, size);
	return size;
}

int event_file__open(struct event_file *file, struct output *output, bool compressed)
{
	*file = (struct event_file){ .output = output, .compressed = compressed };
	if (compressed && deflateInit2(&file->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW,
				       GZIP_MEMORY, Z_DEFAULT_STRATEGY) != Z_OK)
		return -ENOMEM;
	file->text = fopencookie(file, "w", (cookie_io_functions_t){ .write = write_text });
	if (!file->text) {
		deflateEnd(&file->gzip);
		return -ENOMEM;
	}
	__fsetlocking(file->text, FSETLOCKING_BYCALLER);
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", file->text);
	return 0;
}

/* There are four numbers to an event, and printf() would take most of the time. */
static void put_number(FILE *text, const char *key, uint64_t number)
{
	char digits[24], *first = digits + sizeof(digits);

	do
		*--first = '0' + number % 10;
	while (number /= 10);
	fputs_unlocked(key, text);
	fwrite_unlocked(first, 1, digits + sizeof(digits) - first, text);
}

static void put_time(FILE *text, const char *key, uint64_t time)
{
	unsigned int fraction = time % AXIS_UNIT;

	put_number(text, key, time / AXIS_UNIT);
	if (fraction)
		put_number(text, fraction < 10 ? ".00" : fraction < 100 ? ".0" : ".", fraction);
}

static void put_string(FILE *text, const char *key, const char *string)
{
	fputs_unlocked(key, text);
	json__write_string(text, string);
}

static void begin_event(struct event_file *file, const char *name, uint32_t pid, uint32_t tid)
{
	put_string(file->text, file->nr_events++ ? ",\n{\"name\":" : "\n{\"name\":", name);
	put_number(file->text, ",\"pid\":", pid);
	put_number(file->text, ",\"tid\":", tid);
}

static void end_event(struct event_file *file, const char *key, const char *value)
{
	if (value) {
		put_string(file->text, ",\"args\":{", key);
		put_string(file->text, ":", value);
	}
	fputs_unlocked(value ? "}}" : "}", file->text);
}

void event_file__slice(struct event_file *file, const struct event *event)
{
	begin_event(file, event->name, event->pid, event->tid);
	put_string(file->text, ",\"ph\":\"X\",\"cat\":", event->category);
	put_time(file->text, ",\"ts\":", event->time);
	put_time(file->text, ",\"dur\":", event->duration);
	end_event(file, "note", event->note);
}

void event_file__instant(struct event_file *file, const struct event *event)
{
	begin_event(file, event->name, event->pid, event->tid);
	put_string(file->text, ",\"ph\":\"i\",\"s\":\"t\",\"cat\":", event->category);
	put_time(file->text, ",\"ts\":", event->time);
	end_event(file, "note", event->note);
}

void event_file__name(struct event_file *file, const char *what, uint32_t pid, uint32_t tid,
		      const char *name)
{
	begin_event(file, what, pid, tid);
	fputs(",\"ph\":\"M\"", file->text);
	end_event(file, "name", name);
}

void event_file__close(struct event_file *file, const char *axis)
{
	if (axis) {
		put_string(file->text, "\n],\"otherData\":{\"axis\":", axis);
		fputs("}}\n", file->text);
	} else {
		__fpurge(file->text);
	}
	fclose(file->text);
	if (file->compressed && axis)
		deflate_to_output(file, NULL, 0, Z_FINISH);
	deflateEnd(&file->gzip);
}
