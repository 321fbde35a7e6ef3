// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/capture/snapshot-dumps.h"

#include <inttypes.h>

#include "cs-etm-input/capture/image.h"
#include "cs-etm-input/capture/snapshot-path.h"

#define MAX_DUMPS 65536

/* Reads the section whose first entry is @entry, and which ends before @end at the latest. */
static int read_dump(struct snapshot_dumps *dumps, const char *file, const struct ini_entry *entry,
		     const struct ini_entry *end)
{
	struct cs_etm_recording *recording = dumps->recording;
	struct dump dump = { .order = dumps->all.nr };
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
			recording, -EINVAL, "%s has no valid %s in [%s]", file,
			!dump.file ? "file" : (placed ? "offset or length" : "address"), section);
	if (dumps->all.nr == MAX_DUMPS)
		return recording__fail(recording, -E2BIG, "it has over %d memory dumps", MAX_DUMPS);
	return array__push(&dumps->all, dump);
}

int snapshot_dumps__read(struct snapshot_dumps *dumps, const struct ini *ini, const char *file)
{
	const char *section = NULL;
	int err = 0;

	array_for_each(entry, &ini->entries) {
		if (!err && entry->section != section &&
		    !strncasecmp(entry->section, "dump", strlen("dump")))
			err = read_dump(dumps, file, entry, array__last(&ini->entries) + 1);
		section = entry->section;
	}
	return err;
}

/* Settles the length of @dump. A file that is absent keeps its own, to be reported if needed. */
static void measure(const struct snapshot_dumps *dumps, struct dump *dump,
		    const struct memory_file *file)
{
	if (!file->error) {
		uint64_t held = file->size - min_u64(dump->offset, file->size);

		if (held < dump->length)
			recording__warn(dumps->recording, false,
					"the dump %s is shorter than its length", dump->file);
		dump->length = min_u64(dump->length ?: held, held);
	} else if (!dump->length) {
		recording__warn(dumps->recording, false, "cannot read the dump %s", dump->file);
	}
	dump->length = min_u64(dump->length, UINT64_MAX - dump->address);
}

static int compare_dumps(const void *left, const void *right)
{
	const struct dump *a = left, *b = right;

	return compare_u64(a->address, b->address) ?: compare_u64(a->order, b->order);
}

/* Cuts off the start of @dump that @previous covers. Usually each core repeats the same dumps. */
static void trim(const struct snapshot_dumps *dumps, struct dump *dump, const struct dump *previous)
{
	uint64_t end = previous->address + previous->length, covered;

	if (dump->address >= end || !dump->length)
		return;
	if (strcmp(dump->file, previous->file) != 0 ||
	    dump->address - dump->offset != previous->address - previous->offset)
		recording__warn(dumps->recording, false,
				"the dumps %s and %s overlap at %#" PRIx64
				"; the first serves every core",
				previous->file, dump->file, dump->address);
	covered = min_u64(end - dump->address, dump->length);
	dump->address += covered;
	dump->offset += covered;
	dump->length -= covered;
}

int snapshot_dumps__map(struct snapshot_dumps *dumps, struct memory *memory)
{
	const struct dump *previous = NULL;
	char path[PATH_MAX];
	int err = 0;

	array__sort(&dumps->all, compare_dumps);
	array_for_each(dump, &dumps->all) {
		bool whole = !dump->offset && !dump->length;
		struct memory_file *file;

		if (!snapshot_path(dumps->directory, dump->file, path))
			return -ENAMETOOLONG;
		file = memory__file(memory, path);
		if (!file)
			return -ENOMEM;
		measure(dumps, dump, file);
		if (previous)
			trim(dumps, dump, previous);
		if (!dump->length)
			continue;
		err = memory__add_dump(memory,
				       &(struct region){ dump->address, dump->length, file,
							 dump->offset, .is_dump = true },
				       whole && !dump->offset, dumps->recording);
		if (err)
			break;
		previous = dump;
	}
	return err;
}

void snapshot_dumps__free(struct snapshot_dumps *dumps)
{
	array__free(&dumps->all);
}
