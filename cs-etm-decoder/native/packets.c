// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/native/packets.h"

#include "cs-etm-decoder/native/flow.h"
#include "cs-etm-decoder/native/speculation.h"

struct loop {
	struct pass pass;
	struct speculation speculation;
	narrow_view_fn *narrow_view;
};

/* A packet, and what it comes to in the state before it. */
struct parsed {
	struct etm4_packet packet;
	size_t size;
	uint64_t address;
	uint32_t uncommitted; /* after it */
};

/* What a packet does to the state even if it is cancelled. */
static void note_packet(struct native_state *state, const struct parsed *parsed)
{
	state->uncommitted = parsed->uncommitted;
	if (!parsed->packet.has_address)
		return;
	state->history[2] = state->history[1];
	state->history[1] = state->history[0];
	state->history[0] = parsed->address;
}

static void set_execution_state(struct native_state *state, bool aarch32)
{
	/* The context may come after the address that it is for. */
	if ((state->where == WHERE_GIVEN || state->where == WHERE_DISPUTED) &&
	    location__isa(state->location) != CS_ETM_T32)
		state->location = location__from_trace(location__address(state->location), aarch32);
	state->aarch32 = aarch32;
}

/* Selects the view of @context. Returns 0, NEEDS_MORE_BYTES, or a negative errno. */
static int select_view(struct loop *loop, const struct parsed *parsed, struct context *context)
{
	const struct native *native = loop->pass.native;
	const struct native_input *input = loop->pass.input;
	struct native_input rest = { .bytes = input->bytes + input->done + parsed->size,
				     .size = input->size - input->done - parsed->size,
				     .last = input->last };
	struct code_source *code = native->code;
	uint64_t ticks = native->state.ticks;
	struct native_state after;
	int err;

	code->position = input->position ? *input->position + input->done : UNKNOWN_POSITION;
	code->address = UNKNOWN_ADDRESS;
	if (parsed->packet.type == ETM4_ADDRESS)
		code->address = location__address(parsed->address);
	if (!code->select(code, context, NULL)) {
		if (etm4__peek_timestamp(&native->config, rest.bytes, rest.size, &ticks) ==
			    -EAGAIN &&
		    !input->last)
			return NEEDS_MORE_BYTES;
		ticks = ticks ?: UNKNOWN_TICKS;
		code->select(code, context, &ticks);
	}
	/* Decoding on would be for nothing. */
	if (code->spoils_draft && !input->position)
		return NEEDS_MORE_BYTES;
	if (parsed->packet.type == ETM4_EXCEPTION || !code__has_candidates(code, context->view))
		return 0;
	after = native->state;
	note_packet(&after, parsed);
	after.context = *context;
	set_execution_state(&after, parsed->packet.aarch32);
	if (parsed->packet.type == ETM4_ADDRESS)
		after.location = location__from_trace(parsed->address, after.aarch32);
	err = loop->narrow_view(native, &after, &rest);
	context->view = after.context.view;
	return err;
}

/* Every sync point repeats the context. Readers go fastest if that does not cut the sequence. */
static bool is_repeated(const struct batch *out, const struct context *context)
{
	const struct packet *last = out->packets.nr ? array__last(&out->packets) : NULL;

	return last && last->type == PACKET_CONTEXT && context__equal(&last->context, context);
}

/* Returns as select_view() does. */
static int take_context(struct loop *loop, const struct parsed *parsed)
{
	const struct etm4_packet *packet = &parsed->packet;
	struct pass *pass = &loop->pass;
	struct context context = pass->state->context;
	bool repeated;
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
	err = select_view(loop, parsed, &context);
	repeated = is_repeated(pass->out, &context);
	if (!err && !repeated)
		err = pass__close_sequence(pass);
	if (err)
		return err;
	pass->state->context = context;
	pass->state->has_context = true;
	set_execution_state(pass->state, packet->aarch32);
	pass->link = NULL;
	if (repeated)
		return 0;
	return pass__emit(pass, &(struct packet){ .type = PACKET_CONTEXT, .context = context });
}

