// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/records.h"

#include "cs-etm-base/perf-format.h"
#include "cs-etm-session/machine/metadata.h"
#include "cs-etm-session/machine/record-effects.h"

#define ID_INDEX_ENTRY_SIZE 32
/* Since Linux 7. An older perf sets these bits from sysfs, without knowing what they mean. */
#define CONFIG_TIMESTAMP_INTERVAL 0xf0
#define TIME_CONV_SIZE 32
#define TIME_CONV_WRAPPING_SIZE 56

bool record_type__is_ordered(uint32_t type)
{
	return record_effect(type);
}

int records__add_event(struct records *records, const void *attr, size_t attr_size,
		       const uint64_t *ids, size_t nr_ids)
{
	struct perf_event_attr event = {};
	int err = layouts__add(&records->layouts, attr, attr_size, ids, nr_ids);

	if (err)
		return err;
	memcpy(&event, attr, PERF_ATTR_SIZE_VER0);
	return array__push(&records->events,
			   (struct event_setup){ event.config, event.type, event.exclude_kernel,
						 event.exclude_guest });
}

bool records__exclude_kernel(const struct records *records)
{
	bool found = false;

	array_for_each(event, &records->events) {
		if (event->type != records->machine->units.pmu_type)
			continue;
		if (!event->exclude_kernel)
			return false;
		found = true;
	}
	return found;
}

/* The metadata holds what perf believes of the units, and the trace event what the driver did. */
static void apply_events(struct records *records)
{
	struct machine *machine = records->machine;

	array_for_each(event, &records->events)
		if (event->type == machine->units.pmu_type &&
		    (event->config & CONFIG_TIMESTAMP_INTERVAL))
			units__turn_on_timestamps(&machine->units);
	machine->kernel_excluded = records__exclude_kernel(records);
}

static int hold(struct records *records, const uint8_t *record, size_t size)
{
	struct held_record held = { ++records->nr_ordered, records->copies.nr };
	struct origin origin;

	if (!layouts__origin(&records->layouts, record, &origin) ||
	    origin.body_size < record_effect(load_le32(record))->min_size) {
		records->nr_bad++;
		return 0;
	}
	if (layouts__timed(&records->layouts))
		held.time = origin.time == UINT64_MAX ? 0 : origin.time;
	if (array__append(&records->copies, record, size))
		return -ENOMEM;
	records->nr_bytes += size;
	records->machine->jits.unfinished |= record_maps_jitdump(record, size);
	records->latest = max_u64(records->latest, held.time);
	return array__push(&records->held, held);
}

static int add_id_index(struct records *records, const uint8_t *record, size_t size)
{
	uint64_t nr = min_u64(load_le64(record + 8), (size - 16) / ID_INDEX_ENTRY_SIZE);
	int err = 0;

	for (const uint8_t *entry = record + 16; nr-- && !err; entry += ID_INDEX_ENTRY_SIZE)
		err = rings__name_event(&records->machine->rings, load_le64(entry),
					(int32_t)load_le32(entry + 16),
					(int32_t)load_le32(entry + 24));
	return err;
}

static void add_time_conv(struct clock *clock, const uint8_t *record, size_t size)
{
	if (load_le64(record + 8) >= 64)
		return;
	clock->shift = load_le64(record + 8);
	clock->multiplier = load_le64(record + 16);
	clock->zero = load_le64(record + 24);
	if (size >= TIME_CONV_WRAPPING_SIZE && record[49]) {
		clock->base = load_le64(record + 32);
		clock->mask = load_le64(record + 40);
	}
}

static int add_build_id(struct records *records, const uint8_t *record, size_t size)
{
	const char *path = (const char *)record + sizeof(struct perf_build_id);
	struct perf_build_id entry;

	if (!memchr(path, 0, size - sizeof(entry))) {
		records->nr_bad++;
		return 0;
	}
	memcpy(&entry, record, sizeof(entry));
	return binaries__add_build_id(
		&records->machine->binaries, path, entry.id,
		entry.header.misc & PERF_BUILD_ID_HAS_SIZE ? entry.size : sizeof(entry.id));
}

