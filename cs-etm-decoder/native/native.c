// SPDX-License-Identifier: GPL-2.0
/* The native engine's packet loop: sync, context and time. native-flow.c follows the code. */
#include "cs-etm-decoder/native/native.h"

#include "cs-etm-decoder/native/flow.h"
#include "cs-etm-decoder/step-cache.h"
#include "cs-etm-decoder/native/trial.h"

#define NEEDS_MORE_BYTES 1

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
	return pass__emit(pass, &(struct packet){ .type = PACKET_CONTEXT, .context = context });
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
		return pass__take_atoms(pass, packet);
	case ETM4_ADDRESS:
		return pass__take_address(pass, packet);
	case ETM4_EXCEPTION:
		return pass__take_exception(pass, packet);
	case ETM4_TIMESTAMP:
		state->ticks = etm4_update__apply(packet->value, state->ticks);
		return batch__add_stamp(pass->out, state->ticks);
	case ETM4_CYCLE_COUNT:
		if (!packet->has_cycles)
			return 0;
		return pass__emit(pass, &(struct packet){ .type = PACKET_CYCLES,
							  .cycles = (uint64_t)packet->cycles +
								    state->cycle_threshold });
	case ETM4_TRACE_INFO:
		take_trace_info(state, packet);
		return 0;
	case ETM4_TRACE_ON:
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

static int decode(struct pass *pass)
{
	struct native_input *input = pass->input;
	struct native_state *state = pass->state;

	while (input->done < input->stop) {
		struct etm4_packet packet;
		size_t size;
		int err = 0;

		if (pass__may_go_fast(pass))
			err = pass__go_fast(pass);
		if (!err && state->sync == SEEKING_ASYNC)
			err = seek_async(pass);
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
	return pass__close_run(&pass) ?: pass__charge_skipped(&pass) ?: result;
}
