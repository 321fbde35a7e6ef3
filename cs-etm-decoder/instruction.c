// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/instruction.h"

#include "cs-etm-base/base.h"

#define JUMP CS_ETM_FLAG_BRANCH
#define CONDITIONAL (JUMP | CS_ETM_FLAG_CONDITIONAL)
#define INDIRECT (JUMP | CS_ETM_FLAG_INDIRECT)
#define CALL (JUMP | CS_ETM_FLAG_CALL)
#define INDIRECT_CALL (INDIRECT | CS_ETM_FLAG_CALL)
#define RETURN (INDIRECT | CS_ETM_FLAG_RETURN)

#define A32_ALWAYS 0xe /* the condition; the one above it marks instructions that have none */

enum kind {
	NO_ATOM,
	ATOM, /* an indirect branch, or with no flags a barrier */
	WAIT,
	/* Direct branches, by the form of their offset: */
	A64_IMM9,
	A64_IMM14,
	A64_IMM19,
	A64_IMM26,
	A32_IMM24,
	A32_TO_T32,
	T32_IMM8,
	T32_IMM11,
	T32_IMM20,
	T32_IMM24,
	T32_TO_A32,
	T32_COMPARE,
	T32_LOOP_START,
	T32_LOOP_END,
};

/* In each table the first match counts, and the last entry matches anything. */
struct encoding {
	uint32_t mask, value, flags;
	enum kind kind;
};

/* clang-format off */
static const struct encoding a64[] = {
	{ 0xff000000, 0x54000000, CONDITIONAL, A64_IMM19 },		/* B.cond, BC.cond */
	{ 0x7e000000, 0x34000000, CONDITIONAL, A64_IMM19 },		/* CBZ, CBNZ */
	{ 0x7e000000, 0x36000000, CONDITIONAL, A64_IMM14 },		/* TBZ, TBNZ */
	{ 0xfc000000, 0x14000000, JUMP, A64_IMM26 },			/* B */
	{ 0xfc000000, 0x94000000, CALL, A64_IMM26 },			/* BL */
	{ 0xfffff000, 0xd65f0000, RETURN, ATOM },			/* RET, RETAx */
	{ 0xffffffff, 0xd61f03c0, INDIRECT | CS_ETM_FLAG_LINK_REGISTER, ATOM }, /* BR x30 */
	{ 0xfefff000, 0xd61f0000, INDIRECT, ATOM },			/* BR, BRAx */
	{ 0xfefff000, 0xd63f0000, INDIRECT_CALL, ATOM },		/* BLR, BLRAx */
	{ 0xfffff3e0, 0xd69f03e0, EXCEPTION_RETURN_FLAGS, ATOM },	/* ERET, ERETAx */
	{ 0xfffffbff, 0xd6ff03e0, EXCEPTION_RETURN_FLAGS, ATOM },	/* TEXIT */
	{ 0xffc0001f, 0x5500001f, RETURN, ATOM },			/* RETAxSPPC */
	{ 0x7e000000, 0x74000000, CONDITIONAL, A64_IMM9 },		/* CB<cc> */
	{ 0xfffff0ff, 0xd50330df, 0, ATOM },				/* ISB */
	{ 0xffffffe0, 0xd5233060, 0, ATOM },				/* TSTART */
	{ 0xffffffdf, 0xd503205f, 0, WAIT },				/* WFE, WFI */
	{ 0xffffffc0, 0xd5031000, 0, WAIT },				/* WFET, WFIT */
	{},
};

static const struct encoding a32[] = {
	{ 0xfe000000, 0xfa000000, CALL, A32_TO_T32 },			/* BLX label */
	{ 0xfe500000, 0xf8100000, EXCEPTION_RETURN_FLAGS, ATOM },	/* RFE */
	{ 0xfff000f0, 0xf5700060, 0, ATOM },				/* ISB */
	{ 0xf0000000, 0xf0000000, 0, NO_ATOM },		/* the rest that have no condition */
	{ 0x0f000000, 0x0a000000, JUMP, A32_IMM24 },			/* B */
	{ 0x0f000000, 0x0b000000, CALL, A32_IMM24 },			/* BL */
	{ 0x0ff000ff, 0x0120001e, RETURN, ATOM },			/* BX lr */
	{ 0x0ff000f0, 0x01200010, INDIRECT, ATOM },			/* BX */
	{ 0x0ff000f0, 0x01200020, INDIRECT, ATOM },			/* BXJ */
	{ 0x0ff000f0, 0x01200030, INDIRECT_CALL, ATOM },		/* BLX */
	{ 0x0fffffff, 0x0160006e, EXCEPTION_RETURN_FLAGS, ATOM },	/* ERET */
	{ 0x0e508000, 0x08508000, EXCEPTION_RETURN_FLAGS, ATOM },	/* LDM {pc}^ */
	{ 0x0fffa000, 0x08bd8000, RETURN, ATOM },			/* POP {pc} */
	{ 0x0fffa800, 0x089da800, RETURN, ATOM },			/* LDM sp, {fp, sp, pc} */
	{ 0x0fffa800, 0x091ba800, RETURN, ATOM },			/* LDMDB fp, {fp, sp, pc} */
	{ 0x0e108000, 0x08108000, INDIRECT, ATOM },			/* LDM {pc} */
	{ 0x0ffff000, 0x049df000, RETURN, ATOM },			/* LDR pc, [sp], #n */
	{ 0x0e50f000, 0x0410f000, INDIRECT, ATOM },			/* LDR pc, [rn, #n] */
	{ 0x0e50f010, 0x0610f000, INDIRECT, ATOM },			/* LDR pc, [rn, rm] */
	{ 0x0fff0fff, 0x0e070f95, 0, ATOM },				/* CP15ISB */
	{ 0x0ffffffe, 0x0320f002, 0, WAIT },				/* WFE, WFI */
	{ 0x0d800000, 0x01000000, 0, NO_ATOM },		/* comparisons, hints, MSR, MOVW */
	{ 0x0e000010, 0x00000010, 0, NO_ATOM },		/* multiplies, LDRH, shifts by register */
	{ 0x0fffffff, 0x01a0f00e, RETURN, ATOM },			/* MOV pc, lr */
	{ 0x0c10f000, 0x0010f000, EXCEPTION_RETURN_FLAGS, ATOM },	/* SUBS pc and its kin */
	{ 0x0c10f000, 0x0000f000, INDIRECT, ATOM },			/* ADD pc and its kin */
	{},
};

