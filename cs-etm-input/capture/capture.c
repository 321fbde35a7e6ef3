// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/capture/capture.h"

int capture__new(struct cs_etm_recording *recording, enum cs_etm_format format)
{
	struct capture *capture = calloc(1, sizeof(*capture));

	if (!capture)
		return -ENOMEM;
	recording->capture = capture;
	recording->format = format;
	if (!recording->opts.loader && cs_etm_loader__new(&capture->own_loader))
		return -ENOMEM;
	recording->opts.loader = recording->opts.loader ?: capture->own_loader;
	capture->memory.loader = recording->opts.loader;
	capture->memory.recording = recording;
	return copy_opts(&capture->opts, sizeof(capture->opts), recording->opts.capture);
}

void capture__delete(struct capture *capture)
{
	if (!capture)
		return;
	array__free(&capture->units);
	array__free(&capture->buffers);
	memory__free(&capture->memory);
	cs_etm_loader__delete(capture->own_loader);
	free(capture);
}

int capture__fill_session(const struct capture *capture, struct cs_etm_session *session)
{
	int err = memory__map(&capture->memory, session, false);

	array_for_each(unit, &capture->units)
		err = err ?: cs_etm_session__add_unit(session, unit);
	array_for_each(buffer, &capture->buffers)
		err = err ?: cs_etm_session__add_trace(session, buffer);
	return err;
}
