/* SPDX-License-Identifier: GPL-2.0 */
/* The flags for raw buffers and snapshots. */
#ifndef CS_ETM_TOOL_CAPTURE_OPTIONS_H
#define CS_ETM_TOOL_CAPTURE_OPTIONS_H

#include <cs-etm/capture.h>

#include "cs-etm-base/array.h"
#include "cs-etm-tool/flags.h"

extern const struct flag capture_flags[];

/* A zeroed one is empty. @opts points into the arrays. */
struct capture_options {
	struct cs_etm_capture_opts opts;
	ARRAY(struct cs_etm_image_file) images;
	ARRAY(struct cs_etm_register) registers;
	ARRAY(const char *) sysfs;
	ARRAY(char *) copies; /* of the paths and names that were cut out of arguments */
};

/* False if @key is none of these flags. */
bool capture_options__set(struct capture_options *capture, int key, const char *value);

/* Completes @opts, after the last flag. */
void capture_options__finish(struct capture_options *capture);
void capture_options__free(struct capture_options *capture);

#endif
