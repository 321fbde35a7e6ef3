// SPDX-License-Identifier: GPL-2.0
#include <zlib.h>

#include "cs-etm-tool/profile/counts.h"

/* Compacting visits every binary, so tiny files that were joined do not each get a turn. */
#define COMPACT_EVERY_BYTES 65536

/* A read past the end gives 0 and sets @bad, which sticks. */
struct cursor {
	const uint8_t *at, *end;
	bool bad;
};

struct reader {
	struct profile *profile;
	ARRAY(struct profile_binary *) binaries; /* in the file's order */
};

static bool more(const struct cursor *cursor)
{
	return !cursor->bad && cursor->at < cursor->end;
}

static uint64_t get_number(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; cursor->at < cursor->end; shift += 7) {
		uint64_t byte = *cursor->at++;

		if (shift == 63 && byte > 1)
			break;
		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor->bad = true;
	return 0;
}

static uint64_t get_at_most(struct cursor *cursor, uint64_t limit)
{
	uint64_t value = get_number(cursor);

	cursor->bad |= value > limit;
	return cursor->bad ? 0 : value;
}

static uint64_t get_difference(struct cursor *cursor)
{
	uint64_t value = get_number(cursor);

	return value >> 1 ^ -(value & 1);
}

static uint64_t get_count(struct cursor *cursor)
{
	uint64_t count = get_number(cursor);

	cursor->bad |= !count;
	return count;
}

static struct cursor get_bytes(struct cursor *cursor)
{
	uint64_t size = get_number(cursor);
	const uint8_t *start = cursor->at;

	cursor->bad |= size > (uint64_t)(cursor->end - start);
	cursor->at += cursor->bad ? 0 : size;
	return (struct cursor){ start, cursor->at, cursor->bad };
}

static char *get_string(struct cursor *cursor)
{
	struct cursor text = get_bytes(cursor);

	return strndup((const char *)text.at, text.end - text.at);
}

/* NULL for the number 0. */
static struct profile_binary *get_binary(struct reader *reader, struct cursor *cursor)
{
	uint64_t number = get_at_most(cursor, reader->binaries.nr);

	return number && reader->binaries.items ? reader->binaries.items[number - 1] : NULL;
}

static int add_binary(struct reader *reader, const struct cs_etm_binary *id, unsigned int quality)
{
	struct profile_binary *binary = profile__binary(reader->profile, id);

	if (!binary)
		return -ENOMEM;
	binary->quality |= quality;
	return array__push(&reader->binaries, binary);
}

static int read_binary(struct reader *reader, struct cursor *body)
{
	struct cs_etm_binary id = {};
	struct cursor build_id;
	unsigned int quality;
	char *path, *anchor;
	int err = -ENOMEM;

	id.kind = get_at_most(body, CS_ETM_BINARY_KSYMBOL);
	id.guest = get_at_most(body, 1);
	quality = get_at_most(body, UINT32_MAX);
	build_id = get_bytes(body);
	if (build_id.end - build_id.at > CS_ETM_MAX_BUILD_ID)
		return -EBADMSG;
	id.build_id_size = build_id.end - build_id.at;
	memcpy(id.build_id, build_id.at, id.build_id_size);
	path = get_string(body);
	anchor = get_string(body);
	if (path && anchor) {
		id.path = path;
		id.anchor = *anchor ? anchor : NULL;
		err = body->bad ? -EBADMSG : add_binary(reader, &id, quality);
	}
	free(path);
	free(anchor);
	return err;
}

static int read_runs(struct profile_binary *binary, struct cursor *body)
{
	struct profile_run run = {};

	while (more(body)) {
		run.from += get_at_most(body, UINT64_MAX - run.from);
		run.to = run.from + get_at_most(body, min_u64(UINT32_MAX, UINT64_MAX - run.from));
		run.count = get_count(body);
		run.instructions = get_at_most(body, UINT32_MAX);
		if (!body->bad && array__push(&binary->runs, run))
			return -ENOMEM;
	}
	return 0;
}

