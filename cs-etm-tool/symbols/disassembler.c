// SPDX-License-Identifier: GPL-2.0
#include <capstone.h>
#include <dlfcn.h>
#include <stdio.h>

#include "cs-etm-base/base.h"
#include "cs-etm-tool/symbols/disassembler.h"
#include "cs-etm-tool/symbols/newer-a64.h"

#define STRING(text) #text
#define CAPSTONE_LIBRARY(major) "libcapstone.so." STRING(major)

#if CS_API_MAJOR >= 6
#define CS_ARCH_A64 CS_ARCH_AARCH64
#else
#define CS_ARCH_A64 CS_ARCH_ARM64
#endif

#define NR_SETS (CS_ETM_T32 + 1)

/* Relocating capstone's tables takes longer than starting the rest of the command, hence dlopen. */
struct disassembler {
	void *library;
	__typeof__(cs_open) *cs_open;
	__typeof__(cs_close) *cs_close;
	__typeof__(cs_malloc) *cs_malloc;
	__typeof__(cs_free) *cs_free;
	__typeof__(cs_disasm_iter) *cs_disasm_iter;
	csh handles[NR_SETS];
	cs_insn *results[NR_SETS];
};

#define LOAD(disassembler, name) ((disassembler)->name = dlsym((disassembler)->library, #name))

static int disassembler__load(struct disassembler *disassembler)
{
	static const struct {
		cs_arch arch;
		cs_mode mode;
	} sets[NR_SETS] = {
		[CS_ETM_A64] = { CS_ARCH_A64, CS_MODE_ARM },
		[CS_ETM_A32] = { CS_ARCH_ARM, CS_MODE_ARM | CS_MODE_V8 },
		[CS_ETM_T32] = { CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_V8 },
	};

	disassembler->library = dlopen(CAPSTONE_LIBRARY(CS_API_MAJOR), RTLD_LAZY | RTLD_NODELETE);
	if (!disassembler->library || !LOAD(disassembler, cs_open) ||
	    !LOAD(disassembler, cs_close) || !LOAD(disassembler, cs_malloc) ||
	    !LOAD(disassembler, cs_free) || !LOAD(disassembler, cs_disasm_iter))
		return -ELIBACC;
	for (int i = 0; i < NR_SETS; i++) {
		if (disassembler->cs_open(sets[i].arch, sets[i].mode, &disassembler->handles[i]))
			return -ELIBACC;
		disassembler->results[i] = disassembler->cs_malloc(disassembler->handles[i]);
		if (!disassembler->results[i])
			return -ENOMEM;
	}
	return 0;
}

int disassembler__new(struct disassembler **disassembler)
{
	struct disassembler *made = calloc(1, sizeof(*made));
	int err = made ? disassembler__load(made) : -ENOMEM;

	if (err)
		disassembler__delete(made);
	else
		*disassembler = made;
	return err;
}

void disassembler__delete(struct disassembler *disassembler)
{
	if (!disassembler)
		return;
	for (int i = 0; i < NR_SETS; i++) {
		if (disassembler->results[i])
			disassembler->cs_free(disassembler->results[i], 1);
		if (disassembler->handles[i])
			disassembler->cs_close(&disassembler->handles[i]);
	}
	if (disassembler->library)
		dlclose(disassembler->library);
	free(disassembler);
}

/* Whether @text is one of the words in @list, each of which has a space on either side. */
static bool is_one_of(const char *text, size_t length, const char *list)
{
	for (; list[1]; list = strchr(list + 1, ' '))
		if (!strncmp(list + 1, text, length) && list[1 + length] == ' ')
			return true;
	return false;
}

static bool is_condition(const char *text)
{
	return strnlen(text, 2) == 2 &&
	       is_one_of(text, 2, " eq ne hs lo mi pl vs vc hi ls ge lt gt le ");
}

/* In A32 and T32, a load or a calculation can branch. @length is that of the bare mnemonic. */
static bool writes_pc(const struct disassembly *out, size_t length)
{
	if (!strncmp(out->operands, "pc,", 3))
		return !is_one_of(out->mnemonic, length, " str cmp cmn tst teq ");
	return strstr(out->operands, "pc}") && is_one_of(out->mnemonic, 3, " pop ldm ");
}

/*
 * Branches are told by their text, which unlike capstone's operand details is the same in all its
 * versions. A64 has its condition after a dot; A32 and T32 have it before one, as in "beq.w".
 */
static void disassembly__classify(struct disassembly *out, enum cs_etm_instruction_set isa)
{
	const char *name = out->mnemonic, *immediate = strrchr(out->operands, '#');
	size_t length = strcspn(name, ".");
	bool conditional;

	if (isa == CS_ETM_A64) {
		conditional = name[length] && is_condition(name + length + 1);
	} else {
		conditional = length > 2 && is_condition(name + length - 2) && strcmp(name, "movs");
		length -= conditional ? 2 : 0;
	}
	if (is_one_of(name, length, " cbz cbnz tbz tbnz "))
		conditional = true;
	else if (!is_one_of(name, length, " b bc bl blx "))
		immediate = NULL;
	out->has_target = immediate;
	out->target = immediate ? strtoull(immediate + 1, NULL, 0) : 0;
	out->is_conditional_branch =
		conditional &&
		(immediate || is_one_of(name, length, " bx blx ") || writes_pc(out, length));
}

static void disassembly__set_unknown(struct disassembly *out, enum cs_etm_instruction_set isa,
				     const uint8_t *code)
{
	uint32_t word = load_le16(code);

	if (out->size == 4)
		word = isa == CS_ETM_T32 ? word << 16 | load_le16(code + 2) : load_le32(code);
	snprintf(out->mnemonic, sizeof(out->mnemonic), ".inst");
	snprintf(out->operands, sizeof(out->operands), "0x%0*x", 2 * out->size, word);
}

bool disassembler__decode(struct disassembler *disassembler, enum cs_etm_instruction_set isa,
			  uint64_t address, const uint8_t *code, size_t size,
			  struct disassembly *out)
{
	cs_insn *result = disassembler->results[isa];
	const uint8_t *next = code;

	if (size < 2 || size < instruction_size(isa, code))
		return false;
	size = instruction_size(isa, code);
	*out = (struct disassembly){ .size = size };
	if (isa == CS_ETM_A64 && newer_a64__print(load_le32(code), address, out)) {
		disassembly__classify(out, isa);
		return true;
	}
	if (!disassembler->cs_disasm_iter(disassembler->handles[isa], &next, &size, &address,
					  result)) {
		disassembly__set_unknown(out, isa, code);
		return true;
	}
	snprintf(out->mnemonic, sizeof(out->mnemonic), "%s", result->mnemonic);
	snprintf(out->operands, sizeof(out->operands), "%s", result->op_str);
	disassembly__classify(out, isa);
	return true;
}
