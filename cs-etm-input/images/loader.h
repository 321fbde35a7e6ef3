/* SPDX-License-Identifier: GPL-2.0 */
/* The steps of cs_etm_loader__load(). Each returns as that does, but names no stale file. */
#ifndef CS_ETM_INPUT_IMAGES_LOADER_H
#define CS_ETM_INPUT_IMAGES_LOADER_H

#include <cs-etm/loader.h>

#include "cs-etm-input/images/code.h"

int loader__load_elf(struct cs_etm_loader *loader, const struct cs_etm_binary *binary,
		     const char *path, struct cs_etm_image *image);

/* Takes the outcome, @err, of filling @code from @path. Hands the code to @image, and frees it. */
int loader__deliver(struct cs_etm_loader *loader, int err, struct found_code *code,
		    const char *path, struct cs_etm_image *image);

#endif
