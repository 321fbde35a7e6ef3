/* SPDX-License-Identifier: GPL-2.0 */
/* Random programs in A64, A32 and T32. They are encoded here, with nothing of the classifier. */
#ifndef TESTS_SUPPORT_RANDOM_CODE_H
#define TESTS_SUPPORT_RANDOM_CODE_H

#include "tests/support/machine.h"

#define NR_PROGRAMS 8
#define PROGRAM_LENGTH 256 /* instructions */

/* Addresses have T32_BIT, as in trace. */
struct random_instruction {
	uint64_t address, target;
	uint32_t flags; /* as in a range, were it taken */
	uint8_t size;
	bool spends_atom, conditional;
};

struct random_program {
	struct region region; /* without its bytes */
	enum cs_etm_instruction_set isa;
	struct random_instruction instructions[PROGRAM_LENGTH];
};

/* Fills @programs, and adds their code to @machine. @options are those of unit_with(). */
void random_code__make(struct random_program programs[NR_PROGRAMS], struct machine *machine,
		       unsigned int options, uint64_t *random);

/* A number below @limit. */
static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
	*state = *state * 6364136223846793005ull + 1442695040888963407ull;
	return (hash_pair(*state, *state >> 29) >> 24) % limit;
}

#endif
