// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/binaries.h"

#include "cs-etm-session/patches/sites.h"

struct build_id {
	uint8_t size, bytes[CS_ETM_MAX_BUILD_ID];
};

int binaries__add_build_id(struct binaries *binaries, const char *path, const uint8_t *id,
			   size_t size)
{
	struct key_entry *entry = key_map__insert_string(&binaries->build_ids, path);
	struct build_id *known;

	if (entry && !entry->pointer)
		entry->pointer = malloc(sizeof(*known));
	if (!entry || !entry->pointer)
		return -ENOMEM;
	/* The last one counts, as in perf. */
	known = entry->pointer;
	known->size = min_u64(size, CS_ETM_MAX_BUILD_ID);
	memcpy(known->bytes, id, known->size);
	return 0;
}

/* The entry for all that tells one binary from another. NULL: no memory. */
static struct key_entry *identity_entry(struct binaries *binaries, const struct cs_etm_binary *info)
{
	const uint64_t numbers[] = { info->kind,
				     info->guest,
				     info->address,
				     info->size,
				     info->build_id_size,
				     info->build_id_size ? 0 : info->inode,
				     info->anonymous ? info->pid : 0 };
	size_t path_size = strlen(info->path);
	char *key = malloc(sizeof(numbers) + info->build_id_size + path_size), *end = key;
	struct key_entry *entry;

	if (!key)
		return NULL;
	end = mempcpy(end, numbers, sizeof(numbers));
	end = mempcpy(end, info->build_id, info->build_id_size);
	end = mempcpy(end, info->path, path_size);
	entry = key_map__insert(&binaries->by_identity, key, end - key);
	free(key);
	return entry;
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
	return binary;
}

struct binary *binaries__intern(struct binaries *binaries, const struct cs_etm_binary *like)
{
	struct cs_etm_binary info = *like;
	struct key_entry *entry = key_map__find_string(&binaries->build_ids, info.path);
	struct binary *binary;

	if (entry && entry->pointer && !info.build_id_size) {
		const struct build_id *known = entry->pointer;

		info.build_id_size = known->size;
		memcpy(info.build_id, known->bytes, known->size);
	}
	entry = identity_entry(binaries, &info);
	if (!entry || entry->pointer)
		return entry ? entry->pointer : NULL;

	info.index = binaries->all.nr;
	binary = new_binary(&info);
	if (!binary || array__push(&binaries->all, binary)) {
		free(binary);
		return NULL;
	}
	entry->pointer = binary;
	return binary;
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

void cs_etm_image__set_check(struct cs_etm_image *image, enum cs_etm_binary_check check)
{
	image->check = check;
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

/* Leaves none if it fails. */
static void list_functions(const struct binaries *binaries, struct binary *binary)
{
	struct cs_etm_function_list *list = function_list__new(&binary->info);

	if (list && !binaries->list_functions(binaries->functions_context, &binary->info, list) &&
	    !function_list__seal(list))
		binary->functions = list;
	else
		function_list__delete(list);
}

void binaries__open(const struct binaries *binaries, struct binary *binary)
{
	int err = -ENOENT;

	if (atomic_load_explicit(&binary->opened, memory_order_relaxed))
		return;
	binary->image.peers = binaries;
	if (binaries->open_image)
		err = binaries->open_image(binaries->context, &binary->info, &binary->image);
	image__tidy(&binary->image);
	sites__sort(binary->image.sites);
	binary->info.found_at = binary->image.path;
	binary->info.check = binary->image.check;
	if (err == -ENOENT)
		binary->info.error = binary->image.path ? ENODATA : 0;
	else if (err != -ESTALE)
		binary->info.error = -err;
	binary->info.state = !err	    ? CS_ETM_BINARY_FOUND :
			     err == -ESTALE ? CS_ETM_BINARY_WRONG_BUILD_ID :
					      CS_ETM_BINARY_MISSING;
	if (binaries->list_functions)
		list_functions(binaries, binary);
	atomic_store_explicit(&binary->opened, true, memory_order_release);
}

int binary__find(const struct binary *binary, uint64_t offset, struct code_span *span)
{
	const struct code_span *spans = binary->image.spans.items;
	size_t index;

	if (binary->info.state == CS_ETM_BINARY_WRONG_BUILD_ID)
		return CS_ETM_LOSS_WRONG_BUILD_ID;
	if (binary->info.state != CS_ETM_BINARY_FOUND)
		return missing_binary__loss(&binary->info);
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
		sites__delete((*binary)->image.sites);
		function_list__delete((*binary)->functions);
		free(*binary);
	}
	function_list__delete(binaries->unmapped);
	array__free(&binaries->all);
	key_map__free(&binaries->build_ids, free);
	key_map__free(&binaries->by_identity, NULL);
}
