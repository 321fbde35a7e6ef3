// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/native/flow.h"

#include "cs-etm-decoder/instruction.h"
#include "cs-etm-decoder/native/fast.h"

/* No real code passes this many branches without taking one. */
#define MAX_SKIPPED_BRANCHES 1024
/* Up to here a batch's total has room for more than its bytes could give as atoms. */
#define SPARE_INSTRUCTIONS (1u << 27)

/* A block of the pass's placement is in the addresses of that placement's home. */
static struct range range_of(const struct pass *pass, const struct block *block, bool executed)
{
	return range__biased(&block->ranges[executed], pass->key.placement.bias);
}

static uint64_t after(const struct pass *pass, const struct block *block, bool executed)
{
	uint64_t location = block->after[executed];

	return location == UNKNOWN_LOCATION ? location : location + pass->key.placement.bias;
}

/*
 * The trace contradicts the code. A kernel patches itself, and firmware, which most 32-bit code is,
 * runs copies of itself. There the code is the likely culprit, and the next address is good. In a
 * program it is the trace, and with it the address history.
 */
static int contradiction(struct pass *pass)
{
	if (!pass->state->context.level && !pass->state->aarch32)
		pass__seek_sync(pass);
	return pass__contradict(pass);
}

static int emit_range(struct pass *pass, struct range range)
{
	return pass__end_loss(pass) ?:
		       pass__emit(pass, &(struct packet){ .type = PACKET_RANGE, .range = range });
}

/* What could be read of @block did run, and then the code ends. */
static int run_off_code(struct pass *pass, const struct block *block)
{
	struct range range = range_of(pass, block, false);
	int err = 0;

	if (block->loss == CS_ETM_LOSS_BAD_PACKET)
		return contradiction(pass);
	if (range.count)
		err = emit_range(pass, range);
	if (!err && !pass->state->lacks_code)
		err = pass__open_gap(pass, block->loss, range.end);
	pass->state->lacks_code = true;
	pass__go_to(pass, UNKNOWN_LOCATION);
	return err;
}

/* More happened, yet no address came for the last branch: it must be on the return stack. */
static int imply_target(struct pass *pass)
{
	struct native_state *state = pass->state;

	if (!pass->native->config.return_stack)
		return contradiction(pass);
	/* The call may have been made before a gap. */
	if (!state->returns.nr)
		return pass__open_gap(pass, CS_ETM_LOSS_UNTRACED_PATH, UNKNOWN_ADDRESS);
	pass__go_to(pass, return_stack__pop(&state->returns));
	return 0;
}

static int place(struct pass *pass)
{
	const struct native_state *state = pass->state;

	if (placement__holds(&pass->key.placement, state->context.view, state->location))
		return 0;
	return step_cache__place(pass->native->cache, &pass->key, state->context.view,
				 state->location);
}

static int look_up_block(struct pass *pass, struct block **block)
{
	return step_cache__block(pass->native->cache, &pass->key,
				 pass->state->location - pass->key.placement.bias, block);
}

/* Finds the block that runs next. It is NULL if there is no telling which. */
static int next_block(struct pass *pass, struct block **block)
{
	struct native_state *state = pass->state;
	struct block *linked =
		pass->link ? atomic_load_explicit(pass->link, memory_order_acquire) : NULL;
	int err;

	*block = linked && !linked->leaves ? linked : NULL;
	if (*block)
		return 0;
	err = state->where == WHERE_AWAITED ? imply_target(pass) : 0;
	if (err || state->where == WHERE_UNKNOWN || !state->has_context) {
		pass__go_to(pass, UNKNOWN_LOCATION);
		return err;
	}
	if (location__is_aarch32(state->location) != state->aarch32)
		return contradiction(pass);
	err = pass->link ? 0 : place(pass);
	if (!err)
		err = look_up_block(pass, block);
	if (err)
		return err;
	if (pass->link)
		atomic_store_explicit(pass->link, *block, memory_order_release);
	if (!(*block)->leaves)
		return 0;
	pass->key.placement = placement__of_view(state->context.view);
	pass->link = NULL;
	return look_up_block(pass, block);
}

static int log_range(struct pass *pass, struct block *block, bool executed)
{
	const struct range *range = &block->ranges[executed];
	struct log_entry entry = log__before(pass->out, pass->out->log.nr);
	int err = pass->state->loss ? pass__end_loss(pass) : 0;
	const struct step *step;

	if (!err)
		err = step_cache__single_step(pass->native->cache, &pass->key, block, executed,
					      &step);
	if (err)
		return err;
	entry.where = log_entry__where(((const char *)step - pass->out->arena) / STEP_UNIT,
				       pass->key.placement.bias);
	entry.instructions += range->count;
	entry.taken += !!range->flags;
	return array__push(&pass->out->log, entry);
}

