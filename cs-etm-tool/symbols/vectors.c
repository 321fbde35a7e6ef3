// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/symbols/vectors.h"

#include <stdio.h>

#include "cs-etm-input/kernel/a64.h"

#define MAX_VECTORS_SIZE (4 * VECTORS_SIZE) /* a table for each defence against Spectre */

static bool is_vector_table(const char *name)
{
	return !strcmp(name, "vectors") || !strcmp(name, "tramp_vectors") ||
	       !strcmp(name, "__bp_harden_el1_vectors");
}

/* Replaces the candidate at @index with one for each vector, named as the kernel names its handlers. */
static int symbol_list__split_vectors(struct symbol_list *list, size_t index)
{
	static const char *const origins[] = { "el1t_64", "el1h_64", "el0t_64", "el0t_32" };
	static const char *const causes[] = { "sync", "irq", "fiq", "error" };
	struct candidate table = list->candidates.items[index];
	uint64_t end = min_u64(table.limit, table.address + (table.size ?: MAX_VECTORS_SIZE));

	array_for_each(other, &list->candidates)
		if (!table.size && other->address > table.address)
			end = min_u64(end, other->address);
	for (size_t i = 0;
	     i < MAX_VECTORS_SIZE / VECTOR_SIZE && table.address + i * VECTOR_SIZE < end; i++) {
		struct candidate vector = { .address = table.address + i * VECTOR_SIZE,
					    .size = VECTOR_SIZE,
					    .limit = end };
		char *name;

		if (asprintf(&name, "%s@%s_%s", table.name, origins[i / 4 % 4], causes[i % 4]) < 0)
			return -ENOMEM;
		vector.name = program__keep(list->program, name);
		if (!vector.name || (i && array__push(&list->candidates, vector)))
			return -ENOMEM;
		if (!i)
			list->candidates.items[index] = vector;
	}
	return 0;
}

int symbol_list__name_vectors(struct symbol_list *list)
{
	int err = 0;

	if (list->program->kind != CS_ETM_BINARY_KERNEL ||
	    program__machine(list->program) == EM_ARM)
		return 0;
	for (size_t i = 0; !err && i < list->candidates.nr; i++)
		if (is_vector_table(list->candidates.items[i].name))
			err = symbol_list__split_vectors(list, i);
	return err;
}
