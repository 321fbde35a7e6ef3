// SPDX-License-Identifier: GPL-2.0
/* Finds the files of what a module calls into, among the session's other binaries. */
#include "cs-etm-input/images/module.h"
#include "cs-etm-input/kernel/built-file.h"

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
	struct built_file built;
	struct elf_file elf;
	int err;

	built_file__find(&built, search->finder, peer, NULL);
	if (!built.file)
		return built.search.result == -ENOMEM ? -ENOMEM : 0;
	if (peer->kind == CS_ETM_BINARY_KERNEL) {
		imports->kernel = built.build;
		imports->kernel_address = peer->address;
		return 0;
	}
	err = elf_file__begin(&elf, built.file->bytes, built.file->size);
	if (err)
		return err;
	err = imports__add_module(imports, &elf, peer->address);
	elf_file__close(&elf);
	return err;
}

static bool is_imported(const struct cs_etm_image *image, const struct cs_etm_binary *peer,
			const char *dependencies)
{
	if (peer->kind != CS_ETM_BINARY_MODULE)
		return peer->kind == CS_ETM_BINARY_KERNEL;
	return is_dependency(dependencies, peer->path) && !has_namesake(image, peer);
}

int search__find_imports(const struct search *search, const struct elf_file *module,
			 struct imports *imports)
{
	const char *dependencies = module_file__info(module, "depends");
	const struct cs_etm_binary *peer;
	int err = 0;

	if (!search->image)
		return 0;
	for (size_t i = 0; !err && (peer = cs_etm_image__peer(search->image, i)); i++)
		if (peer->guest == search->binary->guest &&
		    is_imported(search->image, peer, dependencies))
			err = import_from(imports, search, peer);
	return err;
}
