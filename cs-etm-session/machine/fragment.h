/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which bytes are trace. Each CPU, or each thread, has a ring with offsets that only grow. AUXTRACE
 * records hold buffers of it, cut wherever perf happened to read; AUX records name its fragments,
 * each of which is decoded afresh.
 */
#ifndef CS_ETM_SESSION_MACHINE_FRAGMENT_H
#define CS_ETM_SESSION_MACHINE_FRAGMENT_H

#include <cs-etm/sample.h>

#include "cs-etm-base/array.h"
#include "cs-etm-base/map.h"
#include "cs-etm-decoder/frames.h"

#define TRBE_PADDING 0x70 /* a packet that says nothing */

struct buffer {
	uint64_t offset, size; /* in the ring */
	const uint8_t *bytes;  /* NULL if they are in a file */
	uint64_t file_offset;
	int fd;
	bool is_copy; /* rings__add_buffer() copies the bytes, and the ring frees them */
};

static inline uint64_t buffer__end(const struct buffer *buffer)
{
	return buffer->offset + buffer->size;
}

struct fragment {
	struct ring *ring;
	uint64_t offset, size;
	uint64_t begin, time;  /* its trace ran after the first, and by the second */
	uint64_t serial;       /* its place among all the AUX records */
	uint64_t missing;      /* bytes of its AUX record that the file lacks */
	int32_t pid, tid, cpu; /* of whoever wrote the AUX record; -1 if unknown */
	uint8_t loss;	       /* what its flags say was lost, as an enum cs_etm_loss_cause */
	uint8_t framing;       /* enum framing; once planned, never FRAMING_UNKNOWN */
	bool wrapped;	       /* it ends with a whole frame, but need not start with one */
	bool overwritten;      /* snapshot mode, where it is normal for bytes to be gone */
};

typedef ARRAY(struct fragment) fragment_array;

/* A buffer may have been filling since a time: that of the first ITRACE_START, once one has come. */
struct filling {
	uint64_t since;
	bool started;
	bool shared; /* a fragment with frames has come of it */
};

struct ring {
	struct rings *rings;
	int32_t cpu, tid;	      /* one of them is -1 */
	ARRAY(struct buffer) buffers; /* see ring__sort() */
	fragment_array fragments;     /* in the order of their AUX records */
	size_t nr_planned;	      /* of the fragments; or of the buffers, if there are none */
	uint64_t planned_end;
	uint64_t needed_from; /* see rings__release() */
	uint64_t largest_copy;
	struct filling filling;
	uint64_t emptied; /* when trace last came into it */
	bool unsorted;
};

/* A zeroed one has no rings. */
struct rings {
	ARRAY(struct ring *) all;
	struct map by_owner, by_event_id;
	uint64_t nr_fragments;
	struct fragment newest; /* of those with bytes */
	uint64_t copied_bytes;	/* that are not freed yet */
};

/* These return 0 or -ENOMEM. A ring belongs to @cpu, or to @tid if that is -1. */
int rings__name_event(struct rings *rings, uint64_t id, int32_t cpu, int32_t tid);
int rings__add_buffer(struct rings *rings, int32_t cpu, int32_t tid, const struct buffer *buffer);
int rings__add_fragment(struct rings *rings, const struct fragment *fragment);

/*
 * Puts @buffer after all else in the ring of @like's CPU, as a fragment like that one or as more of
 * the last. Fails with -EINVAL if that is planned already, or there is none.
 */
int rings__append(struct rings *rings, const struct fragment *like, const struct buffer *buffer,
		  bool continues);

/* NULL if there is none. */
struct ring *rings__find(const struct rings *rings, int32_t cpu, int32_t tid);

/* The CPU of event @id; -1 if it has none, or is unknown. */
int32_t rings__cpu_of_event(const struct rings *rings, uint64_t id);

/* The ring that a record of event @id, written on @cpu by @tid, is about. NULL: no memory. */
struct ring *rings__of_record(struct rings *rings, uint64_t id, int32_t cpu, int32_t tid);

/*
 * Appends to @plan the fragments of a sorted @ring that are not planned yet, cut to the bytes that are
 * there. Unless @last is set, those wait whose bytes may still come. Trace whose AUX record was lost is
 * planned too. A ring with no AUX record gives its buffers, as raw trace if @raw is set. Each ring
 * may be planned on another thread.
 */
int ring__plan(struct ring *ring, bool last, bool raw, fragment_array *plan);

/*
 * Readies a @fragment of a sorted ring for reading, with no byte before @first: settles its
 * framing, and moves its start to that of a frame.
 */
void fragment__find_start(struct fragment *fragment, uint64_t first);

/* The first fragment that is not planned and whose bytes may still come, or NULL. */
const struct fragment *ring__first_incomplete(struct ring *ring);

/* Drops the planned fragments, and each ring's buffers that end before its @needed_from. */
void rings__release(struct rings *rings);

/* Puts the buffers in order, and drops those that lie inside others. */
void ring__sort(struct ring *ring);

/* The index of the first buffer of a sorted ring that ends after @offset. */
size_t ring__first_buffer(const struct ring *ring, uint64_t offset);

/* Reads bytes that the buffers of a sorted ring hold. Any thread may. Returns 0 or an errno. */
int ring__read(const struct ring *ring, uint64_t offset, void *bytes, size_t size);

void rings__free(struct rings *rings);

#endif
