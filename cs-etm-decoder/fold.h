/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Trace of user space has a gap at every system call, after which the same thread most often runs on.
 * A reader that only counts instructions and keeps branches can take all that as one sequence.
 */
#ifndef CS_ETM_DECODER_FOLD_H
#define CS_ETM_DECODER_FOLD_H

#include "cs-etm-decoder/outline.h"

/*
 * Joins the sequences of an outlined @batch that only such a gap parts, and lists those gaps in place
 * of their packets. The batch starts in @context. Only views below @view_limit are joined in, and its
 * timestamps are of no use afterwards. Returns 0 or -ENOMEM.
 */
int batch__fold_gaps(struct batch *batch, struct context context, uint32_t view_limit);

#endif
