/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A location is an instruction's address and its instruction set in one word. Alignment leaves the
 * low bits free: T32 sets bit 0, as the architecture's own branch targets do, and A32 sets bit 1.
 */
#ifndef CS_ETM_DECODER_LOCATION_H
#define CS_ETM_DECODER_LOCATION_H

#include <cs-etm/sample.h>

#define LOCATION_T32 1u
#define LOCATION_A32 2u
#define UNKNOWN_LOCATION UINT64_MAX

static inline uint64_t location__make(uint64_t address, enum cs_etm_instruction_set isa)
{
	if (isa == CS_ETM_A64)
		return address;
	return (uint32_t)address | (isa == CS_ETM_T32 ? LOCATION_T32 : LOCATION_A32);
}

static inline bool location__is_aarch32(uint64_t location)
{
	return location & (LOCATION_T32 | LOCATION_A32);
}

static inline enum cs_etm_instruction_set location__isa(uint64_t location)
{
	if (location & LOCATION_T32)
		return CS_ETM_T32;
	return location & LOCATION_A32 ? CS_ETM_A32 : CS_ETM_A64;
}

static inline uint64_t location__address(uint64_t location)
{
	return location & ~(uint64_t)(location & LOCATION_T32 ?: LOCATION_A32);
}

/* An address in trace marks T32 only. The context tells A32 from A64. */
static inline uint64_t location__from_trace(uint64_t address, bool aarch32)
{
	if (!aarch32)
		return address;
	return (uint32_t)address | (address & LOCATION_T32 ? 0 : LOCATION_A32);
}

#endif
