// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/capture/load.h"

#include "cs-etm-input/capture/capture.h"
#include "cs-etm-input/capture/image.h"
#include "cs-etm-input/capture/perf-view.h"
#include "cs-etm-input/capture/raw.h"
#include "cs-etm-input/capture/snapshot.h"
#include "cs-etm-input/perf-data/spool.h"

static bool names_protocol(const struct cs_etm_capture_opts *opts)
{
	return opts->has_protocol || opts->nr_sysfs;
}

static bool describes_buffer(const struct cs_etm_capture_opts *opts)
{
	return names_protocol(opts) || opts->nr_registers || opts->wrap || opts->has_profile ||
	       opts->framing != CS_ETM_FRAMING_DETECT;
}

bool recording_opts__ask_for_raw(const struct cs_etm_recording_opts *opts)
{
	struct cs_etm_capture_opts capture;

	return !copy_opts(&capture, sizeof(capture), opts->capture) && names_protocol(&capture);
}

/* The kernel is an image like any other, but perf's users know it by another option. */
static int add_images(struct cs_etm_recording *recording)
{
	struct capture *capture = recording->capture;
	const struct cs_etm_image_file vmlinux = { .path = recording->opts.vmlinux };
	int err = 0;

	if (vmlinux.path && *vmlinux.path && recording->format == CS_ETM_FORMAT_RAW)
		err = memory__add_image(&capture->memory, &vmlinux, recording);
	for (size_t i = 0; i < capture->opts.nr_images && !err; i++)
		err = memory__add_image(&capture->memory, &capture->opts.images[i], recording);
	recording->opts.vmlinux = capture->memory.vmlinux;
	return err;
}

int capture__load_raw(struct cs_etm_recording *recording, int fd)
{
	int err = spool__take(recording, fd, NULL, &recording->file);
	const struct cs_etm_capture_opts *opts;

	err = err ?: capture__new(recording, CS_ETM_FORMAT_RAW);
	if (err)
		return err;
	opts = &recording->capture->opts;
	if (opts->protocol > CS_ETM_PROTOCOL_ETE || opts->profile > CS_ETM_PROFILE_M ||
	    opts->framing > CS_ETM_FRAMING_NONE)
		return recording__fail(recording, -EINVAL, "no such protocol, profile or framing");
	err = add_images(recording) ?: raw__load(recording);
	return err ?: perf_view__add(recording);
}

int capture__load_snapshot(struct cs_etm_recording *recording)
{
	int err = capture__new(recording, CS_ETM_FORMAT_SNAPSHOT);

	if (!err && describes_buffer(&recording->capture->opts))
		return recording__fail(recording, -EINVAL,
				       "it is a snapshot, whose .ini files describe its trace: of "
				       "the options for raw buffers it takes only --image");
	err = err ?: snapshot__load(recording);
	err = err ?: add_images(recording);
	return err ?: perf_view__add(recording);
}

int capture__refuse_opts(struct cs_etm_recording *recording)
{
	struct cs_etm_capture_opts opts;
	int err = copy_opts(&opts, sizeof(opts), recording->opts.capture);

	if (err || (!opts.nr_images && !describes_buffer(&opts)))
		return err;
	return recording__fail(
		recording, -EINVAL,
		"it names its own binaries and trace units, so --image and the "
		"options for raw buffers do not apply; --symfs says where its files are");
}
