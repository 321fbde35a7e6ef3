// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/patches/paths.h"

#include "cs-etm-decoder/instruction.h"

#define A64_SIZE 4
#define MAX_ASSUMPTIONS 48
#define MAX_PATHS 512
#define MAX_CALLS 16
#define MAX_INSTRUCTIONS (1u << 18) /* over all the paths of one excerpt */

/* How far along one path is. */
struct walk {
	uint64_t address;
	uint64_t calls_hash;
	uint32_t atoms_spent;
	uint8_t nr_assumptions, nr_before_call, nr_calls;
	bool lost_call;
	uint64_t returns[MAX_CALLS];
};

struct search {
	struct paths *paths;
	struct patchable_code *code;
	const struct etm4_config *config;
	const struct excerpt *excerpt;
	struct assumption assumptions[MAX_ASSUMPTIONS];
	/* For each assumption: the walk that is still to be tried with the other value. */
	struct walk forks[MAX_ASSUMPTIONS];
	struct patchable_span span;
	uint32_t instructions_left;
	int nr_found;
};

/* What comes of a step, unless the path ends with an enum path_fit. */
enum {
	GOES_ON = -1,
	DOES_NOT_FIT = -2,
	TOO_COSTLY = -3,
};

static bool search__find_span(struct search *search, uint64_t address)
{
	struct patchable_span *span = &search->span;

	if ((address >= span->start && address < span->end) ||
	    search->code->find(search->code, address, span))
		return span->end - address >= A64_SIZE;
	span->end = 0;
	return false;
}

/* The value that @walk takes the current span's condition to have; false if it is a new one. */
static int search__value(struct search *search, struct walk *walk)
{
	uint32_t condition = search->span.condition;

	if (condition == NO_CONDITION)
		return 0;
	for (unsigned int i = 0; i < walk->nr_assumptions; i++)
		if (search->assumptions[i].condition == condition)
			return search->assumptions[i].value;
	if (walk->nr_assumptions == MAX_ASSUMPTIONS)
		return TOO_COSTLY;
	search->assumptions[walk->nr_assumptions++] = (struct assumption){ condition, 0 };
	search->forks[walk->nr_assumptions - 1] = *walk;
	return 0;
}

/* Whether the instruction before @address is a call, in any of its forms. Unknown code may be. */
static bool search__may_follow_call(struct search *search, uint64_t address, bool if_unknown)
{
	const struct patchable_span *span = &search->span;

	address -= A64_SIZE;
	if (!search__find_span(search, address))
		return if_unknown;
	for (int value = 0; value <= (span->condition != NO_CONDITION); value++) {
		const uint8_t *form = span->forms[value];

		if (form ? a64__classify(load_le32(form + (address - span->start)), false).flags &
				    CS_ETM_FLAG_CALL :
			   if_unknown)
			return true;
	}
	return false;
}

/* The last atom was spent on an indirect branch with these @flags, and the excerpt has its target. */
static int search__judge_target(struct search *search, const struct walk *walk, uint32_t flags)
{
	uint64_t target = search->excerpt->end;

	if (flags & CS_ETM_FLAG_INTERRUPT)
		return FIT_PLAUSIBLE;
	if (!(target >> 63))
		return DOES_NOT_FIT;
	if (flags & CS_ETM_FLAG_CALL)
		return search__may_follow_call(search, target, false) ? FIT_ODD : FIT_PLAUSIBLE;
	if (!(flags & CS_ETM_FLAG_RETURN))
		return FIT_PLAUSIBLE;
	if (walk->nr_calls)
		return walk->returns[walk->nr_calls - 1] == target ? FIT_CONFIRMED : FIT_ODD;
	return search__may_follow_call(search, target, true) ? FIT_PLAUSIBLE : FIT_ODD;
}

static void search__call(struct search *search, struct walk *walk, uint64_t after)
{
	if (walk->nr_calls == MAX_CALLS)
		memmove(walk->returns, walk->returns + 1, --walk->nr_calls * sizeof(after));
	walk->returns[walk->nr_calls++] = after;
	walk->nr_before_call = walk->nr_assumptions;
	walk->calls_hash = hash_pair(walk->calls_hash >> 1, after);
	if (!search->config->return_stack && !search->code->is_returned_to(search->code, after))
		walk->lost_call = true;
}

static int search__branch_indirectly(struct search *search, struct walk *walk, uint32_t flags)
{
	const struct excerpt *excerpt = search->excerpt;

	if (walk->atoms_spent == excerpt->nr_atoms && excerpt->ending == ENDS_AT_ADDRESS)
		return search__judge_target(search, walk, flags);
	if (walk->atoms_spent == excerpt->nr_atoms && excerpt->ending == ENDS_UNSEEN)
		return FIT_PLAUSIBLE;
	/* Only a unit with a return stack leaves out a target, and only that of a return. */
	if (!search->config->return_stack || (flags & (CS_ETM_FLAG_CALL | CS_ETM_FLAG_INTERRUPT)))
		return DOES_NOT_FIT;
	if (!walk->nr_calls)
		return FIT_PLAUSIBLE;
	walk->address = walk->returns[--walk->nr_calls];
	return GOES_ON;
}

