// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/opencsd/opencsd.h"

#include "cs-etm-decoder/opencsd/code.h"
#include "cs-etm-decoder/opencsd/elements.h"
#include "cs-etm-decoder/opencsd/etm3.h"
#include "cs-etm-decoder/opencsd/marks.h"
#include "cs-etm-decoder/opencsd/output.h"
#include "cs-etm-decoder/opencsd/packets.h"
#include "cs-etm-decoder/opencsd/position.h"
#include "cs-etm-decoder/opencsd/returns.h"

static struct tree_callbacks callbacks_of(struct opencsd *opencsd)
{
	struct tree_callbacks callbacks = { opencsd, opencsd__on_packet, opencsd__on_element,
					    opencsd__read_code };

	if (!opencsd->etm4) {
		callbacks.on_packet = opencsd->unit.protocol == CS_ETM_PROTOCOL_PTM ?
					      opencsd__on_ptm_packet :
					      opencsd__on_etm3_packet;
		callbacks.on_element = opencsd__on_etm3_element;
	}
	return callbacks;
}

/* With these, OpenCSD would lose count of what is committed, or refuses to start. */
static bool is_unsupported(const struct etm4_config *config)
{
	return config->conditions || (config->max_speculation &&
				      (config->return_stack || config->m_profile ||
				       (config->cycle_counts && config->commits_in_cycle_counts)));
}

int opencsd__new(const struct cs_etm_unit *unit, struct opencsd **result)
{
	struct opencsd *opencsd = calloc(1, sizeof(*opencsd));
	struct tree_callbacks callbacks;
	int err = 0;

	if (!opencsd)
		return -ENOMEM;
	opencsd->unit = *unit;
	opencsd->config = etm4__config(unit);
	opencsd->etm4 = unit__speaks_etm4(unit);
	opencsd->speculates = opencsd->etm4 && opencsd->config.max_speculation;
	opencsd->unsupported =
		opencsd->etm4 && !opencsd->config.data_trace && is_unsupported(&opencsd->config);
	callbacks = callbacks_of(opencsd);
	if (!opencsd->unsupported)
		err = tree__init(&opencsd->tree, unit, &callbacks);
	if (err) {
		free(opencsd);
		return err;
	}
	*result = opencsd;
	return 0;
}

void opencsd__delete(struct opencsd *opencsd)
{
	if (!opencsd)
		return;
	if (!opencsd->unsupported)
		tree__exit(&opencsd->tree);
	batch__free(&opencsd->pending);
	array__free(&opencsd->held);
	array__free(&opencsd->marks);
	free(opencsd);
}

void opencsd__reset(struct opencsd *opencsd, struct code_source *code)
{
	opencsd->held.nr = 0;
	batch__clear(&opencsd->pending);
	opencsd->now = (struct progress){
		.code = code,
		.context = { .level = UNKNOWN_LEVEL, .previous_level = UNKNOWN_LEVEL },
	};
}

/* The first sync point at or after @offset, or else the end of the bytes. */
static uint64_t find_sync(const struct opencsd *opencsd, uint64_t offset)
{
	return offset + async__find(opencsd__held_at(opencsd, offset),
				    opencsd__held_end(opencsd) - offset,
				    opencsd->etm4 ? ETM4_ASYNC_SIZE : ETM3_ASYNC_SIZE);
}

static void restart(struct opencsd *opencsd)
{
	struct progress *now = &opencsd->now;

	tree__signal(&opencsd->tree, OCSD_OP_RESET);
	opencsd->marks.nr = now->next_mark = 0;
	now->watch = (struct watch){ .end = now->fed };
	now->restart = now->fed;
	now->running = true;
}

static void skip_to_sync(struct opencsd *opencsd, uint64_t limit)
{
	struct progress *now = &opencsd->now;
	uint64_t sync = opencsd->unsupported ? limit : find_sync(opencsd, now->fed);

	if (sync > now->fed && !now->gap.cause) {
		now->offset = now->fed;
		opencsd__lose(opencsd,
			      opencsd->unsupported ? CS_ETM_LOSS_UNSUPPORTED : CS_ETM_LOSS_NO_SYNC,
			      UNKNOWN_ADDRESS);
	}
	now->offset = now->fed = min_u64(sync, limit);
	if (sync < limit)
		restart(opencsd);
}

/* Its PTM decoder fails only when its return stack runs empty. */
static enum cs_etm_loss_cause why_it_gave_up(const struct opencsd *opencsd)
{
	return opencsd->unit.protocol == CS_ETM_PROTOCOL_PTM ? CS_ETM_LOSS_UNTRACED_PATH :
							       CS_ETM_LOSS_BAD_PACKET;
}

/* OpenCSD is stopped at each sync point, so that damage never costs the next one too. */
static void feed_to_sync(struct opencsd *opencsd, uint64_t limit)
{
	struct progress *now = &opencsd->now;
	uint64_t from = now->fed, sync = find_sync(opencsd, from + 1), taken;

	now->fed = min_u64(sync, limit);
	if (opencsd->etm4 && opencsd->unit.return_stack)
		taken = opencsd__feed_with_returns(opencsd, from, now->fed - from);
	else
		taken = tree__feed(&opencsd->tree, from, opencsd__held_at(opencsd, from),
				   now->fed - from);
	/* A discard loses nothing itself. What follows it is skipped, and charged as such. */
	if (!now->running && !now->gap.cause)
		now->fed = now->watch.end;
	if (now->running && from + taken < now->fed)
		opencsd__stop(opencsd, from + taken, why_it_gave_up(opencsd));
	if (now->running)
		opencsd__check_atoms(opencsd);
	if (now->running && opencsd->etm4 && now->fed == sync &&
	    sync < opencsd__held_end(opencsd) && now->watch.end != sync)
		opencsd__stop(opencsd, now->watch.end, CS_ETM_LOSS_BAD_PACKET);
}

static int hold(struct opencsd *opencsd, const uint8_t *bytes, size_t size)
{
	struct progress *now = &opencsd->now;
	size_t done = now->fed - now->base;

	/* Only when that halves them, so that tiny pieces take linear time too. */
	if (done && 2 * done >= opencsd->held.nr) {
		opencsd->held.nr -= done;
		memmove(opencsd->held.items, opencsd->held.items + done, opencsd->held.nr);
		now->base = now->fed;
	}
	if (array__reserve(&opencsd->held, size + 1))
		return -ENOMEM;
	if (size)
		memcpy(opencsd->held.items + opencsd->held.nr, bytes, size);
	opencsd->held.nr += size;
	return 0;
}

int opencsd__decode(struct opencsd *opencsd, const uint8_t *bytes, size_t size, bool last,
		    struct batch *out)
{
	struct progress *now = &opencsd->now;
	uint64_t limit;

	opencsd->cache = out->cache;
	opencsd__fail(opencsd, hold(opencsd, bytes, size));
	limit = opencsd__held_end(opencsd);
	if (!last)
		limit -= min_u64(limit, ETM4_LOOKAHEAD);
	while (now->fed < limit && !now->error) {
		if (now->running)
			feed_to_sync(opencsd, limit);
		else
			skip_to_sync(opencsd, limit);
	}
	if (last && opencsd__is_live(opencsd)) {
		tree__signal(&opencsd->tree, OCSD_OP_EOT);
		opencsd__take_marks(opencsd, UINT64_MAX);
	}
	opencsd__deliver(opencsd, last, out);
	return now->error;
}
