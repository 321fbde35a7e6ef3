/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An Arm debug and trace snapshot. Its snapshot.ini lists a file for each device, and names one
 * more that says which source traced which core into which buffer.
 */
#ifndef CS_ETM_INPUT_FOREIGN_SNAPSHOT_H
#define CS_ETM_INPUT_FOREIGN_SNAPSHOT_H

#include <limits.h>

#include "cs-etm-input/foreign/ini.h"
#include "cs-etm-input/recording.h"

#define MAX_SOURCE_REGISTERS 8
#define TRACE_ID_REGISTER 1 /* in every protocol's list */

/* How perf's metadata describes a kind of trace unit. */
struct source_protocol {
	const char *type; /* how the device's type starts */
	uint64_t magic;
	size_t nr_registers, nr_required;
	const char *registers[MAX_SOURCE_REGISTERS];
};

struct snapshot_device {
	const char *file, *name;
	struct ini ini;
	int32_t cpu;	 /* a core's place among the cores; -1 for other devices */
	bool has_memory; /* that traced code may lie in */
};

struct snapshot_buffer {
	const char *section, *name;
	bool raw;
	int32_t cpu; /* of its first source; -1 if nothing that we decode was traced into it */
};

struct snapshot_source {
	const struct source_protocol *protocol;
	uint64_t registers[MAX_SOURCE_REGISTERS];
	int32_t cpu;
	uint32_t buffer;
};

struct snapshot {
	struct cs_etm_recording *recording;
	char *directory; /* absolute, so that the paths of dumps hold in an injected file too */
	struct ini root, trace;
	const char *trace_file;
	char *buffer_list;
	size_t ini_bytes;
	int32_t nr_cpus;
	ARRAY(struct snapshot_device) devices;
	struct map device_names; /* a set, by ini_hash() */
	ARRAY(struct snapshot_buffer) buffers;
	ARRAY(struct snapshot_source) sources;
};

/* The path of the file that a snapshot calls @name, even if Windows spelled it. False if too long. */
bool snapshot_path(const char *directory, const char *name, char path[PATH_MAX]);

/* Each adds its records to the recording, in this order. */
int snapshot__add_units(struct snapshot *snapshot);
int snapshot__add_memory(struct snapshot *snapshot);
int snapshot__add_trace(struct snapshot *snapshot);

/* Adds a kernel mapping of the file that the image finder knows as @name. */
int snapshot__add_mapping(struct snapshot *snapshot, uint64_t address, uint64_t size,
			  const char *name);

#endif
