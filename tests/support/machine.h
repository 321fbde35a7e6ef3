/* SPDX-License-Identifier: GPL-2.0 */
/* A traced machine, and what an engine makes of its trace, as text with a line for each packet. */
#ifndef TESTS_SUPPORT_MACHINE_H
#define TESTS_SUPPORT_MACHINE_H

#include <cs-etm/report.h>

#include "cs-etm-decoder/code.h"
#include "cs-etm-decoder/frames.h"
#include "tests/support/require.h"

enum unit_option {
	UNIT_ETE = 1 << 0,
	UNIT_TIMESTAMPS = 1 << 1,
	UNIT_CYCLE_COUNTS = 1 << 2,
	UNIT_RETURN_STACK = 1 << 3,
	UNIT_TRACED_WAITS = 1 << 4,
	UNIT_BROADCAST = 1 << 5,
	UNIT_SPECULATION = 1 << 6,
	UNIT_Q = 1 << 7,
	UNIT_ETM3 = 1 << 8,
	UNIT_PTM = 1 << 9,
	UNIT_M_PROFILE = 1 << 10,
	UNIT_COMMITS_IN_CYCLES = 1 << 11,
	UNIT_CONDITIONS = 1 << 12,
	/* These only shape a random run: */
	UNIT_AARCH32 = 1 << 13,
	UNIT_RARE_PACKETS = 1 << 14, /* of ETE: source addresses and transactions */

	UNIT_COMMON_OPTIONS = (1 << 6) - 1,
	UNIT_RANDOM_OPTIONS = UNIT_COMMON_OPTIONS | UNIT_SPECULATION | UNIT_Q | UNIT_M_PROFILE |
			      UNIT_AARCH32 | UNIT_RARE_PACKETS,
};

struct cs_etm_unit unit_with(unsigned int options);

struct region {
	uint64_t start;
	byte_array bytes;
	uint32_t thread; /* the only one that has it; 0 for all */
	uint32_t file;	 /* if not 0, it is a page, which other regions of that number show too */
	bool missing;	 /* its file is */
};

/* A zeroed one has no code. */
struct machine {
	struct cs_etm_unit unit;
	ARRAY(struct region) regions;
	bool dated_views; /* a view has the low bits of its timestamp above the context ID */
	struct code_source source;
	size_t nr_drafts,
		nr_seamless; /* of ENGINE_DRAFTS: adopted; and with no packet left between */
};

enum test_engine {
	ENGINE_NATIVE,
	ENGINE_NATIVE_PLAIN,
	ENGINE_OPENCSD,
	ENGINE_DRAFTS, /* native, with each piece drafted and shown up to two pieces more */
};

/*
 * Feeds @engine the first @cut bytes, and then the rest @piece at a time. The caller frees the
 * text.
 */
char *machine__decode(struct machine *machine, enum test_engine engine, const byte_array *trace,
		      size_t cut, size_t piece);
void machine__free(struct machine *machine);

void packet__print(const struct packet *packet, FILE *file);
void stamp__print(uint64_t ticks, FILE *file);
void cycles__print(uint64_t cycles, FILE *file);

/* A batch may leave out a repeated context, and loses the order of timestamps and cycle counts. */
void normalize_packets(char *text);

/* If the texts differ, shows where on stderr. */
bool texts_agree(const char *name_a, const char *a, const char *name_b, const char *b);

#endif
