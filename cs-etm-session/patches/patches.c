// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/patches/patches.h"

/* A source that would need more keeps the first setting, and has gaps where that is wrong. */
#define MAX_VIEWS_PER_SOURCE 65536

static enum verdict verdict_on(const struct machine *machine, uint32_t view,
			       const struct cs_etm_patch *site)
{
	const struct patches *patches = machine->patches;
	uint32_t setting = spaces__setting(&machine->spaces, view);
	const struct map_entry *condition;
	const struct key_entry *values;

	if (!patches || setting >= patches->settings.nr)
		return VERDICT_UNSEEN;
	condition = map__find(&patches->conditions, condition_family(&machine->spaces, view, site),
			      site->condition);
	values = patches->settings.items[setting];
	return condition && condition->value < values->size ? values->key[condition->value] :
							      VERDICT_UNSEEN;
}

int patches__apply(const struct machine *machine, uint32_t view, const struct sites *sites,
		   uint64_t offset, struct code_span *span)
{
	const struct cs_etm_patch *site = sites__find(sites, offset, span);
	enum verdict verdict;
	const uint8_t *form;

	if (!site)
		return 0;
	verdict = verdict_on(machine, view, site);
	if (verdict > VERDICT_TRUE && !site->is_trusted && site__affects_flow(site, false))
		return CS_ETM_LOSS_PATCHED_CODE;
	form = site->forms[verdict <= VERDICT_TRUE ? verdict : site->usual];
	if (!form)
		return CS_ETM_LOSS_PATCHED_CODE;
	span->bytes = form + (span->start - site->offset);
	return 0;
}

int patches__add_setting(struct patches *patches, const uint8_t *values, uint32_t *setting)
{
	struct key_entry *entry = key_map__insert(&patches->settings_by_content, values,
						  patches->evidence.conditions.nr);

	if (!entry || (!entry->value && array__push(&patches->settings, entry)))
		return -ENOMEM;
	entry->value = entry->value ?: patches->settings.nr;
	*setting = entry->value - 1;
	return 0;
}

static uint64_t source_key(const struct source *source)
{
	return (uint64_t)source->fragment->ring->cpu << 32 ^ (uint32_t)source->fragment->ring->tid ^
	       (uint64_t)(source->unit - source->machine->units.all.items) << 48;
}

static int add_view(struct machine *machine, uint32_t base, uint32_t setting, uint32_t previous)
{
	struct patches *patches = machine->patches;
	struct map_entry *variant;
	uint32_t view = base;

	if (setting || previous) {
		variant = map__insert(&patches->variants, (uint64_t)base << 32 | setting, previous);
		if (!variant)
			return -ENOMEM;
		view = variant->value;
		if (!view) {
			int err = spaces__add_variant(&machine->spaces, base, setting, previous,
						      &view);

			if (err)
				return err;
			variant->value = view;
		}
	}
	return array__push(&patches->views, view);
}

/* Where the latest view that @view stands for comes in the kernel's history. */
static uint32_t place_in_history(const struct spaces *spaces, uint32_t view)
{
	view &= BIT(VIEW_INDEX_BITS) - 1;
	return array__count_leading(each, &spaces->kernel.views, *each < view);
}

static uint32_t place_at(const struct spaces *spaces, uint64_t time)
{
	return place_in_history(spaces, spaces__view(spaces, &spaces->kernel, time, time));
}

int patches__schedule(struct machine *machine, const struct source *source,
		      const struct epoch *epochs, size_t nr_epochs)
{
	const struct fragment *fragment = source->fragment;
	struct patches *patches = machine->patches;
	struct schedule schedule = {
		.first_epoch = patches->epochs.nr,
		.nr_epochs = nr_epochs,
		.first_base = place_at(&machine->spaces, min_u64(fragment->begin, fragment->time)),
		.first_view = patches->views.nr,
	};
	struct map_entry *entry;
	int err = 0;

	schedule.nr_bases = place_at(&machine->spaces, fragment->time) - schedule.first_base + 1;
	if ((nr_epochs == 1 && !epochs->setting) ||
	    schedule.nr_bases * nr_epochs > MAX_VIEWS_PER_SOURCE)
		return 0;
	for (size_t i = 0; !err && i < nr_epochs; i++)
		err = array__push(&patches->epochs, epochs[i]);
	for (size_t i = 0; !err && i < schedule.nr_bases * nr_epochs; i++)
		err = add_view(
			machine,
			machine->spaces.kernel.views.items[schedule.first_base + i / nr_epochs],
			epochs[i % nr_epochs].setting, i ? *array__last(&patches->views) : 0);
	if (err)
		return err;
	if (array__push(&patches->schedules, schedule))
		return -ENOMEM;
	entry = map__insert(&patches->schedules_by_source, source_key(source), fragment->offset);
	if (!entry)
		return -ENOMEM;
	entry->value = patches->schedules.nr - 1;
	return 0;
}

bool patches__select(const struct source *source, const uint64_t *ticks, uint32_t *view)
{
	const struct patches *patches = source->machine->patches;
	const struct map_entry *entry = NULL;
	uint32_t base, earlier, first = 0, last;
	const struct schedule *schedule;

	if (patches && patches->schedules.nr)
		entry = map__find(&patches->schedules_by_source, source_key(source),
				  source->fragment->offset);
	if (!entry)
		return true;
	schedule = &patches->schedules.items[entry->value];
	last = schedule->nr_epochs - 1;
	if (ticks && *ticks && *ticks != UNKNOWN_TICKS) {
		struct {
			const struct epoch *items;
			size_t nr;
		} later = { &patches->epochs.items[schedule->first_epoch + 1], last };

		first = array__count_leading(epoch, &later, epoch->latest < *ticks);
		last = max_u64(first,
			       array__count_leading(epoch, &later, epoch->earliest <= *ticks));
	}
	base = max_u64(place_in_history(&source->machine->spaces, *view), schedule->first_base);
	base = min_u64(base - schedule->first_base, schedule->nr_bases - 1);
	earlier = min_u64(view__nr_earlier(*view), base) * schedule->nr_epochs + last - first;
	*view = (earlier > MAX_EARLIER_VIEWS ? VIEW_IN_DOUBT : *view & VIEW_IN_DOUBT) |
		min_u64(earlier, MAX_EARLIER_VIEWS) << VIEW_INDEX_BITS |
		patches->views.items[schedule->first_view + base * schedule->nr_epochs + last];
	return schedule->nr_epochs == 1 || !source->unit->info.timestamps;
}

uint32_t patches__nr_assumed(const struct patches *patches)
{
	uint32_t nr = 0;

	for (size_t i = 0; patches && i < patches->evidence.conditions.nr; i++)
		nr += patches->evidence.conditions.items[i].is_assumed;
	return nr;
}

void patches__delete(struct patches *patches)
{
	if (!patches)
		return;
	evidence__free(&patches->evidence);
	map__free(&patches->conditions);
	array__free(&patches->settings);
	key_map__free(&patches->settings_by_content, NULL);
	map__free(&patches->schedules_by_source);
	array__free(&patches->schedules);
	array__free(&patches->epochs);
	array__free(&patches->views);
	map__free(&patches->variants);
	free(patches);
}
