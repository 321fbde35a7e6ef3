// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/fold.h"

/*
 * The sequence that trace resumes with, if the packets from @packet on only take it out of sight and
 * back to @context, with nothing lost; otherwise NULL.
 */
static const struct packet *resumption(const struct packet *packet, const struct packet *end,
				       const struct context *context)
{
	const struct context *now = context;
	bool stopped = false;

	if (packet < end && packet->type == PACKET_EXCEPTION &&
	    packet->exception.resume != UNKNOWN_ADDRESS)
		packet++;
	for (; packet < end && packet->type != PACKET_SEQUENCE; packet++) {
		if (packet->type == PACKET_CONTEXT && context__same_ids(&packet->context, context))
			now = &packet->context;
		else if (packet->type == PACKET_GAP && !packet->gap.cause && !packet->gap.continued)
			stopped = true;
		else
			return NULL;
	}
	return packet < end && stopped && context__equal(now, context) ? packet : NULL;
}

static int join(struct batch *batch, struct packet *packet, const struct packet *next)
{
	struct outline *outline = &batch->outlines.items[packet->outline];
	const struct outline *rest = &batch->outlines.items[next->outline];

	packet->sequence.end = outline->sequence.end = rest->sequence.end;
	outline->after = rest->after;
	outline->last = rest->last;
	outline->last_index = rest->last_index;
	return array__push(&batch->folded_gaps,
			   (struct folded_gap){ rest->sequence.first, rest->before.taken });
}

int batch__fold_gaps(struct batch *batch, struct context context, uint32_t view_limit)
{
	const struct packet *from = batch->packets.items, *end, *next;

	if (!batch->outlines.nr || batch->cycles.nr)
		return 0;
	end = from + batch->packets.nr;
	for (batch->packets.nr = 0; from < end;) {
		struct packet *packet = &batch->packets.items[batch->packets.nr++];

		*packet = *from++;
		if (packet->type == PACKET_CONTEXT)
			context = packet->context;
		if (packet->type != PACKET_SEQUENCE)
			continue;
		batch->outlines.items[packet->outline].first_gap = batch->folded_gaps.nr;
		if (context.level == UNKNOWN_LEVEL || context.view >= view_limit)
			continue;
		for (; (next = resumption(from, end, &context)); from = next + 1)
			if (join(batch, packet, next))
				return -ENOMEM;
	}
	return 0;
}
