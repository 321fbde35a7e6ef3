/* SPDX-License-Identifier: GPL-2.0 */
/* Works out both forms of each place that the kernel may patch, and tells a session's image. */
#ifndef CS_ETM_INPUT_KERNEL_PATCHER_H
#define CS_ETM_INPUT_KERNEL_PATCHER_H

#include <cs-etm/patch.h>

#include "cs-etm-input/images/code.h"
#include "cs-etm-input/images/loader.h"

/* The kernel's struct alt_instr. The first two fields are 32-bit distances from themselves. */
#define ALTERNATIVE_SIZE 12
#define ALTERNATIVE_REPLACEMENT_AT 4
#define ALTERNATIVE_FEATURE_AT 8
#define ALTERNATIVE_LENGTH_AT 10
#define ALTERNATIVE_NEW_LENGTH_AT 11 /* 0 if the replacement is a function that writes the code */
#define NOPS_CALLBACK "alt_cb_patch_nops"

/* Its struct jump_entry, with two such distances and one of 64 bits. */
#define JUMP_ENTRY_SIZE 16
#define JUMP_ENTRY_TARGET_AT 4
#define JUMP_ENTRY_KEY_AT 8

#define UNKNOWN_PLACE UINT64_MAX

/* All places are offsets in one binary. */
struct patcher {
	struct cs_etm_image *image;
	struct cs_etm_loader *loader;	/* keeps the forms */
	const struct found_code *built; /* the code as its file has it, in order */
	/* A copy of the code as it was at some moment, or one of no size. */
	struct code_piece running;
	uint64_t address; /* of offset 0 */

	uint8_t *room; /* for more forms */
	size_t room_size;
};

/* These return 0 or -ENOMEM. An entry that makes no sense is passed over. */

/* A function at @replacement that writes only NOPs is given as UNKNOWN_PLACE. */
int patcher__add_alternative(struct patcher *patcher, const uint8_t *entry, uint64_t place,
			     uint64_t replacement);

/* @key is any number that stands for it, with the entry's two flags in its low bits. */
int patcher__add_static_key(struct patcher *patcher, uint64_t place, uint64_t target, uint64_t key);

/* Does nothing unless the @function starts with room for a call to ftrace's @caller. */
int patcher__add_function(struct patcher *patcher, uint64_t function, uint64_t caller);

/* For a call that may be turned to anywhere, but runs only once it no longer leads to @stub. */
int patcher__add_call(struct patcher *patcher, uint64_t place, uint64_t stub);

#endif
