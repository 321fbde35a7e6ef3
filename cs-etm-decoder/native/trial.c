// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/native/trial.h"

#include "cs-etm-decoder/native/packets.h"
#include "cs-etm-decoder/sequence.h"

#define FITS SIZE_MAX

/* Decodes @rest from @start into @out. Sets @score to the bytes that made sense, or to FITS. */
static int try_view(const struct native *engine, const struct native_state *start,
		    const struct native_input *rest, size_t enough, struct batch *out,
		    size_t *score)
{
	struct native_input input = { .bytes = rest->bytes,
				      .size = min_u64(rest->size, ETM4_LOOKAHEAD),
				      .until = UNTIL_VIEW_ENDS };
	struct native native = *engine;
	int result;

	native.state = *start;
	input.stop = min_u64(input.size, enough);
	batch__clear(out);
	result = native__decode_packets(&native, &input, NULL, out);
	if (result < 0)
		return result;
	if (native.state.loss == CS_ETM_LOSS_BAD_PACKET ||
	    native.state.loss == CS_ETM_LOSS_UNMAPPED)
		*score = input.done;
	else if (result == NATIVE_DONE && input.stop == rest->size && input.stop < ETM4_LOOKAHEAD &&
		 !rest->last)
		return NEEDS_MORE_BYTES;
	else
		*score = FITS;
	return 0;
}

/* Two views, and addresses at which they are known to have the same code. */
struct comparison {
	struct code_source *code;
	uint32_t views[2];
	uint64_t start, end;
};

static bool agree_on(struct comparison *c, const struct range *range)
{
	struct code_span a, b;

	for (uint64_t at = range->start; at < range->end; at = c->end) {
		if (at >= c->start && at < c->end)
			continue;
		if (c->code->find(c->code, c->views[0], at, &a) ||
		    c->code->find(c->code, c->views[1], at, &b) ||
		    a.bytes + (at - a.start) != b.bytes + (at - b.start))
			return false;
		c->start = max_u64(a.start, b.start);
		c->end = min_u64(a.end, b.end);
	}
	return true;
}

static bool agree_on_all(struct comparison c, const struct batch *batch)
{
	array_for_each(packet, &batch->packets)
		if (packet->type == PACKET_RANGE && !agree_on(&c, &packet->range))
			return false;
	for (uint32_t entry = 0; entry < batch->log.nr; entry++) {
		for (uint32_t i = 0; i < batch__step(batch, entry)->nr_ranges; i++) {
			struct range range = batch__range(batch, entry, i);

			if (!agree_on(&c, &range))
				return false;
		}
	}
	return true;
}

int trial__narrow_view(const struct native *native, struct native_state *after,
		       const struct native_input *rest)
{
	struct native_state start = {
		.location = after->location,
		.history = { after->history[0], after->history[1], after->history[2] },
		.returns = after->returns,
		.context.level = after->context.level,
		.uncommitted = after->uncommitted,
		.sync = IN_SYNC,
		.where = after->location == UNKNOWN_LOCATION ? WHERE_UNKNOWN : WHERE_GIVEN,
		.has_context = true,
		.aarch32 = after->aarch32
	};
	struct context *context = &after->context;
	struct code_source *code = native->code;
	struct candidate next, best = {};
	size_t best_score = 0, score;
	unsigned int age = 0;
	struct batch batch = {};
	bool in_doubt = false;
	int err = 0;

	while (code->candidate(code, context->view, age + 1, &next))
		age++;
	/* The latest goes last: it is most often right, and need only outlast the others. */
	for (age++; age-- && !err;) {
		code->candidate(code, context->view, age, &next);
		start.context.view = next.view;
		err = try_view(native, &start, rest,
			       age || best_score == FITS ? SIZE_MAX : best_score + 1, &batch,
			       &score);
		if (err || score < best_score)
			continue;
		in_doubt =
			score == FITS && best_score == FITS &&
			(in_doubt ||
			 !agree_on_all((struct comparison){ code, { best.view, next.view }, 0, 0 },
				       &batch));
		if (in_doubt && next.premature)
			continue;
		best = next;
		best_score = score;
	}
	batch__free(&batch);
	if (!err)
		context->view = in_doubt ? best.doubtful_view : best.view;
	return err;
}
