/* SPDX-License-Identifier: GPL-2.0 */
/* How a stream answers its queue. */
#ifndef CS_ETM_SESSION_SCHEDULE_STREAM_OPS_H
#define CS_ETM_SESSION_SCHEDULE_STREAM_OPS_H

#include "cs-etm-synth/queue.h"

extern const struct queue_ops stream_queue_ops;

#endif
