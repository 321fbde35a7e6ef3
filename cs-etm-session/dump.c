// SPDX-License-Identifier: GPL-2.0
/* Finds the fragments that end in a buffer, and has their packets listed. */
#include "cs-etm-decoder/dump.h"

#include <inttypes.h>
#include <stdio.h>

#include "cs-etm-base/perf-format.h"
#include "cs-etm-session/session.h"
#include "cs-etm-session/machine/source.h"

#define PIECE_SIZE (64u << 10)
#define AUXTRACE_RECORD_SIZE 48

struct lister {
	const struct machine *machine;
	struct cs_etm_dump_opts opts;
	struct cs_etm_dump_line heading; /* its text is NULL once it is out */
	uint8_t *piece;
};

struct ring_buffer {
	struct ring *ring;
	const struct buffer *buffer;
};

static int give_heading(struct lister *lister)
{
	struct cs_etm_dump_line heading = lister->heading;

	lister->heading.text = NULL;
	return heading.text ? lister->opts.on_line(lister->opts.context, &heading) : 0;
}

static int give_line(void *context, const struct cs_etm_dump_line *line)
{
	struct lister *lister = context;

	return give_heading(lister) ?: lister->opts.on_line(lister->opts.context, line);
}

/* Returns one of the units that are wanted, or NULL. */
static const struct cs_etm_unit *
find_units(const struct lister *lister, const struct fragment *fragment, struct dump_source *found)
{
	const struct cs_etm_dump_opts *opts = &lister->opts;
	bool raw = fragment->framing == FRAMING_NONE;
	const struct cs_etm_unit *unit = NULL;
	struct source source;

	for (unsigned int id = 1; id <= (raw ? 1 : LAST_TRACE_ID); id++) {
		uint8_t trace_id;

		if (!source__init(&source, lister->machine, fragment, id, false))
			continue;
		trace_id = raw ? source.unit->info.trace_id : id;
		if (!opts->wants || opts->wants(opts->context, source.unit->info.cpu, trace_id))
			unit = found->units[trace_id] = &source.unit->info;
	}
	return unit;
}

static int list_bytes(struct lister *lister, const struct fragment *fragment,
		      const struct dump_source *source)
{
	struct cs_etm_dump_opts opts = { .context = lister, .on_line = give_line };
	struct dump *dump = NULL;
	int err = dump__new(source, &opts, &dump);

	for (uint64_t done = 0; done < fragment->size && !err; done += PIECE_SIZE) {
		size_t size = min_u64(fragment->size - done, PIECE_SIZE);

		err = ring__read(fragment->ring, fragment->offset + done, lister->piece, size) ?:
			      dump__feed(dump, lister->piece, size);
	}
	dump__delete(dump);
	return err;
}

static int list_fragment(struct lister *lister, const struct fragment *fragment)
{
	struct dump_source source = { .framing = fragment->framing, .offset = fragment->offset };
	const struct cs_etm_unit *unit = find_units(lister, fragment, &source);
	char text[80];
	int err;

	if (!unit)
		return 0;
	snprintf(text, sizeof(text), ". ... CoreSight %s Trace data: size %#" PRIx64 " bytes",
		 protocol__dump_name(unit->protocol), fragment->size);
	lister->heading = (struct cs_etm_dump_line){ CS_ETM_DUMP_HEADING, fragment->cpu, text };
	/* Under a filter, a heading waits for a packet to come. */
	err = lister->opts.wants ? 0 : give_heading(lister);
	err = err ?: list_bytes(lister, fragment, &source);
	lister->heading.text = NULL;
	return err;
}

static uint64_t end_of(const struct buffer *buffer)
{
	return buffer->offset + buffer->size;
}

/* Lists what the buffers up to @buffer hold of the end of @whole, with no hole in it. */
static int list_end(struct lister *lister, const struct fragment *whole,
		    const struct buffer *buffer)
{
	uint64_t end = min_u64(whole->offset + whole->size, end_of(buffer));
	struct fragment part = *whole;

	while (buffer->offset > whole->offset && buffer > whole->ring->buffers.items &&
	       end_of(buffer - 1) >= buffer->offset)
		buffer--;
	fragment__find_start(&part, buffer->offset);
	part.size = end - part.offset;
	return part.offset < end ? list_fragment(lister, &part) : 0;
}

