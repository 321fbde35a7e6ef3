// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/inject/history.h"

#include "cs-etm-tool/inject/sideband.h"
#include "cs-etm-tool/message.h"

int history_writer__start(struct history_writer *history, struct decoding *decoding,
			  const struct cs_etm_session_opts *opts,
			  const struct cs_etm_itrace *itrace)
{
	struct cs_etm_session_opts ours = *opts;
	int error;

	if (!wants_history(itrace))
		return decoding__start(decoding, opts);
	ours.samples = CS_ETM_SAMPLE_HISTORY;
	ours.on_sample = NULL;
	ours.encode = NULL;
	ours.branch_depth = itrace->add_branches;
	ours.callchain_depth = itrace->add_callchain;
	ours.engine = decoding->options->engine;
	ours.jobs = decoding->options->jobs;
	history->record = malloc(CS_ETM_MAX_RECORD_SIZE);
	if (!history->record)
		return decoding__check(decoding, -ENOMEM);

	error = decoding__start(decoding, opts->samples ? opts : &ours);
	if (!error && opts->samples)
		error = decoding__check(decoding,
					cs_etm_recording__new_session(decoding->recording, &ours,
								      &history->second));
	history->session = history->second ?: decoding->session;
	return error;
}

int history_writer__write(struct history_writer *history, const struct cs_etm_record *record,
			  const struct header *header, struct cs_etm_session *output)
{
	const struct cs_etm_event *event =
		cs_etm_recording__event_of(header->recording, record->bytes);
	struct cs_etm_record extended = { history->record, record->type, .aux_fd = -1 };
	const struct cs_etm_sample *stacks;
	int found = cs_etm_session__history(history->session, record->bytes, &stacks);

	if (found < 0)
		return found;
	/* No reader could parse a sample of an unknown event either. */
	if (event)
		extended.size = cs_etm_itrace__extend_sample(
			&header->itrace, event->attr, record->bytes, stacks, history->record);
	if (!extended.size)
		return 0;
	history->nr_samples++;
	return sideband__separate(stacks, header, output) ?:
		       sideband__copy(&extended, false, header, output);
}

void history_writer__report(const struct history_writer *history)
{
	if (history->session)
		message_verbatim(cs_etm_session__history_summary(history->session));
}

void history_writer__exit(struct history_writer *history)
{
	cs_etm_session__delete(history->second);
	free(history->record);
	*history = (struct history_writer){};
}
