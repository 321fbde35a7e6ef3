// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/views/functions.h"

#include <inttypes.h>
#include <stdio.h>

#include "cs-etm-base/map.h"
#include "cs-etm-tool/symbols/demangle.h"
#include "cs-etm-tool/printable.h"

#define CACHE_BITS 13
#define ANYWHERE UINT64_MAX

struct cached_extent {
	uint64_t address;
	struct extent extent;
};

struct functions {
	struct symbolizer *symbolizer;
	const struct selection *selection;
	ARRAY(struct function *) all;
	struct map by_place; /* (binary, address of a symbol or an entry, or ANYWHERE) */
	struct map by_name;  /* (binary, hash of the linkage name), to join cold parts */
	struct cached_extent cache[1 << CACHE_BITS];
};

int functions__new(struct cs_etm_session *session, const struct debug_paths *paths,
		   const struct selection *selection, struct functions **functions)
{
	*functions = calloc(1, sizeof(**functions));
	if (!*functions)
		return -ENOMEM;
	(*functions)->selection = selection;
	return symbolizer__new(session, paths, &(*functions)->symbolizer);
}

void functions__delete(struct functions *functions)
{
	if (!functions)
		return;
	array_for_each(function, &functions->all) {
		free((*function)->name);
		free((*function)->file);
		free(*function);
	}
	array__free(&functions->all);
	map__free(&functions->by_place);
	map__free(&functions->by_name);
	if (functions->symbolizer)
		symbolizer__delete(functions->symbolizer);
	free(functions);
}

struct symbolizer *functions__symbolizer(struct functions *functions)
{
	return functions->symbolizer;
}

static const char *file_name(const struct cs_etm_binary *binary)
{
	return binary ? basename(binary->path) : "unknown";
}

static struct function *add_function(struct functions *functions,
				     const struct cs_etm_binary *binary, const char *name)
{
	struct function *function = calloc(1, sizeof(*function));

	if (!function || array__push(&functions->all, function)) {
		free(function);
		return NULL;
	}
	function->name = printable(name);
	function->file = printable(file_name(binary));
	function->binary = binary;
	function->selected = selection__has_symbol(functions->selection, name);
	return function->name && function->file ? function : NULL;
}

static struct function *add_unnamed(struct functions *functions, const struct cs_etm_binary *binary,
				    uint64_t address)
{
	const char *file = file_name(binary);
	char name[320];

	if (address != ANYWHERE)
		snprintf(name, sizeof(name), "%.255s+%#" PRIx64, file, address);
	else
		snprintf(name, sizeof(name), file[0] == '[' ? "%.255s" : "[%.255s]", file);
	return add_function(functions, binary, name);
}

static struct function *add_named(struct functions *functions, const struct place *place,
				  const char *linkage_name)
{
	char *demangled = demangle(linkage_name);
	struct function *function =
		add_function(functions, place->binary, demangled ?: linkage_name);

	free(demangled);
	if (function) {
		function->has_symbol = true;
		function->is_stub = place->symbol->is_plt;
		function->selected |= selection__has_symbol(functions->selection, linkage_name);
	}
	return function;
}

static struct function *find_named(struct functions *functions, const struct place *place)
{
	const char *name = place->symbol->name, *cold = strstr(name, ".cold");
	char *hot_name = strndup(name, cold && cold > name ? (size_t)(cold - name) : strlen(name));
	struct map_entry *entry = NULL;

	if (hot_name)
		entry = map__insert(&functions->by_name, (uintptr_t)place->binary,
				    hash_bytes(hot_name, strlen(hot_name)));
	if (entry && !entry->pointer)
		entry->pointer = add_named(functions, place, hot_name);
	free(hot_name);
	return entry ? entry->pointer : NULL;
}

static struct function *find_function(struct functions *functions, const struct place *place,
				      uint64_t key)
{
	struct map_entry *entry = map__insert(&functions->by_place, (uintptr_t)place->binary, key);

	if (entry && !entry->pointer)
		entry->pointer = place->symbol ? find_named(functions, place) :
						 add_unnamed(functions, place->binary, key);
	return entry ? entry->pointer : NULL;
}

const struct extent *functions__find(struct functions *functions, uint32_t space, uint64_t address)
{
	struct cached_extent *slot =
		&functions->cache[hash_pair(address, space) >> (64 - CACHE_BITS)];
	struct extent *extent = &slot->extent;
	struct place place;

	if (likely(slot->address == address && extent->space == space && extent->function))
		return extent;

	place = symbolizer__find(functions->symbolizer, space, address);
	slot->address = address;
	extent->space = space;
	extent->start = address - (place.symbol ? place.address - place.symbol->address : 0);
	extent->end = extent->start + (place.symbol ? place.symbol->size : 1);
	extent->function =
		find_function(functions, &place, place.symbol ? place.symbol->address : ANYWHERE);
	return extent->function ? extent : NULL;
}

struct function *functions__name_entry(struct functions *functions, uint32_t space,
				       uint64_t address)
{
	struct place place = symbolizer__find(functions->symbolizer, space, address);

	place.symbol = NULL;
	return find_function(functions, &place, place.address);
}
