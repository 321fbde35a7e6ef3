/* SPDX-License-Identifier: GPL-2.0 */
/* Hash maps, by a pair of words or by a string. A zeroed one is empty; nothing is ever removed. */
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

	bigger.entries = calloc_table(bigger.room, sizeof(*bigger.entries));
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

/* Declares @entry, a pointer to each entry in turn, in no particular order. */
#define map_for_each(entry, map) \
	for (__auto_type(entry) = map__next(map, NULL); (entry); (entry) = map__next(map, entry))

static inline struct map_entry *map__next(const struct map *map, const struct map_entry *entry)
{
	for (size_t i = entry ? entry - map->entries + 1 : 0; i < map->room; i++)
		if (map->entries[i].used)
			return &map->entries[i];
	return NULL;
}

/* A map whose keys are strings, or any other bytes. It owns copies of them, and no entry moves. */
struct key_map {
	struct map by_hash; /* of a key and a serial number, for those that collide */
};

struct key_entry {
	union {
		uint64_t value;
		void *pointer;
	};
	size_t size;
	char key[]; /* a NUL follows it */
};

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
	uint64_t hash = 0xcbf29ce484222325ull;

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3ull;
	return hash;
}

static inline struct key_entry *key_map__probe(const struct key_map *map, const void *key,
					       size_t size, uint64_t hash, uint64_t *serial)
{
	const struct map_entry *slot;

	for (*serial = 0; (slot = map__find(&map->by_hash, hash, *serial)); ++*serial) {
		struct key_entry *entry = slot->pointer;

		if (entry->size == size && !memcmp(entry->key, key, size))
			return entry;
	}
	return NULL;
}

/* NULL if the key is absent. */
static inline struct key_entry *key_map__find(const struct key_map *map, const void *key,
					      size_t size)
{
	uint64_t serial;

	return key_map__probe(map, key, size, hash_bytes(key, size), &serial);
}

/* The key's entry, made with the value 0 if need be. NULL: no memory. */
static inline struct key_entry *key_map__insert(struct key_map *map, const void *key, size_t size)
{
	uint64_t hash = hash_bytes(key, size), serial;
	struct key_entry *entry = key_map__probe(map, key, size, hash, &serial);
	struct map_entry *slot;

	if (entry)
		return entry;
	entry = calloc(1, sizeof(*entry) + size + 1);
	slot = entry ? map__insert(&map->by_hash, hash, serial) : NULL;
	if (!slot) {
		free(entry);
		return NULL;
	}
	entry->size = size;
	memcpy(entry->key, key, size);
	slot->pointer = entry;
	return entry;
}

static inline struct key_entry *key_map__find_string(const struct key_map *map, const char *text)
{
	return key_map__find(map, text, strlen(text));
}

static inline struct key_entry *key_map__insert_string(struct key_map *map, const char *text)
{
	return key_map__insert(map, text, strlen(text));
}

/* @free_pointer, unless NULL, is given each entry's pointer. */
static inline void key_map__free(struct key_map *map, void (*free_pointer)(void *pointer))
{
	map_for_each(slot, &map->by_hash) {
		if (free_pointer)
			free_pointer(((struct key_entry *)slot->pointer)->pointer);
		free(slot->pointer);
	}
	map__free(&map->by_hash);
}

#endif
