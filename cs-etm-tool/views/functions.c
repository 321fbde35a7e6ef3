// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/views/functions.h"

#include <inttypes.h>
#include <stdio.h>

#include "cs-etm-base/map.h"
#include "cs-etm-tool/symbols/demangle.h"
#include "cs-etm-tool/printable.h"

#define CACHE_BITS 13
#define ANYWHERE UINT64_MAX
#define A64_WFI 0xd503207f
#define MAX_SLEEPER_SIZE 128 /* bytes */

struct cached_extent {
	uint64_t address;
	struct extent extent;
};

struct functions {
	struct cs_etm_session *session;
	struct symbolizer *symbolizer;
	const struct selection *selection;
	ARRAY(struct function *) all;
	struct map by_place; /* (binary, address of a symbol or an entry, or ANYWHERE) */
	struct cached_extent cache[1 << CACHE_BITS];
};

int functions__new(struct cs_etm_session *session, const struct debug_paths *paths,
		   const struct selection *selection, struct functions **functions)
{
	*functions = calloc(1, sizeof(**functions));
	if (!*functions)
		return -ENOMEM;
	(*functions)->session = session;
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

/* "f.cold" goes by the name of "f". */
static struct function *add_named(struct functions *functions, const struct place *place)
{
	const char *name = place->symbol->name, *cold = strstr(name, ".cold");
	char *hot_name = strndup(name, cold && cold > name ? (size_t)(cold - name) : strlen(name));
	char *demangled = hot_name ? demangle(hot_name) : NULL;
	struct function *function =
		hot_name ? add_function(functions, place->binary, demangled ?: hot_name) : NULL;

	if (function) {
		function->has_symbol = true;
		function->is_stub = place->symbol->is_plt;
		function->selected |= selection__has_symbol(functions->selection, hot_name);
	}
	free(demangled);
	free(hot_name);
	return function;
}

static struct function *find_function(struct functions *functions, const struct place *place,
				      uint64_t key)
{
	struct map_entry *entry = map__insert(&functions->by_place, (uintptr_t)place->binary, key);
	struct function *function;

	if (!entry || entry->pointer)
		return entry ? entry->pointer : NULL;
	function = place->symbol ? add_named(functions, place) :
				   add_unnamed(functions, place->binary, key);
	if (function && key != ANYWHERE) {
		function->program = place->program;
		function->address = key;
	}
	return entry->pointer = function;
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

int functions__list(void *context, const struct cs_etm_binary *binary,
		    struct cs_etm_function_list *list)
{
	struct functions *functions = *(struct functions **)context;
	struct program *program = symbolizer__program(functions->symbolizer, binary);
	const struct symbol *symbols;
	size_t nr = program ? program__symbols(program, &symbols) : 0;

	for (size_t i = 0; i < nr; i++) {
		enum cs_etm_function_kind kind =
			symbols[i].is_plt ? CS_ETM_FUNCTION_STUB : CS_ETM_FUNCTION_NAMED;
		uint64_t offset;

		if (program__offset(program, symbols[i].address, &offset) &&
		    cs_etm_function_list__add(list, offset, symbols[i].size, symbols[i].name,
					      kind) == -ENOMEM)
			return -ENOMEM;
	}
	return 0;
}

/* Only a kernel's A64 code is looked at, as it was when it ran. */
static bool sleeps(struct functions *functions, const struct cs_etm_function *function,
		   const struct symbol *symbol)
{
	uint8_t code[MAX_SLEEPER_SIZE];
	size_t size;

	if (function->binary->kind != CS_ETM_BINARY_KERNEL || symbol->size > sizeof(code))
		return false;
	size = cs_etm_session__read_code(functions->session, 0,
					 function->binary->address + function->offset, code,
					 symbol->size);
	for (size_t at = 0; at + 4 <= size; at += 4)
		if (load_le32(code + at) == A64_WFI)
			return true;
	return false;
}

struct function *functions__meet(struct functions *functions, struct cs_etm_function *function)
{
	struct place place = { .binary = function->binary, .address = function->offset };
	struct function *described;

	if (function->binary)
		place.program = symbolizer__program(functions->symbolizer, function->binary);
	if (place.program && program__address(place.program, function->offset, &place.address) &&
	    function->name)
		place.symbol = program__symbol(place.program, place.address);
	if (function->kind == CS_ETM_FUNCTION_UNKNOWN)
		place.address = ANYWHERE;
	described = find_function(functions, &place, place.address);
	if (described && place.symbol)
		described->sleeps = sleeps(functions, function, place.symbol);
	return function->data = described;
}
