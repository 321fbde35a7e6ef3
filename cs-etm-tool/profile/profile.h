/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How often each straight run and each taken branch of each binary was executed. Addresses are
 * offsets, as enum cs_etm_binary_kind defines them, so they do not depend on where code was loaded.
 */
#ifndef CS_ETM_TOOL_PROFILE_H
#define CS_ETM_TOOL_PROFILE_H

#include <cs-etm/binary.h>

#include "cs-etm-base/array.h"
#include "cs-etm-base/map.h"

/*
 * The instructions from the one at @from to the one at @to, both included, ran @count times with no
 * taken branch between them. Runs overlap: an instruction's count is the sum of those that hold it.
 */
struct profile_run {
	uint64_t from, to, count;
	uint32_t instructions; /* in one pass; 0 where branch stacks leave it unknown */
};

struct profile_branch {
	uint64_t from, to, count;
	uint64_t mispredicted; /* only hardware branch stacks know */
	/* Of an entry or an exit, the binary at the far end. If NULL, that end's offset is 0. */
	const struct profile_binary *peer;
	uint32_t flags; /* enum cs_etm_flag; 0 where a branch stack gives no type */
};

typedef ARRAY(struct profile_branch) profile_branches;

/* How far the counts of a binary can be trusted. The counts format stores these bits. */
enum profile_quality {
	PROFILE_TRACED = 1 << 0,  /* some come from trace, which counts everything */
	PROFILE_SAMPLED = 1 << 1, /* some come from branch stacks */
	PROFILE_LOSSY = 1 << 2,	  /* trace was lost, so code may have run more often than counted */
};

/* One build of one program: known by its build ID, or by its path if it has none. */
struct profile_binary {
	/*
	 * Owns its strings. @found_at is the file on this machine, if one was seen, and @state says
	 * whether it is the right build. @index is its place in the profile.
	 */
	struct cs_etm_binary id;
	const char *twin;     /* the file that --binary names, which may have more debug data */
	unsigned int quality; /* enum profile_quality */

	/* Once the profile is settled, each is sorted by @from and then @to, with no repeats. */
	ARRAY(struct profile_run) runs;
	profile_branches branches; /* both ends are in this binary */
	profile_branches entries;  /* only @to is */
	profile_branches exits;	   /* only @from is */
};

/* A zeroed one is empty. */
struct profile {
	ARRAY(struct profile_binary *) binaries;
	struct key_map by_key;
	size_t settled_size;
};

void profile__free(struct profile *profile);

/* The entry for the build that @id describes, made if need be. It never moves. NULL: no memory. */
struct profile_binary *profile__binary(struct profile *profile, const struct cs_etm_binary *id);

/* Adds @branch, whose @peer is ignored, to the lists that it belongs in. An end may be NULL. */
int profile__add_branch(struct profile_binary *from, struct profile_binary *to,
			struct profile_branch branch);

/* Sorts the binaries and their lists, and adds up repeats. The order of inputs leaves no mark. */
void profile__settle(struct profile *profile);

/* Settles it if it has doubled since the last time, so that repeats take no memory for long. */
void profile__compact(struct profile *profile);

/* Frees the runs and branches. */
void profile_binary__clear(struct profile_binary *binary);

/* Notes that the file @path holds the right build. */
int profile_binary__found_at(struct profile_binary *binary, const char *path);

/* Whether anything was counted in @binary. If not, it is only named, or is the end of a branch. */
bool profile_binary__ran(const struct profile_binary *binary);

/* How many branches it lists: inside it, into it and out of it. */
size_t profile_binary__edges(const struct profile_binary *binary);

/* The instructions in one pass of @run; estimated from its bytes if they are unknown. */
uint64_t profile_run__length(const struct profile_run *run);

/* The instructions in all passes of all its runs. */
uint64_t profile_binary__instructions(const struct profile_binary *binary);

/* Counts stick at their maximum rather than wrap. */
static inline uint64_t count_add(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static inline uint64_t count_multiply(uint64_t a, uint64_t b)
{
	uint64_t product;

	return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

#endif