/* The first fragment that ends after @offset. */
static size_t first_fragment(const struct ring *ring, uint64_t offset)
{
	return array__count_leading(fragment, &ring->fragments,
				    fragment->offset + fragment->size <= offset);
}

/* For bytes that no AUX record names. */
static enum framing usual_framing(const struct lister *lister, const struct ring *ring)
{
	if (ring->fragments.nr)
		return ring->fragments.items[0].framing;
	if (lister->machine->units.all.items[0].info.protocol == CS_ETM_PROTOCOL_ETE)
		return FRAMING_NONE;
	return FRAMING_MEMORY;
}

static int list_buffer(struct lister *lister, struct ring *ring, const struct buffer *buffer)
{
	bool joins_next =
		buffer < array__last(&ring->buffers) && buffer[1].offset <= end_of(buffer);
	size_t first = first_fragment(ring, buffer->offset), i;
	struct fragment unnamed = { .ring = ring,
				    .offset = buffer->offset,
				    .size = buffer->size,
				    .cpu = ring->cpu,
				    .framing = usual_framing(lister, ring) };
	int err = 0;

	for (i = first; i < ring->fragments.nr && !err; i++) {
		const struct fragment *fragment = &ring->fragments.items[i];

		if (fragment->offset >= end_of(buffer))
			break;
		if (joins_next && fragment->offset + fragment->size > buffer[1].offset)
			return 0;
		err = list_end(lister, fragment, buffer);
	}
	return i > first ? err : list_end(lister, &unnamed, buffer);
}

static int by_file_offset(const void *left, const void *right)
{
	const struct ring_buffer *a = left, *b = right;

	return compare_u64(a->buffer->file_offset, b->buffer->file_offset);
}

static int list_all(struct lister *lister)
{
	ARRAY(struct ring_buffer) all = {};
	int err = 0;

	array_for_each(ring, &lister->machine->rings.all) {
		ring__sort(*ring);
		array_for_each(buffer, &(*ring)->buffers)
			err = err ?: array__push(&all, (struct ring_buffer){ *ring, buffer });
	}
	array__sort(&all, by_file_offset);
	array_for_each(item, &all)
		err = err ?: list_buffer(lister, item->ring, item->buffer);
	array__free(&all);
	return err;
}

static int by_ring_offset(const void *offset, const void *buffer)
{
	return compare_u64(*(const uint64_t *)offset, ((const struct buffer *)buffer)->offset);
}

/* A buffer that lies inside another has been dropped, and is listed with that one. */
static int list_record(struct lister *lister, const uint8_t *record)
{
	const struct buffer *buffer;
	struct ring *ring;
	uint64_t offset;

	if (load_le16(record + offsetof(struct perf_event_header, size)) < AUXTRACE_RECORD_SIZE)
		return 0;
	ring = rings__find(&lister->machine->rings, (int32_t)load_le32(record + 40),
			   (int32_t)load_le32(record + 36));
	if (!ring || !ring->buffers.nr)
		return 0;
	ring__sort(ring);
	offset = load_le64(record + 16);
	buffer = bsearch(&offset, ring->buffers.items, ring->buffers.nr, sizeof(*buffer),
			 by_ring_offset);
	return buffer && buffer->size <= load_le64(record + 8) ? list_buffer(lister, ring, buffer) :
								 0;
}

int cs_etm_session__dump(struct cs_etm_session *session, const void *record,
			 const struct cs_etm_dump_opts *opts)
{
	struct lister lister = { .machine = &session->machine };
	int err = copy_opts(&lister.opts, sizeof(lister.opts), opts);

	if (err || !lister.opts.on_line)
		return err ?: -EINVAL;
	err = session__apply_records(session);
	if (err || !session->machine.units.all.nr)
		return err;
	lister.piece = malloc(PIECE_SIZE);
	if (!lister.piece)
		return -ENOMEM;
	err = record ? list_record(&lister, record) : list_all(&lister);
	free(lister.piece);
	return err;
}
