// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/stack-sample.h"

#include "cs-etm-base/base.h"

/* PERF_FORMAT_LOST, which older headers lack. */
#define READ_FORMAT_LOST BIT(4)

#define WORD sizeof(uint64_t)

/* A read past the end gives NULL or 0, and sets @overrun. */
struct fields {
	const uint8_t *at;
	size_t left;
	bool overrun;
};

static const uint8_t *take(struct fields *fields, uint64_t nr, size_t size)
{
	const uint8_t *start = fields->at;

	fields->overrun |= nr > fields->left / size;
	if (fields->overrun)
		return NULL;
	fields->at += nr * size;
	fields->left -= nr * size;
	return start;
}

static uint64_t take_u64(struct fields *fields)
{
	const uint8_t *bytes = take(fields, 1, sizeof(uint64_t));

	return bytes ? load_le64(bytes) : 0;
}

static uint32_t take_u32(struct fields *fields)
{
	const uint8_t *bytes = take(fields, 1, sizeof(uint32_t));

	return bytes ? load_le32(bytes) : 0;
}

static void skip_word_per_bit(struct fields *fields, uint64_t bits)
{
	take(fields, __builtin_popcountll(bits), WORD);
}

static void skip_counter_values(struct fields *fields, uint64_t format)
{
	size_t words = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | READ_FORMAT_LOST));
	uint64_t nr = format & PERF_FORMAT_GROUP ? take_u64(fields) : 1;

	skip_word_per_bit(
		fields, format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	take(fields, nr, words * WORD);
}

bool stack_sample__parse(struct stack_sample *sample, const struct perf_event_attr *attr,
			 const void *record, size_t size)
{
	struct fields fields = { .at = record, .left = size };
	uint64_t type = attr->sample_type;

	*sample = (struct stack_sample){ .pid = -1, .tid = -1 };
	take(&fields, 1, sizeof(struct perf_event_header));
	skip_word_per_bit(&fields, type & PERF_SAMPLE_IDENTIFIER);
	if (type & PERF_SAMPLE_IP)
		sample->ip = take_u64(&fields);
	if (type & PERF_SAMPLE_TID) {
		sample->pid = (int32_t)take_u32(&fields);
		sample->tid = (int32_t)take_u32(&fields);
	}
	skip_word_per_bit(&fields, type & (PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
					   PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	if (type & PERF_SAMPLE_PERIOD)
		sample->period = take_u64(&fields);
	if (type & PERF_SAMPLE_READ)
		skip_counter_values(&fields, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		take(&fields, take_u64(&fields), WORD);
	if (type & PERF_SAMPLE_RAW)
		take(&fields, take_u32(&fields), 1);

	sample->nr = take_u64(&fields);
	skip_word_per_bit(&fields, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	sample->entries = take(&fields, sample->nr, sizeof(struct cs_etm_branch));
	return !fields.overrun;
}

struct cs_etm_branch stack_sample__entry(const struct stack_sample *sample, size_t index)
{
	const uint8_t *entry = sample->entries + index * sizeof(struct cs_etm_branch);

	return (struct cs_etm_branch){ load_le64(entry), load_le64(entry + WORD),
				       load_le64(entry + 2 * WORD) };
}