/* Runs @block, whose last instruction has this atom. */
static int run_block(struct pass *pass, struct block *block, bool executed, bool may_log)
{
	const struct range *range = &block->ranges[executed];
	struct native_state *state = pass->state;

	if (block->loss)
		return run_off_code(pass, block);
	if (block->unconditional && !executed)
		return contradiction(pass);
	if (pass->native->config.return_stack && (range->flags & CS_ETM_FLAG_CALL))
		return_stack__push(&state->returns, after(pass, block, false));
	state->location = after(pass, block, executed);
	state->where = state->location == UNKNOWN_LOCATION ? WHERE_AWAITED : WHERE_WALKED;
	pass->link = state->where == WHERE_WALKED ? &block->next[executed] : NULL;
	pass->unconfirmed = true;
	if (may_log && range->count <= MAX_LOGGED_BLOCK)
		return log_range(pass, block, executed);
	return emit_range(pass, range_of(pass, block, executed));
}

int pass__take_atoms(struct pass *pass, uint32_t atoms, unsigned int nr)
{
	/* Something ran, and no address says where. */
	if (pass->state->where == WHERE_UNKNOWN && pass->state->has_context && !pass->state->loss)
		return pass__open_gap(pass, CS_ETM_LOSS_BAD_PACKET, UNKNOWN_ADDRESS);
	for (; nr; nr--, atoms >>= 1) {
		struct block *block;
		int err = next_block(pass, &block);

		if (err || !block)
			return err;
		err = run_block(pass, block, atoms & 1, true);
		if (err)
			return err;
	}
	return 0;
}

int pass__take_target(struct pass *pass, uint64_t location, bool with_context)
{
	struct native_state *state = pass->state;
	int err = 0;

	/* An address that no branch called for, as at a sync point, must say where we already are. */
	if (state->where == WHERE_WALKED && state->location != location) {
		/* Some units repeat a stale address in a sync point while trace is off. */
		if (state->after_info && !with_context && location != UNKNOWN_LOCATION) {
			pass__go_to(pass, location);
			state->where = WHERE_DISPUTED;
			return 0;
		}
		err = with_context ? pass__contradict(pass) : contradiction(pass);
	}
	pass__confirm(pass);
	if (state->sync == IN_SYNC && state->where != WHERE_WALKED)
		pass__go_to(pass, location);
	return err;
}

int pass__end_dispute(struct pass *pass)
{
	uint64_t location = pass->state->location;
	int err = pass__contradict(pass);

	pass__go_to(pass, location);
	return err;
}

/*
 * Passes the branches before the one at @source, and takes that. Only its address counts: Arm's
 * models write a source in A32 code as they would one in T32.
 */
static int walk_to_source(struct pass *pass, uint64_t source)
{
	bool may_log = log__before(pass->out, pass->out->log.nr).instructions < SPARE_INSTRUCTIONS;
	uint64_t address = location__address(source);

	for (int passed = 0;; passed++) {
		struct block *block;
		struct range range;
		uint64_t last;
		int err = next_block(pass, &block);

		if (err || !block)
			return err;
		range = range_of(pass, block, false);
		last = range.end - range.last_size;
		if (passed == MAX_SKIPPED_BRANCHES || address < (block->loss ? range.end : last))
			return contradiction(pass);
		err = run_block(pass, block, address == last, may_log);
		if (err || address == last)
			return err;
	}
}

int pass__take_source(struct pass *pass, uint64_t location)
{
	int err = 0;

	/* Where the way to it is not known, the branch itself still is. */
	if (pass->state->where == WHERE_UNKNOWN) {
		pass__go_to(pass, location);
		err = pass__set_checkpoint(pass);
	}
	if (!err)
		err = walk_to_source(pass, location);
	pass__confirm(pass);
	return err;
}

/* Reads @block up to @end. The range is empty unless an instruction of it ends there. */
static int start_of_block(struct pass *pass, const struct block *block, uint64_t end,
			  struct range *range)
{
	struct scan scan;
	int loss;

	*range = range_of(pass, block, false);
	if (end <= range->start || end > range->end) {
		range->count = 0;
	} else if (range->isa != CS_ETM_T32) {
		range->count = end % 4 ? 0 : (end - range->start) / 4;
	} else {
		loss = step_cache__scan(pass->native->cache, &pass->key, pass->state->location, end,
					&scan);
		if (loss < 0)
			return loss;
		range->count = scan.range.end == end ? scan.range.count : 0;
		range->last_size = scan.range.last_size;
	}
	range->end = end;
	return 0;
}

static int follow_q(struct pass *pass, struct block *block, uint32_t count, uint64_t next)
{
	struct range range;
	int err;

	if (block->loss && count > block->ranges[0].count)
		return run_off_code(pass, block);
	if (!block->loss && count == block->ranges[0].count && next != UNKNOWN_LOCATION) {
		if (next == after(pass, block, false) && !block->unconditional &&
		    (next != after(pass, block, true) ||
		     (block->ranges[1].flags & CS_ETM_FLAG_CONDITIONAL)))
			return run_block(pass, block, false, false);
		if (next == after(pass, block, true) || block->after[1] == UNKNOWN_LOCATION)
			return run_block(pass, block, true, false);
	}
	err = start_of_block(pass, block, location__address(next), &range);
	if (err)
		return err;
	if (count && count == range.count && (block->loss || range.count < block->ranges[0].count))
		return emit_range(pass, range);
	return pass__open_gap(pass, CS_ETM_LOSS_UNTRACED_PATH, UNKNOWN_ADDRESS);
}

