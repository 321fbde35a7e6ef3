// SPDX-License-Identifier: GPL-2.0
/* Joins the memory dumps of a snapshot's traced cores into one address space. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cs-etm-input/foreign/snapshot.h"
#include "cs-etm-input/images/finder.h"
#include "cs-etm-input/images/module.h"

#define MAX_DUMPS 65536

struct dump {
	const char *file;
	uint64_t address, offset;
	uint64_t length; /* 0 for the rest of the file */
	size_t order;
};

struct memory {
	struct snapshot *snapshot;
	ARRAY(struct dump) dumps;
};

/* Reads the section whose first entry is @entry, and which ends before @end at the latest. */
static int memory__read_dump(struct memory *memory, const struct snapshot_device *device,
			     const struct ini_entry *entry, const struct ini_entry *end)
{
	struct cs_etm_recording *recording = memory->snapshot->recording;
	struct dump dump = { .order = memory->dumps.nr };
	const char *section = entry->section;
	bool placed = false, valid = true;

	for (; entry < end && entry->section == section; entry++) {
		if (!strcasecmp(entry->key, "file"))
			dump.file = entry->value;
		else if (!strcasecmp(entry->key, "address"))
			placed = ini_number(entry->value, &dump.address);
		else if (!strcasecmp(entry->key, "offset"))
			valid &= ini_number(entry->value, &dump.offset);
		else if (!strcasecmp(entry->key, "length"))
			valid &= ini_number(entry->value, &dump.length);
	}
	if (!dump.file || !placed || !valid)
		return recording__fail(
			recording, -EINVAL, "%s has no valid %s in [%s]", device->file,
			!dump.file ? "file" : (placed ? "offset or length" : "address"), section);
	if (memory->dumps.nr == MAX_DUMPS)
		return recording__fail(recording, -E2BIG, "it has over %d memory dumps", MAX_DUMPS);
	return array__push(&memory->dumps, dump);
}

static int memory__read_device(struct memory *memory, const struct snapshot_device *device)
{
	const char *section = NULL;
	int err = 0;

	array_for_each(entry, &device->ini.entries) {
		if (!err && entry->section != section &&
		    !strncasecmp(entry->section, "dump", strlen("dump")))
			err = memory__read_dump(memory, device, entry,
						array__last(&device->ini.entries) + 1);
		section = entry->section;
	}
	return err;
}

/* Settles the length of @dump. A file that is absent keeps its own, to be reported if needed. */
static void memory__measure(const struct memory *memory, struct dump *dump, const char *path)
{
	struct cs_etm_recording *recording = memory->snapshot->recording;
	struct stat status;

	if (!stat(path, &status) && S_ISREG(status.st_mode)) {
		uint64_t held = status.st_size - min_u64(dump->offset, status.st_size);

		if (held < dump->length)
			recording__warn(recording, false, "the dump %s is shorter than its length",
					dump->file);
		dump->length = min_u64(dump->length ?: held, held);
	} else if (!dump->length) {
		recording__warn(recording, false, "cannot read the dump %s", dump->file);
	}
	dump->length = min_u64(dump->length, UINT64_MAX - dump->address);
}

static int memory__map(const struct memory *memory, const struct dump *dump, const char *path)
{
	char name[PATH_MAX + 32];

	if (dump->offset || is_module_path(path) || strstr(path, DUMP_OFFSET_MARK))
		snprintf(name, sizeof(name), "%s" DUMP_OFFSET_MARK "%" PRIx64, path, dump->offset);
	else
		snprintf(name, sizeof(name), "%s", path);
	return snapshot__add_mapping(memory->snapshot, dump->address, dump->length, name);
}

static int compare_dumps(const void *left, const void *right)
{
	const struct dump *a = left, *b = right;

	return compare_u64(a->address, b->address) ?: compare_u64(a->order, b->order);
}

/* Cuts off the start of @dump that @previous covers. Usually each core repeats the same dumps. */
static void memory__trim(const struct memory *memory, struct dump *dump,
			 const struct dump *previous)
{
	uint64_t end = previous->address + previous->length, covered;

	if (dump->address >= end || !dump->length)
		return;
	if (strcmp(dump->file, previous->file) != 0 ||
	    dump->address - dump->offset != previous->address - previous->offset)
		recording__warn(memory->snapshot->recording, false,
				"the dumps %s and %s overlap at %#" PRIx64
				"; the first serves every core",
				previous->file, dump->file, dump->address);
	covered = min_u64(end - dump->address, dump->length);
	dump->address += covered;
	dump->offset += covered;
	dump->length -= covered;
}

static int memory__map_all(struct memory *memory)
{
	const struct dump *previous = NULL;
	char path[PATH_MAX];

	array__sort(&memory->dumps, compare_dumps);
	array_for_each(dump, &memory->dumps) {
		int err;

		if (!snapshot_path(memory->snapshot->directory, dump->file, path))
			return -ENAMETOOLONG;
		memory__measure(memory, dump, path);
		if (previous)
			memory__trim(memory, dump, previous);
		if (!dump->length)
			continue;
		err = memory__map(memory, dump, path);
		if (err)
			return err;
		previous = dump;
	}
	return 0;
}

int snapshot__add_memory(struct snapshot *snapshot)
{
	struct memory memory = { .snapshot = snapshot };
	int err = 0;

	array_for_each(device, &snapshot->devices)
		if (!err && device->has_memory)
			err = memory__read_device(&memory, device);
	err = err ?: memory__map_all(&memory);
	array__free(&memory.dumps);
	return err;
}
