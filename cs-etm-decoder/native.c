// SPDX-License-Identifier: GPL-2.0
/* The native engine's plain path: every packet, one at a time. */
#include "cs-etm-decoder/native.h"

#include "cs-etm-decoder/native-fast.h"
#include "cs-etm-decoder/trial.h"

#define NO_GAP SIZE_MAX
#define NEEDS_MORE_BYTES 1

/* One call of native__decode(). */
struct pass {
	struct native *native;
	struct native_state *state;
	struct native_input *input;
	struct batch *out;
	struct block **link; /* where the block at the current address is, or will be, noted */
	uint32_t run_start;  /* the first log entry that no packet covers yet */
	size_t gap;	     /* the packet that skipped bytes are charged to */
	size_t skipped_from;
	uint64_t interrupted_at; /* 0 after a system call, which may be an exec */
	bool gave_range;
};

bool native__applies(const struct cs_etm_unit *unit)
{
	return (unit->protocol == CS_ETM_PROTOCOL_ETM4 || unit->protocol == CS_ETM_PROTOCOL_ETE) &&
	       etm4__config(unit).plain;
}

void native__init(struct native *native, const struct cs_etm_unit *unit, struct code_source *code,
		  struct step_cache *cache)
{
	*native = (struct native){
		.config = etm4__config(unit),
		.code = code,
		.cache = cache,
		.state.address = UNKNOWN_ADDRESS,
		.state.context = { .level = UNKNOWN_LEVEL, .previous_level = UNKNOWN_LEVEL },
	};
}

/* The previous level is left out: a fresh start cannot know it, and it acts only through the view. */
static bool context__equal(const struct context *a, const struct context *b)
{
	return context__same_ids(a, b) && a->level == b->level && a->view == b->view;
}

bool native_state__equal(const struct native_state *a, const struct native_state *b)
{
	return a->address == b->address && !memcmp(a->history, b->history, sizeof(a->history)) &&
	       a->ticks == b->ticks && a->nr_returns == b->nr_returns &&
	       !memcmp(a->returns, b->returns, a->nr_returns * sizeof(*a->returns)) &&
	       context__equal(&a->context, &b->context) &&
	       a->cycle_threshold == b->cycle_threshold && a->sync == b->sync &&
	       a->loss == b->loss && a->has_context == b->has_context &&
	       a->awaits_target == b->awaits_target && a->walked == b->walked;
}

static struct code_key code_key(const struct pass *pass)
{
	return (struct code_key){ pass->native->code, pass->state->context.view,
				  pass->native->config.waits_are_traced };
}

static int close_run(struct pass *pass)
{
	struct run run = { pass->run_start, pass->out->log.nr };

	pass->run_start = run.end;
	if (run.first == run.end)
		return 0;
	return batch__add(pass->out, &(struct packet){ .type = PACKET_RUN, .run = run });
}

static int emit(struct pass *pass, const struct packet *packet)
{
	return close_run(pass) ?: batch__add(pass->out, packet);
}

static void go_to(struct pass *pass, uint64_t address)
{
	pass->state->address = address;
	pass->state->awaits_target = pass->state->walked = false;
	pass->link = NULL;
}

/* Charges the bytes skipped so far to their gap. */
static int charge_skipped(struct pass *pass)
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
		return emit(pass, &more);
	pass->out->packets.items[pass->gap].gap.bytes += more.gap.bytes;
	return 0;
}

static int end_loss(struct pass *pass)
{
	int err = charge_skipped(pass);

	pass->state->loss = CS_ETM_LOSS_NONE;
	return err;
}

static int open_gap(struct pass *pass, enum cs_etm_loss_cause cause, uint64_t address)
{
	struct gap gap = { .address = address, .cause = cause };
	int err;

	if (address != UNKNOWN_ADDRESS)
		gap.view = pass->state->context.view;
	err = end_loss(pass) ?: emit(pass, &(struct packet){ .type = PACKET_GAP, .gap = gap });
	pass->gap = pass->out->packets.nr - 1;
	pass->state->loss = cause;
	pass->state->nr_returns = 0;
	go_to(pass, UNKNOWN_ADDRESS);
	return err;
}

