/* SPDX-License-Identifier: GPL-2.0 */
/* The few A64 instructions that the kernel writes into its own code. */
#ifndef CS_ETM_INPUT_KERNEL_A64_H
#define CS_ETM_INPUT_KERNEL_A64_H

#include "cs-etm-base/base.h"
#include "cs-etm-decoder/instruction.h"

#define A64_BYTES 4
#define A64_PAGE 0x1000ull /* as ADRP counts */

#define A64_NOP 0xd503201fu
#define A64_ISB 0xd5033fdfu
#define A64_BTI_C 0xd503245fu
#define A64_CLRBHB 0xd50322dfu
#define A64_MOV_X9_LR 0xaa1e03e9u
#define A64_MSR_TPIDRRO_LR 0xd51bd07eu
#define A64_B 0x14000000u
#define A64_BL 0x94000000u
#define A64_ADRP_X16 0x90000010u
#define A64_ADD_X16 0x91000210u
#define A64_BR_X16 0xd61f0200u

#define VECTOR_SIZE 0x80ull
#define VECTORS_SIZE (16 * VECTOR_SIZE)

/* Where a direct branch holds the distance to its target, in instructions. */
struct branch_field {
	uint8_t shift, bits;
};

#define FIELD_B ((struct branch_field){ 0, 26 })
#define FIELD_CONDITIONAL ((struct branch_field){ 5, 19 })
#define FIELD_TEST_BIT ((struct branch_field){ 5, 14 })

static inline bool a64__is_direct(struct a64_class class)
{
	return class.flags && !(class.flags & CS_ETM_FLAG_INDIRECT);
}

/* Of a direct branch. Of the conditional ones, only those that test a bit have bit 25 set. */
static inline struct branch_field a64__branch_field(uint32_t opcode, struct a64_class class)
{
	if (!(class.flags & CS_ETM_FLAG_CONDITIONAL))
		return FIELD_B;
	return opcode & BIT(25) ? FIELD_TEST_BIT : FIELD_CONDITIONAL;
}

static inline uint64_t sign_extend(uint64_t value, unsigned int bits)
{
	return ((value & (BIT(bits) - 1)) ^ BIT(bits - 1)) - BIT(bits - 1);
}

static inline bool a64__reaches(struct branch_field field, uint64_t distance)
{
	return distance + BIT(field.bits + 1) < BIT(field.bits + 2);
}

static inline uint32_t a64__aim(uint32_t opcode, struct branch_field field, uint64_t distance)
{
	uint32_t mask = (BIT(field.bits) - 1) << field.shift;

	return (opcode & ~mask) | (distance / A64_BYTES << field.shift & mask);
}

static inline bool a64__is_call(uint32_t opcode)
{
	return a64__classify(opcode, false).flags & CS_ETM_FLAG_CALL;
}

static inline bool a64__is_adrp(uint32_t opcode)
{
	return (opcode & 0x9f000000) == 0x90000000;
}

/* The page that an ADRP at @address gives. */
static inline uint64_t a64__page(uint32_t opcode, uint64_t address)
{
	uint64_t pages = (opcode >> 3 & 0x1ffffc) | (opcode >> 29 & 3);

	return (address / A64_PAGE + sign_extend(pages, 21)) * A64_PAGE;
}

static inline uint32_t a64__set_page(uint32_t opcode, uint64_t address, uint64_t target)
{
	uint32_t pages = target / A64_PAGE - address / A64_PAGE;

	return (opcode & 0x9f00001f) | (pages & 3) << 29 | (pages & 0x1ffffc) << 3;
}

static inline void store_le32(uint8_t *bytes, uint32_t value)
{
	value = htole32(value);
	memcpy(bytes, &value, sizeof(value));
}

/* A veneer stands between a module's branch and a target that is out of its reach. */
#define VENEER_SIZE (3 * A64_BYTES)

static inline void veneer__write(uint8_t *bytes, uint64_t address, uint64_t target)
{
	store_le32(bytes, a64__set_page(A64_ADRP_X16, address, target));
	store_le32(bytes + A64_BYTES, A64_ADD_X16 | target % A64_PAGE << 10);
	store_le32(bytes + 2 * A64_BYTES, A64_BR_X16);
}

/* False if @bytes, which lie at @address, are no veneer. */
static inline bool veneer__read(const uint8_t *bytes, uint64_t address, uint64_t *target)
{
	uint32_t page = load_le32(bytes), add = load_le32(bytes + A64_BYTES);

	*target = a64__page(page, address) + (add >> 10) % A64_PAGE;
	return (page & 0x9f00001f) == A64_ADRP_X16 && (add & 0xffc003ff) == A64_ADD_X16 &&
	       load_le32(bytes + 2 * A64_BYTES) == A64_BR_X16;
}

#endif
