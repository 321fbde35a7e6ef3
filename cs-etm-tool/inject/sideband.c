// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/inject/sideband.h"

#define WORD sizeof(uint64_t)

bool sideband__keeps(uint32_t type, bool strip)
{
	switch (type) {
	case PERF_RECORD_SAMPLE:
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return !strip;
	case PERF_RECORD_AUX:
	case PERF_RECORD_ITRACE_START:
	case PERF_RECORD_AUX_OUTPUT_HW_ID:
	case PERF_RECORD_ID_INDEX:
	case PERF_RECORD_AUXTRACE_INFO:
	case PERF_RECORD_AUXTRACE:
	case PERF_RECORD_FINISHED_ROUND: /* its promise does not cover the new samples */
		return false;
	default:
		/* Older readers stop at perf's later records, and no sample needs those. */
		return type <= PERF_RECORD_TIME_CONV;
	}
}

/* The ID to add to @record: first in a sample, and last in another. 0 if it needs none. */
static uint64_t missing_identifier(const struct cs_etm_record *record, const struct header *header)
{
	const struct cs_etm_event *event;
	const struct perf_event_attr *attr;

	if (!header->adds_identifiers || record->type >= PERF_RECORD_HEADER_ATTR)
		return 0;
	event = cs_etm_recording__event_of(header->recording, record->bytes) ?:
			cs_etm_recording__event(header->recording, 0);
	attr = event->attr;
	if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
		return 0;
	if (record->type != PERF_RECORD_SAMPLE && !attr->sample_id_all)
		return 0;
	return header->events[event->index].ids[0];
}

int sideband__copy(const struct cs_etm_record *record, bool strip, const struct header *header,
		   struct cs_etm_session *session)
{
	const struct perf_event_header *old = record->bytes;
	size_t body = record->size - sizeof(*old), size;
	uint64_t id, words[PERF_MAX_RECORD_SIZE / WORD + 1], *out = words;

	/* llvm-profgen takes a program's first mapping for its code. */
	if (is_data_mapping(old) && (strip || !header->has_data_addresses))
		return 0;
	/* The kernel's records end in their IDs, so an odd length is damage that padding cannot mend. */
	if (body % WORD && record->type < PERF_RECORD_HEADER_ATTR)
		return 0;
	id = missing_identifier(record, header);
	size = align_to_8(record->size) + (id ? WORD : 0);
	if (size > PERF_MAX_RECORD_SIZE)
		return 0;

	*out++ = perf_record_header(old->type, old->misc, size);
	if (id && record->type == PERF_RECORD_SAMPLE)
		*out++ = id;
	out[body / WORD] = 0;
	memcpy(out, old + 1, body);
	if (id && record->type != PERF_RECORD_SAMPLE)
		out[align_to_8(body) / WORD] = id;
	return cs_etm_session__write(session, words, size);
}

int sideband__note(const struct cs_etm_record *record, const struct header *header)
{
	const struct cs_etm_event *event =
		cs_etm_recording__event_of(header->recording, record->bytes);

	return cs_etm_events__note_record(header->synthesized, record->bytes,
					  event ? event->attr : NULL);
}

int sideband__separate(const struct cs_etm_sample *sample, const struct header *header,
		       struct cs_etm_session *session)
{
	const void *bytes;
	int error = cs_etm_events__separate(header->synthesized, sample, &bytes);

	if (bytes) {
		const struct perf_event_header *mapping = bytes;
		struct cs_etm_record record = { bytes, mapping->type, mapping->size, .aux_fd = -1 };

		error = error ?: sideband__copy(&record, false, header, session);
	}
	return error;
}
