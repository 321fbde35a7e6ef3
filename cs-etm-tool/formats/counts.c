// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/counts.h"

#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/format.h"

static int write_counts(struct format_job *job)
{
	int err = counts__write(job->profile, job->binary, job->out);

	if (err == -EFBIG)
		message("the counts exceed the format's 4 GiB; save one binary at a time with --binary");
	return err;
}

PROFILE_FORMAT(counts) = {
	.name = "counts",
	.summary = "everything, compactly, to merge or convert later",
	.source = FORMAT_ALL_BINARIES,
	.not_text = true,
	.write = write_counts,
};
