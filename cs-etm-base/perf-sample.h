/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The layout of a PERF_RECORD_SAMPLE, and of the trailer that ends the kernel's other records.
 * An event's attr says which fields are there; this file alone knows their order.
 */
#ifndef CS_ETM_BASE_PERF_SAMPLE_H
#define CS_ETM_BASE_PERF_SAMPLE_H

#include <cs-etm/sample.h>

#include "cs-etm-base/perf-format.h"

#define READ_FORMAT_LOST BIT(4) /* PERF_FORMAT_LOST, which older headers lack */

/* No HW_INDEX: it would mean nothing, and create_gcov refuses files that have it. */
#define OUR_BRANCH_SAMPLE_TYPE (PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_TYPE_SAVE)

/* At worst, a PERF_CONTEXT_* mark stands before each address. */
#define MAX_CALLCHAIN_WORDS (2 * (size_t)CS_ETM_MAX_CALLCHAIN)

/* Two dozen words is more than the other fields take. */
_Static_assert(CS_ETM_MAX_BRANCHES * sizeof(struct cs_etm_branch) +
			       (MAX_CALLCHAIN_WORDS + 24) * sizeof(uint64_t) <=
		       PERF_MAX_RECORD_SIZE,
	       "the largest sample that is encoded must fit in a record");

/* What a record does not say is -1 for a thread or a CPU, and otherwise 0. */
struct origin {
	uint64_t time, id, ip, period;
	int32_t pid, tid, cpu;
	uint32_t body_size; /* of the record, without its trailer */
};

/* @start is the offset of its count. One that is absent is empty, where it would be. */
struct sample_list {
	size_t start;
	const uint8_t *items;
	size_t nr;
};

struct parsed_sample {
	struct origin origin;
	struct sample_list callchain, branches;
};

static inline size_t perf_record_size(const void *record)
{
	return load_le16((const uint8_t *)record + offsetof(struct perf_event_header, size));
}

static inline uint64_t perf_word(uint32_t low, uint32_t high)
{
	return low | (uint64_t)high << 32;
}

/* The one-word fields of @record, as PERF_SAMPLE_* bits. @order gets their order, ended by 0. */
static inline uint64_t record_words(const struct perf_event_attr *attr, const void *record,
				    const uint64_t **order)
{
	static const uint64_t sample[] = {
		PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,
		PERF_SAMPLE_TID,	PERF_SAMPLE_TIME,
		PERF_SAMPLE_ADDR,	PERF_SAMPLE_ID,
		PERF_SAMPLE_STREAM_ID,	PERF_SAMPLE_CPU,
		PERF_SAMPLE_PERIOD,	0,
	};
	static const uint64_t trailer[] = {
		PERF_SAMPLE_TID,
		PERF_SAMPLE_TIME,
		PERF_SAMPLE_ID,
		PERF_SAMPLE_STREAM_ID,
		PERF_SAMPLE_CPU,
		PERF_SAMPLE_IDENTIFIER,
		0,
	};
	const uint64_t in_both = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
				 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;

	*order = load_le32(record) == PERF_RECORD_SAMPLE ? sample : trailer;
	if (*order == sample)
		return attr->sample_type &
		       (in_both | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD);
	return attr->sample_id_all ? attr->sample_type & in_both : 0;
}

/* Where those fields start in @record; 0 if it is too short for them. */
static inline size_t record_words_offset(const void *record, uint64_t words)
{
	size_t size = perf_record_size(record);
	size_t wanted = __builtin_popcountll(words) * sizeof(uint64_t);

	if (size < sizeof(struct perf_event_header) + wanted)
		return 0;
	return load_le32(record) == PERF_RECORD_SAMPLE ? sizeof(struct perf_event_header) :
							 size - wanted;
}

/* Where the one-word @field, such as PERF_SAMPLE_TIME, lies in @record; 0 if it is not there. */
static inline size_t record_field_offset(const struct perf_event_attr *attr, const void *record,
					 uint64_t field)
{
	const uint64_t *order;
	uint64_t words = record_words(attr, record, &order);
	size_t at = record_words_offset(record, words);

	if (!at || !(words & field))
		return 0;
	for (; *order != field; order++)
		at += words & *order ? sizeof(uint64_t) : 0;
	return at;
}

