// SPDX-License-Identifier: GPL-2.0
/* Gives a script to a session as a per-CPU recording of raw trace, by the public API alone. */
#include <cs-etm/machine.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cs-etm-base/perf-format.h"
#include "tests/support/script.h"

#define KERNEL_START 0xffff000000000000
#define EVENT_ID 7
#define PAIR(low, high) ((uint32_t)(low) | (uint64_t)(high) << 32)
#define NAME(letter) ('/' | (letter) << 8)

static const struct keyword flag_names[] = {
	{ "conditional", CS_ETM_FLAG_CONDITIONAL },
	{ "indirect", CS_ETM_FLAG_INDIRECT },
	{ "async", CS_ETM_FLAG_ASYNC },
	{ "interrupt", CS_ETM_FLAG_INTERRUPT },
	{ "syscall", CS_ETM_FLAG_SYSCALL },
	{ "call", CS_ETM_FLAG_CALL },
	{ "return", CS_ETM_FLAG_RETURN },
	{ "in-tx", CS_ETM_FLAG_IN_TX },
	{ "abort", CS_ETM_FLAG_TX_ABORT },
	{},
};

struct listing {
	const struct script *script;
	struct cs_etm_session *session;
	FILE *file;
	int32_t tid;   /* of the sample being printed */
	uint64_t time; /* of the last record */
};

static void print_address(const struct listing *listing, const char *before, uint64_t address)
{
	const struct label *best = NULL;

	array_for_each(label, &listing->script->labels) {
		const struct region *region =
			&listing->script->machine.regions.items[label->region];

		if (label->address <= address && address <= region->start + region->bytes.nr &&
		    (!region->thread || region->thread == (uint32_t)listing->tid))
			best = label;
	}
	fputs(before, listing->file);
	if (!best)
		fprintf(listing->file, "%#" PRIx64, address);
	else if (best->address == address)
		fputs(best->name, listing->file);
	else
		fprintf(listing->file, "%s+%" PRIu64, best->name, address - best->address);
}

static void print_flags(const struct listing *listing, uint32_t flags)
{
	for (const struct keyword *flag = flag_names; flag->name; flag++)
		if (flags & flag->value)
			fprintf(listing->file, " %s", flag->name);
}

static void print_periodic(const struct listing *listing, const struct cs_etm_sample *sample)
{
	print_address(listing, sample->type == CS_ETM_SAMPLE_CYCLES ? "cycles " : "sample ",
		      sample->ip);
	fprintf(listing->file, " period %" PRIu64 "%s", sample->period,
		sample->nr_branches ? " stack" : "");
	for (uint32_t i = 0; i < sample->nr_branches; i++) {
		print_address(listing, " ", sample->branches[i].from);
		print_address(listing, "->", sample->branches[i].to);
	}
}

static void print_sample(const struct listing *listing, const struct cs_etm_sample *sample)
{
	switch (sample->type) {
	case CS_ETM_SAMPLE_RANGE:
		print_address(listing, "range ", sample->ip);
		print_address(listing, "..", sample->addr);
		if (sample->isa != CS_ETM_A64)
			fprintf(listing->file, " %s count %" PRIu64,
				sample->isa == CS_ETM_T32 ? "t32" : "a32", sample->period);
		break;
	case CS_ETM_SAMPLE_BRANCH:
		print_address(listing, "branch ", sample->ip);
		print_address(listing, " -> ", sample->addr);
		print_flags(listing, sample->flags);
		break;
	case CS_ETM_SAMPLE_LOSS:
		fprintf(listing->file, "loss %s",
			cs_etm_session__loss(listing->session, sample->loss)->name);
		if (sample->ip)
			print_address(listing, " at ", sample->ip);
		if (sample->period && strstr(listing->script->expected, "withdraws"))
			fprintf(listing->file, " withdraws %" PRIu64, sample->period);
		break;
	case CS_ETM_SAMPLE_TRANSACTION:
		print_address(listing, "transaction ", sample->ip);
		print_flags(listing, sample->flags);
		break;
	default:
		print_periodic(listing, sample);
	}
}

static int on_sample(void *context, const struct cs_etm_sample *sample)
{
	struct listing *listing = context;

	listing->tid = sample->tid;
	if (sample->tid != 1)
		fprintf(listing->file, "t%d: ", sample->tid);
	if (sample->cpumode != PERF_RECORD_MISC_USER)
		fputs(sample->cpumode == PERF_RECORD_MISC_KERNEL ? "kernel: " : "guest: ",
		      listing->file);
	print_sample(listing, sample);
	if (sample->trace_time)
		fprintf(listing->file, " @%" PRIu64, sample->trace_time);
	fputc('\n', listing->file);
	return 0;
}

