/* SPDX-License-Identifier: GPL-2.0 */
/* How a stream answers its queue, and a pipeline its synthesizer. */
#ifndef CS_ETM_SESSION_SCHEDULE_STREAM_OPS_H
#define CS_ETM_SESSION_SCHEDULE_STREAM_OPS_H

#include "cs-etm-synth/queue.h"

extern const struct queue_ops stream_queue_ops;
extern const struct synth_ops pipeline_synth_ops;

#endif
