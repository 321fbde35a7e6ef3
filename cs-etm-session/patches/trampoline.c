// SPDX-License-Identifier: GPL-2.0
/*
 * With KPTI, programs enter and leave the kernel through a few pages that it maps a second time, at
 * an address that no record names. The trace has that address, but not which page it is of them.
 */
#include "cs-etm-session/patches/survey.h"

#define SMALLEST_PAGE 0x1000
#define MAX_TRAMPOLINE_SIZE (256u << 10)

/* A table of vectors, whose second half is for exceptions from a lower level. */
#define VECTORS_SIZE 0x800
#define VECTOR_SIZE 0x80

static bool enters_from_program(const struct excerpt *excerpt)
{
	return excerpt->enters && excerpt->start % VECTOR_SIZE == 0 &&
	       excerpt->start % VECTORS_SIZE >= VECTORS_SIZE / 2;
}

/* A mapping proves nothing: perf has the kernel's reach to the end of memory. */
static bool has_code(struct survey *survey, uint64_t address)
{
	struct patchable_span span;

	return survey->code.find(&survey->code, address, &span);
}

/* A vector of the trampoline goes on in the same vector of the kernel's own table. */
static bool is_trampoline_vector(struct survey *survey, const struct excerpt *excerpt)
{
	return excerpt->ending == ENDS_AT_ADDRESS && has_code(survey, excerpt->end) &&
	       (excerpt->end ^ excerpt->start) % VECTORS_SIZE < VECTOR_SIZE;
}

/* How many excerpts would fit if the trampoline were at @address; or -ENOMEM. */
static int score(struct survey *survey, uint64_t address)
{
	struct paths paths = {};
	int nr_fitting = 0;

	survey->trampoline = address;
	array_for_each(kept, &survey->census.distinct.items) {
		struct excerpt excerpt;
		int nr;

		if (kept->excerpt.start - address >= survey->kernel->image.sites->trampoline_size)
			continue;
		excerpt = survey__turn_to(survey, kept);
		nr = paths__find(&paths, &survey->code, &survey->source->config, &excerpt);
		if (nr < 0 || survey->err) {
			nr_fitting = -ENOMEM;
			break;
		}
		nr_fitting += nr > 0;
	}
	survey->trampoline = 0;
	paths__free(&paths);
	return nr_fitting;
}

/* Tries @vector in each page. Unless one fits best, more trace is needed. */
static int place(struct survey *survey, uint64_t vector)
{
	const struct sites *sites = survey->kernel->image.sites;
	struct spaces *spaces = &survey->machine->spaces;
	uint64_t best = 0;
	int best_score = 0;

	for (uint64_t before = 0; before < sites->trampoline_size; before += SMALLEST_PAGE) {
		uint64_t address = vector - vector % SMALLEST_PAGE - before;
		int its_score = score(survey, address);

		if (its_score < 0)
			return its_score;
		if (its_score >= best_score)
			best = its_score > best_score ? address : 0;
		best_score = max_u64(best_score, its_score);
	}
	if (!best)
		return 0;
	survey->machine->patches->knows_entry = true;
	return spaces__add_alias(spaces, best, sites->trampoline_size, sites->trampoline,
				 survey->kernel);
}

int survey__find_trampoline(struct survey *survey)
{
	const struct sites *sites = survey->kernel ? survey->kernel->image.sites : NULL;
	struct patches *patches = survey->machine->patches;
	bool enters_directly = false;

	if (!sites || !sites->trampoline_size || sites->trampoline_size > MAX_TRAMPOLINE_SIZE)
		patches->knows_entry = true;
	if (patches->knows_entry)
		return 0;
	array_for_each(kept, &survey->census.distinct.items) {
		struct excerpt excerpt;

		if (!enters_from_program(&kept->excerpt))
			continue;
		excerpt = survey__turn_to(survey, kept);
		if (excerpt.level < survey->source->host_level)
			continue;
		if (has_code(survey, excerpt.start))
			enters_directly |= census__is_repeated(&survey->census, &excerpt);
		else if (is_trampoline_vector(survey, &excerpt))
			return place(survey, excerpt.start);
	}
	patches->knows_entry = enters_directly;
	return 0;
}
