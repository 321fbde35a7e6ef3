// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/amend.h"

#include "cs-etm-decoder/run.h"

uint64_t batch__withdraw(struct batch *batch, struct batch_mark mark)
{
	uint64_t instructions = run__instructions(batch, (struct run){ mark.steps, batch->log.nr });
	size_t kept = mark.packets, next_stamp = mark.stamps;
	struct stamp *stamps = batch->stamps.items;

	for (size_t i = mark.packets; i <= batch->packets.nr; i++) {
		struct packet packet;

		for (; next_stamp < batch->stamps.nr && stamps[next_stamp].packets == i;
		     next_stamp++) {
			stamps[next_stamp].packets = kept;
			stamps[next_stamp].steps = mark.steps;
		}
		if (i == batch->packets.nr)
			break;
		packet = batch->packets.items[i];
		if (packet.type == PACKET_RANGE) {
			instructions += packet.range.count;
		} else if (packet.type != PACKET_RUN) {
			batch->packets.items[kept++] = packet;
		} else if (packet.run.first < mark.steps) {
			packet.run.end = mark.steps;
			batch->packets.items[kept++] = packet;
		}
	}
	batch->packets.nr = kept;
	batch->log.nr = mark.steps;
	return instructions;
}

/* Turns the log's last step, which ends the run at @*index, into ranges, and moves to the last. */
static int spell_out_last_step(struct batch *batch, size_t *index)
{
	const struct step *step = array__last(&batch->log)->step;
	size_t after = *index + 1, first;
	struct packet *packets;
	struct run *run;

	if (array__reserve(&batch->packets, step->nr_ranges))
		return -ENOMEM;
	packets = batch->packets.items;
	run = &packets[*index].run;
	run->end = --batch->log.nr;
	first = run->first < run->end ? after : *index;
	*index = first + step->nr_ranges - 1;
	memmove(packets + *index + 1, packets + after,
		(batch->packets.nr - after) * sizeof(*packets));
	batch->packets.nr += *index + 1 - after;
	for (uint32_t i = 0; i < step->nr_ranges; i++)
		packets[first + i] =
			(struct packet){ .type = PACKET_RANGE, .range = *step->ranges[i] };

	for (size_t i = batch->stamps.nr; i-- && batch->stamps.items[i].steps > batch->log.nr;) {
		struct stamp *stamp = &batch->stamps.items[i];

		stamp->packets = max_u64(stamp->packets, after) + *index + 1 - after;
		stamp->steps = batch->log.nr;
	}
	return 0;
}

int batch__set_last_flags(struct batch *batch, uint32_t flags)
{
	size_t index = batch->packets.nr - 1;

	while (batch->packets.items[index].type != PACKET_RANGE &&
	       batch->packets.items[index].type != PACKET_RUN)
		index--;
	if (batch->packets.items[index].type == PACKET_RUN && spell_out_last_step(batch, &index))
		return -ENOMEM;
	batch->packets.items[index].range.flags = flags;
	return 0;
}
