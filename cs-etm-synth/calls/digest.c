// SPDX-License-Identifier: GPL-2.0
/* This must do to a stack just what follow.c and levels.c do. A test holds them together. */
#include "cs-etm-synth/calls/digest.h"

#include "cs-etm-synth/calls/policies.h"

#define INLINE static inline __attribute__((always_inline))

#define IRREGULAR 1
#define RECENT_SITE_BITS 8
#define SHORTCUT_BITS 11
#define PREFETCH_DISTANCE 8 /* entries */

/* The walk is compiled once for each. */
enum product {
	CALLS_ONLY,
	WITH_CHANGES,
	WITH_NODES
};

/* Where a call or a tail call to @address led from a node, which spares finding the function. */
struct shortcut {
	uint64_t address, from;
	struct extent extent;
	struct cs_etm_function *function;
	uint32_t node;
} __attribute__((aligned(CACHE_LINE)));

struct shortcuts {
	struct shortcut by_address[BIT(SHORTCUT_BITS)];
	uint32_t by_function[BIT(SHORTCUT_BITS)];
	uint64_t nodes_before; /* of earlier digests, so that @from never comes twice */
};

/* How far the section has got. */
struct walk {
	struct digester *digester;
	struct digest *digest;
	struct section start; /* where the section before ended */
	uint32_t view;
	uint32_t call, depth; /* the innermost that is open */
	struct extent extent;
	struct cs_etm_function *function;
	uint32_t node, counted; /* and the position up to which it has its instructions */
};

INLINE void count_up_to(struct walk *walk, uint32_t position)
{
	walk->digest->nodes.items[walk->node].instructions += position - walk->counted;
	walk->counted = position;
}

/* A node that the cache has forgotten is made again, which does no harm. */
INLINE int go_to_node(struct walk *walk, uint32_t outer, struct cs_etm_function *function)
{
	struct digest *digest = walk->digest;
	uint32_t *cached =
		&walk->digester->shortcuts->by_function[hash_pair((uintptr_t)function, outer) >>
							(64 - SHORTCUT_BITS)];

	walk->node = *cached;
	if (likely(walk->node > walk->start.nodes && walk->node < digest->nodes.nr &&
		   digest->nodes.items[walk->node].function == function &&
		   digest->nodes.items[walk->node].outer == outer))
		return 0;
	walk->node = *cached = digest->nodes.nr;
	return array__push(&digest->nodes, (struct section_node){ function, outer, 0 });
}

INLINE struct shortcut *find_shortcut(struct walk *walk, uint64_t address,
				      enum cs_etm_arrival arrival, uint64_t *from)
{
	struct shortcuts *shortcuts = walk->digester->shortcuts;

	*from = 4 * (shortcuts->nodes_before + walk->node) + arrival;
	return &shortcuts->by_address[hash_pair(address, *from) >> (64 - SHORTCUT_BITS)];
}

INLINE bool take_shortcut(struct walk *walk, uint64_t address, enum cs_etm_arrival arrival,
			  uint32_t position)
{
	uint64_t from;
	const struct shortcut *shortcut = find_shortcut(walk, address, arrival, &from);

	if (unlikely((shortcut->address ^ address) | (shortcut->from ^ from)))
		return false;
	count_up_to(walk, position);
	walk->extent = shortcut->extent;
	walk->function = shortcut->function;
	walk->node = shortcut->node;
	return true;
}

INLINE int enter(struct walk *walk, struct found_function *found, enum cs_etm_arrival arrival,
		 uint32_t position, enum product product)
{
	uint32_t outer = walk->node;
	struct shortcut *shortcut;
	uint64_t from;

	walk->extent = found->extent;
	walk->function = found->entered ?: found_function__enter(found);
	if (unlikely(!walk->function))
		return -ENOMEM;
	if (product == WITH_CHANGES)
		return array__push(
			&walk->digest->changes,
			(struct change){ walk->function, position, walk->depth, arrival });
	count_up_to(walk, position);
	if (arrival == CS_ETM_ARRIVAL_TAIL_CALL)
		outer = walk->digest->nodes.items[outer].outer;
	shortcut = find_shortcut(walk, found->address, arrival, &from);
	if (go_to_node(walk, outer, walk->function))
		return -ENOMEM;
	/* The way into the middle of a function depends on the kind of jump. */
	if (!found->inside)
		*shortcut = (struct shortcut){ found->address, from, walk->extent, walk->function,
					       walk->node };
	return 0;
}

INLINE int open_call(struct walk *walk, uint64_t return_address, uint64_t entry, uint32_t position,
		     enum product product)
{
	struct digester *digester = walk->digester;
	struct digest *digest = walk->digest;
	struct found_function *found;
	int err;

