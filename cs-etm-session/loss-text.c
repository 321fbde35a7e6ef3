// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/loss-text.h"

#include "cs-etm-base/base.h"

struct loss_text {
	const char *name, *description, *remedy;
};

/* clang-format off */
static const struct loss_text texts[] = {
	[CS_ETM_LOSS_NONE] = {
		"none",
		"trace stopped, as it does at a filter or a context switch",
		"Nothing was lost.",
	},
	[CS_ETM_LOSS_OVERFLOW] = {
		"overflow",
		"the trace unit overflowed",
		"Trace less: add an address filter, or turn off timestamps and cycle counts.",
	},
	[CS_ETM_LOSS_TRUNCATED] = {
		"truncated",
		"a trace buffer filled up",
		"Record with a bigger buffer (perf record -m,64M), or trace less with --filter.",
	},
	[CS_ETM_LOSS_COLLISION] = {
		"collision",
		"the sink stopped collecting while the CPU ran on",
		"Record with a bigger buffer (perf record -m,64M), so that it fills less often.",
	},
	[CS_ETM_LOSS_MISSING_DATA] = {
		"missing_data",
		"the file lacks trace that its records name",
		"If the file was cut short, copy it again; otherwise record with a bigger buffer.",
	},
	[CS_ETM_LOSS_MISSING_BINARY] = {
		"missing_binary",
		"the code of a binary was not found",
		"Copy the files from the traced machine and pass --symfs, or use `perf archive` there.",
	},
	[CS_ETM_LOSS_WRONG_BUILD_ID] = {
		"wrong_build_id",
		"only another build of a binary was found",
		"Put the build that was traced under --symfs, or use `perf archive` on the traced machine.",
	},
	[CS_ETM_LOSS_UNMAPPED] = {
		"unmapped",
		"code ran at an address that no known binary covers",
		"For kernel code record with --kcore.",
	},
	[CS_ETM_LOSS_GUEST] = {
		"guest",
		"a virtual machine ran code that is not known",
		"To leave guests out, record with the H modifier (-e cs_etm//H).",
	},
	[CS_ETM_LOSS_BAD_PACKET] = {
		"bad_packet",
		"the trace is damaged, or contradicts the code",
		"Check that the binaries are the ones that ran; for kernel code record with --kcore.",
	},
	[CS_ETM_LOSS_NO_SYNC] = {
		"no_sync",
		"trace came before the first sync point of its buffer",
		"A little is normal. Much means damage, or too small a buffer (perf record -m,64M).",
	},
	[CS_ETM_LOSS_UNKNOWN_SOURCE] = {
		"unknown_source",
		"trace came from a source that the recording does not describe",
		"Let nothing else trace into the sink, and record with a perf as new as the kernel.",
	},
	[CS_ETM_LOSS_UNTRACED_PATH] = {
		"untraced_path",
		"the trace leaves out a path: a Q element's, or the return from an unseen call",
		"Record without the return stack (retstack), and with Q elements off (TRCCONFIGR.QE).",
	},
	[CS_ETM_LOSS_ANONYMOUS_CODE] = {
		"anonymous_code",
		"code ran from memory that no file holds, as a JIT's does",
		"Have the runtime write a jitdump (node --perf-prof, python -X perf_jit, java "
		"-agentpath:libperf-jvmti.so), and keep jit-PID.dump in place or under --symfs.",
	},
	[CS_ETM_LOSS_UNREADABLE_BINARY] = {
		"unreadable_binary",
		"the file of a binary could not be read",
		"Make it readable, or put a copy under --symfs.",
	},
	[CS_ETM_LOSS_REPLACED_CODE] = {
		"replaced_code",
		"code was replaced too often in one buffer to tell which version ran",
		"Record per CPU, on a machine whose timestamps are on the kernel's clock.",
	},
	[CS_ETM_LOSS_PATCHED_CODE] = {
		"patched_code",
		"the kernel patches this code as it runs, and the trace does not tell how",
		"Record with --kcore.",
	},
};

