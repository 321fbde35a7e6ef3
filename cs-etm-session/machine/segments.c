// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/segments.h"

#define KERNEL_HALF BIT(63)
#define UNSHARED_SIZE BIT(20)
/* A larger mapping is cut at multiples of this in its file, so that finding the ends stays quick. */
#define MAX_SEGMENT_SIZE BIT(28)

/* The kernel's files are patched as they run, and JIT code comes in pieces smaller than a page. */
static bool is_shareable(const struct mapping *mapping)
{
	return mapping && mapping->binary && !mapping->binary->info.anonymous &&
	       mapping->binary->info.kind == CS_ETM_BINARY_FILE &&
	       !((mapping->start | mapping->offset) % SEGMENT_ALIGNMENT);
}

void spaces__segment(const struct spaces *spaces, uint32_t view, uint64_t address,
		     struct code_segment *segment)
{
	uint64_t near = address & ~(UNSHARED_SIZE - 1), start, end, before, after;
	const struct mapping *mapping;
	struct code_span span;

	*segment = (struct code_segment){ .start = near, .end = near + UNSHARED_SIZE };
	if (address >= KERNEL_HALF) {
		*segment = (struct code_segment){ .start = KERNEL_HALF, .end = UINT64_MAX };
		return;
	}
	mapping = spaces__find(spaces, view, address, &span);
	if (!is_shareable(mapping) || (view & VIEW_UNCHANGED))
		return;

	before = (address - mapping->start + mapping->offset) % MAX_SEGMENT_SIZE;
	after = MAX_SEGMENT_SIZE - before;
	before = min_u64(before, address);
	start = span.start;
	end = span.end;
	while (address - start < before && spaces__find(spaces, view, start - 1, &span) == mapping)
		start = span.start;
	while (end - address < after && spaces__find(spaces, view, end, &span) == mapping)
		end = span.end;
	start = (max_u64(start, address - before) + SEGMENT_ALIGNMENT - 1) & -SEGMENT_ALIGNMENT;
	end = min_u64(end, address + after) & -SEGMENT_ALIGNMENT;
	if (start <= address && address < end)
		*segment = (struct code_segment){ start, end, mapping->binary,
						  start - mapping->start + mapping->offset };
}
