/* SPDX-License-Identifier: GPL-2.0 */
/* The binaries and debug files that the command reads, whether for code, names or lines. */
#ifndef CS_ETM_TOOL_FILES_H
#define CS_ETM_TOOL_FILES_H

#include <sys/stat.h>

#include <cs-etm/finder.h>
#include <cs-etm/recording.h>

/* The one loader that holds them all. From the first call on, a cut file is an error, no crash. */
struct cs_etm_loader *files__loader(void);

/* A finder on that loader, for what no recording looks for. NULL if memory ran out. */
struct cs_etm_finder *files__new_finder(const struct cs_etm_recording_opts *opts);

bool files__have_read(const struct stat *status);

/* Fails if one was changed while in use, or could not be opened for want of resources. Says so once. */
int files__check(void);

/* Unloads them all. Nothing that was read from them may still be in use. */
void files__close(void);

#endif
