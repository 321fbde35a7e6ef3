// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/schedule/job.h"

#include <time.h>

#include "cs-etm-decoder/step-cache.h"
#include "cs-etm-session/machine/segments.h"

void worker_tools__forget_code(struct worker_tools *tools)
{
	if (tools->cache)
		step_cache__retire(tools->cache);
	step_cache__put(tools->cache);
	tools->cache = NULL;
	function_finder__clear(&tools->finder);
}

struct step_cache *worker_tools__cache(struct worker_tools *tools)
{
	if (tools->cache && step_cache__is_full(tools->cache))
		worker_tools__forget_code(tools);
	if (!tools->cache)
		tools->cache = step_cache__join(tools->pool, tools->may_open);
	return tools->cache;
}

static void find_segment(struct code_source *code, uint32_t view, uint64_t address,
			 struct code_segment *segment)
{
	spaces__segment(&container_of(code, struct source, code)->machine->spaces, view, address,
			segment);
}

struct engine_setup worker_tools__engine_setup(const struct worker_tools *tools,
					       struct source *source)
{
	source->code.segment = find_segment;
	return (struct engine_setup){
		.unit = &source->unit->info,
		.code = &source->code,
		.choice = tools->opts->engine,
		.spare = &source->unit->spare_opencsd,
	};
}

int worker_tools__locate_functions(struct function_finder *finder, uint32_t view, uint64_t address,
				   struct mapped_functions *mapped)
{
	const struct worker_tools *tools = container_of(finder, struct worker_tools, finder);
	const struct machine *machine = tools->machine;
	struct code_span span = { address, address + 1, NULL };
	const struct mapping *mapping = spaces__find(&machine->spaces, view, address, &span);

	/* A patch to the kernel belongs to the function under it. */
	if (mapping && !mapping->binary)
		mapping = spaces__find(&machine->spaces, view, address, NULL);
	*mapped = (struct mapped_functions){ span.start, span.end, span.start,
					     machine->binaries.unmapped };
	if (!mapping)
		return 0;
	if (tools->may_open)
		binaries__open(&machine->binaries, mapping->binary);
	mapped->offset = span.start - mapping->start + mapping->offset;
	/* Only a patch can have run in a binary that no worker has asked for. */
	if (atomic_load_explicit(&mapping->binary->opened, memory_order_acquire))
		mapped->list = mapping->binary->functions;
	if (!mapped->list)
		mapped->end = 0;
	return mapped->list ? 0 : -ENOMEM;
}

int worker_tools__prepare_batch(struct worker_tools *tools, struct batch *batch)
{
	const struct cs_etm_session_opts *opts = tools->opts;
	struct digester *digester = &tools->digester;

	if (opts->count && counts__add_batch(&tools->counts, batch))
		return -ENOMEM;
	if (!opts->follow_calls)
		return 0;
	digester->finder = opts->list_functions ? &tools->finder : NULL;
	digester->counts = opts->count_calls;
	/* Timestamps cut a section into many moves, which could end in a call that was left out. */
	digester->shortest =
		tools->machine->clock.kind == CS_ETM_CLOCK_NONE ? opts->shortest_call : 0;
	return digester__digest(digester, batch);
}

void worker_tools__free(struct worker_tools *tools)
{
	digester__free(&tools->digester);
	worker_tools__forget_code(tools);
	counts__free(&tools->counts);
	deframer__free(&tools->deframer);
	array__free(&tools->frames);
}

static struct part *add_part(struct job *job, uint8_t id)
{
	struct part *part;

	if (job->nr_parts == job->parts.nr) {
		struct batch *batch = digested_batch__new();

		if (!batch ||
		    array__push(&job->parts, (struct part){ .piece.draft.batch = batch })) {
			digested_batch__delete(batch);
			return NULL;
		}
	}
	part = &job->parts.items[job->nr_parts++];
	part->id = id;
	part->barrier = part->piece.draft.exists = false;
	part->piece.bytes.nr = 0;
	return part;
}

