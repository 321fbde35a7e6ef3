// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-synth/counter.h"

static struct counter *counter_of(struct reader *reader)
{
	return container_of(reader, struct counter, reader);
}

/* Keyed by homes, the counts do not grow with the number of processes. */
static int add_one(struct counter *counter, count_array *list, uint64_t from, uint32_t from_view,
		   uint64_t to, uint32_t to_view, uint32_t detail)
{
	struct queue *queue = counter->reader.queue;

	if (counter->find_home(queue, &from_view, &from) ||
	    counter->find_home(queue, &to_view, &to))
		return -ENOMEM;
	return array__push(
		list, (struct count_entry){ count_key(from, from_view, to, to_view), 1, detail });
}

static int end_straight_run(struct reader *reader)
{
	struct counter *counter = counter_of(reader);
	uint32_t instructions = counter->instructions;

	counter->instructions = 0;
	if (!instructions)
		return 0;
	return add_one(counter, &counter->tally->runs, counter->first, counter->view, counter->last,
		       counter->view, instructions);
}

/* A sequence is counted at its start, whatever parts another reader has it come in. */
static bool is_counted(struct reader *reader)
{
	return reader->queue->instructions < counter_of(reader)->counted;
}

static int count_branch(struct reader *reader, const struct owner *owner,
			const struct branch *branch)
{
	if (is_counted(reader))
		return 0;
	if (end_straight_run(reader))
		return -ENOMEM;
	if (owner->in_doubt || !branch->taken || branch->to == UNKNOWN_ADDRESS ||
	    (branch->flags & (CS_ETM_FLAG_SYSCALL | CS_ETM_FLAG_INTERRUPT)))
		return 0;
	return add_one(counter_of(reader), &counter_of(reader)->tally->branches, branch->from,
		       branch->view, branch->to, branch->to_view,
		       branch->flags & INSTRUCTION_FLAGS);
}

static int count_range(struct reader *reader, const struct range *range)
{
	struct counter *counter = counter_of(reader);
	uint32_t view = reader->queue->owner.view;

	if (reader->queue->owner.in_doubt)
		return end_straight_run(reader);
	if (view != counter->view && end_straight_run(reader))
		return -ENOMEM;
	if (!counter->instructions)
		counter->first = range->start;
	counter->last = range->end - range->last_size;
	counter->view = view;
	counter->instructions += range->count;
	return range->flags ? end_straight_run(reader) : 0;
}

/* Workers have counted all but its two ends. */
static int count_sequence(struct reader *reader)
{
	const struct queue *queue = reader->queue;
	const struct outline *outline = queue->outline;
	const struct range *taken = &outline->last_taken;
	struct counter *counter = counter_of(reader);
	uint32_t view = queue->owner.view;
	int err;

	if (is_counted(reader))
		return 0;
	err = count_range(reader, &outline->first_run);
	if (!err && queue->owner.in_doubt)
		err = counts__subtract_sequence(counter->counts, queue->batch, outline->sequence);
	else if (!err && outline->last_run.count)
		err = count_branch(reader, &queue->owner,
				   &(struct branch){ .from = taken->end - taken->last_size,
						     .to = outline->last_run.start,
						     .flags = taken->flags,
						     .view = view,
						     .to_view = view,
						     .taken = true }) ?: count_range(reader, &outline->last_run);
	counter->counted = queue->instructions + outline__instructions(outline);
	return err;
}

static int read_range(struct reader *reader, const struct range *range)
{
	return reader->queue->outline ? count_sequence(reader) : count_range(reader, range);
}

static int pass(struct reader *reader, const struct batch *batch, const struct outline *part)
{
	(void)batch;
	(void)part;
	return count_sequence(reader);
}

void counter__init(struct counter *counter, struct queue *queue, struct tally *tally,
		   struct counts *counts, find_home_fn *find_home)
{
	static const struct reader_ops ops = { .branch = count_branch,
					       .range = read_range,
					       .end_stretch = end_straight_run,
					       .pass = pass };

	*counter = (struct counter){ .tally = tally, .counts = counts, .find_home = find_home };
	queue__add_reader(queue, &counter->reader, &ops);
}
