// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/schedule/stream.h"

#include "cs-etm-decoder/reference.h"
#include "cs-etm-decoder/step-cache.h"
#include "cs-etm-session/schedule/stream-ops.h"

/* Sync points further apart than this are not kept for the reference engine to start from. */
#define MAX_CARRY (1u << 20)
#define FEW_BYTES 256

/* Entries of a log that the bytes before a sync point seldom pass. */
#define SMALL_LOG 8192

void plant__recycle(struct plant *plant, struct batch *batch)
{
	struct batch **spares;

	if (!batch)
		return;
	batch__clear(batch);
	spares = &plant->spare_batches[batch->log.room > SMALL_LOG];
	batch->next = *spares;
	*spares = batch;
}

/* A new batch only when there is no spare of either size, so that their number stays bounded. */
static struct batch *spare_batch(struct plant *plant, bool large)
{
	struct batch **spares = &plant->spare_batches[plant->spare_batches[large] ? large : !large];
	struct batch *batch = *spares;

	if (!batch)
		return calloc(1, sizeof(*batch));
	*spares = batch->next;
	return batch;
}

void plant__free_batches(struct plant *plant)
{
	while (plant->spare_batches[0] || plant->spare_batches[1]) {
		struct batch *batch = spare_batch(plant, false);

		batch__free(batch);
		free(batch);
	}
}

/* An empty batch that the cursor already has, or NULL. */
static struct batch *next_batch(struct stream *stream)
{
	struct batch *batch = spare_batch(stream->plant, false);

	if (batch)
		cursor__add(&stream->cursor, batch);
	return batch;
}

static int start_reference(struct stream *stream, uint64_t quiet)
{
	struct unit *unit = stream->source.unit;
	int err = 0;

	stream->reference = unit->spare_reference;
	unit->spare_reference = NULL;
	if (!stream->reference)
		err = reference__new(&unit->info, &stream->reference);
	if (!err)
		return reference__start(stream->reference, &stream->source.code, quiet);
	stream->reference = NULL;
	if (err != -ENOMEM)
		stream->plant->why =
			"OpenCSD cannot decode a trace unit that is set up as this one is";
	return err;
}

static void drop_reference(struct stream *stream)
{
	struct unit *unit = stream->source.unit;

	if (stream->reference && unit->spare_reference)
		reference__delete(stream->reference);
	else if (stream->reference)
		unit->spare_reference = stream->reference;
	stream->reference = NULL;
}

static int decode_by_reference(struct stream *stream, const uint8_t *bytes, size_t size, bool last)
{
	struct workbench *bench = stream->plant->bench;
	struct step_cache *cache = workbench__cache(bench);
	struct batch *batch = next_batch(stream);
	int err;

	if (!cache || !batch)
		return -ENOMEM;
	stream->plant->totals.opencsd_bytes += size;
	batch->cache = step_cache__get(cache);
	err = reference__decode(stream->reference, bytes, size, last, batch);
	return err ?: bench->counting ? tally__add_batch(&bench->tally, batch) : 0;
}

int stream__init(struct stream *stream, struct plant *plant, const struct source *source)
{
	const struct cs_etm_unit *unit = &source->unit->info;

	stream->plant = plant;
	stream->source = *source;
	stream->cursor =
		(struct cursor){ .queue = &stream->queue,
				 .dated = plant->machine->clock.kind != CS_ETM_CLOCK_NONE };
	stream->native_applies = plant->bench->native && native__applies(unit);
	native__init(&stream->native, unit, &stream->source.code, NULL);
	return queue__init(&stream->queue, &plant->synth, &stream_queue_ops,
			   &source->unit->unsampled);
}

void stream__exit(struct stream *stream)
{
	stream->source.unit->info.instructions += stream->queue.instructions;
	stream->plant->totals.instructions += stream->queue.instructions;
	stream->plant->totals.doubtful_instructions += stream->queue.doubtful_instructions;
	while (stream->cursor.kept || stream->cursor.oldest)
		plant__recycle(stream->plant, cursor__drop(&stream->cursor));
	drop_reference(stream);
	queue__exit(&stream->queue);
	array__free(&stream->carry);
}

static int carry(struct stream *stream, const uint8_t *bytes, size_t size)
{
	if (!size)
		return 0;
	if (array__reserve(&stream->carry, size))
		return -ENOMEM;
	memcpy(stream->carry.items + stream->carry.nr, bytes, size);
	stream->carry.nr += size;
	return 0;
}

static void drop_carried(struct stream *stream, size_t size)
{
	if (!size)
		return;
	memmove(stream->carry.items, stream->carry.items + size, stream->carry.nr - size);
	stream->carry.nr -= size;
	stream->carry_done -= size;
}

/* The reference starts at the latest sync point, and keeps quiet up to where native stopped. */
static int hand_over(struct stream *stream, bool last)
{
	bool has_sync =
		!etm4__find_async(stream->carry.items, min_u64(stream->carry.nr, ETM4_ASYNC_SIZE));
	int err;

	if (!has_sync)
		drop_carried(stream, stream->carry_done);
	err = start_reference(stream, stream->carry_done) ?:
		      decode_by_reference(stream, stream->carry.items, stream->carry.nr, last);
	stream->plant->totals.opencsd_bytes -= err ? 0 : stream->carry_done;
	stream->carry.nr = stream->carry_done = 0;
	return err;
}

