// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/profile.h"

#include <stdio.h>

#include "cs-etm-tool/profile/radix-sort.h"

/* Right for A64 and A32, and about the mean for x86. */
#define TYPICAL_INSTRUCTION_SIZE 4

/* So many runs and branches take too little memory to be worth an early sort. */
#define SMALL_PROFILE 100000

void profile_binary__clear(struct profile_binary *binary)
{
	array__free(&binary->runs);
	array__free(&binary->branches);
	array__free(&binary->entries);
	array__free(&binary->exits);
}

static void binary__delete(struct profile_binary *binary)
{
	free((char *)binary->id.path);
	free((char *)binary->id.anchor);
	free((char *)binary->id.found_at);
	profile_binary__clear(binary);
	free(binary);
}

void profile__free(struct profile *profile)
{
	array_for_each(binary, &profile->binaries)
		binary__delete(*binary);
	array__free(&profile->binaries);
	key_map__free(&profile->by_key, NULL);
}

/* Some recorders pad a short build ID with zeros, so ours are all padded, and compared whole. */
static struct cs_etm_binary padded(const struct cs_etm_binary *id)
{
	struct cs_etm_binary copy = *id;

	memset(copy.build_id + id->build_id_size, 0, sizeof(copy.build_id) - id->build_id_size);
	return copy;
}

/* 0 if offsets in @a and @b mean the same code. */
static int compare_keys(const struct cs_etm_binary *a, const struct cs_etm_binary *b)
{
	return compare_u64(a->kind, b->kind)				     ?:
		       compare_u64(a->guest, b->guest)			     ?:
		       compare_u64(!a->build_id_size, !b->build_id_size)     ?:
		       memcmp(a->build_id, b->build_id, sizeof(a->build_id)) ?:
		       strcmp(a->anchor ?: "", b->anchor ?: "") ?:
		       a->build_id_size ? 0 :
					  strcmp(a->path, b->path);
}

/* The entry for what compare_keys() looks at in a padded() binary. NULL: no memory. */
static struct key_entry *profile__entry(struct profile *profile, const struct cs_etm_binary *id)
{
	char digits[2 * sizeof(id->build_id) + 1], *key;
	struct key_entry *entry;
	int size;

	for (size_t i = 0; i < sizeof(id->build_id); i++)
		sprintf(digits + 2 * i, "%02x", id->build_id[i]);
	size = asprintf(&key, "%d %d %d %s%c%s", id->kind, id->guest, !id->build_id_size,
			id->anchor ?: "", '\0', id->build_id_size ? digits : id->path);
	if (size < 0)
		return NULL;
	entry = key_map__insert(&profile->by_key, key, size);
	free(key);
	return entry;
}

static int replace_string(const char **string, const char *value)
{
	char *copy = value ? strdup(value) : NULL;

	if (value && !copy)
		return -ENOMEM;
	free((char *)*string);
	*string = copy;
	return 0;
}

/* Of two names for one build the least is kept, whichever came first. */
static int binary__learn(struct profile_binary *binary, const struct cs_etm_binary *id)
{
	struct cs_etm_binary *ours = &binary->id;

	ours->build_id_size = min_u64(ours->build_id_size, id->build_id_size);
	if ((!ours->path || strcmp(id->path, ours->path) < 0) &&
	    replace_string(&ours->path, id->path))
		return -ENOMEM;
	if (ours->state == CS_ETM_BINARY_FOUND || id->state == CS_ETM_BINARY_UNUSED)
		return 0;
	ours->state = id->state;
	ours->address = id->address;
	ours->size = id->size;
	return replace_string(&ours->found_at, id->found_at);
}

static struct profile_binary *profile__new_binary(struct profile *profile,
						  const struct cs_etm_binary *id)
{
	struct profile_binary *binary = calloc(1, sizeof(*binary));

	if (!binary)
		return NULL;
	binary->id = (struct cs_etm_binary){
		.index = profile->binaries.nr,
		.kind = id->kind,
		.guest = id->guest,
		.pid = -1,
		.build_id_size = id->build_id_size,
	};
	memcpy(binary->id.build_id, id->build_id, sizeof(id->build_id));
	if (replace_string(&binary->id.anchor, id->anchor) || binary__learn(binary, id) ||
	    array__push(&profile->binaries, binary)) {
		binary__delete(binary);
		return NULL;
	}
	return binary;
}

struct profile_binary *profile__binary(struct profile *profile, const struct cs_etm_binary *id)
{
	struct cs_etm_binary key = padded(id);
	struct key_entry *entry = profile__entry(profile, &key);

