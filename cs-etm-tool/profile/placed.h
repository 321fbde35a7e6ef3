/* SPDX-License-Identifier: GPL-2.0 */
/* A binary's counts as the address-level formats need them. */
#ifndef CS_ETM_TOOL_PLACED_H
#define CS_ETM_TOOL_PLACED_H

#include "cs-etm-tool/profile/format.h"

/* Turns an offset into what a format writes for it. False if it cannot. */
typedef bool (*place_fn)(const void *context, uint64_t offset, uint64_t *placed);

/*
 * Copies the lists of @job->binary into a zeroed @placed, with its own offsets passed through
 * @place and those of its peers as they were. Notes in the job what had no place, and fails
 * if nothing had. Free the result with profile_binary__clear(), even then.
 */
int place_counts(struct format_job *job, place_fn place, const void *context,
		 struct profile_binary *placed);

/* A place_fn that gives link addresses. Its context is the struct program. */
bool place_in_program(const void *program, uint64_t offset, uint64_t *address);

/* The "FROM-TO:COUNT" and "FROM->TO:COUNT" lines that AutoFDO and llvm-profgen share. */
void print_runs(FILE *out, const struct profile_binary *binary);
void print_branches(FILE *out, const profile_branches *branches);

#endif
