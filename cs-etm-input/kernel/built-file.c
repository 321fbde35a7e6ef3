// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/kernel/built-file.h"

#include "cs-etm-input/images/elf-code.h"
#include "cs-etm-input/kernel/boot-image.h"
#include "cs-etm-input/kernel/files.h"
#include "cs-etm-input/kernel/places.h"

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

static int take_built(struct search *search, struct file *file)
{
	struct built_file *built = container_of(search, struct built_file, search);
	bool is_kernel = search->binary->kind == CS_ETM_BINARY_KERNEL;
	int err = is_kernel ? open_kernel(search, file) : check_module(search->binary, file);

	if (err)
		return err;
	built->file = file;
	built->build = is_kernel ? &known_kernel(search, file)->build : NULL;
	return 0;
}

void built_file__find(struct built_file *built, struct cs_etm_finder *finder,
		      const struct cs_etm_binary *binary, const char *path)
{
	struct search *search = &built->search;

	search__init(search, finder, binary, NULL);
	search->take = take_built;
	built->file = NULL;
	built->build = NULL;
	if (binary->kind == CS_ETM_BINARY_KSYMBOL)
		return;
	if (path)
		search__try(search, EXPECTED, "%s", path);
	else if (binary->kind == CS_ETM_BINARY_KERNEL)
		search__try_kernel_places(search);
	else
		search__try_module_places(search);
}
