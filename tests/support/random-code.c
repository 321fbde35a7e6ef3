// SPDX-License-Identifier: GPL-2.0
#include "tests/support/random-code.h"

#include "tests/support/encoder.h"

#define JUMP CS_ETM_FLAG_BRANCH
#define CONDITIONAL (JUMP | CS_ETM_FLAG_CONDITIONAL)
#define INDIRECT (JUMP | CS_ETM_FLAG_INDIRECT)
#define CALL (JUMP | CS_ETM_FLAG_CALL)
#define INDIRECT_CALL (INDIRECT | CS_ETM_FLAG_CALL)
#define RETURN (INDIRECT | CS_ETM_FLAG_RETURN)
#define PAGE 0x1000
#define TWINS_FILE 1

enum use {
	NO_ATOM,
	ATOM,
	ATOM_OR_NOT_TAKEN, /* it has a condition that its flags do not show */
	WAIT,
	IT, /* of one instruction */
};

/* T32 has its first half on top, and a short instruction has no second. */
struct kind {
	uint32_t opcode, flags;
	enum use use;
	uint8_t weight, shift, bits; /* the last two place a direct branch's offset */
};

/* In each table the weights add up to 100, and the first is a jump that reaches the next page. */
static const struct kind a64[] = {
	{ 0x14000000, JUMP, ATOM, 4, 0, 26 },			       /* b */
	{ 0x94000000, CALL, ATOM, 6, 0, 26 },			       /* bl */
	{ 0x54000001, CONDITIONAL, ATOM, 10, 5, 19 },		       /* b.ne */
	{ 0xb5000003, CONDITIONAL, ATOM, 4, 5, 19 },		       /* cbnz */
	{ 0x36180002, CONDITIONAL, ATOM, 4, 5, 14 },		       /* tbz */
	{ 0xd61f0200, INDIRECT, ATOM, 2, 0, 0 },		       /* br */
	{ 0xd63f0020, INDIRECT_CALL, ATOM, 2, 0, 0 },		       /* blr */
	{ 0xd73f0822, INDIRECT_CALL, ATOM, 1, 0, 0 },		       /* blraa */
	{ 0xd65f03c0, RETURN, ATOM, 5, 0, 0 },			       /* ret */
	{ 0xd65f0bff, RETURN, ATOM, 1, 0, 0 },			       /* retaa */
	{ 0xd69f03e0, RETURN | CS_ETM_FLAG_INTERRUPT, ATOM, 1, 0, 0 }, /* eret */
	{ 0xd5033fdf, 0, ATOM, 1, 0, 0 },			       /* isb */
	{ 0xd503207f, 0, WAIT, 1, 0, 0 },			       /* wfi */
	{ 0xd5033bbf, 0, NO_ATOM, 2, 0, 0 },			       /* dmb */
	{ 0xd503201f, 0, NO_ATOM, 6, 0, 0 },			       /* nop */
	{ 0x8b020020, 0, NO_ATOM, 50, 0, 0 },			       /* add */
};

static const struct kind a32[] = {
	{ 0xea000000, JUMP, ATOM, 4, 0, 24 },		   /* b */
	{ 0xeb000000, CALL, ATOM, 5, 0, 24 },		   /* bl */
	{ 0x0b000000, CALL, ATOM_OR_NOT_TAKEN, 2, 0, 24 }, /* bleq */
	{ 0x1a000000, CONDITIONAL, ATOM, 15, 0, 24 },	   /* bne */
	{ 0x979ff101, INDIRECT | CS_ETM_FLAG_CONDITIONAL, ATOM, 1, 0,
	  0 },						    /* ldrls pc, [pc, r1, lsl #2] */
	{ 0xe12fff13, INDIRECT, ATOM, 1, 0, 0 },	    /* bx r3 */
	{ 0xe12fff33, INDIRECT_CALL, ATOM, 2, 0, 0 },	    /* blx r3 */
	{ 0xe8bd8010, RETURN, ATOM, 4, 0, 0 },		    /* pop {r4, pc} */
	{ 0x012fff1e, RETURN, ATOM_OR_NOT_TAKEN, 3, 0, 0 }, /* bxeq lr */
	{ 0xf57ff06f, 0, ATOM, 1, 0, 0 },		    /* isb */
	{ 0xe320f003, 0, WAIT, 1, 0, 0 },		    /* wfi */
	{ 0xf5d0f000, 0, NO_ATOM, 3, 0, 0 },		    /* pld [r0] */
	{ 0xe0810002, 0, NO_ATOM, 58, 0, 0 },		    /* add */
};

