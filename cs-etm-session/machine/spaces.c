// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/spaces.h"

#define VIEW_INDEX(view) ((view) & (BIT(VIEW_INDEX_BITS) - 1))
#define OPEN_ENDED UINT32_MAX

/* What a view's count of earlier ones is when there are too many: of its own program, or not. */
#define MANY_EARLIER_VIEWS (MAX_EARLIER_VIEWS + 1)
#define MANY_EARLIER_PROGRAMS (MAX_EARLIER_VIEWS + 2)

/* A span stays within a region of this size, so that few mappings need be looked at to bound it. */
#define REGION_SIZE BIT(20)

/* The life of a process between two execs. It starts with what its parent had at the fork. */
struct space {
	struct mappings mappings;
	uint32_t program;
	uint32_t first_view; /* its place in its history */
	bool guest;
};

struct search {
	struct mapping_filter filter;
	uint64_t address, start, end; /* the bounds narrow as it goes */
	bool patches;
	const struct mapping *found;
};

static bool visit_view(const struct view *view, struct search *search, uint64_t start, uint64_t end,
		       bool (*visit)(struct mapping_filter *filter, const struct mapping *mapping))
{
	search->filter.limit = view->limit;
	search->filter.visit = visit;
	return view->space &&
	       mappings__visit(view->space->mappings.root, start, end, &search->filter);
}

static bool keep_topmost(struct mapping_filter *filter, const struct mapping *mapping)
{
	struct search *search = container_of(filter, struct search, filter);

	if (mapping->binary || search->patches) {
		search->found = mapping;
		filter->floor = mapping->rank;
	}
	return false;
}

static bool narrow_bounds(struct mapping_filter *filter, const struct mapping *mapping)
{
	struct search *search = container_of(filter, struct search, filter);

	if (mapping->start > search->address)
		search->end = min_u64(search->end, mapping->start);
	else
		search->start = max_u64(search->start, mapping->end);
	return false;
}

/* Here @found is the new mapping. Memory with no file never had code that could be read. */
static bool is_replaced(struct mapping_filter *filter, const struct mapping *mapping)
{
	struct search *search = container_of(filter, struct search, filter);

	return !mapping__same_code(mapping, search->found) &&
	       !(mapping->binary && mapping->binary->info.anonymous);
}

static const struct mapping *topmost(const struct view *view, uint64_t address, bool patches)
{
	struct search search = { .patches = patches };

	visit_view(view, &search, address, address + 1, keep_topmost);
	return search.found;
}

static struct view *current(const struct spaces *spaces, const struct history *history)
{
	return &spaces->views.items[history->views.nr ? *array__last(&history->views) : 0];
}

static int add_view(struct spaces *spaces, struct history *history, uint64_t time,
		    struct space *space)
{
	struct view *last = current(spaces, history);
	struct view view = { .space = space,
			     .limit = OPEN_ENDED,
			     .previous = last - spaces->views.items,
			     .since = max_u64(time, last->since) };

	if (spaces->views.nr >= BIT(VIEW_INDEX_BITS))
		return -E2BIG;
	last->limit = spaces->version + 1;
	return array__push(&spaces->views, view) ?:
						   array__push(&history->views, spaces->views.nr - 1);
}

int spaces__start(struct spaces *spaces, struct history *history, uint64_t time,
		  const struct history *parent)
{
	struct space *inherited = parent ? current(spaces, parent)->space : NULL;
	struct space *space = calloc(1, sizeof(*space));

	if (!space || array__push(&spaces->all, space)) {
		free(space);
		return -ENOMEM;
	}
	space->first_view = history->views.nr;
	space->guest = history->guest;
	space->program = history == &spaces->kernel || history->guest ? 0 : spaces->all.nr;
	if (inherited)
		space->mappings = mappings__fork(&inherited->mappings, &spaces->pool);
	return add_view(spaces, history, time, space);
}

int spaces__init(struct spaces *spaces)
{
	spaces->guest.guest = true;
	if (array__push(&spaces->views, (struct view){}))
		return -ENOMEM;
	return spaces__start(spaces, &spaces->kernel, 0, NULL) ?:
		       spaces__start(spaces, &spaces->guest, 0, NULL);
}

void spaces__free(struct spaces *spaces)
{
	array_for_each(space, &spaces->all)
		free(*space);
	mapping_pool__free(&spaces->pool);
	array__free(&spaces->all);
	array__free(&spaces->views);
	array__free(&spaces->kernel.views);
	array__free(&spaces->guest.views);
}