/* A thread that is interrupted comes back to the same code. What runs meanwhile is passed over. */
static int stay_in_view(struct pass *pass, const struct parsed *parsed)
{
	const struct etm4_packet *packet = &parsed->packet;
	struct native_state *state = pass->state;

	state->has_context = packet->level == state->context.level;
	set_execution_state(pass->state, packet->aarch32);
	pass->link = NULL;
	if (state->has_context && (packet->type != ETM4_ADDRESS ||
				   pass->interrupted_at != location__address(parsed->address)))
		return NATIVE_STOPPED;
	return 0;
}

static int emit_transaction(struct pass *pass, uint32_t flags)
{
	return pass__emit(pass,
			  &(struct packet){ .type = PACKET_TRANSACTION, .transaction = flags });
}

static int take_trace_info(struct loop *loop, const struct etm4_packet *packet)
{
	struct native_state *state = loop->pass.state;
	bool was_in_sync = state->sync == IN_SYNC;

	memset(state->history, 0, sizeof(state->history));
	state->ticks = 0;
	state->context.context_id = state->context.vmid = 0;
	state->context.has_context_id = state->context.has_vmid = false;
	state->returns.nr = 0;
	state->cycle_threshold = packet->cycles;
	state->sync = IN_SYNC;
	state->after_info = true;
	if (was_in_sync)
		return 0;
	state->uncommitted = packet->count;
	speculation__forget(&loop->speculation);
	return packet->in_transaction ? emit_transaction(&loop->pass, CS_ETM_FLAG_IN_TX) : 0;
}

static int take_cycle_count(struct pass *pass, const struct etm4_packet *packet)
{
	if (!packet->has_cycles)
		return 0;
	return batch__add_cycles(pass->out,
				 (uint64_t)packet->cycles + pass->state->cycle_threshold);
}

static int act(struct loop *loop, const struct parsed *parsed)
{
	const struct etm4_packet *packet = &parsed->packet;
	struct pass *pass = &loop->pass;
	struct native_state *state = pass->state;
	uint64_t location = location__from_trace(parsed->address, state->aarch32);

	switch (packet->type) {
	case ETM4_ATOMS:
		return pass__take_atoms(pass, packet->atoms, packet->nr_atoms);
	case ETM4_ADDRESS:
		return pass__take_target(pass, location, packet->has_context);
	case ETM4_SOURCE_ADDRESS:
		return pass__take_source(pass, location);
	case ETM4_Q:
		return pass__take_q(pass, packet->count,
				    packet->has_address ? location : UNKNOWN_LOCATION);
	case ETM4_EXCEPTION:
		return pass__take_exception(pass, packet, location);
	case ETM4_EXCEPTION_RETURN:
		return pass__take_exception_return(pass);
	case ETM4_TRANSACTION_START:
		return emit_transaction(pass, CS_ETM_FLAG_IN_TX);
	case ETM4_TRANSACTION_COMMIT:
		return emit_transaction(pass, 0);
	case ETM4_TRANSACTION_FAILURE:
		pass__confirm(pass);
		pass__go_to(pass, UNKNOWN_LOCATION);
		return emit_transaction(pass, CS_ETM_FLAG_TX_ABORT);
	case ETM4_TIMESTAMP:
		state->ticks = etm4_update__apply(packet->value, state->ticks);
		return batch__add_stamp(pass->out, state->ticks);
	case ETM4_CYCLE_COUNT:
		return take_cycle_count(pass, packet);
	case ETM4_TRACE_INFO:
		return take_trace_info(loop, packet);
	case ETM4_TRACE_ON:
	case ETM4_RESET:
		return pass__open_gap(pass, CS_ETM_LOSS_NONE, UNKNOWN_ADDRESS);
	case ETM4_OVERFLOW:
		return pass__lose_sync(pass, CS_ETM_LOSS_OVERFLOW);
	case ETM4_DISCARD:
		return pass__lose_sync(pass, CS_ETM_LOSS_NONE);
	case ETM4_BAD:
		return pass__lose_sync(pass, CS_ETM_LOSS_BAD_PACKET);
	default:
		return 0;
	}
}

