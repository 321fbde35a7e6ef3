/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the files that hold a machine's code into its memory. Failures are worded in @recording. */
#ifndef CS_ETM_INPUT_CAPTURE_IMAGE_H
#define CS_ETM_INPUT_CAPTURE_IMAGE_H

#include <cs-etm/capture.h>

#include "cs-etm-input/capture/memory.h"

/* Adds one of the user's images. Where an ELF file lies over a dump, the code stays the dump's. */
int memory__add_image(struct memory *memory, const struct cs_etm_image_file *image,
		      struct cs_etm_recording *recording);

/* Adds a snapshot's @dump. If it is @whole, an ELF file that is linked there is laid out. */
int memory__add_dump(struct memory *memory, const struct region *dump, bool whole,
		     struct cs_etm_recording *recording);

#endif
