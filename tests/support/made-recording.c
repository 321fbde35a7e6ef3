// SPDX-License-Identifier: GPL-2.0
#include "tests/support/made-recording.h"

#include <sys/mman.h>
#include <unistd.h>

#include "cs-etm-base/perf-format.h"

#define TRACE_ID(cpu) (0x10 + (cpu))
#define CONFIGR_CONTEXT_ID BIT(6)
#define IGNORE_PACKET 0x70
#define FRAME_DATA (FRAME_SIZE - 2)
#define PAIR(low, high) ((uint64_t)(high) << 32 | (uint32_t)(low))

#define RECORD(records, type, misc, ...)                             \
	put_record(records, type, misc, (uint64_t[]){ __VA_ARGS__ }, \
		   sizeof((uint64_t[]){ __VA_ARGS__ }))

void bytes__append(byte_array *bytes, const void *more, size_t size)
{
	REQUIRE(!array__reserve(bytes, size + 1));
	if (size)
		memcpy(bytes->items + bytes->nr, more, size);
	bytes->nr += size;
}

static void append_frame(byte_array *frames, int cpu, const uint8_t *data, size_t size)
{
	uint8_t frame[FRAME_SIZE] = { TRACE_ID(cpu) << 1 | 1 };

	memset(frame + 1, IGNORE_PACKET, FRAME_DATA);
	memcpy(frame + 1, data, min_u64(size, FRAME_DATA));
	for (int i = 2; i < FRAME_SIZE; i += 2) {
		frame[FRAME_SIZE - 1] |= (frame[i] & 1) << i / 2;
		frame[i] &= ~1;
	}
	bytes__append(frames, frame, sizeof(frame));
}

void bytes__append_frames(byte_array *frames, const byte_array traces[MADE_CPUS])
{
	for (size_t at = 0; at < max_u64(traces[0].nr, traces[1].nr); at += FRAME_DATA)
		for (int cpu = 0; cpu < MADE_CPUS; cpu++)
			if (at < traces[cpu].nr)
				append_frame(frames, cpu, traces[cpu].items + at,
					     traces[cpu].nr - at);
}

void bytes__append_barrier(byte_array *frames)
{
	for (int i = 0; i < FRAME_SIZE; i += 4)
		bytes__append(frames, "\xff\xff\xff\x7f", 4);
}

static void put_record(byte_array *records, uint32_t type, uint16_t misc, const uint64_t *words,
		       size_t size)
{
	struct perf_event_header header = { type, misc, sizeof(header) + size };

	bytes__append(records, &header, sizeof(header));
	bytes__append(records, words, size);
}

void made__add(struct made *made, int cpu, const byte_array *trace, uint64_t time, uint64_t flags)
{
	if (time)
		RECORD(&made->records, PERF_RECORD_AUX, 0, made->rings[cpu].nr, trace->nr, flags,
		       PAIR(cpu + 1, cpu + 1), time, cpu);
	bytes__append(&made->rings[cpu], trace->items, trace->nr);
}

#define UNIT_WORDS(cpu)                                                                          \
	unit->protocol == CS_ETM_PROTOCOL_ETE ? 0x5050505050505050 : 0x4040404040404040, cpu, 9, \
		unit->config | CONFIGR_CONTEXT_ID, TRACE_ID(cpu), unit->idr0, unit->idr1,        \
		unit->idr2, unit->idr8, 0,                                                       \
		unit->protocol == CS_ETM_PROTOCOL_ETE ? unit->devarch : made->kernel_clock,      \
		made->kernel_clock

/* Each region is a file, whose name is a letter. The kernel has the code that thread 1 has. */
static void put_preamble(const struct made *made, byte_array *records)
{
	const struct cs_etm_unit *unit = &made->machine->unit;

	RECORD(records, PERF_RECORD_AUXTRACE_INFO, 0, 3, 2, MADE_CPUS, 0, UNIT_WORDS(0),
	       UNIT_WORDS(1));
	RECORD(records, PERF_RECORD_TIME_CONV, 0, 0, 1, 0);
	array_for_each(region, &made->machine->regions)
		for (uint32_t tid = 0; tid <= 2; tid++)
			if (!region->thread || region->thread == (tid ?: 1))
				RECORD(records, PERF_RECORD_MMAP,
				       tid ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL,
				       PAIR(tid, tid), region->start, region->bytes.nr,
				       region->start, 'a' + (region - made->machine->regions.items),
				       0, 0, 0);
}

static int open_image(void *machine, const struct cs_etm_binary *binary, struct cs_etm_image *image)
{
	struct region *region = &((struct machine *)machine)->regions.items[*binary->path - 'a'];

	return cs_etm_image__add(image, region->start, region->bytes.items, region->bytes.nr);
}

static void add_records(struct cs_etm_session *session, const byte_array *records)
{
	for (size_t at = 0; at < records->nr; at += load_le16(records->items + at + 6))
		REQUIRE(!cs_etm_session__add_record(session, records->items + at));
}

struct cs_etm_session *made__open(const struct made *made, struct cs_etm_session_opts opts)
{
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
						       PERF_SAMPLE_CPU,
					.sample_id_all = 1,
					.use_clockid = made->use_clockid };
	static int fd = -1;
	struct cs_etm_session *session;
	byte_array records = {};

	if (fd >= 0)
		close(fd);
	fd = memfd_create("aux", 0);
	opts.size = sizeof(opts);
	opts.open_image = open_image;
	opts.image_context = (void *)made->machine;
	REQUIRE(fd >= 0 && !cs_etm_session__new(&opts, &session));
	REQUIRE(!cs_etm_session__add_event(session, &attr, sizeof(attr), NULL, 0));
	put_preamble(made, &records);
	add_records(session, &records);
	add_records(session, &made->records);
	for (int cpu = 0; cpu < MADE_CPUS; cpu++) {
		const byte_array *ring = &made->rings[cpu];

		REQUIRE(!made->streamed || !cs_etm_session__flush(session, false));
		records.nr = 0;
		RECORD(&records, PERF_RECORD_AUXTRACE, 0, ring->nr, 0, 0, PAIR(cpu, -1), cpu);
		REQUIRE(!cs_etm_session__add_aux(session, records.items, fd, lseek(fd, 0, SEEK_CUR),
						 ring->nr));
		REQUIRE(!ring->nr || write(fd, ring->items, ring->nr) == (ssize_t)ring->nr);
	}
	array__free(&records);
	return session;
}

struct cs_etm_session *made__decode(const struct made *made, struct cs_etm_session_opts opts)
{
	struct cs_etm_session *session = made__open(made, opts);

	REQUIRE(!cs_etm_session__flush(session, true));
	return session;
}

void made__free(struct made *made)
{
	array__free(&made->records);
	for (int cpu = 0; cpu < MADE_CPUS; cpu++)
		array__free(&made->rings[cpu]);
}
