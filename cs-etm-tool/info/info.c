// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/info/info.h"

#include <stdio.h>

#include "cs-etm-base/map.h"
#include "cs-etm-tool/views/functions.h"

double info__share(const struct info *info, uint64_t bytes)
{
	const struct cs_etm_totals *totals = info->totals;
	uint64_t all = totals->instructions ? totals->trace_bytes : totals->lost_bytes;

	return bytes ? (double)bytes / (double)max_u64(all, bytes) : 0;
}

bool info__has_recorder(const struct info *info)
{
	enum cs_etm_format format = cs_etm_recording__format(info->decoding->recording);

	return format != CS_ETM_FORMAT_SNAPSHOT && format != CS_ETM_FORMAT_RAW;
}

bool binary__is_lacking(const struct cs_etm_binary *binary)
{
	return binary->state == CS_ETM_BINARY_MISSING ||
	       binary->state == CS_ETM_BINARY_WRONG_BUILD_ID;
}

struct build_id_text binary__build_id(const struct cs_etm_binary *binary)
{
	struct build_id_text id = {};

	for (size_t i = 0; i < binary->build_id_size; i++)
		snprintf(id.text + 2 * i, 3, "%02x", binary->build_id[i]);
	return id;
}

const char *unit__protocol(const struct cs_etm_unit *unit)
{
	static const char *const names[] = {
		[CS_ETM_PROTOCOL_ETM3] = "ETMv3",
		[CS_ETM_PROTOCOL_PTM] = "PTM",
		[CS_ETM_PROTOCOL_ETM4] = "ETMv4",
		[CS_ETM_PROTOCOL_ETE] = "ETE",
	};

	return names[unit->protocol];
}

size_t unit__options(const struct cs_etm_unit *unit, const char *names[MAX_UNIT_OPTIONS])
{
	const struct {
		bool on;
		const char *name;
	} options[MAX_UNIT_OPTIONS] = {
		{ unit->timestamps, "timestamps" },
		{ unit->timestamps && unit->kernel_clock, "kernel_clock" },
		{ unit->thread_ids, "thread_ids" },
		{ unit->cycle_counts, "cycle_counts" },
		{ unit->return_stack, "return_stack" },
		{ unit->branch_broadcast, "branch_broadcast" },
	};
	size_t nr = 0;

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].on)
			names[nr++] = options[i].name;
	return nr;
}

static int compare_units(const void *a, const void *b)
{
	return compare_u64(((const struct cs_etm_unit *)a)->cpu,
			   ((const struct cs_etm_unit *)b)->cpu);
}

static int compare_threads(const void *left, const void *right)
{
	const struct cs_etm_thread *a = left, *b = right;

	int order = compare_u64(b->instructions, a->instructions) ?: compare_u64(a->tid, b->tid);

	return order ?: strverscmp(a->comm, b->comm);
}

static int binary__rank(const struct cs_etm_binary *binary)
{
	return binary__is_lacking(binary) ? 0 : 1 + (binary->state == CS_ETM_BINARY_UNUSED);
}

static int compare_binaries(const void *left, const void *right)
{
	const struct cs_etm_binary *a = left, *b = right;
	int order = binary__rank(a) - binary__rank(b);

	return order ?: strcmp(a->path, b->path) ?: compare_u64(a->index, b->index);
}

static int compare_losses(const void *left, const void *right)
{
	const struct cs_etm_loss *a = left, *b = right;

	return compare_u64(b->bytes, a->bytes) ?: compare_u64(a->cause, b->cause);
}

static int compare_places(const void *left, const void *right)
{
	const struct gap_place *a = left, *b = right;
	int order = compare_u64(b->site.bytes, a->site.bytes) ?:
			    compare_u64(b->site.gaps, a->site.gaps);

	return order ?: compare_u64(a->site.address, b->site.address) ?: strcmp(a->cause, b->cause);
}

/* @by_function leads from a symbol and a cause to one more than the index of their place. */
static int info__add_site(struct info *info, const struct cs_etm_gap_site *site,
			  struct map *by_function)
{
	struct gap_place place = { *site,
				   cs_etm_session__loss(info->decoding->session, site->cause)->name,
				   NULL };
	const struct symbol *symbol = NULL;
	struct map_entry *entry;

	if (site->address != CS_ETM_ELSEWHERE)
		symbol = symbolizer__find(info->symbolizer, site->space, site->address).symbol;
	if (!symbol)
		return array__push(&info->places, place);
	entry = map__insert(by_function, (uintptr_t)symbol, site->cause);
	if (!entry)
		return -ENOMEM;
	if (entry->value) {
		info->places.items[entry->value - 1].site.gaps += site->gaps;
		info->places.items[entry->value - 1].site.bytes += site->bytes;
		return 0;
	}
	place.function = symbol__demangled(symbol);
	entry->value = info->places.nr + 1;
	return array__push(&info->places, place);
}

static int info__gather_places(struct info *info)
{
	struct debug_paths paths = debug_paths_of(info->decoding->options);
	struct cs_etm_session *session = info->decoding->session;
	int error = symbolizer__new(session, &paths, &info->symbolizer);
	const struct cs_etm_gap_site *site;
	struct map by_function = {};

	for (size_t i = 0; !error && (site = cs_etm_session__gap_site(session, i)); i++)
		error = info__add_site(info, site, &by_function);
	map__free(&by_function);
	array__sort(&info->places, compare_places);
	return error;
}

int info__gather(struct info *info, const struct decoding *decoding)
{
	struct cs_etm_session *session = decoding->session;
	const struct cs_etm_binary *binary;
	const struct cs_etm_thread *thread;
	const struct cs_etm_unit *unit;
	const struct cs_etm_doubt *doubt;
	const struct cs_etm_loss *loss;
	int error = 0;

	*info = (struct info){ .decoding = decoding, .totals = cs_etm_session__totals(session) };
	for (size_t i = 0; !error && (unit = cs_etm_session__unit(session, i)); i++)
		error = array__push(&info->units, *unit);
	for (size_t i = 0; !error && (thread = cs_etm_session__thread(session, i)); i++)
		if (thread->instructions)
			error = array__push(&info->threads, *thread);
	for (size_t i = 0; !error && (binary = cs_etm_session__binary(session, i)); i++)
		error = array__push(&info->binaries, *binary);
	for (size_t i = 0; !error && (loss = cs_etm_session__loss(session, i)); i++)
		if (loss->cause != CS_ETM_LOSS_NONE && (loss->gaps || loss->bytes))
			error = array__push(&info->losses, *loss);
	for (size_t i = 0; !error && (doubt = cs_etm_session__doubt(session, i)); i++)
		error = array__push(&info->doubts, *doubt);
	array__sort(&info->units, compare_units);
	array__sort(&info->threads, compare_threads);
	array__sort(&info->binaries, compare_binaries);
	array__sort(&info->losses, compare_losses);
	return error ?: info__gather_places(info);
}

void info__free(struct info *info)
{
	array__free(&info->units);
	array__free(&info->threads);
	array__free(&info->binaries);
	array__free(&info->losses);
	array__free(&info->places);
	array__free(&info->doubts);
	symbolizer__delete(info->symbolizer);
}
