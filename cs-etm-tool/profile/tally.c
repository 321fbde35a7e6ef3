// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/tally.h"

#include <elf.h>

#include "cs-etm-tool/profile/import.h"
#include "cs-etm-tool/symbols/program.h"

/* No compiler lays out this many bytes without a taken branch. */
#define MAX_RUN_BYTES (1 << 20)

/* In place of the count of a run that contradicts the code. */
#define IMPOSSIBLE UINT64_MAX

#define A64_SIZE 4

struct tally_binary {
	struct profile_binary *counts;
	bool can_check; /* A64 code that we have, and that is not patched at run time as kernels are */
};

static bool is_a64_file(const struct cs_etm_binary *binary)
{
	struct program *program;
	bool is_a64;

	if (binary->kind != CS_ETM_BINARY_FILE || binary->state != CS_ETM_BINARY_FOUND ||
	    !binary->found_at || program__open(binary->found_at, NULL, &program))
		return false;
	is_a64 = program__machine(program) == EM_AARCH64;
	program__close(program);
	return is_a64;
}

static struct tally_binary *find_binary(struct tally *tally, const struct cs_etm_binary *theirs,
					uint32_t space, uint64_t address)
{
	struct map_entry *entry = map__insert(&tally->binaries, theirs->index, 0);
	struct tally_binary *binary;
	uint8_t byte;

	if (!entry || entry->pointer)
		return entry ? entry->pointer : NULL;
	binary = entry->pointer = calloc(1, sizeof(*binary));
	if (!binary)
		return NULL;
	/* This has the file looked for, just as it would be for trace. */
	cs_etm_session__read_code(tally->session, space, address, &byte, 1);
	binary->counts = import_binary(tally->profile, theirs);
	if (!binary->counts)
		return NULL;
	binary->counts->quality |= PROFILE_SAMPLED;
	binary->can_check = is_a64_file(theirs);
	return binary;
}

int tally__spot(struct tally *tally, uint32_t space, uint64_t address, struct spot *spot)
{
	struct tally_site site = {};
	const struct cs_etm_binary *theirs =
		address ? cs_etm_session__locate(tally->session, space, address, &site.offset) :
			  NULL;
	struct map_entry *entry;

	*spot = (struct spot){ .address = address };
	if (!theirs)
		return 0;
	entry = map__insert(&tally->site_numbers, theirs->index, site.offset);
	if (!entry)
		return -ENOMEM;
	if (!entry->value) {
		site.binary = find_binary(tally, theirs, space, address);
		if (!site.binary || array__push(&tally->sites, site))
			return -ENOMEM;
		entry->value = tally->sites.nr;
	}
	spot->site = entry->value;
	return 0;
}

static struct profile_binary *counts_of(const struct tally *tally, size_t site)
{
	return site ? tally->sites.items[site - 1].binary->counts : NULL;
}

static uint64_t offset_of(const struct tally *tally, size_t site)
{
	return site ? tally->sites.items[site - 1].offset : 0;
}

/* B and BL; or BR, BLR, RET and their kin. */
static bool always_branches(uint32_t a64)
{
	return (a64 & 0x7c000000) == 0x14000000 || (a64 & 0xfe000000) == 0xd6000000;
}

/* Whether A64 code can run straight from @first until it reaches @last. */
static bool can_fall_through(struct tally *tally, uint32_t space, uint64_t first, uint64_t last)
{
	uint8_t code[64 * A64_SIZE];

	if ((first | last) % A64_SIZE)
		return false;
	for (; first < last; first += min_u64(sizeof(code), last - first)) {
		size_t size = cs_etm_session__read_code(tally->session, space, first, code,
							min_u64(sizeof(code), last - first));

		for (size_t i = 0; i + A64_SIZE <= size; i += A64_SIZE)
			if (always_branches(load_le32(code + i)))
				return false;
	}
	return true;
}

int tally__run(struct tally *tally, uint32_t space, struct spot first, struct spot last)
{
	uint64_t bytes = last.address - first.address;
	uint64_t start = offset_of(tally, first.site), end = offset_of(tally, last.site);
	struct map_entry *entry;

	if (last.address < first.address || bytes > MAX_RUN_BYTES ||
	    counts_of(tally, first.site) != counts_of(tally, last.site))
		return -ERANGE;
	if (!first.site)
		return -ENOENT;
	if (end < start || end - start != bytes)
		return -ERANGE;

	entry = map__insert(&tally->runs, first.site, last.site);
	if (!entry)
		return -ENOMEM;
	if (!entry->value && tally->sites.items[first.site - 1].binary->can_check &&
	    !can_fall_through(tally, space, first.address, last.address))
		entry->value = IMPOSSIBLE;
	if (entry->value == IMPOSSIBLE)
		return -ERANGE;
	entry->value++;
	return 0;
}

int tally__branch(struct tally *tally, struct spot from, struct spot to, uint32_t flags,
		  bool mispredicted)
{
	struct map_entry *entry = map__insert(&tally->branch_numbers, from.site, to.site);
	struct profile_branch *branch;

	if (!entry)
		return -ENOMEM;
	if (!entry->value) {
		if (array__push(&tally->branches,
				(struct profile_branch){ .from = offset_of(tally, from.site),
							 .to = offset_of(tally, to.site) }))
			return -ENOMEM;
		entry->value = tally->branches.nr;
	}
	branch = &tally->branches.items[entry->value - 1];
	branch->count++;
	branch->mispredicted += mispredicted;
	branch->flags |= flags;
	return 0;
}

int tally__finish(struct tally *tally)
{
	int err = 0;

	for (size_t i = 0; i < tally->runs.room && !err; i++) {
		const struct map_entry *run = &tally->runs.entries[i];

		if (run->used && run->value != IMPOSSIBLE)
			err = array__push(&counts_of(tally, run->a)->runs,
					  (struct profile_run){ .from = offset_of(tally, run->a),
								.to = offset_of(tally, run->b),
								.count = run->value });
	}
	for (size_t i = 0; i < tally->branch_numbers.room && !err; i++) {
		const struct map_entry *ends = &tally->branch_numbers.entries[i];

		if (ends->used)
			err = profile__add_branch(counts_of(tally, ends->a),
						  counts_of(tally, ends->b),
						  tally->branches.items[ends->value - 1]);
	}
	return err;
}

void tally__free(struct tally *tally)
{
	for (size_t i = 0; i < tally->binaries.room; i++)
		free(tally->binaries.entries[i].pointer);
	map__free(&tally->binaries);
	map__free(&tally->site_numbers);
	array__free(&tally->sites);
	map__free(&tally->runs);
	map__free(&tally->branch_numbers);
	array__free(&tally->branches);
}
