// SPDX-License-Identifier: GPL-2.0
#include "tests/support/machine.h"

#include <inttypes.h>

#include "cs-etm-decoder/amend.h"
#include "cs-etm-decoder/engine.h"
#include "cs-etm-decoder/opencsd/opencsd.h"
#include "cs-etm-decoder/sequence.h"
#include "cs-etm-decoder/step-cache.h"

#define THREAD_BITS 16
#define LINES_SHOWN 6

static struct cs_etm_unit etm3_unit(struct cs_etm_unit unit, bool ptm)
{
	unit.protocol = ptm ? CS_ETM_PROTOCOL_PTM : CS_ETM_PROTOCOL_ETM3;
	unit.config = 0xc000 | unit.timestamps << 28 | unit.return_stack << 29;
	unit.idr0 = ptm ? 0x34c01ac2 : 0x344008f2;
	unit.idr1 = ptm ? 0x411cf312 : 0x410cf250;
	return unit;
}

struct cs_etm_unit unit_with(unsigned int options)
{
	struct cs_etm_unit unit = {
		.trace_id = 0x10,
		.thread_ids = true,
		.timestamps = options & UNIT_TIMESTAMPS,
		.cycle_counts = options & UNIT_CYCLE_COUNTS,
		.return_stack = options & UNIT_RETURN_STACK,
		.branch_broadcast = options & UNIT_BROADCAST,
	};

	if (options & (UNIT_ETM3 | UNIT_PTM))
		return etm3_unit(unit, options & UNIT_PTM);
	if (options & UNIT_M_PROFILE) {
		unit.profile = CS_ETM_PROFILE_M;
		options &= ~UNIT_ETE;
	}
	unit.protocol = options & UNIT_ETE ? CS_ETM_PROTOCOL_ETE : CS_ETM_PROTOCOL_ETM4;
	unit.config = 0x41 | unit.branch_broadcast << 3 | unit.cycle_counts << 4 |
		      unit.timestamps << 11 | unit.return_stack << 12 |
		      (options & UNIT_Q ? 0x6000 : 0) | (options & UNIT_CONDITIONS ? 0x700 : 0);
	unit.idr0 = (options & UNIT_COMMITS_IN_CYCLES ? 0x08000ea1 : 0x28000ea1) |
		    (options & UNIT_Q ? 0x18000 : 0);
	unit.idr1 = options & UNIT_ETE ? 0x4100fff0 : 0x4100f460;
	unit.idr2 = 0x10001088 | (options & UNIT_TRACED_WAITS ? BIT(31) : 0);
	unit.idr8 = options & UNIT_SPECULATION ? 32 : 0;
	unit.devarch = options & UNIT_ETE ? 0x47715a13 : 0;
	return unit;
}

static bool select_view(struct code_source *source, struct context *context, const uint64_t *ticks)
{
	context->view = context->context_id % BIT(THREAD_BITS);
	if (!container_of(source, struct machine, source)->dated_views)
		return true;
	if (ticks)
		context->view |= (*ticks & 0x7fff) << THREAD_BITS;
	return ticks;
}

static int find_code(struct code_source *source, uint32_t view, uint64_t address,
		     struct code_span *span)
{
	array_for_each(region, &container_of(source, struct machine, source)->regions) {
		if (address - region->start >= region->bytes.nr ||
		    (region->thread && region->thread != view % BIT(THREAD_BITS)))
			continue;
		*span = (struct code_span){ region->start, region->start + region->bytes.nr,
					    region->bytes.items };
		return region->missing ? CS_ETM_LOSS_MISSING_BINARY : 0;
	}
	return CS_ETM_LOSS_UNMAPPED;
}

static void find_segment(struct code_source *source, uint32_t view, uint64_t address,
			 struct code_segment *segment)
{
	static const char files[8];

	(void)view;
	segment->start = address & -SEGMENT_ALIGNMENT;
	segment->end = segment->start + SEGMENT_ALIGNMENT;
	array_for_each(region, &container_of(source, struct machine, source)->regions)
		if (region->file && region->start == segment->start)
			segment->file = &files[region->file];
}

void packet__print(const struct packet *packet, FILE *file)
{
	const struct context *context = &packet->context;
	const struct range *range = &packet->range;

	switch (packet->type) {
	case PACKET_RANGE:
		fprintf(file, "range %" PRIx64 "..%" PRIx64 " count %u last %u isa %u flags %x\n",
			range->start, range->end, range->count, range->last_size, range->isa,
			range->flags);
		break;
	case PACKET_EXCEPTION:
		fprintf(file, "exception %u class %u resume %" PRIx64 "\n",
			packet->exception.number, packet->exception.class,
			packet->exception.resume);
		break;
	case PACKET_CONTEXT:
		fprintf(file, "context %d:%x vmid %d:%x level %u after %3u view %x\n",
			context->has_context_id, context->context_id, context->has_vmid,
			context->vmid, context->level, context->previous_level, context->view);
		break;
	case PACKET_TRANSACTION:
		fprintf(file, "transaction %x\n", packet->transaction);
		break;
	case PACKET_GAP:
		if (!packet->gap.continued)
			fprintf(file, "gap %u at %" PRIx64 " view %x withdraws %" PRIu64 "\n",
				packet->gap.cause, packet->gap.address,
				packet->gap.address == UNKNOWN_ADDRESS ? 0 : packet->gap.view,
				packet->gap.withdrawn);
		break;
	case PACKET_SEQUENCE:
		abort();
	}
}