static size_t min_size(uint32_t type)
{
	switch (type) {
	case PERF_RECORD_ID_INDEX:
		return 16;
	case PERF_RECORD_LOST:
		return 24;
	case PERF_RECORD_TIME_CONV:
		return TIME_CONV_SIZE;
	case PERF_RECORD_HEADER_BUILD_ID:
		return sizeof(struct perf_build_id);
	default:
		return 0;
	}
}

int records__add(struct records *records, const uint8_t *record, const char **why)
{
	size_t size = load_le16(record + offsetof(struct perf_event_header, size));
	uint32_t type = load_le32(record);

	if (size < min_size(type)) {
		records->nr_bad++;
		return 0;
	}
	switch (type) {
	case PERF_RECORD_AUXTRACE_INFO:
		return units__read_metadata(&records->machine->units, record, size, why);
	case PERF_RECORD_ID_INDEX:
		return add_id_index(records, record, size);
	case PERF_RECORD_TIME_CONV:
		add_time_conv(&records->machine->clock, record, size);
		return 0;
	case PERF_RECORD_HEADER_BUILD_ID:
		return add_build_id(records, record, size);
	case PERF_RECORD_LOST:
		records->nr_lost += load_le64(record + 16);
		return 0;
	default:
		return record_type__is_ordered(type) ? hold(records, record, size) : 0;
	}
}

static int by_time(const void *left, const void *right)
{
	const struct held_record *a = left, *b = right;

	return compare_u64(a->time, b->time) ?: compare_u64(a->offset, b->offset);
}

static int apply_some(struct records *records, bool early, uint64_t until, const char **why)
{
	array_for_each(held, &records->held) {
		struct parsed_record parsed = { .bytes = records->copies.items + held->offset,
						.why = why };
		const struct record_effect *effect = record_effect(load_le32(parsed.bytes));
		int err;

		if (held->time > until)
			break;
		/* An event that was declared since could have changed its layout. */
		if (effect->early != early ||
		    !layouts__origin(&records->layouts, parsed.bytes, &parsed.origin) ||
		    parsed.origin.body_size < effect->min_size)
			continue;
		parsed.misc = load_le16(parsed.bytes + offsetof(struct perf_event_header, misc));
		parsed.origin.time = held->time;
		err = early ? 0 : jits__catch_up(records->machine, held->time);
		if (!err)
			err = effect->apply(records, &parsed);
		if (err == -E2BIG)
			*why = "its address spaces change more than 16 million times, the limit";
		if (err == -EOVERFLOW)
			*why = "a CPU changes thread more than 2 billion times, the limit";
		if (err)
			return err;
	}
	return 0;
}

/* Keeps the records after @until, but for those that were applied early. */
static int drop_applied(struct records *records, uint64_t until)
{
	byte_array copies = {};
	size_t kept = 0;
	int err = 0;

	array_for_each(held, &records->held) {
		const uint8_t *record = records->copies.items + held->offset;
		size_t size = load_le16(record + offsetof(struct perf_event_header, size));

		if (held->time <= until || record_effect(load_le32(record))->early)
			continue;
		records->held.items[kept] = (struct held_record){ held->time, copies.nr };
		err = array__append(&copies, record, size);
		if (err)
			break;
		kept++;
	}
	array__free(&records->copies);
	records->copies = copies;
	records->held.nr = kept;
	if (!kept)
		array__free(&records->held);
	return err;
}

int records__apply(struct records *records, uint64_t until, const char **why)
{
	int err;

	records->machine->timed = layouts__timed(&records->layouts);
	apply_events(records);
	array__sort(&records->held, by_time);
	err = apply_some(records, true, UINT64_MAX, why) ?: apply_some(records, false, until, why);
	if (!err)
		err = jits__catch_up(records->machine, until);
	return drop_applied(records, err ? UINT64_MAX : until) ?: err;
}

/* perf reads every CPU's ring once a round, so a round cannot hold what preceded the one before. */
uint64_t records__end_round(struct records *records)
{
	uint64_t known = records->latest_by_last_round;

	records->latest_by_last_round = records->latest;
	return layouts__timed(&records->layouts) ? known : records->latest;
}

void records__free(struct records *records)
{
	layouts__free(&records->layouts);
	array__free(&records->events);
	array__free(&records->held);
	array__free(&records->copies);
	sinks__free(&records->sinks);
}