/* Decodes what is carried but for its last @spared bytes. Returns an enum native_result. */
static int decode_carry(struct stream *stream, size_t spared, bool last)
{
	struct workbench *bench = stream->plant->bench;
	struct native_input input = { .bytes = stream->carry.items,
				      .size = stream->carry.nr,
				      .stop = stream->carry.nr - spared,
				      .last = last,
				      .done = stream->carry_done };
	struct batch *batch;
	int result;

	if (input.done >= input.stop)
		return NATIVE_DONE;
	batch = next_batch(stream);
	stream->native.cache = workbench__cache(bench);
	if (!batch || !stream->native.cache)
		return -ENOMEM;
	result = native__decode(&stream->native, &input, batch);
	if (result >= 0 && bench->counting && tally__add_batch(&bench->tally, batch))
		return -ENOMEM;
	stream->plant->totals.native_bytes += input.done - stream->carry_done;
	stream->carry_done = input.done;
	drop_carried(stream, input.done - input.sync > MAX_CARRY ? input.done : input.sync);
	return result;
}

static int decode_all_carried(struct stream *stream, bool last)
{
	int result = decode_carry(stream, 0, last);

	return result == NATIVE_FOREIGN ? hand_over(stream, last) : result;
}

/* Takes the job's packets and its state. The carry ends where they start. */
static int adopt(struct stream *stream, struct part *part)
{
	size_t kept = part->sync == SIZE_MAX ? part->anchor : part->sync;
	struct batch *spare = spare_batch(stream->plant, part->batch->log.room > SMALL_LOG);

	if (!spare)
		return -ENOMEM;
	cursor__add(&stream->cursor, part->batch);
	part->batch = spare;
	stream->native.state = part->at_end;
	stream->plant->totals.native_bytes += part->done - part->anchor;
	stream->carry.nr = part->sync == SIZE_MAX ? stream->carry_done : 0;
	stream->carry_done = stream->carry.nr + part->done - kept;
	return carry(stream, part->bytes.items + kept, part->bytes.nr - kept);
}

static int take_natively(struct stream *stream, struct part *part)
{
	struct workbench *bench = stream->plant->bench;
	size_t head = 0;

	if (part->decoded) {
		size_t ahead = min_u64(part->bytes.nr - part->anchor, ETM4_LOOKAHEAD);
		int result;

		head = part->anchor + ahead;
		result = carry(stream, part->bytes.items, head) ?:
								  decode_carry(stream, ahead, false);
		if (result < 0)
			return result;
		if (result == NATIVE_DONE && stream->carry_done + ahead == stream->carry.nr &&
		    native_state__equal(&stream->native.state, &part->at_anchor))
			return adopt(stream, part);
		if (bench->counting && tally__subtract_batch(&bench->tally, part->batch))
			return -ENOMEM;
	}
	/* The few bytes before a piece's first ID byte can wait for the rest. */
	if (part->id == INHERITED_ID &&
	    stream->carry.nr - stream->carry_done + part->bytes.nr < FEW_BYTES)
		return carry(stream, part->bytes.items, part->bytes.nr);
	return carry(stream, part->bytes.items + head, part->bytes.nr - head) ?:
		       decode_all_carried(stream, false);
}

/* The driver pads the start of each buffer on cores whose TRBE may overwrite it. */
static size_t padding_before_sync(const byte_array *bytes)
{
	size_t size = 0;

	while (size < bytes->nr && bytes->items[size] == TRBE_PADDING)
		size++;
	if (bytes->nr - size < ETM4_ASYNC_SIZE)
		return 0;
	return etm4__find_async(bytes->items + size, ETM4_ASYNC_SIZE) ? 0 : size;
}

int stream__take(struct stream *stream, struct part *part)
{
	int err;

	stream->source.unit->info.bytes += part->bytes.nr;
	stream->piled += part->bytes.nr;
	if (!stream->started)
		stream->padding = padding_before_sync(&part->bytes);
	stream->started = true;
	if (!stream->native_applies && !stream->reference) {
		err = start_reference(stream, 0);
		if (err)
			return err;
	}
	if (!stream->reference)
		return take_natively(stream, part);
	if (!part->decoded)
		return decode_by_reference(stream, part->bytes.items, part->bytes.nr, false);
	/* The job met nothing foreign, so native takes over again from its sync point. */
	err = decode_by_reference(stream, part->bytes.items, part->anchor, true);
	drop_reference(stream);
	return err ?: adopt(stream, part);
}

int stream__lose(struct stream *stream, enum cs_etm_loss_cause cause, uint64_t bytes)
{
	struct packet packet = {
		.type = PACKET_GAP,
		.gap = { .address = UNKNOWN_ADDRESS, .bytes = bytes, .cause = cause }
	};
	struct batch *batch = next_batch(stream);

	return batch ? batch__add(batch, &packet) : -ENOMEM;
}

int stream__end(struct stream *stream, enum cs_etm_loss_cause loss)
{
	int err = stream->reference ? decode_by_reference(stream, (const uint8_t *)"", 0, true) :
				      decode_all_carried(stream, true);

	if (!stream->reference) /* part of a packet may be left */
		stream->plant->totals.native_bytes += stream->carry.nr - stream->carry_done;
	drop_reference(stream);
	stream->cursor.ended = true;
	return err ?: stream__lose(stream, loss, 0);
}
