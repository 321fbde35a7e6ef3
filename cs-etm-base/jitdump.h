/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The log in which a JIT compiler keeps the code that it makes. Linux specifies it, in
 * tools/perf/Documentation/jitdump-specification.txt.
 */
#ifndef CS_ETM_BASE_JITDUMP_H
#define CS_ETM_BASE_JITDUMP_H

#include "cs-etm-base/base.h"
#include "cs-etm-base/perf-format.h"

#define JITDUMP_MAGIC 0x4a695444
#define JITDUMP_HEADER_SIZE 40
#define JITDUMP_TIME_AT 24
#define JITDUMP_FLAGS_AT 32
#define JITDUMP_ARCH_TIMESTAMP BIT(0) /* times are ticks of a counter, not nanoseconds */
#define JITDUMP_PREFIX_SIZE 16	      /* of each record: its type, size and time */

enum jit_record_type {
	JIT_LOAD,
	JIT_MOVE,
	JIT_LINES, /* of the next load at its address */
};

struct jit_record {
	enum jit_record_type type;
	uint64_t time;	      /* on the runtime's clock, which is not the recording's */
	uint64_t address;     /* where the code lies from now on */
	uint64_t old_address; /* MOVE */
	uint64_t size;	      /* of the code; LINES: of the entries */
	uint64_t offset;      /* in the dump, of a LOAD's code or of the entries of LINES */
	const char *name;     /* LOAD */
};

struct jitdump {
	const uint8_t *bytes;
	uint64_t size, next;
};

static inline bool is_jitdump(const uint8_t *bytes, size_t size)
{
	return size >= JITDUMP_HEADER_SIZE && load_le32(bytes) == JITDUMP_MAGIC;
}

/* Whether it ends in jit-PID.dump. A runtime maps that file, so that the recording names it. */
static inline bool is_jitdump_path(const char *path)
{
	const char *name = strrchr(path, '/');

	if (!name || strncmp(name, "/jit-", strlen("/jit-")) != 0)
		return false;
	name += strlen("/jit-");
	return !strcmp(name + strspn(name, "0123456789"), ".dump");
}

/* Whether a perf record maps a jitdump, which its runtime goes on writing until it exits. */
static inline bool record_maps_jitdump(const uint8_t *record, size_t size)
{
	uint32_t type = load_le32(record);
	size_t name_at = type == PERF_RECORD_MMAP2 ? 72 : 40;

	return (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2) && size > name_at &&
	       memchr(record + name_at, 0, size - name_at) &&
	       is_jitdump_path((const char *)record + name_at);
}

/* Anything that is no jitdump has no records. */
static inline struct jitdump jitdump__open(const uint8_t *bytes, size_t size)
{
	if (!is_jitdump(bytes, size))
		return (struct jitdump){};
	return (struct jitdump){ bytes, size, max_u64(load_le32(bytes + 8), JITDUMP_HEADER_SIZE) };
}

/* Reads the @size bytes at @at. False for a record of another type, or a damaged one. */
static inline bool jitdump__parse(const struct jitdump *dump, uint64_t at, uint64_t size,
				  struct jit_record *record)
{
	const uint8_t *bytes = dump->bytes + at, *end;

	*record = (struct jit_record){ .type = load_le32(bytes), .time = load_le64(bytes + 8) };
	if (record->type == JIT_LOAD && size > 56) {
		record->address = load_le64(bytes + 32);
		record->size = load_le64(bytes + 40);
		record->name = (const char *)bytes + 56;
		end = memchr(record->name, 0, size - 56);
		if (!end || record->size >= size - (end - bytes))
			return false;
		/* As perf reads it: any padding lies between the name and the code. */
		record->offset = at + size - record->size;
	} else if (record->type == JIT_MOVE && size >= 64) {
		record->old_address = load_le64(bytes + 32);
		record->address = load_le64(bytes + 40);
		record->size = load_le64(bytes + 48);
	} else if (record->type == JIT_LINES && size >= 32) {
		record->address = load_le64(bytes + 16);
		record->offset = at + 32;
		record->size = size - 32;
	}
	return record->size;
}

/* False past the last whole record: a runtime that is killed leaves part of one. */
static inline bool jitdump__next(struct jitdump *dump, struct jit_record *record)
{
	while (dump->next + JITDUMP_PREFIX_SIZE <= dump->size) {
		uint64_t at = dump->next, size = load_le32(dump->bytes + at + 4);

		if (size < JITDUMP_PREFIX_SIZE || size > dump->size - at)
			break;
		dump->next += size;
		if (jitdump__parse(dump, at, size, record))
			return true;
	}
	return false;
}

#endif
