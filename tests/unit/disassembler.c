// SPDX-License-Identifier: GPL-2.0
/* Instructions and names as text. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "cs-etm-base/base.h"
#include "cs-etm-tool/symbols/demangle.h"
#include "cs-etm-tool/symbols/disassembler.h"

#define HERE 0x1000

static const struct {
	enum cs_etm_instruction_set isa;
	uint32_t bytes; /* little-endian */
	const char *mnemonic;
	uint8_t size;
	bool is_conditional_branch;
	uint64_t target;
} instructions[] = {
	{ CS_ETM_A64, 0xd65f03c0, "ret", 4, false, 0 },
	{ CS_ETM_A64, 0x94000004, "bl", 4, false, HERE + 16 },
	{ CS_ETM_A64, 0x17ffffff, "b", 4, false, HERE - 4 },
	{ CS_ETM_A64, 0x54000041, "b.ne", 4, true, HERE + 8 },
	{ CS_ETM_A64, 0xb4000040, "cbz", 4, true, HERE + 8 },
	{ CS_ETM_A64, 0x37180040, "tbnz", 4, true, HERE + 8 },
	{ CS_ETM_A64, 0xd61f0220, "br", 4, false, 0 },
	{ CS_ETM_A64, 0x9a821020, "csel", 4, false, 0 },
	{ CS_ETM_A64, 0xffffffff, ".inst", 4, false, 0 },
	{ CS_ETM_A32, 0xeb000000, "bl", 4, false, HERE + 8 },
	{ CS_ETM_A32, 0x9a000000, "bls", 4, true, HERE + 8 },
	{ CS_ETM_A32, 0xdb000000, "blle", 4, true, HERE + 8 },
	{ CS_ETM_A32, 0x012fff1e, "bxeq", 4, true, 0 },
	{ CS_ETM_A32, 0x18bd8010, "popne", 4, true, 0 },
	{ CS_ETM_A32, 0x979ff100, "ldrls", 4, true, 0 },
	{ CS_ETM_A32, 0x03a00001, "moveq", 4, false, 0 },
	{ CS_ETM_A32, 0xe1b0f00e, "movs", 4, false, 0 },
	{ CS_ETM_T32, 0x4770, "bx", 2, false, 0 },
	{ CS_ETM_T32, 0xd102, "bne", 2, true, HERE + 8 },
	{ CS_ETM_T32, 0xb110, "cbz", 2, true, HERE + 8 },
	{ CS_ETM_T32, 0x8002f000, "beq.w", 4, true, HERE + 8 },
	{ CS_ETM_T32, 0xf802f000, "bl", 4, false, HERE + 8 },
	{ CS_ETM_T32, 0xbf08, "it", 2, false, 0 },
	{ CS_ETM_T32, 0x4770, "bxeq", 2, true, 0 },
};

static void decodes_each_instruction_set(void **state)
{
	struct disassembler *disassembler;
	struct disassembly out;

	(void)state;
	assert_int_equal(disassembler__new(&disassembler), 0);
	for (size_t i = 0; i < ARRAY_SIZE(instructions); i++) {
		enum cs_etm_instruction_set isa = instructions[i].isa;
		uint32_t bytes = htole32(instructions[i].bytes);
		const uint8_t *code = (const uint8_t *)&bytes;

		assert_false(disassembler__decode(disassembler, isa, HERE, code,
						  instructions[i].size - 1, &out));
		assert_true(disassembler__decode(disassembler, isa, HERE, code, 4, &out));
		assert_string_equal(out.mnemonic, instructions[i].mnemonic);
		assert_int_equal(out.size, instructions[i].size);
		assert_int_equal(out.is_conditional_branch, instructions[i].is_conditional_branch);
		assert_int_equal(out.has_target, instructions[i].target != 0);
		assert_int_equal(out.target, instructions[i].target);
	}
	disassembler__delete(disassembler);
}

