// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/schedule/job.h"

#include "cs-etm-decoder/step-cache.h"

void workbench__forget_code(struct workbench *bench)
{
	step_cache__put(bench->cache);
	bench->cache = NULL;
}

struct step_cache *workbench__cache(struct workbench *bench)
{
	if (bench->cache && step_cache__is_full(bench->cache))
		workbench__forget_code(bench);
	if (!bench->cache)
		bench->cache = step_cache__new();
	return bench->cache;
}

void workbench__free(struct workbench *bench)
{
	workbench__forget_code(bench);
	tally__free(&bench->tally);
	deframer__free(&bench->deframer);
	array__free(&bench->frames);
}

static struct part *add_part(struct job *job, uint8_t id)
{
	struct part *part;

	if (job->nr_parts == job->parts.nr) {
		struct batch *batch = calloc(1, sizeof(*batch));

		if (!batch || array__push(&job->parts, (struct part){ .batch = batch })) {
			free(batch);
			return NULL;
		}
	}
	part = &job->parts.items[job->nr_parts++];
	part->id = id;
	part->barrier = part->decoded = false;
	part->bytes.nr = 0;
	return part;
}

/* Most often one ID has nearly all the bytes, and trading buffers saves copying them. */
static int take_bytes(struct part *part, byte_array *stream)
{
	if (stream->nr > stream->room / 4) {
		byte_array empty = part->bytes;

		part->bytes = *stream;
		*stream = empty;
		return 0;
	}
	if (array__reserve(&part->bytes, stream->nr))
		return -ENOMEM;
	memcpy(part->bytes.items, stream->items, stream->nr);
	part->bytes.nr = stream->nr;
	stream->nr = 0;
	return 0;
}

static int collect_parts(struct job *job, struct deframer *deframer)
{
	int err = 0;

	/* The inherited bytes are the oldest, so they go first. */
	for (unsigned int i = 0; i < NR_TRACE_IDS; i++) {
		uint8_t id = (i + INHERITED_ID) % NR_TRACE_IDS;
		struct part *part;

		if (!deframer->streams[id].nr)
			continue;
		part = err ? NULL : add_part(job, id);
		err = part ? take_bytes(part, &deframer->streams[id]) : -ENOMEM;
		deframer->streams[id].nr = 0;
	}
	return err;
}

static int read_piece(const struct job *job, byte_array *bytes)
{
	bytes->nr = 0;
	if (array__reserve(bytes, job->size))
		return -ENOMEM;
	bytes->nr = job->size;
	return ring__read(job->fragment->ring, job->fragment->offset + job->offset, bytes->items,
			  job->size);
}

static int split(struct job *job, struct workbench *bench)
{
	struct deframer *deframer = &bench->deframer;
	int err = read_piece(job, &bench->frames);

	deframer->id = INHERITED_ID;
	for (size_t done = 0, used; !err && done < job->size; done += used) {
		int stop = deframer__split(deframer, bench->frames.items + done, job->size - done,
					   &used);
		struct part *barrier;

		err = collect_parts(job, deframer);
		if (stop <= 0 || err) {
			err = err ?: stop;
			continue;
		}
		/* A row of barriers is one. */
		if (job->nr_parts && job->parts.items[job->nr_parts - 1].barrier)
			continue;
		barrier = add_part(job, NULL_TRACE_ID);
		if (!barrier)
			return -ENOMEM;
		barrier->barrier = true;
	}
	job->last_id = deframer->id;
	return err;
}

/* Decodes @part from its first sync point; or from its start, if that is its fragment's too. */
static int decode_part(struct job *job, struct part *part, struct workbench *bench)
{
	struct native_input input = { .bytes = part->bytes.items,
				      .size = part->bytes.nr,
				      .stop = part->bytes.nr,
				      .until = UNTIL_RANGE,
				      .sync = SIZE_MAX };
	struct source source;
	struct native native;
	int result = NATIVE_STOPPED;

	if (part->barrier || part->id == INHERITED_ID ||
	    (part->id == NULL_TRACE_ID && !job->fragment->raw) ||
	    !source__init(&source, bench->machine, job->fragment, part->id, bench->may_open) ||
	    !native__applies(&source.unit->info))
		return 0;
	if (!workbench__cache(bench))
		return -ENOMEM;
	native__init(&native, &source.unit->info, &source.code, bench->cache);
	batch__clear(part->batch);
	/* Room for any usual trace at once: growing by halves would leave the heap full of holes. */
	if (array__reserve(&part->batch->log, part->bytes.nr / 2))
		return -ENOMEM;
	if (job->offset) {
		result = native__decode(&native, &input, part->batch);
		batch__clear(part->batch);
	}
	if (result == NATIVE_STOPPED) {
		part->anchor = input.done;
		part->at_anchor = native.state;
		input.until = UNTIL_STOP;
		result = native__decode(&native, &input, part->batch);
		part->decoded = result == NATIVE_DONE;
		part->done = input.done;
		part->sync = input.sync;
		part->at_end = native.state;
	}
	job->lacking = source.lacking;
	return result < 0 ? result : 0;
}

static int run(struct job *job, struct workbench *bench)
{
	struct part *part;
	int err;

	job->nr_parts = 0;
	if (job->fragment->raw) {
		part = add_part(job, NULL_TRACE_ID);
		err = part ? read_piece(job, &part->bytes) : -ENOMEM;
	} else {
		err = split(job, bench);
	}
	for (size_t i = 0; i < job->nr_parts && bench->native && !err; i++)
		err = decode_part(job, &job->parts.items[i], bench);
	/* Last, because a job that lacks an image is run again. */
	for (size_t i = 0; i < job->nr_parts && bench->counting && !err; i++)
		if (job->parts.items[i].decoded)
			err = tally__add_batch(&bench->tally, job->parts.items[i].batch);
	return err;
}

void job__run(struct job *job, struct workbench *bench)
{
	job->lacking = NULL;
	job->result = run(job, bench);
}

void job__delete(struct job *job)
{
	array_for_each(part, &job->parts) {
		array__free(&part->bytes);
		batch__free(part->batch);
		free(part->batch);
	}
	array__free(&job->parts);
	free(job);
}
