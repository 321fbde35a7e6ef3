/* SPDX-License-Identifier: GPL-2.0 */
/* Which binaries --binary, --kernel and --user mean. */
#ifndef CS_ETM_TOOL_CHOICE_H
#define CS_ETM_TOOL_CHOICE_H

#include "cs-etm-tool/profile/profile.h"

enum code_side {
	SIDE_ANY,
	SIDE_KERNEL,
	SIDE_USER,
};

struct choice {
	const char *text; /* as given; NULL if it was not */
	/* Ends with NULL. Holds @text if that is an ELF file on this machine. */
	const char *files[2];
	uint8_t build_id[CS_ETM_MAX_BUILD_ID]; /* of that file, padded with zeros */
	size_t build_id_size;
	enum code_side side;
};

/* From worst to best. */
enum match {
	MATCH_NONE,
	MATCH_OTHER_BUILD, /* the name is right, but the file that was given is another build */
	MATCH_STEM,	   /* "libc" for libc.so.6 */
	MATCH_NAME,
	MATCH_PATH,
	MATCH_BUILD_ID,
};

struct build_id_text {
	char text[2 * CS_ETM_MAX_BUILD_ID + 1];
};

/* In hex, or "none". */
struct build_id_text build_id_text(const uint8_t *id, size_t size);

/* @text may be NULL. Reports a file that is there but cannot be used. */
int choice__init(struct choice *choice, const char *text);

/* Whether @binary is on the side that was chosen. If not, it matches nothing. */
bool choice__admits(const struct choice *choice, const struct cs_etm_binary *binary);

enum match choice__match(const struct choice *choice, const struct cs_etm_binary *binary);

/* The one binary that ran and is meant. Otherwise NULL, and the user has been told why. */
struct profile_binary *choice__pick(const struct choice *choice, const struct profile *profile);

/* Tells the user which binaries ran. */
void list_binaries(const struct profile *profile);

#endif
