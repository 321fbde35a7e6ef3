/* SPDX-License-Identifier: GPL-2.0 */
/* The trace compiler. tests/decoder/README.md describes its language. */
#ifndef TESTS_SUPPORT_SCRIPT_H
#define TESTS_SUPPORT_SCRIPT_H

#include "tests/support/encoder.h"
#include "tests/support/machine.h"

#define SCRIPT_THREADS 3

struct label {
	char name[32];
	uint64_t address;
	size_t region;
	enum cs_etm_instruction_set isa;
};

struct script {
	struct machine machine;
	ARRAY(struct label) labels;
	struct encoder encoder;
	ARRAY(size_t) aux_ends; /* where each AUX record ends in the trace */
	struct cs_etm_session_opts opts;
	char *expected;
	bool native_only;

	/* While compiling: */
	const char *line;
	bool placing; /* the first pass, which only finds the labels */
	enum cs_etm_instruction_set isa;
	struct traced_context context;
	bool needs_context;
};

/* A mistake in @text ends the program, with a message. */
void script__compile(struct script *script, const char *text);
void script__free(struct script *script);

/* Decodes it through a session. Returns the samples as "expect" has them; the caller frees that. */
char *script__run(const struct script *script, enum cs_etm_engine engine, unsigned int jobs);

/* The rest is for the parts of the compiler. Each takes its words off the front of @text. */
__attribute__((noreturn)) void script__reject(const struct script *script, const char *why);
/* "" at the end. */
char *take_word(char **text);
uint64_t script__take_number(const struct script *script, char **text);
/* A number, a label or LABEL+NUMBER. Sets @isa, if it is not NULL, to that of the code there. */
uint64_t script__take_address(const struct script *script, char **text,
			      enum cs_etm_instruction_set *isa);
void script__add_instruction(struct script *script, char *text);
void script__add_packet(struct script *script, char *text);

struct keyword {
	const char *name;
	uint32_t value;
};

/* NULL if @word is not in @table, which ends with an empty entry. */
const struct keyword *find_keyword(const struct keyword *table, const char *word);

#endif
