/* SPDX-License-Identifier: GPL-2.0 */
/* Lists the packets in the bytes of one AUX record, in OpenCSD's words. */
#ifndef CS_ETM_DECODER_DUMP_H
#define CS_ETM_DECODER_DUMP_H

#include <cs-etm/dump.h>
#include <cs-etm/report.h>

#include "cs-etm-decoder/frames.h"

struct dump_source {
	enum framing framing; /* not FRAMING_UNKNOWN */
	/* The unit behind each trace ID that is to be listed. Unframed bytes have only one. */
	const struct cs_etm_unit *units[NR_TRACE_IDS];
	uint64_t offset; /* of the first byte, in the AUX ring */
};

struct dump;

/* @source and @opts must outlive it. */
int dump__new(const struct dump_source *source, const struct cs_etm_dump_opts *opts,
	      struct dump **result);
void dump__delete(struct dump *dump);

/*
 * Lists the packets that end in the next @size bytes, less any last part of a frame. Returns 0,
 * -ENOMEM, or what the callback stopped it with.
 */
int dump__feed(struct dump *dump, const uint8_t *bytes, size_t size);

/* As perf's headings have it. */
const char *protocol__dump_name(enum cs_etm_protocol protocol);

#endif
