// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-synth/calls/functions.h"

#define PLT_HEADER_SIZE 32

struct cs_etm_function_list *function_list__new(const struct cs_etm_binary *binary)
{
	struct cs_etm_function_list *list = calloc(1, sizeof(*list));

	if (list) {
		list->unknown = (struct cs_etm_function){ .binary = binary,
							  .kind = CS_ETM_FUNCTION_UNKNOWN };
		pthread_mutex_init(&list->lock, NULL);
	}
	return list;
}

void function_list__delete(struct cs_etm_function_list *list)
{
	if (!list)
		return;
	map_for_each(entry, &list->nameless)
		free(entry->pointer);
	map__free(&list->nameless);
	array__free(&list->all);
	pthread_mutex_destroy(&list->lock);
	free(list);
}

int cs_etm_function_list__add(struct cs_etm_function_list *list, uint64_t offset, uint64_t size,
			      const char *name, enum cs_etm_function_kind kind)
{
	struct listed_function listed = {
		.extent = { .start = offset, .end = offset + size },
		.function = { .binary = list->unknown.binary,
			      .name = name,
			      .offset = offset,
			      .kind = kind },
	};

	if (!name || listed.extent.end <= offset || !function__is_named(&listed.function))
		return -EINVAL;
	return array__push(&list->all, listed);
}

static int by_start(const void *left, const void *right)
{
	const struct listed_function *a = left, *b = right;

	return compare_u64(a->extent.start, b->extent.start) ?:
		       strcmp(a->function.name, b->function.name);
}

/* The length of the name of the function that @name is a cold part of, or 0. */
static size_t hot_length(const char *name)
{
	const char *cold = strstr(name, ".cold");

	return cold ? cold - name : 0;
}

/* Static functions of one name become one, since their cold parts cannot be told apart. */
static int join_cold_parts(struct cs_etm_function_list *list)
{
	struct key_map split = {};
	int err = 0;

	array_for_each(each, &list->all) {
		size_t length = hot_length(each->function.name);

		if (length && !key_map__insert(&split, each->function.name, length))
			err = -ENOMEM;
	}
	for (int cold = 0; cold < 2 && split.by_hash.nr; cold++) {
		array_for_each(each, &list->all) {
			const char *name = each->function.name;
			struct key_entry *entry =
				key_map__find(&split, name, cold ? hot_length(name) : strlen(name));

			if (entry && !cold && !entry->pointer)
				entry->pointer = &each->function;
			if (entry && entry->pointer)
				each->extent.function = entry->pointer;
		}
	}
	key_map__free(&split, NULL);
	return err;
}

/* The header lies just before the first stub. */
static int add_plt_header(struct cs_etm_function_list *list)
{
	uint64_t free_from = 0;

	array_for_each(each, &list->all) {
		uint64_t start = each->extent.start;

		if (each->function.kind == CS_ETM_FUNCTION_STUB &&
		    start >= free_from + PLT_HEADER_SIZE)
			return cs_etm_function_list__add(list, start - PLT_HEADER_SIZE,
							 PLT_HEADER_SIZE, "", CS_ETM_FUNCTION_STUB);
		free_from = each->extent.end;
	}
	return 0;
}

int function_list__seal(struct cs_etm_function_list *list)
{
	size_t nr = list->all.nr;

	array__sort(&list->all, by_start);
	if (add_plt_header(list))
		return -ENOMEM;
	if (list->all.nr > nr)
		array__sort(&list->all, by_start);
	array_for_each(each, &list->all) {
		each->extent.function = &each->function;
		if (each != array__last(&list->all))
			each->extent.end = min_u64(each->extent.end, each[1].extent.start);
	}
	return join_cold_parts(list);
}

/* The function around @offset, or else the room between two. */
static struct extent find_extent(struct cs_etm_function_list *list, uint64_t offset)
{
	size_t nr = array__count_leading(each, &list->all, each->extent.start <= offset);
	struct extent between = { 0, UINT64_MAX, &list->unknown };

	if (nr && offset < list->all.items[nr - 1].extent.end)
		return list->all.items[nr - 1].extent;
	if (nr)
		between.start = list->all.items[nr - 1].extent.end;
	if (nr < list->all.nr)
		between.end = list->all.items[nr].extent.start;
	return between;
}

int function_finder__look_up(struct function_finder *finder, uint32_t view, uint64_t address,
			     struct found_function **found)
{
	struct mapped_functions *mapped = &finder->last;
	struct extent extent;
	uint64_t offset;
	bool inside;

	if (!finder->cache)
		finder->cache = zalloc_lines(BIT(FINDER_CACHE_BITS) * sizeof(*finder->cache));
	if (!finder->cache)
		return -ENOMEM;
	if (view != finder->last_view || address < mapped->start || address >= mapped->end) {
		int err = finder->locate(finder, view, address, mapped);

		if (err)
			return err;
		finder->last_view = view;
	}
	offset = address - mapped->start + mapped->offset;
	extent = find_extent(mapped->list, offset);
	inside = function__is_named(extent.function) && offset != extent.start;
	extent.start = address - min_u64(offset - extent.start, address - mapped->start);
	extent.end = address + min_u64(extent.end - offset, mapped->end - address);
	*found = &finder->cache[function_finder__index(view, address)];
	**found = (struct found_function){
		.extent = extent,
		.entered = function__is_named(extent.function) ? extent.function : NULL,
		.list = mapped->list,
		.address = address,
		.offset = offset,
		.view = view,
		.kind = extent.function->kind,
		.inside = inside,
	};
	return 0;
}

struct cs_etm_function *found_function__enter(struct found_function *found)
{
	struct cs_etm_function_list *list = found->list;
	struct map_entry *entry;

	if (likely(found->entered))
		return found->entered;
	pthread_mutex_lock(&list->lock);
	entry = map__insert(&list->nameless, found->offset, 0);
	if (entry && !entry->pointer) {
		entry->pointer = found->entered = malloc(sizeof(*found->entered));
		if (found->entered)
			*found->entered =
				(struct cs_etm_function){ .binary = list->unknown.binary,
							  .offset = found->offset,
							  .kind = CS_ETM_FUNCTION_NAMELESS };
	}
	found->entered = entry ? entry->pointer : NULL;
	pthread_mutex_unlock(&list->lock);
	return found->entered;
}

void function_finder__clear(struct function_finder *finder)
{
	free(finder->cache);
	*finder = (struct function_finder){ .locate = finder->locate };
}
