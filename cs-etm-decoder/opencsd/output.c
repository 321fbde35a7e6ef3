// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/opencsd/output.h"

#include "cs-etm-decoder/native/pass.h"

static void confirm_if_old(struct opencsd *opencsd)
{
	if (opencsd->now.offset >= opencsd->now.doubt.offset + MAX_UNCONFIRMED_BYTES)
		opencsd__confirm(opencsd);
}

void opencsd__give(struct opencsd *opencsd, const struct packet *packet)
{
	confirm_if_old(opencsd);
	opencsd__fail(opencsd, batch__add(&opencsd->pending, packet));
}

void opencsd__give_ticks(struct opencsd *opencsd, uint64_t ticks)
{
	confirm_if_old(opencsd);
	opencsd__fail(opencsd, batch__add_stamp(&opencsd->pending, ticks));
}

void opencsd__give_cycles(struct opencsd *opencsd, uint64_t cycles)
{
	if (cycles)
		opencsd__give(opencsd, &(struct packet){ .type = PACKET_CYCLES, .cycles = cycles });
}

/* Gives out the count of the bytes that were lost up to @offset. */
static void count_loss(struct opencsd *opencsd, uint64_t offset)
{
	struct progress *now = &opencsd->now;
	struct gap more = { .address = now->gap.address,
			    .bytes = offset - now->lost_from,
			    .view = now->gap.view,
			    .cause = now->gap.cause,
			    .continued = true };

	if (!now->gap.cause || offset <= now->lost_from)
		return;
	now->lost_from = offset;
	opencsd__give(opencsd, &(struct packet){ .type = PACKET_GAP, .gap = more });
}

void opencsd__give_range(struct opencsd *opencsd, const struct range *range)
{
	struct progress *now = &opencsd->now;

	count_loss(opencsd, now->offset);
	now->gap.cause = CS_ETM_LOSS_NONE;
	confirm_if_old(opencsd);
	if (!now->doubt.exists)
		now->doubt = (struct doubt){ true, batch__mark(&opencsd->pending), now->offset,
					     range->start };
	opencsd__give(opencsd, &(struct packet){ .type = PACKET_RANGE, .range = *range });
}

void opencsd__give_gap(struct opencsd *opencsd, struct gap gap)
{
	struct progress *now = &opencsd->now;
	uint64_t from = now->offset;

	count_loss(opencsd, now->offset);
	confirm_if_old(opencsd);
#ifndef NATIVE_WITHDRAWS
	now->doubt.exists &= !opencsd->etm4;
#endif
	if (gap.cause == CS_ETM_LOSS_BAD_PACKET && now->doubt.exists) {
		gap.withdrawn = batch__withdraw(&opencsd->pending, now->doubt.mark);
		from = now->doubt.offset;
	}
	opencsd__confirm(opencsd);
	now->gap = gap;
	now->lost_from = max_u64(now->lost_from, from);
	opencsd__give(opencsd, &(struct packet){ .type = PACKET_GAP, .gap = gap });
}

void opencsd__deliver(struct opencsd *opencsd, bool last, struct batch *out)
{
	struct batch *pending = &opencsd->pending;
	struct doubt *doubt = &opencsd->now.doubt;
	struct batch_mark end;

	count_loss(opencsd, opencsd->now.fed);
	end = doubt->exists && !last ? doubt->mark : batch__mark(pending);
	if (array__reserve(&out->packets, end.packets) ||
	    array__reserve(&out->stamps, end.stamps)) {
		opencsd__fail(opencsd, -ENOMEM);
		return;
	}
	for (size_t i = 0; i < pending->stamps.nr && (end.packets || end.stamps); i++) {
		struct stamp stamp = pending->stamps.items[i];

		if (i < end.stamps)
			out->stamps.items[out->stamps.nr++] =
				(struct stamp){ stamp.ticks, out->packets.nr + stamp.packets,
						out->log.nr };
		else
			pending->stamps.items[i - end.stamps] =
				(struct stamp){ stamp.ticks, stamp.packets - end.packets, 0 };
	}
	pending->stamps.nr -= end.stamps;
	doubt->mark = (struct batch_mark){};
	if (!end.packets)
		return;
	memcpy(out->packets.items + out->packets.nr, pending->packets.items,
	       end.packets * sizeof(struct packet));
	out->packets.nr += end.packets;
	pending->packets.nr -= end.packets;
	memmove(pending->packets.items, pending->packets.items + end.packets,
		pending->packets.nr * sizeof(struct packet));
}
