// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/gap-sites.h"

/* Damage makes up addresses without end. Past this many, a binary's new sites are taken as one. */
#define MAX_SITES 65536

/*
 * Another build gives contradictions in trace that is well formed. Damage gives malformed packets
 * too, so where there are any it takes far more, and they must have cost most of the trace.
 */
#define ENOUGH_CONTRADICTIONS 4
#define CONTRADICTIONS_PER_MALFORMED 16

/* A probe or a patch gives a few too. Another build's are frequent, or else all over its code. */
#define INSTRUCTIONS_PER_CONTRADICTION 10000
#define ENOUGH_SITES 32

static uint64_t key_of(const struct gap_site *site)
{
	uint64_t binary = site->binary ? site->binary->info.index + 1 : 0;

	return binary << 9 | site->info.kernel << 8 | site->info.cause;
}

struct gap_site *gap_sites__intern(struct gap_sites *sites, const struct gap_site *like)
{
	struct gap_site site = *like, *added;
	struct map_entry *entry = map__find(&sites->by_place, key_of(&site), site.info.offset);

	sites->sorted = false;
	if (!entry && sites->all.nr >= MAX_SITES)
		site.info.address = site.info.offset = CS_ETM_ELSEWHERE;
	entry = entry ?: map__insert(&sites->by_place, key_of(&site), site.info.offset);
	if (!entry || entry->pointer)
		return entry ? entry->pointer : NULL;
	added = malloc(sizeof(*added));
	if (!added || array__push(&sites->all, added)) {
		free(added);
		return NULL;
	}
	*added = site;
	added->info.binary = site.binary ? &site.binary->info : NULL;
	entry->pointer = added;
	return added;
}

static int by_cost(const void *left, const void *right)
{
	const struct gap_site *a = *(struct gap_site *const *)left;
	const struct gap_site *b = *(struct gap_site *const *)right;
	int order = compare_u64(b->info.bytes, a->info.bytes) ?:
			    compare_u64(b->info.gaps, a->info.gaps);

	return order					 ?:
		       compare_u64(key_of(a), key_of(b)) ?:
		       compare_u64(a->info.offset, b->info.offset);
}

const struct cs_etm_gap_site *gap_sites__at(struct gap_sites *sites, size_t index)
{
	if (!sites->sorted)
		array__sort(&sites->all, by_cost);
	sites->sorted = true;
	return index < sites->all.nr ? &sites->all.items[index]->info : NULL;
}

/* The kernel patches itself, and for firmware the unit's settings are as likely to be wrong. */
static bool is_suspect(const struct gap_site *site)
{
	return site->contradictions && site->binary && site->binary->info.pid != -1 &&
	       site->binary->info.check != CS_ETM_CHECK_PASSED &&
	       site->info.cause == CS_ETM_LOSS_BAD_PACKET;
}

struct evidence {
	uint64_t contradictions, sites, bytes;
};

static bool is_another_build(const struct gap_sites *sites, const struct evidence *evidence,
			     const struct cs_etm_totals *totals)
{
	bool frequent =
		evidence->contradictions >= totals->instructions / INSTRUCTIONS_PER_CONTRADICTION;

	/* Trace that was given to the wrong thread contradicts good code anywhere. */
	if (!frequent && (evidence->sites < ENOUGH_SITES || totals->guessed_threads))
		return false;
	if (!sites->nr_malformed && evidence->contradictions >= ENOUGH_CONTRADICTIONS)
		return true;
	return evidence->contradictions > 1 + CONTRADICTIONS_PER_MALFORMED * sites->nr_malformed &&
	       evidence->bytes > totals->trace_bytes / 2;
}

static void blame(struct gap_site *site, struct cs_etm_loss *from, struct cs_etm_loss *to)
{
	site->binary->info.state = CS_ETM_BINARY_WRONG_BUILD_ID;
	site->binary->info.lost_bytes += site->info.bytes;
	site->info.cause = CS_ETM_LOSS_WRONG_BUILD_ID;
	from->gaps -= site->info.gaps;
	from->bytes -= site->info.bytes;
	to->gaps += site->info.gaps;
	to->bytes += site->info.bytes;
}

int gap_sites__blame_binaries(struct gap_sites *sites, const struct cs_etm_totals *totals,
			      struct cs_etm_loss *from, struct cs_etm_loss *to)
{
	struct evidence *by_binary;
	size_t nr = 0;

	array_for_each(site, &sites->all)
		if (is_suspect(*site))
			nr = max_u64(nr, (*site)->binary->info.index + 1);
	if (!nr)
		return 0;
	by_binary = calloc(nr, sizeof(*by_binary));
	if (!by_binary)
		return -ENOMEM;
	array_for_each(site, &sites->all) {
		if (!is_suspect(*site))
			continue;
		by_binary[(*site)->binary->info.index].contradictions += (*site)->contradictions;
		by_binary[(*site)->binary->info.index].sites++;
		by_binary[(*site)->binary->info.index].bytes += (*site)->info.bytes;
	}
	array_for_each(site, &sites->all)
		if (is_suspect(*site) &&
		    is_another_build(sites, &by_binary[(*site)->binary->info.index], totals))
			blame(*site, from, to);
	free(by_binary);
	return 0;
}

void gap_sites__free(struct gap_sites *sites)
{
	array_for_each(site, &sites->all)
		free(*site);
	array__free(&sites->all);
	map__free(&sites->by_place);
}