static const struct kind t32[] = {
	{ 0xf000b800, JUMP, ATOM, 2, 0, 24 },	      /* b.w */
	{ 0xe0000000, JUMP, ATOM, 2, 16, 11 },	      /* b */
	{ 0xf000f800, CALL, ATOM, 6, 0, 24 },	      /* bl */
	{ 0xf0408000, CONDITIONAL, ATOM, 14, 0, 20 }, /* bne.w */
	{ 0xe8dff001, INDIRECT, ATOM, 1, 0, 0 },      /* tbb [pc, r1] */
	{ 0x47180000, INDIRECT, ATOM, 1, 0, 0 },      /* bx r3 */
	{ 0x47980000, INDIRECT_CALL, ATOM, 2, 0, 0 }, /* blx r3 */
	{ 0x47700000, RETURN, ATOM, 3, 0, 0 },	      /* bx lr */
	{ 0xe8bd8110, RETURN, ATOM, 3, 0, 0 },	      /* pop.w {r4, r8, pc} */
	{ 0xbf080000, 0, IT, 3, 0, 0 },		      /* it eq */
	{ 0xf3bf8f6f, 0, ATOM, 1, 0, 0 },	      /* isb */
	{ 0xbf300000, 0, WAIT, 1, 0, 0 },	      /* wfi */
	{ 0xf8d14770, 0, NO_ATOM, 21, 0, 0 },	      /* ldr.w, whose second half reads as bx lr */
	{ 0x18880000, 0, NO_ATOM, 40, 0, 0 },	      /* adds */
};

static const struct kind t32_in_it = { 0xbd100000, RETURN, ATOM_OR_NOT_TAKEN, 0, 0, 0 }; /* pop */

static const struct kind *const kinds[] = {
	[CS_ETM_A64] = a64, [CS_ETM_A32] = a32, [CS_ETM_T32] = t32
};

/*
 * Two threads have different code at one address. Two places are twins, which show one file and
 * jump to different code in the next page. All are far apart, for every address form.
 */
static const struct place {
	struct region region;
	enum cs_etm_instruction_set aarch32;
} places[NR_PROGRAMS] = {
	{ { .start = 0x1000, .thread = 1 }, CS_ETM_A32 },
	{ { .start = 0x1000, .thread = 2 }, CS_ETM_A32 },
	{ { .start = 0x1f00 }, CS_ETM_A32 },
	{ { .start = 0x7a0000, .file = TWINS_FILE }, CS_ETM_T32 },
	{ { .start = 0x7a1000 }, CS_ETM_T32 },
	{ { .start = 0x9b3000, .file = TWINS_FILE }, CS_ETM_T32 },
	{ { .start = 0x9b4000 }, CS_ETM_T32 },
	{ { .start = 0xffff800008010000 }, CS_ETM_A64 },
};

static const struct kind *random_kind(enum cs_etm_instruction_set isa, uint64_t *random)
{
	const struct kind *kind = kinds[isa];

	for (int left = (int)random_below(random, 100); left >= kind->weight; kind++)
		left -= kind->weight;
	return kind;
}