static int insert(struct spaces *spaces, struct space *space, const struct mapping *like,
		  const uint8_t *patch, bool always_there)
{
	struct mapping mapping = *like;

	if (spaces->version + 1 == OPEN_ENDED)
		return -E2BIG;
	mapping.rank = ++spaces->version;
	mapping.born = always_there ? 0 : mapping.rank;
	return mappings__insert(&space->mappings, &spaces->pool, &mapping, patch);
}

static int lay_over(struct spaces *spaces, struct history *history, uint64_t time,
		    const struct mapping *mapping, const uint8_t *patch)
{
	struct search search = { .found = mapping };
	struct view *view = current(spaces, history);
	struct space *space = view->space;
	const struct mapping *below;
	int err = 0;

	if (mapping->end <= mapping->start)
		return 0;
	if (visit_view(view, &search, mapping->start, mapping->end, is_replaced)) {
		if (time > view->since || history->lag)
			err = add_view(spaces, history, time, space);
	} else {
		below = topmost(view, mapping->start, true);
		if (below && mapping__same_code(below, mapping) && below->end >= mapping->end)
			return 0;
	}
	return err ?: insert(spaces, space, mapping, patch, false);
}

int spaces__map(struct spaces *spaces, struct history *history, uint64_t time, uint64_t start,
		uint64_t size, uint64_t offset, struct binary *binary)
{
	struct mapping mapping = { .start = start, .offset = offset, .binary = binary };

	mapping.end = start + min_u64(size, UINT64_MAX - max_u64(start, offset));
	return lay_over(spaces, history, time, &mapping, NULL);
}

int spaces__add_alias(struct spaces *spaces, uint64_t start, uint64_t size, uint64_t offset,
		      struct binary *binary)
{
	struct mapping mapping = { .start = start, .offset = offset, .binary = binary };

	mapping.end = start + min_u64(size, UINT64_MAX - max_u64(start, offset));
	return insert(spaces, current(spaces, &spaces->kernel)->space, &mapping, NULL, true);
}

int spaces__poke(struct spaces *spaces, uint64_t time, uint64_t address, const uint8_t *old,
		 size_t old_size, const uint8_t *new, size_t new_size)
{
	const struct view *view = current(spaces, &spaces->kernel);
	const struct mapping *below = topmost(view, address, true);
	struct mapping before = { .start = address, .end = address + old_size };
	struct mapping after = { .start = address, .end = address + new_size };
	int err = 0;

	/* A live /proc/kcore has the new bytes, even for trace from before the change. */
	if (before.end > address && below && below->binary)
		err = insert(spaces, view->space, &before, old, true);
	return err ?: lay_over(spaces, &spaces->kernel, time, &after, new);
}

/* How many views of @history have started by @time. The first counts as always there. */
static size_t started_by(const struct spaces *spaces, const struct history *history, uint64_t time)
{
	const struct view *all = spaces->views.items;

	return max_u64(array__count_leading(index, &history->views, all[*index].since <= time), 1);
}

uint32_t spaces__view(const struct spaces *spaces, const struct history *history, uint64_t begin,
		      uint64_t end)
{
	const struct view *all = spaces->views.items;
	size_t first, last, earlier;

	if (!history || !history->views.nr)
		return 0;
	begin = min_u64(begin, end);
	last = started_by(spaces, history, end) - 1;
	first = begin == end ? last : started_by(spaces, history, begin) - 1;
	/* An exec's time is sure. */
	if (history->lag)
		first = max_u64(all[history->views.items[first]].space->first_view,
				started_by(spaces, history, begin - min_u64(begin, history->lag)) -
					1);
	earlier = last - first;
	if (earlier > MAX_EARLIER_VIEWS) {
		const struct view *oldest = &all[history->views.items[last - MAX_EARLIER_VIEWS]];

		earlier = first < oldest->space->first_view ? MANY_EARLIER_PROGRAMS :
							      MANY_EARLIER_VIEWS;
	}
	return history->views.items[last] | earlier << VIEW_INDEX_BITS;
}

/* Callers of the library may pass any number. */
static const struct view *view_at(const struct spaces *spaces, uint32_t view)
{
	return &spaces->views.items[VIEW_INDEX(view) < spaces->views.nr ? VIEW_INDEX(view) : 0];
}

int spaces__add_variant(struct spaces *spaces, uint32_t base, uint32_t setting, uint32_t previous,
			uint32_t *view)
{
	struct view variant = *view_at(spaces, base);

	variant.setting = setting;
	variant.previous = previous;
	*view = spaces->views.nr;
	return *view >= BIT(VIEW_INDEX_BITS) ? -E2BIG : array__push(&spaces->views, variant);
}

uint32_t spaces__setting(const struct spaces *spaces, uint32_t view)
{
	return view_at(spaces, view)->setting;
}