void stamp__print(uint64_t ticks, FILE *file)
{
	fprintf(file, "timestamp %" PRIx64 "\n", ticks);
}

void cycles__print(uint64_t cycles, FILE *file)
{
	if (cycles)
		fprintf(file, "cycles %" PRIu64 "\n", cycles);
}

/* Prints the timestamps and cycle counts that came when the batch had no more than this. */
static void print_stamps(const struct batch *batch, struct batch_mark *next, size_t packets,
			 size_t steps, FILE *file)
{
	for (; next->stamps < batch->stamps.nr; next->stamps++) {
		const struct stamp *stamp = &batch->stamps.items[next->stamps];

		if (stamp->packets > packets || stamp->steps > steps)
			break;
		stamp__print(stamp->ticks, file);
	}
	for (; next->cycles < batch->cycles.nr; next->cycles++) {
		const struct stamp *count = &batch->cycles.items[next->cycles];
		uint64_t cycles = count->ticks - batch__cycles_before(batch, next->cycles);

		if (count->packets > packets || count->steps > steps)
			break;
		cycles__print(cycles, file);
	}
}

static void put_timestamps_first(char *text)
{
	char *counts = NULL; /* the first in a row of both */

	for (char *line = text, *next; *line; line = next) {
		char copy[32];
		size_t size;

		next = strchr(line, '\n') + 1;
		size = next - line;
		if (!strncmp(line, "cycles", strlen("cycles"))) {
			counts = counts ?: line;
		} else if (counts && !strncmp(line, "timestamp", strlen("timestamp"))) {
			memcpy(copy, line, size);
			memmove(counts + size, counts, line - counts);
			counts = mempcpy(counts, copy, size);
		} else {
			counts = NULL;
		}
	}
}

static void drop_repeated_contexts(char *text)
{
	const char *context = NULL;
	char *kept = text;

	for (char *line = text, *next; *line; line = next) {
		size_t size;

		next = strchr(line, '\n') + 1;
		size = next - line;
		if (context && !strncmp(line, context, size))
			continue;
		if (!strncmp(line, "context", strlen("context")))
			context = kept;
		kept = (char *)memmove(kept, line, size) + size;
	}
	*kept = '\0';
}

void normalize_packets(char *text)
{
	drop_repeated_contexts(text);
	put_timestamps_first(text);
}

/* Also checks the totals in the log. */
static void print_step(const struct batch *batch, uint32_t index, FILE *file)
{
	const struct step *step = batch__step(batch, index);
	struct sequence sequence = { index, index + 1 };
	uint32_t instructions = 0, taken = 0;

	for (uint32_t i = 0; i < step->nr_ranges; i++) {
		packet__print(&(struct packet){ .type = PACKET_RANGE,
						.range = batch__range(batch, index, i) },
			      file);
		instructions += step->ranges[i]->count;
		taken += !!step->ranges[i]->flags;
	}
	REQUIRE(sequence__instructions(batch, sequence) == instructions &&
		sequence__taken(batch, sequence) == taken);
}

/* Empties @batch. Returns the bytes that its gaps lost. */
static uint64_t print_batch(struct batch *batch, FILE *file)
{
	struct batch_mark next_stamp = {};
	uint64_t lost = 0;

	for (size_t i = 0; i < batch->packets.nr; i++) {
		const struct packet *packet = &batch->packets.items[i];

		if (packet->type != PACKET_SEQUENCE) {
			print_stamps(batch, &next_stamp, i, SIZE_MAX, file);
			packet__print(packet, file);
			lost += packet->type == PACKET_GAP ? packet->gap.bytes : 0;
			continue;
		}
		for (uint32_t step = packet->sequence.first; step < packet->sequence.end; step++) {
			print_stamps(batch, &next_stamp, i, step, file);
			print_step(batch, step, file);
		}
	}
	print_stamps(batch, &next_stamp, SIZE_MAX, SIZE_MAX, file);
	batch__clear(batch);
	return lost;
}

struct feed {
	const byte_array *trace;
	size_t cut, piece;
	struct batch batch;
	FILE *file;
	uint64_t lost;
};

/* Each piece is a copy, so that a sanitizer sees any read past it. */
static uint8_t *copy_of(const byte_array *trace, size_t from, size_t to)
{
	uint8_t *copy = malloc(to - from ?: 1);

	REQUIRE(copy);
	return to > from ? memcpy(copy, trace->items + from, to - from) : copy;
}

