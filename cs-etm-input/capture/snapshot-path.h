/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CS_ETM_INPUT_CAPTURE_SNAPSHOT_PATH_H
#define CS_ETM_INPUT_CAPTURE_SNAPSHOT_PATH_H

#include <limits.h>

#include "cs-etm-base/base.h"

/* The path of the file that a snapshot calls @name, even if Windows spelled it. False if too long. */
bool snapshot_path(const char *directory, const char *name, char path[PATH_MAX]);

#endif
