/* SPDX-License-Identifier: GPL-2.0 */
/* The global symbols of a kernel or of some modules, by name. A zeroed map is empty. */
#ifndef CS_ETM_INPUT_KERNEL_EXPORTS_H
#define CS_ETM_INPUT_KERNEL_EXPORTS_H

#include "cs-etm-base/map.h"

static inline int exports__add(struct key_map *exports, const char *name, uint64_t value)
{
	struct key_entry *entry = key_map__insert_string(exports, name);

	if (entry)
		entry->value = value;
	return entry ? 0 : -ENOMEM;
}

static inline bool exports__find(const struct key_map *exports, const char *name, uint64_t *value)
{
	const struct key_entry *entry = key_map__find_string(exports, name);

	if (entry)
		*value = entry->value;
	return entry;
}

#endif
