// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-base/map.h"
#include "cs-etm-tool/symbols/symbolizer.h"

#define CACHE_BITS 14

struct cached_place {
	uint64_t address;
	uint64_t key; /* the space, plus one so that a zeroed entry matches nothing */
	struct place place;
};

struct symbolizer {
	struct cs_etm_session *session;
	struct debug_paths paths;
	struct map programs; /* by the binary's index; NULL for one that cannot be opened */
	struct cached_place cache[1 << CACHE_BITS];
};

int symbolizer__new(struct cs_etm_session *session, const struct debug_paths *paths,
		    struct symbolizer **symbolizer)
{
	*symbolizer = calloc(1, sizeof(**symbolizer));
	if (!*symbolizer)
		return -ENOMEM;
	(*symbolizer)->session = session;
	if (paths)
		(*symbolizer)->paths = *paths;
	return 0;
}

void symbolizer__delete(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	for (size_t i = 0; i < symbolizer->programs.room; i++)
		program__close(symbolizer->programs.entries[i].pointer);
	map__free(&symbolizer->programs);
	free(symbolizer);
}

/* Until trace enters a binary, the session has not looked for its file. */
static bool is_settled(const struct cs_etm_binary *binary)
{
	return binary->state != CS_ETM_BINARY_UNUSED || binary->anonymous ||
	       binary->kind == CS_ETM_BINARY_KSYMBOL;
}

struct program *symbolizer__program(struct symbolizer *symbolizer,
				    const struct cs_etm_binary *binary)
{
	struct map_entry *entry = map__find(&symbolizer->programs, binary->index, 0);
	struct program *program;

	if (entry)
		return entry->pointer;
	entry = is_settled(binary) ? map__insert(&symbolizer->programs, binary->index, 0) : NULL;
	if (!entry || program__open_binary(binary, NULL, &symbolizer->paths, &program))
		return NULL;
	entry->pointer = program;
	return program;
}

static struct place symbolizer__look_up(struct symbolizer *symbolizer, uint32_t space,
					uint64_t address)
{
	struct place place = { .address = address };
	uint64_t offset;

	place.binary = cs_etm_session__locate(symbolizer->session, space, address, &offset);
	if (!place.binary)
		return place;
	place.address = offset;
	place.program = symbolizer__program(symbolizer, place.binary);
	if (place.program && program__address(place.program, offset, &place.address))
		place.symbol = program__symbol(place.program, place.address);
	else
		place.program = NULL;
	return place;
}

struct place symbolizer__find(struct symbolizer *symbolizer, uint32_t space, uint64_t address)
{
	struct cached_place *cached =
		&symbolizer->cache[hash_pair(address, space) >> (64 - CACHE_BITS)];
	uint64_t key = (uint64_t)space + 1;
	struct place place;

	if (likely(cached->address == address && cached->key == key))
		return cached->place;
	place = symbolizer__look_up(symbolizer, space, address);
	if (!place.binary || is_settled(place.binary))
		*cached = (struct cached_place){ address, key, place };
	return place;
}