/* Where advice about perf would be no use. */
static const struct {
	enum cs_etm_format format;
	enum cs_etm_loss_cause cause;
	const char *remedy;
} other_remedies[] = {
	{ CS_ETM_FORMAT_SIMPLEPERF, CS_ETM_LOSS_MISSING_BINARY,
	  "Copy the files from the device and pass --symfs." },
	{ CS_ETM_FORMAT_SIMPLEPERF, CS_ETM_LOSS_WRONG_BUILD_ID,
	  "Put the build that was traced under --symfs." },
	{ CS_ETM_FORMAT_SIMPLEPERF, CS_ETM_LOSS_TRUNCATED,
	  "Record with a bigger --aux-buffer-size, or trace less with --addr-filter." },
	{ CS_ETM_FORMAT_SIMPLEPERF, CS_ETM_LOSS_NO_SYNC,
	  "A little is normal. Much means damage, or too small an --aux-buffer-size." },
	{ CS_ETM_FORMAT_SIMPLEPERF, CS_ETM_LOSS_UNMAPPED,
	  "Code that no file holds, such as a JIT's, can be left out with --addr-filter." },
	{ CS_ETM_FORMAT_SNAPSHOT, CS_ETM_LOSS_MISSING_BINARY,
	  "Put the memory dump where the core's .ini file says that it is, or pass --image." },
	{ CS_ETM_FORMAT_SNAPSHOT, CS_ETM_LOSS_UNMAPPED,
	  "Pass the file that holds that code with --image FILE[@ADDRESS]." },
	{ CS_ETM_FORMAT_SNAPSHOT, CS_ETM_LOSS_BAD_PACKET,
	  "Check that the dumps hold the code that ran, and the .ini files the registers as set." },
	{ CS_ETM_FORMAT_SNAPSHOT, CS_ETM_LOSS_TRUNCATED,
	  "Capture with a bigger buffer, or trace less." },
	{ CS_ETM_FORMAT_SNAPSHOT, CS_ETM_LOSS_NO_SYNC,
	  "That is normal where a buffer wrapped; more frequent sync points lose less." },
	{ CS_ETM_FORMAT_SNAPSHOT, CS_ETM_LOSS_UNKNOWN_SOURCE,
	  "That is normal for STM and ITM; any other source needs its .ini file." },
	{ CS_ETM_FORMAT_RAW, CS_ETM_LOSS_MISSING_BINARY,
	  "Pass the file that holds that code with --image FILE[@ADDRESS]." },
	{ CS_ETM_FORMAT_RAW, CS_ETM_LOSS_UNMAPPED,
	  "Pass the file that holds that code with --image FILE[@ADDRESS]." },
	{ CS_ETM_FORMAT_RAW, CS_ETM_LOSS_BAD_PACKET,
	  "Check that --image is the build that ran, and --protocol and --register as the unit was set up." },
	{ CS_ETM_FORMAT_RAW, CS_ETM_LOSS_TRUNCATED,
	  "Capture with a bigger buffer, or trace less." },
	{ CS_ETM_FORMAT_RAW, CS_ETM_LOSS_NO_SYNC,
	  "That is normal where a buffer wrapped; more frequent sync points lose less." },
	{ CS_ETM_FORMAT_RAW, CS_ETM_LOSS_UNKNOWN_SOURCE,
	  "It holds no sync point, or is not of this --protocol; --register TRCTRACEIDR=ID decodes one unit alone." },
};
/* clang-format on */

void loss__describe(struct cs_etm_loss *loss, enum cs_etm_format format)
{
	static const struct loss_text unknown = { "unknown", "trace was lost", "" };
	const struct loss_text *text =
		loss->cause < ARRAY_SIZE(texts) ? &texts[loss->cause] : &unknown;

	loss->name = text->name;
	loss->description = text->description;
	loss->remedy = text->remedy;
	for (size_t i = 0; i < ARRAY_SIZE(other_remedies); i++)
		if (other_remedies[i].format == format && other_remedies[i].cause == loss->cause)
			loss->remedy = other_remedies[i].remedy;
}