/* Most often one ID has nearly all the bytes, and trading buffers saves copying them. */
static int take_bytes(struct part *part, byte_array *stream)
{
	if (stream->nr > stream->room / 4) {
		byte_array empty = part->piece.bytes;

		part->piece.bytes = *stream;
		*stream = empty;
		return 0;
	}
	if (array__reserve(&part->piece.bytes, stream->nr))
		return -ENOMEM;
	memcpy(part->piece.bytes.items, stream->items, stream->nr);
	part->piece.bytes.nr = stream->nr;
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

void job__prepare(struct job *job, struct port *port)
{
	byte_array bytes = {};

	job->port_frames.nr = job->skipped = 0;
	if (!framing__is_port(job->fragment->framing))
		return;
	job->port_error = read_piece(job, &bytes);
	if (!job->port_error)
		job->port_error = port__find_frames(port, bytes.items, bytes.nr, &job->port_frames,
						    &job->skipped);
	array__free(&bytes);
}

static int split(struct job *job, struct worker_tools *tools)
{
	bool from_port = framing__is_port(job->fragment->framing);
	const byte_array *frames = from_port ? &job->port_frames : &tools->frames;
	int err = from_port ? job->port_error : read_piece(job, &tools->frames);
	struct deframer *deframer = &tools->deframer;

	deframer->id = INHERITED_ID;
	for (size_t done = 0, used; !err && done < frames->nr; done += used) {
		int stop =
			deframer__split(deframer, frames->items + done, frames->nr - done, &used);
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

static int draft_part(struct job *job, struct part *part, struct worker_tools *tools)
{
	struct engine_setup setup;
	struct source source;
	int err;

	if (tools->opts->engine != CS_ETM_ENGINE_NATIVE || part->barrier ||
	    part->id == INHERITED_ID ||
	    (part->id == NULL_TRACE_ID && job->fragment->framing != FRAMING_NONE) ||
	    !source__init(&source, tools->machine, job->fragment, part->id, tools->may_open))
		return 0;
	setup = worker_tools__engine_setup(tools, &source);
	part->piece.first = !job->offset;
	/* Many workers at once can fill a store before any has noticed. */
	do
		err = worker_tools__cache(tools) ?
			      piece__draft(&part->piece, &setup, tools->cache) :
			      -ENOMEM;
	while (err == -ENOSPC && !tools->may_open);
	job->lacking = source.lacking;
	return err;
}

static int run(struct job *job, struct worker_tools *tools)
{
	struct part *part;
	int err;

	job->nr_parts = 0;
	if (job->fragment->framing == FRAMING_NONE) {
		part = add_part(job, NULL_TRACE_ID);
		err = part ? read_piece(job, &part->piece.bytes) : -ENOMEM;
	} else {
		err = split(job, tools);
	}
	for (size_t i = 0; i < job->nr_parts && !err; i++)
		err = draft_part(job, &job->parts.items[i], tools);
	/* Last, because a job that lacks an image is run again. */
	for (size_t i = 0; i < job->nr_parts && !err; i++)
		if (job->parts.items[i].piece.draft.exists)
			err = worker_tools__prepare_batch(tools,
							  job->parts.items[i].piece.draft.batch);
	return err;
}

static uint64_t thread_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000ull + now.tv_nsec;
}

void job__run(struct job *job, struct worker_tools *tools)
{
	uint64_t began = tools->opts->times_jobs ? thread_time() : 0;

	job->lacking = NULL;
	job->result = run(job, tools);
	job->time = tools->opts->times_jobs ? thread_time() - began : 0;
}

void job__delete(struct job *job)
{
	array_for_each(part, &job->parts) {
		array__free(&part->piece.bytes);
		digested_batch__delete(part->piece.draft.batch);
	}
	array__free(&job->parts);
	array__free(&job->port_frames);
	free(job);
}
