/* SPDX-License-Identifier: GPL-2.0 */
/* The code that one file gives for a binary, gathered in full before a session sees any of it. */
#ifndef CS_ETM_INPUT_IMAGES_CODE_H
#define CS_ETM_INPUT_IMAGES_CODE_H

#include "cs-etm-base/array.h"
#include "cs-etm-input/images/blob.h"

struct code_piece {
	uint64_t offset; /* in the binary, as its kind defines it */
	const uint8_t *bytes;
	size_t size;
};

/* A zeroed one is empty. */
struct found_code {
	ARRAY(struct code_piece) pieces;
	struct blob memory; /* what the pieces point into, if it is ours */
};

/* Empty pieces are dropped. Returns 0 or -ENOMEM. */
static inline int found_code__add(struct found_code *code, uint64_t offset, const uint8_t *bytes,
				  size_t size)
{
	if (!size || offset + size < offset)
		return 0;
	return array__push(&code->pieces, (struct code_piece){ offset, bytes, size });
}

static inline void found_code__free(struct found_code *code)
{
	array__free(&code->pieces);
	blob__free(&code->memory);
}

#endif