/* Nothing can be trusted until the next sync point. */
static int lose_sync(struct pass *pass, enum cs_etm_loss_cause cause)
{
	pass->state->sync = SEEKING_ASYNC;
	pass->state->has_context = false;
	return open_gap(pass, cause, UNKNOWN_ADDRESS);
}

/*
 * The trace contradicts the code. A kernel patches itself, so there the code is the likely culprit,
 * and the next address is good. In a program it is the trace, and with it the address history.
 */
static int contradiction(struct pass *pass)
{
	if (pass->state->context.level)
		return open_gap(pass, CS_ETM_LOSS_BAD_PACKET, UNKNOWN_ADDRESS);
	return lose_sync(pass, CS_ETM_LOSS_BAD_PACKET);
}

static int emit_range(struct pass *pass, struct range range)
{
	pass->gave_range = true;
	return end_loss(pass) ?:
				emit(pass, &(struct packet){ .type = PACKET_RANGE, .range = range });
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
		return open_gap(pass, block->loss, range->end);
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

static void push_return(struct native_state *state, uint64_t address)
{
	if (state->nr_returns == RETURN_STACK_DEPTH)
		memmove(state->returns, state->returns + 1, --state->nr_returns * sizeof(address));
	state->returns[state->nr_returns++] = address;
}

/* More happened, yet no address came for the last branch: it must be on the return stack. */
static int imply_target(struct pass *pass)
{
	struct native_state *state = pass->state;

	if (!pass->native->config.return_stack)
		return contradiction(pass);
	/* The call may have been made before a gap. */
	if (!state->nr_returns)
		return open_gap(pass, CS_ETM_LOSS_UNTRACED_PATH, UNKNOWN_ADDRESS);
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
		push_return(state, block->ranges[executed].end);
	state->address = block->after[executed];
	state->awaits_target = state->address == UNKNOWN_ADDRESS;
	state->walked = true;
	pass->link = &block->next[executed];
	return log_range(pass, block, executed);
}

static int take_atoms(struct pass *pass, const struct etm4_packet *packet)
{
	int err = 0;

	for (int i = 0; i < packet->nr_atoms && !err; i++)
		err = take_atom(pass, (packet->atoms >> i) & 1);
	return err;
}

/* Selects the view of @context. Returns 0, NEEDS_MORE_BYTES, or a negative errno. */
static int select_view(struct pass *pass, const struct etm4_packet *packet, size_t size,
		       struct context *context)
{
	const struct native_input *input = pass->input;
	const struct native_state *state = pass->state;
	struct code_source *code = pass->native->code;
	struct sequel sequel = {
		etm4_update__apply(packet->value, state->history[packet->history_index]),
		input->bytes + input->done + size, input->size - input->done - size, input->last
	};
	uint64_t ticks = state->ticks;

	if (!code->select(code, context, NULL)) {
		if (etm4__peek_timestamp(&pass->native->config, sequel.bytes, sequel.size,
					 &ticks) == -EAGAIN &&
		    !input->last)
			return NEEDS_MORE_BYTES;
		ticks = ticks ?: UNKNOWN_TICKS;
		code->select(code, context, &ticks);
	}
	if (packet->type == ETM4_ADDRESS && trial__is_needed(code, context))
		return trial__choose_view(pass->native, &sequel, context);
	return 0;
}

/* Returns as select_view() does. */
static int take_context(struct pass *pass, const struct etm4_packet *packet, size_t size)
{
	struct context context = pass->state->context;
	int err;

	if (packet->has_context_id)
		context.context_id = packet->context_id;
	if (packet->has_vmid)
		context.vmid = packet->vmid;
	context.has_context_id |= packet->has_context_id;
	context.has_vmid |= packet->has_vmid;
	if (context.level != packet->level)
		context.previous_level = context.level;
	context.level = packet->level;
	err = select_view(pass, packet, size, &context);
	if (err)
		return err;
	pass->state->context = context;
	pass->state->has_context = true;
	pass->link = NULL;
	return emit(pass, &(struct packet){ .type = PACKET_CONTEXT, .context = context });
}

/* A thread that is interrupted comes back to the same code. What runs meanwhile is passed over. */
static bool keeps_view(struct pass *pass, const struct etm4_packet *packet)
{
	struct native_state *state = pass->state;

	state->has_context = packet->level == state->context.level;
	return !state->has_context ||
	       (packet->type == ETM4_ADDRESS &&
		pass->interrupted_at == etm4_update__apply(packet->value, state->history[0]));
}

static uint64_t expand_address(struct native_state *state, const struct etm4_packet *packet)
{
	uint64_t address = etm4_update__apply(packet->value, state->history[packet->history_index]);

	state->history[2] = state->history[1];
	state->history[1] = state->history[0];
	state->history[0] = address;
	return address;
}

static int take_address(struct pass *pass, const struct etm4_packet *packet)
{
	struct native_state *state = pass->state;
	uint64_t address = expand_address(state, packet);
	int err = 0;

	/* An address that no branch called for, as at a sync point, must say where we already are. */
	if (state->address != UNKNOWN_ADDRESS && state->address != address && state->walked)
		err = packet->has_context ?
			      open_gap(pass, CS_ETM_LOSS_BAD_PACKET, UNKNOWN_ADDRESS) :
			      contradiction(pass);
	if (state->sync == IN_SYNC)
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

static int take_exception(struct pass *pass, const struct etm4_packet *packet)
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
	return emit(pass, &(struct packet){ .type = PACKET_EXCEPTION, .exception = exception });
}

static void take_trace_info(struct native_state *state, const struct etm4_packet *packet)
{
	memset(state->history, 0, sizeof(state->history));
	state->ticks = 0;
	state->nr_returns = 0;
	state->cycle_threshold = packet->cycles;
	state->sync = IN_SYNC;
}

static int take_packet(struct pass *pass, const struct etm4_packet *packet)
{
	struct native_state *state = pass->state;

	switch (packet->type) {
	case ETM4_ATOMS:
		return take_atoms(pass, packet);
	case ETM4_ADDRESS:
		return take_address(pass, packet);
	case ETM4_EXCEPTION:
		return take_exception(pass, packet);
	case ETM4_TIMESTAMP:
		state->ticks = etm4_update__apply(packet->value, state->ticks);
		return batch__add_stamp(pass->out, state->ticks);
	case ETM4_CYCLE_COUNT:
		if (!packet->has_cycles)
			return 0;
		return emit(pass, &(struct packet){ .type = PACKET_CYCLES,
						    .cycles = (uint64_t)packet->cycles +
							      state->cycle_threshold });
	case ETM4_TRACE_INFO:
		take_trace_info(state, packet);
		return 0;
	case ETM4_TRACE_ON:
		return open_gap(pass, CS_ETM_LOSS_NONE, UNKNOWN_ADDRESS);
	case ETM4_OVERFLOW:
		return lose_sync(pass, CS_ETM_LOSS_OVERFLOW);
	case ETM4_DISCARD:
		return lose_sync(pass, CS_ETM_LOSS_NONE);
	case ETM4_BAD:
		return lose_sync(pass, CS_ETM_LOSS_BAD_PACKET);
	default:
		return 0;
	}
}

/* Skips to the next A-sync. What could be the start of one is left for the next call. */
static int seek_async(struct pass *pass)
{
	struct native_input *input = pass->input;
	size_t left = input->size - input->done;
	size_t skipped = etm4__find_async(input->bytes + input->done, left);
	int err = 0;

	if (skipped < left)
		pass->state->sync = SEEKING_INFO;
	else if (!input->last)
		skipped -= min_u64(left, ETM4_ASYNC_SIZE - 1);
	if (skipped && !pass->state->loss)
		err = open_gap(pass, CS_ETM_LOSS_NO_SYNC, UNKNOWN_ADDRESS);
	input->done += skipped;
	return err;
}

static bool may_go_fast(const struct pass *pass)
{
	const struct native_state *state = pass->state;
	const struct native_input *input = pass->input;

	return state->address != UNKNOWN_ADDRESS && state->has_context && !state->loss &&
	       input->bytes[input->done] >= ETM4_FIRST_ATOM_HEADER &&
	       input->stop - input->done > NATIVE_FAST_MARGIN && input->until != UNTIL_RANGE &&
	       !pass->native->config.return_stack && !pass->native->plain;
}

static int go_fast(struct pass *pass)
{
	struct code_key key = code_key(pass);
	size_t logged = pass->out->log.nr;
	int err;

	pass->link = NULL;
	err = native__decode_fast(pass->native, &key, pass->input, pass->out);
	if (pass->out->log.nr > logged) {
		const struct step *step = array__last(&pass->out->log)->step;

		pass->state->awaits_target = pass->state->address == UNKNOWN_ADDRESS;
		/* Unless it took the address that an indirect branch called for. */
		pass->state->walked =
			pass->state->awaits_target ||
			!(step->ranges[step->nr_ranges - 1]->flags & CS_ETM_FLAG_INDIRECT);
	}
	return err;
}

static int decode(struct pass *pass)
{
	struct native_input *input = pass->input;
	struct native_state *state = pass->state;

	while (input->done < input->stop) {
		struct etm4_packet packet;
		size_t size;
		int err = 0;

		if (state->sync == SEEKING_ASYNC)
			err = seek_async(pass);
		else if (may_go_fast(pass))
			err = go_fast(pass);
		if (err || state->sync == SEEKING_ASYNC || input->done >= input->stop)
			return err;

		size = etm4__parse(&pass->native->config, input->bytes + input->done,
				   input->size - input->done, &packet);
		if (!size)
			break;
		if (packet.type == ETM4_ASYNC)
			input->sync = input->done;
		if (packet.type == ETM4_FOREIGN || (packet.aarch32 && packet.type != ETM4_BAD))
			return NATIVE_FOREIGN;
		if (state->sync == IN_SYNC && packet.has_context && packet.type != ETM4_BAD) {
			if (input->until != UNTIL_VIEW_ENDS)
				err = take_context(pass, &packet, size);
			else if (!keeps_view(pass, &packet))
				return NATIVE_STOPPED;
		}
		if (err == NEEDS_MORE_BYTES)
			break;
		if (!err && (state->sync == IN_SYNC || packet.type == ETM4_TRACE_INFO ||
			     packet.type == ETM4_BAD))
			err = take_packet(pass, &packet);
		if (err)
			return err;
		/* What looked like a bad packet may hide the start of an A-sync. */
		input->done += packet.type == ETM4_BAD ? 1 : size;
		if ((input->until == UNTIL_RANGE && pass->gave_range) ||
		    (input->until == UNTIL_VIEW_ENDS && state->loss))
			return NATIVE_STOPPED;
	}
	return NATIVE_DONE;
}

int native__decode(struct native *native, struct native_input *input, struct batch *out)
{
	struct pass pass = { .native = native,
			     .state = &native->state,
			     .input = input,
			     .out = out,
			     .run_start = out->log.nr,
			     .gap = NO_GAP,
			     .skipped_from = input->done };
	int result;

	if (input->stop - min_u64(input->done, input->stop) > NATIVE_MAX_BYTES)
		return -E2BIG;
	if (!out->cache)
		out->cache = step_cache__get(native->cache);
	result = decode(&pass);
	if (result < 0)
		return result;
	return close_run(&pass) ?: charge_skipped(&pass) ?: result;
}
