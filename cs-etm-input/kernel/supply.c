// SPDX-License-Identifier: GPL-2.0
/*
 * Supplies a kernel or a module. Its code is best read from a kcore, which has it as patched at one
 * moment. The file that it was built as tells where it is patched, and stands in if there is no kcore.
 */
#include "cs-etm-input/images/elf-code.h"
#include "cs-etm-input/images/kernel-search.h"
#include "cs-etm-input/images/module.h"
#include "cs-etm-input/kernel/boot-image.h"
#include "cs-etm-input/kernel/files.h"
#include "cs-etm-input/kernel/kcore.h"
#include "cs-etm-input/kernel/places.h"
#include "cs-etm-input/kernel/tables.h"

static const char *anchor_of(const struct cs_etm_binary *binary)
{
	return binary->anchor && *binary->anchor ? binary->anchor : "_text";
}

static int check_image(const struct blob *image, const struct cs_etm_binary *binary)
{
	struct build_id id;

	if (!binary->build_id_size)
		return 0;
	id = boot_image__build_id(image);
	return !id.size || build_id__differs(id, recorded_build_id(binary)) ? -ESTALE : 0;
}

/* Checks the file against the search's binary, and with @is_new also reads it. */
static int read_kernel(struct kernel_file *kernel, const struct search *search, bool is_new)
{
	const struct file *file = kernel->file;
	struct blob image = kernel->unpacked;
	struct elf_file elf;
	int err = elf_file__begin(&elf, file->bytes, file->size);

	if (!err) {
		err = elf_file__check_code(&elf, search->binary);
		if (!err && is_new)
			err = kernel_build__read_vmlinux(&kernel->build, &elf, kernel->anchor);
		elf_file__close(&elf);
		return err;
	}
	err = image.bytes ? 0 : boot_image__open(file, &kernel->unpacked, &image);
	if (!err)
		err = check_image(&image, search->binary);
	if (err || !is_new)
		return err;
	return kernel_build__read_image(&kernel->build, &image,
					search__find_names(search, &image, file->path),
					kernel->anchor);
}

static struct kernel_file *known_kernel(const struct search *search, const struct file *file)
{
	const struct kernel_files *files = search->finder->loader->kernel;

	for (size_t i = 0; files && i < files->kernels.nr; i++)
		if (files->kernels.items[i]->file == file &&
		    !strcmp(files->kernels.items[i]->anchor, anchor_of(search->binary)))
			return files->kernels.items[i];
	return NULL;
}

/* Makes @file a known kernel, if it is that of the search's binary. */
static int open_kernel(const struct search *search, const struct file *file)
{
	struct kernel_files *files = loader__kernel_files(search->finder->loader);
	struct kernel_file *kernel = known_kernel(search, file);
	int err = -ENOMEM;

	if (kernel)
		return read_kernel(kernel, search, false);
	kernel = files ? calloc(1, sizeof(*kernel)) : NULL;
	if (!kernel)
		return -ENOMEM;
	kernel->file = file;
	kernel->anchor = strdup(anchor_of(search->binary));
	if (kernel->anchor)
		err = read_kernel(kernel, search, true);
	if (!err && !kernel->build.code.pieces.nr)
		err = -ENOEXEC;
	if (!err)
		err = array__push(&files->kernels, kernel);
	if (err)
		kernel_file__delete(kernel);
	return err;
}

static int check_module(const struct cs_etm_binary *binary, const struct file *file)
{
	struct module_layout layout = {};
	struct elf_file elf;
	int err = elf_file__begin(&elf, file->bytes, file->size);

	if (err)
		return err;
	err = elf_file__check_code(&elf, binary);
	if (!err)
		err = elf.header.e_type == ET_REL ? module_layout__init(&layout, &elf, false) :
						    -ENOEXEC;
	module_layout__free(&layout);
	elf_file__close(&elf);
	return err || layout.code_size ? err : -ENOEXEC;
}

/* A search that takes nothing from the file. */
struct location {
	struct search search;
	struct file *file; /* NULL if none was found */
};

static int take_built(struct search *search, struct file *file)
{
	int err = search->binary->kind == CS_ETM_BINARY_KERNEL ? open_kernel(search, file) :
								 check_module(search->binary, file);

	if (!err)
		container_of(search, struct location, search)->file = file;
	return err;
}

/* Looks for the file that @binary was built as: at @path, or if that is NULL in all the places. */
static void locate(struct location *location, struct cs_etm_finder *finder,
		   const struct cs_etm_binary *binary, const char *path)
{
	struct search *search = &location->search;

	search__init(search, finder, binary, NULL);
	search->take = take_built;
	location->file = NULL;
	if (binary->kind == CS_ETM_BINARY_KSYMBOL)
		return;
	if (path)
		search__try(search, EXPECTED, "%s", path);
	else if (binary->kind == CS_ETM_BINARY_KERNEL)
		search__try_kernel_places(search);
	else
		search__try_module_places(search);
}

