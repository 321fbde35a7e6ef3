// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/native/native.h"

#include "cs-etm-decoder/native/packets.h"
#include "cs-etm-decoder/native/trial.h"

bool native__applies(const struct cs_etm_unit *unit)
{
	return (unit->protocol == CS_ETM_PROTOCOL_ETM4 || unit->protocol == CS_ETM_PROTOCOL_ETE) &&
	       !etm4__config(unit).data_trace;
}

void native__init(struct native *native, const struct cs_etm_unit *unit, struct code_source *code,
		  struct step_cache *cache)
{
	*native = (struct native){
		.config = etm4__config(unit),
		.code = code,
		.cache = cache,
		.state.location = UNKNOWN_LOCATION,
		.state.context = { .level = UNKNOWN_LEVEL, .previous_level = UNKNOWN_LEVEL },
	};
}

static bool return_stack__equal(struct return_stack a, struct return_stack b)
{
	while (a.nr && b.nr)
		if (return_stack__pop(&a) != return_stack__pop(&b))
			return false;
	return a.nr == b.nr;
}

/* The range ends any loss, and makes it all one whether the location was given or walked to. */
bool native_state__continues_as(const struct native_state *a, const struct native_state *b)
{
	return a->location == b->location &&
	       (a->where == WHERE_DISPUTED) == (b->where == WHERE_DISPUTED) &&
	       !memcmp(a->history, b->history, sizeof(a->history)) && a->ticks == b->ticks &&
	       return_stack__equal(a->returns, b->returns) &&
	       context__equal(&a->context, &b->context) &&
	       a->cycle_threshold == b->cycle_threshold && a->uncommitted == b->uncommitted &&
	       a->sync == b->sync && a->has_context == b->has_context && a->aarch32 == b->aarch32;
}

int native__decode(struct native *native, struct native_input *input, struct batch *out)
{
	if (input->stop - min_u64(input->done, input->stop) > NATIVE_MAX_BYTES)
		return -E2BIG;
	return native__decode_packets(native, input, trial__narrow_view, out);
}
