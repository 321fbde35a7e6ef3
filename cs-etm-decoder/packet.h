/* SPDX-License-Identifier: GPL-2.0 */
/* What both engines make of one trace ID's bytes. */
#ifndef CS_ETM_DECODER_PACKET_H
#define CS_ETM_DECODER_PACKET_H

#include <cs-etm/sample.h>

enum packet_type {
	PACKET_RANGE,
	PACKET_SEQUENCE, /* many ranges, counted but not spelled out: see sequence.h */
	PACKET_EXCEPTION,
	PACKET_CONTEXT,
	PACKET_TRANSACTION,
	PACKET_GAP,
};

/* Instructions that ran one after the other. Only the last can be one that an atom was spent on. */
struct range {
	uint64_t start, end; /* @end is the address after the last instruction */
	uint32_t count;	     /* at least 1 */
	uint8_t last_size;
	uint8_t isa; /* enum cs_etm_instruction_set */
	/*
	 * 0 unless the last instruction is a taken branch; then its enum cs_etm_flag. A barrier is no
	 * branch, and an exception return is BRANCH | RETURN | INTERRUPT | INDIRECT.
	 */
	uint32_t flags;
};

static inline struct range range__biased(const struct range *range, uint64_t bias)
{
	struct range biased = *range;

	biased.start += bias;
	biased.end += bias;
	return biased;
}

enum exception_class {
	EXCEPTION_SYSCALL, /* SVC, HVC or SMC: the last instruction of the range before it */
	EXCEPTION_INTERRUPT,
	EXCEPTION_FAULT,
};

#define UNKNOWN_ADDRESS UINT64_MAX

/* The instructions that ran up to an exception come before it, as a range. */
struct exception {
	uint64_t resume; /* the preferred return address, or UNKNOWN_ADDRESS */
	uint16_t number; /* as the protocol has it */
	uint8_t class;	 /* enum exception_class */
	bool chained;	 /* Cortex-M: it was taken in place of a return, so @resume is unknown */
};

#define UNKNOWN_LEVEL 0xff

/* The whole context: an ID that a trace packet leaves out keeps its value. A repeat may be left out. */
struct context {
	uint32_t context_id, vmid;
	bool has_context_id, has_vmid; /* since the last trace info */
	uint8_t level;		       /* the exception level, or UNKNOWN_LEVEL */
	uint8_t previous_level;	       /* of the last context that had another, or UNKNOWN_LEVEL */
	uint32_t turn;		       /* who ran, where no ID says so, as code.h selected; or 0 */
	uint32_t view;		       /* what code.h selected for it */
};

static inline bool context__same_ids(const struct context *a, const struct context *b)
{
	return a->context_id == b->context_id && a->vmid == b->vmid && a->turn == b->turn &&
	       a->has_context_id == b->has_context_id && a->has_vmid == b->has_vmid;
}

/* The previous level is left out: a fresh start cannot know it, and it acts only through the view. */
static inline bool context__equal(const struct context *a, const struct context *b)
{
	return context__same_ids(a, b) && a->level == b->level && a->view == b->view;
}

/*
 * Trace stops here. Trace On gives CS_ETM_LOSS_NONE. The end of the bytes and a periodic sync
 * give no gap, and the bytes before the first sync give CS_ETM_LOSS_NO_SYNC. While code cannot be
 * read, only the first address gives a gap.
 */
struct gap {
	uint64_t address;   /* of the code that could not be read, or UNKNOWN_ADDRESS */
	uint64_t bytes;	    /* skipped until decoding resumed; the engines may differ on this */
	uint64_t withdrawn; /* instructions before it that are in doubt, and were not given out */
	uint64_t
		contradicted; /* an address in the code that well-formed trace did not fit; else 0 */
	uint32_t view;	      /* of either address */
	uint8_t cause;	      /* enum cs_etm_loss_cause */
	bool continued;	      /* no new gap: only more @bytes for one that was already given out */
};

/* The steps @first up to, but without, @end in the batch's log. */
struct sequence {
	uint32_t first, end;
};

struct packet {
	enum packet_type type;
	union {
		struct range range;
		struct {
			struct sequence sequence;
			uint32_t sequence_view; /* that it ran in */
			uint32_t outline;	/* among the batch's */
		};
		struct exception exception;
		struct context context;
		struct gap gap;
		uint32_t transaction; /* CS_ETM_FLAG_IN_TX, CS_ETM_FLAG_TX_ABORT, or 0 to commit */
	};
};

#endif