	if (array__push(&digest->lasting, digest->calls.nr) ||
	    array__push(&digest->calls,
			(struct call){ entry, return_address, position, STILL_OPEN, walk->call,
				       walk->depth + 1, digest->lasting.nr }))
		return -ENOMEM;
	walk->call = digest->calls.nr - 1;
	walk->depth++;
	if (product == CALLS_ONLY)
		return 0;
	if (array__push(&digester->callers, (struct caller){ walk->extent, walk->function,
							     digest->changes.nr, walk->node }))
		return -ENOMEM;
	if (product == WITH_NODES && take_shortcut(walk, entry, CS_ETM_ARRIVAL_CALL, position))
		return 0;
	err = function_finder__find(digester->finder, walk->view, entry, &found);
	return err ?: enter(walk, found, CS_ETM_ARRIVAL_CALL, position, product);
}

INLINE int close_call(struct walk *walk, struct call *call, uint32_t position, enum product product)
{
	struct digester *digester = walk->digester;
	struct digest *digest = walk->digest;
	const struct caller *caller =
		product == CALLS_ONLY ? NULL : array__last(&digester->callers);

	call->end = position;
	digest->lasting.nr = call->lasting;
	walk->call = call->caller;
	walk->depth--;
	if (!caller)
		return 0;
	digester->callers.nr--;
	walk->extent = caller->extent;
	walk->function = caller->function;
	if (product == WITH_NODES) {
		count_up_to(walk, position);
		walk->node = caller->node;
	} else if (position - call->begin < digester->shortest) {
		digest->changes.nr = caller->changes;
	} else {
		return array__push(&digest->changes,
				   (struct change){ NULL, position, walk->depth, 0 });
	}
	return 0;
}

/* Control has left the extent for @address, by a jump with @flags or by none. */
INLINE int move(struct walk *walk, uint32_t flags, uint64_t address, uint32_t position,
		enum product product)
{
	struct found_function *found;
	int err;

	if (product == WITH_NODES &&
	    take_shortcut(walk, address, CS_ETM_ARRIVAL_TAIL_CALL, position))
		return 0;
	err = function_finder__find(walk->digester->finder, walk->view, address, &found);
	if (err)
		return err;
	if (unlikely(found_function__goes_on(found, walk->function))) {
		walk->extent = found->extent;
		return 0;
	}
	if (unlikely(found->inside) && (flags & CS_ETM_FLAG_INDIRECT))
		return IRREGULAR;
	return enter(walk, found, CS_ETM_ARRIVAL_TAIL_CALL, position, product);
}

/* Follows the branch that ends @from. Only an indirect one can be IRREGULAR. */
INLINE int cross(struct walk *walk, const struct range *from, uint64_t bias, uint64_t to,
		 uint32_t position, enum product product)
{
	uint32_t flags = from->flags;

	if ((flags & CS_ETM_FLAG_RETURN) ||
	    unlikely(jump_may_return(flags, from->isa) && !(flags & CS_ETM_FLAG_CALL))) {
		struct call *call;

		if (unlikely(walk->call == NO_CALL || (flags & EXCEPTION_FLAGS)))
			return IRREGULAR;
		call = &walk->digest->calls.items[walk->call];
		if (likely(call->return_address == to)) {
			if (close_call(walk, call, position, product))
				return -ENOMEM;
			flags = 0;
		} else if (flags & (CS_ETM_FLAG_RETURN | CS_ETM_FLAG_LINK_REGISTER)) {
			return IRREGULAR;
		}
	} else if (flags & CS_ETM_FLAG_CALL) {
		return open_call(walk, from->end + bias, to, position, product);
	}
	if (product == CALLS_ONLY || likely(extent__holds(&walk->extent, to)))
		return 0;
	return move(walk, flags, to, position, product);
}

/* Hand-written code can run on into the next function. */
static int run_past_extent(struct walk *walk, struct range range, uint32_t position,
			   enum product product)
{
	uint64_t address = range.start;
	int err = 0;

	while (!err && (address = extent__exit(&walk->extent, &range, address)) < range.end)
		err = move(walk, 0, address, position + (address - range.start) / 4, product);
	return err;
}

/* For ranges with no call or return between them, of which some lie outside the extent. */
static int walk_ranges(struct walk *walk, const struct range *const *ranges, uint32_t nr,
		       uint64_t bias, uint32_t position, enum product product)
{
	int err = 0;

	for (uint32_t i = 0; i < nr && !err; i++) {
		struct range range = range__biased(ranges[i], bias);

		if (!extent__holds(&walk->extent, range.start))
			err = move(walk, 0, range.start, position, product);
		if (!err && range.end > walk->extent.end)
			err = run_past_extent(walk, range, position, product);
		position += range.count;
	}
	return err;
}

INLINE bool strays(const struct walk *walk, uint64_t low, uint64_t high, enum product product)
{
	return product != CALLS_ONLY && (low < walk->extent.start || high > walk->extent.end);
}

/* The only indirect branches inside a step are the returns from its own calls. */
INLINE int walk_legs(struct walk *walk, const struct step *step, uint64_t bias, uint32_t position,
		     enum product product)
{
	const struct leg *leg = step__legs(step), *last = leg + step->nr_legs - 1;

