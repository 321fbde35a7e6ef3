/* SPDX-License-Identifier: GPL-2.0 */
/* The trace units of a machine, and which of them a trace ID stands for. */
#ifndef CS_ETM_SESSION_MACHINE_UNITS_H
#define CS_ETM_SESSION_MACHINE_UNITS_H

#include <cs-etm/machine.h>

#include "cs-etm-base/array.h"
#include "cs-etm-base/map.h"
#include "cs-etm-session/machine/turns.h"
#include "cs-etm-synth/synth.h"

#define TRACE_ID_MASK 0x7f
#define UNNAMED_SINK 0

struct context;

/* Whose changes of thread the recording has. */
enum switches {
	SWITCHES_NONE,
	SWITCHES_TASKS, /* the traced tasks' */
	SWITCHES_ALL,
};

struct unit {
	struct cs_etm_unit info;
	bool announced;	 /* its trace ID and sink are sure */
	bool id_in_vmid; /* the kernel runs at EL2, and the thread ID travels as a VMID */
	bool tracing;	 /* as of the latest record */
	struct turns turns;
	struct synth_cpu synth;
	struct cs_etm_thread idle; /* swapper/N; it owns the name */
	struct opencsd *spare_opencsd;
};

/* A zeroed one has no units. */
struct units {
	ARRAY(struct unit) all;
	struct map by_cpu;
	struct map by_trace_id;	  /* by (ID, sink), and by (ID, ANY_SINK) */
	struct map other_sources; /* a set of (ID, sink) */
	size_t nr_announced;
	uint32_t pmu_type;
	enum switches switches;
	bool snapshot;
};

/* These return 0 or -ENOMEM. Adding a unit moves the others. Its sink waits to be announced. */
int units__add(struct units *units, const struct cs_etm_unit_opts *opts);
int units__announce(struct units *units, int32_t cpu, uint8_t trace_id, uint32_t sink);
int units__add_other_source(struct units *units, uint8_t trace_id, uint32_t sink);

/* For the ETMv4 and ETE units. */
void units__turn_on_timestamps(struct units *units);

/* Whether @trace_id, in the sink that @cpu writes to, is known to be no instruction trace. */
bool units__is_other_source(const struct units *units, int32_t cpu, uint8_t trace_id);

/* NULL if there is none. */
struct unit *units__of_cpu(const struct units *units, int32_t cpu);

/* The unit whose bytes have @trace_id in the sink that @cpu, if known, writes to; or NULL. */
struct unit *units__of_trace_id(const struct units *units, int32_t cpu, uint8_t trace_id);

/* Whose trace @unit may have put in a buffer that filled from @begin to @end. */
static inline struct turn_span units__turns_between(const struct units *units,
						    const struct unit *unit, uint64_t begin,
						    uint64_t end)
{
	return turns__between(&unit->turns, begin, end, units->switches == SWITCHES_TASKS);
}

/* The thread ID that @context carries, or -1. */
int32_t unit__thread_id(const struct unit *unit, const struct context *context);

void units__free(struct units *units);

#endif
