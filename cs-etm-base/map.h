/* SPDX-License-Identifier: GPL-2.0 */
/* A hash map from a pair of words to a word. A zeroed one is empty; nothing is ever removed. */
#ifndef CS_ETM_BASE_MAP_H
#define CS_ETM_BASE_MAP_H

#include "cs-etm-base/base.h"

struct map_entry {
	uint64_t a, b;
	union {
		uint64_t value;
		void *pointer;
	};
	bool used;
};

/* To visit the entries, look at each of the @room that is @used. */
struct map {
	struct map_entry *entries;
	size_t nr, room;
};

static inline struct map_entry *map__slot(const struct map *map, uint64_t a, uint64_t b)
{
	size_t i = hash_pair(a, b) >> (64 - __builtin_ctzll(map->room));

	while (map->entries[i].used && (map->entries[i].a != a || map->entries[i].b != b))
		i = (i + 1) & (map->room - 1);
	return &map->entries[i];
}

/* NULL if the key is absent. */
static inline struct map_entry *map__find(const struct map *map, uint64_t a, uint64_t b)
{
	struct map_entry *entry = map->room ? map__slot(map, a, b) : NULL;

	return entry && entry->used ? entry : NULL;
}

static inline int map__grow(struct map *map)
{
	struct map bigger = { .nr = map->nr, .room = map->room ? 2 * map->room : 16 };

	bigger.entries = calloc(bigger.room, sizeof(*bigger.entries));
	if (!bigger.entries)
		return -ENOMEM;
	for (size_t i = 0; i < map->room; i++)
		if (map->entries[i].used)
			*map__slot(&bigger, map->entries[i].a, map->entries[i].b) = map->entries[i];
	free(map->entries);
	*map = bigger;
	return 0;
}

/* The key's entry, made with the value 0 if need be; valid until the next call. NULL: no memory. */
static inline struct map_entry *map__insert(struct map *map, uint64_t a, uint64_t b)
{
	struct map_entry *entry;

	if (2 * map->nr >= map->room && map__grow(map))
		return NULL;
	entry = map__slot(map, a, b);
	if (!entry->used) {
		*entry = (struct map_entry){ .a = a, .b = b, .used = true };
		map->nr++;
	}
	return entry;
}

static inline void map__free(struct map *map)
{
	free(map->entries);
	*map = (struct map){};
}

/* A word to key a string by. Strings that collide can be told apart by a serial number as @b. */
static inline uint64_t hash_string(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325ull;

	for (; *text; text++)
		hash = (hash ^ (uint8_t)*text) * 0x100000001b3ull;
	return hash;
}

#endif