static const struct encoding t32_short[] = {
	{ 0xfe00, 0xde00, 0, NO_ATOM },			/* UDF, SVC */
	{ 0xf000, 0xd000, CONDITIONAL, T32_IMM8 },	/* B<c> */
	{ 0xf800, 0xe000, JUMP, T32_IMM11 },		/* B */
	{ 0xf500, 0xb100, CONDITIONAL, T32_COMPARE },	/* CBZ, CBNZ */
	{ 0xff00, 0xbd00, RETURN, ATOM },		/* POP {pc} */
	{ 0xfff8, 0x4770, RETURN, ATOM },		/* BX lr, BXNS lr */
	{ 0xff80, 0x4700, INDIRECT, ATOM },		/* BX, BXNS */
	{ 0xff80, 0x4780, INDIRECT_CALL, ATOM },	/* BLX, BLXNS */
	{ 0xffff, 0x46f7, RETURN, ATOM },		/* MOV pc, lr */
	{ 0xfd87, 0x4487, INDIRECT, ATOM },		/* ADD pc, MOV pc */
	{ 0xffef, 0xbf20, 0, WAIT },			/* WFE, WFI */
	{},
};

/* With the first halfword on top, as the architecture writes them. */
static const struct encoding t32_long[] = {
	{ 0xf800d000, 0xf000d000, CALL, T32_IMM24 },			/* BL */
	{ 0xf800d000, 0xf0009000, JUMP, T32_IMM24 },			/* B.W */
	{ 0xf800d001, 0xf000c000, CALL, T32_TO_A32 },			/* BLX label */
	{ 0xfff0d000, 0xf3c08000, INDIRECT, ATOM },			/* BXJ */
	{ 0xfff0d000, 0xf3d08000, EXCEPTION_RETURN_FLAGS, ATOM },	/* SUBS pc, lr; ERET */
	{ 0xfffffff0, 0xf3bf8f60, 0, ATOM },				/* ISB */
	{ 0xfffffffe, 0xf3af8002, 0, WAIT },				/* WFE.W, WFI.W */
	{ 0xfb80d000, 0xf3808000, 0, NO_ATOM },				/* the rest of that group */
	{ 0xf800d000, 0xf0008000, CONDITIONAL, T32_IMM20 },		/* B<c>.W */
	{ 0xfffff001, 0xf02fc001, JUMP, T32_LOOP_END },			/* LE, with no count */
	{ 0xffeff001, 0xf00fc001, CONDITIONAL, T32_LOOP_END },		/* LE, LETP */
	{ 0xfff0f001, 0xf040c001, CONDITIONAL, T32_LOOP_START },	/* WLS */
	{ 0xffc0f001, 0xf000c001, CONDITIONAL, T32_LOOP_START },	/* WLSTP */
	{ 0xfff0ffe0, 0xe8d0f000, INDIRECT, ATOM },			/* TBB, TBH */
	{ 0xffd00000, 0xe8100000, EXCEPTION_RETURN_FLAGS, ATOM },	/* RFEDB */
	{ 0xffd00000, 0xe9900000, EXCEPTION_RETURN_FLAGS, ATOM },	/* RFEIA */
	{ 0xffff0000, 0xe89f0000, 0, NO_ATOM },				/* CLRM */
	{ 0xffff8000, 0xe8bd8000, RETURN, ATOM },			/* POP.W {pc} */
	{ 0xfe508000, 0xe8108000, INDIRECT, ATOM },			/* LDM {pc} */
	{ 0xffffff00, 0xf85dfb00, RETURN, ATOM },			/* LDR pc, [sp], #n */
	{ 0xff70f000, 0xf850f000, INDIRECT, ATOM },			/* LDR pc */
	{ 0xffff0fff, 0xee070f95, 0, ATOM },				/* CP15ISB */
	{},
};
/* clang-format on */

