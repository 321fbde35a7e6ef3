/* SPDX-License-Identifier: GPL-2.0 */
/* What a session makes of trace. */
#ifndef CS_ETM_SAMPLE_H
#define CS_ETM_SAMPLE_H

#include <cs-etm/api.h>

/*
 * A gap is a point where trace stops, and a stretch is what one thread executes between two gaps.
 * The values are bits, so that a caller can ask for several types.
 */
enum cs_etm_sample_type {
	/* Every Nth instruction of a CPU, and the trace's last. @period counts instructions. */
	CS_ETM_SAMPLE_INSTRUCTIONS = 1 << 0,
	/* A taken branch from @ip to @addr. @ip is 0 out of a gap, and @addr is 0 into one. */
	CS_ETM_SAMPLE_BRANCH = 1 << 1,
	/* The @period instructions from @ip up to, but without, @addr. Only the last can branch. */
	CS_ETM_SAMPLE_RANGE = 1 << 2,
	/*
	 * Trace was lost or could not be decoded, for the reason in @loss; at @ip, if known. The
	 * @period instructions before it were in doubt, and have been left out.
	 */
	CS_ETM_SAMPLE_LOSS = 1 << 3,
	/* Every Nth cycle, where cycle counts were traced. @period counts cycles. */
	CS_ETM_SAMPLE_CYCLES = 1 << 4,
	/* A transaction started (IN_TX), committed (no flag) or failed (TX_ABORT). */
	CS_ETM_SAMPLE_TRANSACTION = 1 << 5,
	/*
	 * The thread stays in the outer @depth of the functions that it is in, and then enters
	 * @function unless that is NULL. One also comes whenever it goes on at a new time or place.
	 */
	CS_ETM_SAMPLE_CALL = 1 << 6,
	/* As the BRANCH sample of an interrupt or into a gap, with the stacks from just before it. */
	CS_ETM_SAMPLE_HISTORY = 1 << 7,
};

/* Bits 0 to 10 equal perf's PERF_IP_FLAG_*, and combine as they do for Intel PT. */
enum cs_etm_flag {
	CS_ETM_FLAG_BRANCH = 1 << 0,
	CS_ETM_FLAG_CALL = 1 << 1,
	CS_ETM_FLAG_RETURN = 1 << 2,
	CS_ETM_FLAG_CONDITIONAL = 1 << 3,
	CS_ETM_FLAG_SYSCALL = 1 << 4,	/* with CALL or RETURN */
	CS_ETM_FLAG_ASYNC = 1 << 5,	/* with INTERRUPT: an interrupt, not a fault */
	CS_ETM_FLAG_INTERRUPT = 1 << 6, /* with CALL or RETURN */
	CS_ETM_FLAG_TX_ABORT = 1 << 7,
	CS_ETM_FLAG_TRACE_BEGIN = 1 << 8,
	CS_ETM_FLAG_TRACE_END = 1 << 9,
	CS_ETM_FLAG_IN_TX = 1 << 10,
	CS_ETM_FLAG_HAS_TARGET = 1 << 23, /* on a BRANCH sample into a gap: @target is known */
	CS_ETM_FLAG_INDIRECT = 1 << 24,
	CS_ETM_FLAG_LINK_REGISTER = 1 << 25, /* a jump through it, as longjmp() makes */
	CS_ETM_FLAG_EXEC = 1 << 26, /* on a BRANCH sample: the first of a thread in a new program */
	/* On a BRANCH sample: a thread's first since trace was lost that it may have run in. */
	CS_ETM_FLAG_AFTER_LOSS = 1 << 27,
	CS_ETM_FLAG_TAIL_CHAIN = 1 << 28, /* an exception's return leads to another's handler */
	/* Other code may have been there at the time. It stays out of counts and of the call tree. */
	CS_ETM_FLAG_IN_DOUBT = 1 << 29,
	/* On a BRANCH sample out of a gap: another event may have paused the trace in it. */
	CS_ETM_FLAG_AFTER_PAUSE = 1 << 30,
};

#define CS_ETM_PERF_FLAGS 0x7ff

enum cs_etm_instruction_set {
	CS_ETM_A64,
	CS_ETM_A32,
	CS_ETM_T32,
};

