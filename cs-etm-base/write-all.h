/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CS_ETM_BASE_WRITE_ALL_H
#define CS_ETM_BASE_WRITE_ALL_H

#include <unistd.h>

#include "cs-etm-base/base.h"

/* Returns 0 or a negative errno. */
static inline int write_all(int fd, const void *bytes, size_t size)
{
	while (size) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes, size));

		if (written <= 0)
			return written ? -errno : -EIO;
		bytes = (const uint8_t *)bytes + written;
		size -= written;
	}
	return 0;
}

#endif