static int read_branches(struct reader *reader, profile_branches *branches, bool with_peers,
			 struct cursor *body)
{
	struct profile_branch branch = {};

	while (more(body)) {
		branch.from += get_at_most(body, UINT64_MAX - branch.from);
		branch.to = branch.from + get_difference(body);
		branch.count = get_count(body);
		branch.mispredicted = get_at_most(body, branch.count);
		branch.flags = get_at_most(body, UINT32_MAX);
		branch.peer = with_peers ? get_binary(reader, body) : NULL;
		if (!body->bad && array__push(branches, branch))
			return -ENOMEM;
	}
	return 0;
}

static int read_record(struct reader *reader, uint64_t type, struct cursor *body)
{
	struct profile_binary *binary;

	if (type == COUNTS_BINARY)
		return read_binary(reader, body);
	if (type < COUNTS_RUNS || type > COUNTS_EXITS)
		return 0; /* of a later release */

	binary = get_binary(reader, body);
	if (!binary)
		return -EBADMSG;
	if (type == COUNTS_RUNS)
		return read_runs(binary, body);
	if (type == COUNTS_BRANCHES)
		return read_branches(reader, &binary->branches, false, body);
	return read_branches(reader, type == COUNTS_ENTRIES ? &binary->entries : &binary->exits,
			     true, body);
}

static int read_payload(struct profile *profile, const uint8_t *bytes, size_t size)
{
	struct cursor payload = { bytes, bytes + size, false };
	struct reader reader = { .profile = profile };
	int err = 0;

	while (!err && more(&payload)) {
		uint64_t type = get_number(&payload);
		struct cursor body = get_bytes(&payload);

		if (!body.bad)
			err = read_record(&reader, type, &body);
		if (!err && body.bad)
			err = -EBADMSG;
	}
	array__free(&reader.binaries);
	return err;
}

/* Reads the stream at @file->at, and moves past it. */
static int read_stream(struct profile *profile, struct cursor *file, size_t size)
{
	uLong packed = file->end - file->at;
	uLongf unpacked = size;
	uint8_t *payload;
	int status, err = -EBADMSG;

	if (size > counts_payload_limit(packed))
		return -EFBIG;
	payload = malloc(size ?: 1);
	if (!payload)
		return -ENOMEM;
	status = uncompress2(payload, &unpacked, file->at, &packed);
	file->at += packed;
	if (status == Z_MEM_ERROR)
		err = -ENOMEM;
	else if (status == Z_OK && unpacked == size && size <= counts_payload_limit(packed))
		err = read_payload(profile, payload, size);
	free(payload);
	return err;
}

int counts__read(struct profile *profile, const uint8_t *bytes, size_t size, const char **why)
{
	struct cursor file = { bytes, bytes + size, false };
	const uint8_t *compacted = bytes;
	int err;

	*why = "the counts file is damaged or cut short";
	do {
		struct counts_header header;

		if ((size_t)(file.end - file.at) < sizeof(header))
			return -EBADMSG;
		memcpy(&header, file.at, sizeof(header));
		file.at += sizeof(header);
		if (memcmp(header.magic, COUNTS_MAGIC, sizeof(header.magic)) != 0)
			return -EBADMSG;
		if (le32toh(header.version) != COUNTS_VERSION) {
			*why = "the counts file has a version that this cs-etm cannot read";
			return -EBADMSG;
		}
		err = read_stream(profile, &file, le32toh(header.payload_size));
		if (err == -EFBIG) {
			*why = "the counts file is cut short, or unpacks to more than the limit of 32 times its size";
			return -EBADMSG;
		}
		if (file.at - compacted >= COMPACT_EVERY_BYTES) {
			profile__compact(profile);
			compacted = file.at;
		}
	} while (!err && more(&file));
	return err;
}
