/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Trace that no perf recorded, as a session takes it: units, memory and buffers.
 *
 *   load.c ─┬▶ snapshot.c ──▶ snapshot-dumps.c, ini.c                   the .ini files say all
 *           ├▶ raw.c ──▶ diagnosis.c ──▶ guess.c ──▶ survey.c, fit.c    the trace must tell
 *           └▶ image.c ──▶ memory.c                                     the code, for both
 */
#ifndef CS_ETM_INPUT_CAPTURE_CAPTURE_H
#define CS_ETM_INPUT_CAPTURE_CAPTURE_H

#include <cs-etm/capture.h>

#include "cs-etm-input/capture/memory.h"

typedef ARRAY(struct cs_etm_unit_opts) unit_array;

struct capture {
	struct cs_etm_capture_opts opts; /* the caller's; valid only while it is opened */
	unit_array units;		 /* other sources too */
	struct memory memory;
	struct cs_etm_loader *own_loader;
	ARRAY(struct cs_etm_trace_opts) buffers;
};

/* Gives @recording an empty capture, of @format. */
int capture__new(struct cs_etm_recording *recording, enum cs_etm_format format);
void capture__delete(struct capture *capture);

/* The open_image of @session must be memory__open_image(), or one of the caller's own. */
int capture__fill_session(const struct capture *capture, struct cs_etm_session *session);

#endif
