// SPDX-License-Identifier: GPL-2.0
/*
 * perf knows JIT code only as anonymous memory. Just before it is given a sample, each function
 * that the sample names is mapped over that, with the jitdump as its dso.
 */
#include "cs-etm-perf/module.h"

#include <elf.h>

#include "util/dso.h"
#include "util/intlist.h"
#include "util/map.h"
#include "util/maps.h"
#include "util/symbol.h"
#include "util/thread.h"

#include <cs-etm/jit.h>

static struct dso *dso_of(struct etm_module *etm, const struct cs_etm_binary *dump)
{
	struct int_node *node = intlist__findnew(etm->jitdumps, dump->index);

	if (!node || node->priv)
		return node ? node->priv : NULL;
	node->priv = dso__new(dump->path);
	if (node->priv)
		dso__set_loaded(node->priv);
	return node->priv;
}

static bool is_mapped(struct thread *thread, uint64_t address, struct dso *dso, uint64_t offset)
{
	struct map *map = maps__find(thread__maps(thread), address);
	bool mapped = map && map__dso(map) == dso && map__map_ip(map, address) == offset;

	map__put(map);
	return mapped;
}

static int add_symbol(struct dso *dso, uint64_t offset, uint64_t size, const char *name)
{
	struct symbol *symbol;

	if (dso__find_symbol_nocache(dso, offset))
		return 0;
	symbol = symbol__new(offset, size, STB_GLOBAL, STT_FUNC, name);
	if (!symbol)
		return -ENOMEM;
	dso__insert_symbol(dso, symbol);
	return 0;
}

static int map_function(struct etm_module *etm, struct thread *thread, uint32_t space,
			uint64_t address)
{
	uint64_t start, size, offset;
	const char *name =
		cs_etm_session__jit_function(etm->session, space, address, &start, &size);
	struct dso *dso;
	struct map *map;
	int err;

	if (!name)
		return 0;
	dso = dso_of(etm, cs_etm_session__locate(etm->session, space, address, &offset));
	if (!dso || is_mapped(thread, address, dso, offset))
		return dso ? 0 : -ENOMEM;
	offset -= address - start;
	map = add_symbol(dso, offset, size, name) ? NULL : map__new2(start, dso);
	if (!map)
		return -ENOMEM;
	map__set_end(map, start + size);
	map__set_pgoff(map, offset);
	err = thread__insert_map(thread, map);
	map__put(map);
	return err;
}

int etm_module__map_jit_code(struct etm_module *etm, const struct cs_etm_sample *s)
{
	struct thread *thread = machine__findnew_thread(&etm->perf->machines.host, s->pid, s->tid);
	int err = thread ? map_function(etm, thread, s->space, s->ip) : -ENOMEM;

	if (!err && s->addr)
		err = map_function(etm, thread, s->addr_space, s->addr);
	for (uint32_t i = 0; !err && i < s->nr_branches; i++)
		err = map_function(etm, thread, s->space, s->branches[i].from) ?:
			      map_function(etm, thread, s->space, s->branches[i].to);
	for (uint32_t i = 0; !err && i < s->nr_callchain; i++)
		err = map_function(etm, thread, s->space, s->callchain[i]);
	thread__put(thread);
	return err;
}

void etm_module__free_jitdumps(struct etm_module *etm)
{
	struct int_node *node;

	if (!etm->jitdumps)
		return;
	intlist__for_each_entry(node, etm->jitdumps) dso__put(node->priv);
	intlist__delete(etm->jitdumps);
}
