/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The code that a jitdump holds, mapped as the runtime loaded it. The dump is one binary, and each
 * load maps a piece of it.
 *
 * A dump's clock is not the recording's, so a load is mapped at the earliest time at which it can
 * have happened, and the process's lag says how much later that may really have been. Where an
 * address was reused within that time, the trace itself tells which code ran.
 */
#ifndef CS_ETM_SESSION_MACHINE_JIT_H
#define CS_ETM_SESSION_MACHINE_JIT_H

#include "cs-etm-session/machine/spaces.h"

struct machine;

/* A zeroed one is empty. */
struct jits {
	ARRAY(struct jit *) all;
	ARRAY(struct jit *) waiting; /* those with loads still to be mapped */
	struct map by_program;
	struct map names;   /* of loads, by their dump and their offset in it */
	bool unfinished;    /* a record names a dump, so a pipe must end before it is decoded */
	uint64_t next_time; /* no load is due before it */
};

/* @process mapped @dump at @time. Does nothing more if that cannot be read. */
int jits__start(struct machine *machine, struct history *process, uint64_t time,
		struct binary *dump);

/* Maps the loads that are due by @time. */
int jits__catch_up(struct machine *machine, uint64_t time);

/* Whether the dump of @process ever puts code between @start and @end. */
bool jits__use_memory(const struct machine *machine, const struct history *process, uint64_t start,
		      uint64_t end);

/* What the runtime called the code of @mapping; NULL if that is not from a dump. */
const char *jits__name(const struct jits *jits, const struct mapping *mapping);

void jits__free(struct jits *jits);

#endif
