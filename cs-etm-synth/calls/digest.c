// SPDX-License-Identifier: GPL-2.0
/* This must do to a stack just what follow.c and levels.c do. A test holds them together. */
#include "cs-etm-synth/calls/digest.h"

#include "cs-etm-synth/calls/policies.h"

#define IRREGULAR 1
#define RECENT_SITE_BITS 8

/* How far the section has got. */
struct walk {
	struct digester *digester;
	struct digest *digest;
	struct section start; /* where the section before ended */
	uint32_t view;
	uint32_t call; /* the innermost that is open */
	struct extent extent;
	struct cs_etm_function *function;
	uint32_t node, counted; /* and the position up to which it has its instructions */
};

static void count_up_to(struct walk *walk, uint32_t position)
{
	if (walk->digester->counts)
		walk->digest->nodes.items[walk->node].instructions += position - walk->counted;
	walk->counted = position;
}

/* A node that the cache has forgotten is made again, which does no harm. */
static int go_to_node(struct walk *walk, uint32_t outer, struct cs_etm_function *function)
{
	struct digest *digest = walk->digest;
	uint32_t *cached = &walk->digester->node_cache[hash_pair((uintptr_t)function, outer) >>
						       (64 - NODE_CACHE_BITS)];

	walk->node = *cached;
	if (likely(walk->node > walk->start.nodes && walk->node < digest->nodes.nr &&
		   digest->nodes.items[walk->node].function == function &&
		   digest->nodes.items[walk->node].outer == outer))
		return 0;
	walk->node = *cached = digest->nodes.nr;
	return array__push(&digest->nodes, (struct section_node){ function, outer, 0 });
}

static int add_turn(struct walk *walk, struct cs_etm_function *function,
		    enum cs_etm_arrival arrival, uint32_t position)
{
	return array__push(
		&walk->digest->turns,
		(struct turn){ function, position, walk->digester->callers.nr, arrival });
}

static inline int enter(struct walk *walk, struct found_function *found,
			enum cs_etm_arrival arrival, uint32_t position)
{
	uint32_t outer = walk->node;

	walk->extent = found->extent;
	walk->function = found->entered ?: found_function__enter(found);
	if (!walk->function || add_turn(walk, walk->function, arrival, position))
		return -ENOMEM;
	if (!walk->digester->counts)
		return 0;
	count_up_to(walk, position);
	if (arrival == CS_ETM_ARRIVAL_TAIL_CALL)
		outer = walk->digest->nodes.items[outer].outer;
	return go_to_node(walk, outer, walk->function);
}

static inline int open_call(struct walk *walk, uint64_t return_address, uint64_t entry,
			    uint32_t position)
{
	struct digester *digester = walk->digester;
	struct digest *digest = walk->digest;
	struct found_function *found;
	int err;

	if (array__push(&digest->lasting, digest->calls.nr) ||
	    array__push(&digester->callers,
			(struct caller){ walk->extent, walk->function, walk->call,
					 digest->lasting.nr, digest->turns.nr, walk->node }) ||
	    array__push(&digest->calls, (struct call){ entry, return_address, position, STILL_OPEN,
						       walk->call, digester->callers.nr }))
		return -ENOMEM;
	walk->call = digest->calls.nr - 1;
	if (!digester->finder)
		return 0;
	err = function_finder__find(digester->finder, walk->view, entry, &found);
	return err ?: enter(walk, found, CS_ETM_ARRIVAL_CALL, position);
}

static inline int close_call(struct walk *walk, uint32_t position)
{
	struct digester *digester = walk->digester;
	struct digest *digest = walk->digest;
	struct call *call = &digest->calls.items[walk->call];
	const struct caller *caller = array__last(&digester->callers);

	/* A call that is its function's last instruction comes back into the next one. */
	if (unlikely(!extent__holds(&caller->extent, call->return_address)))
		return IRREGULAR;
	count_up_to(walk, position);
	call->end = position;
	digester->callers.nr--;
	digest->lasting.nr = caller->lasting;
	walk->call = caller->call;
	walk->extent = caller->extent;
	walk->function = caller->function;
	walk->node = caller->node;
	if (digester->finder && position - call->begin >= digester->shortest)
		return add_turn(walk, NULL, CS_ETM_ARRIVAL_UNSEEN, position);
	digest->turns.nr = caller->turns;
	return 0;
}

/* Control has left the extent for @address, by a jump with @flags or by none. */
static int move(struct walk *walk, uint32_t flags, uint64_t address, uint32_t position)
{
	struct found_function *found;
	int err = function_finder__find(walk->digester->finder, walk->view, address, &found);

	if (err)
		return err;
	if (function__goes_on(walk->function, found->extent.function)) {
		walk->extent = found->extent;
		return 0;
	}
	if (found->inside && (flags & CS_ETM_FLAG_INDIRECT))
		return IRREGULAR;
	return enter(walk, found, CS_ETM_ARRIVAL_TAIL_CALL, position);
}

/* Follows the branch that ends @from. Only an indirect one, which ends a step, can be IRREGULAR. */
static inline int cross(struct walk *walk, const struct range *from, uint64_t to, uint32_t position)
{
	uint32_t flags = from->flags;

	if (flags & CS_ETM_FLAG_CALL)
		return open_call(walk, from->end, to, position);
	if ((flags & CS_ETM_FLAG_RETURN) || jump_may_return(flags, from->isa)) {
		if (walk->call == NO_CALL || (flags & EXCEPTION_FLAGS))
			return IRREGULAR;
		if (likely(walk->digest->calls.items[walk->call].return_address == to))
			return close_call(walk, position);
		if (flags & (CS_ETM_FLAG_RETURN | CS_ETM_FLAG_LINK_REGISTER))
			return IRREGULAR;
	}
	return likely(extent__holds(&walk->extent, to)) ? 0 : move(walk, flags, to, position);
}

