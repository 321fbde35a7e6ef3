// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/patches/survey.h"

static bool is_returned_to(struct patchable_code *code, uint64_t address)
{
	const struct survey *survey = container_of(code, struct survey, code);
	const struct map_entry *start = map__find(&survey->census.starts, address, 0);

	return start && start->value;
}

/* The number of @site's condition, which is added if it is new. */
static uint32_t condition_of(struct survey *survey, const struct cs_etm_patch *site)
{
	struct patches *patches = survey->machine->patches;
	uint64_t family = condition_family(&survey->machine->spaces, survey->view, site);
	struct map_entry *entry = map__find(&patches->conditions, family, site->condition);
	struct condition condition = { .can_change = site->kind != CS_ETM_PATCH_ALTERNATIVE,
				       .usual = site->usual,
				       .is_trusted = site->is_trusted,
				       .verdict = VERDICT_UNSEEN };

	if (entry)
		return entry->value;
	if (!array__push(&patches->evidence.conditions, condition))
		entry = map__insert(&patches->conditions, family, site->condition);
	if (!entry) {
		survey->err = -ENOMEM;
		return NO_CONDITION;
	}
	entry->value = patches->evidence.conditions.nr - 1;
	return entry->value;
}

/* @end is the address after @site. */
static bool is_in_question(struct survey *survey, const struct cs_etm_patch *site, uint64_t end)
{
	/* Every function has such a site. Where it is a call, the trace shows the return. */
	if (site->kind == CS_ETM_PATCH_FTRACE)
		return site->usual || is_returned_to(&survey->code, end);
	return site__affects_flow(site, survey->source->config.waits_are_traced);
}

static bool find_in_binary(struct survey *survey, struct binary *binary, uint64_t offset,
			   uint64_t address, struct patchable_span *span)
{
	const struct cs_etm_patch *site = NULL;
	uint64_t lead;
	struct code_span held;

	binaries__open(&survey->machine->binaries, binary);
	if (binary__find(binary, offset, &held))
		return false;
	if (binary->image.sites)
		site = sites__find(binary->image.sites, offset, &held);
	lead = min_u64(address - span->start, offset - held.start);
	span->start = address - lead;
	span->end = address + min_u64(span->end - address, held.end - offset);
	span->forms[0] = held.bytes + (offset - lead - held.start);
	if (!site)
		return true;
	if (is_in_question(survey, site, address - offset + site->offset + site->size))
		span->condition = condition_of(survey, site);
	for (int value = 0; value < 2; value++) {
		const uint8_t *form = site->forms[value];

		span->forms[value] = form ? form + (offset - lead - site->offset) : NULL;
	}
	return true;
}

static bool find(struct patchable_code *code, uint64_t address, struct patchable_span *span)
{
	struct survey *survey = container_of(code, struct survey, code);
	const struct sites *sites = survey->trampoline ? survey->kernel->image.sites : NULL;
	const struct mapping *mapping;
	struct code_span bounds;

	*span = (struct patchable_span){ .condition = NO_CONDITION };
	if (sites && address - survey->trampoline < sites->trampoline_size) {
		span->start = survey->trampoline;
		span->end = span->start + sites->trampoline_size;
		return find_in_binary(survey, survey->kernel,
				      address - span->start + sites->trampoline, address, span);
	}
	mapping = spaces__find(&survey->machine->spaces, survey->view, address, &bounds);
	if (!mapping)
		return false;
	span->start = bounds.start;
	span->end = bounds.end;
	if (mapping->binary)
		return find_in_binary(survey, mapping->binary,
				      address - mapping->start + mapping->offset, address, span);
	span->forms[0] = mapping->patch + (bounds.start - mapping->start);
	return true;
}

struct excerpt survey__turn_to(struct survey *survey, const struct kept_excerpt *kept)
{
	const struct spaces *spaces = &survey->machine->spaces;
	const struct surveyed_source *source = &survey->census.sources.items[kept->source];
	const struct fragment *fragment = source->source.fragment;
	bool in_guest = kept->excerpt.level < source->host_level;

	survey->source = source;
	survey->view = spaces__view(spaces, in_guest ? &spaces->guest : &spaces->kernel,
				    fragment->begin, fragment->time);
	return excerpt_list__get(&survey->census.distinct, kept);
}

/* A guest's are taken on trust, as its file is opened only if the trace enters it. */
static bool has_sites(const struct survey *survey)
{
	const struct sites *sites = survey->kernel ? survey->kernel->image.sites : NULL;

	return survey->guest || (sites && sites->all.nr);
}

/* Of a kernel whose sites are not known, there is only the trampoline to learn. */
static int has_enough(struct census *census)
{
	struct survey *survey = container_of(census, struct survey, census);
	int err;

	if (!census->distinct.items.nr)
		return 0;
	if (survey->kernel)
		binaries__open(&survey->machine->binaries, survey->kernel);
	if (has_sites(survey))
		return 0;
	err = survey__find_trampoline(survey);
	if (err)
		return err;
	return survey->machine->patches->knows_entry ? PIECES_STOP : 0;
}

static int gather_clues(struct survey *survey)
{
	struct evidence *evidence = &survey->machine->patches->evidence;

	array_for_each(kept, &survey->census.distinct.items) {
		struct excerpt excerpt = survey__turn_to(survey, kept);
		int is_clue =
			evidence__add(evidence, &survey->code, &survey->source->config, &excerpt,
				      census__is_repeated(&survey->census, &excerpt));
		struct map_entry *entry;

		if (is_clue < 0 || survey->err)
			return -ENOMEM;
		if (!is_clue)
			continue;
		entry = map__insert(&survey->clues, excerpt__hash(&excerpt), 0);
		if (!entry)
			return -ENOMEM;
		entry->value = evidence->clues.nr - 1;
	}
	return 0;
}

static int run(struct survey *survey, const fragment_array *plan, unsigned int nr_threads)
{
	struct patches *patches = survey->machine->patches;
	int err = census__take(&survey->census, survey->machine, plan, nr_threads);

	if (err || !survey->census.distinct.items.nr || !has_sites(survey))
		return err;
	err = survey__find_trampoline(survey) ?: gather_clues(survey);
	if (err || !patches->evidence.conditions.nr)
		return err;
	return evidence__settle(&patches->evidence) ?: survey__schedule(survey, plan);
}

int patches__survey(struct machine *machine, const fragment_array *plan, unsigned int nr_threads)
{
	struct survey survey = { .machine = machine,
				 .census.has_enough = has_enough,
				 .code = { find, is_returned_to } };
	int err;

	if (machine->kernel_excluded || !plan->nr)
		return 0;
	survey.kernel = kernel_of(machine, false);
	survey.guest = kernel_of(machine, true);
	if (!survey.kernel && !survey.guest)
		return 0;
	if (!machine->patches)
		machine->patches = calloc(1, sizeof(*machine->patches));
	if (!machine->patches)
		return -ENOMEM;
	if (machine->patches->knows_entry && !has_sites(&survey))
		return 0;
	err = run(&survey, plan, nr_threads);
	evidence__forget_clues(&machine->patches->evidence);
	census__free(&survey.census);
	map__free(&survey.clues);
	return err;
}
