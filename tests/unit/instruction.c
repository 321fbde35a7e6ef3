// SPDX-License-Identifier: GPL-2.0
/* The classifier on AArch32, against what GNU as encodes and objdump shows. */
#include <setjmp.h>
#include <stdarg.h>

#include "cs-etm-base/base.h"
#include "cs-etm-decoder/instruction.h"

#include <cmocka.h>

#define JUMP CS_ETM_FLAG_BRANCH
#define CALL (JUMP | CS_ETM_FLAG_CALL)
#define INDIRECT (JUMP | CS_ETM_FLAG_INDIRECT)
#define INDIRECT_CALL (INDIRECT | CS_ETM_FLAG_CALL)
#define RETURN (INDIRECT | CS_ETM_FLAG_RETURN)
#define IF CS_ETM_FLAG_CONDITIONAL
#define BARRIER BIT(30)
#define WAIT BIT(31)

/* A word's address, and in T32 one between two words. */
#define A32_ADDRESS 0x2000000
#define T32_ADDRESS 0x2000002

struct example {
	uint32_t opcode, what;
	int32_t offset;
};

static const struct example a32[] = {
	{ 0xea3ffffe, JUMP, 0x1000000 },	   /* b */
	{ 0xbbbffffd, CALL | IF, -0x1000004 },	   /* bllt */
	{ 0xfb00001f, CALL, 0x86 },		   /* blx */
	{ 0xe12fff1e, RETURN, 0 },		   /* bx lr */
	{ 0x012fff13, INDIRECT | IF, 0 },	   /* bxeq r3 */
	{ 0xe12fff33, INDIRECT_CALL, 0 },	   /* blx r3 */
	{ 0xe12fff23, INDIRECT, 0 },		   /* bxj r3 */
	{ 0xe160006e, EXCEPTION_RETURN_FLAGS, 0 }, /* eret */
	{ 0xf8bd0a00, EXCEPTION_RETURN_FLAGS, 0 }, /* rfeia sp! */
	{ 0xe8dd9fff, EXCEPTION_RETURN_FLAGS, 0 }, /* ldm sp, {r0-r12, pc}^ */
	{ 0xe8bd8010, RETURN, 0 },		   /* pop {r4, pc} */
	{ 0x149df004, RETURN | IF, 0 },		   /* popne {pc} */
	{ 0xe89da800, RETURN, 0 },		   /* ldm sp, {fp, sp, pc} */
	{ 0xe91ba810, RETURN, 0 },		   /* ldmdb fp, {r4, fp, sp, pc} */
	{ 0xe8908002, INDIRECT, 0 },		   /* ldm r0, {r1, pc} */
	{ 0xe590f004, INDIRECT, 0 },		   /* ldr pc, [r0, #4] */
	{ 0x979ff101, INDIRECT | IF, 0 },	   /* ldrls pc, [pc, r1, lsl #2] */
	{ 0xe1a0f00e, RETURN, 0 },		   /* mov pc, lr */
	{ 0xe1a0f003, INDIRECT, 0 },		   /* mov pc, r3 */
	{ 0x908ff100, INDIRECT | IF, 0 },	   /* addls pc, pc, r0, lsl #2 */
	{ 0xe25ef004, EXCEPTION_RETURN_FLAGS, 0 }, /* subs pc, lr, #4 */
	{ 0xe1b0f00e, EXCEPTION_RETURN_FLAGS, 0 }, /* movs pc, lr */
	{ 0xf57ff06f, BARRIER, 0 },		   /* isb sy */
	{ 0xee070f95, BARRIER, 0 },		   /* mcr 15, 0, r0, cr7, cr5, {4} */
	{ 0xe320f003, WAIT, 0 },		   /* wfi */
	{ 0xf5d0f000, 0, 0 },			   /* pld [r0] */
	{ 0xe321f0d3, 0, 0 },			   /* msr CPSR_c, #211 */
	{ 0xe121f000, 0, 0 },			   /* msr CPSR_c, r0 */
	{ 0xee11ff10, 0, 0 },			   /* mrc 15, 0, APSR_nzcv, cr1, cr0, {0} */
	{ 0xe750f211, 0, 0 },			   /* smmul r0, r1, r2 */
	{ 0xe92d8010, 0, 0 },			   /* push {r4, pc} */
	{ 0xe580f000, 0, 0 },			   /* str pc, [r0] */
	{ 0xef000000, 0, 0 },			   /* svc 0x00000000 */
	{ 0xf57ff05b, 0, 0 },			   /* dmb ish */
	{ 0xe320f000, 0, 0 },			   /* nop {0} */
};

