// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/search.h"

#include <stdarg.h>
#include <stdio.h>

#include "cs-etm-base/jitdump.h"
#include "cs-etm-input/images/elf-code.h"
#include "cs-etm-input/images/file-check.h"
#include "cs-etm-input/images/member.h"
#include "cs-etm-input/images/module.h"

bool format_path(char *path, const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path, PATH_MAX, format, arguments);
	va_end(arguments);
	return length > 0 && length < PATH_MAX;
}

static void search__note(struct search *search, enum place place, int err, const char *path)
{
	bool is_first = search->result == -ENOENT || (err == -ESTALE && search->result != -ESTALE);

	if (err && err != -ENOMEM &&
	    (place != EXPECTED || !is_first || is_absence(err) || err == -ENOEXEC))
		return;
	search->result = err;
	format_path(search->found_at, "%s", path);
}

void search__try(struct search *search, enum place place, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	struct file *file;
	int length, err;

	if (search__is_over(search) || (place == GUESSED && !search->id.size))
		return;
	va_start(arguments, format);
	length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (search->member && length >= 0 && length < PATH_MAX)
		length += snprintf(path + length, sizeof(path) - length, MEMBER_MARK "%s",
				   search->member);
	if (length < 0 || length >= PATH_MAX)
		return;
	err = loader__open(search->finder->loader, path, &file);
	search__note(search, place, err ?: search->take(search, file), path);
}

/* Hands @code to the image unless @err is set, and frees it. */
static int search__give(struct search *search, int err, struct found_code *code)
{
	if (!err && search->image && code->memory.bytes) {
		err = array__push(&search->finder->loader->made, code->memory);
		if (!err)
			code->memory = (struct blob){};
	}
	array_for_each(piece, &code->pieces)
		if (!err && search->image)
			err = cs_etm_image__add(search->image, piece->offset, piece->bytes,
						piece->size);
	found_code__free(code);
	return err;
}

void search__deliver(struct search *search, int err, struct found_code *code, const char *path)
{
	err = search__give(search, err ?: loader__note(search->finder->loader, path), code);
	search__note(search, POSSIBLE, err, path);
}

static int take_code(struct search *search, struct file *file)
{
	const struct cs_etm_binary *binary = search->binary;
	struct found_code code = {};
	int err = program_code__load(&code, file, binary);

	if (!err && !code.pieces.nr)
		err = -ENOEXEC;
	if (!err && finder__is_rebuilt(search->finder, binary, file))
		err = -ESTALE;
	err = search__give(search, err, &code);
	file->decoded |= !err;
	file->grows = is_jitdump(file->bytes, file->size);
	return err;
}

void search__init(struct search *search, struct cs_etm_finder *finder,
		  const struct cs_etm_binary *binary, struct cs_etm_image *image)
{
	*search = (struct search){
		.finder = finder,
		.id = recorded_build_id(binary),
		.take = take_code,
		.binary = binary,
		.image = image,
		.result = -ENOENT,
	};
}

static bool has_name_of(const char *path, const struct cs_etm_binary *binary)
{
	switch (binary->kind) {
	case CS_ETM_BINARY_KERNEL:
		return !binary->guest && !strncmp(basename(path), "vmlinux", strlen("vmlinux"));
	case CS_ETM_BINARY_MODULE:
		return is_same_module(path, binary->path);
	default:
		return !strcmp(basename(path), basename(binary->path));
	}
}

void search__try_named(struct search *search)
{
	array_for_each(path, &search->finder->named)
		search__try(search, has_name_of(*path, search->binary) ? EXPECTED : GUESSED, "%s",
			    *path);
}

bool build_id__spell(struct build_id id, size_t size, char text[BUILD_ID_TEXT_SIZE])
{
	if (!id.size || size > MAX_BUILD_ID_SIZE)
		return false;
	for (size_t i = size; i < id.size; i++)
		if (id.bytes[i])
			return false;
	for (size_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", i < id.size ? id.bytes[i] : 0);
	return true;
}

void search__try_cache(struct search *search)
{
	/* An entry is a directory with one of these files or, from older perfs, the file itself. */
	static const char *const files[] = { "/elf", "/vdso", "" };
	/* The cache and the recording may differ on whether a short ID is padded. */
	const size_t sizes[] = { search->id.size, CS_ETM_MAX_BUILD_ID, 16, 8 };
	const char *cache = search->finder->cache, *path = search->binary->path;
	char id[BUILD_ID_TEXT_SIZE];

	for (size_t i = 0; cache && i < ARRAY_SIZE(sizes); i++) {
		if ((i && sizes[i] == sizes[0]) || !build_id__spell(search->id, sizes[i], id))
			continue;
		for (size_t j = 0; j < ARRAY_SIZE(files); j++) {
			search__try(search, EXPECTED, "%s/.build-id/%.2s/%s%s", cache, id, id + 2,
				    files[j]);
			/* Those are links, which a copy of the cache may have lost. */
			search__try(search, EXPECTED, "%s%s%s/%s%s", cache, *path == '/' ? "" : "/",
				    path, id, files[j]);
		}
	}
}

void search__try_recorded_path(struct search *search)
{
	const char *symfs = search->finder->symfs, *path = search->binary->path;
	const char *deleted = strstr(path, " (deleted)");

	/* Such as [heap] and //anon. */
	if (path[0] == '[' || !strncmp(path, "//", 2))
		return;
	search__try(search, EXPECTED, "%s%s%s", symfs, *symfs && *path != '/' ? "/" : "", path);
	if (deleted)
		search__try(search, GUESSED, "%s%.*s", symfs, (int)(deleted - path), path);
	if (*symfs)
		search__try(search, GUESSED, "%s/%s", symfs, basename(path));
}
