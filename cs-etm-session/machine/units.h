/* SPDX-License-Identifier: GPL-2.0 */
/* The trace units that the metadata describes, and which of them a trace ID stands for. */
#ifndef CS_ETM_SESSION_MACHINE_UNITS_H
#define CS_ETM_SESSION_MACHINE_UNITS_H

#include <cs-etm/report.h>

#include "cs-etm-base/array.h"
#include "cs-etm-base/map.h"
#include "cs-etm-synth/synth.h"

struct context;

struct unit {
	struct cs_etm_unit info;
	bool announced;	 /* by an AUX_OUTPUT_HW_ID record */
	bool id_in_vmid; /* the kernel runs at EL2, and the thread ID travels as a VMID */
	struct period_count unsampled;
	struct opencsd *spare_opencsd;
};

/* A zeroed one has no units. */
struct units {
	ARRAY(struct unit) all;
	struct map by_cpu;
	struct map by_trace_id; /* by (ID, sink), and by (ID, ANY_SINK) */
	size_t nr_announced;
	bool snapshot;
};

/* Reads an AUXTRACE_INFO record. On failure @why says what is wrong. */
int units__read_metadata(struct units *units, const uint8_t *record, size_t size, const char **why);

/* Takes the word of an AUX_OUTPUT_HW_ID record. */
int units__announce(struct units *units, int32_t cpu, uint64_t hw_id, const char **why);

/* NULL if there is none. */
struct unit *units__of_cpu(const struct units *units, int32_t cpu);

/* The unit whose bytes have @trace_id in the sink that @cpu, if known, writes to; or NULL. */
struct unit *units__of_trace_id(const struct units *units, int32_t cpu, uint8_t trace_id);

/* The thread ID that @context carries, or -1. */
int32_t unit__thread_id(const struct unit *unit, const struct context *context);

void units__free(struct units *units);

#endif
