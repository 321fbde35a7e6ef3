// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/patches/pieces.h"

#include "cs-etm-decoder/port.h"

#define READ_SIZE (64u << 10)
#define PIECE_SIZE (64u << 10) /* or a little more, up to the next sync point */
#define MAX_PIECE_BYTES (4u << 20)

#define NOT_MET 0
#define NOT_SURVEYED UINT32_MAX

struct reading {
	const struct machine *machine;
	const struct fragment *fragment;
	struct piece_sink *sink;
	struct deframer deframer; /* its streams hold what has not been given out */
	struct port port;
	bool has_guest;
	byte_array raw, frames, rest;
	uint32_t sources[NR_TRACE_IDS]; /* an index plus 1, NOT_MET or NOT_SURVEYED */
};

struct binary *kernel_of(const struct machine *machine, bool guest)
{
	array_for_each(binary, &machine->binaries.all)
		if ((*binary)->info.kind == CS_ETM_BINARY_KERNEL &&
		    (*binary)->info.guest == guest && (*binary)->info.address >> 63)
			return *binary;
	return NULL;
}

static int meet_source(struct reading *reading, uint8_t id)
{
	struct surveyed_source met;
	const struct unit *unit;

	reading->sources[id] = NOT_SURVEYED;
	if ((id == NULL_TRACE_ID && reading->fragment->framing != FRAMING_NONE) ||
	    !source__init(&met.source, reading->machine, reading->fragment, id, true))
		return 0;
	unit = met.source.unit;
	met.config = etm4__config(&unit->info);
	/* A kernel at EL2 leaves EL1 to guests. */
	met.host_level = unit->id_in_vmid && !reading->machine->no_guests ? 2 : 1;
	met.lowest_level = reading->has_guest ? 1 : met.host_level;
	if (unit->info.protocol < CS_ETM_PROTOCOL_ETM4 || !met.config.plain)
		return 0;
	if (array__push(reading->sink->sources, met))
		return -ENOMEM;
	reading->sources[id] = reading->sink->sources->nr;
	return 0;
}

/* Gives out a piece of one ID's bytes if there are enough, or @all of them. */
static int give_out(struct reading *reading, uint8_t id, bool all)
{
	byte_array *bytes = &reading->deframer.streams[id], emptied;
	size_t size = bytes->nr;
	int err;

	if (!size || (!all && size < PIECE_SIZE + ETM4_LOOKAHEAD))
		return 0;
	if (reading->sources[id] == NOT_MET && meet_source(reading, id))
		return -ENOMEM;
	if (reading->sources[id] == NOT_SURVEYED) {
		bytes->nr = 0;
		return 0;
	}
	if (!all && size < MAX_PIECE_BYTES) {
		size_t from = size - min_u64(size - 1, 2 * ETM4_LOOKAHEAD);

		size = from + etm4__find_async(bytes->items + from, size - from);
		if (size == bytes->nr)
			return 0;
	}
	reading->rest.nr = 0;
	for (size_t i = size; i < bytes->nr; i++)
		if (array__push(&reading->rest, bytes->items[i]))
			return -ENOMEM;
	bytes->nr = size;
	err = reading->sink->take(reading->sink, reading->sources[id] - 1, bytes);
	emptied = *bytes;
	*bytes = reading->rest;
	reading->rest = emptied;
	return err;
}

static int give_out_each(struct reading *reading, bool all)
{
	int err = 0;

	for (unsigned int id = 0; id < NR_TRACE_IDS && !err; id++)
		err = give_out(reading, id, all);
	return err;
}

static int split_frames(struct reading *reading, const byte_array *frames)
{
	int err = 0;

	for (size_t done = 0, used; !err && done < frames->nr; done += used) {
		int at_barrier = deframer__split(&reading->deframer, frames->items + done,
						 frames->nr - done, &used);

		if (at_barrier < 0 || !used)
			return at_barrier < 0 ? at_barrier : 0;
		err = give_out_each(reading, at_barrier);
	}
	return err;
}

static int read_more(struct reading *reading, uint64_t offset, size_t size)
{
	const struct fragment *fragment = reading->fragment;
	bool framed = fragment->framing != FRAMING_NONE;
	byte_array *bytes = framed ? &reading->raw : &reading->deframer.streams[NULL_TRACE_ID];
	uint64_t skipped = 0;

	reading->raw.nr = reading->frames.nr = 0;
	if (array__reserve(bytes, size))
		return -ENOMEM;
	if (ring__read(fragment->ring, fragment->offset + offset, bytes->items + bytes->nr, size))
		return PIECES_STOP;
	bytes->nr += size;
	if (!framed)
		return give_out(reading, NULL_TRACE_ID, false);
	if (!framing__is_port(fragment->framing))
		return split_frames(reading, bytes);
	if (port__find_frames(&reading->port, bytes->items, size, &reading->frames, &skipped))
		return -ENOMEM;
	return split_frames(reading, &reading->frames);
}

static int read_fragment(struct reading *reading, const struct fragment *fragment)
{
	int err = 0;

	reading->fragment = fragment;
	reading->port = (struct port){ .framing = fragment->framing };
	reading->deframer.id = NULL_TRACE_ID;
	memset(reading->sources, NOT_MET, sizeof(reading->sources));
	for (uint64_t done = 0; !err && done < fragment->size; done += READ_SIZE)
		err = read_more(reading, done, min_u64(fragment->size - done, READ_SIZE));
	return err ?: give_out_each(reading, true);
}

int pieces__read(const struct machine *machine, const fragment_array *plan, struct piece_sink *sink)
{
	struct reading reading = { .machine = machine,
				   .sink = sink,
				   .has_guest = kernel_of(machine, true) };
	int err = 0;

	sink->sources->nr = 0;
	for (size_t i = 0; i < plan->nr && !err; i++)
		err = read_fragment(&reading, &plan->items[i]);
	deframer__free(&reading.deframer);
	array__free(&reading.raw);
	array__free(&reading.frames);
	array__free(&reading.rest);
	return err;
}
