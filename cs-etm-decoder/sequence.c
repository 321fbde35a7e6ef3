// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/sequence.h"

static inline uint32_t search(const struct batch *batch, struct sequence sequence, uint64_t nth,
			      uint32_t (*measure)(const struct batch *, struct sequence))
{
	uint32_t low = sequence.first, high = sequence.end;

	if (measure(batch, sequence) < nth)
		return sequence.end;
	/* With dense samples the entry is near the start, so look there first. */
	for (uint32_t reach = 32; reach < high - low; reach *= 16) {
		if (measure(batch, (struct sequence){ sequence.first, low + reach }) >= nth) {
			high = low + reach;
			break;
		}
		low += reach;
	}
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		bool later = measure(batch, (struct sequence){ sequence.first, middle + 1 }) < nth;

		low = later ? middle + 1 : low;
		high = later ? high : middle;
	}
	return low;
}

uint32_t sequence__find_instruction(const struct batch *batch, struct sequence sequence,
				    uint64_t nth)
{
	return search(batch, sequence, nth, sequence__instructions);
}

uint32_t sequence__find_taken(const struct batch *batch, struct sequence sequence, uint64_t nth)
{
	return search(batch, sequence, nth, sequence__taken);
}
