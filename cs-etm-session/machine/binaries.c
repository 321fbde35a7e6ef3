// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/binaries.h"

struct build_id {
	uint8_t size, bytes[CS_ETM_MAX_BUILD_ID];
	char path[];
};

/* The path's entry; or the key for it, in @serial. */
static struct build_id *find_build_id(const struct binaries *binaries, const char *path,
				      uint64_t *serial)
{
	const struct map_entry *entry;

	for (*serial = 0; (entry = map__find(&binaries->build_ids, hash_string(path), *serial));
	     ++*serial)
		if (!strcmp(((struct build_id *)entry->pointer)->path, path))
			return entry->pointer;
	return NULL;
}

static struct build_id *new_build_id(struct binaries *binaries, const char *path, uint64_t serial)
{
	size_t path_size = strlen(path) + 1;
	struct build_id *known = malloc(sizeof(*known) + path_size);
	struct map_entry *entry =
		known ? map__insert(&binaries->build_ids, hash_string(path), serial) : NULL;

	if (!entry) {
		free(known);
		return NULL;
	}
	memcpy(known->path, path, path_size);
	entry->pointer = known;
	return known;
}

int binaries__add_build_id(struct binaries *binaries, const char *path, const uint8_t *id,
			   size_t size)
{
	uint64_t serial;
	struct build_id *known =
		find_build_id(binaries, path, &serial) ?: new_build_id(binaries, path, serial);

	if (!known)
		return -ENOMEM;
	/* The last one counts, as in perf. */
	known->size = min_u64(size, CS_ETM_MAX_BUILD_ID);
	memcpy(known->bytes, id, known->size);
	return 0;
}

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = { "//anon", "/anon_hugepage", "/dev/zero",
						"[anon",  "[heap]",	    "[stack" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(path, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static bool same_binary(const struct cs_etm_binary *a, const struct cs_etm_binary *b)
{
	return a->kind == b->kind && a->guest == b->guest && a->address == b->address &&
	       a->size == b->size && a->build_id_size == b->build_id_size &&
	       !memcmp(a->build_id, b->build_id, a->build_id_size) && !strcmp(a->path, b->path);
}

static struct binary *new_binary(const struct cs_etm_binary *info)
{
	size_t path_size = strlen(info->path) + 1;
	size_t anchor_size = info->anchor ? strlen(info->anchor) + 1 : 0;
	struct binary *binary = calloc(1, sizeof(*binary) + path_size + anchor_size);
	char *names;

	if (!binary)
		return NULL;
	names = (char *)(binary + 1);
	binary->info = *info;
	binary->info.path = memcpy(names, info->path, path_size);
	if (info->anchor)
		binary->info.anchor = memcpy(names + path_size, info->anchor, anchor_size);
	binary->anonymous = is_anonymous(info->path);
	return binary;
}

struct binary *binaries__intern(struct binaries *binaries, const struct cs_etm_binary *like)
{
	struct cs_etm_binary info = *like;
	const struct build_id *known;
	struct map_entry *entry;
	struct binary *binary;
	uint64_t serial, hash;

	known = info.build_id_size ? NULL : find_build_id(binaries, info.path, &serial);
	if (known) {
		info.build_id_size = known->size;
		memcpy(info.build_id, known->bytes, known->size);
	}
	hash = hash_pair(hash_string(info.path) ^ info.size,
			 info.address ^ load_le64(info.build_id));
	for (serial = 0; (entry = map__find(&binaries->by_name, hash, serial)); serial++)
		if (same_binary(entry->pointer, &info))
			return entry->pointer;

	info.index = binaries->all.nr;
	binary = new_binary(&info);
	if (!binary || array__push(&binaries->all, binary)) {
		free(binary);
		return NULL;
	}
	entry = map__insert(&binaries->by_name, hash, serial);
	if (entry)
		entry->pointer = binary;
	return entry ? binary : NULL;
}

int cs_etm_image__add(struct cs_etm_image *image, uint64_t offset, const void *bytes, size_t size)
{
	if (offset + size < offset)
		return -EINVAL;
	return size ? array__push(&image->spans,
				  (struct code_span){ offset, offset + size, bytes }) :
		      0;
}

int cs_etm_image__set_path(struct cs_etm_image *image, const char *path)
{
	free(image->path);
	image->path = strdup(path);
	return image->path ? 0 : -ENOMEM;
}

static int by_start(const void *a, const void *b)
{
	return compare_u64(((const struct code_span *)a)->start,
			   ((const struct code_span *)b)->start);
}

/* Sorts the spans, and trims them so that none overlap. */
static void image__tidy(struct cs_etm_image *image)
{
	uint64_t covered = 0;
	size_t kept = 0;

	array__sort(&image->spans, by_start);
	array_for_each(span, &image->spans) {
		uint64_t start = max_u64(span->start, covered);

		if (start >= span->end)
			continue;
		covered = span->end;
		image->spans.items[kept++] =
			(struct code_span){ start, span->end, span->bytes + (start - span->start) };
	}
	image->spans.nr = kept;
}

void binaries__open(const struct binaries *binaries, struct binary *binary)
{
	int err = -ENOENT;

	if (atomic_load_explicit(&binary->opened, memory_order_relaxed))
		return;
	if (binaries->open_image)
		err = binaries->open_image(binaries->context, &binary->info, &binary->image);
	image__tidy(&binary->image);
	binary->info.found_at = binary->image.path;
	binary->info.state = !err	    ? CS_ETM_BINARY_FOUND :
			     err == -ESTALE ? CS_ETM_BINARY_WRONG_BUILD_ID :
					      CS_ETM_BINARY_MISSING;
	atomic_store_explicit(&binary->opened, true, memory_order_release);
}

int binary__find(const struct binary *binary, uint64_t offset, struct code_span *span)
{
	const struct code_span *spans = binary->image.spans.items;
	size_t index;

	if (binary->info.state == CS_ETM_BINARY_WRONG_BUILD_ID)
		return CS_ETM_LOSS_WRONG_BUILD_ID;
	if (binary->info.state != CS_ETM_BINARY_FOUND)
		return CS_ETM_LOSS_MISSING_BINARY;
	index = array__count_leading(each, &binary->image.spans, each->end <= offset);
	if (index == binary->image.spans.nr || spans[index].start > offset)
		return CS_ETM_LOSS_UNMAPPED;
	*span = spans[index];
	return 0;
}

void binaries__free(struct binaries *binaries)
{
	array_for_each(binary, &binaries->all) {
		array__free(&(*binary)->image.spans);
		free((*binary)->image.path);
		free(*binary);
	}
	array__free(&binaries->all);
	for (size_t i = 0; i < binaries->build_ids.room; i++)
		free(binaries->build_ids.entries[i].pointer);
	map__free(&binaries->build_ids);
	map__free(&binaries->by_name);
}
