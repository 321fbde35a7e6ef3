/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the perf module share. They are compiled by perf's build, with its headers. */
#ifndef CS_ETM_PERF_MODULE_H
#define CS_ETM_PERF_MODULE_H

#include <errno.h>
#include <linux/kernel.h>

#include "util/auxtrace.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/sample.h"
#include "util/session.h"

#include <cs-etm/events.h>
#include <cs-etm/finder.h>
#include <cs-etm/recording.h>

#ifndef HAVE_SAMPLE_INIT
#define perf_sample__exit(sample) ((void)(sample))
#endif

/* For --itrace=L and G. */
struct etm_history {
	struct cs_etm_itrace itrace;
	struct cs_etm_session *session; /* NULL without them. It may be the module's own */
	struct intlist *twins; /* by evsel index: the event whose samples have the stacks */
	struct branch_stack *branches;
	struct ip_callchain *callchain;
};

/* Keeps our sample IDs clear of the kernel's, as every auxtrace module does. */
#define ID_OFFSET 1000000000

struct etm_module {
	struct auxtrace auxtrace;
	struct perf_session *perf;
	uint32_t pmu_type;

	struct itrace_synth_opts synth;
	struct cs_etm_session_opts opts;

	struct cs_etm_recording *recording; /* only its records: perf has read the rest */
	struct cs_etm_session *session;
	struct cs_etm_loader *loader;
	struct cs_etm_finder *finder; /* made when the first binary is needed */
	struct intlist *jitdumps;     /* a dso for each, by the index of its binary */
	struct cs_etm_events *events;
	struct etm_history history;
	struct evsel *evsels[8];  /* by the bit number of the sample type */
	union perf_event *record; /* CS_ETM_MAX_RECORD_SIZE bytes, for the sample in hand */
	const char *why;	  /* of the error in hand, if the module itself found it */
	bool perf_failed;	  /* the error in hand is perf's, not the session's */
};

/* Sets @synth and @opts from --itrace and perf's config. Says what is wrong. */
int etm_module__configure(struct etm_module *etm);

/*
 * Adds the whole recording to @session, ahead of perf, which has just read @info. perf then
 * reads on as if nothing had happened.
 */
int etm_module__look_ahead(struct etm_module *etm, const union perf_event *info,
			   struct cs_etm_session *session);

/* Moves perf's piped input on by @size bytes. Only valid after looking ahead. */
int etm_module__skip_payload(struct etm_module *etm, u64 size);

/* A cs_etm_open_image_fn. */
int etm_module__open_image(void *context, const struct cs_etm_binary *binary,
			   struct cs_etm_image *image);

/* Fails, and says why, if a binary changed while in use or could not be opened. */
int etm_module__check_images(struct etm_module *etm);
void etm_module__free_images(struct etm_module *etm);

/* Puts the JIT code that @sample lies in among perf's maps, so that the tools can name it. */
int etm_module__map_jit_code(struct etm_module *etm, const struct cs_etm_sample *sample);
void etm_module__free_jitdumps(struct etm_module *etm);

/* Tells perf of the events whose samples etm_module__deliver() gives it. */
int etm_module__add_events(struct etm_module *etm);

/* Notes a record that perf is about to inject. */
int etm_module__note_record(struct etm_module *etm, union perf_event *record);

/* Injects a repeated mapping, if @sample needs one before it. */
int etm_module__separate(struct etm_module *etm, const struct cs_etm_sample *sample);

/* Makes and fills the module's session, and one for L and G if they need their own. */
int etm_module__new_sessions(struct etm_module *etm, const union perf_event *info);

/* Gives a recorded sample its stacks. Returns 1 if a copy with them was injected in its place. */
int etm_module__add_history(struct etm_module *etm, union perf_event *record,
			    struct perf_sample *sample);
void etm_module__free_history(struct etm_module *etm);

/* A cs_etm_sample_fn. Returns -EINTR once perf has been interrupted. */
int etm_module__deliver(void *context, const struct cs_etm_sample *sample);

#endif
