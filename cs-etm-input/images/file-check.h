/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a file is the one that ran, where the recording has no build ID to tell by. */
#ifndef CS_ETM_INPUT_IMAGES_FILE_CHECK_H
#define CS_ETM_INPUT_IMAGES_FILE_CHECK_H

#include "cs-etm-input/images/finder.h"

/* Whether @file has taken the place of the one that ran, or was written since. A copy never has. */
bool finder__is_rebuilt(const struct cs_etm_finder *finder, const struct cs_etm_binary *binary,
			const struct file *file);

/* What vouches for the file at @path, whose code was taken. */
enum cs_etm_binary_check finder__check(const struct cs_etm_finder *finder,
				       const struct cs_etm_binary *binary, const char *path);

#endif