	for (;; leg++) {
		int err = 0;

		if (unlikely(strays(walk, leg->low + bias, leg->high + bias, product)))
			err = walk_ranges(walk, step->ranges + leg->first, leg->nr_ranges, bias,
					  position, product);
		if (err || leg == last)
			return err;
		position += leg->instructions;
		if (leg->calls)
			err = open_call(walk, leg->end + bias, leg[1].start + bias, position,
					product);
		else
			err = close_call(walk, &walk->digest->calls.items[walk->call], position,
					 product);
		if (err)
			return err;
	}
}

/* Walks until something is irregular, and leaves the rest in @sequence. */
INLINE int walk_entries(struct walk *walk, const struct batch *batch, struct sequence *sequence,
			enum product product)
{
	const struct log_entry *entry = batch->log.items + sequence->first;
	const struct log_entry *end = batch->log.items + sequence->end;
	uint32_t position = log__before(batch, sequence->first).instructions;
	const char *arena = batch->arena;
	const struct step *step = arena__step(arena, log_entry__step(entry));
	uint64_t bias = log_entry__bias(entry);
	int err = 0;

	while (!err) {
		const struct range *last = &step->last;
		uint64_t last_bias = bias;

		if (end - entry > PREFETCH_DISTANCE) {
			const struct step *ahead =
				arena__step(arena, log_entry__step(entry + PREFETCH_DISTANCE));

			__builtin_prefetch(&ahead->start);
			__builtin_prefetch((const void *)ahead->ranges);
		}
		if (step->nr_legs)
			err = walk_legs(walk, step, bias, position, product);
		else if (unlikely(strays(walk, step->low + bias, step->high + bias, product)))
			err = walk_ranges(walk, step->ranges, step->nr_ranges, bias, position,
					  product);
		position = entry->instructions;
		if (++entry == end || err)
			break;
		step = arena__step(arena, log_entry__step(entry));
		bias = log_entry__bias(entry);
		err = cross(walk, last, last_bias, step->start + bias, position, product);
	}
	sequence->first = entry - batch->log.items;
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
	walk->depth = 0;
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

/* Where there are nodes, the only changes are into the functions that are left running. */
static int add_last_changes(struct walk *walk, uint32_t position)
{
	for (uint32_t depth = 0; depth <= walk->depth; depth++) {
		uint32_t node = depth < walk->depth ? walk->digester->callers.items[depth].node :
						      walk->node;
		struct cs_etm_function *function = walk->digest->nodes.items[node].function;

		if (function && array__push(&walk->digest->changes,
					    (struct change){ function, position, depth, 0 }))
			return -ENOMEM;
	}
	return 0;
}

static int end_section(struct walk *walk, const struct batch *batch, uint32_t entry)
{
	uint32_t position = log__before(batch, entry).instructions;
	struct digest *digest = walk->digest;

	if (walk->digester->counts) {
		count_up_to(walk, position);
		if (add_last_changes(walk, position - 1))
			return -ENOMEM;
	}
	drop_repeated_sites(digest, walk->start.lasting);
	return array__push(
		&digest->sections,
		(struct section){ entry, digest->calls.nr, digest->lasting.nr, digest->nodes.nr });
}

/* Digests one section, and leaves the rest of the sequence in @sequence. */
static int digest_section(struct walk *walk, const struct batch *batch, struct sequence *sequence)
{
	int err = begin_section(walk, batch__start(batch, sequence->first),
				log__before(batch, sequence->first).instructions);

	if (err)
		return err;
	if (!walk->digester->finder)
		err = walk_entries(walk, batch, sequence, CALLS_ONLY);
	else if (walk->digester->counts)
		err = walk_entries(walk, batch, sequence, WITH_NODES);
	else
		err = walk_entries(walk, batch, sequence, WITH_CHANGES);
	return err < 0 ? err : end_section(walk, batch, sequence->first);
}

int digester__digest(struct digester *digester, struct batch *batch)
{
	struct digest *digest = &container_of(batch, struct digested_batch, batch)->digest;
	struct walk walk = { .digester = digester, .digest = digest };
	int err = 0;

	digest->sections.nr = digest->calls.nr = digest->lasting.nr = 0;
	digest->changes.nr = digest->nodes.nr = 0;
	if (digester->counts && !digester->shortcuts) {
		digester->shortcuts = zalloc_lines(sizeof(*digester->shortcuts));
		if (!digester->shortcuts)
			return -ENOMEM;
	}
	array_for_each(packet, &batch->packets) {
		struct sequence sequence = packet->sequence;

		if (packet->type != PACKET_SEQUENCE)
			continue;
		walk.view = packet->sequence_view;
		while (!err && sequence.first < sequence.end)
			err = digest_section(&walk, batch, &sequence);
	}
	if (digester->counts)
		digester->shortcuts->nodes_before += digest->nodes.nr;
	return err;
}

void digester__free(struct digester *digester)
{
	array__free(&digester->callers);
	free(digester->shortcuts);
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
	array__free(&whole->digest.changes);
	array__free(&whole->digest.nodes);
	free(whole);
}
