/* SPDX-License-Identifier: GPL-2.0 */
/* Joins the memory dumps of a snapshot's devices into one address space. */
#ifndef CS_ETM_INPUT_CAPTURE_SNAPSHOT_DUMPS_H
#define CS_ETM_INPUT_CAPTURE_SNAPSHOT_DUMPS_H

#include "cs-etm-input/capture/ini.h"
#include "cs-etm-input/capture/memory.h"

struct dump {
	const char *file;
	uint64_t address, offset;
	uint64_t length; /* 0 for the rest of the file */
	size_t order;
};

struct snapshot_dumps {
	struct cs_etm_recording *recording;
	const char *directory;
	ARRAY(struct dump) all;
};

/* Notes the dumps that a device lists in @ini, which was read from @file and must outlive them. */
int snapshot_dumps__read(struct snapshot_dumps *dumps, const struct ini *ini, const char *file);
int snapshot_dumps__map(struct snapshot_dumps *dumps, struct memory *memory);
void snapshot_dumps__free(struct snapshot_dumps *dumps);

#endif
