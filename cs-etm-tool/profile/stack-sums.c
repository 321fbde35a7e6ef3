// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/stack-sums.h"

#include <elf.h>

#include "cs-etm-decoder/instruction.h"
#include "cs-etm-tool/profile/import.h"
#include "cs-etm-tool/symbols/program.h"

/* No compiler lays out this many bytes without a taken branch. */
#define MAX_RUN_BYTES (1 << 20)

#define A64_SIZE 4

struct sampled_binary {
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

static struct sampled_binary *find_binary(struct stack_sums *sums,
					  const struct cs_etm_binary *theirs, uint32_t space,
					  uint64_t address)
{
	struct map_entry *entry = map__insert(&sums->binaries, theirs->index, 0);
	struct sampled_binary *binary;
	uint8_t byte;

	if (!entry || entry->pointer)
		return entry ? entry->pointer : NULL;
	binary = entry->pointer = calloc(1, sizeof(*binary));
	if (!binary)
		return NULL;
	/* This has the file looked for, just as it would be for trace. */
	cs_etm_session__read_code(sums->session, space, address, &byte, 1);
	binary->counts = import_binary(sums->profile, theirs);
	if (!binary->counts)
		return NULL;
	binary->counts->quality |= PROFILE_SAMPLED;
	binary->can_check = is_a64_file(theirs);
	return binary;
}

int stack_sums__locate(struct stack_sums *sums, uint32_t space, uint64_t address,
		       struct located *located)
{
	struct site site = {};
	const struct cs_etm_binary *theirs =
		address ? cs_etm_session__locate(sums->session, space, address, &site.offset) :
			  NULL;
	struct map_entry *entry;

	*located = (struct located){ .address = address };
	if (!theirs)
		return 0;
	entry = map__insert(&sums->site_numbers, theirs->index, site.offset);
	if (!entry)
		return -ENOMEM;
	if (!entry->value) {
		site.binary = find_binary(sums, theirs, space, address);
		if (!site.binary || array__push(&sums->sites, site))
			return -ENOMEM;
		entry->value = sums->sites.nr;
	}
	located->site = entry->value;
	return 0;
}

static struct profile_binary *counts_of(const struct stack_sums *sums, size_t site)
{
	return site ? sums->sites.items[site - 1].binary->counts : NULL;
}

static uint64_t offset_of(const struct stack_sums *sums, size_t site)
{
	return site ? sums->sites.items[site - 1].offset : 0;
}

static bool always_branches(uint32_t a64)
{
	uint32_t flags = a64__classify(a64, false).flags;

	return flags && !(flags & CS_ETM_FLAG_CONDITIONAL);
}

/* Whether A64 code can run straight from @first until it reaches @last. */
static bool can_fall_through(struct stack_sums *sums, uint32_t space, uint64_t first, uint64_t last)
{
	uint8_t code[64 * A64_SIZE];

	if ((first | last) % A64_SIZE)
		return false;
	for (; first < last; first += min_u64(sizeof(code), last - first)) {
		size_t size = cs_etm_session__read_code(sums->session, space, first, code,
							min_u64(sizeof(code), last - first));

		for (size_t i = 0; i + A64_SIZE <= size; i += A64_SIZE)
			if (always_branches(load_le32(code + i)))
				return false;
	}
	return true;
}

uint64_t straight_length(uint64_t first, uint64_t last)
{
	if (!first || last < first || last - first > MAX_RUN_BYTES)
		return 0;
	return profile_run__length(&(struct profile_run){ .from = first, .to = last });
}

/* The sum that @map has for a pair of sites, made if need be. NULL: no memory. */
static struct sum *find_sum(struct stack_sums *sums, struct map *map, size_t from, size_t to)
{
	struct map_entry *entry = map__insert(map, from, to);

	if (!entry)
		return NULL;
	if (!entry->value) {
		if (array__push(&sums->sums, (struct sum){}))
			return NULL;
		entry->value = sums->sums.nr;
	}
	return &sums->sums.items[entry->value - 1];
}

int stack_sums__add_run(struct stack_sums *sums, uint32_t space, struct located first,
			struct located last, double weight)
{
	uint64_t start = offset_of(sums, first.site), end = offset_of(sums, last.site);
	size_t known = sums->sums.nr;
	struct sum *sum;

	if (!straight_length(first.address, last.address) ||
	    counts_of(sums, first.site) != counts_of(sums, last.site))
		return -ERANGE;
	if (!first.site)
		return -ENOENT;
	if (end < start || end - start != last.address - first.address)
		return -ERANGE;

	sum = find_sum(sums, &sums->runs, first.site, last.site);
	if (!sum)
		return -ENOMEM;
	if (sums->sums.nr > known && sums->sites.items[first.site - 1].binary->can_check)
		sum->impossible = !can_fall_through(sums, space, first.address, last.address);
	sum->count += weight;
	return sum->impossible ? -ERANGE : 0;
}

int stack_sums__add_branch(struct stack_sums *sums, struct located from, struct located to,
			   uint32_t flags, bool mispredicted, double weight)
{
	struct sum *sum = find_sum(sums, &sums->branches, from.site, to.site);

	if (!sum)
		return -ENOMEM;
	sum->count += weight;
	sum->mispredicted += mispredicted ? weight : 0;
	sum->flags |= flags;
	return 0;
}

static uint64_t rounded(double count)
{
	return count < 0x1p64 ? (uint64_t)(count + 0.5) : UINT64_MAX;
}

int stack_sums__finish(struct stack_sums *sums)
{
	map_for_each(ends, &sums->runs) {
		const struct sum *sum = &sums->sums.items[ends->value - 1];
		struct profile_run run = { .from = offset_of(sums, ends->a),
					   .to = offset_of(sums, ends->b),
					   .count = rounded(sum->count) };

		if (!sum->impossible && array__push(&counts_of(sums, ends->a)->runs, run))
			return -ENOMEM;
	}
	map_for_each(ends, &sums->branches) {
		const struct sum *sum = &sums->sums.items[ends->value - 1];
		struct profile_branch branch = { .from = offset_of(sums, ends->a),
						 .to = offset_of(sums, ends->b),
						 .count = rounded(sum->count),
						 .mispredicted = rounded(sum->mispredicted),
						 .flags = sum->flags };

		if (profile__add_branch(counts_of(sums, ends->a), counts_of(sums, ends->b), branch))
			return -ENOMEM;
	}
	return 0;
}

void stack_sums__free(struct stack_sums *sums)
{
	map_for_each(binary, &sums->binaries)
		free(binary->pointer);
	map__free(&sums->binaries);
	map__free(&sums->site_numbers);
	array__free(&sums->sites);
	map__free(&sums->runs);
	map__free(&sums->branches);
	array__free(&sums->sums);
}
