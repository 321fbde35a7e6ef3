// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/file-check.h"

#include "cs-etm-base/jitdump.h"

#define NS_PER_SECOND 1000000000ull

static bool is_newer(const struct cs_etm_finder *finder, const struct file *file)
{
	const struct timespec *modified = &file->stamp.modified;

	return finder->ended && modified->tv_sec > 0 &&
	       modified->tv_sec * NS_PER_SECOND + modified->tv_nsec > finder->ended;
}

static bool is_on_traced_device(const struct cs_etm_finder *finder,
				const struct cs_etm_binary *binary, const struct file *file)
{
	return finder->same_host && binary->inode && binary->device == file->stamp.device;
}

/* A linker deletes its output first, and the new file often gets the old one's number. */
static bool has_traced_inode(const struct cs_etm_binary *binary, const struct file *file)
{
	return binary->inode == file->stamp.inode &&
	       (!binary->generation || !file->generation || binary->generation == file->generation);
}

bool finder__is_rebuilt(const struct cs_etm_finder *finder, const struct cs_etm_binary *binary,
			const struct file *file)
{
	struct stat status;

	if (binary->build_id_size || !is_on_traced_device(finder, binary, file))
		return false;
	if (has_traced_inode(binary, file))
		return is_newer(finder, file) && !is_jitdump(file->bytes, file->size);
	return !stat(binary->path, &status) && file__is(file, &status);
}

enum cs_etm_binary_check finder__check(const struct cs_etm_finder *finder,
				       const struct cs_etm_binary *binary, const char *path)
{
	const struct file *file = loader__find(finder->loader, path);

	/* Copies of memory, such as a kcore or a jitdump, are records of what ran. */
	if (binary->build_id_size || !file || !file->decoded || is_jitdump(file->bytes, file->size))
		return CS_ETM_CHECK_PASSED;
	if (is_newer(finder, file))
		return CS_ETM_CHECK_NEWER;
	if (finder->ended && is_on_traced_device(finder, binary, file) &&
	    has_traced_inode(binary, file))
		return CS_ETM_CHECK_PASSED;
	return CS_ETM_CHECK_NONE;
}
