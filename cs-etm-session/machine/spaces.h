/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Address spaces over time. A view is one space between two changes that replace code: an exec, or
 * a mapping laid over another. A mapping that only adds code joins the current view, so that what
 * the engines have learnt of that view stays good.
 */
#ifndef CS_ETM_SESSION_MACHINE_SPACES_H
#define CS_ETM_SESSION_MACHINE_SPACES_H

#include "cs-etm-session/machine/binaries.h"
#include "cs-etm-session/machine/mappings.h"

/*
 * A view's number has its index in the low bits. Where the trace cannot be dated, the bits above say
 * how many earlier views it may also have run in. View 0 has only the kernel's mappings.
 */
#define VIEW_INDEX_BITS 24
#define VIEW_IN_DOUBT (1u << 30) /* it was chosen of several that the trace fits */

/*
 * Past this many earlier views, one more candidate stands for all the rest. It is the oldest, has
 * VIEW_UNCHANGED in place of a count, and holds only the code that was never replaced.
 */
#define MAX_EARLIER_VIEWS 60
#define VIEW_UNCHANGED (63u << VIEW_INDEX_BITS)

struct view {
	struct space *space;
	uint32_t limit;	   /* it has the mappings born before this version */
	uint32_t previous; /* the view that it took over from, or 0 */
	uint32_t setting;  /* of the kernel's patches: see patches.h */
	uint64_t since;
	uint64_t likely_since; /* if @since is only the earliest that it can have started; else 0 */
};

/* The views of one process ID, or of a kernel, in time order. A zeroed one has none. */
struct history {
	ARRAY(uint32_t) views;
	uint64_t lag; /* a mapping may have come up to this much later than its time says */
	bool guest;
};

struct spaces {
	ARRAY(struct view) views;
	ARRAY(struct space *) all;
	mapping_pool pool;
	struct history kernel, guest;
	uint32_t version; /* counts the mappings of all spaces */
};

/* All that return an int give 0 or -ENOMEM; or -E2BIG once there are too many views. */
int spaces__init(struct spaces *spaces);
void spaces__free(struct spaces *spaces);

/* Starts a new space at @time: a copy of @parent's current one, or an empty one if that is NULL. */
int spaces__start(struct spaces *spaces, struct history *history, uint64_t time,
		  const struct history *parent);
int spaces__map(struct spaces *spaces, struct history *history, uint64_t time, uint64_t start,
		uint64_t size, uint64_t offset, struct binary *binary);

/* The kernel changed its code at @address from @old to @new, which need not be of one size. */
int spaces__poke(struct spaces *spaces, uint64_t time, uint64_t address, const uint8_t *old,
		 size_t old_size, const uint8_t *new, size_t new_size);

/* Maps more of a @binary of the kernel's, as if it had always been there. */
int spaces__add_alias(struct spaces *spaces, uint64_t start, uint64_t size, uint64_t offset,
		      struct binary *binary);

/* Adds a view that is in no history: one like @base, but for its @setting and @previous view. */
int spaces__add_variant(struct spaces *spaces, uint32_t base, uint32_t setting, uint32_t previous,
			uint32_t *view);
uint32_t spaces__setting(const struct spaces *spaces, uint32_t view);

/* The view for trace that ran at some time after @begin, up to @end. */
uint32_t spaces__view(const struct spaces *spaces, const struct history *history, uint64_t begin,
		      uint64_t end);

static inline bool view__is_unchanged(uint32_t view)
{
	return (view & VIEW_UNCHANGED) == VIEW_UNCHANGED;
}

static inline unsigned int view__nr_earlier(uint32_t view)
{
	return view__is_unchanged(view) ? 0 : (view & VIEW_UNCHANGED) >> VIEW_INDEX_BITS;
}

/* As code_source.candidate. */
bool spaces__candidate(const struct spaces *spaces, uint32_t view, unsigned int age, uint64_t time,
		       struct candidate *candidate);

/* The same for views of one program, and different after an exec. 0 for a kernel's. */
uint32_t spaces__program(const struct spaces *spaces, uint32_t view);
bool spaces__starts_program(const struct spaces *spaces, uint32_t view);
bool spaces__is_guest(const struct spaces *spaces, uint32_t view);

/*
 * The mapping at @address, or NULL. With @span, it may be a patch, and @span's ends are set to
 * bounds within which nothing else lies on top of it.
 */
const struct mapping *spaces__find(const struct spaces *spaces, uint32_t view, uint64_t address,
				   struct code_span *span);

/*
 * For a view with VIEW_UNCHANGED: whether other code was ever at @address. If not, @span, as
 * spaces__find() set it, narrows to where that holds.
 */
bool spaces__was_replaced(const struct spaces *spaces, uint32_t view, uint64_t address,
			  struct code_span *span);

/* Whether the views that @view stands for may disagree on code that runs from @address. */
bool spaces__in_doubt(const struct spaces *spaces, uint32_t view, uint64_t address);

#endif
