// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/opencsd/state.h"

void opencsd__fail(struct opencsd *opencsd, int err)
{
	if (!opencsd->now.error)
		opencsd->now.error = err;
}

void opencsd__give(struct opencsd *opencsd, const struct packet *packet)
{
	opencsd__close_run(opencsd);
	if (opencsd__is_heard(opencsd))
		opencsd->now.error = batch__add(opencsd->out, packet);
}

void opencsd__give_ticks(struct opencsd *opencsd, uint64_t ticks)
{
	struct progress *now = &opencsd->now;

	if (opencsd__is_heard(opencsd))
		now->error = batch__add_stamp(opencsd->out, ticks);
}

void opencsd__give_cycles(struct opencsd *opencsd, uint64_t cycles)
{
	if (cycles)
		opencsd__give(opencsd, &(struct packet){ .type = PACKET_CYCLES, .cycles = cycles });
}

void opencsd__give_transaction(struct opencsd *opencsd, uint32_t flags)
{
	if (flags == CS_ETM_FLAG_TX_ABORT)
		opencsd->now.position = POSITION_LOST;
	opencsd__give(opencsd,
		      &(struct packet){ .type = PACKET_TRANSACTION, .transaction = flags });
}

bool opencsd__give_context(struct opencsd *opencsd, const struct context *context, uint64_t address)
{
	struct progress *now = &opencsd->now;
	struct context *ours = &now->context;
	uint32_t view = ours->view;
	bool is_first = !now->has_context;

	if (context->has_context_id) {
		ours->context_id = context->context_id;
		ours->has_context_id = true;
	}
	if (context->has_vmid) {
		ours->vmid = context->vmid;
		ours->has_vmid = true;
	}
	if (context->level != ours->level) {
		ours->previous_level = ours->level;
		ours->level = context->level;
	}
	if (!now->code->select(now->code, ours, NULL)) {
		uint64_t ticks = opencsd__next_ticks(opencsd);

		now->code->select(now->code, ours, &ticks);
	}
	if (address != UNKNOWN_ADDRESS)
		opencsd__try_views(opencsd, address);
	now->has_context = true;
	opencsd__give(opencsd, &(struct packet){ .type = PACKET_CONTEXT, .context = *ours });
	if (!is_first && view == ours->view)
		return false;
	now->link = NULL;
	memset(now->spans, 0, sizeof(now->spans));
	return true;
}

static void give_gap(struct opencsd *opencsd, uint64_t bytes)
{
	struct progress *now = &opencsd->now;
	struct packet packet = { .type = PACKET_GAP, .gap = now->gap };

	packet.gap.bytes = bytes;
	packet.gap.continued = now->gap_given;
	now->gap_given = true;
	opencsd__give(opencsd, &packet);
	now->gap_packet = opencsd__is_heard(opencsd) ? opencsd->out->packets.nr : 0;
}

void opencsd__count_loss(struct opencsd *opencsd)
{
	struct progress *now = &opencsd->now;
	uint64_t from = max_u64(now->lost_from, now->quiet);

	if (!now->gap.cause || now->offset <= from)
		return;
	now->lost_from = now->offset;
	if (now->gap_packet)
		opencsd->out->packets.items[now->gap_packet - 1].gap.bytes += now->offset - from;
	else
		give_gap(opencsd, now->offset - from);
}

void opencsd__end_loss(struct opencsd *opencsd)
{
	opencsd__count_loss(opencsd);
	opencsd->now.gap.cause = CS_ETM_LOSS_NONE;
}

void opencsd__give_gap(struct opencsd *opencsd, enum cs_etm_loss_cause cause, uint64_t address)
{
	struct progress *now = &opencsd->now;

	opencsd__count_loss(opencsd);
	now->gap = (struct gap){ .address = address, .cause = cause };
	if (address != UNKNOWN_ADDRESS)
		now->gap.view = now->context.view;
	now->lost_from = max_u64(now->lost_from, now->offset);
	now->gap_given = false;
	now->position = POSITION_LOST;
	now->nr_returns = 0;
	give_gap(opencsd, 0);
}