static bool says_where(enum etm4_type type)
{
	return type == ETM4_ATOMS || type == ETM4_ADDRESS || type == ETM4_EXCEPTION ||
	       type == ETM4_SOURCE_ADDRESS || type == ETM4_Q;
}

/* Returns 0, a negative errno, or, with the packet not taken, NEEDS_MORE_BYTES or NATIVE_STOPPED. */
static int take_packet(struct loop *loop, struct parsed *parsed)
{
	struct etm4_packet *packet = &parsed->packet;
	struct pass *pass = &loop->pass;
	struct native_state *state = pass->state;
	int err = 0;

	parsed->address = etm4_update__apply(packet->value, state->history[packet->history_index]);
	parsed->uncommitted = state->uncommitted;
	if (state->sync != IN_SYNC)
		return packet->type == ETM4_TRACE_INFO || packet->type == ETM4_BAD ?
			       act(loop, parsed) :
			       0;
	if (pass->native->config.max_speculation)
		err = speculation__resolve(&loop->speculation, &pass->native->config, pass->input,
					   packet, &parsed->uncommitted);
	if (!err && state->where == WHERE_DISPUTED && says_where(packet->type))
		err = pass__end_dispute(pass);
	if (!err && packet->has_context)
		err = pass->input->until == UNTIL_VIEW_ENDS ? stay_in_view(pass, parsed) :
							      take_context(loop, parsed);
	if (!err && (packet->type == ETM4_ATOMS || packet->type == ETM4_SOURCE_ADDRESS))
		err = pass__set_checkpoint(pass);
	if (err)
		return err;
	note_packet(state, parsed);
	err = act(loop, parsed);
	if (says_where(packet->type))
		state->after_info = false;
	return err;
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
		err = pass__open_gap(pass, CS_ETM_LOSS_NO_SYNC, UNKNOWN_ADDRESS);
	input->done += skipped;
	return err;
}

static int decode(struct loop *loop)
{
	struct pass *pass = &loop->pass;
	struct native_input *input = pass->input;
	struct native_state *state = pass->state;

	while (input->done < input->stop) {
		struct parsed parsed;
		int err = 0;

		if (pass__may_go_fast(pass))
			err = pass__go_fast(pass);
		if (!err && input->until == UNTIL_VIEW_ENDS && state->loss)
			return NATIVE_STOPPED;
		if (!err && state->sync == SEEKING_ASYNC)
			err = seek_async(pass);
		if (err || state->sync == SEEKING_ASYNC || input->done >= input->stop)
			return err;
		if (pass->unconfirmed &&
		    input->done - pass->checkpoint.done >= MAX_UNCONFIRMED_BYTES)
			pass__confirm(pass);

		parsed.size = etm4__parse(&pass->native->config, input->bytes + input->done,
					  input->size - input->done, &parsed.packet);
		err = parsed.size ? take_packet(loop, &parsed) : NEEDS_MORE_BYTES;
		if (err)
			return err == NEEDS_MORE_BYTES ? NATIVE_DONE : err;
		/* What looked like a bad packet may hide the start of an A-sync. */
		input->done += parsed.packet.type == ETM4_BAD ? 1 : parsed.size;
		if ((input->until == UNTIL_RANGE && pass->unconfirmed) ||
		    (input->until == UNTIL_VIEW_ENDS && state->loss))
			return NATIVE_STOPPED;
	}
	return NATIVE_DONE;
}

int native__decode_packets(struct native *native, struct native_input *input,
			   narrow_view_fn *narrow_view, struct batch *out)
{
	struct loop loop = { .narrow_view = narrow_view };
	int result;

	pass__start(&loop.pass, native, input, out);
	result = decode(&loop);
	speculation__exit(&loop.speculation);
	if (result < 0)
		return result;
	if (loop.pass.unconfirmed && !input->last && input->until != UNTIL_VIEW_ENDS)
		pass__roll_back(&loop.pass);
	return pass__end(&loop.pass) ?: result;
}
