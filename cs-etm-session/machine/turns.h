/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who ran on a CPU, and when. The kernel writes ITRACE_START each time that it enables the CPU's
 * trace unit, and SWITCH records at every change of thread. The unit stays enabled through a change
 * if all of the CPU is traced, or if both threads inherited the same event.
 */
#ifndef CS_ETM_SESSION_MACHINE_TURNS_H
#define CS_ETM_SESSION_MACHINE_TURNS_H

#include "cs-etm-base/array.h"

/* One thread's time on the CPU. */
struct cpu_turn {
	uint64_t since, until; /* UINT64_MAX unless a record has ended it */
	int32_t tid;
	bool enables;			   /* the unit was enabled at its start */
	uint32_t nr_enablings, nr_changes; /* of the turns up to this one; and changes of thread */
};

/* A turn keeps its index when older ones are forgotten. A zeroed one has none. */
struct turns {
	struct cpu_turn *items;
	size_t nr, room;
	uint32_t nr_forgotten;
};

#define MAX_TURNS INT32_MAX

static inline const struct cpu_turn *turns__get(const struct turns *turns, uint32_t index)
{
	return &turns->items[index - turns->nr_forgotten];
}

/* The turns from @first up to, but without, @end. */
struct turn_span {
	uint32_t first, end;
};

/* A record that comes late is taken to be as late as the last. Returns 0, -ENOMEM, or -EOVERFLOW past MAX_TURNS. */
int turns__begin(struct turns *turns, uint64_t time, int32_t tid, bool enables);

/* Returns whether it was the turn of @tid. */
bool turns__end(struct turns *turns, uint64_t time, int32_t tid);

/* Forgets those that were over by @time. */
void turns__forget(struct turns *turns, uint64_t time);

/*
 * The turns whose trace a buffer may hold, if it filled from @begin to @end. With @ends_disable, the
 * unit is known to be on for as long as a turn has not ended.
 */
struct turn_span turns__between(const struct turns *turns, uint64_t begin, uint64_t end,
				bool ends_disable);

/* For these, @span must not be empty. */
uint32_t turns__at(const struct turns *turns, struct turn_span span, uint64_t time);
bool turns__change_thread(const struct turns *turns, struct turn_span span);

/* How often the unit was enabled again after the start of @span. */
uint32_t turns__nr_restarts(const struct turns *turns, struct turn_span span);

/* The part of @span from after its @first restart until its @last has run; 0 is its own start. */
struct turn_span turns__of_restarts(const struct turns *turns, struct turn_span span,
				    uint32_t first, uint32_t last);

#endif
