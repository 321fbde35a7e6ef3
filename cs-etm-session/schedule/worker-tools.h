/* SPDX-License-Identifier: GPL-2.0 */
/* What a thread needs to decode. */
#ifndef CS_ETM_SESSION_SCHEDULE_WORKER_TOOLS_H
#define CS_ETM_SESSION_SCHEDULE_WORKER_TOOLS_H

#include "cs-etm-decoder/engine.h"
#include "cs-etm-decoder/step-store.h"
#include "cs-etm-session/machine/source.h"
#include "cs-etm-synth/calls/digest.h"
#include "cs-etm-synth/counts.h"

/* It is zeroed but for the first five. */
struct worker_tools {
	const struct machine *machine;
	const struct cs_etm_session_opts *opts; /* its skips are not for workers to read */
	bool may_open, folds_gaps;
	struct step_pool *pool;
	struct step_cache *cache;
	struct counts counts;
	struct digester digester;
	struct function_finder finder;
	struct deframer deframer;
	byte_array frames;
};

struct engine_setup worker_tools__engine_setup(const struct worker_tools *tools,
					       struct source *source);

/* The worker's cache, or a new one if that is full. NULL if memory ran out. */
struct step_cache *worker_tools__cache(struct worker_tools *tools);

/* These do for the synthesizer what any thread can. They return 0 or a negative errno. */
int worker_tools__prepare_batch(struct worker_tools *tools, struct batch *batch);
int worker_tools__prepare_draft(struct worker_tools *tools, struct draft *draft);

/* As function_finder.locate, for the finder of a worker. */
int worker_tools__locate_functions(struct function_finder *finder, uint32_t view, uint64_t address,
				   struct mapped_functions *mapped);

void worker_tools__forget_code(struct worker_tools *tools);
void worker_tools__free(struct worker_tools *tools);

#endif
