// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/symbols/newer-a64.h"

#include <inttypes.h>
#include <stdio.h>

#include "cs-etm-base/base.h"

#define HINT(number) 0xffffffff, (0xd503201f | (number) << 5)

/*
 * The first match counts. In the text, a letter after % stands for a part of the opcode:
 *
 *   t s      the register in bits 0 or 16, as W or X by the access's size
 *   T N M    the X register in bits 0, 5 or 16; lower-case d, n and m if 31 is the stack pointer
 *   p q      the pair that starts at the register in bits 0 or 16
 *   z        the access's size as a suffix
 *   o O      acquire and release as a suffix: of an atomic operation, or of a compare-and-swap
 *   a        the atomic operation
 *   k        the pointer key, A or B
 *   i g      the signed offset in bits 12 to 20: in bytes, or in tag granules
 *   I U      the immediate in bits 8 to 11, or 0 to 15
 *   c L      a branch's condition, and its target
 *   y Y      the stage of a copy, and of a set
 */
static const struct encoding {
	uint32_t mask, value;
	const char *text;
} encodings[] = {
	{ HINT(6), "dgh" },
	{ HINT(7), "xpaclri" },
	{ HINT(8), "pacia1716" },
	{ HINT(10), "pacib1716" },
	{ HINT(12), "autia1716" },
	{ HINT(14), "autib1716" },
	{ HINT(16), "esb" },
	{ HINT(17), "psb csync" },
	{ HINT(18), "tsb csync" },
	{ HINT(19), "gcsb dsync" },
	{ HINT(20), "csdb" },
	{ HINT(22), "clrbhb" },
	{ HINT(24), "paciaz" },
	{ HINT(25), "paciasp" },
	{ HINT(26), "pacibz" },
	{ HINT(27), "pacibsp" },
	{ HINT(28), "autiaz" },
	{ HINT(29), "autiasp" },
	{ HINT(30), "autibz" },
	{ HINT(31), "autibsp" },
	{ HINT(32), "bti" },
	{ HINT(34), "bti c" },
	{ HINT(36), "bti j" },
	{ HINT(38), "bti jc" },
	{ HINT(40), "chkfeat x16" },

	/* Pointer authentication. */
	{ 0xfffff800, 0xdac10000, "paci%k %T, %n" },
	{ 0xfffff800, 0xdac10800, "pacd%k %T, %n" },
	{ 0xfffff800, 0xdac11000, "auti%k %T, %n" },
	{ 0xfffff800, 0xdac11800, "autd%k %T, %n" },
	{ 0xfffffbe0, 0xdac123e0, "paciz%k %T" },
	{ 0xfffffbe0, 0xdac12be0, "pacdz%k %T" },
	{ 0xfffffbe0, 0xdac133e0, "autiz%k %T" },
	{ 0xfffffbe0, 0xdac13be0, "autdz%k %T" },
	{ 0xffffffe0, 0xdac143e0, "xpaci %T" },
	{ 0xffffffe0, 0xdac147e0, "xpacd %T" },
	{ 0xffe0fc00, 0x9ac03000, "pacga %T, %N, %m" },
	{ 0xfffffbff, 0xd65f0bff, "reta%k" },
	{ 0xfffffbff, 0xd69f0bff, "ereta%k" },
	{ 0xfffff81f, 0xd61f081f, "bra%kz %N" },
	{ 0xfffff81f, 0xd63f081f, "blra%kz %N" },
	{ 0xfffff800, 0xd71f0800, "bra%k %N, %d" },
	{ 0xfffff800, 0xd73f0800, "blra%k %N, %d" },

	/* Atomics, and loads that acquire. */
	{ 0xbfa07c00, 0x08207c00, "casp%O %q, %p, [%n]" },
	{ 0x3fa07c00, 0x08a07c00, "cas%O%z %s, %t, [%n]" },
	{ 0x3fa08c1f, 0x3820001f, "st%a%o%z %s, [%n]" },
	{ 0x3f208c00, 0x38200000, "ld%a%o%z %s, %t, [%n]" },
	{ 0x3f20fc00, 0x38208000, "swp%o%z %s, %t, [%n]" },
	{ 0x3ffffc00, 0x38bfc000, "ldapr%z %t, [%n]" },
	{ 0x3fe00c00, 0x19000000, "stlur%z %t, [%n%i]" },
	{ 0x3fe00c00, 0x19400000, "ldapur%z %t, [%n%i]" },

	/* Capstone 4 takes these for unpredictable if both registers are one. */
	{ 0x3fe00c00, 0x38000800, "sttr%z %t, [%n%i]" },
	{ 0x3fe00c00, 0x38400800, "ldtr%z %t, [%n%i]" },

	/* Memory tags, copies and sets. */
	{ 0xfffffc00, 0x9adf1000, "irg %d, %n" },
	{ 0xffe0fc00, 0x9ac01000, "irg %d, %n, %M" },
	{ 0xffe0fc00, 0x9ac01400, "gmi %T, %n, %M" },
	{ 0xffe00c00, 0xd9600000, "ldg %T, [%n%g]" },
	{ 0xffe00c00, 0xd9200800, "stg %d, [%n%g]" },
	{ 0xffe00c00, 0xd9600800, "stzg %d, [%n%g]" },
	{ 0xffe00c00, 0xd9a00800, "st2g %d, [%n%g]" },
	{ 0xffe00c00, 0xd9e00800, "stz2g %d, [%n%g]" },
	{ 0xffe03c00, 0x19c00400, "set%Y [%T]!, %N!, %M" },
	{ 0xff20fc00, 0x19000400, "cpyf%y [%T]!, [%M]!, %N!" },
	{ 0xff20fc00, 0x1d000400, "cpy%y [%T]!, [%M]!, %N!" },

	{ 0xff000010, 0x54000010, "bc.%c %L" },
	{ 0xffffffff, 0xd50330ff, "sb" },
	{ 0xffffffff, 0xd503309f, "ssbb" },
	{ 0xffffffff, 0xd503349f, "pssbb" },
	{ 0xffffffe0, 0xd5031000, "wfet %T" },
	{ 0xffffffe0, 0xd5031020, "wfit %T" },
	{ 0xfffffeff, 0xd500407f, "msr uao, %I" },
	{ 0xfffffeff, 0xd500409f, "msr pan, %I" },
	{ 0xfffffeff, 0xd503403f, "msr ssbs, %I" },
	{ 0xfffffeff, 0xd503405f, "msr dit, %I" },
	{ 0xfffffeff, 0xd503409f, "msr tco, %I" },
	{ 0xffff0000, 0x00000000, "udf %U" },
};

