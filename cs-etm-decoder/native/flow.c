// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/native/flow.h"

#include "cs-etm-decoder/native/fast.h"

static struct code_key code_key(const struct pass *pass)
{
	return (struct code_key){ pass->native->code, pass->state->context.view,
				  pass->native->config.waits_are_traced };
}

int pass__close_run(struct pass *pass)
{
	struct run run = { pass->run_start, pass->out->log.nr };

	pass->run_start = run.end;
	if (run.first == run.end)
		return 0;
	return batch__add(pass->out, &(struct packet){ .type = PACKET_RUN, .run = run });
}

int pass__emit(struct pass *pass, const struct packet *packet)
{
	return pass__close_run(pass) ?: batch__add(pass->out, packet);
}

static void go_to(struct pass *pass, uint64_t address)
{
	pass->state->address = address;
	pass->state->awaits_target = pass->state->walked = false;
	pass->link = NULL;
}

int pass__charge_skipped(struct pass *pass)
{
	struct packet more = { .type = PACKET_GAP,
			       .gap = { .address = UNKNOWN_ADDRESS,
					.bytes = pass->input->done - pass->skipped_from,
					.cause = pass->state->loss,
					.continued = true } };

	pass->skipped_from = pass->input->done;
	if (!pass->state->loss || !more.gap.bytes)
		return 0;
	if (pass->gap == NO_GAP)
		return pass__emit(pass, &more);
	pass->out->packets.items[pass->gap].gap.bytes += more.gap.bytes;
	return 0;
}

static int end_loss(struct pass *pass)
{
	int err = pass__charge_skipped(pass);

	pass->state->loss = CS_ETM_LOSS_NONE;
	return err;
}

int pass__open_gap(struct pass *pass, enum cs_etm_loss_cause cause, uint64_t address)
{
	struct gap gap = { .address = address, .cause = cause };
	int err;

	if (address != UNKNOWN_ADDRESS)
		gap.view = pass->state->context.view;
	err = end_loss(pass) ?:
			       pass__emit(pass, &(struct packet){ .type = PACKET_GAP, .gap = gap });
	pass->gap = pass->out->packets.nr - 1;
	pass->state->loss = cause;
	pass->state->nr_returns = 0;
	go_to(pass, UNKNOWN_ADDRESS);
	return err;
}

int pass__lose_sync(struct pass *pass, enum cs_etm_loss_cause cause)
{
	pass->state->sync = SEEKING_ASYNC;
	pass->state->has_context = false;
	return pass__open_gap(pass, cause, UNKNOWN_ADDRESS);
}

/*
 * The trace contradicts the code. A kernel patches itself, so there the code is the likely culprit,
 * and the next address is good. In a program it is the trace, and with it the address history.
 */
static int contradiction(struct pass *pass)
{
	if (pass->state->context.level)
		return pass__open_gap(pass, CS_ETM_LOSS_BAD_PACKET, UNKNOWN_ADDRESS);
	return pass__lose_sync(pass, CS_ETM_LOSS_BAD_PACKET);
}

static int emit_range(struct pass *pass, struct range range)
{
	pass->gave_range = true;
	return end_loss(pass) ?:
		       pass__emit(pass, &(struct packet){ .type = PACKET_RANGE, .range = range });
}

static bool is_unreadable_code(enum cs_etm_loss_cause cause)
{
	return cause == CS_ETM_LOSS_MISSING_BINARY || cause == CS_ETM_LOSS_WRONG_BUILD_ID ||
	       cause == CS_ETM_LOSS_UNMAPPED || cause == CS_ETM_LOSS_GUEST;
}

/* What could be read of @block did run, and then the code ends. */
static int run_off_code(struct pass *pass, const struct block *block)
{
	const struct range *range = &block->ranges[0];
	int err = 0;

	if (block->loss == CS_ETM_LOSS_BAD_PACKET)
		return contradiction(pass);
	if (range->count)
		err = emit_range(pass, *range);
	if (!err && !is_unreadable_code(pass->state->loss))
		return pass__open_gap(pass, block->loss, range->end);
	go_to(pass, UNKNOWN_ADDRESS);
	return err;
}

static int current_block(struct pass *pass, struct block **block)
{
	struct code_key key = code_key(pass);
	int err;

	if (pass->link && *pass->link) {
		*block = *pass->link;
		return 0;
	}
	err = step_cache__block(pass->native->cache, &key, pass->state->address, block);
	if (!err && pass->link)
		*pass->link = *block;
	return err;
}

static int log_range(struct pass *pass, struct block *block, bool executed)
{
	const struct range *range = &block->ranges[executed];
	struct log_entry entry = log__before(pass->out, pass->out->log.nr);
	struct code_key key = code_key(pass);

	if (range->count > MAX_LOGGED_BLOCK)
		return emit_range(pass, *range);
	pass->gave_range = true;
	entry.instructions += range->count;
	entry.taken += !!range->flags;
	return (pass->state->loss ? end_loss(pass) : 0) ?:
		       step_cache__single_step(pass->native->cache, &key, block, executed, &entry.step) ?:
		       array__push(&pass->out->log, entry);
}

