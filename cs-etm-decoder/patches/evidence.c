// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/patches/evidence.h"

/* Each round settles at least one condition. Real kernels take a handful. */
#define MAX_ROUNDS 32

/* A single vote may come from damaged trace, which is no reason to think that a key flipped. */
#define VOTES_FOR_CHANGE 2

/* How much is taken for granted in choosing among paths. Each step adds to the one before. */
enum trust {
	TRUST_CONSTANTS, /* the verdicts on conditions that cannot change, and how well a path fits */
	TRUST_VERDICTS, /* that the others have not changed either */
	TRUST_RETURNS,	/* that calls return */
};

int evidence__add(struct evidence *evidence, struct patchable_code *code,
		  const struct etm4_config *config, const struct excerpt *excerpt, bool repeated)
{
	struct paths *paths = &evidence->paths;
	size_t first_path = paths->all.nr, nr_assumptions = paths->assumptions.nr;
	int nr = paths__find(paths, code, config, excerpt);

	if (nr < 0)
		return nr;
	if (paths->assumptions.nr == nr_assumptions) {
		uint64_t call = nr ? array__last(&paths->all)->last_call : 0;

		paths->all.nr = first_path;
		return call && !map__insert(&evidence->plain_calls, call, 0) ? -ENOMEM : 0;
	}
	return array__push(&evidence->clues, (struct clue){ first_path, nr, repeated }) ?: 1;
}

static const struct assumption *assumptions_of(const struct evidence *evidence,
					       const struct path *path)
{
	return &evidence->paths.assumptions.items[path->first_assumption];
}

/* The higher, the likelier; 0 for a path that cannot have run. */
static unsigned int rank(const struct evidence *evidence, const struct path *path, enum trust trust)
{
	const struct assumption *assumptions = assumptions_of(evidence, path);
	bool agrees = true;

	for (unsigned int i = 0; i < path->nr_assumptions; i++) {
		const struct condition *condition =
			&evidence->conditions.items[assumptions[i].condition];

		if (condition->verdict != !assumptions[i].value)
			continue;
		if (!condition->can_change)
			return 0;
		agrees = false;
	}
	return (path->fit + 1) << 2 | (trust >= TRUST_VERDICTS && agrees) << 1 |
	       (trust >= TRUST_RETURNS && !path->lost_call);
}

static unsigned int best_rank(const struct evidence *evidence, const struct clue *clue,
			      enum trust trust)
{
	unsigned int best = 0;

	for (uint32_t i = 0; i < clue->nr_paths; i++)
		best = max_u64(best, rank(evidence,
					  &evidence->paths.all.items[clue->first_path + i], trust));
	return best;
}

/* Drops from the @nr in @common those that @path does not share. Returns how many are left. */
static unsigned int keep_shared(const struct evidence *evidence, const struct path *path,
				struct assumption *common, unsigned int nr)
{
	const struct assumption *theirs = assumptions_of(evidence, path);
	unsigned int kept = 0;

	for (unsigned int i = 0; i < nr; i++)
		for (unsigned int j = 0; j < path->nr_assumptions; j++)
			if (theirs[j].condition == common[i].condition &&
			    theirs[j].value == common[i].value)
				common[kept++] = common[i];
	return kept;
}

/* Fills @common with what all the likeliest paths assume. Returns how many, and sets their @fit. */
static unsigned int find_common(const struct evidence *evidence, const struct clue *clue,
				enum trust trust, struct assumption *common, enum path_fit *fit)
{
	unsigned int best = best_rank(evidence, clue, trust), nr = 0;
	bool first = true;

	for (uint32_t i = 0; best && i < clue->nr_paths; i++) {
		const struct path *path = &evidence->paths.all.items[clue->first_path + i];

		if (rank(evidence, path, trust) != best)
			continue;
		if (first)
			memcpy(common, assumptions_of(evidence, path),
			       path->nr_assumptions * sizeof(*common));
		nr = first ? path->nr_assumptions : keep_shared(evidence, path, common, nr);
		*fit = path->fit;
		first = false;
	}
	return nr;
}

static void count_votes(struct evidence *evidence, enum trust trust)
{
	array_for_each(condition, &evidence->conditions)
		condition->votes[0] = condition->votes[1] = 0;
	array_for_each(clue, &evidence->clues) {
		struct assumption common[UINT8_MAX];
		enum path_fit fit = FIT_ODD;
		unsigned int nr = find_common(evidence, clue, trust, common, &fit);

		while (nr--)
			evidence->conditions.items[common[nr].condition].votes[common[nr].value] +=
				clue->repeated || fit == FIT_CONFIRMED ? VOTES_FOR_CHANGE : 1;
	}
}

static enum verdict judge(const struct condition *condition, enum trust trust)
{
	const uint32_t *votes = condition->votes;
	bool is_open = condition->verdict == VERDICT_UNSEEN;

	if (condition->can_change && min_u64(votes[0], votes[1]) >= VOTES_FOR_CHANGE &&
	    trust < TRUST_RETURNS)
		return VERDICT_VARIES;
	if (!is_open || votes[0] == votes[1])
		return condition->verdict;
	return votes[1] > votes[0];
}

/* Returns whether any verdict has changed. */
static bool settle_some(struct evidence *evidence, enum trust trust)
{
	bool changed = false;

	count_votes(evidence, trust);
	array_for_each(condition, &evidence->conditions) {
		enum verdict verdict = judge(condition, trust);

		changed |= verdict != condition->verdict;
		condition->verdict = verdict;
	}
	return changed;
}

