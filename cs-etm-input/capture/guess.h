/* SPDX-License-Identifier: GPL-2.0 */
/* Works out what a raw buffer does not say of itself: its framing, its sources, their registers. */
#ifndef CS_ETM_INPUT_CAPTURE_GUESS_H
#define CS_ETM_INPUT_CAPTURE_GUESS_H

#include "cs-etm-input/capture/capture.h"
#include "cs-etm-input/capture/fit.h"
#include "cs-etm-input/capture/raw-buffer.h"

/* What is known beforehand. */
struct givens {
	const struct raw_buffer *buffer;
	const struct memory *memory;
	struct cs_etm_capture_opts opts; /* with a protocol, a profile, and only its registers */
	unit_array described;		 /* by sysfs */
};

/* A zeroed one is empty. */
struct guess {
	enum cs_etm_framing framing;
	uint64_t start, end; /* of the trace, among the buffer's positions */
	unit_array units;    /* by trace ID; other sources too */
	/* Of a sample of each unit's trace: decoded, and only parsed. */
	struct outcome outcome, parsed;
	bool has_linux; /* among the images. The samples are decoded without its patches */
	size_t nr_units,
		nr_as_given; /* of instruction trace: all, and those of the given protocol */
	enum cs_etm_protocol other_protocol; /* that of the others */
};

/* Without a sync point in the buffer there are no units. Fails if it cannot be read. */
int guess__make(struct guess *guess, const struct givens *givens);
void guess__free(struct guess *guess);

#endif
