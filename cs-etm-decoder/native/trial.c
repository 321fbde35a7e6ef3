// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/native/trial.h"

#include "cs-etm-decoder/run.h"

#define FITS SIZE_MAX

bool trial__is_needed(struct code_source *code, const struct context *context)
{
	struct candidate candidate;

	return code->candidate && code->candidate(code, context->view, 1, &candidate);
}

/* Decodes @sequel in @view into @out. Sets @score to the bytes that made sense, or to FITS. */
static int try_view(const struct native *engine, const struct sequel *sequel, struct context in,
		    size_t enough, struct batch *out, size_t *score)
{
	struct native_input input = { .bytes = sequel->bytes,
				      .size = min_u64(sequel->size, ETM4_LOOKAHEAD),
				      .until = UNTIL_VIEW_ENDS };
	struct native native = *engine;
	int result;

	native.state = (struct native_state){ .address = sequel->address,
					      .history = { sequel->address },
					      .context = in,
					      .sync = IN_SYNC,
					      .has_context = true };
	input.stop = min_u64(input.size, enough);
	batch__clear(out);
	result = native__decode(&native, &input, out);
	if (result < 0)
		return result;
	if (native.state.loss == CS_ETM_LOSS_BAD_PACKET ||
	    native.state.loss == CS_ETM_LOSS_UNMAPPED)
		*score = input.done;
	else if (result == NATIVE_DONE && input.stop == sequel->size &&
		 input.stop < ETM4_LOOKAHEAD && !sequel->last)
		return 1;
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
	array_for_each(entry, &batch->log)
		for (uint32_t i = 0; i < entry->step->nr_ranges; i++)
			if (!agree_on(&c, entry->step->ranges[i]))
				return false;
	return true;
}

int trial__choose_view(const struct native *engine, const struct sequel *sequel,
		       struct context *context)
{
	struct code_source *code = engine->code;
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
		err = try_view(engine, sequel,
			       (struct context){ .level = context->level, .view = next.view },
			       age || best_score == FITS ? SIZE_MAX : best_score + 1, &batch,
			       &score);
		if (err || score < best_score)
			continue;
		in_doubt =
			score == FITS && best_score == FITS &&
			(in_doubt ||
			 !agree_on_all((struct comparison){ code, { best.view, next.view }, 0, 0 },
				       &batch));
		best = next;
		best_score = score;
	}
	batch__free(&batch);
	if (!err)
		context->view = in_doubt ? best.doubtful_view : best.view;
	return err;
}
