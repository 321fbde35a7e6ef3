/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the fields of a protocol buffer, which need no schema to be told apart. */
#ifndef CS_ETM_INPUT_FOREIGN_PROTOBUF_H
#define CS_ETM_INPUT_FOREIGN_PROTOBUF_H

#include "cs-etm-base/base.h"

/* What is left of a message, or a string. */
struct proto_bytes {
	const uint8_t *at;
	size_t size;
};

struct proto_field {
	uint64_t tag;
	uint64_t number;	  /* 0 unless it is a varint */
	struct proto_bytes bytes; /* empty if it is one */
};

static inline bool proto__take(struct proto_bytes *from, uint64_t size, struct proto_bytes *taken)
{
	if (!from->at || size > from->size)
		return false;
	*taken = (struct proto_bytes){ from->at, size };
	from->at += size;
	from->size -= size;
	return true;
}

static inline bool proto__varint(struct proto_bytes *from, uint64_t *value)
{
	struct proto_bytes byte;

	*value = 0;
	for (unsigned int shift = 0; shift < 64 && proto__take(from, 1, &byte); shift += 7) {
		*value |= (uint64_t)(*byte.at & 0x7f) << shift;
		if (*byte.at < 0x80)
			return true;
	}
	return false;
}

/* Takes the next field of @message. False at its end, or at damage, which leaves it with a size. */
static inline bool proto__next(struct proto_bytes *message, struct proto_field *field)
{
	enum {
		VARINT = 0,
		FIXED_64 = 1,
		COUNTED = 2,
		FIXED_32 = 5
	};
	struct proto_bytes rest = *message;
	uint64_t key, size;
	bool whole = false;

	*field = (struct proto_field){ .bytes.at = rest.at };
	if (!proto__varint(&rest, &key) || !(key >> 3))
		return false;
	field->tag = key >> 3;
	if ((key & 7) == VARINT)
		whole = proto__varint(&rest, &field->number);
	else if ((key & 7) == COUNTED)
		whole = proto__varint(&rest, &size) && proto__take(&rest, size, &field->bytes);
	else if ((key & 7) == FIXED_64 || (key & 7) == FIXED_32)
		whole = proto__take(&rest, (key & 7) == FIXED_64 ? 8 : 4, &field->bytes);
	if (whole)
		*message = rest;
	return whole;
}

/* Fills @fields[tag] for the tags below @nr, with the last of each. False if @message is damaged. */
static inline bool proto__gather(struct proto_bytes message, struct proto_field *fields, size_t nr)
{
	struct proto_field field;

	for (size_t i = 0; i < nr; i++)
		fields[i] = (struct proto_field){ .bytes.at = message.at };
	while (proto__next(&message, &field))
		if (field.tag < nr)
			fields[field.tag] = field;
	return !message.size;
}

#endif
