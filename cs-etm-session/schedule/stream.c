// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/schedule/stream.h"

#include "cs-etm-decoder/step-cache.h"
#include "cs-etm-session/schedule/stream-ops.h"

/* A timestamp that is further off than so many bytes' jobs is not waited for. */
#define TIMESTAMP_REACH (4 * JOB_SIZE)

/* OpenCSD gives a packet for each atom, which can be a kilobyte for a byte of trace. */
size_t pipeline__job_size(const struct pipeline *pipeline)
{
	const struct unit *unit = pipeline->machine->units.all.items;

	return engine_choice__is_native(pipeline->synth.opts.engine, &unit->info) ? JOB_SIZE :
										    JOB_SIZE / 8;
}

static int find_home(struct queue *queue, uint32_t *view, uint64_t *address)
{
	struct stream *stream = container_of(queue, struct stream, queue);
	struct step_cache *cache = worker_tools__cache(stream->pipeline->tools);
	struct code_key key = { .source = &stream->source.code };

	if (!cache || step_cache__place(cache, &key, *view, *address))
		return -ENOMEM;
	*view = key.placement.home_view;
	*address -= key.placement.bias;
	return 0;
}

/* The sampler comes first, so that it sees a thread's stack as it was before each branch. */
static int add_readers(struct stream *stream)
{
	struct pipeline *pipeline = stream->pipeline;
	const struct cs_etm_session_opts *opts = &pipeline->synth.opts;

	if (opts->samples && sampler__init(&stream->sampler, &stream->queue, &pipeline->sampling,
					   &stream->source.unit->synth))
		return -ENOMEM;
	if (opts->count)
		counter__init(&stream->counter, &stream->queue, &pipeline->tally,
			      &pipeline->tools->counts, find_home);
	if (opts->follow_calls)
		calls_reader__init(&stream->calls, &stream->queue, &pipeline->calls);
	return 0;
}

int stream__init(struct stream *stream, struct pipeline *pipeline, const struct source *source)
{
	struct engine_setup setup;

	stream->pipeline = pipeline;
	stream->source = *source;
	stream->cursor =
		(struct cursor){ .queue = &stream->queue,
				 .batches_ahead = TIMESTAMP_REACH / pipeline__job_size(pipeline),
				 .dated = pipeline->machine->clock.kind != CS_ETM_CLOCK_NONE };
	setup = worker_tools__engine_setup(pipeline->tools, &stream->source);
	engine__init(&stream->engine, &setup);
	queue__init(&stream->queue, &pipeline->synth, &stream_queue_ops);
	return add_readers(stream);
}

void stream__exit(struct stream *stream)
{
	struct outlet *outlet = &stream->pipeline->outlet;

	stream->source.unit->info.instructions += stream->queue.instructions;
	stream->pipeline->totals.instructions += stream->queue.instructions;
	stream->pipeline->totals.doubtful_instructions += stream->queue.doubtful_instructions;
	while (stream->cursor.oldest)
		outlet__recycle(outlet, cursor__drop(&stream->cursor));
	engine__exit(&stream->engine);
	outlet__recycle(outlet, sampler__exit(&stream->sampler, stream->cursor.kept));
	calls_reader__exit(&stream->calls);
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

/* Gives the cursor what the engine makes of @piece, or with NULL what it has held back. */
static int decode(struct stream *stream, const struct piece *piece)
{
	struct worker_tools *tools = stream->pipeline->tools;
	struct step_cache *cache = worker_tools__cache(tools);
	struct batch *batch =
		cache ? spare_batches__take(&stream->pipeline->spare_batches, false) : NULL;
	int result;

	if (!batch)
		return -ENOMEM;
	result = piece ? engine__decode(&stream->engine, piece, cache, batch) :
			 engine__finish(&stream->engine, cache, batch);
	if (result == -EOPNOTSUPP)
		stream->pipeline->why = "a trace unit was set up in a way that cannot be decoded";
	if (!batch->packets.nr && !batch->stamps.nr && !batch->cycles.nr) {
		spare_batches__put(&stream->pipeline->spare_batches, batch);
		return result;
	}
	cursor__add(&stream->cursor, batch);
	return result < 0 ? result : worker_tools__prepare_batch(tools, batch) ?: result;
}

static int take_draft(struct stream *stream, struct draft *draft)
{
	struct batch *spare = spare_batches__take(&stream->pipeline->spare_batches,
						  batch__is_large(draft->batch));

	if (!spare)
		return -ENOMEM;
	stream->pipeline->losses[CS_ETM_LOSS_NONE].gaps += draft->batch->folded_gaps.nr;
	cursor__add(&stream->cursor, draft->batch);
	draft->batch = spare;
	return 0;
}

int stream__take(struct stream *stream, struct part *part)
{
	struct cs_etm_totals *totals = &stream->pipeline->totals;
	struct worker_tools *tools = stream->pipeline->tools;
	struct piece *piece = &part->piece;
	int result;

	stream->source.unit->info.bytes += piece->bytes.nr;
	stream->waiting_bytes += piece->bytes.nr;
	if (engine_setup__is_native(&stream->engine.setup))
		totals->native_bytes += piece->bytes.nr;
	else
		totals->opencsd_bytes += piece->bytes.nr;
	if (!stream->started)
		stream->padding = padding_before_sync(&piece->bytes);
	stream->started = true;
	/* The few bytes before a job's first ID byte can wait for the rest. */
	if (part->id == INHERITED_ID && engine__defer(&stream->engine, piece))
		return 0;
	result = decode(stream, piece);
	if (result == ENGINE_ADOPTED)
		return take_draft(stream, &piece->draft);
	if (!result && piece->draft.exists && tools->opts->count)
		return counts__subtract_batch(&tools->counts, piece->draft.batch);
	return result;
}

int stream__lose(struct stream *stream, enum cs_etm_loss_cause cause, uint64_t bytes)
{
	struct packet packet = {
		.type = PACKET_GAP,
		.gap = { .address = UNKNOWN_ADDRESS, .bytes = bytes, .cause = cause }
	};
	struct batch *batch = spare_batches__take(&stream->pipeline->spare_batches, false);

	if (!batch)
		return -ENOMEM;
	cursor__add(&stream->cursor, batch);
	return batch__add(batch, &packet);
}

int stream__end(struct stream *stream, enum cs_etm_loss_cause loss)
{
	int err = decode(stream, NULL);

	stream->cursor.ended = true;
	return err ?: stream__lose(stream, loss, 0);
}