static bool is_dependency(const char *list, const char *path)
{
	char name[NAME_MAX];

	for (size_t length; (length = strcspn(list, ",")); list += length + !!list[length]) {
		if (length >= sizeof(name))
			continue;
		*(char *)mempcpy(name, list, length) = '\0';
		if (is_same_module(name, path))
			return true;
	}
	return false;
}

/* Whether a module of the same name was also loaded elsewhere, so that either may be meant. */
static bool has_namesake(const struct cs_etm_image *image, const struct cs_etm_binary *module)
{
	const struct cs_etm_binary *peer;

	for (size_t i = 0; (peer = cs_etm_image__peer(image, i)); i++)
		if (peer->kind == CS_ETM_BINARY_MODULE && peer->address != module->address &&
		    peer->guest == module->guest && is_same_module(peer->path, module->path))
			return true;
	return false;
}

static int import_from(struct imports *imports, const struct search *search,
		       const struct cs_etm_binary *peer)
{
	struct location location;
	struct elf_file elf;
	int err;

	locate(&location, search->finder, peer, NULL);
	if (!location.file)
		return location.search.result == -ENOMEM ? -ENOMEM : 0;
	if (peer->kind == CS_ETM_BINARY_KERNEL) {
		imports->kernel = &known_kernel(&location.search, location.file)->build;
		imports->kernel_address = peer->address;
		return 0;
	}
	err = elf_file__begin(&elf, location.file->bytes, location.file->size);
	if (err)
		return err;
	err = imports__add_module(imports, &elf, peer->address);
	elf_file__close(&elf);
	return err;
}

static int find_imports(struct imports *imports, const struct search *search,
			const struct elf_file *module)
{
	const char *dependencies = module_file__info(module, "depends");
	const struct cs_etm_binary *peer;
	int err = 0;

	for (size_t i = 0; !err && search->image && (peer = cs_etm_image__peer(search->image, i));
	     i++)
		if (peer->guest == search->binary->guest &&
		    (peer->kind == CS_ETM_BINARY_KERNEL ||
		     (peer->kind == CS_ETM_BINARY_MODULE &&
		      is_dependency(dependencies, peer->path) &&
		      !has_namesake(search->image, peer))))
			err = import_from(imports, search, peer);
	return err;
}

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
	err = find_imports(&imports, search, &elf);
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
	map__free(&imports.from_modules);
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
static int add_patches_from_kcore(const struct search *search, struct patcher *patcher)
{
	struct kernel_build build = {};
	struct kallsyms *names;
	int err;

	if (!patcher->running.size || search->binary->kind != CS_ETM_BINARY_KERNEL)
		return 0;
	names = loader__kallsyms_beside(patcher->loader, search->found_at);
	if (!names)
		return 0;
	err = kernel_build__read_memory(&build, patcher->running, names, patcher->address);
	if (!err)
		err = kernel_build__add_patches(&build, patcher);
	kernel_build__free(&build);
	return err;
}

/* @running is the code that a kcore has given already, or has no size. */
static void supply_built(struct search *search, const char *path, struct code_piece running)
{
	struct patcher patcher = { .image = search->image,
				   .loader = search->finder->loader,
				   .running = running,
				   .address = search->binary->address };
	struct kernel_origin *origin;
	struct location location;
	int err = -ENOMEM;

	locate(&location, search->finder, search->binary, path);
	if (!location.file && search__is_over(search)) {
		if (add_patches_from_kcore(search, &patcher) == -ENOMEM)
			search->result = -ENOMEM;
		return;
	}
	if (!location.file) {
		search->result = location.search.result;
		memcpy(search->found_at, location.search.found_at, sizeof(search->found_at));
		return;
	}
	location.file->decoded |= !running.size;
	origin = loader__add_origin(patcher.loader, search->binary);
	if (origin)
		*origin = (struct kernel_origin){ .file = location.file,
						  .address = patcher.address,
						  .running = running };
	if (origin && running.size)
		origin->kallsyms = loader__kallsyms_beside(patcher.loader, search->found_at);
	if (origin && search->binary->kind == CS_ETM_BINARY_KERNEL) {
		origin->build = &known_kernel(search, location.file)->build;
		err = supply_kernel(search, origin->build, location.file, &patcher);
	} else if (origin) {
		err = supply_module(search, location.file, &patcher, origin);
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