	if (!entry)
		return NULL;
	if (!entry->pointer)
		return entry->pointer = profile__new_binary(profile, &key);
	return binary__learn(entry->pointer, &key) ? NULL : entry->pointer;
}

int profile_binary__found_at(struct profile_binary *binary, const char *path)
{
	binary->id.state = CS_ETM_BINARY_FOUND;
	return replace_string(&binary->id.found_at, path);
}

int profile__add_branch(struct profile_binary *from, struct profile_binary *to,
			struct profile_branch branch)
{
	branch.peer = NULL;
	if (from && from == to)
		return array__push(&from->branches, branch);

	branch.from = from ? branch.from : 0;
	branch.to = to ? branch.to : 0;
	branch.peer = to;
	if (from && array__push(&from->exits, branch))
		return -ENOMEM;
	branch.peer = from;
	return to ? array__push(&to->entries, branch) : 0;
}

static int compare_binaries(const void *a, const void *b)
{
	const struct profile_binary *const *x = a, *const *y = b;

	return strcmp((*x)->id.path, (*y)->id.path) ?: compare_keys(&(*x)->id, &(*y)->id);
}

static int compare_runs(const void *a, const void *b)
{
	const struct profile_run *x = a, *y = b;

	return compare_u64(x->from, y->from) ?: compare_u64(x->to, y->to);
}

static uint64_t peer_rank(const struct profile_branch *branch)
{
	return branch->peer ? branch->peer->id.index + 1ull : 0;
}

static int compare_branches(const void *a, const void *b)
{
	const struct profile_branch *x = a, *y = b;

	return compare_u64(x->from, y->from)	 ?:
		       compare_u64(x->to, y->to) ?:
						   compare_u64(peer_rank(x), peer_rank(y));
}

static void settle_runs(struct profile_binary *binary)
{
	struct profile_run *kept = NULL;

	radix_sort(binary->runs.items, binary->runs.nr, sizeof(*kept), compare_runs);
	array_for_each(run, &binary->runs) {
		if (kept && !compare_runs(kept, run)) {
			kept->count = count_add(kept->count, run->count);
			kept->instructions = max_u64(kept->instructions, run->instructions);
		} else {
			kept = kept ? kept + 1 : run;
			*kept = *run;
		}
	}
	binary->runs.nr = kept ? kept + 1 - binary->runs.items : 0;
}

static void settle_branches(profile_branches *branches)
{
	struct profile_branch *kept = NULL;

	radix_sort(branches->items, branches->nr, sizeof(*kept), compare_branches);
	array_for_each(branch, branches) {
		if (kept && !compare_branches(kept, branch)) {
			kept->count = count_add(kept->count, branch->count);
			kept->mispredicted = count_add(kept->mispredicted, branch->mispredicted);
			kept->flags |= branch->flags;
		} else {
			kept = kept ? kept + 1 : branch;
			*kept = *branch;
		}
	}
	branches->nr = kept ? kept + 1 - branches->items : 0;
}

static size_t profile__size(const struct profile *profile)
{
	size_t size = 0;

	array_for_each(binary, &profile->binaries)
		size += (*binary)->runs.nr + profile_binary__edges(*binary);
	return size;
}

void profile__settle(struct profile *profile)
{
	array__sort(&profile->binaries, compare_binaries);
	for (size_t i = 0; i < profile->binaries.nr; i++)
		profile->binaries.items[i]->id.index = i;
	array_for_each(binary, &profile->binaries) {
		settle_runs(*binary);
		settle_branches(&(*binary)->branches);
		settle_branches(&(*binary)->entries);
		settle_branches(&(*binary)->exits);
	}
	profile->settled_size = profile__size(profile);
}

void profile__compact(struct profile *profile)
{
	if (profile__size(profile) > 2 * profile->settled_size + SMALL_PROFILE)
		profile__settle(profile);
}

bool profile_binary__ran(const struct profile_binary *binary)
{
	return binary->runs.nr || binary->branches.nr;
}

size_t profile_binary__edges(const struct profile_binary *binary)
{
	return binary->branches.nr + binary->entries.nr + binary->exits.nr;
}

uint64_t profile_run__length(const struct profile_run *run)
{
	return run->instructions ?: (run->to - run->from) / TYPICAL_INSTRUCTION_SIZE + 1;
}

uint64_t profile_binary__instructions(const struct profile_binary *binary)
{
	uint64_t sum = 0;

	array_for_each(run, &binary->runs)
		sum = count_add(sum, count_multiply(run->count, profile_run__length(run)));
	return sum;
}
