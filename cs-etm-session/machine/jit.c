// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/jit.h"

#include "cs-etm-base/jitdump.h"
#include "cs-etm-session/machine/source.h"

#define MS 1000000ull

/* A view is chosen where a thread's trace starts, and must last until the next timer tick. */
#define LONGEST_STRETCH (10 * MS)
/* From when a runtime maps its dump until it dates the header or, failing that, its first load. */
#define LONGEST_PAUSE (100 * MS)
/* Node and Python date the header by the calendar. One this much older than a load is such. */
#define OLDEST_HEADER (600000 * MS)
/* NTP slews the runtime's clock by at most one part in this many. */
#define MAX_DRIFT 2000

#define COMPARED_SIZE 256

struct load {
	uint64_t time; /* on the dump's clock; after jit__date_loads(), the earliest on ours */
	uint64_t address, size, offset;
	uint64_t likely_time; /* 0 if only the order is known */
	bool reuses_memory;
};

struct jit {
	struct history *process;
	uint32_t program;
	struct binary *dump;
	const uint8_t *bytes;
	ARRAY(struct load) loads;
	size_t nr_mapped;
	struct mappings memory; /* all that the loads cover */
	mapping_pool pool;
};

static uint32_t latest_view(const struct history *process)
{
	return process->views.nr ? *array__last(&process->views) : 0;
}

static uint32_t program_of(const struct machine *machine, const struct history *process)
{
	return spaces__program(&machine->spaces, latest_view(process));
}

static bool stop_at_any(struct mapping_filter *filter, const struct mapping *mapping)
{
	(void)filter, (void)mapping;
	return true;
}

static bool jit__uses_memory(const struct jit *jit, uint64_t start, uint64_t end)
{
	struct mapping_filter filter = { .limit = UINT32_MAX, .visit = stop_at_any };

	return mappings__visit(jit->memory.root, start, end, &filter);
}

/* @by_address holds, for the start of each load so far, its number plus one. */
static int jit__add_record(struct jit *jit, const struct jit_record *record, struct map *by_address)
{
	struct load load = {
		record->time, record->address, record->size, record->offset, 0, false
	};
	struct mapping covered = { .start = load.address, .binary = jit->dump };
	struct map_entry *entry;

	if (record->type == JIT_MOVE) {
		entry = map__find(by_address, record->old_address, 0);
		if (!entry || !jit->loads.items)
			return 0;
		load.offset = jit->loads.items[entry->value - 1].offset;
		load.size = min_u64(load.size, jit->loads.items[entry->value - 1].size);
	}
	covered.end = load.address + load.size;
	if (record->type == JIT_LINES || covered.end < covered.start)
		return 0;
	load.reuses_memory = jit__uses_memory(jit, covered.start, covered.end);
	entry = map__insert(by_address, load.address, 0);
	if (!entry || array__push(&jit->loads, load))
		return -ENOMEM;
	entry->value = jit->loads.nr;
	covered.rank = jit->loads.nr;
	return mappings__insert(&jit->memory, &jit->pool, &covered, NULL);
}

static int jit__add_name(const struct jit *jit, const struct jit_record *load, struct map *names)
{
	struct map_entry *entry = map__insert(names, (uintptr_t)jit->dump, load->offset);

	if (entry)
		entry->pointer = (void *)load->name;
	return entry ? 0 : -ENOMEM;
}

static int jit__read_loads(struct jit *jit, size_t size, struct map *names)
{
	struct jitdump dump = jitdump__open(jit->bytes, size);
	struct map by_address = {};
	struct jit_record record;
	int err = 0;

	while (!err && jitdump__next(&dump, &record)) {
		err = jit__add_record(jit, &record, &by_address);
		if (!err && record.type == JIT_LOAD)
			err = jit__add_name(jit, &record, names);
	}
	map__free(&by_address);
	return err;
}

/*
 * Puts the loads on the recording's clock, where the dump was mapped at @mapped_at, or at a time
 * that is not known if that is 0. Returns how late they may be.
 */
static uint64_t jit__date_loads(struct jit *jit, uint64_t mapped_at)
{
	uint64_t header = load_le64(jit->bytes + JITDUMP_TIME_AT), first = jit->loads.items->time;
	bool in_ticks = load_le64(jit->bytes + JITDUMP_FLAGS_AT) & JITDUMP_ARCH_TIMESTAMP;
	bool dated = mapped_at && first && !in_ticks;
	bool by_header = header && first - header < OLDEST_HEADER;
	uint64_t start = by_header ? header : first, elapsed = 0;

	array_for_each(load, &jit->loads) {
		uint64_t margin;

		/* Threads may write their records a little out of order. */
		if (dated && load->time > start)
			elapsed = max_u64(elapsed, min_u64(load->time - start, INT64_MAX));
		margin = LONGEST_STRETCH + elapsed / MAX_DRIFT;
		load->likely_time = elapsed ? mapped_at + elapsed : 0;
		load->time = mapped_at + elapsed - min_u64(elapsed, margin);
	}
	if (!elapsed)
		return UINT64_MAX;
	return LONGEST_STRETCH + 2 * (elapsed / MAX_DRIFT) + LONGEST_PAUSE;
}