static int search__spend_atom(struct search *search, struct walk *walk, struct a64_class class)
{
	bool executed = excerpt__atom(search->excerpt, walk->atoms_spent++);
	uint64_t at = walk->address;

	walk->address += A64_SIZE;
	if (!class.flags)
		return executed ? GOES_ON : DOES_NOT_FIT;
	if (!executed)
		return class.flags & CS_ETM_FLAG_CONDITIONAL ? GOES_ON : DOES_NOT_FIT;
	if (class.flags & CS_ETM_FLAG_CALL)
		search__call(search, walk, walk->address);
	if (class.flags & CS_ETM_FLAG_INDIRECT)
		return search__branch_indirectly(search, walk, class.flags);
	walk->address = at + class.offset;
	return GOES_ON;
}

static int search__step(struct search *search, struct walk *walk)
{
	const struct excerpt *excerpt = search->excerpt;
	bool spent = walk->atoms_spent == excerpt->nr_atoms;
	struct a64_class class = {};
	const uint8_t *form;
	uint32_t opcode;
	int value;

	if (spent && excerpt->ending == ENDS_UNSEEN)
		return FIT_PLAUSIBLE;
	if (spent && walk->address == excerpt->end)
		return FIT_CONFIRMED;
	if (spent && excerpt->ending == ENDS_AT_ADDRESS)
		return DOES_NOT_FIT;
	if (!search->instructions_left--)
		return TOO_COSTLY;
	/* Code that is not known cannot be shown not to fit. */
	if (!search__find_span(search, walk->address))
		return FIT_PLAUSIBLE;
	value = search__value(search, walk);
	if (value < 0)
		return value;
	form = search->span.forms[value];
	if (!form)
		return FIT_PLAUSIBLE;

	opcode = load_le32(form + (walk->address - search->span.start));
	if (a64__may_spend_atom(opcode))
		class = a64__classify(opcode, search->config->waits_are_traced);
	if (class.spends_atom)
		return spent ? DOES_NOT_FIT : search__spend_atom(search, walk, class);
	walk->address += A64_SIZE;
	return GOES_ON;
}

static int search__keep(struct search *search, const struct walk *walk, enum path_fit fit)
{
	struct paths *paths = search->paths;
	struct path path = { .last_call = walk->nr_calls ? walk->returns[walk->nr_calls - 1] : 0,
			     .outline = hash_pair(walk->calls_hash, walk->address) >> 32,
			     .first_assumption = paths->assumptions.nr,
			     .nr_assumptions = walk->nr_assumptions,
			     .nr_before_call = walk->nr_before_call,
			     .fit = fit,
			     .lost_call = walk->lost_call };

	if (array__push(&paths->all, path))
		return -ENOMEM;
	for (unsigned int i = 0; i < walk->nr_assumptions; i++)
		if (array__push(&paths->assumptions, search->assumptions[i]))
			return -ENOMEM;
	search->nr_found++;
	return 0;
}

/* Goes back to the latest assumption whose other value has not been tried. False if none is left. */
static bool search__back_up(struct search *search, struct walk *walk)
{
	for (unsigned int i = walk->nr_assumptions; i--;) {
		if (search->assumptions[i].value)
			continue;
		search->assumptions[i].value = 1;
		*walk = search->forks[i];
		return true;
	}
	return false;
}

int paths__find(struct paths *paths, struct patchable_code *code, const struct etm4_config *config,
		const struct excerpt *excerpt)
{
	size_t nr_paths = paths->all.nr, nr_assumptions = paths->assumptions.nr;
	struct walk walk = { .address = excerpt->start };
	struct search search;

	search.paths = paths;
	search.code = code;
	search.config = config;
	search.excerpt = excerpt;
	search.span = (struct patchable_span){};
	search.instructions_left = MAX_INSTRUCTIONS;
	search.nr_found = 0;
	do {
		int result;

		do
			result = search__step(&search, &walk);
		while (result == GOES_ON);
		if (result == TOO_COSTLY || (result >= 0 && search.nr_found == MAX_PATHS)) {
			paths->all.nr = nr_paths;
			paths->assumptions.nr = nr_assumptions;
			return 0;
		}
		if (result >= 0 && search__keep(&search, &walk, result))
			return -ENOMEM;
	} while (search__back_up(&search, &walk));
	return search.nr_found;
}

void paths__free(struct paths *paths)
{
	array__free(&paths->all);
	array__free(&paths->assumptions);
}
