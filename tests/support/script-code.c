// SPDX-License-Identifier: GPL-2.0
/* An assembler for what trace can tell apart. Operands are for the reader, but for a last label. */
#include "tests/support/script.h"

static const struct mnemonic {
	enum cs_etm_instruction_set isa;
	const char *name;    /* a final dot stands for any suffix */
	uint32_t opcode;     /* T32 has its first half on top; a short one has no second */
	uint8_t shift, bits; /* of the offset to a target */
} mnemonics[] = {
	{ CS_ETM_A64, "nop", 0xd503201f, 0, 0 },
	{ CS_ETM_A64, "add", 0x8b020020, 0, 0 },
	{ CS_ETM_A64, "cmp", 0x6b02003f, 0, 0 },
	{ CS_ETM_A64, "ldr", 0xf9400020, 0, 0 },
	{ CS_ETM_A64, "svc", 0xd4000001, 0, 0 },
	{ CS_ETM_A64, "udf", 0x00000000, 0, 0 },
	{ CS_ETM_A64, "hvc", 0xd4000002, 0, 0 },
	{ CS_ETM_A64, "smc", 0xd4000003, 0, 0 },
	{ CS_ETM_A64, "isb", 0xd5033fdf, 0, 0 },
	{ CS_ETM_A64, "dmb", 0xd5033bbf, 0, 0 },
	{ CS_ETM_A64, "wfi", 0xd503207f, 0, 0 },
	{ CS_ETM_A64, "tstart", 0xd5233060, 0, 0 },
	{ CS_ETM_A64, "tcommit", 0xd503307f, 0, 0 },
	{ CS_ETM_A64, "b", 0x14000000, 0, 26 },
	{ CS_ETM_A64, "bl", 0x94000000, 0, 26 },
	{ CS_ETM_A64, "b.", 0x5400000a, 5, 19 },
	{ CS_ETM_A64, "cbz", 0xb4000000, 5, 19 },
	{ CS_ETM_A64, "tbz", 0x36000000, 5, 14 },
	{ CS_ETM_A64, "br", 0xd61f0200, 0, 0 },
	{ CS_ETM_A64, "blr", 0xd63f0020, 0, 0 },
	{ CS_ETM_A64, "ret", 0xd65f03c0, 0, 0 },
	{ CS_ETM_A64, "retaa", 0xd65f0bff, 0, 0 },
	{ CS_ETM_A64, "texit", 0xd6ff03e0, 0, 0 },
	{ CS_ETM_A64, "eret", 0xd69f03e0, 0, 0 },

	{ CS_ETM_A32, "nop", 0xe320f000, 0, 0 },
	{ CS_ETM_A32, "svc", 0xef000000, 0, 0 },
	{ CS_ETM_A32, "b", 0xea000000, 0, 24 },
	{ CS_ETM_A32, "bl", 0xeb000000, 0, 24 },
	{ CS_ETM_A32, "bne", 0x1a000000, 0, 24 },
	{ CS_ETM_A32, "blx", 0xe12fff33, 0, 0 },  /* r3 */
	{ CS_ETM_A32, "bx", 0xe12fff1e, 0, 0 },	  /* lr */
	{ CS_ETM_A32, "movs", 0xe1b0f00e, 0, 0 }, /* pc, lr */
	{ CS_ETM_A32, "rfe", 0xf8bd0a00, 0, 0 },

	{ CS_ETM_T32, "nop", 0xbf000000, 0, 0 },
	{ CS_ETM_T32, "nop.w", 0xf3af8000, 0, 0 },
	{ CS_ETM_T32, "svc", 0xdf000000, 0, 0 },
	{ CS_ETM_T32, "b", 0xe0000000, 16, 11 },
	{ CS_ETM_T32, "bne", 0xd1000000, 16, 8 },
	{ CS_ETM_T32, "it", 0xbf080000, 0, 0 },	   /* eq */
	{ CS_ETM_T32, "ldr.w", 0xf8d1bf08, 0, 0 }, /* whose second half reads as that */
	{ CS_ETM_T32, "blx", 0x47980000, 0, 0 },   /* r3 */
	{ CS_ETM_T32, "bx", 0x47700000, 0, 0 },	   /* lr */
	{ CS_ETM_T32, "subs", 0xf3de8f04, 0, 0 },  /* pc, lr */
};

static const struct mnemonic *find_mnemonic(const struct script *script, const char *name)
{
	for (const struct mnemonic *m = mnemonics; m < mnemonics + ARRAY_SIZE(mnemonics); m++) {
		size_t length = strlen(m->name);

		if (m->isa == script->isa && !strncmp(m->name, name, length) &&
		    (!name[length] || m->name[length - 1] == '.'))
			return m;
	}
	script__reject(script, "unknown instruction");
}

static void put_halfword(byte_array *bytes, uint16_t halfword)
{
	REQUIRE(!array__push(bytes, halfword & 0xff) && !array__push(bytes, halfword >> 8));
}

void script__add_instruction(struct script *script, char *text)
{
	static const uint8_t pc_ahead[] = { [CS_ETM_A64] = 0, [CS_ETM_A32] = 8, [CS_ETM_T32] = 4 };
	const struct mnemonic *mnemonic = find_mnemonic(script, take_word(&text));
	struct region *region = array__last(&script->machine.regions);
	uint64_t pc = region->start + region->bytes.nr + pc_ahead[script->isa];
	bool t32 = script->isa == CS_ETM_T32;
	uint32_t opcode = mnemonic->opcode;

	if (mnemonic->bits) {
		char *target = strrchr(text, ',') ?: text;
		uint64_t offset =
			(script__take_address(script, &target, NULL) - pc) >> (t32 ? 1 : 2);

		opcode |= (offset & (BIT(mnemonic->bits) - 1)) << mnemonic->shift;
	}
	put_halfword(&region->bytes, t32 ? opcode >> 16 : opcode);
	if (!t32 || (uint16_t)opcode)
		put_halfword(&region->bytes, t32 ? opcode : opcode >> 16);
}
