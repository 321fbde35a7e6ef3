// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/kernel/files.h"

#include "cs-etm-input/images/search.h"

struct origin_key {
	uint64_t address, build_id_size;
	uint8_t build_id[CS_ETM_MAX_BUILD_ID + 4];
};

static void delete_list(void *list)
{
	if (list)
		kallsyms__free(list);
	free(list);
}

static void delete_origin(void *pointer)
{
	struct kernel_origin *origin = pointer;

	if (origin)
		veneers__free(&origin->veneers);
	free(origin);
}

void kernel_file__delete(struct kernel_file *kernel)
{
	kernel_build__free(&kernel->build);
	blob__free(&kernel->unpacked);
	free(kernel->anchor);
	free(kernel);
}

static void kernel_files__delete(struct kernel_files *files)
{
	array_for_each(kernel, &files->kernels)
		kernel_file__delete(*kernel);
	array__free(&files->kernels);
	key_map__free(&files->origins, delete_origin);
	key_map__free(&files->lists, delete_list);
	free(files);
}

struct kernel_files *loader__kernel_files(struct cs_etm_loader *loader)
{
	if (!loader->kernel)
		loader->kernel = calloc(1, sizeof(*loader->kernel));
	loader->delete_kernel = kernel_files__delete;
	return loader->kernel;
}

struct kallsyms *loader__kallsyms(struct cs_etm_loader *loader, const char *path)
{
	struct kernel_files *files = loader__kernel_files(loader);
	struct key_entry *entry = files ? key_map__insert_string(&files->lists, path) : NULL;
	struct kallsyms *list;

	if (!entry || entry->pointer)
		return entry ? entry->pointer : NULL;
	list = calloc(1, sizeof(*list));
	if (list && !kallsyms__read(list, path) && !loader__note(loader, path))
		entry->pointer = list;
	else
		delete_list(list);
	return entry->pointer;
}

struct kallsyms *loader__kallsyms_beside(struct cs_etm_loader *loader, const char *path)
{
	char beside[PATH_MAX];

	if (!format_path(beside, "%.*skallsyms", (int)(basename(path) - path), path))
		return NULL;
	return loader__kallsyms(loader, beside);
}

static struct origin_key key_of(const struct cs_etm_binary *binary)
{
	struct origin_key key = { binary->address, binary->build_id_size, {} };

	memcpy(key.build_id, binary->build_id, min_u64(binary->build_id_size, CS_ETM_MAX_BUILD_ID));
	return key;
}

struct kernel_origin *loader__add_origin(struct cs_etm_loader *loader,
					 const struct cs_etm_binary *binary)
{
	struct kernel_files *files = loader__kernel_files(loader);
	struct origin_key key = key_of(binary);
	struct key_entry *entry =
		files ? key_map__insert(&files->origins, &key, sizeof(key)) : NULL;
	struct kernel_origin *origin;

	if (!entry)
		return NULL;
	origin = entry->pointer ?: calloc(1, sizeof(*origin));
	if (origin)
		veneers__free(&origin->veneers);
	entry->pointer = origin;
	return origin;
}

const struct kernel_origin *loader__origin(const struct cs_etm_loader *loader,
					   const struct cs_etm_binary *binary)
{
	struct origin_key key = key_of(binary);
	const struct key_entry *entry = NULL;

	if (loader->kernel && binary->kind != CS_ETM_BINARY_FILE)
		entry = key_map__find(&loader->kernel->origins, &key, sizeof(key));
	return entry ? entry->pointer : NULL;
}

const char *loader__kernel_twin(const struct cs_etm_loader *loader,
				const struct cs_etm_binary *binary)
{
	const struct kernel_origin *origin = loader__origin(loader, binary);
	const struct kernel_build *build = origin ? origin->build : NULL;

	if (!origin || !binary->found_at || !strcmp(binary->found_at, origin->file->path) ||
	    (build && (!build->has_symbols || build->names)))
		return NULL;
	return origin->file->path;
}

const char *loader__why_kernel_unused(const struct cs_etm_loader *loader)
{
	switch (loader->kernel ? -loader->kernel->named_error : 0) {
	case 0:
		return NULL;
	case ESTALE:
		return "it is not the build that was traced";
	case ENODATA:
		return "it is cut short";
	case ENOENT:
		return "it is neither an Arm vmlinux with code nor an arm64 Image";
	default:
		return file_error(loader->kernel->named_error);
	}
}
