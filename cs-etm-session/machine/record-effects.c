// SPDX-License-Identifier: GPL-2.0
/* The offsets here are those of <linux/perf_event.h>, which describes the records only in prose. */
#include "cs-etm-session/machine/record-effects.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "cs-etm-base/perf-format.h"
#include "cs-etm-session/machine/user-code.h"

#define MMAP_NAME_OFFSET 40
#define MMAP2_NAME_OFFSET 72
#define KSYMBOL_NAME_OFFSET 24
#define POKE_BYTES_OFFSET 20

#define HW_ID_MAJOR(id) ((id) >> 60)
#define HW_ID_MINOR(id) (((id) >> 56) & 0xf)
#define HW_ID_SINK(id) ((uint32_t)((id) >> 8)) /* from minor version 1 */

#define HOST_KERNEL "[kernel.kallsyms]"
#define GUEST_KERNEL_PREFIX "[guest.kernel.kallsyms"

static int32_t id_at(const struct parsed_record *record, size_t offset)
{
	return (int32_t)load_le32(record->bytes + offset);
}

static uint64_t word_at(const struct parsed_record *record, size_t offset)
{
	return load_le64(record->bytes + offset);
}

/* NULL, and counted as a bad record, unless it ends inside the record. */
static const char *name_at(struct records *records, const struct parsed_record *record,
			   size_t offset)
{
	/* Some writers leave out the trailer, so the name may run on into where that would be. */
	size_t size = load_le16(record->bytes + offsetof(struct perf_event_header, size));

	if (memchr(record->bytes + offset, 0, size - offset))
		return (const char *)record->bytes + offset;
	records->nr_bad++;
	return NULL;
}

static int apply_comm(struct records *records, const struct parsed_record *record)
{
	const char *comm = name_at(records, record, 16);

	return comm ? tasks__rename(&records->machine->tasks, record->origin.time, id_at(record, 8),
				    id_at(record, 12), comm,
				    record->misc & PERF_RECORD_MISC_COMM_EXEC) :
		      0;
}

static int apply_fork(struct records *records, const struct parsed_record *record)
{
	return tasks__fork(&records->machine->tasks, record->origin.time, id_at(record, 8),
			   id_at(record, 16), id_at(record, 12), id_at(record, 20),
			   !(record->misc & PERF_RECORD_MISC_FORK_EXEC));
}

/* The unit of the CPU that a record of any event was written on, or NULL. */
static struct unit *unit_of_sideband(const struct machine *machine, const struct origin *origin)
{
	int32_t cpu = rings__cpu_of_event(&machine->rings, origin->id);

	return units__of_cpu(&machine->units, cpu != -1 ? cpu : origin->cpu);
}

static void end_turn(struct records *records, struct unit *unit, uint64_t time, int32_t tid)
{
	if (turns__end(&unit->turns, time, tid) &&
	    records->machine->units.switches == SWITCHES_TASKS)
		sinks__set_tracing(&records->sinks, unit, false);
}

/* A task's events end with it, so no record says that it was switched out. */
static int apply_exit(struct records *records, const struct parsed_record *record)
{
	struct unit *unit = unit_of_sideband(records->machine, &record->origin);

	if (unit && records->machine->units.switches == SWITCHES_TASKS)
		end_turn(records, unit, record->origin.time, id_at(record, 16));
	tasks__exit(&records->machine->tasks, record->origin.time, id_at(record, 16));
	return 0;
}

static int map(struct machine *machine, struct history *history, uint64_t time, uint64_t start,
	       uint64_t size, uint64_t offset, const struct cs_etm_binary *like)
{
	struct binary *binary = binaries__intern(&machine->binaries, like);

	return binary ? spaces__map(&machine->spaces, history, time, start, size, offset, binary) :
			-ENOMEM;
}

/* The kernel's own name ends with a symbol, and its offset is that symbol's address. */
static int map_kernel(struct machine *machine, const struct parsed_record *record,
		      struct cs_etm_binary *binary)
{
	uint64_t start = word_at(record, 16), size = word_at(record, 24);
	uint64_t offset = word_at(record, 32);
	const char *bracket = strchr(binary->path, ']');

	binary->pid = -1;
	binary->kind = CS_ETM_BINARY_MODULE;
	if (bracket && (!strncmp(binary->path, HOST_KERNEL, strlen(HOST_KERNEL)) ||
			!strncmp(binary->path, GUEST_KERNEL_PREFIX, strlen(GUEST_KERNEL_PREFIX)))) {
		uint64_t anchor = offset ?: start, before = anchor - min_u64(start, anchor);

		/* With kptr_restrict the addresses are hidden. */
		if (!anchor || before >= size)
			return 0;
		binary->kind = CS_ETM_BINARY_KERNEL;
		binary->anchor = bracket[1] ? bracket + 1 : "_text";
		binary->path = binary->guest ? GUEST_KERNEL_PREFIX "]" : HOST_KERNEL;
		start += before;
		size -= before;
		offset = start - anchor;
	}
	binary->address = start - offset;
	binary->size = offset + size;
	return map(machine, binary->guest ? &machine->spaces.guest : &machine->spaces.kernel,
		   record->origin.time, start, size, offset, binary);
}

