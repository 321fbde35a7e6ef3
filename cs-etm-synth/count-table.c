// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-synth/count-table.h"

#define FIRST_INDEX_SIZE 4096

/* Where the index has @key, or would. */
static uint32_t *probe(const struct count_table *table, struct count_key key)
{
	size_t i = hash_pair(key.from ^ key.views << 24 ^ key.views >> 40, key.to) >>
		   (64 - __builtin_ctzll(table->index_size));

	while (table->index[i] &&
	       memcmp(&table->entries.items[table->index[i] - 1].key, &key, sizeof(key)))
		i = (i + 1) & (table->index_size - 1);
	return &table->index[i];
}

static int grow_index(struct count_table *table)
{
	size_t size = max_u64(4 * table->index_size, FIRST_INDEX_SIZE);
	uint32_t *index = calloc_table(size, sizeof(*index));

	if (!index)
		return -ENOMEM;
	free(table->index);
	table->index = index;
	table->index_size = size;
	for (size_t i = 0; i < table->entries.nr; i++)
		*probe(table, table->entries.items[i].key) = i + 1;
	return 0;
}

int count_table__add(struct count_table *table, struct count_key key, uint32_t detail,
		     uint64_t count)
{
	uint32_t *place;

	if (2 * table->entries.nr >= table->index_size && grow_index(table))
		return -ENOMEM;
	place = probe(table, key);
	if (!*place) {
		if (array__push(&table->entries, (struct count_entry){ key, 0, detail }))
			return -ENOMEM;
		*place = table->entries.nr;
	}
	table->entries.items[*place - 1].count += count;
	return 0;
}

int count_table__add_all(struct count_table *table, const count_array *entries)
{
	array_for_each(entry, entries)
		if (count_table__add(table, entry->key, entry->detail, entry->count))
			return -ENOMEM;
	return 0;
}

int count_table__move(struct count_table *to, struct count_table *from)
{
	int err;

	if (to->entries.nr < from->entries.nr)
		swap(*to, *from);
	err = count_table__add_all(to, &from->entries);
	count_table__free(from);
	return err;
}

void count_table__free(struct count_table *table)
{
	array__free(&table->entries);
	free(table->index);
	*table = (struct count_table){};
}
