// SPDX-License-Identifier: GPL-2.0
/* The perf events that stand for samples, and the samples' records. */
#include <cs-etm/events.h>

#include "cs-etm-input/perf-data/separator.h"

#define ITRACE_ERROR 1	 /* the type of a PERF_RECORD_AUXTRACE_ERROR */
#define ERROR_HAS_TIME 1 /* and its format */

static const struct kind {
	enum cs_etm_sample_type type;
	const char *name;
	uint64_t config, fields;
	bool periodic; /* it has the session's period, and stacks */
} kinds[] = {
	{ CS_ETM_SAMPLE_BRANCH, "branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS, PERF_SAMPLE_ADDR,
	  false },
	{ CS_ETM_SAMPLE_INSTRUCTIONS, "instructions", PERF_COUNT_HW_INSTRUCTIONS, 0, true },
	{ CS_ETM_SAMPLE_CYCLES, "cycles", PERF_COUNT_HW_CPU_CYCLES, 0, true },
	{ CS_ETM_SAMPLE_TRANSACTION, "transactions", PERF_COUNT_HW_INSTRUCTIONS,
	  PERF_SAMPLE_TRANSACTION, false },
};

struct event {
	struct cs_etm_synth_event public;
	struct perf_event_attr attr;
	bool periodic;
};

struct cs_etm_events {
	struct event events[ARRAY_SIZE(kinds)];
	size_t nr;
	struct separator separator;
};

static struct perf_event_attr make_attr(const struct kind *kind,
					const struct perf_event_attr *trace,
					const struct cs_etm_session_opts *session, bool timed)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = PERF_ATTR_SIZE_VER7,
		.config = kind->config,
		.sample_period = kind->periodic && session->period ? session->period : 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_PERIOD | kind->fields | (timed ? PERF_SAMPLE_TIME : 0) |
			       (trace->sample_type & (PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)),
		.read_format = trace->read_format,
		.exclude_user = trace->exclude_user,
		.exclude_kernel = trace->exclude_kernel,
		.exclude_hv = trace->exclude_hv,
		.exclude_host = trace->exclude_host,
		.exclude_guest = trace->exclude_guest,
		.sample_id_all = trace->sample_id_all,
	};

	if (kind->periodic && session->callchain_depth)
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (kind->periodic && session->branch_depth) {
		attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr.branch_sample_type = OUR_BRANCH_SAMPLE_TYPE;
	}
	return attr;
}

int cs_etm_events__new(const struct cs_etm_events_opts *opts, struct cs_etm_events **events)
{
	struct cs_etm_session_opts session;
	struct perf_event_attr trace = {};
	struct cs_etm_events_opts ours;
	int error = copy_opts(&ours, sizeof(ours), opts) ?:
			    copy_opts(&session, sizeof(session), ours.session);

	*events = NULL;
	if (error || !ours.trace_attr)
		return error ?: -EINVAL;
	*events = calloc(1, sizeof(**events));
	if (!*events)
		return -ENOMEM;
	memcpy(&trace, ours.trace_attr, min_u64(ours.trace_attr_size, sizeof(trace)));

	for (const struct kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		struct event *event = &(*events)->events[(*events)->nr];

		if (!(session.samples & kind->type))
			continue;
		event->attr = make_attr(kind, &trace, &session, ours.timed);
		event->periodic = kind->periodic;
		event->public = (struct cs_etm_synth_event){
			.type = kind->type,
			.name = kind->name,
			.id = ours.first_id + (*events)->nr++,
			.attr = &event->attr,
			.attr_size = event->attr.size,
		};
	}
	return 0;
}

void cs_etm_events__delete(struct cs_etm_events *events)
{
	if (events)
		separator__free(&events->separator);
	free(events);
}

const struct cs_etm_synth_event *cs_etm_events__event(const struct cs_etm_events *events,
						      size_t index)
{
	return index < events->nr ? &events->events[index].public : NULL;
}

/* perf has room for 63 characters. */
static const char *loss_message(unsigned int cause)
{
	static const char *const messages[] = {
		[CS_ETM_LOSS_OVERFLOW] = "Trace unit overflowed",
		[CS_ETM_LOSS_TRUNCATED] = "Trace buffer filled or wrapped",
		[CS_ETM_LOSS_COLLISION] = "Trace buffer collided",
		[CS_ETM_LOSS_MISSING_DATA] = "Trace data is not in the file",
		[CS_ETM_LOSS_MISSING_BINARY] = "Binary not found",
		[CS_ETM_LOSS_WRONG_BUILD_ID] = "Binary has the wrong build ID",
		[CS_ETM_LOSS_UNMAPPED] = "Address is in no mapping",
		[CS_ETM_LOSS_GUEST] = "Guest code is not known",
		[CS_ETM_LOSS_BAD_PACKET] = "Bad packet",
		[CS_ETM_LOSS_NO_SYNC] = "Trace before the first sync point",
		[CS_ETM_LOSS_UNKNOWN_SOURCE] = "Unknown trace ID",
		[CS_ETM_LOSS_UNTRACED_PATH] = "Instructions counted without their path",
	};

	return cause < ARRAY_SIZE(messages) && messages[cause] ? messages[cause] : "Trace was lost";
}

static size_t encode_loss(const struct cs_etm_sample *sample, uint64_t *record)
{
	const char *message = loss_message(sample->loss);
	size_t words = strlen(message) / sizeof(*record) + 1;
	uint64_t *out = record + 1;

	*out++ = perf_word(ITRACE_ERROR, sample->loss);
	*out++ = perf_word(sample->cpu, sample->pid);
	*out++ = perf_word(sample->tid, ERROR_HAS_TIME);
	*out++ = sample->ip;
	*out++ = sample->time;
	out[words - 1] = 0;
	memcpy(out, message, strlen(message) + 1);
	words += out - record;
	record[0] = perf_record_header(PERF_RECORD_AUXTRACE_ERROR, 0, words * sizeof(*record));
	return words * sizeof(*record);
}

size_t cs_etm_events__encode(const struct cs_etm_events *events, const struct cs_etm_sample *sample,
			     void *record)
{
	for (const struct event *event = events->events; event < events->events + events->nr;
	     event++)
		if (event->public.type == sample->type)
			return sample__encode(record, event->attr.sample_type, event->public.id,
					      event->periodic ? sample->period : 1, sample);
	return sample->type == CS_ETM_SAMPLE_LOSS ? encode_loss(sample, record) : 0;
}

int cs_etm_events__note_record(struct cs_etm_events *events, const void *record, const void *attr)
{
	return separator__note_record(&events->separator, record, attr);
}

int cs_etm_events__separate(struct cs_etm_events *events, const struct cs_etm_sample *sample,
			    const void **record)
{
	return separator__note_sample(&events->separator, sample, record);
}