static int apply_mmap(struct records *records, const struct parsed_record *record)
{
	bool second = load_le32(record->bytes) == PERF_RECORD_MMAP2;
	uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct machine *machine = records->machine;
	struct cs_etm_binary binary = {
		.pid = id_at(record, 8),
		.path = name_at(records, record, second ? MMAP2_NAME_OFFSET : MMAP_NAME_OFFSET),
		.guest = mode == PERF_RECORD_MISC_GUEST_KERNEL,
	};
	uint32_t protection = second ? load_le32(record->bytes + 64) : 0;
	struct task *task;

	/* perf leaves the protection 0 in the records that it makes up itself. */
	if (!binary.path || (record->misc & PERF_RECORD_MISC_MMAP_DATA) ||
	    (protection && !(protection & PROT_EXEC)) || mode == PERF_RECORD_MISC_GUEST_USER)
		return 0;
	if (second && (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
		binary.build_id_size = min_u64(record->bytes[40], CS_ETM_MAX_BUILD_ID);
		memcpy(binary.build_id, record->bytes + 44, binary.build_id_size);
	} else if (second) {
		binary.device =
			makedev(load_le32(record->bytes + 40), load_le32(record->bytes + 44));
		binary.inode = word_at(record, 48);
		binary.generation = word_at(record, 56);
	}
	if (binary.guest || mode == PERF_RECORD_MISC_KERNEL)
		return map_kernel(machine, record, &binary);
	return tasks__meet(&machine->tasks, record->origin.time, binary.pid, id_at(record, 12), &task) ?:
		       user_code__map(machine, array__last(&task->lives)->process,
				      record->origin.time, word_at(record, 16), word_at(record, 24),
				      word_at(record, 32), &binary);
}

/* Code that goes away is not run again, so only its coming matters. */
static int apply_ksymbol(struct records *records, const struct parsed_record *record)
{
	struct cs_etm_binary binary = { .kind = CS_ETM_BINARY_KSYMBOL,
					.pid = -1,
					.path = name_at(records, record, KSYMBOL_NAME_OFFSET),
					.address = word_at(record, 8),
					.size = load_le32(record->bytes + 16) };

	if (!binary.path || (load_le16(record->bytes + 22) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
		return 0;
	return map(records->machine, &records->machine->spaces.kernel, record->origin.time,
		   binary.address, binary.size, 0, &binary);
}

static int apply_text_poke(struct records *records, const struct parsed_record *record)
{
	size_t old_size = load_le16(record->bytes + 16), new_size = load_le16(record->bytes + 18);
	const uint8_t *old = record->bytes + POKE_BYTES_OFFSET;

	if (POKE_BYTES_OFFSET + old_size + new_size > record->origin.body_size) {
		records->nr_bad++;
		return 0;
	}
	return spaces__poke(&records->machine->spaces, record->origin.time, word_at(record, 8), old,
			    old_size, old + old_size, new_size);
}

static struct ring *ring_of(struct records *records, const struct origin *origin)
{
	return rings__of_record(&records->machine->rings, origin->id, origin->cpu, origin->tid);
}

static int32_t cpu_of(const struct ring *ring, const struct origin *origin)
{
	return ring->cpu != -1 ? ring->cpu : origin->cpu;
}

static int apply_hw_id(struct records *records, const struct parsed_record *record)
{
	struct ring *ring = ring_of(records, &record->origin);
	uint64_t hw_id = word_at(record, 8);

	if (!ring)
		return -ENOMEM;
	if (HW_ID_MAJOR(hw_id)) {
		*record->why =
			"an AUX_OUTPUT_HW_ID record is of a version after 0, the newest known";
		return -EBADMSG;
	}
	return units__announce(&records->machine->units, cpu_of(ring, &record->origin),
			       hw_id & TRACE_ID_MASK, HW_ID_MINOR(hw_id) ? HW_ID_SINK(hw_id) : 0);
}

static int apply_itrace_start(struct records *records, const struct parsed_record *record)
{
	struct ring *ring = ring_of(records, &record->origin);
	struct machine *machine = records->machine;
	uint64_t time = record->origin.time;
	int32_t tid = id_at(record, 12);
	struct unit *unit;
	struct task *task;
	int err;

	if (!ring)
		return -ENOMEM;
	unit = units__of_cpu(&machine->units, ring->cpu);
	err = sinks__enable(&records->sinks, ring, unit, time);
	if (!err && unit)
		err = turns__begin(&unit->turns, time, tid, true);
	return err ?: tasks__meet(&machine->tasks, time, id_at(record, 8), tid, &task);
}

/* The trailer names the thread that comes or goes. */
static int apply_switch(struct records *records, const struct parsed_record *record)
{
	bool wide = load_le32(record->bytes) == PERF_RECORD_SWITCH_CPU_WIDE;
	const struct origin *origin = &record->origin;
	struct machine *machine = records->machine;
	struct unit *unit = unit_of_sideband(machine, origin);
	struct task *task;

	if (!unit)
		return 0;
	machine->units.switches = wide ? SWITCHES_ALL : SWITCHES_TASKS;
	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
		end_turn(records, unit, origin->time, origin->tid);
		return 0;
	}
	if (!wide)
		sinks__set_tracing(&records->sinks, unit, true);
	/* A thread that is exiting has no ID any more. */
	if (origin->tid == -1)
		return 0;
	return turns__begin(&unit->turns, origin->time, origin->tid, false) ?:
		       tasks__meet(&machine->tasks, origin->time, origin->pid, origin->tid, &task);
}

static enum cs_etm_loss_cause flagged_loss(uint64_t flags)
{
	if (flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL))
		return CS_ETM_LOSS_TRUNCATED;
	return flags & PERF_AUX_FLAG_COLLISION ? CS_ETM_LOSS_COLLISION : CS_ETM_LOSS_NONE;
}

static int apply_aux(struct records *records, const struct parsed_record *record)
{
	const struct origin *origin = &record->origin;
	uint64_t flags = word_at(record, 24);
	struct fragment fragment = { .ring = ring_of(records, origin),
				     .offset = word_at(record, 8),
				     .size = word_at(record, 16),
				     .time = origin->time,
				     .pid = origin->pid,
				     .tid = origin->tid,
				     .loss = flagged_loss(flags),
				     .framing =
					     flags & AUX_FORMAT_RAW ? FRAMING_NONE : FRAMING_MEMORY,
				     .overwritten = flags & PERF_AUX_FLAG_OVERWRITE };
	struct task *task;

	if (!fragment.ring)
		return -ENOMEM;
	fragment.cpu = cpu_of(fragment.ring, origin);
	if (sinks__empty(&records->sinks,
			 units__of_cpu(&records->machine->units, fragment.ring->cpu), &fragment))
		return -ENOMEM;
	/* A sink that is short of room keeps its newest bytes, and SMB does not round them to frames. */
	fragment.wrapped = fragment.loss == CS_ETM_LOSS_TRUNCATED || fragment.overwritten;
	/* In snapshot mode the record gives the end of its bytes. */
	if (fragment.overwritten) {
		fragment.size = min_u64(fragment.size, fragment.offset);
		fragment.offset -= fragment.size;
	}
	fragment.size = min_u64(fragment.size, UINT64_MAX - fragment.offset);
	if (fragment.tid == -1)
		fragment.tid = fragment.ring->tid;
	else if (tasks__meet(&records->machine->tasks, origin->time, origin->pid, origin->tid,
			     &task))
		return -ENOMEM;
	return rings__add_fragment(&records->machine->rings, &fragment);
}

const struct record_effect *record_effect(uint32_t type)
{
	static const struct record_effect effects[] = {
		[PERF_RECORD_MMAP] = { apply_mmap, MMAP_NAME_OFFSET, false },
		[PERF_RECORD_COMM] = { apply_comm, 16, false },
		[PERF_RECORD_EXIT] = { apply_exit, 24, false },
		[PERF_RECORD_FORK] = { apply_fork, 24, false },
		[PERF_RECORD_MMAP2] = { apply_mmap, MMAP2_NAME_OFFSET, false },
		[PERF_RECORD_AUX] = { apply_aux, 32, false },
		[PERF_RECORD_ITRACE_START] = { apply_itrace_start, 16, false },
		[PERF_RECORD_SWITCH] = { apply_switch, 8, false },
		[PERF_RECORD_SWITCH_CPU_WIDE] = { apply_switch, 16, false },
		[PERF_RECORD_KSYMBOL] = { apply_ksymbol, KSYMBOL_NAME_OFFSET, false },
		[PERF_RECORD_TEXT_POKE] = { apply_text_poke, POKE_BYTES_OFFSET, false },
		[PERF_RECORD_AUX_OUTPUT_HW_ID] = { apply_hw_id, 16, true },
	};

	return type < ARRAY_SIZE(effects) && effects[type].apply ? &effects[type] : NULL;
}