static int open_image(void *context, const struct cs_etm_binary *binary, struct cs_etm_image *image)
{
	const struct machine *machine = context;
	const struct region *region = &machine->regions.items[binary->path[1] - 'a'];

	return region->missing ? -ENOENT :
				 cs_etm_image__add(image, 0, region->bytes.items, region->bytes.nr);
}

/* The kernel's records get a trailer: thread, time, CPU 0 and the event's ID. */
static void add_record(struct listing *listing, uint32_t type, uint16_t misc, const uint64_t *words,
		       size_t nr)
{
	uint64_t record[32] = {}, trailer[] = { PAIR(1, 1), ++listing->time, 0, EVENT_ID };
	size_t size = (1 + nr) * sizeof(*words);

	memcpy(record + 1, words, nr * sizeof(*words));
	if (type < PERF_RECORD_HEADER_ATTR) {
		memcpy(record + 1 + nr, trailer, sizeof(trailer));
		size += sizeof(trailer);
	}
	record[0] = PAIR(type, misc | size << 16);
	REQUIRE(!cs_etm_session__add_record(listing->session, record));
}

#define ADD_RECORD(listing, type, misc, ...)                         \
	add_record(listing, type, misc, (uint64_t[]){ __VA_ARGS__ }, \
		   ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ })))

static void add_metadata(struct listing *listing, const struct cs_etm_unit *unit)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = 8,
					.sample_id_all = 1,
					.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
						       PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER };
	struct cs_etm_unit_opts opts = { .size = sizeof(opts),
					 .protocol = unit->protocol,
					 .trace_id = unit->trace_id,
					 .config = unit->config,
					 .idr0 = unit->idr0,
					 .idr1 = unit->idr1,
					 .idr2 = unit->idr2,
					 .idr8 = unit->idr8,
					 .devarch = unit->devarch,
					 .profile = unit->profile };
	const uint64_t id = EVENT_ID;

	REQUIRE(!cs_etm_session__add_event(listing->session, &attr, sizeof(attr), &id, 1));
	REQUIRE(!cs_etm_session__add_unit(listing->session, &opts));
}

/* Each thread is a process of its own. */
static void add_mappings(struct listing *listing, const struct machine *machine)
{
	for (uint32_t tid = 1; tid <= SCRIPT_THREADS; tid++)
		ADD_RECORD(listing, PERF_RECORD_COMM, 0, PAIR(tid, tid), 't');
	array_for_each(region, &machine->regions) {
		uint64_t name = NAME('a' + (region - machine->regions.items));

		if (region->start >= KERNEL_START)
			ADD_RECORD(listing, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, PAIR(-1, 0),
				   region->start, region->bytes.nr, 0, name);
		for (uint32_t tid = 1; tid <= SCRIPT_THREADS && region->start < KERNEL_START; tid++)
			if (!region->thread || region->thread == tid)
				ADD_RECORD(listing, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER,
					   PAIR(tid, tid), region->start, region->bytes.nr, 0,
					   name);
	}
}

static void add_trace(struct listing *listing, int fd)
{
	const byte_array *trace = &listing->script->encoder.bytes;
	uint64_t buffer[] = {
		PAIR(PERF_RECORD_AUXTRACE, 48 << 16), trace->nr, 0, 0, PAIR(0, 1), 0
	};
	size_t start = 0;

	REQUIRE(write(fd, trace->items, trace->nr) == (ssize_t)trace->nr);
	REQUIRE(!cs_etm_session__add_aux(listing->session, buffer, fd, 0, trace->nr));
	array_for_each(end, &listing->script->aux_ends) {
		ADD_RECORD(listing, PERF_RECORD_AUX, 0, start, *end - start, AUX_FORMAT_RAW);
		start = *end;
	}
}

char *script__run(const struct script *script, enum cs_etm_engine engine, unsigned int jobs)
{
	struct cs_etm_session_opts opts = script->opts;
	struct listing listing = { .script = script };
	int fd = memfd_create("trace", MFD_CLOEXEC);
	size_t size;
	char *text;

	opts.context = &listing;
	opts.on_sample = on_sample;
	opts.image_context = (void *)&script->machine;
	opts.open_image = open_image;
	opts.engine = engine;
	opts.jobs = jobs;
	listing.file = open_memstream(&text, &size);
	REQUIRE(fd >= 0 && listing.file && !cs_etm_session__new(&opts, &listing.session));
	add_metadata(&listing, &script->machine.unit);
	add_mappings(&listing, &script->machine);
	add_trace(&listing, fd);
	REQUIRE(!cs_etm_session__flush(listing.session, true) && !fclose(listing.file));
	cs_etm_session__delete(listing.session);
	close(fd);
	return text;
}