static const struct encoding *find(const struct encoding *encoding, uint32_t opcode)
{
	while ((opcode & encoding->mask) != encoding->value)
		encoding++;
	return encoding;
}

static int64_t field(uint32_t opcode, unsigned int shift, unsigned int bits)
{
	return (int64_t)((opcode >> shift) & (BIT(bits) - 1));
}

static int64_t signed_field(uint32_t opcode, unsigned int shift, unsigned int bits)
{
	return field(opcode, shift, bits - 1) - (field(opcode, shift + bits - 1, 1) << (bits - 1));
}

static int64_t t32_imm20(uint32_t opcode)
{
	return signed_field(opcode, 26, 1) * (1 << 19) + (field(opcode, 11, 1) << 18) +
	       (field(opcode, 13, 1) << 17) + (field(opcode, 16, 6) << 11) + field(opcode, 0, 11);
}

/* The two bits below the sign are stored as whether they equal it. */
static int64_t t32_imm24(uint32_t opcode)
{
	uint32_t high = field(opcode, 26, 1) ? opcode : ~opcode;

	return signed_field(opcode, 26, 1) * (1 << 23) + (field(high, 13, 1) << 22) +
	       (field(high, 11, 1) << 21) + (field(opcode, 16, 10) << 11) + field(opcode, 0, 11);
}

static int64_t t32_loop_size(uint32_t opcode)
{
	return 4 * field(opcode, 1, 10) + 2 * field(opcode, 11, 1);
}

/* From a direct branch to its target. AArch32 counts from two instructions further on. */
static int64_t offset_of(enum kind kind, uint32_t opcode)
{
	switch (kind) {
	case A64_IMM9:
		return 4 * signed_field(opcode, 5, 9);
	case A64_IMM14:
		return 4 * signed_field(opcode, 5, 14);
	case A64_IMM19:
		return 4 * signed_field(opcode, 5, 19);
	case A64_IMM26:
		return 4 * signed_field(opcode, 0, 26);
	case A32_IMM24:
		return 8 + 4 * signed_field(opcode, 0, 24);
	case A32_TO_T32:
		return 8 + 4 * signed_field(opcode, 0, 24) + 2 * field(opcode, 24, 1);
	case T32_IMM8:
		return 4 + 2 * signed_field(opcode, 0, 8);
	case T32_IMM11:
		return 4 + 2 * signed_field(opcode, 0, 11);
	case T32_IMM20:
		return 4 + 2 * t32_imm20(opcode);
	case T32_IMM24:
	case T32_TO_A32:
		return 4 + 2 * t32_imm24(opcode);
	case T32_COMPARE:
		return 4 + 64 * field(opcode, 9, 1) + 2 * field(opcode, 3, 5);
	case T32_LOOP_START:
		return 4 + t32_loop_size(opcode);
	case T32_LOOP_END:
		return 4 - t32_loop_size(opcode);
	default:
		return 0;
	}
}

static uint64_t target_of(enum kind kind, uint32_t opcode, uint64_t location)
{
	uint64_t address;

	if (kind <= WAIT)
		return UNKNOWN_LOCATION;
	address = location__address(location) + offset_of(kind, opcode);
	if (kind == T32_TO_A32)
		return location__make(address & ~3ull, CS_ETM_A32);
	return location__make(address, kind == A32_TO_T32 ? CS_ETM_T32 : location__isa(location));
}

static bool spends_atom(enum kind kind, bool waits_are_traced)
{
	return kind == WAIT ? waits_are_traced : kind != NO_ATOM;
}

struct instruction instruction__classify(uint64_t location, uint32_t word, bool waits_are_traced)
{
	enum cs_etm_instruction_set isa = location__isa(location);
	struct instruction instruction = { .size = isa == CS_ETM_T32 ? t32__size(word) : 4 };
	const struct encoding *encoding = isa == CS_ETM_A64 ? a64 : a32;
	uint32_t opcode = word;

	if (isa == CS_ETM_T32) {
		encoding = instruction.size == 2 ? t32_short : t32_long;
		opcode = instruction.size == 2 ? (uint16_t)word : word << 16 | word >> 16;
	}
	encoding = find(encoding, opcode);
	instruction.target = target_of(encoding->kind, opcode, location);
	instruction.flags = encoding->flags;
	instruction.spends_atom = spends_atom(encoding->kind, waits_are_traced);
	instruction.conditional = encoding->flags & CS_ETM_FLAG_CONDITIONAL;
	if (isa == CS_ETM_A32 && opcode >> 28 < A32_ALWAYS)
		instruction__add_condition(&instruction);
	return instruction;
}

struct a64_class a64__classify(uint32_t opcode, bool waits_are_traced)
{
	const struct encoding *encoding = find(a64, opcode);

	return (struct a64_class){ spends_atom(encoding->kind, waits_are_traced), encoding->flags,
				   offset_of(encoding->kind, opcode) };
}