static unsigned int field(uint32_t opcode, unsigned int shift, unsigned int bits)
{
	return opcode >> shift & (BIT(bits) - 1);
}

static int signed_field(uint32_t opcode, unsigned int shift, unsigned int bits)
{
	return (int)(field(opcode, shift, bits) ^ BIT(bits - 1)) - (int)BIT(bits - 1);
}

static void print_register(FILE *text, char width, unsigned int number, bool may_be_sp)
{
	if (number < 31)
		fprintf(text, "%c%u", width, number);
	else if (may_be_sp)
		fputs("sp", text);
	else
		fprintf(text, "%czr", width);
}

/* As capstone does: small numbers in decimal. */
static void print_number(FILE *text, const char *before, int number)
{
	fprintf(text, abs(number) > 9 ? "%s#%s%#x" : "%s#%s%d", before, number < 0 ? "-" : "",
		abs(number));
}

static bool print_registers(FILE *text, char letter, uint32_t opcode)
{
	unsigned int number = field(opcode,
				    strchr("tTdp", letter) ? 0 :
				    strchr("Nn", letter)   ? 5 :
							     16,
				    5);
	char pair_width = opcode & BIT(30) ? 'x' : 'w';

	if (strchr("ts", letter)) {
		print_register(text, field(opcode, 30, 2) == 3 ? 'x' : 'w', number, false);
	} else if (strchr("TNMdnm", letter)) {
		print_register(text, 'x', number, strchr("dnm", letter));
	} else if (strchr("pq", letter)) {
		print_register(text, pair_width, number, false);
		fputs(", ", text);
		print_register(text, pair_width, number + 1, false);
	} else {
		return false;
	}
	return true;
}

static void print_part(FILE *text, char letter, uint32_t opcode, uint64_t address)
{
	static const char *const sizes[] = { "b", "h", "", "" }, *const orders[] = { "", "l", "a",
										     "al" };
	static const char *const operations[] = { "add",  "clr",  "eor",  "set",
						  "smax", "smin", "umax", "umin" };
	static const char conditions[] = "eqnehslomiplvsvchilsgeltgtlealnv";
	int offset = signed_field(opcode, 12, 9) * (letter == 'g' ? 16 : 1);

	if (print_registers(text, letter, opcode))
		return;
	switch (letter) {
	case 'z':
		fputs(sizes[field(opcode, 30, 2)], text);
		break;
	case 'o':
		fputs(orders[field(opcode, 22, 2)], text);
		break;
	case 'O':
		fputs(orders[field(opcode, 22, 1) << 1 | field(opcode, 15, 1)], text);
		break;
	case 'a':
		fputs(operations[field(opcode, 12, 3)], text);
		break;
	case 'k':
		fputc("ab"[field(opcode, 10, 1)], text);
		break;
	case 'y':
	case 'Y':
		fputc("pme?"[field(opcode, letter == 'y' ? 22 : 14, 2)], text);
		break;
	case 'c':
		fprintf(text, "%.2s", &conditions[2 * (size_t)field(opcode, 0, 4)]);
		break;
	case 'L':
		fprintf(text, "#0x%" PRIx64, address + 4 * (int64_t)signed_field(opcode, 5, 19));
		break;
	case 'I':
	case 'U':
		print_number(text, "",
			     (int)(letter == 'I' ? field(opcode, 8, 4) : field(opcode, 0, 16)));
		break;
	default:
		if (offset)
			print_number(text, ", ", offset);
	}
}

bool newer_a64__print(uint32_t opcode, uint64_t address, struct disassembly *out)
{
	const struct encoding *found = encodings;
	char line[sizeof(out->operands)] = "";
	size_t length;
	FILE *text;

	while ((opcode & found->mask) != found->value)
		if (++found == encodings + ARRAY_SIZE(encodings))
			return false;
	text = fmemopen(line, sizeof(line) - 1, "w");
	if (!text)
		return false;
	for (const char *at = found->text; *at; at++) {
		if (*at == '%')
			print_part(text, *++at, opcode, address);
		else
			fputc(*at, text);
	}
	fclose(text);
	length = strcspn(line, " ");
	snprintf(out->mnemonic, sizeof(out->mnemonic), "%.*s", (int)length, line);
	snprintf(out->operands, sizeof(out->operands), "%s", line + length + !!line[length]);
	return !strchr(line, '?');
}