/* Always takes as little for granted as will settle something. */
static void settle_all(struct evidence *evidence, enum trust most)
{
	enum trust trust = TRUST_CONSTANTS;

	for (int round = 0; round < MAX_ROUNDS && trust <= most; round++)
		trust = settle_some(evidence, trust) ? TRUST_CONSTANTS : trust + 1;
}

#define NO_GUARD UINT64_MAX

/* Notes in @guards, for the call that @path makes last, the assumption that leads to it. */
static int note_guard(const struct evidence *evidence, const struct path *path, struct map *guards)
{
	uint64_t guard = NO_GUARD;
	struct map_entry *entry;

	if (!path->last_call || path->lost_call)
		return 0;
	if (path->nr_before_call && !map__find(&evidence->plain_calls, path->last_call, 0)) {
		struct assumption last = assumptions_of(evidence, path)[path->nr_before_call - 1];

		guard = ((uint64_t)last.condition << 1 | last.value) + 1;
	}
	entry = map__insert(guards, path->last_call, 0);
	if (!entry)
		return -ENOMEM;
	entry->value = !entry->value || entry->value == guard ? guard : NO_GUARD;
	return 0;
}

/*
 * A call that returned was made, so what leads to it on every path is so. This tells apart calls in a
 * row that each have a key, as those of the security modules do.
 */
static int settle_by_returns(struct evidence *evidence)
{
	struct map guards = {};
	int err = 0;

	array_for_each(clue, &evidence->clues) {
		unsigned int best = best_rank(evidence, clue, TRUST_VERDICTS);
		const struct path *paths = &evidence->paths.all.items[clue->first_path];

		for (uint32_t i = 0; best && !err && i < clue->nr_paths; i++)
			if (rank(evidence, &paths[i], TRUST_VERDICTS) == best)
				err = note_guard(evidence, &paths[i], &guards);
	}
	array_for_each(condition, &evidence->conditions)
		condition->votes[0] = condition->votes[1] = 0;
	map_for_each(entry, &guards)
		if (entry->value != NO_GUARD)
			evidence->conditions.items[(entry->value - 1) >> 1]
				.votes[(entry->value - 1) & 1]++;
	array_for_each(condition, &evidence->conditions)
		if (!condition->votes[0] || !condition->votes[1])
			condition->verdict = judge(condition, TRUST_RETURNS);
	map__free(&guards);
	return err;
}

/* Whether the likeliest paths of @clue part only for a few instructions between the same calls. */
static bool has_one_outline(const struct evidence *evidence, const struct clue *clue)
{
	const struct path *paths = &evidence->paths.all.items[clue->first_path], *first = NULL;
	unsigned int best = best_rank(evidence, clue, TRUST_VERDICTS);

	for (uint32_t i = 0; best && i < clue->nr_paths; i++) {
		if (rank(evidence, &paths[i], TRUST_VERDICTS) != best)
			continue;
		first = first ?: &paths[i];
		if (paths[i].outline != first->outline)
			return false;
	}
	return true;
}

/* Gives each open condition on the likeliest paths of @clue its usual value, or calls it unclear. */
static void close_open(struct evidence *evidence, const struct clue *clue, bool as_usual)
{
	const struct path *paths = &evidence->paths.all.items[clue->first_path];
	unsigned int best = best_rank(evidence, clue, TRUST_VERDICTS);

	for (uint32_t i = 0; best && i < clue->nr_paths; i++) {
		const struct assumption *assumptions = assumptions_of(evidence, &paths[i]);

		if (rank(evidence, &paths[i], TRUST_VERDICTS) != best)
			continue;
		for (unsigned int j = 0; j < paths[i].nr_assumptions; j++) {
			struct condition *condition =
				&evidence->conditions.items[assumptions[j].condition];

			if (condition->verdict != VERDICT_UNSEEN)
				continue;
			condition->verdict = as_usual ? condition->usual : VERDICT_UNCLEAR;
			condition->is_assumed = as_usual;
		}
	}
}

int evidence__settle(struct evidence *evidence)
{
	array_for_each(condition, &evidence->conditions) {
		if (condition->can_change || condition->is_assumed ||
		    condition->verdict > VERDICT_TRUE)
			condition->verdict = VERDICT_UNSEEN;
		condition->is_assumed = false;
	}
	settle_all(evidence, TRUST_VERDICTS);
	array_for_each(condition, &evidence->conditions)
		if (condition->verdict == VERDICT_UNSEEN && condition->is_trusted)
			condition->verdict = condition->usual;
	settle_all(evidence, TRUST_VERDICTS);
	if (settle_by_returns(evidence))
		return -ENOMEM;
	settle_all(evidence, TRUST_RETURNS);
	array_for_each(clue, &evidence->clues)
		if (!has_one_outline(evidence, clue))
			close_open(evidence, clue, false);
	/* Some sites are passed at every entry to the kernel, where a gap would cost far more. */
	array_for_each(clue, &evidence->clues)
		close_open(evidence, clue, true);
	return 0;
}

unsigned int evidence__shown_by(const struct evidence *evidence, const struct clue *clue,
				struct assumption *shown)
{
	enum path_fit fit;
	unsigned int nr = find_common(evidence, clue, TRUST_VERDICTS, shown, &fit), kept = 0;

	for (unsigned int i = 0; i < nr; i++)
		if (evidence->conditions.items[shown[i].condition].verdict == VERDICT_VARIES)
			shown[kept++] = shown[i];
	return kept;
}

void evidence__forget_clues(struct evidence *evidence)
{
	array__free(&evidence->clues);
	paths__free(&evidence->paths);
	map__free(&evidence->plain_calls);
}

void evidence__free(struct evidence *evidence)
{
	evidence__forget_clues(evidence);
	array__free(&evidence->conditions);
}
