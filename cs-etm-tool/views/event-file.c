// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/views/event-file.h"

#include "cs-etm-tool/decimal.h"
#include "cs-etm-tool/json.h"
#include "cs-etm-tool/views/axis.h"

#define GZIP_WINDOW (16 + MAX_WBITS)
#define GZIP_MEMORY 8
#define WRITE_SIZE (256u << 10)
#define ROOM_BESIDES_PHRASES 128 /* in an event */

#define put_literal(at, literal) mempcpy(at, literal, sizeof(literal) - 1)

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

static void flush(struct event_file *file)
{
	file->size += file->text.nr;
	if (file->compressed) {
		deflate_to_output(file, file->text.items, file->text.nr, Z_NO_FLUSH);
	} else {
		__auto_type full = file->text;

		output__start_write(file->output, full.items, full.nr);
		file->text = file->spare;
		file->spare = full;
	}
	file->text.nr = 0;
}

/* Where to put an event whose phrases have @size bytes. NULL if there is no room. */
static inline char *make_room(struct event_file *file, size_t size)
{
	if (unlikely(file->text.nr >= WRITE_SIZE))
		flush(file);
	if (likely(!array__reserve(&file->text, size + ROOM_BESIDES_PHRASES)))
		return file->text.items + file->text.nr;
	output__fail(file->output, -ENOMEM);
	return NULL;
}

int event_file__open(struct event_file *file, struct output *output, bool compressed)
{
	*file = (struct event_file){ .output = output, .compressed = compressed };
	if (array__reserve(&file->text, 2 * WRITE_SIZE) ||
	    (compressed && deflateInit2(&file->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW,
					GZIP_MEMORY, Z_DEFAULT_STRATEGY) != Z_OK)) {
		array__free(&file->text);
		return -ENOMEM;
	}
	file->text.nr = sprintf(file->text.items, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	return 0;
}

/* @before, then @string in quotes unless it is NULL, then @after. */
static const phrase *intern(struct event_file *file, const char *before, const char *string,
			    const char *after)
{
	struct key_entry *entry = NULL;
	char *text = NULL;
	size_t size;
	FILE *memory = open_memstream(&text, &size);

	if (!memory)
		return NULL;
	fputs(before, memory);
	if (string)
		json__write_string(memory, string);
	fputs(after, memory);
	if (!fclose(memory))
		entry = key_map__insert(&file->phrases, text, size);
	free(text);
	return entry;
}

const phrase *event_file__name(struct event_file *file, const char *name)
{
	return intern(file, "\n{\"name\":", name, "");
}

const phrase *event_file__track(struct event_file *file, uint32_t pid, uint32_t tid)
{
	char text[64];

	snprintf(text, sizeof(text), ",\"pid\":%u,\"tid\":%u", pid, tid);
	return intern(file, text, NULL, "");
}

const phrase *event_file__kind(struct event_file *file, bool slice, const char *category)
{
	return intern(file, slice ? ",\"ph\":\"X\",\"cat\":" : ",\"ph\":\"i\",\"s\":\"t\",\"cat\":",
		      category, ",\"ts\":");
}

const phrase *event_file__note(struct event_file *file, const char *text)
{
	return intern(file, ",\"args\":{\"note\":", text, "}");
}

static inline char *put_time(char *at, uint64_t time)
{
	unsigned int fraction = time % AXIS_UNIT;

	at = put_decimal(at, time / AXIS_UNIT);
	if (!fraction)
		return at;
	return mempcpy(at,
		       (char[]){ '.', '0' + fraction / 100, '0' + fraction / 10 % 10,
				 '0' + fraction % 10 },
		       4);
}

static inline char *put_phrase(char *at, const phrase *part)
{
	return mempcpy(at, part->key, part->size);
}

static inline char *begin_event(struct event_file *file, const struct event *event)
{
	char *at = make_room(file, event->name->size + event->track->size + event->kind->size +
					   (event->note ? event->note->size : 0));

	if (!at)
		return NULL;
	*at = ',';
	at += !!file->nr_events++;
	return put_phrase(put_phrase(put_phrase(at, event->name), event->track), event->kind);
}

static inline void end_event(struct event_file *file, const struct event *event, char *at)
{
	if (event->note)
		at = put_phrase(at, event->note);
	*at++ = '}';
	file->text.nr = at - file->text.items;
}

void event_file__slice(struct event_file *file, const struct event *event)
{
	char *at = begin_event(file, event);

	if (!at)
		return;
	at = put_literal(put_time(at, event->time), ",\"dur\":");
	end_event(file, event, put_time(at, event->duration));
}

void event_file__instant(struct event_file *file, const struct event *event)
{
	char *at = begin_event(file, event);

	if (at)
		end_event(file, event, put_time(at, event->time));
}

void event_file__name_track(struct event_file *file, const char *what, const phrase *track,
			    const char *name)
{
	struct event event = {
		.name = event_file__name(file, what),
		.track = track,
		.kind = intern(file, ",\"ph\":\"M\",\"args\":{\"name\":", name, "}"),
	};
	char *at = event.name && event.kind ? begin_event(file, &event) : NULL;

	if (at)
		end_event(file, &event, at);
	else
		output__fail(file->output, -ENOMEM);
}

void event_file__close(struct event_file *file, const char *axis)
{
	char *at = axis ? make_room(file, strlen(axis)) : NULL;

	if (at) {
		file->text.nr += sprintf(at, "\n],\"otherData\":{\"axis\":\"%s\"}}\n", axis);
		flush(file);
		if (file->compressed)
			deflate_to_output(file, NULL, 0, Z_FINISH);
	}
	deflateEnd(&file->gzip);
	output__wait(file->output);
	array__free(&file->text);
	array__free(&file->spare);
	key_map__free(&file->phrases, NULL);
}
