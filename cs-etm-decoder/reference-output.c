// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/reference-state.h"

void reference__fail(struct reference *reference, int err)
{
	if (!reference->now.error)
		reference->now.error = err;
}

void reference__give(struct reference *reference, const struct packet *packet)
{
	reference__close_run(reference);
	if (reference__is_heard(reference))
		reference->now.error = batch__add(reference->out, packet);
}

void reference__give_ticks(struct reference *reference, uint64_t ticks)
{
	struct progress *now = &reference->now;

	if (reference__is_heard(reference))
		now->error = batch__add_stamp(reference->out, ticks);
}

void reference__give_cycles(struct reference *reference, uint64_t cycles)
{
	if (cycles)
		reference__give(reference,
				&(struct packet){ .type = PACKET_CYCLES, .cycles = cycles });
}

void reference__give_transaction(struct reference *reference, uint32_t flags)
{
	if (flags == CS_ETM_FLAG_TX_ABORT)
		reference->now.position = POSITION_LOST;
	reference__give(reference,
			&(struct packet){ .type = PACKET_TRANSACTION, .transaction = flags });
}

bool reference__give_context(struct reference *reference, const struct context *context,
			     uint64_t address)
{
	struct progress *now = &reference->now;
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
		uint64_t ticks = reference__next_ticks(reference);

		now->code->select(now->code, ours, &ticks);
	}
	if (address != UNKNOWN_ADDRESS)
		reference__try_views(reference, address);
	now->has_context = true;
	reference__give(reference, &(struct packet){ .type = PACKET_CONTEXT, .context = *ours });
	if (!is_first && view == ours->view)
		return false;
	now->link = NULL;
	memset(now->spans, 0, sizeof(now->spans));
	return true;
}

static void give_gap(struct reference *reference, uint64_t bytes)
{
	struct progress *now = &reference->now;
	struct packet packet = { .type = PACKET_GAP, .gap = now->gap };

	packet.gap.bytes = bytes;
	packet.gap.continued = now->gap_given;
	now->gap_given = true;
	reference__give(reference, &packet);
	now->gap_packet = reference__is_heard(reference) ? reference->out->packets.nr : 0;
}

void reference__count_loss(struct reference *reference)
{
	struct progress *now = &reference->now;
	uint64_t from = max_u64(now->lost_from, now->quiet);

	if (!now->gap.cause || now->offset <= from)
		return;
	now->lost_from = now->offset;
	if (now->gap_packet)
		reference->out->packets.items[now->gap_packet - 1].gap.bytes += now->offset - from;
	else
		give_gap(reference, now->offset - from);
}

void reference__end_loss(struct reference *reference)
{
	reference__count_loss(reference);
	reference->now.gap.cause = CS_ETM_LOSS_NONE;
}

void reference__give_gap(struct reference *reference, enum cs_etm_loss_cause cause,
			 uint64_t address)
{
	struct progress *now = &reference->now;

	reference__count_loss(reference);
	now->gap = (struct gap){ .address = address, .cause = cause };
	if (address != UNKNOWN_ADDRESS)
		now->gap.view = now->context.view;
	now->lost_from = max_u64(now->lost_from, now->offset);
	now->gap_given = false;
	now->position = POSITION_LOST;
	now->nr_returns = 0;
	give_gap(reference, 0);
}
