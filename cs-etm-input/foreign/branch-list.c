// SPDX-License-Identifier: GPL-2.0
/*
 * The old form is one protocol buffer, which may be compressed whole. The new one is a header and
 * then any number of them, each led by its size and perhaps compressed on its own.
 */
#include "cs-etm-input/foreign/branch-list.h"

#include <limits.h>
#include <stdio.h>

#include "cs-etm-base/perf-format.h"
#include "cs-etm-input/foreign/protobuf.h"
#include "cs-etm-input/perf-data/spool.h"
#include "cs-etm-input/perf-data/zstd-stream.h"

#define MAGIC "simpleperf:EtmBranchList"
#define OLD_MAGIC "\x0a\x18" MAGIC /* the same, as field 1 */
#define MAGIC_SIZE (sizeof(MAGIC) - 1)
#define VERSION 1
#define HEADER_SIZE (MAGIC_SIZE + sizeof(uint32_t) + 1) /* a version, and whether it is packed */

#define PEEK_SIZE (256 << 10) /* more than zstd's first block */
#define MAX_RATIO 1000

/* The fields of simpleperf's branch_list.proto. */
enum {
	LIST_BINARY = 2,
	LIST_BRANCH_STACKS
};
enum {
	BINARY_PATH = 1,
	BINARY_BUILD_ID,
	BINARY_ADDRESS,
	BINARY_TYPE,
	BINARY_KERNEL,
	BINARY_FIELDS
};
enum {
	KERNEL_START = 1,
	KERNEL_FIELDS
};
enum {
	ADDRESS_VALUE = 1,
	ADDRESS_PATH
};
enum {
	PATH_ATOMS = 1,
	PATH_LENGTH,
	PATH_COUNT,
	PATH_FIELDS
};

static const enum cs_etm_binary_kind kinds[] = {
	CS_ETM_BINARY_FILE,
	CS_ETM_BINARY_KERNEL,
	CS_ETM_BINARY_MODULE,
};

typedef ARRAY(uint8_t) byte_buffer;

struct reader {
	struct cs_etm_recording *recording;
	const struct branch_list_visitor *visitor;
	struct zstd_stream stream;
	byte_buffer whole, message; /* what is unpacked */
};

static bool starts_with(const uint8_t *bytes, size_t size, const char *magic)
{
	return bytes && size >= strlen(magic) && !memcmp(bytes, magic, strlen(magic));
}

static bool is_packed(const uint8_t *bytes, size_t size)
{
	return size >= sizeof(uint32_t) && load_le32(bytes) == ZSTD_MAGICNUMBER;
}

bool branch_list__may_start(const uint8_t *start)
{
	return !memcmp(start, MAGIC, 8) || !memcmp(start, OLD_MAGIC, 8) || is_packed(start, 8);
}

static bool is_branch_list(const uint8_t *start, size_t size)
{
	uint8_t unpacked[sizeof(OLD_MAGIC)];
	ZSTD_outBuffer output = { unpacked, sizeof(unpacked), 0 };
	ZSTD_DStream *stream;

	if (!is_packed(start, size))
		return starts_with(start, size, MAGIC) || starts_with(start, size, OLD_MAGIC);
	stream = ZSTD_createDStream();
	if (stream)
		ZSTD_decompressStream(stream, &output, &(ZSTD_inBuffer){ start, size, 0 });
	ZSTD_freeDStream(stream);
	return starts_with(unpacked, output.pos, OLD_MAGIC) ||
	       starts_with(unpacked, output.pos, MAGIC);
}

static int read_start(struct cs_etm_recording *recording, size_t size)
{
	struct feature *list = &recording->branch_list;

	free(list->bytes);
	*list = (struct feature){ .bytes = malloc(size + 1), .size = size };
	if (!list->bytes)
		return -ENOMEM;
	return spool__read(recording, recording->file.fd, list->bytes, size, 0);
}

int branch_list__load(struct cs_etm_recording *recording)
{
	struct feature *list = &recording->branch_list;
	int error = read_start(recording, min_u64(recording->file.end, sizeof(uint64_t)));

	if (!error && list->size == sizeof(uint64_t) && branch_list__may_start(list->bytes))
		error = read_start(recording, min_u64(recording->file.end, PEEK_SIZE));
	if (!error && is_branch_list(list->bytes, list->size)) {
		recording->format = CS_ETM_FORMAT_SIMPLEPERF;
		return read_start(recording, recording->file.end);
	}
	free(list->bytes);
	*list = (struct feature){};
	return error;
}

static int reader__visit_address(struct reader *reader, struct proto_bytes message,
				 uint64_t kernel_start)
{
	struct proto_field fields[PATH_FIELDS], field;
	struct branch_path path = { .is_offset = kernel_start };
	int error = 0;

	if (!proto__gather(message, fields, ADDRESS_VALUE + 1))
		return -EBADMSG;
	path.address = fields[ADDRESS_VALUE].number - kernel_start;
	while (!error && proto__next(&message, &field)) {
		if (field.tag != ADDRESS_PATH)
			continue;
		if (!proto__gather(field.bytes, fields, PATH_FIELDS) ||
		    fields[PATH_LENGTH].number > fields[PATH_ATOMS].bytes.size * CHAR_BIT)
			return -EBADMSG;
		path.atoms = fields[PATH_ATOMS].bytes.at;
		path.nr_atoms = fields[PATH_LENGTH].number;
		path.count = fields[PATH_COUNT].number;
		error = reader->visitor->path(reader->visitor->context, &path);
	}
	return error;
}

