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
	confirm_if_old(opencsd);
	if (cycles)
		opencsd__fail(opencsd, batch__add_cycles(&opencsd->pending, cycles));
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
	struct batch *pending = &opencsd->pending;
	struct progress *now = &opencsd->now;

	count_loss(opencsd, now->offset);
	now->gap.cause = CS_ETM_LOSS_NONE;
	confirm_if_old(opencsd);
	if (array__reserve(&pending->packets, 1)) {
		opencsd__fail(opencsd, -ENOMEM);
		return;
	}
	if (!now->doubt.exists)
		now->doubt =
			(struct doubt){ true, batch__mark(pending), now->offset, range->start };
	/* Most packets are these, and building one elsewhere first would stall the copy. */
	pending->packets.items[pending->packets.nr].type = PACKET_RANGE;
	pending->packets.items[pending->packets.nr++].range = *range;
}

void opencsd__give_gap(struct opencsd *opencsd, struct gap gap)
{
	struct progress *now = &opencsd->now;
	uint64_t from = now->offset;

	count_loss(opencsd, now->offset);
	confirm_if_old(opencsd);
	if (gap.cause == CS_ETM_LOSS_BAD_PACKET && now->doubt.exists) {
		gap.withdrawn = batch__withdraw(&opencsd->pending, now->doubt.mark);
		from = now->doubt.offset;
	}
	opencsd__confirm(opencsd);
	now->gap = gap;
	now->lost_from = max_u64(now->lost_from, from);
	opencsd__give(opencsd, &(struct packet){ .type = PACKET_GAP, .gap = gap });
}

/* Moves the first @nr of @from, which lie among the first @packets packets, to the end of @out. */
static int move_stamps(stamp_array *from, size_t nr, uint32_t packets, bool are_cycles,
		       struct batch *out)
{
	stamp_array *to = are_cycles ? &out->cycles : &out->stamps;
	uint64_t before = are_cycles ? batch__cycles_before(out, to->nr) : 0;
	uint64_t moved = are_cycles && nr ? from->items[nr - 1].ticks : 0;

	if (array__reserve(to, nr))
		return -ENOMEM;
	for (size_t i = 0; i < from->nr && (nr || packets); i++) {
		struct stamp stamp = from->items[i];

		if (i < nr)
			to->items[to->nr++] =
				(struct stamp){ before + stamp.ticks,
						out->packets.nr + stamp.packets, out->log.nr };
		else
			from->items[i - nr] =
				(struct stamp){ stamp.ticks - moved, stamp.packets - packets, 0 };
	}
	from->nr -= nr;
	return 0;
}

static int move_packets(struct batch *from, size_t nr, struct batch *out)
{
	if (!nr)
		return 0;
	if (array__append(&out->packets, from->packets.items, nr))
		return -ENOMEM;
	from->packets.nr -= nr;
	memmove(from->packets.items, from->packets.items + nr,
		from->packets.nr * sizeof(struct packet));
	return 0;
}

void opencsd__deliver(struct opencsd *opencsd, bool last, struct batch *out)
{
	struct batch *pending = &opencsd->pending;
	struct doubt *doubt = &opencsd->now.doubt;
	struct batch_mark end;
	int err;

	count_loss(opencsd, opencsd->now.fed);
	end = doubt->exists && !last ? doubt->mark : batch__mark(pending);
	doubt->mark = (struct batch_mark){};
	err = move_stamps(&pending->stamps, end.stamps, end.packets, false, out);
	err = err ?: move_stamps(&pending->cycles, end.cycles, end.packets, true, out);
	opencsd__fail(opencsd, err ?: move_packets(pending, end.packets, out));
}
