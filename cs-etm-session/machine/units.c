// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/units.h"

#include "cs-etm-decoder/opencsd/opencsd.h"

#define AUXTRACE_TYPE_CS_ETM 3
#define METADATA_OFFSET 16 /* in its record */
#define NEWEST_VERSION 2

#define MAGIC_ETM3 0x3030303030303030ull
#define MAGIC_ETM4 0x4040404040404040ull
#define MAGIC_ETE 0x5050505050505050ull

enum {
	VERSION,
	PMU_AND_CPUS,
	SNAPSHOT,
	HEADER_WORDS
};
enum {
	ETMCR,
	ETMTRACEIDR,
	ETMCCER,
	ETMIDR,
	ETM3_WORDS
};
enum {
	CONFIGR,
	TRACEIDR,
	IDR0,
	IDR1,
	IDR2,
	IDR8,
	AUTHSTATUS,
	ETM4_WORDS,
	DEVARCH = ETM4_WORDS
};

#define ETMIDR_PTM 0x300
#define ETMCR_BRANCH_BROADCAST BIT(8)
#define ETMCR_CYCLE_ACCURATE BIT(12)
#define ETMCR_CONTEXT_ID_SIZE (3 << 14)
#define ETMCR_TIMESTAMPS BIT(28)
#define ETMCR_RETURN_STACK BIT(29)

#define CONFIGR_BRANCH_BROADCAST BIT(3)
#define CONFIGR_CYCLE_COUNTS BIT(4)
#define CONFIGR_CONTEXT_ID BIT(6)
#define CONFIGR_VMID BIT(7)
#define CONFIGR_TIMESTAMPS BIT(11)
#define CONFIGR_RETURN_STACK BIT(12)
#define CONFIGR_VMID_IS_CONTEXT_ID BIT(15)

#define TIMESTAMP_SOURCE_VIRTUAL 1 /* the counter that the kernel's clock reads */
#define TRACE_ID_MASK 0x7f
#define ANY_SINK UINT64_MAX

struct words {
	const uint8_t *bytes;
	size_t nr;
};

/* 0 past the end. */
static uint64_t word(struct words words, size_t index)
{
	return index < words.nr ? load_le64(words.bytes + index * sizeof(uint64_t)) : 0;
}

static struct words take_words(struct words *words, size_t nr)
{
	struct words taken = { words->bytes, min_u64(nr, words->nr) };

	words->bytes += taken.nr * sizeof(uint64_t);
	words->nr -= taken.nr;
	return taken;
}

static void read_etm3(struct cs_etm_unit *info, struct words registers)
{
	info->config = word(registers, ETMCR);
	info->idr0 = word(registers, ETMCCER);
	info->idr1 = word(registers, ETMIDR);
	info->protocol = (info->idr1 & ETMIDR_PTM) == ETMIDR_PTM ? CS_ETM_PROTOCOL_PTM :
								   CS_ETM_PROTOCOL_ETM3;
	info->timestamps = info->config & ETMCR_TIMESTAMPS;
	info->cycle_counts = info->config & ETMCR_CYCLE_ACCURATE;
	info->return_stack = info->config & ETMCR_RETURN_STACK;
	info->branch_broadcast = info->config & ETMCR_BRANCH_BROADCAST;
	info->thread_ids = info->config & ETMCR_CONTEXT_ID_SIZE;
}

static void read_etm4(struct unit *unit, struct words registers, bool ete)
{
	struct cs_etm_unit *info = &unit->info;

	info->protocol = ete ? CS_ETM_PROTOCOL_ETE : CS_ETM_PROTOCOL_ETM4;
	info->config = word(registers, CONFIGR);
	info->idr0 = word(registers, IDR0);
	info->idr1 = word(registers, IDR1);
	info->idr2 = word(registers, IDR2);
	info->idr8 = word(registers, IDR8);
	info->authstatus = word(registers, AUTHSTATUS);
	info->devarch = ete ? word(registers, DEVARCH) : 0;
	info->kernel_clock = word(registers, ETM4_WORDS + ete) == TIMESTAMP_SOURCE_VIRTUAL;
	info->timestamps = info->config & CONFIGR_TIMESTAMPS;
	info->cycle_counts = info->config & CONFIGR_CYCLE_COUNTS;
	info->return_stack = info->config & CONFIGR_RETURN_STACK;
	info->branch_broadcast = info->config & CONFIGR_BRANCH_BROADCAST;
	/* ETE has no choice of what a VMID is, and its drivers need not set the bit that says. */
	unit->id_in_vmid = (info->config & CONFIGR_VMID) &&
			   (info->config & (CONFIGR_VMID_IS_CONTEXT_ID | CONFIGR_CONTEXT_ID)) !=
				   CONFIGR_CONTEXT_ID;
	info->thread_ids = unit->id_in_vmid || (info->config & CONFIGR_CONTEXT_ID);
}

/* Returns what is wrong, or NULL. */
static const char *read_unit(struct unit *unit, struct words *words, uint64_t version)
{
	struct words head = take_words(words, version ? 3 : 2), registers;
	uint64_t magic = word(head, 0), needed = magic == MAGIC_ETM3 ? ETM3_WORDS : ETM4_WORDS;
	uint64_t stated = version ? word(head, 2) : needed;

	registers = take_words(words, stated);
	if (registers.nr < needed || registers.nr < stated)
		return "the CoreSight metadata is cut short";
	if (word(head, 1) > INT32_MAX)
		return "the CoreSight metadata names an impossible CPU";
	unit->info.cpu = (int32_t)word(head, 1);
	unit->info.trace_id = word(registers, TRACEIDR) & TRACE_ID_MASK;
	if (magic == MAGIC_ETM3)
		read_etm3(&unit->info, registers);
	else if (magic == MAGIC_ETM4 || magic == MAGIC_ETE)
		read_etm4(unit, registers, magic == MAGIC_ETE);
	else
		return "the CoreSight metadata names an unknown kind of trace unit";
	return NULL;
}