/* The file that is mapped where @load starts, other than the dump. NULL if there is none. */
static const struct binary *jit__file_under(const struct jit *jit, const struct machine *machine,
					    const struct load *load)
{
	const struct mapping *mapping =
		spaces__find(&machine->spaces, latest_view(jit->process), load->address, NULL);

	if (!mapping || mapping->binary == jit->dump || mapping->binary->info.anonymous)
		return NULL;
	return mapping->binary;
}

/* V8 also lists the code that is built into its program, which is better known as part of that. */
static bool jit__repeats_file(const struct jit *jit, const struct machine *machine,
			      const struct load *load)
{
	size_t size = min_u64(load->size, COMPARED_SIZE);
	uint8_t code[COMPARED_SIZE];

	return jit__file_under(jit, machine, load) &&
	       machine__read_code(machine, latest_view(jit->process), load->address, code, size) ==
		       size &&
	       !memcmp(code, jit->bytes + load->offset, size);
}

static int jit__map(const struct jit *jit, struct machine *machine, const struct load *load,
		    uint64_t time)
{
	uint32_t before = latest_view(jit->process);
	int err = spaces__map(&machine->spaces, jit->process, time, load->address, load->size,
			      load->offset, jit->dump);

	if (latest_view(jit->process) != before)
		machine->spaces.views.items[latest_view(jit->process)].likely_since =
			load->likely_time;
	return err;
}

/* The first code at an address needs no date: nothing can have run there before it. */
static int jit__map_first_uses(const struct jit *jit, struct machine *machine, uint64_t time)
{
	int err = 0;

	array_for_each(load, &jit->loads)
		if (!err && !load->reuses_memory && !jit__file_under(jit, machine, load))
			err = jit__map(jit, machine, load, time);
	return err;
}

int jits__start(struct machine *machine, struct history *process, uint64_t time,
		struct binary *dump)
{
	uint32_t program = program_of(machine, process);
	struct jits *jits = &machine->jits;
	struct map_entry *entry = map__insert(&jits->by_program, program, 0);
	struct code_span whole;
	struct jit *jit = entry ? entry->pointer : NULL;
	int err;

	if (!entry || (jit && jit->dump == dump))
		return entry ? 0 : -ENOMEM;
	binaries__open(&machine->binaries, dump);
	if (binary__find(dump, 0, &whole))
		return 0;
	jit = calloc(1, sizeof(*jit));
	if (!jit || array__push(&jits->all, jit)) {
		free(jit);
		return -ENOMEM;
	}
	*jit = (struct jit){ process, program, dump, .bytes = whole.bytes };
	entry->pointer = jit;
	err = jit__read_loads(jit, whole.end, &jits->names);
	if (err || !jit->loads.nr)
		return err;
	process->lag = max_u64(process->lag, jit__date_loads(jit, machine->timed ? time : 0));
	jits->next_time = 0;
	return jit__map_first_uses(jit, machine, time) ?: array__push(&jits->waiting, jit);
}

static int jit__catch_up(struct jit *jit, struct machine *machine, uint64_t time)
{
	int err = 0;

	/* After an exec, the rest is for a space that is gone. */
	if (program_of(machine, jit->process) != jit->program)
		jit->nr_mapped = jit->loads.nr;
	while (!err && jit->nr_mapped < jit->loads.nr &&
	       jit->loads.items[jit->nr_mapped].time <= time) {
		const struct load *load = &jit->loads.items[jit->nr_mapped++];

		if (!jit__repeats_file(jit, machine, load))
			err = jit__map(jit, machine, load, load->time);
	}
	return err;
}

int jits__catch_up(struct machine *machine, uint64_t time)
{
	struct jits *jits = &machine->jits;
	size_t nr_waiting = 0;
	int err = 0;

	if (likely(time < jits->next_time))
		return 0;
	jits->next_time = UINT64_MAX;
	array_for_each(each, &jits->waiting) {
		struct jit *jit = *each;

		err = err ?: jit__catch_up(jit, machine, time);
		if (jit->nr_mapped == jit->loads.nr)
			continue;
		jits->next_time = min_u64(jits->next_time, jit->loads.items[jit->nr_mapped].time);
		jits->waiting.items[nr_waiting++] = jit;
	}
	jits->waiting.nr = nr_waiting;
	return err;
}

bool jits__use_memory(const struct machine *machine, const struct history *process, uint64_t start,
		      uint64_t end)
{
	const struct map_entry *entry =
		map__find(&machine->jits.by_program, program_of(machine, process), 0);

	return entry && entry->pointer && jit__uses_memory(entry->pointer, start, end);
}

const char *jits__name(const struct jits *jits, const struct mapping *mapping)
{
	const struct map_entry *entry =
		map__find(&jits->names, (uintptr_t)mapping->binary, mapping->offset);

	return entry ? entry->pointer : NULL;
}

void jits__free(struct jits *jits)
{
	array_for_each(jit, &jits->all) {
		array__free(&(*jit)->loads);
		mapping_pool__free(&(*jit)->pool);
		free(*jit);
	}
	array__free(&jits->all);
	array__free(&jits->waiting);
	map__free(&jits->by_program);
	map__free(&jits->names);
}
