// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/restarts.h"

#include "cs-etm-decoder/etm4.h"

#define CHUNK_SIZE (64u << 10)

/* A sync period is a power of two, 4096 under Linux. The unit keeps to it to within a few packets. */
#define MIN_SYNC_PERIOD 1024
#define USUAL_SYNC_PERIOD 4096
#define SYNC_SLACK 96

struct scanner {
	struct etm4_config config;
	uint64_t position, last_sync;
	uint64_t longest;	/* of the distances from one sync point to the next */
	struct restart pending; /* the latest sync point, while nothing has run since */
	bool is_pending, in_sync, ever_in_sync;
};

struct scan {
	struct deframer deframer; /* its streams hold the bytes that are not parsed yet */
	struct scanner scanners[NR_TRACE_IDS];
	uint8_t chunk[CHUNK_SIZE];
};

/* An unusually short period is ruled out if the unit has gone for longer without a sync point. */
static bool is_sync_period(uint64_t distance, uint64_t longest)
{
	uint64_t latest = distance + SYNC_SLACK, period = BIT(63 - __builtin_clzll(latest));

	return period >= MIN_SYNC_PERIOD && latest - period <= 2ull * SYNC_SLACK &&
	       (period >= USUAL_SYNC_PERIOD || longest <= period + SYNC_SLACK);
}

/* 0 if it is not known. */
static uint64_t since_sync(const struct scanner *scanner)
{
	return scanner->in_sync ? scanner->position - scanner->last_sync : 0;
}

static int settle_pending(struct scanner *scanner, struct restarts *found)
{
	bool was_pending = scanner->is_pending;

	scanner->is_pending = false;
	return was_pending ? array__push(&found->all, scanner->pending) : 0;
}

static int take_sync(struct scanner *scanner, struct restarts *found)
{
	/* A unit may be enabled, and disabled again before the thread has left the kernel. */
	int err = settle_pending(scanner, found);

	if (!scanner->ever_in_sync)
		found->lost_start |= scanner->position > 0;
	scanner->pending.position = scanner->position;
	scanner->pending.distance = since_sync(scanner);
	scanner->longest = max_u64(scanner->longest, since_sync(scanner));
	scanner->is_pending = scanner->ever_in_sync || scanner->position;
	scanner->last_sync = scanner->position;
	scanner->in_sync = scanner->ever_in_sync = true;
	return err;
}

static int take_packet(struct scanner *scanner, enum etm4_type type, struct restarts *found)
{
	switch (type) {
	case ETM4_ASYNC:
		return take_sync(scanner, found);
	case ETM4_TRACE_ON:
		return settle_pending(scanner, found) ?:
			       array__push(&found->stretches, scanner->position);
	case ETM4_EXCEPTION:
		scanner->is_pending = false;
		return 0;
	case ETM4_OVERFLOW:
	case ETM4_BAD:
		scanner->in_sync = scanner->is_pending = false;
		return 0;
	default:
		return 0;
	}
}

static int finish(struct scanner *scanner, struct restarts *found)
{
	int err = settle_pending(scanner, found);

	array_for_each(restart, &found->all)
		restart->sure =
			restart->distance && !is_sync_period(restart->distance, scanner->longest);
	return err;
}

/* Leaves in @bytes what is not a whole packet yet. */
static int take_bytes(struct scanner *scanner, byte_array *bytes, struct restarts *found)
{
	uint64_t start = scanner->position;
	size_t done = 0;
	int err = 0;

	while (!err && done < bytes->nr) {
		size_t left = bytes->nr - done, size;
		struct etm4_packet packet;

		/* Most packets are atoms, of one byte each. */
		if (scanner->in_sync && bytes->items[done] >= ETM4_FIRST_ATOM_HEADER) {
			scanner->is_pending = false;
			while (done < bytes->nr && bytes->items[done] >= ETM4_FIRST_ATOM_HEADER)
				done++;
			continue;
		}
		if (!scanner->in_sync) {
			size = etm4__find_async(bytes->items + done, left);
			if (size == left) {
				done += left - min_u64(left, ETM4_ASYNC_SIZE - 1);
				break;
			}
			done += size;
		}
		size = etm4__parse(&scanner->config, bytes->items + done, bytes->nr - done,
				   &packet);
		if (!size)
			break;
		scanner->position = start + done;
		err = take_packet(scanner, packet.type, found);
		done += packet.type == ETM4_BAD ? 1 : size;
	}
	scanner->position = start + done;
	bytes->nr -= done;
	memmove(bytes->items, bytes->items + done, bytes->nr);
	return err;
}

/* Returns -EBADMSG for a barrier after the start: the bytes behind it are counted anew. */
static int read_chunk(struct scan *scan, const struct fragment *fragment, uint64_t at,
		      bool *lost_start)
{
	size_t size = min_u64(fragment->size - at, CHUNK_SIZE), used;
	byte_array *unframed = &scan->deframer.streams[NULL_TRACE_ID];
	int err = ring__read(fragment->ring, fragment->offset + at, scan->chunk, size);

	if (!err && fragment->framing == FRAMING_NONE)
		return array__append(unframed, scan->chunk, size);
	for (size_t done = 0; !err && done < size; done += used) {
		err = deframer__split(&scan->deframer, scan->chunk + done, size - done, &used);
		if (err <= 0)
			break;
		*lost_start = true;
		err = at + done + used == FRAME_SIZE ? 0 : -EBADMSG;
	}
	return err;
}

int restarts__find(struct restarts by_id[NR_TRACE_IDS], const struct units *units,
		   const struct fragment *fragment, const struct unit *only_unit)
{
	bool framed = fragment->framing != FRAMING_NONE;
	bool lost_start = framed && (fragment->loss || fragment->wrapped);
	struct scan *scan = calloc(1, sizeof(*scan));
	int err = scan ? 0 : -ENOMEM;

	for (unsigned int id = framed; !err && id <= (framed ? LAST_TRACE_ID : 0); id++) {
		const struct unit *unit =
			framed ? units__of_trace_id(units, fragment->cpu, id) : only_unit;

		if (!unit || unit->info.protocol < CS_ETM_PROTOCOL_ETM4)
			continue;
		by_id[id].unit = unit;
		scan->scanners[id].config = etm4__config(&unit->info);
	}
	for (uint64_t at = 0; !err && at < fragment->size; at += CHUNK_SIZE) {
		err = read_chunk(scan, fragment, at, &lost_start);
		for (unsigned int id = 0; !err && id < NR_TRACE_IDS; id++) {
			byte_array *bytes = &scan->deframer.streams[id];

			if (by_id[id].unit && bytes->nr)
				err = take_bytes(&scan->scanners[id], bytes, &by_id[id]);
			else
				bytes->nr = 0;
		}
	}
	for (unsigned int id = 0; !err && id < NR_TRACE_IDS; id++) {
		by_id[id].lost_start |= lost_start;
		err = finish(&scan->scanners[id], &by_id[id]);
	}
	if (scan)
		deframer__free(&scan->deframer);
	free(scan);
	return err;
}

void restarts__free(struct restarts by_id[NR_TRACE_IDS])
{
	for (unsigned int id = 0; id < NR_TRACE_IDS; id++) {
		array__free(&by_id[id].all);
		array__free(&by_id[id].stretches);
	}
}
