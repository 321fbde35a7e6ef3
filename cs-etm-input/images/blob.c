// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/blob.h"

#include <fcntl.h>
#include <lzma.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

/* A JIT leaves more small files than a process may have mappings. */
#define MIN_MAPPED (16u << 10)

int open_regular_file(const char *path, uint64_t *size)
{
	struct stat status;
	int fd;

	if (stat(path, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	*size = status.st_size;
	return fd < 0 ? -errno : fd;
}

const char *file_error(int err)
{
	return err == -EINVAL ? "it is not a regular file" : strerror(-err);
}

int blob__read(struct blob *blob, int fd, uint64_t offset, uint64_t size)
{
	if (size > BLOB_MAX_READ)
		return -EFBIG;
	blob->bytes = malloc(size ?: 1);
	if (!blob->bytes)
		return -ENOMEM;
	while (blob->size < size) {
		ssize_t got = pread(fd, blob->bytes + blob->size, size - blob->size,
				    (off_t)(offset + blob->size));

		if (got <= 0) {
			int err = got ? -errno : -ENODATA;

			blob__free(blob);
			return err;
		}
		blob->size += got;
	}
	return 0;
}

static size_t offset_in_page(uint64_t value)
{
	return value % sysconf(_SC_PAGESIZE);
}

int blob__load_part(struct blob *blob, int fd, uint64_t offset, uint64_t size)
{
	size_t lead = offset_in_page(offset);
	uint8_t *pages = MAP_FAILED;

	*blob = (struct blob){};
	if (size >= MIN_MAPPED && size < SIZE_MAX - lead)
		pages = mmap(NULL, lead + size, PROT_READ, MAP_PRIVATE, fd, (off_t)(offset - lead));
	if (pages == MAP_FAILED && size > BLOB_MAX_READ && errno == ENOMEM)
		return -ENOMEM;
	if (pages == MAP_FAILED)
		return blob__read(blob, fd, offset, size);
	*blob = (struct blob){ .bytes = pages + lead, .size = size, .mapped = true };
	return 0;
}

int blob__load(struct blob *blob, const char *path)
{
	uint64_t size = 0;
	int fd = open_regular_file(path, &size), err;

	*blob = (struct blob){};
	if (fd < 0)
		return fd;
	err = blob__load_part(blob, fd, 0, size);
	close(fd);
	return err;
}

void blob__free(struct blob *blob)
{
	size_t lead = offset_in_page((uintptr_t)blob->bytes);

	if (blob->mapped)
		munmap(blob->bytes - lead, lead + blob->size);
	else
		free(blob->bytes);
	*blob = (struct blob){};
}

/* Fills @out, whose room @size becomes its length. -ENOSPC asks for more room. */
typedef int (*unpack_fn)(const struct blob *in, uint8_t *out, size_t *size);

static int unpack_gzip(const struct blob *in, uint8_t *out, size_t *size)
{
	z_stream stream = {
		.next_in = in->bytes,
		.avail_in = in->size,
		.next_out = out,
		.avail_out = *size,
	};
	int status;

	if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK)
		return -ENOMEM;
	status = inflate(&stream, Z_FINISH);
	*size = stream.total_out;
	inflateEnd(&stream);
	if (status == Z_STREAM_END)
		return 0;
	return stream.avail_out ? -EBADMSG : -ENOSPC;
}

static int unpack_xz(const struct blob *in, uint8_t *out, size_t *size)
{
	uint64_t memory_limit = BLOB_MAX_UNPACKED;
	size_t used = 0, room = *size;
	lzma_ret status;

	*size = 0;
	status = lzma_stream_buffer_decode(&memory_limit, 0, NULL, in->bytes, &used, in->size, out,
					   size, room);
	if (status == LZMA_OK)
		return 0;
	return status == LZMA_BUF_ERROR ? -ENOSPC : -EBADMSG;
}

static int unpack_zstd(const struct blob *in, uint8_t *out, size_t *size)
{
	*size = ZSTD_decompress(out, *size, in->bytes, in->size);
	if (!ZSTD_isError(*size))
		return 0;
	return ZSTD_getErrorCode(*size) == ZSTD_error_dstSize_tooSmall ? -ENOSPC : -EBADMSG;
}

static unpack_fn blob__unpacker(const struct blob *blob)
{
	static const struct {
		const char *magic;
		unpack_fn unpack;
	} formats[] = {
		{ "\x1f\x8b", unpack_gzip },
		{ "\3757zXZ", unpack_xz },
		{ "\x28\xb5\x2f\xfd", unpack_zstd },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		size_t length = strlen(formats[i].magic);

		if (blob->size >= length && !memcmp(blob->bytes, formats[i].magic, length))
			return formats[i].unpack;
	}
	return NULL;
}

int blob__unpack(struct blob *blob)
{
	unpack_fn unpack = blob__unpacker(blob);

	if (!unpack)
		return 0;
	if (blob->size > BLOB_MAX_UNPACKED)
		return -EFBIG;
	/* Room that is never written costs nothing, so the first guess is generous. */
	for (uint64_t room = 16 * (uint64_t)blob->size;; room *= 8) {
		size_t size = min_u64(room, BLOB_MAX_UNPACKED);
		uint8_t *bytes = malloc(size);
		int err = bytes ? unpack(blob, bytes, &size) : -ENOMEM;

		if (!err) {
			blob__free(blob);
			*blob = (struct blob){ .bytes = bytes, .size = size };
			return 0;
		}
		free(bytes);
		if (err != -ENOSPC)
			return err;
		if (room >= BLOB_MAX_UNPACKED)
			return -EFBIG;
	}
}
