// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/amend.h"

#include "cs-etm-decoder/sequence.h"

/* The stamps from @*next on that came at packet @from now come at @to, and after @steps. */
static void move_stamps(stamp_array *stamps, uint32_t *next, size_t from, size_t to, uint32_t steps)
{
	for (; *next < stamps->nr && stamps->items[*next].packets == from; ++*next) {
		stamps->items[*next].packets = to;
		stamps->items[*next].steps = steps;
	}
}

uint64_t batch__withdraw(struct batch *batch, struct batch_mark mark)
{
	uint64_t instructions =
		sequence__instructions(batch, (struct sequence){ mark.steps, batch->log.nr });
	size_t kept = mark.packets;

	for (size_t i = mark.packets; i <= batch->packets.nr; i++) {
		struct packet packet;

		move_stamps(&batch->stamps, &mark.stamps, i, kept, mark.steps);
		move_stamps(&batch->cycles, &mark.cycles, i, kept, mark.steps);
		if (i == batch->packets.nr)
			break;
		packet = batch->packets.items[i];
		if (packet.type == PACKET_RANGE) {
			instructions += packet.range.count;
		} else if (packet.type != PACKET_SEQUENCE) {
			batch->packets.items[kept++] = packet;
		} else if (packet.sequence.first < mark.steps) {
			packet.sequence.end = mark.steps;
			batch->packets.items[kept++] = packet;
		}
	}
	batch->packets.nr = kept;
	batch->log.nr = mark.steps;
	return instructions;
}

/* The stamps past the end of the log now come after @added more packets, before the one at @after. */
static void delay_stamps(stamp_array *stamps, uint32_t steps, size_t after, size_t added)
{
	for (size_t nr = stamps->nr; nr && stamps->items[nr - 1].steps > steps; nr--) {
		struct stamp *stamp = &stamps->items[nr - 1];

		stamp->packets = max_u64(stamp->packets, after) + added;
		stamp->steps = steps;
	}
}

/* Turns the log's last step, which ends the sequence at @*index, into ranges; moves to the last. */
static int spell_out_last_step(struct batch *batch, size_t *index)
{
	const struct step *step = batch__step(batch, batch->log.nr - 1);
	uint64_t bias = batch__bias(batch, batch->log.nr - 1);
	size_t after = *index + 1, first;
	struct packet *packets;
	struct sequence *sequence;

	if (array__reserve(&batch->packets, step->nr_ranges))
		return -ENOMEM;
	packets = batch->packets.items;
	sequence = &packets[*index].sequence;
	sequence->end = --batch->log.nr;
	first = sequence->first < sequence->end ? after : *index;
	*index = first + step->nr_ranges - 1;
	memmove(packets + *index + 1, packets + after,
		(batch->packets.nr - after) * sizeof(*packets));
	batch->packets.nr += *index + 1 - after;
	for (uint32_t i = 0; i < step->nr_ranges; i++)
		packets[first + i] =
			(struct packet){ .type = PACKET_RANGE,
					 .range = range__biased(step->ranges[i], bias) };
	delay_stamps(&batch->stamps, batch->log.nr, after, *index + 1 - after);
	delay_stamps(&batch->cycles, batch->log.nr, after, *index + 1 - after);
	return 0;
}

int batch__set_last_flags(struct batch *batch, uint32_t flags)
{
	size_t index = batch->packets.nr - 1;

	while (batch->packets.items[index].type != PACKET_RANGE &&
	       batch->packets.items[index].type != PACKET_SEQUENCE)
		index--;
	if (batch->packets.items[index].type == PACKET_SEQUENCE &&
	    spell_out_last_step(batch, &index))
		return -ENOMEM;
	batch->packets.items[index].range.flags = flags;
	return 0;
}
