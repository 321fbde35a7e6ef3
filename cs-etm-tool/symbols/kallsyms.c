// SPDX-License-Identifier: GPL-2.0
/* The names of kernel code that no ELF symbol table has: those in kallsyms, and modules' veneers. */
#include <stdio.h>

#include "cs-etm-input/kernel/a64.h"
#include "cs-etm-input/kernel/files.h"
#include "cs-etm-input/kernel/tables.h"
#include "cs-etm-tool/files.h"
#include "cs-etm-tool/symbols/symbol-list.h"

static int symbol_list__add_veneer(struct symbol_list *list, uint64_t address, const char *target)
{
	struct candidate candidate = {
		.address = address,
		.size = VENEER_SIZE,
		.limit = address + VENEER_SIZE,
		.is_plt = true,
	};
	char *name;

	if (asprintf(&name, "%s@plt", target) < 0)
		return -ENOMEM;
	candidate.name = program__keep(list->program, name);
	return candidate.name ? array__push(&list->candidates, candidate) : -ENOMEM;
}

/* Of a function's aliases, modules call one that is global. NULL if there is no function. */
static const char *function_at(const kernel_symbols *symbols, uint64_t address)
{
	const char *name = NULL;

	for (size_t i = kernel_symbols__from(symbols, address);
	     i < symbols->nr && symbols->items[i].address == address; i++) {
		const struct kernel_symbol *symbol = &symbols->items[i];

		if (kernel_symbol__is_code(symbol) &&
		    (!name ||
		     (symbol->type == 'T' && strspn(symbol->name, "_") <= strspn(name, "_"))))
			name = symbol->name;
	}
	return name;
}

/* kallsyms does not list veneers, so they are found by their code. */
static int symbol_list__find_veneers(struct symbol_list *list, struct kallsyms *names,
				     struct code_piece code, uint64_t ran_at)
{
	int err = kallsyms__parse(names);
	uint64_t target;

	for (size_t at = 0; !err && at + VENEER_SIZE <= code.size; at += A64_BYTES) {
		const char *name = NULL;

		if (veneer__read(code.bytes + at, ran_at + at, &target))
			name = function_at(&names->own, target) ?:
								  function_at(&names->others, target);
		if (name)
			err = symbol_list__add_veneer(list, code.offset + at, name);
	}
	return err;
}

int symbol_list__add_veneers(struct symbol_list *list)
{
	const struct kernel_origin *origin = list->program->origin;
	int err = 0;

	if (!origin || origin->build)
		return 0;
	if (origin->kallsyms)
		return symbol_list__find_veneers(list, origin->kallsyms, origin->running,
						 origin->address + origin->running.offset);
	array_for_each(veneer, &origin->veneers)
		err = err ?: symbol_list__add_veneer(list, veneer->place, veneer->name);
	return err;
}

/* @start is the address, in @symbols, of the program's first byte. */
static int symbol_list__add_within(struct symbol_list *list, const kernel_symbols *symbols,
				   uint64_t start)
{
	const struct segment *all = array__last(&list->program->segments);

	for (size_t i = kernel_symbols__from(symbols, start);
	     i < symbols->nr && symbols->items[i].address - start < all->size; i++) {
		const struct kernel_symbol *symbol = &symbols->items[i];
		struct candidate candidate = {
			.address = symbol->address - start + all->address,
			.limit = all->address + all->size,
			.name = symbol->name,
			.is_local = symbol->type == 't',
			.is_weak = symbol->type == 'w' || symbol->type == 'W',
		};

		if (kernel_symbol__is_code(symbol) && array__push(&list->candidates, candidate))
			return -ENOMEM;
	}
	return 0;
}

/* Most kallsyms lack it, and it would pass for the end of the last function. */
static int symbol_list__add_trampoline(struct symbol_list *list)
{
	struct code_piece code = { .offset = array__last(&list->program->segments)->address };
	struct candidate vectors = { .name = "tramp_vectors" }, leave = { .name = "tramp_exit" };

	array_for_each(candidate, &list->candidates)
		if (!strcmp(candidate->name, vectors.name))
			return 0;
	code.bytes = program__code(list->program, code.offset, &code.size);
	code = find_trampoline(&code);
	if (!code.size)
		return 0;
	vectors.address = code.offset;
	vectors.limit = leave.limit = code.offset + code.size;
	leave.address = code.offset + max_u64(code.size - A64_PAGE, VECTORS_SIZE);
	return array__push(&list->candidates, vectors) ?: array__push(&list->candidates, leave);
}

int symbol_list__add_kallsyms(struct symbol_list *list)
{
	struct program *program = list->program;
	const struct kernel_build *build = program->origin ? program->origin->build : NULL;
	uint64_t start = array__last(&program->segments)->address;
	struct code_piece code = { .offset = start };
	struct kallsyms *names;
	int err;

	if (program->main.header.e_type != ET_CORE) {
		if (!build || !build->names)
			return 0;
		err = symbol_list__add_within(list, &build->names->own, build->named_anchor);
		return err ?: symbol_list__add_trampoline(list);
	}
	names = loader__kallsyms_beside(files__loader(), program->main.path);
	if (!names)
		return 0;
	err = kallsyms__parse(names);
	if (!err)
		err = symbol_list__add_within(list, &names->own, start);
	if (!err)
		err = symbol_list__add_within(list, &names->others, start);
	if (err)
		return err;
	if (program->kind == CS_ETM_BINARY_KERNEL)
		return symbol_list__add_trampoline(list);
	code.bytes = program__code(program, start, &code.size);
	return symbol_list__find_veneers(list, names, code, start);
}
