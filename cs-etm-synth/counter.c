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

static int count_branch(struct reader *reader, const struct owner *owner,
			const struct branch *branch)
{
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

/* Counts some ranges of an entry, and the branch to each. @previous is the range before, or empty. */
static int count_ranges(struct reader *reader, const struct batch *batch, uint32_t entry,
			uint32_t first, uint32_t end, struct range *previous)
{
	uint32_t view = reader->queue->owner.view;

	for (uint32_t i = first; i < end; i++) {
		struct range range = batch__range(batch, entry, i);

		if (previous->flags &&
		    count_branch(reader, &reader->queue->owner,
				 &(struct branch){ .from = previous->end - previous->last_size,
						   .to = range.start,
						   .flags = previous->flags,
						   .view = view,
						   .to_view = view,
						   .taken = true }))
			return -ENOMEM;
		if (count_range(reader, &range))
			return -ENOMEM;
		*previous = range;
	}
	return 0;
}

static int count_entries(struct reader *reader, const struct batch *batch, struct sequence sequence,
			 struct range *previous)
{
	for (uint32_t i = sequence.first; i < sequence.end; i++)
		if (count_ranges(reader, batch, i, 0, batch__step(batch, i)->nr_ranges, previous))
			return -ENOMEM;
	return 0;
}

static uint32_t ranges_through_first_taken(const struct step *step)
{
	uint32_t nr = 1;

	while (!step->ranges[nr - 1]->flags)
		nr++;
	return nr;
}

static uint32_t ranges_through_last_taken(const struct step *step)
{
	uint32_t nr = step->nr_ranges;

	while (!step->ranges[nr - 1]->flags)
		nr--;
	return nr;
}

/* Counts the two ends of a whole sequence. */
static int pass(struct reader *reader, const struct batch *batch, struct sequence sequence)
{
	uint32_t first = sequence__find_taken(batch, sequence, 1), last = sequence.end - 1;
	struct range previous = {};
	const struct step *head, *tail;

	if (reader->queue->owner.in_doubt)
		return end_straight_run(reader) ?:
			       counts__subtract_sequence(counter_of(reader)->counts, batch,
							 sequence);
	if (count_entries(reader, batch, (struct sequence){ sequence.first, first }, &previous))
		return -ENOMEM;
	if (first == sequence.end)
		return 0;
	while (!batch__step(batch, last)->last_taken)
		last--;
	head = batch__step(batch, first);
	tail = batch__step(batch, last);
	if (count_ranges(reader, batch, first, 0, ranges_through_first_taken(head), &previous))
		return -ENOMEM;
	previous = range__biased(tail->last_taken, batch__bias(batch, last));
	if (count_ranges(reader, batch, last, ranges_through_last_taken(tail), tail->nr_ranges,
			 &previous))
		return -ENOMEM;
	return count_entries(reader, batch, (struct sequence){ last + 1, sequence.end }, &previous);
}

void counter__init(struct counter *counter, struct queue *queue, struct tally *tally,
		   struct counts *counts, find_home_fn *find_home)
{
	static const struct reader_ops ops = { .branch = count_branch,
					       .range = count_range,
					       .end_stretch = end_straight_run,
					       .pass = pass };

	*counter = (struct counter){ .tally = tally, .counts = counts, .find_home = find_home };
	queue__add_reader(queue, &counter->reader, &ops);
}