/* More happened, yet no address came for the last branch: it must be on the return stack. */
static int imply_target(struct pass *pass)
{
	struct native_state *state = pass->state;

	if (!pass->native->config.return_stack)
		return contradiction(pass);
	/* The call may have been made before a gap. */
	if (!state->nr_returns)
		return pass__open_gap(pass, CS_ETM_LOSS_UNTRACED_PATH, UNKNOWN_ADDRESS);
	go_to(pass, state->returns[--state->nr_returns]);
	return 0;
}

static int take_atom(struct pass *pass, bool executed)
{
	struct native_state *state = pass->state;
	int err = state->awaits_target ? imply_target(pass) : 0;
	struct block *block;

	if (err || state->address == UNKNOWN_ADDRESS || !state->has_context) {
		go_to(pass, UNKNOWN_ADDRESS);
		return err;
	}
	err = current_block(pass, &block);
	if (err)
		return err;
	if (block->loss)
		return run_off_code(pass, block);
	if (block->unconditional && !executed)
		return contradiction(pass);

	if (pass->native->config.return_stack && (block->ranges[executed].flags & CS_ETM_FLAG_CALL))
		native_state__push_return(state, block->ranges[executed].end);
	state->address = block->after[executed];
	state->awaits_target = state->address == UNKNOWN_ADDRESS;
	state->walked = true;
	pass->link = &block->next[executed];
	return log_range(pass, block, executed);
}

int pass__take_atoms(struct pass *pass, const struct etm4_packet *packet)
{
	int err = 0;

	for (int i = 0; i < packet->nr_atoms && !err; i++)
		err = take_atom(pass, (packet->atoms >> i) & 1);
	return err;
}

static uint64_t expand_address(struct native_state *state, const struct etm4_packet *packet)
{
	uint64_t address = etm4_update__apply(packet->value, state->history[packet->history_index]);

	state->history[2] = state->history[1];
	state->history[1] = state->history[0];
	state->history[0] = address;
	return address;
}

int pass__take_address(struct pass *pass, const struct etm4_packet *packet)
{
	struct native_state *state = pass->state;
	uint64_t address = expand_address(state, packet);
	bool confirms = state->walked && state->address == address;
	int err = 0;

	/* An address that no branch called for, as at a sync point, must say where we already are. */
	if (state->address != UNKNOWN_ADDRESS && state->address != address && state->walked)
		err = packet->has_context ?
			      pass__open_gap(pass, CS_ETM_LOSS_BAD_PACKET, UNKNOWN_ADDRESS) :
			      contradiction(pass);
	if (state->sync == IN_SYNC && !confirms)
		go_to(pass, address);
	return err;
}

/* Gives the instructions that ran from the current address up to an exception. */
static int run_up_to(struct pass *pass, uint64_t resume)
{
	struct block *block;
	struct range range;
	int err = current_block(pass, &block);

	if (err)
		return err;
	range = block->ranges[0];
	if (resume < range.start || (resume > range.end && !block->loss))
		return contradiction(pass);
	if (resume > range.end)
		return run_off_code(pass, block);
	range.end = resume;
	range.count = (resume - range.start) / 4;
	return emit_range(pass, range);
}

int pass__take_exception(struct pass *pass, const struct etm4_packet *packet)
{
	struct native_state *state = pass->state;
	struct exception exception = { .resume = expand_address(state, packet),
				       .number = packet->exception,
				       .class = etm4__exception_class(packet->exception) };
	int err = 0;

	if (state->has_context)
		pass->interrupted_at = exception.class == EXCEPTION_SYSCALL ? 0 : exception.resume;
	if (!packet->at_target && state->awaits_target)
		err = imply_target(pass);
	if (!err && !packet->at_target && state->has_context && state->address != UNKNOWN_ADDRESS &&
	    state->address != exception.resume)
		err = run_up_to(pass, exception.resume);
	go_to(pass, UNKNOWN_ADDRESS);
	if (err || state->sync != IN_SYNC)
		return err;
	return pass__emit(pass,
			  &(struct packet){ .type = PACKET_EXCEPTION, .exception = exception });
}

bool pass__may_go_fast(const struct pass *pass)
{
	const struct native_state *state = pass->state;
	const struct native_input *input = pass->input;

	return state->address != UNKNOWN_ADDRESS && state->has_context && !state->loss &&
	       input->bytes[input->done] >= ETM4_FIRST_ATOM_HEADER &&
	       input->stop - input->done > NATIVE_FAST_MARGIN && input->until != UNTIL_RANGE &&
	       !pass->native->plain;
}

int pass__go_fast(struct pass *pass)
{
	struct code_key key = code_key(pass);
	struct native_state *state = pass->state;
	size_t logged = pass->out->log.nr;
	int spent = native__decode_fast(pass->native, &key, pass->input, pass->out), err;
	struct etm4_packet rest;
	const struct step *step;

	pass->link = NULL;
	if (spent < 0 || pass->out->log.nr == logged)
		return spent;
	step = array__last(&pass->out->log)->step;
	state->awaits_target = state->address == UNKNOWN_ADDRESS;
	/* Unless it has taken the target of an indirect branch. */
	state->walked = state->awaits_target ||
			!(step->ranges[step->nr_ranges - 1]->flags & CS_ETM_FLAG_INDIRECT);
	if (!spent)
		return 0;
	rest.nr_atoms = etm4__atoms(pass->input->bytes[pass->input->done], &rest.atoms) - spent;
	rest.atoms >>= spent;
	err = pass__take_atoms(pass, &rest);
	pass->input->done++;
	return err;
}