static const struct example t32[] = {
	{ 0xd09a, JUMP | IF, -0xc8 },		   /* beq.n */
	{ 0xe3e5, JUMP, 0x7ce },		   /* b.n */
	{ 0xbb30, JUMP | IF, 0x50 },		   /* cbnz r0 */
	{ 0xf43fa7fa, JUMP | IF, -0x80008 },	   /* beq.w */
	{ 0xf041a114, JUMP | IF, 0x4122c },	   /* bne.w */
	{ 0xf7ff9ff6, JUMP, -0x800010 },	   /* b.w */
	{ 0xf001f110, CALL, 0x401224 },		   /* bl */
	{ 0xf7ffefae, CALL, -0xa2 },		   /* blx */
	{ 0x4770, RETURN, 0 },			   /* bx lr */
	{ 0x4718, INDIRECT, 0 },		   /* bx r3 */
	{ 0x4798, INDIRECT_CALL, 0 },		   /* blx r3 */
	{ 0xbd10, RETURN, 0 },			   /* pop {r4, pc} */
	{ 0xe8bd8110, RETURN, 0 },		   /* ldmia.w sp!, {r4, r8, pc} */
	{ 0xf85dfb04, RETURN, 0 },		   /* ldr.w pc, [sp], #4 */
	{ 0xf8d0f004, INDIRECT, 0 },		   /* ldr.w pc, [r0, #4] */
	{ 0xf850f021, INDIRECT, 0 },		   /* ldr.w pc, [r0, r1, lsl #2] */
	{ 0xe9108002, INDIRECT, 0 },		   /* ldmdb r0, {r1, pc} */
	{ 0x46f7, RETURN, 0 },			   /* mov pc, lr */
	{ 0x4487, INDIRECT, 0 },		   /* add pc, r0 */
	{ 0xe8dff000, INDIRECT, 0 },		   /* tbb [pc, r0] */
	{ 0xe8dff010, INDIRECT, 0 },		   /* tbh [pc, r0, lsl #1] */
	{ 0xf3de8f04, EXCEPTION_RETURN_FLAGS, 0 }, /* subs pc, lr, #4 */
	{ 0xe9bdc000, EXCEPTION_RETURN_FLAGS, 0 }, /* rfeia sp! */
	{ 0xf3bf8f6f, BARRIER, 0 },		   /* isb sy */
	{ 0xbf20, WAIT, 0 },			   /* wfe */
	{ 0xdf00, 0, 0 },			   /* svc 0 */
	{ 0xde00, 0, 0 },			   /* udf #0 */
	{ 0xf890f004, 0, 0 },			   /* pld [r0, #4] */
	{ 0xf3808800, 0, 0 },			   /* msr CPSR_f, r0 */
	{ 0xf3bf8f5b, 0, 0 },			   /* dmb ish */
	{ 0xe8510f00, 0, 0 },			   /* ldrex r0, [r1] */
	{ 0xf040c013, JUMP | IF, 0x28 },	   /* wls lr, r0 */
	{ 0xf000c011, JUMP | IF, 0x24 },	   /* wlstp.8 lr, r0 */
	{ 0xf040e001, 0, 0 },			   /* dls lr, r0 */
	{ 0xf00fc009, JUMP | IF, -0xc },	   /* le lr */
	{ 0xf02fc00b, JUMP, -0x10 },		   /* le */
	{ 0xf01fc00d, JUMP | IF, -0x14 },	   /* letp lr */
	{ 0xf00fe001, 0, 0 },			   /* lctp */
	{ 0xe89f8001, 0, 0 },			   /* clrm {r0, APSR} */
	{ 0x4774, RETURN, 0 },			   /* bxns lr */
	{ 0x4784, INDIRECT_CALL, 0 },		   /* blxns r0 */
	{ 0xe97fe97f, 0, 0 },			   /* sg */
	{ 0xf0dfe7eb, 0, 0 },			   /* bf 2 */
};

static void check(const struct example *example, uint64_t location, uint32_t word,
		  unsigned int size)
{
	struct instruction found = instruction__classify(location, word, false);
	uint32_t flags = example->what & ~(BARRIER | WAIT);
	uint64_t target = UNKNOWN_LOCATION;
	bool is_t32 = location & LOCATION_T32;

	/* BLX with a label changes the instruction set. */
	if (word >> 25 == 0x7d && !is_t32)
		is_t32 = true;
	else if (is_t32 && size == 4 && (example->opcode & 0xf800d001) == 0xf000c000)
		is_t32 = false;
	if (example->offset)
		target = location__make(location__address(location) + example->offset,
					is_t32 ? CS_ETM_T32 : CS_ETM_A32);
	if (flags & (CS_ETM_FLAG_CALL | CS_ETM_FLAG_RETURN))
		flags &= ~IF;
	if (found.size != size || found.flags != flags || found.target != target ||
	    found.spends_atom != (example->what && example->what != WAIT) ||
	    found.conditional != !!(example->what & IF) ||
	    instruction__classify(location, word, true).spends_atom != !!example->what)
		fail_msg("%#x is classified wrongly", example->opcode);
}

static void a32_instructions(void **state)
{
	(void)state;
	for (const struct example *each = a32; each < a32 + ARRAY_SIZE(a32); each++)
		check(each, location__make(A32_ADDRESS, CS_ETM_A32), each->opcode, 4);
}

static void t32_instructions(void **state)
{
	uint64_t location = location__make(T32_ADDRESS, CS_ETM_T32);

	(void)state;
	for (const struct example *each = t32; each < t32 + ARRAY_SIZE(t32); each++) {
		if (each->opcode >> 16)
			check(each, location, each->opcode << 16 | each->opcode >> 16, 4);
		else
			check(each, location, 0xffff0000 | each->opcode, 2);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a32_instructions),
		cmocka_unit_test(t32_instructions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
