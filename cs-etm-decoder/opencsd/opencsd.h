/* SPDX-License-Identifier: GPL-2.0 */
/* The reference engine: OpenCSD, for the unframed bytes of one trace unit of any protocol. */
#ifndef CS_ETM_DECODER_OPENCSD_H
#define CS_ETM_DECODER_OPENCSD_H

#include <cs-etm/report.h>

#include "cs-etm-decoder/batch.h"
#include "cs-etm-decoder/code.h"

struct opencsd;

/* -EOPNOTSUPP for data trace. All else that OpenCSD cannot decode is a gap. */
int opencsd__new(const struct cs_etm_unit *unit, struct opencsd **result);
void opencsd__delete(struct opencsd *opencsd);

/* Forgets everything, and starts on new bytes whose code is in @code. */
void opencsd__reset(struct opencsd *opencsd, struct code_source *code);

/*
 * Appends to @out what the next @size bytes yield. Packets may straddle calls. With @last set, the
 * engine gives out all that it holds back. Damaged trace is a gap, not an error.
 */
int opencsd__decode(struct opencsd *opencsd, const uint8_t *bytes, size_t size, bool last,
		    struct batch *out);

#endif
