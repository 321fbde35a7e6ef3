/* SPDX-License-Identifier: GPL-2.0 */
/* Writes ETMv4 and ETE packets, compressed as a trace unit would. It shares nothing with a parser. */
#ifndef TESTS_SUPPORT_ENCODER_H
#define TESTS_SUPPORT_ENCODER_H

#include "cs-etm-decoder/frames.h"

/* Bit 0 of an address marks T32. */
#define T32_BIT 1

enum address_form {
	FORM_SHORTEST,
	FORM_EXACT,
	FORM_SHORT,
	FORM_LONG32,
	FORM_LONG64,
};

struct traced_context {
	uint32_t context_id, vmid; /* left out if 0 */
	uint8_t level;
	bool aarch32;
};

/* A zeroed one is ready. */
struct encoder {
	byte_array bytes;
	uint64_t history[3];
	uint64_t ticks;
	uint32_t threshold;
};

void encoder__byte(struct encoder *encoder, uint8_t byte);
/* Seven bits a byte. */
void encoder__number(struct encoder *encoder, uint64_t number);
void encoder__async(struct encoder *encoder);
/* Cycle counts are on if @threshold is not 0. */
void encoder__info(struct encoder *encoder, uint32_t threshold);
/* @atoms is a string of E and N, oldest first. Each packet takes as many as any format can. */
void encoder__atoms(struct encoder *encoder, const char *atoms);
/* The form grows until it can give @address. With a @context, it is a long one. */
void encoder__address(struct encoder *encoder, uint64_t address, enum address_form form,
		      const struct traced_context *context);
void encoder__source_address(struct encoder *encoder, uint64_t address, enum address_form form);
void encoder__q(struct encoder *encoder, uint32_t count, uint64_t address, enum address_form form);
/* As a packet does whose address is unknown. */
void encoder__forget_address(struct encoder *encoder);
void encoder__context(struct encoder *encoder, const struct traced_context *context);
/* The return address must follow. */
void encoder__exception(struct encoder *encoder, uint8_t number, bool at_target);
/* Leaves out the cycles if they are 0. */
void encoder__timestamp(struct encoder *encoder, uint64_t ticks, uint32_t cycles);
/* In the shortest format, for a unit whose cycle counts commit nothing. */
void encoder__cycles(struct encoder *encoder, uint32_t cycles);

#endif