/* Hand-written code can run on into the next function. */
static int run_past_extent(struct walk *walk, const struct range *range, uint32_t position)
{
	uint64_t address = range->start;
	int err = 0;

	while (!err && (address = extent__exit(&walk->extent, range, address)) < range->end)
		err = move(walk, 0, address, position + (address - range->start) / 4);
	return err;
}

static int begin_section(struct walk *walk, uint64_t address, uint32_t position)
{
	struct digester *digester = walk->digester;
	struct digest *digest = walk->digest;
	struct found_function *found;
	int err;

	walk->start = digest->sections.nr ? *array__last(&digest->sections) : (struct section){};
	walk->call = NO_CALL;
	walk->extent = (struct extent){ .end = UINT64_MAX };
	walk->node = digest->nodes.nr;
	walk->counted = position;
	digester->callers.nr = 0;
	if (!digester->finder)
		return 0;
	err = function_finder__find(digester->finder, walk->view, address, &found);
	if (err)
		return err;
	walk->extent = found->extent;
	walk->function = found->extent.function;
	if (!digester->counts)
		return 0;
	return array__push(&digest->nodes, (struct section_node){ .outer = OUTER_NODE });
}

/* A loop makes the same calls over and over, and the stack needs to hear of each once. */
static void drop_repeated_sites(struct digest *digest, size_t first)
{
	const struct call *recent[BIT(RECENT_SITE_BITS)];
	size_t kept = first;

	if (digest->lasting.nr - first < 16)
		return;
	memset((void *)recent, 0, sizeof(recent));
	for (size_t i = first; i < digest->lasting.nr; i++) {
		const struct call *call = &digest->calls.items[digest->lasting.items[i]];
		const struct call **seen =
			&recent[hash_pair(call->return_address, 0) >> (64 - RECENT_SITE_BITS)];

		digest->lasting.items[kept] = digest->lasting.items[i];
		kept += !*seen || (*seen)->return_address != call->return_address ||
			(*seen)->caller != call->caller || call->end == STILL_OPEN;
		*seen = call;
	}
	digest->lasting.nr = kept;
}

static int end_section(struct walk *walk, const struct batch *batch, uint32_t entry)
{
	struct digest *digest = walk->digest;

	count_up_to(walk, log__before(batch, entry).instructions);
	drop_repeated_sites(digest, walk->start.lasting);
	return array__push(&digest->sections,
			   (struct section){ entry, digest->calls.nr, digest->lasting.nr,
					     digest->turns.nr, digest->nodes.nr });
}

/* Digests one section, and leaves the rest of the run in @run. */
static int digest_section(struct walk *walk, const struct batch *batch, struct run *run)
{
	uint32_t position = log__before(batch, run->first).instructions;
	const struct range *previous = NULL;
	int err = begin_section(walk, batch->log.items[run->first].step->start, position);

	for (; !err && run->first < run->end; run->first += !err) {
		const struct step *step = batch->log.items[run->first].step;

		for (uint32_t i = 0; i < step->nr_ranges && !err; i++) {
			const struct range *range = step->ranges[i];

			err = previous ? cross(walk, previous, range->start, position) : 0;
			if (!err && unlikely(range->end > walk->extent.end))
				err = run_past_extent(walk, range, position);
			position += range->count;
			previous = range;
		}
	}
	return err < 0 ? err : end_section(walk, batch, run->first);
}

int digester__digest(struct digester *digester, struct batch *batch)
{
	struct digest *digest = &container_of(batch, struct digested_batch, batch)->digest;
	struct walk walk = { .digester = digester, .digest = digest };
	int err = 0;

	digest->sections.nr = digest->calls.nr = digest->lasting.nr = 0;
	digest->turns.nr = digest->nodes.nr = 0;
	if (digester->counts && !digester->node_cache) {
		digester->node_cache = calloc(BIT(NODE_CACHE_BITS), sizeof(*digester->node_cache));
		if (!digester->node_cache)
			return -ENOMEM;
	}
	array_for_each(packet, &batch->packets) {
		struct run run = packet->run;

		if (packet->type != PACKET_RUN)
			continue;
		walk.view = batch->log.items[run.first].step->view;
		while (!err && run.first < run.end)
			err = digest_section(&walk, batch, &run);
	}
	return err;
}

void digester__free(struct digester *digester)
{
	array__free(&digester->callers);
	free(digester->node_cache);
}

struct batch *digested_batch__new(void)
{
	struct digested_batch *whole = calloc(1, sizeof(*whole));

	return whole ? &whole->batch : NULL;
}

void digested_batch__delete(struct batch *batch)
{
	struct digested_batch *whole;

	if (!batch)
		return;
	whole = container_of(batch, struct digested_batch, batch);
	batch__free(batch);
	array__free(&whole->digest.sections);
	array__free(&whole->digest.calls);
	array__free(&whole->digest.lasting);
	array__free(&whole->digest.turns);
	array__free(&whole->digest.nodes);
	free(whole);
}