/* Where @record's sample ID lies, or 0. All events agree on this, so @attr may be any one's. */
static inline size_t record_id_offset(const struct perf_event_attr *attr, const void *record)
{
	struct perf_event_attr only_id;
	uint64_t others = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;

	if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
		return load_le32(record) == PERF_RECORD_SAMPLE || attr->sample_id_all ?
			       record_words_offset(record, PERF_SAMPLE_IDENTIFIER) :
			       0;
	/* Only the fields between the ID and its end of the record are the same in every event. */
	if (load_le32(record) != PERF_RECORD_SAMPLE)
		others = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	only_id.sample_id_all = attr->sample_id_all;
	only_id.sample_type = attr->sample_type & (PERF_SAMPLE_ID | others);
	return record_field_offset(&only_id, record, PERF_SAMPLE_ID);
}

/* Reads the one-word fields of a sample, or another record's trailer. False if it is too short. */
static inline bool origin__parse(struct origin *origin, const struct perf_event_attr *attr,
				 const void *record)
{
	const uint64_t *order;
	uint64_t words = record_words(attr, record, &order);
	size_t at = record_words_offset(record, words);

	*origin = (struct origin){ .pid = -1, .tid = -1, .cpu = -1 };
	origin->body_size = load_le32(record) == PERF_RECORD_SAMPLE ? perf_record_size(record) : at;
	for (; at && *order; order++) {
		uint64_t word;

		if (!(words & *order))
			continue;
		word = load_le64((const uint8_t *)record + at);
		at += sizeof(word);
		if (*order == PERF_SAMPLE_TID) {
			origin->pid = (int32_t)word;
			origin->tid = (int32_t)(word >> 32);
		} else if (*order == PERF_SAMPLE_TIME) {
			origin->time = word;
		} else if (*order == PERF_SAMPLE_CPU) {
			origin->cpu = (int32_t)word;
		} else if (*order == PERF_SAMPLE_IP) {
			origin->ip = word;
		} else if (*order == PERF_SAMPLE_PERIOD) {
			origin->period = word;
		} else if (*order & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) {
			origin->id = word;
		}
	}
	return at;
}

/* A read past the end gives 0, and sets @overrun. */
struct sample_reader {
	const uint8_t *record;
	size_t at, size;
	bool overrun;
};

static inline void sample_reader__skip(struct sample_reader *reader, uint64_t nr, size_t size)
{
	reader->overrun |= nr > (reader->size - reader->at) / size;
	reader->at += reader->overrun ? 0 : nr * size;
}

static inline uint64_t sample_reader__count(struct sample_reader *reader, size_t size)
{
	uint64_t count = 0;

	sample_reader__skip(reader, 1, size);
	if (!reader->overrun)
		memcpy(&count, reader->record + reader->at - size, size);
	return count;
}

static inline void sample_reader__skip_values(struct sample_reader *reader, uint64_t format)
{
	const uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	size_t words = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | READ_FORMAT_LOST));
	uint64_t nr = format & PERF_FORMAT_GROUP ? sample_reader__count(reader, sizeof(nr)) : 1;

	sample_reader__skip(reader, __builtin_popcountll(format & times), sizeof(uint64_t));
	sample_reader__skip(reader, nr, words * sizeof(uint64_t));
}

/* A count, @extra words, and the items. */
static inline struct sample_list sample_reader__list(struct sample_reader *reader, bool present,
						     size_t extra, size_t item_size)
{
	struct sample_list list = { .start = reader->at };

	if (present) {
		list.nr = sample_reader__count(reader, sizeof(uint64_t));
		sample_reader__skip(reader, extra, sizeof(uint64_t));
		list.items = reader->record + reader->at;
		sample_reader__skip(reader, list.nr, item_size);
	}
	return list;
}

/* Parses a PERF_RECORD_SAMPLE as far as its branch stack. False if it is too short. */
static inline bool sample__parse(struct parsed_sample *sample, const struct perf_event_attr *attr,
				 const void *record)
{
	struct sample_reader reader = { record, .size = perf_record_size(record) };
	uint64_t type = attr->sample_type;
	const uint64_t *order;

	if (!origin__parse(&sample->origin, attr, record))
		return false;
	sample_reader__skip(&reader, 1 + __builtin_popcountll(record_words(attr, record, &order)),
			    sizeof(uint64_t));
	if (type & PERF_SAMPLE_READ)
		sample_reader__skip_values(&reader, attr->read_format);
	sample->callchain =
		sample_reader__list(&reader, type & PERF_SAMPLE_CALLCHAIN, 0, sizeof(uint64_t));
	if (type & PERF_SAMPLE_RAW)
		sample_reader__skip(&reader, sample_reader__count(&reader, sizeof(uint32_t)), 1);
	sample->branches =
		sample_reader__list(&reader, type & PERF_SAMPLE_BRANCH_STACK,
				    !!(attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX),
				    sizeof(struct cs_etm_branch));
	return !reader.overrun;
}

