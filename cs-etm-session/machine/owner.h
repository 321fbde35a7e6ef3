/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which thread a context is. Mostly its ID says. The driver leaves IDs off for a task in a PID
 * namespace, and without CONFIG_PID_IN_CONTEXTIDR they are all 0. Then the CPU's turns say: by time
 * on the kernel's clock, and otherwise by order, and by which process has code at the address.
 */
#ifndef CS_ETM_SESSION_MACHINE_OWNER_H
#define CS_ETM_SESSION_MACHINE_OWNER_H

#include "cs-etm-session/machine/source.h"

/* When a context ran, as far as is known. */
struct context_time {
	uint64_t begin, end;
	bool dated; /* by its timestamp, on the kernel's clock */
};

/* Sets the source's turns, and the thread for trace that has no context yet. */
void source__find_turns(struct source *source);

/* Whether it takes the time or the order of @context to know its thread. */
bool source__must_choose_turn(const struct source *source, const struct context *context);

/*
 * Sets @context->turn, and may narrow @time. Returns false if another process, with other code at
 * that address, could have run instead.
 */
bool source__choose_turn(struct source *source, struct context *context, struct context_time *time);

int32_t source__tid(const struct source *source, const struct context *context);

/* Whether another thread could have run instead. */
bool source__guesses_thread(const struct source *source, const struct context *context);

#endif
