/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One search for one file: a list of places is tried in turn, until a file there is taken. Code,
 * kernels and debug files differ only in their places and in what they take.
 */
#ifndef CS_ETM_INPUT_IMAGES_SEARCH_H
#define CS_ETM_INPUT_IMAGES_SEARCH_H

#include <limits.h>

#include "cs-etm-input/images/code.h"
#include "cs-etm-input/images/elf-file.h"
#include "cs-etm-input/images/finder.h"

#define BUILD_ID_TEXT_SIZE (2 * MAX_BUILD_ID_SIZE + 1)

/* What it means if the file in a place turns out to be another build, cut short or unreadable. */
enum place {
	EXPECTED, /* the binary should have been here, so the user is told */
	POSSIBLE, /* nothing */
	GUESSED,  /* nothing; and without a build ID to check, such a place is not tried */
};

struct search {
	struct cs_etm_finder *finder;
	struct build_id id;
	/* Returns 0 to end the search, -ENOEXEC for a file of no use, or why it cannot be used. */
	int (*take)(struct search *search, struct file *file);
	const char *member; /* if set, what is wanted is this member of the files that are tried */

	/* Only in a search for code. With no @image, the code is checked and dropped. */
	const struct cs_etm_binary *binary;
	struct cs_etm_image *image;

	int result;		 /* 0 once a file is taken; until then the most telling failure */
	char found_at[PATH_MAX]; /* the file that @result is about, or "" */
};

/* Starts a search for the code of @binary. */
void search__init(struct search *search, struct cs_etm_finder *finder,
		  const struct cs_etm_binary *binary, struct cs_etm_image *image);

/* Once it is, trying another place does nothing. */
static inline bool search__is_over(const struct search *search)
{
	return !search->result || search->result == -ENOMEM;
}

__attribute__((format(printf, 3, 4))) void search__try(struct search *search, enum place place,
						       const char *format, ...);

/* The files that the user named. */
void search__try_named(struct search *search);
void search__try_cache(struct search *search);
void search__try_recorded_path(struct search *search);

/* Takes the outcome, @err, of filling @code from @path without search__try(). Frees @code. */
void search__deliver(struct search *search, int err, struct found_code *code, const char *path);

/* Spells @id with @size bytes. False if that would drop more than padding. */
bool build_id__spell(struct build_id id, size_t size, char text[BUILD_ID_TEXT_SIZE]);

/* Fills PATH_MAX bytes at @path. False if they are too few. */
__attribute__((format(printf, 2, 3))) bool format_path(char *path, const char *format, ...);

#endif
