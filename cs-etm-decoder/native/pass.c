// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/native/pass.h"

#define NO_GAP SIZE_MAX

void pass__start(struct pass *pass, struct native *native, struct native_input *input,
		 struct batch *out)
{
	*pass = (struct pass){ .native = native,
			       .state = &native->state,
			       .input = input,
			       .out = out,
			       .key = { .source = native->code,
					.waits_are_traced = native->config.waits_are_traced },
			       .sequence_start = out->log.nr,
			       .gap = NO_GAP,
			       .skipped_from = input->done };
	batch__use_cache(out, native->cache);
}

int pass__close_sequence(struct pass *pass)
{
	struct sequence sequence = { pass->sequence_start, pass->out->log.nr };

	pass->sequence_start = sequence.end;
	if (sequence.first == sequence.end)
		return 0;
	return batch__add(pass->out,
			  &(struct packet){ .type = PACKET_SEQUENCE,
					    .sequence = sequence,
					    .sequence_view = pass->state->context.view });
}

int pass__emit(struct pass *pass, const struct packet *packet)
{
	return pass__close_sequence(pass) ?: batch__add(pass->out, packet);
}

static int charge_skipped(struct pass *pass)
{
	struct packet more = { .type = PACKET_GAP,
			       .gap = { .address = UNKNOWN_ADDRESS,
					.bytes = pass->input->done - pass->skipped_from,
					.cause = pass->state->loss,
					.continued = true } };
	int err;

	pass->skipped_from = pass->input->done;
	if (!pass->state->loss || !more.gap.bytes)
		return 0;
	if (pass->gap != NO_GAP) {
		pass->out->packets.items[pass->gap].gap.bytes += more.gap.bytes;
		return 0;
	}
	err = pass__emit(pass, &more);
	pass->gap = pass->out->packets.nr - 1;
	return err;
}

int pass__end(struct pass *pass)
{
	return pass__close_sequence(pass) ?: charge_skipped(pass);
}

int pass__end_loss(struct pass *pass)
{
	int err = charge_skipped(pass);

	pass->state->loss = CS_ETM_LOSS_NONE;
	pass->state->lacks_code = false;
	return err;
}

int pass__set_checkpoint(struct pass *pass)
{
	int err;

	if (pass->unconfirmed || pass->state->where == WHERE_UNKNOWN)
		return 0;
	err = pass->state->loss ? charge_skipped(pass) : 0;
	pass->checkpoint.done = pass->input->done;
	pass->checkpoint.mark = batch__mark(pass->out);
	pass->checkpoint.sequence_start = pass->sequence_start;
	pass->checkpoint.state = *pass->state;
	return err;
}

void pass__roll_back(struct pass *pass)
{
	pass->skipped_from = pass->input->done = pass->checkpoint.done;
	batch__truncate(pass->out, pass->checkpoint.mark);
	pass->sequence_start = pass->checkpoint.sequence_start;
	*pass->state = pass->checkpoint.state;
	pass->link = NULL;
	pass->unconfirmed = false;
}

int pass__open_gap(struct pass *pass, enum cs_etm_loss_cause cause, uint64_t address)
{
	struct gap gap = { .address = address, .cause = cause };
	int err = pass__end_loss(pass) ?: pass__close_sequence(pass);

	if (err)
		return err;
	if (address != UNKNOWN_ADDRESS)
		gap.view = pass->state->context.view;
	if (cause == CS_ETM_LOSS_BAD_PACKET && pass->unconfirmed) {
		gap.withdrawn = batch__withdraw(pass->out, pass->checkpoint.mark);
		pass->sequence_start = pass->out->log.nr;
		pass->skipped_from = pass->checkpoint.done;
	}
	pass__confirm(pass);
	pass__go_to(pass, UNKNOWN_LOCATION);
	pass->gap = pass->out->packets.nr;
	pass->state->loss = cause;
	pass->state->returns.nr = 0;
	return batch__add(pass->out, &(struct packet){ .type = PACKET_GAP, .gap = gap });
}

int pass__contradict(struct pass *pass)
{
	uint64_t location = pass->state->location;
	struct gap *gap;
	int err;

	if (location == UNKNOWN_LOCATION)
		location = pass->unconfirmed ? pass->checkpoint.state.location : 0;
	err = pass__open_gap(pass, CS_ETM_LOSS_BAD_PACKET, UNKNOWN_ADDRESS);
	if (err)
		return err;
	gap = &array__last(&pass->out->packets)->gap;
	gap->contradicted = location__address(location);
	gap->view = pass->state->context.view;
	return 0;
}

int pass__lose_sync(struct pass *pass, enum cs_etm_loss_cause cause)
{
	pass__seek_sync(pass);
	return pass__open_gap(pass, cause, UNKNOWN_ADDRESS);
}
