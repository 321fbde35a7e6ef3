/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the kernel made of its own code. Before a plan of fragments is decoded, survey.c reads it and
 * settles the condition of each patch site. A setting holds a value for every condition, and each
 * view of the kernel has one, so the engines see the patched code and need know nothing of this.
 *
 *   pieces ──▶ census ──▶ survey ──▶ flips ──▶ patches
 *   bytes      excerpts   verdicts   epochs    settings and views
 */
#ifndef CS_ETM_SESSION_PATCHES_PATCHES_H
#define CS_ETM_SESSION_PATCHES_PATCHES_H

#include "cs-etm-decoder/patches/evidence.h"
#include "cs-etm-session/machine/source.h"
#include "cs-etm-session/patches/sites.h"

/* A part of one source's trace in which no key flips. */
struct epoch {
	uint32_t setting;
	/* It began at some time between these two timestamps. */
	uint64_t earliest, latest;
};

/* The views of one source: for each view of the kernel that its fragment may see, each epoch's. */
struct schedule {
	uint32_t first_epoch, nr_epochs;
	uint32_t first_base, nr_bases; /* in the kernel's history */
	uint32_t first_view;
};

struct patches {
	struct evidence evidence;
	struct map conditions; /* by (family, the site's number): the index in @evidence */
	ARRAY(const struct key_entry *) settings; /* an enum verdict for each condition */
	struct key_map settings_by_content;

	struct map schedules_by_source;
	ARRAY(struct schedule) schedules;
	ARRAY(struct epoch) epochs;
	ARRAY(uint32_t) views;
	struct map variants; /* of views, by (base and setting, previous view) */

	bool knows_entry; /* whether the kernel is entered through a trampoline, and where that is */
};

/*
 * Learns what it can from the fragments that are about to be decoded, on up to @nr_threads threads.
 * Only for the session's own thread, while no worker runs. Returns 0 or a negative errno.
 */
int patches__survey(struct machine *machine, const fragment_array *plan, unsigned int nr_threads);

/* Narrows @span, which is in offsets, and gives it the form that ran. Returns as binary__find(). */
int patches__apply(const struct machine *machine, uint32_t view, const struct sites *sites,
		   uint64_t offset, struct code_span *span);

/* Turns a @view of the kernel into one with the right setting. Returns as code_source.select. */
bool patches__select(const struct source *source, const uint64_t *ticks, uint32_t *view);

/* How many conditions the trace did not settle, whose sites are shown in their usual form. */
uint32_t patches__nr_assumed(const struct patches *patches);

/* For both, @patches may be NULL. */
void patches__delete(struct patches *patches);

/* Sites of one family share a condition if they have one number. */
static inline uint64_t condition_family(const struct spaces *spaces, uint32_t view,
					const struct cs_etm_patch *site)
{
	return site->kind << 1 | spaces__is_guest(spaces, view);
}

/* These are for the survey. They return 0 or a negative errno. */

/* Finds or adds the setting with @values, one for each condition. The first is every view's. */
int patches__add_setting(struct patches *patches, const uint8_t *values, uint32_t *setting);
int patches__schedule(struct machine *machine, const struct source *source,
		      const struct epoch *epochs, size_t nr_epochs);

#endif