static int note(struct map *map, uint64_t a, uint64_t b, struct unit *unit)
{
	struct map_entry *entry = map__insert(map, a, b);
	const struct unit *rival = entry ? entry->pointer : NULL;

	if (!entry)
		return -ENOMEM;
	if (!rival || (unit->announced && !rival->announced) || rival->info.trace_id != a)
		entry->pointer = unit;
	return 0;
}

int units__read_metadata(struct units *units, const uint8_t *record, size_t size, const char **why)
{
	struct words words = { record + METADATA_OFFSET, 0 }, header;
	uint32_t nr_cpus;

	words.nr = size > METADATA_OFFSET ? (size - METADATA_OFFSET) / sizeof(uint64_t) : 0;
	header = take_words(&words, HEADER_WORDS);
	nr_cpus = word(header, PMU_AND_CPUS);
	*why = NULL;
	if (units->all.nr)
		*why = "there is more than one set of trace metadata";
	else if (header.nr && load_le32(record + 8) != AUXTRACE_TYPE_CS_ETM)
		*why = "its hardware trace is not CoreSight";
	else if (header.nr < HEADER_WORDS || !nr_cpus)
		*why = "the CoreSight metadata describes no CPU";
	else if (word(header, VERSION) > NEWEST_VERSION)
		*why = "the CoreSight metadata is of a version after 2, the newest known";
	else if (nr_cpus > CS_ETM_MAX_CPUS)
		*why = "the CoreSight metadata describes more than 4096 CPUs, the limit";
	else if (array__reserve(&units->all, nr_cpus))
		return -ENOMEM;
	for (uint32_t i = 0; i < nr_cpus && !*why; i++) {
		units->all.items[i] = (struct unit){};
		*why = read_unit(&units->all.items[i], &words, word(header, VERSION));
	}
	if (*why)
		return -EBADMSG;

	units->all.nr = nr_cpus;
	units->snapshot = word(header, SNAPSHOT);
	array_for_each(unit, &units->all)
		if (note(&units->by_cpu, unit->info.cpu, 0, unit) ||
		    note(&units->by_trace_id, unit->info.trace_id, ANY_SINK, unit))
			return -ENOMEM;
	return 0;
}

int units__announce(struct units *units, int32_t cpu, uint64_t hw_id, const char **why)
{
	struct unit *unit = units__of_cpu(units, cpu);
	uint8_t major = hw_id >> 60, minor = (hw_id >> 56) & 0xf;

	if (major) {
		*why = "an AUX_OUTPUT_HW_ID record is of a version after 0, the newest known";
		return -EBADMSG;
	}
	if (!unit)
		return 0;
	units->nr_announced += !unit->announced;
	unit->announced = true;
	unit->info.trace_id = hw_id & TRACE_ID_MASK;
	unit->info.sink = minor ? (uint32_t)(hw_id >> 8) : 0;
	return note(&units->by_trace_id, unit->info.trace_id, unit->info.sink, unit) ?:
		       note(&units->by_trace_id, unit->info.trace_id, ANY_SINK, unit);
}

struct unit *units__of_cpu(const struct units *units, int32_t cpu)
{
	const struct map_entry *entry = map__find(&units->by_cpu, cpu, 0);

	return entry ? entry->pointer : NULL;
}

static struct unit *find(const struct units *units, uint8_t trace_id, uint64_t sink)
{
	const struct map_entry *entry = map__find(&units->by_trace_id, trace_id, sink);
	struct unit *unit = entry ? entry->pointer : NULL;

	return unit && unit->info.trace_id == trace_id ? unit : NULL;
}

/* The unit whose announcement was lost, if there is just one. */
static struct unit *only_silent_unit(const struct units *units)
{
	if (units->nr_announced && units->nr_announced + 1 == units->all.nr)
		array_for_each(unit, &units->all)
			if (!unit->announced)
				return unit;
	return NULL;
}

struct unit *units__of_trace_id(const struct units *units, int32_t cpu, uint8_t trace_id)
{
	struct unit *writer = units__of_cpu(units, cpu), *unit;

	if (writer && writer->announced) {
		unit = find(units, trace_id, writer->info.sink);
		if (unit)
			return unit;
	}
	unit = find(units, trace_id, ANY_SINK);
	/* Each sink has IDs of its own, so an ID that is known of another sink says nothing. */
	if (unit && unit->announced && unit->info.sink && writer && writer->announced)
		unit = NULL;
	if (!unit && writer && !writer->announced && units->nr_announced)
		return writer;
	return unit ?: only_silent_unit(units);
}

int32_t unit__thread_id(const struct unit *unit, const struct context *context)
{
	if (!unit->info.thread_ids)
		return -1;
	if (unit->id_in_vmid)
		return context->has_vmid ? (int32_t)context->vmid : -1;
	return context->has_context_id ? (int32_t)context->context_id : -1;
}

void units__free(struct units *units)
{
	array_for_each(unit, &units->all)
		if (unit->spare_opencsd)
			opencsd__delete(unit->spare_opencsd);
	array__free(&units->all);
	map__free(&units->by_cpu);
	map__free(&units->by_trace_id);
}