static void feed_native(struct machine *machine, bool plain, struct feed *feed)
{
	struct step_cache *cache = step_cache__new();
	size_t size = feed->trace->nr, from = 0;
	struct native native;

	REQUIRE(cache);
	native__init(&native, &machine->unit, &machine->source, cache);
	native.plain = plain;
	for (size_t to = feed->cut;; to = min_u64(size, to + feed->piece)) {
		uint8_t *bytes = copy_of(feed->trace, from, to);
		struct native_input input = { bytes, to - from, to - from, .last = to == size };

		REQUIRE(native__decode(&native, &input, &feed->batch) == NATIVE_DONE);
		from += input.done;
		feed->lost += print_batch(&feed->batch, feed->file);
		free(bytes);
		if (input.last)
			break;
	}
	step_cache__put(cache);
}

static void draft(struct piece *piece, const struct engine_setup *setup, struct step_cache *cache,
		  const struct feed *feed, size_t from)
{
	size_t left = feed->trace->nr - from, size = min_u64(left, feed->piece);
	size_t ahead = min_u64(left - size, (hash_pair(from, size) >> 32) % (2 * size));

	*piece = (struct piece){ .draft.batch = piece->draft.batch, .first = !from };
	piece->bytes = (byte_array){ copy_of(feed->trace, from, from + size), size, size };
	REQUIRE(!piece__add_ahead(piece, feed->trace->items + from + size, ahead));
	REQUIRE(!piece__draft(piece, setup, cache));
}

static void feed_drafts(struct machine *machine, struct feed *feed)
{
	struct engine_setup setup = { &machine->unit, &machine->source, CS_ETM_ENGINE_NATIVE,
				      &(struct opencsd *){ NULL } };
	struct step_cache *cache = step_cache__new();
	struct batch drafted = {};
	struct piece piece = { .draft.batch = &drafted };
	struct engine engine;

	REQUIRE(cache);
	engine__init(&engine, &setup);
	for (size_t from = 0; from < feed->trace->nr; from += feed->piece) {
		int result;

		draft(&piece, &setup, cache, feed, from);
		result = engine__decode(&engine, &piece, cache, &feed->batch);
		REQUIRE(result >= 0);
		machine->nr_drafts += result == ENGINE_ADOPTED;
		machine->nr_seamless += result == ENGINE_ADOPTED && !feed->batch.packets.nr;
		feed->lost += print_batch(&feed->batch, feed->file);
		if (result == ENGINE_ADOPTED)
			feed->lost += print_batch(&drafted, feed->file);
		array__free(&piece.bytes);
	}
	REQUIRE(!engine__finish(&engine, cache, &feed->batch));
	feed->lost += print_batch(&feed->batch, feed->file);
	engine__exit(&engine);
	batch__free(&drafted);
	step_cache__put(cache);
}

static void feed_reference(struct machine *machine, struct feed *feed)
{
	size_t size = feed->trace->nr, from = 0;
	struct opencsd *reference;

	REQUIRE(!opencsd__new(&machine->unit, &reference));
	opencsd__reset(reference, &machine->source);
	for (size_t to = feed->cut;; from = to, to = min_u64(size, to + feed->piece)) {
		uint8_t *bytes = copy_of(feed->trace, from, to);

		REQUIRE(!opencsd__decode(reference, bytes, to - from, to == size, &feed->batch));
		feed->lost += print_batch(&feed->batch, feed->file);
		free(bytes);
		if (to == size)
			break;
	}
	opencsd__delete(reference);
}

char *machine__decode(struct machine *machine, enum test_engine engine, const byte_array *trace,
		      size_t cut, size_t piece)
{
	struct feed feed = { .trace = trace, .cut = min_u64(cut, trace->nr), .piece = piece };
	size_t size;
	char *text;

	machine->source = (struct code_source){ .select = select_view,
						.find = find_code,
						.segment = find_segment };
	feed.file = open_memstream(&text, &size);
	REQUIRE(feed.file);
	if (engine == ENGINE_OPENCSD || !native__applies(&machine->unit))
		feed_reference(machine, &feed);
	else if (engine == ENGINE_DRAFTS)
		feed_drafts(machine, &feed);
	else
		feed_native(machine, engine == ENGINE_NATIVE_PLAIN, &feed);
	REQUIRE(!fclose(feed.file) && feed.lost <= trace->nr);
	batch__free(&feed.batch);
	normalize_packets(text);
	return text;
}

void machine__free(struct machine *machine)
{
	array_for_each(region, &machine->regions)
		array__free(&region->bytes);
	array__free(&machine->regions);
}

static void show_lines(const char *name, const char *text)
{
	fprintf(stderr, "%s:\n", name);
	for (int i = 0; i < 2 * LINES_SHOWN && *text; i++) {
		int length = strcspn(text, "\n");

		fprintf(stderr, "\t%.*s\n", length, text);
		text += length + !!text[length];
	}
}

bool texts_agree(const char *name_a, const char *a, const char *name_b, const char *b)
{
	size_t at = 0;

	while (a[at] && a[at] == b[at])
		at++;
	if (a[at] == b[at])
		return true;
	for (int lines = 0; at && (a[at - 1] != '\n' || ++lines < LINES_SHOWN);)
		at--;
	show_lines(name_a, a + at);
	show_lines(name_b, b + at);
	return false;
}

/* Before 1.4.0, OpenCSD leaks an address at a mispredict. None of our code is C++. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libstdc++\nleak:EtmV4P0Stack::createAddrElem";
}