/* Entry 0 is the newest. */
static inline struct cs_etm_branch sample__branch(const struct parsed_sample *sample, size_t index)
{
	struct cs_etm_branch branch;

	memcpy(&branch, sample->branches.items + index * sizeof(branch), sizeof(branch));
	return branch;
}

/* Writes a count, and that many items of @size bytes. Returns their end. */
static inline void *sample__put_list(void *out, const void *items, uint64_t nr, size_t size)
{
	out = mempcpy(out, &nr, sizeof(nr));
	return nr ? mempcpy(out, items, nr * size) : out;
}

/*
 * Writes @sample, and returns its size. @type has IDENTIFIER, IP, TID and PERIOD, and may have
 * TIME, ADDR, CPU, CALLCHAIN, BRANCH_STACK and TRANSACTION.
 */
static inline size_t sample__encode(uint64_t *record, uint64_t type, uint64_t id, uint64_t period,
				    const struct cs_etm_sample *sample)
{
	uint64_t *out = record + 1;
	size_t size;

	*out++ = id;
	*out++ = sample->ip;
	*out++ = perf_word(sample->pid, sample->tid);
	if (type & PERF_SAMPLE_TIME)
		*out++ = sample->time;
	if (type & PERF_SAMPLE_ADDR)
		*out++ = sample->addr;
	if (type & PERF_SAMPLE_CPU)
		*out++ = perf_word(sample->cpu, 0);
	*out++ = period;
	if (type & PERF_SAMPLE_CALLCHAIN)
		out = sample__put_list(out, sample->callchain,
				       min_u64(sample->nr_callchain, MAX_CALLCHAIN_WORDS),
				       sizeof(*sample->callchain));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		out = sample__put_list(out, sample->branches,
				       min_u64(sample->nr_branches, CS_ETM_MAX_BRANCHES),
				       sizeof(*sample->branches));
	if (type & PERF_SAMPLE_TRANSACTION)
		*out++ = sample->flags & CS_ETM_FLAG_TX_ABORT ? PERF_TXN_TRANSACTION : 0;
	size = (out - record) * sizeof(*out);
	record[0] = perf_record_header(PERF_RECORD_SAMPLE, sample->cpumode, size);
	return size;
}

/*
 * Copies a sample of @attr to @out, adding the lists in @fields from @stacks, as far as they fit.
 * Returns its size; 0 if it is too short, or has no room to grow.
 */
static inline size_t sample__add_stacks(void *out, const struct perf_event_attr *attr,
					const uint8_t *record, uint64_t fields,
					const struct cs_etm_sample *stacks)
{
	size_t size = perf_record_size(record), room, frames, branches;
	size_t least = size + __builtin_popcountll(fields) * sizeof(uint64_t);
	struct parsed_sample parsed;
	uint16_t new_size;
	uint8_t *end;

	if (!sample__parse(&parsed, attr, record) || least > PERF_MAX_RECORD_SIZE)
		return 0;
	room = PERF_MAX_RECORD_SIZE - least;
	frames = fields & PERF_SAMPLE_CALLCHAIN ? stacks->nr_callchain : 0;
	frames = min_u64(frames, room / sizeof(uint64_t));
	room -= frames * sizeof(uint64_t);
	branches = min_u64(stacks->nr_branches, room / sizeof(struct cs_etm_branch));

	end = mempcpy(out, record, parsed.callchain.start);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		end = sample__put_list(end, stacks->callchain, frames, sizeof(uint64_t));
	end = mempcpy(end, record + parsed.callchain.start,
		      parsed.branches.start - parsed.callchain.start);
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		end = sample__put_list(end, stacks->branches, branches, sizeof(*stacks->branches));
	end = mempcpy(end, record + parsed.branches.start, size - parsed.branches.start);
	new_size = end - (uint8_t *)out;
	memcpy((uint8_t *)out + offsetof(struct perf_event_header, size), &new_size,
	       sizeof(new_size));
	return new_size;
}

#endif