/* The texts are GNU objdump's, with numbers as capstone writes them. */
static void names_what_capstone_4_lacks(void **state)
{
	static const struct {
		uint32_t opcode;
		const char *mnemonic, *operands;
	} newer[] = {
		{ 0xd503233f, "paciasp", "" },
		{ 0xd503245f, "bti", "c" },
		{ 0xd65f0fff, "retab", "" },
		{ 0xd73f083f, "blraa", "x1, sp" },
		{ 0xdac107e3, "pacib", "x3, sp" },
		{ 0x88e0fc41, "casal", "w0, w1, [x2]" },
		{ 0x4820fc82, "caspl", "x0, x1, x2, x3, [x4]" },
		{ 0xf8a10022, "ldadda", "x1, x2, [x1]" },
		{ 0x7861105f, "stclrlh", "w1, [x2]" },
		{ 0x382083e1, "swpb", "w0, w1, [sp]" },
		{ 0xf85f0800, "ldtr", "x0, [x0, #-0x10]" },
		{ 0xd9202841, "stg", "x1, [x2, #0x20]" },
		{ 0x1d410440, "cpym", "[x0]!, [x1]!, x2!" },
		{ 0x54000051, "bc.ne", "#0x1008" },
		{ 0xd503413f, "msr", "ssbs, #1" },
	};
	struct disassembler *disassembler;
	struct disassembly out;

	(void)state;
	assert_int_equal(disassembler__new(&disassembler), 0);
	for (size_t i = 0; i < ARRAY_SIZE(newer); i++) {
		uint32_t bytes = htole32(newer[i].opcode);

		assert_true(disassembler__decode(disassembler, CS_ETM_A64, HERE,
						 (const uint8_t *)&bytes, 4, &out));
		assert_string_equal(out.mnemonic, newer[i].mnemonic);
		assert_string_equal(out.operands, newer[i].operands);
		assert_int_equal(out.is_conditional_branch, !strcmp(out.mnemonic, "bc.ne"));
	}
	disassembler__delete(disassembler);
}

static void assert_demangles(const char *name, const char *expected)
{
	char *text = demangle(name);

	assert_string_equal(text ?: "(none)", expected);
	free(text);
}

static void demangles_cxx_and_rust(void **state)
{
	(void)state;
	assert_demangles("main", "(none)");
	assert_demangles("_start", "(none)");
	assert_demangles("_ZNK6shapes6Square4areaEi", "shapes::Square::area");
	assert_demangles("_Z6largerIlET_S0_S0_", "larger<long>");
	assert_demangles("_ZN1a1bEv.cold", "a::b.cold");
	assert_demangles("_Znwm@plt", "operator new@plt");
	assert_demangles("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
	assert_demangles("_ZN13_$LT$a..B$GT$1f17h0123456789abcdefE.llvm.42", "<a::B>::f");
	assert_demangles("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar");
}

static void unified_constructors_become_base_ones(void **state)
{
	char names[][2][32] = {
		{ "_ZN4AC4BC4ERKS_", "_ZN4AC4BC2ERKS_" },
		{ "_ZN1AIiED4Ev", "_ZN1AIiED2Ev" },
		{ "_ZN1A2C4Ev", "_ZN1A2C4Ev" },
		{ "C4", "C4" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		name_base_variant(names[i][0]);
		assert_string_equal(names[i][0], names[i][1]);
	}
}

/* Each argument names the one before it twice, so the text would run to gigabytes. */
static void a_name_that_explodes_stays_mangled(void **state)
{
	char name[512];
	int length = snprintf(name, sizeof(name), "_Z1fI1AIiiE");

	(void)state;
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTU"; *digit; digit++) {
		length += snprintf(name + length, sizeof(name) - length, "S0_IS%c_S%c_E", *digit,
				   *digit);
		snprintf(name + length, sizeof(name) - length, "Evv");
		if (*digit == '1')
			assert_demangles(name, "f<A<int, int>, A<A<int, int>, A<int, int> > >");
	}
	assert_demangles(name, "(none)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(decodes_each_instruction_set),
		cmocka_unit_test(names_what_capstone_4_lacks),
		cmocka_unit_test(demangles_cxx_and_rust),
		cmocka_unit_test(unified_constructors_become_base_ones),
		cmocka_unit_test(a_name_that_explodes_stays_mangled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
