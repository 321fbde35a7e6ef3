/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The table of all files that were read. Each is loaded once and stays until the loader goes. No
 * descriptor is kept, so there can be any number. One thread at a time may use a loader.
 */
#ifndef CS_ETM_INPUT_IMAGES_LOADER_H
#define CS_ETM_INPUT_IMAGES_LOADER_H

#include <sys/stat.h>

#include <cs-etm/loader.h>

#include "cs-etm-base/array.h"
#include "cs-etm-base/map.h"
#include "cs-etm-input/images/blob.h"

/* Which file it is, and in what state. */
struct file_stamp {
	uint64_t device, inode, size;
	struct timespec modified;
};

struct file {
	const uint8_t *bytes; /* with gzip, xz or zstd undone */
	size_t size;
	struct file_stamp stamp; /* zeros unless it is a file in its own right */
	uint32_t generation;	 /* of its inode; 0 if unknown */
	bool watched;		 /* it is mapped, so a change to it would show in what we read */
	bool grows;		 /* it is a log, and may be appended to */
	bool decoded;		 /* a session has its code */
	bool unpacked;
	struct blob memory;
	struct file *older;
	char path[];
};

struct cs_etm_loader {
	struct file *newest;
	struct key_map by_path;
	size_t nr_mapped;
	ARRAY(struct blob) made;     /* code that was put together from files */
	struct kernel_files *kernel; /* what was learned of kernels; NULL until that is set */
	void (*delete_kernel)(struct kernel_files *kernel);
	int failure;
	char *failed_path;
};

/*
 * Loads a regular file, or a member of one (see member.h). Fails with -EINVAL for a FIFO or a
 * device, which is never opened.
 */
int loader__open(struct cs_etm_loader *loader, const char *path, struct file **file);

/* The same, but gives the bytes that were decoded even if the path now names another file. */
int loader__reopen(struct cs_etm_loader *loader, const char *path, struct file **file);

/* Lists and watches a file that was read by other means. */
int loader__note(struct cs_etm_loader *loader, const char *path);

/* The latest that was loaded or noted under @path, or NULL. */
struct file *loader__find(const struct cs_etm_loader *loader, const char *path);

bool loader__has_read(const struct cs_etm_loader *loader, const struct stat *status);

/* A new descriptor that reads the same bytes, or -1. */
int loader__descriptor(struct cs_etm_loader *loader, struct file *file);

static inline bool file__is(const struct file *file, const struct stat *status)
{
	return file->stamp.device == status->st_dev && file->stamp.inode == status->st_ino;
}

/* Whether @err says only that no such file is there. */
static inline bool is_absence(int err)
{
	return err == -ENOENT || err == -ENOTDIR || err == -EISDIR || err == -ELOOP ||
	       err == -ENAMETOOLONG || err == -ESRCH;
}

#endif
