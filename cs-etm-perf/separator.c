// SPDX-License-Identifier: GPL-2.0
/*
 * llvm-profgen mistakes a process's first branch stack for part of a call chain if a sample with
 * an empty stack comes just before it. As in cs-etm inject, a repeated mapping parts the two.
 */
#include "cs-etm-perf/module.h"

#include <linux/string.h>
#include <stdlib.h>
#include <string.h>

#include "util/evlist.h"
#include "util/evsel.h"
#include "util/intlist.h"
#include "util/synthetic-events.h"

int etm_module__note_mapping(struct etm_module *etm, const union perf_event *record)
{
	struct separator *separator = &etm->separator;

	if (!etm->synth.inject || !etm->opts.branch_depth ||
	    (record->header.type != PERF_RECORD_MMAP && record->header.type != PERF_RECORD_MMAP2) ||
	    (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
		return 0;
	free(separator->mapping);
	separator->mapping = NULL;
	/* perf inject --jit would take in a jitdump file again. */
	if (memmem(record, record->header.size, ".dump", sizeof(".dump")))
		return 0;
	separator->mapping = memdup(record, record->header.size);
	return separator->mapping ? 0 : -ENOMEM;
}

static int repeat_mapping(struct etm_module *etm, union perf_event *mapping, u64 time)
{
	struct evsel *evsel = evlist__event2evsel(etm->perf->evlist, mapping);
	struct perf_sample sample;
	int err;

	if (!evsel)
		return 0;
	err = evsel__parse_sample(evsel, mapping, &sample);
	if (!err && evsel->core.attr.sample_id_all) {
		/* Readers sort by time, so the copy needs the sample's. */
		sample.time = max(sample.time, time);
		perf_event__synthesize_id_sample((void *)mapping + mapping->header.size -
							 evsel__id_hdr_size(evsel),
						 evsel->core.attr.sample_type, &sample);
	}
	err = err ?: perf_session__deliver_synth_event(etm->perf, mapping, &sample);
	perf_sample__exit(&sample);
	return err;
}

int etm_module__separate(struct etm_module *etm, const struct cs_etm_sample *sample)
{
	struct separator *separator = &etm->separator;

	if (!separator->mapping)
		return 0;
	separator->needed |= !sample->nr_branches;
	if (!sample->nr_branches)
		return 0;
	separator->finished = separator->finished ?: intlist__new(NULL);
	if (!separator->finished)
		return -ENOMEM;
	if (intlist__has_entry(separator->finished, sample->pid))
		return 0;
	return intlist__add(separator->finished, sample->pid) ?:
		       separator->needed ? repeat_mapping(etm, separator->mapping, sample->time) :
					   0;
}

void etm_module__free_separator(struct etm_module *etm)
{
	free(etm->separator.mapping);
	intlist__delete(etm->separator.finished);
}
