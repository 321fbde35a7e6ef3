// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/schedule/parts.h"

/* Drivers ask for a sync point every 4096 bytes, so one such read is most often enough. */
#define READ_AHEAD 4608

/* A unit with fewer bytes in a job is not likely to bring a sync point within reach. */
#define BUSY_PART 4096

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
	part->piece.bytes.nr = part->piece.ahead = part->piece.searched = 0;
	return part;
}

/* Most often one ID has nearly all the bytes, and trading buffers saves copying them. */
static int take_bytes(struct part *part, byte_array *stream)
{
	if (stream->nr > JOB_SIZE / 8) {
		byte_array empty = part->piece.bytes;

		part->piece.bytes = *stream;
		*stream = empty;
		return 0;
	}
	if (array__append(&part->piece.bytes, stream->items, stream->nr))
		return -ENOMEM;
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

static int read_bytes(const struct job *job, uint64_t offset, size_t size, byte_array *bytes)
{
	bytes->nr = 0;
	if (array__reserve(bytes, size + READ_AHEAD))
		return -ENOMEM;
	bytes->nr = size;
	return ring__read(job->fragment->ring, job->fragment->offset + offset, bytes->items, size);
}

void job__prepare(struct job *job, struct port *port)
{
	byte_array bytes = {};

	job->port_frames.nr = job->skipped = 0;
	if (!framing__is_port(job->fragment->framing))
		return;
	job->port_error = read_bytes(job, job->offset, job->size, &bytes);
	if (!job->port_error)
		job->port_error = port__find_frames(port, bytes.items, bytes.nr, &job->port_frames,
						    &job->skipped);
	array__free(&bytes);
}

static int split(struct job *job, struct worker_tools *tools)
{
	bool from_port = framing__is_port(job->fragment->framing);
	const byte_array *frames = from_port ? &job->port_frames : &tools->frames;
	int err = from_port ? job->port_error :
			      read_bytes(job, job->offset, job->size, &tools->frames);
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

bool part__can_draft(const struct part *part, const struct job *job,
		     const struct worker_tools *tools, struct source *source)
{
	if (part->barrier || part->id == INHERITED_ID ||
	    (part->id == NULL_TRACE_ID && job->fragment->framing != FRAMING_NONE))
		return false;
	return source__init(source, tools->machine, job->fragment, part->id, tools->may_open) &&
	       engine_choice__is_native(tools->opts->engine, &source->unit->info);
}

/* Adds the bytes that the deframer has sorted to the @nr parts in @open, and drops all others. */
static int deal_ahead(const struct job *job, struct deframer *deframer, struct part **open,
		      size_t nr)
{
	const byte_array *inherited = &deframer->streams[INHERITED_ID];
	int err = 0;

	for (size_t i = 0; i < nr && !err; i++) {
		const byte_array *own = &deframer->streams[open[i]->id];
		struct piece *piece = &open[i]->piece;

		/* The next job cannot tell whose these are, and so starts no draft in them. */
		if (open[i]->id == job->last_id && inherited->nr) {
			err = piece__add_ahead(piece, inherited->items, inherited->nr);
			piece->searched = piece->ahead;
		}
		if (!err)
			err = piece__add_ahead(piece, own->items, own->nr);
	}
	for (size_t id = 0; id < NR_TRACE_IDS; id++)
		deframer->streams[id].nr = 0;
	return err;
}

/* Gives the @nr parts in @open the bytes at @offset. Returns 0, 1 at a barrier, or a negative errno. */
static int add_ahead(const struct job *job, struct worker_tools *tools, uint64_t offset,
		     struct part **open, size_t nr)
{
	size_t size = min_u64(job->fragment->size - offset, READ_AHEAD), used;
	int result = read_bytes(job, offset, size, &tools->frames);

	if (result)
		return result;
	if (job->fragment->framing == FRAMING_NONE)
		return piece__add_ahead(&open[0]->piece, tools->frames.items, size);
	result = deframer__split(&tools->deframer, tools->frames.items, size, &used);
	return deal_ahead(job, &tools->deframer, open, nr) ?: result;
}

/* Reads on into the next job, until each busy unit has come to where that job's draft will start. */
static int read_ahead(struct job *job, struct worker_tools *tools)
{
	uint64_t offset = job->offset + job->size;
	uint64_t end = min_u64(job->fragment->size, offset + MAX_AHEAD - READ_AHEAD);
	struct part *open[JOB_SIZE / BUSY_PART];
	size_t nr = 0;
	int result = 0;

	for (size_t i = job->nr_parts; i && !job->parts.items[i - 1].barrier; i--) {
		struct part *part = &job->parts.items[i - 1];
		struct source source;

		if (part->piece.bytes.nr >= BUSY_PART && part__can_draft(part, job, tools, &source))
			open[nr++] = part;
	}
	tools->deframer.id = INHERITED_ID;
	for (; nr && offset < end && !result; offset += READ_AHEAD) {
		result = add_ahead(job, tools, offset, open, nr);
		for (size_t i = nr; i--;)
			if (piece__sees_next_draft(&open[i]->piece))
				open[i] = open[--nr];
	}
	return result < 0 ? result : 0;
}

int job__read_parts(struct job *job, struct worker_tools *tools)
{
	enum framing framing = job->fragment->framing;
	struct part *part;
	int err;

	job->nr_parts = 0;
	if (framing == FRAMING_NONE) {
		part = add_part(job, NULL_TRACE_ID);
		err = part ? read_bytes(job, job->offset, job->size, &part->piece.bytes) : -ENOMEM;
	} else {
		err = split(job, tools);
	}
	return err || framing__is_port(framing) ? err : read_ahead(job, tools);
}