/* It is in hex, and padded with zeros. */
static bool parse_build_id(struct proto_bytes text, struct cs_etm_binary *binary)
{
	size_t size = min_u64(text.size / 2, sizeof(binary->build_id));

	for (size_t i = 0; i < size; i++) {
		char digits[] = { (char)text.at[2 * i], (char)text.at[2 * i + 1], '\0' }, *end;

		binary->build_id[i] = strtoul(digits, &end, 16);
		if (end != digits + 2)
			return false;
	}
	binary->build_id_size = unpadded_build_id_size(binary->build_id);
	return true;
}

static int reader__visit_binary(struct reader *reader, struct proto_bytes message)
{
	struct proto_field fields[BINARY_FIELDS], kernel[KERNEL_FIELDS], field;
	struct cs_etm_binary binary = { .pid = -1 };
	char path[PATH_MAX];
	int error;

	if (!proto__gather(message, fields, BINARY_FIELDS) ||
	    !proto__gather(fields[BINARY_KERNEL].bytes, kernel, KERNEL_FIELDS) ||
	    !parse_build_id(fields[BINARY_BUILD_ID].bytes, &binary) ||
	    fields[BINARY_TYPE].number >= ARRAY_SIZE(kinds) ||
	    fields[BINARY_PATH].bytes.size >= sizeof(path))
		return -EBADMSG;
	snprintf(path, sizeof(path), "%.*s", (int)fields[BINARY_PATH].bytes.size,
		 fields[BINARY_PATH].bytes.at);
	binary.path = path;
	binary.kind = kinds[fields[BINARY_TYPE].number];
	if (binary.kind == CS_ETM_BINARY_KERNEL)
		binary.anchor = "_stext"; /* as in simpleperf's recordings */

	error = reader->visitor->binary(reader->visitor->context, &binary);
	while (!error && proto__next(&message, &field))
		if (field.tag == BINARY_ADDRESS)
			error = reader__visit_address(reader, field.bytes,
						      kernel[KERNEL_START].number);
	return error;
}

static int reader__visit_message(struct reader *reader, struct proto_bytes message)
{
	struct proto_field field;
	int error = 0;

	while (!error && proto__next(&message, &field)) {
		if (field.tag == LIST_BINARY)
			error = reader__visit_binary(reader, field.bytes);
		else if (field.tag == LIST_BRANCH_STACKS)
			recording__warn(
				reader->recording, true,
				"its sampled branch stacks were left out; give the perf.data that they came from");
	}
	return !error && message.size ? -EBADMSG : error;
}

static int append_piece(void *context, const uint8_t *bytes, size_t size)
{
	byte_buffer *buffer = context;

	return array__append(buffer, bytes, size);
}

/* Unpacks @bytes into @unpacked, and points them there. */
static int reader__unpack(struct reader *reader, struct proto_bytes *bytes, byte_buffer *unpacked)
{
	int error;

	unpacked->nr = 0;
	error = zstd_stream__feed(&reader->stream, bytes->at, bytes->size, append_piece, unpacked);
	*bytes = (struct proto_bytes){ unpacked->items, unpacked->nr };
	return !error && (reader->stream.damage || reader->stream.in_frame) ? -EBADMSG : error;
}

static int reader__visit_messages(struct reader *reader, struct proto_bytes list)
{
	struct proto_bytes header, size, message;
	int error = 0;

	if (!proto__take(&list, HEADER_SIZE, &header))
		return -EBADMSG;
	if (load_le32(header.at + MAGIC_SIZE) != VERSION)
		return recording__fail(reader->recording, -ENOTSUP,
				       "it is a branch list of version %u, and only %d can be read",
				       load_le32(header.at + MAGIC_SIZE), VERSION);
	while (!error && list.size) {
		if (!proto__take(&list, sizeof(uint32_t), &size) ||
		    !proto__take(&list, load_le32(size.at), &message))
			return -EBADMSG;
		if (header.at[HEADER_SIZE - 1])
			error = reader__unpack(reader, &message, &reader->message);
		error = error ?: reader__visit_message(reader, message);
	}
	return error;
}

int branch_list__visit(struct cs_etm_recording *recording,
		       const struct branch_list_visitor *visitor)
{
	struct proto_bytes list = { recording->branch_list.bytes, recording->branch_list.size };
	struct reader reader = {
		.recording = recording,
		.visitor = visitor,
		.stream = { recording, "lists of branches", MAX_RATIO, .packed_size = list.size },
	};
	int error = 0;

	if (is_packed(list.at, list.size))
		error = reader__unpack(&reader, &list, &reader.whole);
	if (!error)
		error = starts_with(list.at, list.size, MAGIC) ?
				reader__visit_messages(&reader, list) :
				reader__visit_message(&reader, list);
	if (error == -EBADMSG)
		recording__warn(
			recording, true,
			"its branch list is cut short or damaged; reading what comes before");
	zstd_stream__exit(&reader.stream);
	array__free(&reader.whole);
	array__free(&reader.message);
	return error == -EBADMSG ? 0 : error;
}
