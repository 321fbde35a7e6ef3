// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/units.h"

#include <stdio.h>

#include "cs-etm-decoder/opencsd/opencsd.h"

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
#define ANY_SINK UINT64_MAX

static void read_etm3_config(struct cs_etm_unit *info)
{
	info->timestamps = info->config & ETMCR_TIMESTAMPS;
	info->cycle_counts = info->config & ETMCR_CYCLE_ACCURATE;
	info->return_stack = info->config & ETMCR_RETURN_STACK;
	info->branch_broadcast = info->config & ETMCR_BRANCH_BROADCAST;
	info->thread_ids = info->config & ETMCR_CONTEXT_ID_SIZE;
}

static void read_etm4_config(struct unit *unit)
{
	struct cs_etm_unit *info = &unit->info;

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

/* The maps hold one more than a unit's index, as units move when one is added. */
static struct unit *unit_at(const struct units *units, const struct map_entry *entry)
{
	return entry && entry->value ? &units->all.items[entry->value - 1] : NULL;
}

static int note_trace_id(struct units *units, uint64_t sink, const struct unit *unit)
{
	struct map_entry *entry = map__insert(&units->by_trace_id, unit->info.trace_id, sink);
	const struct unit *rival = unit_at(units, entry);

	if (!entry)
		return -ENOMEM;
	if (!rival || (unit->announced && !rival->announced) ||
	    rival->info.trace_id != unit->info.trace_id)
		entry->value = unit - units->all.items + 1;
	return 0;
}

int units__add(struct units *units, const struct cs_etm_unit_opts *opts)
{
	struct map_entry *entry = map__insert(&units->by_cpu, opts->cpu, 0);
	char idle_name[sizeof("swapper/-2147483648")];
	struct unit unit = {
		.info = { .cpu = opts->cpu,
			  .protocol = opts->protocol,
			  .profile = opts->profile,
			  .trace_id = opts->trace_id,
			  .config = opts->config,
			  .idr0 = opts->idr0,
			  .idr1 = opts->idr1,
			  .idr2 = opts->idr2,
			  .idr8 = opts->idr8,
			  .authstatus = opts->authstatus,
			  .devarch = opts->devarch,
			  .kernel_clock = opts->timestamp_source == TIMESTAMP_SOURCE_VIRTUAL },
	};

	if (opts->protocol < CS_ETM_PROTOCOL_ETM4)
		read_etm3_config(&unit.info);
	else
		read_etm4_config(&unit);
	snprintf(idle_name, sizeof(idle_name), "swapper/%d", opts->cpu);
	unit.idle.comm = strdup(idle_name);
	if (!entry || !unit.idle.comm || array__push(&units->all, unit)) {
		free((char *)unit.idle.comm);
		return -ENOMEM;
	}
	entry->value = units->all.nr;
	return note_trace_id(units, ANY_SINK, array__last(&units->all));
}

int units__announce(struct units *units, int32_t cpu, uint8_t trace_id, uint32_t sink)
{
	struct unit *unit = units__of_cpu(units, cpu);

	if (!unit)
		return 0;
	units->nr_announced += !unit->announced;
	unit->announced = true;
	unit->info.trace_id = trace_id;
	unit->info.sink = sink;
	return note_trace_id(units, sink, unit) ?: note_trace_id(units, ANY_SINK, unit);
}

void units__turn_on_timestamps(struct units *units)
{
	array_for_each(unit, &units->all) {
		if (unit->info.protocol < CS_ETM_PROTOCOL_ETM4)
			continue;
		unit->info.config |= CONFIGR_TIMESTAMPS;
		unit->info.timestamps = true;
	}
}

int units__add_other_source(struct units *units, uint8_t trace_id, uint32_t sink)
{
	return map__insert(&units->other_sources, trace_id, sink) ? 0 : -ENOMEM;
}

bool units__is_other_source(const struct units *units, int32_t cpu, uint8_t trace_id)
{
	const struct unit *writer = units__of_cpu(units, cpu);

	return writer && map__find(&units->other_sources, trace_id, writer->info.sink);
}

struct unit *units__of_cpu(const struct units *units, int32_t cpu)
{
	return unit_at(units, map__find(&units->by_cpu, cpu, 0));
}

static struct unit *find(const struct units *units, uint8_t trace_id, uint64_t sink)
{
	struct unit *unit = unit_at(units, map__find(&units->by_trace_id, trace_id, sink));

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
	array_for_each(unit, &units->all) {
		if (unit->spare_opencsd)
			opencsd__delete(unit->spare_opencsd);
		array__free(&unit->turns);
		free((char *)unit->idle.comm);
	}
	array__free(&units->all);
	map__free(&units->by_cpu);
	map__free(&units->by_trace_id);
	map__free(&units->other_sources);
}
