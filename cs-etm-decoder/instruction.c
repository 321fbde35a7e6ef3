// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/instruction.h"

#include "cs-etm-base/base.h"

#define JUMP CS_ETM_FLAG_BRANCH
#define CONDITIONAL (JUMP | CS_ETM_FLAG_CONDITIONAL)
#define INDIRECT (JUMP | CS_ETM_FLAG_INDIRECT)

/* The first match counts. A target is a signed field of @bits bits at @shift, in instructions. */
static const struct encoding {
	uint32_t mask, value, flags;
	uint8_t shift, bits;
	bool wait;
} encodings[] = {
	{ 0xff000000, 0x54000000, CONDITIONAL, 5, 19, false },		   /* B.cond, BC.cond */
	{ 0x7e000000, 0x34000000, CONDITIONAL, 5, 19, false },		   /* CBZ, CBNZ */
	{ 0x7e000000, 0x36000000, CONDITIONAL, 5, 14, false },		   /* TBZ, TBNZ */
	{ 0xfc000000, 0x14000000, JUMP, 0, 26, false },			   /* B */
	{ 0xfc000000, 0x94000000, JUMP | CS_ETM_FLAG_CALL, 0, 26, false }, /* BL */
	{ 0xfffff000, 0xd65f0000, INDIRECT | CS_ETM_FLAG_RETURN, 0, 0, false }, /* RET, RETAx */
	{ 0xffffffff, 0xd61f03c0, INDIRECT | CS_ETM_FLAG_LINK_REGISTER, 0, 0, false }, /* BR x30 */
	{ 0xfefff000, 0xd61f0000, INDIRECT, 0, 0, false },		      /* BR, BRAx */
	{ 0xfefff000, 0xd63f0000, INDIRECT | CS_ETM_FLAG_CALL, 0, 0, false }, /* BLR, BLRAx */
	{ 0xfffff3e0, 0xd69f03e0,					      /* ERET, ERETAx */
	  INDIRECT | CS_ETM_FLAG_RETURN | CS_ETM_FLAG_INTERRUPT, 0, 0, false },
	{ 0xffc0001f, 0x5500001f, INDIRECT | CS_ETM_FLAG_RETURN, 0, 0, false }, /* RETAxSPPC */
	{ 0x7e000000, 0x74000000, CONDITIONAL, 5, 9, false },			/* CB<cc> */
	{ 0xfffff0ff, 0xd50330df, 0, 0, 0, false },				/* ISB */
	{ 0xffffffe0, 0xd5233060, 0, 0, 0, false },				/* TSTART */
	{ 0xffffffdf, 0xd503205f, 0, 0, 0, true },				/* WFE, WFI */
	{ 0xffffffc0, 0xd5031000, 0, 0, 0, true },				/* WFET, WFIT */
};

struct a64_class a64__classify(uint32_t opcode, bool waits_are_traced)
{
	for (const struct encoding *e = encodings; e < encodings + ARRAY_SIZE(encodings); e++) {
		struct a64_class class = { !e->wait || waits_are_traced, e->flags, 0 };

		if ((opcode & e->mask) != e->value)
			continue;
		if (e->bits) {
			int64_t field = (int64_t)((opcode >> e->shift) & (BIT(e->bits) - 1));
			int64_t sign = (int64_t)BIT(e->bits - 1);

			class.offset = 4 * ((field ^ sign) - sign);
		}
		return class;
	}
	return (struct a64_class){};
}
