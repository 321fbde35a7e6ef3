/* SPDX-License-Identifier: GPL-2.0 */
/* An A-sync, in every protocol, is a run of zeros and then 0x80, which no other packets can hold. */
#ifndef CS_ETM_DECODER_ASYNC_H
#define CS_ETM_DECODER_ASYNC_H

#include "cs-etm-base/base.h"

#define ETM3_ASYNC_SIZE 6 /* PTM's too */
#define ETM4_ASYNC_SIZE 12

/* Where the first A-sync of @async_size bytes starts, or else @size. */
static inline size_t async__find(const uint8_t *bytes, size_t size, size_t async_size)
{
	static const uint8_t longest[ETM4_ASYNC_SIZE] = { [ETM4_ASYNC_SIZE - 1] = 0x80 };
	const uint8_t *found =
		size ? memmem(bytes, size, longest + ETM4_ASYNC_SIZE - async_size, async_size) :
		       NULL;

	return found ? (size_t)(found - bytes) : size;
}

#endif
