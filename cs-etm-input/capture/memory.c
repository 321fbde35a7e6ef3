// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/capture/memory.h"

#include <elf.h>

#include "cs-etm-input/images/finder.h"

static void memory_file__read(struct memory_file *file, struct cs_etm_loader *loader)
{
	struct file *loaded;

	file->error = loader__open(loader, file->path, &loaded);
	if (file->error)
		return;
	loaded->decoded = true;
	file->bytes = loaded->bytes;
	file->size = loaded->size;
	file->is_elf = file->size >= SELFMAG && !memcmp(file->bytes, ELFMAG, SELFMAG);
}

struct memory_file *memory__file(struct memory *memory, const char *path)
{
	char *absolute = realpath(path, NULL);
	struct key_entry *entry = key_map__insert_string(&memory->files, absolute ?: path);
	struct memory_file *file;

	free(absolute);
	if (!entry || entry->pointer)
		return entry ? entry->pointer : NULL;
	entry->pointer = file = calloc(1, sizeof(*file));
	if (file) {
		file->path = entry->key;
		memory_file__read(file, memory->loader);
	}
	return file;
}

static int region__map(const struct region *region, struct cs_etm_session *session, bool plain)
{
	const struct memory_file *file = region->file;
	struct cs_etm_mapping_opts mapping = {
		.size = sizeof(mapping),
		.path = file->path,
		.address = region->address,
		.length = region->length,
		.offset = region->offset,
		.flags = file->is_elf ? 0 : CS_ETM_MAPPING_FLAT,
	};
	int err = 0;

	if (plain && region->kind == CS_ETM_BINARY_MODULE)
		return 0;
	if (!plain && region->kind != CS_ETM_BINARY_FILE) {
		mapping.kind = region->kind;
		mapping.offset = region->address - region->base;
	}
	if (mapping.kind == CS_ETM_BINARY_KERNEL)
		mapping.path = "[kernel.kallsyms]";
	if (file->build_id_size)
		err = cs_etm_session__add_build_id(session, mapping.path, file->build_id,
						   file->build_id_size);
	return err ?: cs_etm_session__add_mapping(session, &mapping);
}

int memory__map(const struct memory *memory, struct cs_etm_session *session, bool plain)
{
	int err = 0;

	array_for_each(region, &memory->regions)
		err = err ?: region__map(region, session, plain);
	return err;
}

int memory__open_image(void *context, const struct cs_etm_binary *binary,
		       struct cs_etm_image *image)
{
	const struct memory *memory = context;
	const struct key_entry *entry = key_map__find_string(&memory->files, binary->path);
	const struct memory_file *file = entry ? entry->pointer : NULL;

	if (binary->kind != CS_ETM_BINARY_FILE)
		return cs_etm_finder__open(memory->recording->finder, binary, image);
	if (!file || file->error)
		return -ENOENT;
	return cs_etm_image__add(image, 0, file->as_dumped ?: file->bytes, file->size) ?:
		       cs_etm_image__set_path(image, file->path);
}

static void memory_file__delete(void *pointer)
{
	struct memory_file *file = pointer;

	if (file)
		free(file->as_dumped);
	free(file);
}

void memory__free(struct memory *memory)
{
	key_map__free(&memory->files, memory_file__delete);
	array__free(&memory->regions);
}
