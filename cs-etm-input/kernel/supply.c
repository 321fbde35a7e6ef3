// SPDX-License-Identifier: GPL-2.0
/*
 * Supplies a kernel or a module. Its code is best read from a kcore, which has it as patched at one
 * moment. The file that it was built as tells where it is patched, and stands in if there is no kcore.
 */
#include "cs-etm-input/images/kernel-search.h"
#include "cs-etm-input/images/module.h"
#include "cs-etm-input/kernel/built-file.h"
#include "cs-etm-input/kernel/files.h"
#include "cs-etm-input/kernel/kcore.h"
#include "cs-etm-input/kernel/places.h"
#include "cs-etm-input/kernel/tables.h"

/* Delivers the pieces of @code, which stays as it is. */
static void deliver_shared(struct search *search, const struct found_code *code, const char *path)
{
	struct found_code copy = {};
	int err = 0;

	array_for_each(piece, &code->pieces)
		err = err ?: array__push(&copy.pieces, *piece);
	search__deliver(search, err, &copy, path);
}

static int supply_module(struct search *search, const struct file *file, struct patcher *patcher,
			 struct kernel_origin *origin)
{
	struct kallsyms *names = origin->kallsyms ?: search__find_cached_names(search);
	struct linked_module module = {};
	struct imports imports = {};
	struct elf_file elf;
	int err = elf_file__begin(&elf, file->bytes, file->size);

	if (err)
		return err;
	if (names && !kallsyms__parse(names))
		imports.names = names;
	err = search__find_imports(search, &elf, &imports);
	if (!err)
		err = linked_module__init(&module, &elf, search->binary->address, &imports);
	if (!err && search->image)
		err = linked_module__add_patches(&module, patcher);
	if (!err) {
		origin->avoids_page_ends = module.layout.avoids_page_ends;
		origin->veneers = module.veneers;
		module.veneers = (veneers){};
	}
	if (!err && !search__is_over(search))
		search__deliver(search, 0, &module.code, file->path);
	linked_module__free(&module);
	key_map__free(&imports.from_modules, NULL);
	elf_file__close(&elf);
	return err;
}

static int supply_kernel(struct search *search, const struct kernel_build *build,
			 const struct file *file, struct patcher *patcher)
{
	if (!search__is_over(search))
		deliver_shared(search, &build->code, file->path);
	return search->result || !search->image ? 0 : kernel_build__add_patches(build, patcher);
}

/* A kcore holds the kernel's table of static keys too, though not those of modules. */
static int add_patches_from_kcore(struct patcher *patcher, struct kallsyms *names)
{
	struct kernel_build build = {};
	int err = kernel_build__read_memory(&build, patcher->running, names, patcher->address);

	if (!err)
		err = kernel_build__add_patches(&build, patcher);
	kernel_build__free(&build);
	return err;
}

/* With no build ID to check it by, a file may lend its symbols to a kcore only if they agree. */
static bool goes_with_kcore(const struct built_file *built, const struct kallsyms *names)
{
	const struct cs_etm_binary *binary = built->search.binary;
	uint64_t offset, address;

	if (binary->build_id_size)
		return true;
	return built->build && names && exports__find(&built->build->exports, "_etext", &offset) &&
	       kallsyms__find(names, "_etext", &address) && address == binary->address + offset;
}

static int supply_found(struct search *search, const struct built_file *built,
			struct patcher *patcher, struct kallsyms *names)
{
	struct kernel_origin *origin = loader__add_origin(patcher->loader, search->binary);

	if (!origin)
		return -ENOMEM;
	built->file->decoded |= !patcher->running.size;
	*origin = (struct kernel_origin){ .file = built->file,
					  .build = built->build,
					  .address = patcher->address,
					  .running = patcher->running,
					  .kallsyms = names };
	if (built->build)
		return supply_kernel(search, built->build, built->file, patcher);
	return supply_module(search, built->file, patcher, origin);
}

/* @running is the code that a kcore has given already, or has no size. */
static void supply_built(struct search *search, const char *path, struct code_piece running)
{
	struct patcher patcher = { .image = search->image,
				   .loader = search->finder->loader,
				   .running = running,
				   .address = search->binary->address };
	struct kallsyms *names = NULL;
	struct built_file built;
	int err = 0;

	if (running.size)
		names = loader__kallsyms_beside(patcher.loader, search->found_at);
	built_file__find(&built, search->finder, search->binary, path);
	if (built.file && running.size && !goes_with_kcore(&built, names)) {
		if (built.build && search->finder->vmlinux)
			patcher.loader->kernel->named_error = -ESTALE;
		built.file = NULL;
	}
	if (built.file) {
		err = supply_found(search, &built, &patcher, names);
	} else if (!search__is_over(search)) {
		search->result = built.search.result;
		memcpy(search->found_at, built.search.found_at, sizeof(search->found_at));
	} else if (names && search->binary->kind == CS_ETM_BINARY_KERNEL) {
		err = add_patches_from_kcore(&patcher, names);
	}
	if (err == -ENOMEM)
		search->result = err;
}

/* Returns the code that it delivered. */
static struct code_piece supply_kcore(struct search *search, int err, struct found_code *code,
				      const char *path)
{
	struct code_piece running = code->pieces.nr ? code->pieces.items[0] : (struct code_piece){};

	search__deliver(search, err, code, path);
	return search->result || !search->image ? (struct code_piece){} : running;
}

/* A file that was injected from a snapshot names its dumps of memory as modules. */
static bool is_dump(const struct cs_etm_binary *binary)
{
	return binary->kind == CS_ETM_BINARY_MODULE && binary->path[0] == '/' &&
	       !binary->build_id_size && !is_module_path(binary->path);
}

static void supply_dump(struct search *search)
{
	struct found_code code = {};
	int err = blob__load(&code.memory, search->binary->path);

	if (!err)
		err = code.memory.size ?
			      found_code__add(&code, 0, code.memory.bytes, code.memory.size) :
			      -ENOENT;
	search__deliver(search, err, &code, search->binary->path);
}

void search__find_kernel_code(struct search *search)
{
	struct found_code code = {};
	char path[PATH_MAX] = "";
	int err;

	if (is_dump(search->binary)) {
		supply_dump(search);
		return;
	}
	err = search__find_in_kcore(search, &code, path);
	supply_built(search, NULL, supply_kcore(search, err, &code, path));
}

void search__try_kernel_file(struct search *search, const char *path)
{
	struct code_piece running = {};
	struct found_code code = {};

	if (!strcmp(basename(path), "kcore")) {
		int err = kcore__load(&code, search->finder->loader, search->binary, path, true);

		running = supply_kcore(search, err, &code, path);
	}
	supply_built(search, path, running);
}
