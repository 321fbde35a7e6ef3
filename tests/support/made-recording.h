/* SPDX-License-Identifier: GPL-2.0 */
/* A per-CPU recording in memory, of a machine with two CPUs and the threads 1 and 2. */
#ifndef TESTS_SUPPORT_MADE_RECORDING_H
#define TESTS_SUPPORT_MADE_RECORDING_H

#include "tests/support/machine.h"

#define MADE_CPUS 2
#define MADE_RAW 0x100 /* an AUX flag */

/* A zeroed one with its machine is empty. Offsets in binaries equal addresses. */
struct made {
	const struct machine *machine;
	bool kernel_clock; /* a tick is a nanosecond */
	bool use_clockid;
	bool streamed; /* flushes before each buffer, as a host that cannot look ahead does */
	byte_array records;
	byte_array rings[MADE_CPUS];
};

/* Adds @trace to the ring of @cpu, and an AUX record of thread @cpu + 1 unless @time is 0. */
void made__add(struct made *made, int cpu, const byte_array *trace, uint64_t time, uint64_t flags);

/* A session with all added. The caller deletes it. Its trace stays readable until the next call. */
struct cs_etm_session *made__open(const struct made *made, struct cs_etm_session_opts opts);

/* The same, and runs it to its end. */
struct cs_etm_session *made__decode(const struct made *made, struct cs_etm_session_opts opts);
void made__free(struct made *made);

void bytes__append(byte_array *bytes, const void *more, size_t size);

/* Appends frames that take 14 bytes of each CPU's trace in turn. */
void bytes__append_frames(byte_array *frames, const byte_array traces[MADE_CPUS]);
void bytes__append_barrier(byte_array *frames);

#endif