int pass__take_q(struct pass *pass, uint32_t count, uint64_t next)
{
	struct block *block;
	int err = next_block(pass, &block);

	if (!err && block)
		err = follow_q(pass, block, count, next);
	else if (!err && !pass->state->loss)
		err = pass__open_gap(pass, CS_ETM_LOSS_UNTRACED_PATH, UNKNOWN_ADDRESS);
	pass__confirm(pass);
	if (pass->state->sync == IN_SYNC)
		pass__go_to(pass, next);
	return err;
}

/* Gives the instructions that ran from the current location up to an exception. */
static int run_up_to(struct pass *pass, uint64_t resume)
{
	struct native_state *state = pass->state;
	int err = state->where == WHERE_AWAITED ? imply_target(pass) : 0;
	struct block *block;
	struct range range;

	if (err || state->where == WHERE_RESUMED || location__address(state->location) == resume)
		return err;
	err = next_block(pass, &block);
	if (err || !block)
		return err;
	if (block->loss && resume > range_of(pass, block, false).end)
		return run_off_code(pass, block);
	err = start_of_block(pass, block, resume, &range);
	if (err)
		return err;
	return range.count ? emit_range(pass, range) : contradiction(pass);
}

int pass__take_exception(struct pass *pass, const struct etm4_packet *packet, uint64_t resume)
{
	struct native_state *state = pass->state;
	struct exception exception = { .resume = location__address(resume),
				       .number = packet->exception,
				       .class = etm4__exception_class(packet->exception) };
	int err = 0;

	if (pass->native->config.m_profile)
		exception.class = etm4__m_exception_class(packet->exception);
	if (state->has_context)
		pass->interrupted_at = exception.class == EXCEPTION_SYSCALL ? 0 : exception.resume;
	exception.chained = state->aarch32 && (exception.resume | 2) == ETM4_TAIL_CHAIN_ADDRESS;
	if (exception.chained)
		exception.resume = UNKNOWN_ADDRESS;
	else if (!packet->at_target)
		err = run_up_to(pass, exception.resume);
	pass__confirm(pass);
	pass__go_to(pass, UNKNOWN_LOCATION);
	if (err || state->sync != IN_SYNC)
		return err;
	if (exception.resume != UNKNOWN_ADDRESS && !state->loss) {
		state->location = resume;
		state->where = WHERE_RESUMED;
	}
	return pass__emit(pass,
			  &(struct packet){ .type = PACKET_EXCEPTION, .exception = exception });
}

/* An M-profile handler returns as any function does, so only this packet tells. */
int pass__take_exception_return(struct pass *pass)
{
	int err = 0;

	if (!pass->native->config.m_profile)
		return 0;
	if (pass->state->where == WHERE_WALKED)
		return contradiction(pass);
	if (pass->state->where == WHERE_AWAITED && pass->unconfirmed) {
		err = pass__close_sequence(pass) ?:
			      batch__set_last_flags(pass->out, EXCEPTION_RETURN_FLAGS);
		pass->sequence_start = pass->out->log.nr;
	}
	pass__confirm(pass);
	pass__go_to(pass, UNKNOWN_LOCATION);
	return err;
}

/* In A64 the fast path takes every address to be aligned, and an exact match might not be. */
static bool has_t32_history(const struct native_state *state)
{
	return location__is_aarch32(state->history[0] | state->history[1] | state->history[2]);
}

bool pass__may_go_fast(const struct pass *pass)
{
	const struct native_state *state = pass->state;
	const struct native_input *input = pass->input;

	return input->bytes[input->done] >= ETM4_FIRST_ATOM_HEADER &&
	       (state->where == WHERE_GIVEN || state->where == WHERE_WALKED) &&
	       state->has_context && !state->loss && !state->after_info &&
	       location__is_aarch32(state->location) == state->aarch32 &&
	       (state->aarch32 || !has_t32_history(state)) &&
	       input->stop - input->done > NATIVE_FAST_MARGIN && input->until != UNTIL_RANGE &&
	       !pass->native->config.max_speculation && !pass->native->plain;
}

int pass__go_fast(struct pass *pass)
{
	int err = place(pass), spent;
	unsigned int nr_atoms;
	uint32_t atoms;

	if (err)
		return err;
	spent = pass__decode_fast(pass);
	pass->link = NULL;
	if (spent <= 0)
		return spent;
	nr_atoms = etm4__atoms(pass->input->bytes[pass->input->done], &atoms);
	err = pass__take_atoms(pass, atoms >> spent, nr_atoms - spent);
	pass->input->done++;
	return err;
}
