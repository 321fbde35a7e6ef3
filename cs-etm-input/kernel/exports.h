/* SPDX-License-Identifier: GPL-2.0 */
/* The global symbols of a kernel or of some modules, by name. A zeroed map is empty. */
#ifndef CS_ETM_INPUT_KERNEL_EXPORTS_H
#define CS_ETM_INPUT_KERNEL_EXPORTS_H

#include "cs-etm-base/map.h"

/* There are tens of thousands, so the key is a name's 64-bit hash and length, not a copy of it. */
static inline int exports__add(struct map *exports, const char *name, uint64_t value)
{
	size_t length = strlen(name);
	struct map_entry *entry = map__insert(exports, hash_bytes(name, length), length);

	if (entry)
		entry->value = value;
	return entry ? 0 : -ENOMEM;
}

static inline bool exports__find(const struct map *exports, const char *name, uint64_t *value)
{
	size_t length = strlen(name);
	const struct map_entry *entry = map__find(exports, hash_bytes(name, length), length);

	if (entry)
		*value = entry->value;
	return entry;
}

#endif