static uint32_t encode(const struct kind *kind, enum cs_etm_instruction_set isa, int64_t distance)
{
	int64_t offset = isa == CS_ETM_A64 ? distance / 4 :
			 isa == CS_ETM_A32 ? distance / 4 - 2 :
					     distance / 2 - 2;
	uint32_t low = offset & 0x7ff, high = offset >> 11, sign = offset < 0;

	if (isa != CS_ETM_T32 || kind->bits <= 11)
		return kind->opcode | (offset & (BIT(kind->bits) - 1)) << kind->shift;
	/* No target is so far that the two bits below the sign differ from it. */
	if (kind->bits == 20)
		return kind->opcode | sign * 0x04002800 | (high & 0x3f) << 16 | low;
	return kind->opcode | sign << 26 | (high & 0x3ff) << 16 | low;
}

static void put_instruction(byte_array *bytes, uint32_t opcode, bool is_t32, unsigned int size)
{
	if (is_t32)
		opcode = opcode << 16 | opcode >> 16;
	for (unsigned int i = 0; i < size; i++)
		REQUIRE(!array__push(bytes, opcode >> 8 * i));
}

static void lay_out(struct random_program *program, const struct kind **chosen,
		    bool waits_are_traced, uint64_t *random)
{
	bool is_t32 = program->isa == CS_ETM_T32;
	uint64_t address = program->region.start | (is_t32 ? T32_BIT : 0);

	for (size_t i = 0; i < PROGRAM_LENGTH; i++) {
		const struct kind *kind = random_kind(program->isa, random);

		if (i && chosen[i - 1]->use == IT)
			kind = &t32_in_it;
		else if (i + 1 == PROGRAM_LENGTH || (i + 2 == PROGRAM_LENGTH && kind->use == IT))
			kind = kinds[program->isa];
		chosen[i] = kind;
		program->instructions[i] = (struct random_instruction){
			.address = address,
			.flags = kind->flags,
			.size = is_t32 && kind->opcode < 0xe8000000 ? 2 : 4,
			.spends_atom = kind->use == ATOM || kind->use == ATOM_OR_NOT_TAKEN ||
				       (kind->use == WAIT && waits_are_traced),
			.conditional = kind->use == ATOM_OR_NOT_TAKEN ||
				       (kind->flags & CS_ETM_FLAG_CONDITIONAL),
		};
		address += program->instructions[i].size;
	}
}

static void make_program(struct random_program *program, struct machine *machine,
			 bool waits_are_traced, uint64_t random)
{
	const struct kind *chosen[PROGRAM_LENGTH];
	struct region region = program->region;

	lay_out(program, chosen, waits_are_traced, &random);
	for (size_t i = 0; i < PROGRAM_LENGTH; i++) {
		struct random_instruction *each = &program->instructions[i];

		each->target = program->instructions[random_below(&random, PROGRAM_LENGTH)].address;
		if (region.file && chosen[i] == kinds[program->isa] && random_below(&random, 2))
			each->target = program->instructions[0].address + PAGE;
		put_instruction(
			&region.bytes,
			encode(chosen[i], program->isa, (int64_t)(each->target - each->address)),
			program->isa == CS_ETM_T32, each->size);
	}
	while (region.file && region.bytes.nr < PAGE)
		REQUIRE(!array__push(&region.bytes, 0));
	REQUIRE(!array__push(&machine->regions, region));
}

void random_code__make(struct random_program programs[NR_PROGRAMS], struct machine *machine,
		       unsigned int options, uint64_t *random)
{
	uint64_t twins_seed = random_below(random, UINT32_MAX);

	for (size_t i = 0; i < NR_PROGRAMS; i++) {
		programs[i].region = places[i].region;
		programs[i].isa =
			options & (UNIT_AARCH32 | UNIT_M_PROFILE) ? places[i].aarch32 : CS_ETM_A64;
		make_program(&programs[i], machine, options & UNIT_TRACED_WAITS,
			     places[i].region.file ? twins_seed : random_below(random, UINT32_MAX));
	}
}
