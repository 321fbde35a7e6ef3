// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/loss-text.h"

/* clang-format off */
static const struct {
	const char *name, *description;
} texts[NR_LOSS_CAUSES] = {
	[CS_ETM_LOSS_NONE] = { "none",
		"trace stopped, as it does at a filter or a context switch" },
	[CS_ETM_LOSS_OVERFLOW] = { "overflow",
		"the trace unit overflowed" },
	[CS_ETM_LOSS_TRUNCATED] = { "truncated",
		"a trace buffer filled up" },
	[CS_ETM_LOSS_COLLISION] = { "collision",
		"the sink stopped collecting while the CPU ran on" },
	[CS_ETM_LOSS_MISSING_DATA] = { "missing_data",
		"the file lacks trace that its records name" },
	[CS_ETM_LOSS_MISSING_BINARY] = { "missing_binary",
		"the code of a binary was not found" },
	[CS_ETM_LOSS_WRONG_BUILD_ID] = { "wrong_build_id",
		"only another build of a binary was found" },
	[CS_ETM_LOSS_UNMAPPED] = { "unmapped",
		"code ran at an address that no known binary covers" },
	[CS_ETM_LOSS_GUEST] = { "guest",
		"a virtual machine ran code that is not known" },
	[CS_ETM_LOSS_BAD_PACKET] = { "bad_packet",
		"the trace is damaged, or contradicts the code" },
	[CS_ETM_LOSS_NO_SYNC] = { "no_sync",
		"trace came before the first sync point of its buffer" },
	[CS_ETM_LOSS_UNKNOWN_SOURCE] = { "unknown_source",
		"trace came from a source that the recording does not describe" },
	[CS_ETM_LOSS_UNTRACED_PATH] = { "untraced_path",
		"the trace leaves out a path: a Q element's, or the return from an unseen call" },
	[CS_ETM_LOSS_ANONYMOUS_CODE] = { "anonymous_code",
		"code ran from memory that no file holds, as a JIT's does" },
	[CS_ETM_LOSS_UNREADABLE_BINARY] = { "unreadable_binary",
		"the file of a binary could not be read" },
	[CS_ETM_LOSS_REPLACED_CODE] = { "replaced_code",
		"code was replaced too often in one buffer to tell which version ran" },
	[CS_ETM_LOSS_PATCHED_CODE] = { "patched_code",
		"the kernel patches this code as it runs, and the trace does not tell how" },
	[CS_ETM_LOSS_UNSUPPORTED] = { "unsupported",
		"the OpenCSD in use cannot decode it" },
};
/* clang-format on */

void loss__describe(struct cs_etm_loss *loss)
{
	loss->name = texts[loss->cause].name;
	loss->description = texts[loss->cause].description;
}
