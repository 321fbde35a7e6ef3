/* SPDX-License-Identifier: GPL-2.0 */
/* The bytes of a file, in memory. */
#ifndef CS_ETM_INPUT_IMAGES_BLOB_H
#define CS_ETM_INPUT_IMAGES_BLOB_H

#include "cs-etm-base/base.h"

#define BLOB_MAX_READ (128u << 20)
#define BLOB_MAX_UNPACKED (1u << 30)

/* A zeroed one is empty. */
struct blob {
	uint8_t *bytes;
	size_t size;
	bool mapped; /* and so read-only; otherwise from malloc() */
};

/* Returns a descriptor. Anything but a regular file is refused unopened: it could block, or act. */
int open_regular_file(const char *path, uint64_t *size);

/* Words an error of open_regular_file() or blob__load(). */
const char *file_error(int err);

/* Loads @size bytes at @offset, which the file must hold. Big ones are mapped where that works. */
int blob__load_part(struct blob *blob, int fd, uint64_t offset, uint64_t size);

/* The same, into an empty @blob, and never mapped. -EFBIG past BLOB_MAX_READ. */
int blob__read(struct blob *blob, int fd, uint64_t offset, uint64_t size);

/* Loads a whole regular file. */
int blob__load(struct blob *blob, const char *path);

/* If the bytes are gzip, xz or zstd data, replaces them with what they hold. */
int blob__unpack(struct blob *blob);

void blob__free(struct blob *blob);

#endif
