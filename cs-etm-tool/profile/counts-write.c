// SPDX-License-Identifier: GPL-2.0
#include <zlib.h>

#include "cs-etm-tool/profile/counts.h"

/* A failure sticks, so that it is checked once. */
struct buffer {
	ARRAY(uint8_t) bytes;
	int error;
};

struct writer {
	struct buffer payload, record;
	uint32_t *numbers; /* by a binary's index: its number in the file, from 1; 0 if left out */
};

static void put_raw(struct buffer *buffer, const void *bytes, size_t size)
{
	buffer->error = buffer->error ?: array__append(&buffer->bytes, bytes, size);
}

static void put_number(struct buffer *buffer, uint64_t value)
{
	uint8_t bytes[10];
	size_t size = 0;

	for (; value > 0x7f; value >>= 7)
		bytes[size++] = value | 0x80;
	bytes[size++] = value;
	put_raw(buffer, bytes, size);
}

static void put_difference(struct buffer *buffer, uint64_t difference)
{
	put_number(buffer, difference << 1 ^ -(difference >> 63));
}

static void put_bytes(struct buffer *buffer, const void *bytes, size_t size)
{
	put_number(buffer, size);
	put_raw(buffer, bytes, size);
}

static void end_record(struct writer *writer, enum counts_record type)
{
	put_number(&writer->payload, type);
	put_bytes(&writer->payload, writer->record.bytes.items, writer->record.bytes.nr);
	writer->record.bytes.nr = 0;
}

static void put_binary(struct writer *writer, const struct profile_binary *binary)
{
	const struct cs_etm_binary *id = &binary->id;
	const char *anchor = id->anchor ?: "";

	put_number(&writer->record, id->kind);
	put_number(&writer->record, id->guest);
	put_number(&writer->record, binary->quality);
	put_bytes(&writer->record, id->build_id, id->build_id_size);
	put_bytes(&writer->record, id->path, strlen(id->path));
	put_bytes(&writer->record, anchor, strlen(anchor));
	end_record(writer, COUNTS_BINARY);
}

static void put_runs(struct writer *writer, const struct profile_binary *binary)
{
	uint64_t previous = 0;

	if (!binary->runs.nr)
		return;
	put_number(&writer->record, writer->numbers[binary->id.index]);
	array_for_each(run, &binary->runs) {
		put_number(&writer->record, run->from - previous);
		put_number(&writer->record, run->to - run->from);
		put_number(&writer->record, run->count);
		put_number(&writer->record, run->instructions);
		previous = run->from;
	}
	end_record(writer, COUNTS_RUNS);
}

static void put_branches(struct writer *writer, const struct profile_binary *binary,
			 const profile_branches *branches, enum counts_record type)
{
	uint64_t previous = 0;

	if (!branches->nr)
		return;
	put_number(&writer->record, writer->numbers[binary->id.index]);
	array_for_each(branch, branches) {
		put_number(&writer->record, branch->from - previous);
		put_difference(&writer->record, branch->to - branch->from);
		put_number(&writer->record, branch->count);
		put_number(&writer->record, branch->mispredicted);
		put_number(&writer->record, branch->flags);
		if (type != COUNTS_BRANCHES)
			put_number(&writer->record,
				   branch->peer ? writer->numbers[branch->peer->id.index] : 0);
		previous = branch->from;
	}
	end_record(writer, type);
}

static void mark_peers(struct writer *writer, const profile_branches *branches)
{
	array_for_each(branch, branches)
		if (branch->peer)
			writer->numbers[branch->peer->id.index] = 1;
}

static void put_profile(struct writer *writer, const struct profile *profile,
			const struct profile_binary *only)
{
	uint32_t nr = 0;

	if (only) {
		writer->numbers[only->id.index] = 1;
		mark_peers(writer, &only->entries);
		mark_peers(writer, &only->exits);
	}
	array_for_each(binary, &profile->binaries) {
		uint32_t *number = &writer->numbers[(*binary)->id.index];

		if (only && !*number)
			continue;
		*number = ++nr;
		put_binary(writer, *binary);
	}
	array_for_each(each, &profile->binaries) {
		const struct profile_binary *binary = *each;

		if (only && binary != only)
			continue;
		put_runs(writer, binary);
		put_branches(writer, binary, &binary->branches, COUNTS_BRANCHES);
		put_branches(writer, binary, &binary->entries, COUNTS_ENTRIES);
		put_branches(writer, binary, &binary->exits, COUNTS_EXITS);
	}
}

static int write_payload(const uint8_t *payload, size_t size, FILE *out)
{
	struct counts_header header = {
		.version = htole32(COUNTS_VERSION),
		.payload_size = htole32(size),
	};
	uLongf room = compressBound(size), packed = room;
	uint8_t *stream;
	int status;

	if (size > UINT32_MAX)
		return -EFBIG;
	stream = malloc(room);
	if (!stream)
		return -ENOMEM;
	status = compress(stream, &packed, payload, size);
	if (status == Z_OK && size > counts_payload_limit(packed)) {
		packed = room;
		status = compress2(stream, &packed, payload, size, Z_NO_COMPRESSION);
	}
	if (status == Z_OK) {
		memcpy(header.magic, COUNTS_MAGIC, sizeof(header.magic));
		fwrite(&header, sizeof(header), 1, out);
		fwrite(stream, packed, 1, out);
	}
	free(stream);
	return status == Z_OK ? 0 : -ENOMEM;
}

int counts__write(const struct profile *profile, const struct profile_binary *only, FILE *out)
{
	struct writer writer = { .numbers = calloc(profile->binaries.nr + 1, sizeof(uint32_t)) };
	int err;

	if (!writer.numbers)
		return -ENOMEM;
	put_profile(&writer, profile, only);
	err = writer.record.error ?: writer.payload.error;
	if (!err)
		err = write_payload(writer.payload.bytes.items, writer.payload.bytes.nr, out);
	array__free(&writer.record.bytes);
	array__free(&writer.payload.bytes);
	free(writer.numbers);
	return err;
}
