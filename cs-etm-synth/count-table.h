/* SPDX-License-Identifier: GPL-2.0 */
/* Counts by a pair of addresses. */
#ifndef CS_ETM_SYNTH_COUNT_TABLE_H
#define CS_ETM_SYNTH_COUNT_TABLE_H

#include "cs-etm-base/array.h"

struct count_key {
	uint64_t from, to, views;
};

struct count_entry {
	struct count_key key;
	uint64_t count;	 /* modulo 2^64, so that what one thread counted another can take back */
	uint32_t detail; /* a branch's flags, or a run's instructions */
};

typedef ARRAY(struct count_entry) count_array;

/* A zeroed one is empty. Only its index is sparse, since touching new memory is most of the cost. */
struct count_table {
	count_array entries;
	uint32_t *index; /* by hash: 1 + the place of an entry, or 0 */
	size_t index_size;
};

static inline struct count_key count_key(uint64_t from, uint32_t from_view, uint64_t to,
					 uint32_t to_view)
{
	return (struct count_key){ from, to, (uint64_t)to_view << 32 | from_view };
}

/* All return 0 or -ENOMEM. The last frees @from. */
int count_table__add(struct count_table *table, struct count_key key, uint32_t detail,
		     uint64_t count);
int count_table__add_all(struct count_table *table, const count_array *entries);
int count_table__move(struct count_table *to, struct count_table *from);

void count_table__free(struct count_table *table);

#endif
