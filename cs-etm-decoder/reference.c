// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/reference.h"

#include "cs-etm-decoder/reference-state.h"

static FnDefPktDataMon packet_watcher(const struct cs_etm_unit *unit)
{
	if (unit__speaks_etm4(unit))
		return reference__on_packet;
	return unit->protocol == CS_ETM_PROTOCOL_PTM ? reference__on_ptm_packet : NULL;
}

int reference__new(const struct cs_etm_unit *unit, struct reference **result)
{
	struct reference *reference = calloc(1, sizeof(*reference));
	struct tree_callbacks callbacks = {
		.context = reference,
		.on_packet = packet_watcher(unit),
		.on_element = reference__on_element,
		.read_code = reference__read_code,
	};
	int err;

	if (!reference)
		return -ENOMEM;
	reference->unit = *unit;
	reference->config = etm4__config(unit);
	reference->etm4 = unit__speaks_etm4(unit);
	reference->speculates = reference->etm4 && unit->idr8;
	if (reference->speculates && unit->return_stack)
		err = -EOPNOTSUPP;
	else
		err = tree__init(&reference->tree, unit, &callbacks);
	if (err) {
		free(reference);
		return err;
	}
	*result = reference;
	return 0;
}

void reference__delete(struct reference *reference)
{
	if (!reference)
		return;
	tree__exit(&reference->tree);
	array__free(&reference->held);
	array__free(&reference->marks);
	free(reference);
}

int reference__start(struct reference *reference, struct code_source *code, uint64_t quiet)
{
	reference->held.nr = 0;
	reference->now = (struct progress){
		.code = code,
		.quiet = quiet,
		.context = { .level = UNKNOWN_LEVEL, .previous_level = UNKNOWN_LEVEL },
	};
	return 0;
}

/* The first sync point at or after @offset, or else the end of the bytes. */
static uint64_t find_sync(const struct reference *reference, uint64_t offset)
{
	return offset + async__find(reference__held_at(reference, offset),
				    reference__held_end(reference) - offset,
				    reference->etm4 ? ETM4_ASYNC_SIZE : ETM3_ASYNC_SIZE);
}

static void restart(struct reference *reference)
{
	struct progress *now = &reference->now;

	tree__signal(&reference->tree, OCSD_OP_RESET);
	reference->marks.nr = now->next_mark = 0;
	now->watch = (struct watch){ .end = now->fed };
	now->restart = now->fed;
	now->running = true;
}

static void skip_to_sync(struct reference *reference, uint64_t limit)
{
	struct progress *now = &reference->now;
	uint64_t sync = find_sync(reference, now->fed);

	if (sync > now->fed && !now->gap.cause) {
		now->offset = now->fed;
		reference__give_gap(reference, CS_ETM_LOSS_NO_SYNC, UNKNOWN_ADDRESS);
	}
	now->offset = now->fed = min_u64(sync, limit);
	if (sync < limit)
		restart(reference);
}

/* Its PTM decoder fails only when its return stack runs empty. */
static enum cs_etm_loss_cause why_it_gave_up(const struct reference *reference)
{
	return reference->unit.protocol == CS_ETM_PROTOCOL_PTM ? CS_ETM_LOSS_UNTRACED_PATH :
								 CS_ETM_LOSS_BAD_PACKET;
}

/* OpenCSD is stopped at each sync point, so that damage never costs the next one too. */
static void feed_to_sync(struct reference *reference, uint64_t limit)
{
	struct progress *now = &reference->now;
	uint64_t from = now->fed, sync = find_sync(reference, from + 1), taken;

	now->fed = min_u64(sync, limit);
	if (reference->etm4 && reference->unit.return_stack)
		taken = reference__feed_with_returns(reference, from, now->fed - from);
	else
		taken = tree__feed(&reference->tree, from, reference__held_at(reference, from),
				   now->fed - from);
	/* A discard loses nothing itself. What follows it is skipped, and charged as such. */
	if (!now->running && !now->gap.cause)
		now->fed = now->watch.end;
	if (now->running && from + taken < now->fed)
		reference__stop(reference, from + taken, why_it_gave_up(reference));
	if (now->running)
		reference__check_atoms(reference);
	if (now->running && reference->etm4 && now->fed == sync &&
	    sync < reference__held_end(reference) && now->watch.end != sync)
		reference__stop(reference, now->watch.end, CS_ETM_LOSS_BAD_PACKET);
}

static int hold(struct reference *reference, const uint8_t *bytes, size_t size)
{
	struct progress *now = &reference->now;
	size_t done = now->fed - now->base;

	/* Only when that halves them, so that tiny pieces take linear time too. */
	if (done && 2 * done >= reference->held.nr) {
		reference->held.nr -= done;
		memmove(reference->held.items, reference->held.items + done, reference->held.nr);
		now->base = now->fed;
	}
	if (array__reserve(&reference->held, size + 1))
		return -ENOMEM;
	if (size)
		memcpy(reference->held.items + reference->held.nr, bytes, size);
	reference->held.nr += size;
	return 0;
}

int reference__decode(struct reference *reference, const uint8_t *bytes, size_t size, bool last,
		      struct batch *out)
{
	struct progress *now = &reference->now;
	uint64_t limit;

	reference->out = out;
	now->gap_packet = 0;
	now->run_start = out->log.nr;
	now->link = NULL;
	reference__fail(reference, hold(reference, bytes, size));
	limit = reference__held_end(reference);
	if (!last)
		limit -= min_u64(limit, ETM4_LOOKAHEAD);
	while (now->fed < limit && !now->error) {
		if (now->running)
			feed_to_sync(reference, limit);
		else
			skip_to_sync(reference, limit);
	}
	if (last && reference__is_live(reference)) {
		tree__signal(&reference->tree, OCSD_OP_EOT);
		reference__take_marks(reference, UINT64_MAX);
	}
	now->offset = now->fed;
	reference__count_loss(reference);
	reference__close_run(reference);
	return now->error;
}
