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
	static const uint8_t zeros[ETM4_ASYNC_SIZE - 1];
	size_t nr_zeros = async_size - 1;

	/* The last byte is rare in trace, and libc searches for it a vector at a time. */
	for (size_t at = nr_zeros; at < size; at++) {
		const uint8_t *last = memchr(bytes + at, 0x80, size - at);

		if (!last)
			break;
		at = last - bytes;
		if (!memcmp(last - nr_zeros, zeros, nr_zeros))
			return at - nr_zeros;
	}
	return size;
}

#endif