bool spaces__candidate(const struct spaces *spaces, uint32_t view, unsigned int age, uint64_t time,
		       struct candidate *candidate)
{
	const struct view *in = view_at(spaces, view);
	unsigned int earlier = view__nr_earlier(view);
	uint32_t found;

	if (age > min_u64(earlier, MANY_EARLIER_VIEWS))
		return false;
	for (unsigned int left = min_u64(age, MAX_EARLIER_VIEWS); left; left--)
		in = view_at(spaces, in->previous);
	found = (in - spaces->views.items) | (view & VIEW_IN_DOUBT);
	if (age == MANY_EARLIER_VIEWS)
		found = (earlier == MANY_EARLIER_PROGRAMS ? 0 : found) | VIEW_UNCHANGED;
	*candidate = (struct candidate){ found, found | VIEW_IN_DOUBT, in->likely_since > time };
	return true;
}

uint32_t spaces__program(const struct spaces *spaces, uint32_t view)
{
	const struct space *space = view_at(spaces, view)->space;

	return space ? space->program : 0;
}

bool spaces__starts_program(const struct spaces *spaces, uint32_t view)
{
	return spaces__program(spaces, view) !=
	       spaces__program(spaces, view_at(spaces, view)->previous);
}

bool spaces__is_guest(const struct spaces *spaces, uint32_t view)
{
	const struct space *space = view_at(spaces, view)->space;

	return space && space->guest;
}

const struct mapping *spaces__find(const struct spaces *spaces, uint32_t view, uint64_t address,
				   struct code_span *span)
{
	const struct view *in = view_at(spaces, view);
	struct search search = { .address = address, .found = topmost(in, address, span) };
	bool fell_back = !search.found;

	for (uint32_t left = view__nr_earlier(view); left && !search.found; left--) {
		in = view_at(spaces, in->previous);
		search.found = topmost(in, address, span);
	}
	/* Some protocols do not tell the kernel from a program. */
	if (!search.found && !spaces__is_guest(spaces, view)) {
		in = current(spaces, &spaces->kernel);
		search.found = topmost(in, address, span);
	}
	if (!search.found || !span)
		return search.found;

	search.start = max_u64(search.found->start, address & ~(REGION_SIZE - 1));
	search.end = min_u64(search.found->end - 1, address | (REGION_SIZE - 1)) + 1;
	search.filter.floor = search.found->rank;
	visit_view(in, &search, search.start, search.end, narrow_bounds);
	if (fell_back) {
		/* Whatever the latest view has nearby comes first. */
		search.filter.floor = 0;
		visit_view(view_at(spaces, view), &search, search.start, search.end, narrow_bounds);
	}
	span->start = search.start;
	span->end = search.end;
	return search.found;
}

static bool exclude_replaced(struct mapping_filter *filter, const struct mapping *mapping)
{
	struct search *search = container_of(filter, struct search, filter);

	if (!is_replaced(filter, mapping))
		return false;
	if (mapping->start <= search->address && search->address < mapping->end)
		return true;
	return narrow_bounds(filter, mapping);
}

bool spaces__was_replaced(const struct spaces *spaces, uint32_t view, uint64_t address,
			  struct code_span *span)
{
	const struct view *in = view_at(spaces, view);
	struct search search = { .address = address,
				 .start = span->start,
				 .end = span->end,
				 .found = topmost(in, address, true) };

	if (!in->space ||
	    (search.found && visit_view(in, &search, search.start, search.end, exclude_replaced)))
		return true;
	span->start = search.start;
	span->end = search.end;
	return false;
}

bool spaces__in_doubt(const struct spaces *spaces, uint32_t view, uint64_t address)
{
	struct code_span span = { address, address + 1, NULL };
	const struct view *in = view_at(spaces, view), *newer = in;
	const struct mapping *used = NULL;
	struct candidate rest;

	if (!view__nr_earlier(view) || (view & VIEW_IN_DOUBT))
		return view & VIEW_IN_DOUBT;
	for (unsigned int age = 0; age <= min_u64(view__nr_earlier(view), MAX_EARLIER_VIEWS);
	     age++) {
		const struct mapping *mapping = topmost(in, address, true);

		if (used && mapping && !mapping__same_code(used, mapping))
			return true;
		/* No trial has looked ahead, and a stretch can go anywhere in its program. */
		if (age && in->space == newer->space && in->space->program)
			return true;
		newer = in;
		used = used ?: mapping;
		in = view_at(spaces, in->previous);
	}
	return spaces__candidate(spaces, view, MANY_EARLIER_VIEWS, 0, &rest) &&
	       spaces__was_replaced(spaces, rest.view, address, &span);
}
