/* SPDX-License-Identifier: GPL-2.0 */
/* An instruction of a range. T32 has two sizes, so there the code is read to move on. */
#ifndef CS_ETM_SYNTH_PLACE_H
#define CS_ETM_SYNTH_PLACE_H

#include "cs-etm-decoder/instruction.h"
#include "cs-etm-decoder/packet.h"
#include "cs-etm-synth/synth.h"

struct place {
	const struct range *range;
	uint64_t address;
	uint32_t index, view;
};

static inline struct place range__first_place(const struct range *range, uint32_t view)
{
	return (struct place){ range, range->start, 0, view };
}

static inline struct place range__last_place(const struct range *range, uint32_t view)
{
	return (struct place){ range, range->end - range->last_size, range->count - 1, view };
}

static inline unsigned int place__size(const struct place *place, const struct synth *synth)
{
	uint8_t halfword[2];

	if (place->index + 1 == place->range->count)
		return place->range->last_size;
	if (place->range->isa != CS_ETM_T32)
		return 4;
	if (synth->ops->read_code(synth, place->view, place->address, halfword, 2) != 2)
		return 2;
	return t32__size(load_le16(halfword));
}

/* @index is not before the place's own. */
static inline void place__move_to(struct place *place, const struct synth *synth, uint32_t index)
{
	if (index + 1 == place->range->count)
		place->address = place->range->end - place->range->last_size;
	else if (place->range->isa != CS_ETM_T32)
		place->address = place->range->start + 4ull * index;
	else
		for (; place->index < index; place->index++)
			place->address += place__size(place, synth);
	place->index = index;
}

/* Adds what the instruction says of @sample. */
static inline void place__describe(const struct place *place, const struct synth *synth,
				   struct cs_etm_sample *sample)
{
	sample->flags |= place->index + 1 == place->range->count ? place->range->flags : 0;
	sample->isa = place->range->isa;
	sample->insn_size = place__size(place, synth);
	sample->ip = place->address;
}

#endif
