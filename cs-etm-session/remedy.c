// SPDX-License-Identifier: GPL-2.0
/* tests/e2e/test_remedies.py follows each of these, and fails on one that it does not. */
#include "cs-etm-session/remedy.h"

#include "cs-etm-base/base.h"

#define BY_NO_KERNEL (BY_SNAPSHOT | BY_RAW_BUFFER)

struct remedy {
	unsigned int trouble;
	uint32_t any, none; /* it needs one of @any, if that has some, and none of @none */
	const char *text;
};

/* The first that fits is given. */
/* clang-format off */
static const struct remedy remedies[] = {
	{ CS_ETM_LOSS_NONE, 0, 0,
	  "Nothing was lost." },

	{ CS_ETM_LOSS_OVERFLOW, WITH_CYCLE_COUNTS, 0,
	  "Trace less: turn off cycle counts, or add an address filter." },
	{ CS_ETM_LOSS_OVERFLOW, 0, 0,
	  "Trace less: add an address filter, or narrow it." },

	{ CS_ETM_LOSS_TRUNCATED, BY_NO_KERNEL, 0,
	  "Capture with a bigger buffer, or trace less." },
	{ CS_ETM_LOSS_TRUNCATED, BY_SIMPLEPERF, 0,
	  "Record with a bigger --aux-buffer-size, or trace less with --addr-filter." },
	{ CS_ETM_LOSS_TRUNCATED, 0, 0,
	  "Record with a bigger trace buffer (perf record -m,SIZE), or trace less with --filter." },

	{ CS_ETM_LOSS_COLLISION, BY_SIMPLEPERF, 0,
	  "Record with a bigger --aux-buffer-size, so that it fills less often." },
	{ CS_ETM_LOSS_COLLISION, 0, 0,
	  "Record with a bigger trace buffer (perf record -m,SIZE), so that it fills less often." },

	{ CS_ETM_LOSS_MISSING_DATA, 0, 0,
	  "If the file was cut short, copy it again; otherwise record with a bigger buffer." },

	{ CS_ETM_LOSS_MISSING_BINARY, BY_SNAPSHOT, 0,
	  "Put the memory dump where the core's .ini file says that it is, or pass --image." },
	{ CS_ETM_LOSS_MISSING_BINARY, BY_RAW_BUFFER, 0,
	  "Pass the file that holds that code with --image FILE[@ADDRESS]." },
	{ CS_ETM_LOSS_MISSING_BINARY, IN_VDSO, WITH_SYMFS | WITH_VMLINUX,
	  "Pass the traced kernel with --vmlinux, or copy its vdso as the guide shows and pass --symfs." },
	{ CS_ETM_LOSS_MISSING_BINARY, IN_VDSO, 0,
	  "Copy the traced machine's vdso, as the guide shows." },
	{ CS_ETM_LOSS_MISSING_BINARY, IN_MODULE, WITH_KCORE | BY_SIMPLEPERF,
	  "Record with --kcore, or copy the module's file from the traced machine." },
	{ CS_ETM_LOSS_MISSING_BINARY, IN_MODULE, BY_SIMPLEPERF,
	  "perf copies the kernel first: load modules and BPF programs before you record." },
	{ CS_ETM_LOSS_MISSING_BINARY, IN_KERNEL, WITH_VMLINUX | IN_MODULE,
	  "Pass the kernel that ran, its vmlinux or its /boot/vmlinuz, with --vmlinux." },
	{ CS_ETM_LOSS_MISSING_BINARY, IN_KERNEL, IN_MODULE,
	  "The kernel that you named does not have that code: name the one that ran." },
	{ CS_ETM_LOSS_MISSING_BINARY, WITH_SYMFS, 0,
	  "Copy the files from the traced machine into your copy of its root, at the same paths." },
	{ CS_ETM_LOSS_MISSING_BINARY, IN_KNOWN_BUILD, BY_SIMPLEPERF,
	  "Copy the files from the traced machine and pass --symfs, or use `perf archive` there." },
	{ CS_ETM_LOSS_MISSING_BINARY, 0, 0,
	  "Copy the files from the traced machine and pass --symfs." },

	{ CS_ETM_LOSS_WRONG_BUILD_ID, IN_VDSO, 0,
	  "Copy the traced machine's vdso, as the guide shows." },
	{ CS_ETM_LOSS_WRONG_BUILD_ID, IN_KERNEL, WITH_VMLINUX | IN_MODULE,
	  "Pass the kernel that ran, its vmlinux or its /boot/vmlinuz, with --vmlinux." },
	{ CS_ETM_LOSS_WRONG_BUILD_ID, WITH_SYMFS | IN_KERNEL | BY_NO_KERNEL, 0,
	  "Replace that file with the build that was traced." },
	{ CS_ETM_LOSS_WRONG_BUILD_ID, 0, 0,
	  "Copy the build that was traced, and pass --symfs." },

	{ CS_ETM_LOSS_UNMAPPED, BY_NO_KERNEL, 0,
	  "Pass the file that holds that code with --image FILE[@ADDRESS]." },
	{ CS_ETM_LOSS_UNMAPPED, BY_SIMPLEPERF, 0,
	  "Code that no file holds can be left out with --addr-filter." },
	{ CS_ETM_LOSS_UNMAPPED, WITH_DROPPED_RECORDS, 0,
	  "Record with a bigger data buffer (perf record -m SIZE)." },
	{ CS_ETM_LOSS_UNMAPPED, IN_KERNEL, WITH_KCORE,
	  "Record as root with --kcore, so that perf sees all of the kernel's code." },
	{ CS_ETM_LOSS_UNMAPPED, IN_KERNEL, 0,
	  "Nothing records the code of a seccomp filter or a kprobe: run without them if you can." },
	{ CS_ETM_LOSS_UNMAPPED, 0, 0,
	  "Start the program under perf record, so that each of its mappings is recorded." },

	/* The H modifier does nothing on Linux 6.12. */
	{ CS_ETM_LOSS_GUEST, 0, 0,
	  "The host's own trace is whole. To be rid of this, record only CPUs that run no guest." },

	{ CS_ETM_LOSS_BAD_PACKET, BY_SNAPSHOT, 0,
	  "Check that the dumps hold the code that ran, and the .ini files the registers as set." },
	{ CS_ETM_LOSS_BAD_PACKET, BY_RAW_BUFFER, 0,
	  "Check that --image is the build that ran, and --protocol and --register as the unit was set up." },
	{ CS_ETM_LOSS_BAD_PACKET, IN_KERNEL, WITH_KCORE | BY_SIMPLEPERF,
	  "Record with --kcore, which has the kernel's patches to itself." },
	{ CS_ETM_LOSS_BAD_PACKET, IN_KERNEL, WITH_VMLINUX,
	  "Pass --vmlinux, which says where the kernel patches itself as it runs." },
	{ CS_ETM_LOSS_BAD_PACKET, IN_CODE, 0,
	  "Record while no debugger, probe or tracer changes that code." },
	{ CS_ETM_LOSS_BAD_PACKET, 0, 0,
	  "If the file was damaged on its way, copy it again; otherwise record again." },

	{ CS_ETM_LOSS_NO_SYNC, BY_NO_KERNEL, 0,
	  "That is normal where a buffer wrapped; more frequent sync points lose less." },
	{ CS_ETM_LOSS_NO_SYNC, BY_SIMPLEPERF, 0,
	  "A little is normal. Much means damage, or too small an --aux-buffer-size." },
	{ CS_ETM_LOSS_NO_SYNC, 0, 0,
	  "A little is normal. Much means damage, or too small a buffer (perf record -m,SIZE)." },

	{ CS_ETM_LOSS_UNKNOWN_SOURCE, BY_SNAPSHOT, 0,
	  "Add the .ini file of the source that has that trace ID." },
	{ CS_ETM_LOSS_UNKNOWN_SOURCE, BY_RAW_BUFFER, 0,
	  "It holds no sync point, or is not of this --protocol; --register TRCTRACEIDR=ID decodes one unit alone." },
	{ CS_ETM_LOSS_UNKNOWN_SOURCE, 0, 0,
	  "Let nothing else trace into the sink, and record with a perf as new as the kernel." },

	{ CS_ETM_LOSS_UNTRACED_PATH, WITH_RETURN_STACK, 0,
	  "Record with the return stack off (retstack, TRCCONFIGR.RS)." },
	{ CS_ETM_LOSS_UNTRACED_PATH, 0, 0,
	  "Record with Q elements off (TRCCONFIGR.QE)." },

	{ CS_ETM_LOSS_ANONYMOUS_CODE, WITH_JITDUMP, 0,
	  "No dump has that code: let every runtime write one, and copy it after the runtime has exited." },
	{ CS_ETM_LOSS_ANONYMOUS_CODE, 0, 0,
	  "Have the runtime write a jitdump (node --perf-prof, python -X perf_jit, java "
	  "-agentpath:libperf-jvmti.so), and keep jit-PID.dump with the program's other files." },

	{ CS_ETM_LOSS_UNREADABLE_BINARY, 0, 0,
	  "Make it readable, or use a copy that is." },

	{ CS_ETM_LOSS_REPLACED_CODE, WITH_KERNEL_CLOCK, WITH_TIMESTAMPS,
	  "Record with timestamps (-e cs_etm/timestamp/)." },
	{ CS_ETM_LOSS_REPLACED_CODE, 0, 0,
	  "Start recording once the code has settled (perf record -D MS)." },

	{ CS_ETM_LOSS_PATCHED_CODE, 0, WITH_KCORE | BY_SIMPLEPERF | BY_NO_KERNEL,
	  "Record with --kcore, which has the kernel's patches to itself." },
	{ CS_ETM_LOSS_PATCHED_CODE, 0, 0,
	  "Record while no debugger, probe or tracer changes that code." },

	{ CS_ETM_LOSS_UNSUPPORTED, 0, 0,
	  "Use the native engine, the default, which decodes all of ETMv4 and ETE." },

	{ TROUBLE_CHANGED_CODE, WITH_KERNEL_CLOCK, WITH_TIMESTAMPS,
	  "Record with timestamps (-e cs_etm/timestamp/)." },
	{ TROUBLE_CHANGED_CODE, 0, 0,
	  "Start recording once the code has settled (perf record -D MS)." },

	{ TROUBLE_GUESSED_THREADS, BY_SIMPLEPERF, 0,
	  "Record one thread (simpleperf record -t TID --no-inherit)." },
	{ TROUBLE_GUESSED_THREADS, 0, WITH_THREAD_IDS,
	  "Record with thread IDs (-e cs_etm/contextid/)." },
	{ TROUBLE_GUESSED_THREADS, 0, WITH_SWITCHES,
	  "Record with --switch-events." },
	{ TROUBLE_GUESSED_THREADS, WITH_KERNEL_CLOCK, WITH_TIMESTAMPS,
	  "Record with timestamps (-e cs_etm/timestamp/)." },
	{ TROUBLE_GUESSED_THREADS, 0, 0,
	  "Record with --per-thread: there are no IDs in a container, or without CONFIG_PID_IN_CONTEXTIDR." },

	{ TROUBLE_LATE_TRACE, 0, 0,
	  "Record to a file, which is decoded in the right order." },

	{ TROUBLE_DROPPED_RECORDS, 0, 0,
	  "Record with a bigger data buffer (perf record -m SIZE)." },
};
/* clang-format on */

const char *remedy(unsigned int trouble, uint32_t circumstances)
{
	for (const struct remedy *each = remedies; each < remedies + ARRAY_SIZE(remedies); each++)
		if (each->trouble == trouble && (!each->any || (each->any & circumstances)) &&
		    !(each->none & circumstances))
			return each->text;
	return "";
}

uint32_t binary__circumstances(const struct cs_etm_binary *binary)
{
	uint32_t bits = IN_CODE | (binary->build_id_size ? IN_KNOWN_BUILD : 0);

	if (binary->kind == CS_ETM_BINARY_FILE)
		return bits | (strcmp(binary->path, "[vdso]") ? 0 : IN_VDSO);
	return bits | IN_KERNEL | (binary->kind == CS_ETM_BINARY_KERNEL ? 0 : IN_MODULE);
}