enum cs_etm_loss_cause {
	CS_ETM_LOSS_NONE,
	CS_ETM_LOSS_OVERFLOW,	       /* the trace unit's FIFO overflowed */
	CS_ETM_LOSS_TRUNCATED,	       /* the sink or the AUX buffer filled, or wrapped */
	CS_ETM_LOSS_COLLISION,	       /* the sink flagged its buffer as collided */
	CS_ETM_LOSS_MISSING_DATA,      /* an AUX record names bytes that the file lacks */
	CS_ETM_LOSS_MISSING_BINARY,    /* the code's file was not found */
	CS_ETM_LOSS_WRONG_BUILD_ID,    /* it was found, but is another build */
	CS_ETM_LOSS_UNMAPPED,	       /* no known mapping holds the address */
	CS_ETM_LOSS_GUEST,	       /* a virtual machine ran code that is not known */
	CS_ETM_LOSS_BAD_PACKET,	       /* the bytes are damaged, or contradict the code */
	CS_ETM_LOSS_NO_SYNC,	       /* bytes came before the first sync point */
	CS_ETM_LOSS_UNKNOWN_SOURCE,    /* no trace unit has the bytes' trace ID */
	CS_ETM_LOSS_UNTRACED_PATH,     /* a Q element, or a return to a call that was not seen */
	CS_ETM_LOSS_ANONYMOUS_CODE,    /* code ran from memory that no file holds */
	CS_ETM_LOSS_UNREADABLE_BINARY, /* its file is there, but could not be read */
	CS_ETM_LOSS_REPLACED_CODE,     /* it was replaced too often to tell which version ran */
	CS_ETM_LOSS_PATCHED_CODE,      /* the kernel patches it, and the trace does not tell how */
	CS_ETM_LOSS_UNSUPPORTED,       /* the OpenCSD in use cannot decode it */
};

/*
 * An entry of a branch stack, laid out as perf's. The type is a PERF_BR_*. An exception's source
 * is the instruction that called it (SVC, HVC, SMC), or else the one that it kept from running.
 */
struct cs_etm_branch {
	uint64_t from, to, flags;
};

#define CS_ETM_BRANCH_TYPE_SHIFT 20
#define CS_ETM_BRANCH_TYPE(branch) (((branch)->flags >> CS_ETM_BRANCH_TYPE_SHIFT) & 0xf)

struct cs_etm_sample {
	enum cs_etm_sample_type type;
	uint32_t flags; /* of the branch; or of the last instruction, if it is a taken branch */
	int32_t pid, tid, cpu; /* -1 if unknown */
	uint8_t cpumode;       /* PERF_RECORD_MISC_USER, _KERNEL, _GUEST_KERNEL or _GUEST_USER */
	uint8_t isa;	       /* enum cs_etm_instruction_set */
	uint8_t insn_size;     /* of the instruction at @ip, or of a range's last; 0 if none ran */
	uint8_t loss;	       /* enum cs_etm_loss_cause */
	uint32_t space;	       /* the address space, as it then was, that @ip lies in */
	uint32_t addr_space;   /* and @addr */
	uint64_t ip, addr, period;
	uint64_t time; /* perf's clock; 0 if the recording has none. Never goes back in a thread */
	uint64_t trace_time; /* the timestamp that dates the sample, in ticks; 0 if there is none */
	/* For IPC: counted since the last sample of this type that had them. Often both 0. */
	uint64_t ipc_instructions, ipc_cycles;
	/* INSTRUCTIONS and CYCLES: taken branches before @ip, newest first. */
	const struct cs_etm_branch *branches;
	/* INSTRUCTIONS and CYCLES: @ip, then return addresses, with perf's PERF_CONTEXT_* marks. */
	const uint64_t *callchain;
	uint32_t nr_branches, nr_callchain;

	uint64_t target;   /* BRANCH: where a taken one led, also into a gap; 0 if unknown */
	uint64_t position; /* the thread's instructions before it, or before the range around it */
	struct cs_etm_function *function; /* CALL */
	uint32_t arrival;		  /* CALL: enum cs_etm_arrival */
	uint32_t depth; /* but for CALL: the frames of its stack before it, if calls are followed */
};

#endif
