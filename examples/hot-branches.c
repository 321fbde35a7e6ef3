// SPDX-License-Identifier: GPL-2.0
/* hot-branches [RECORDING [SYMFS]]: the ten most taken branches, as offsets in their binaries. */
#include <cs-etm/cs-etm.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SLOTS (1 << 20)

/* One branch may be visited several times, so its counts are added up in a hash table. */
static int add(void *table, const struct cs_etm_count *c)
{
	if (c->type != CS_ETM_COUNT_BRANCH || !c->from_binary || !c->to_binary)
		return 0;
	for (uint64_t hash = c->from * 31 + c->to, i = 0; i < SLOTS; i++) {
		struct cs_etm_count *slot = (struct cs_etm_count *)table + (hash + i) % SLOTS;
		uint64_t before = slot->count;

		if (!before || (slot->from_binary == c->from_binary && slot->from == c->from &&
				slot->to_binary == c->to_binary && slot->to == c->to)) {
			*slot = *c;
			slot->count += before;
			return 0;
		}
	}
	return -ENOSPC;
}

static int hotter(const void *a, const void *b)
{
	const struct cs_etm_count *x = a, *y = b;

	return (x->count < y->count) - (x->count > y->count);
}

int main(int argc, char **argv)
{
	static struct cs_etm_count table[SLOTS];
	struct cs_etm_recording_opts where = { sizeof(where), .symfs = argc > 2 ? argv[2] : NULL };
	struct cs_etm_session_opts opts = { sizeof(opts), .count = true };
	struct cs_etm_recording *recording = NULL;
	struct cs_etm_session *session = NULL;
	int err = cs_etm_recording__open(argc > 1 ? argv[1] : "perf.data", &where, &recording);

	err = err ?: cs_etm_recording__new_session(recording, &opts, &session);
	err = err ?: cs_etm_session__flush(session, true);
	err = err ?: cs_etm_session__counts(session, add, table);
	qsort(table, SLOTS, sizeof(*table), hotter);
	if (err || !table->count)
		fprintf(stderr, "%s: %s\n", argv[0], err ? strerror(-err) : "nothing was decoded");
	for (const struct cs_etm_count *c = table; c < table + 10 && c->count; c++)
		printf("%10" PRIu64 "  %s+%#" PRIx64 " -> %s+%#" PRIx64 "\n", c->count,
		       c->from_binary->path, c->from, c->to_binary->path, c->to);
	cs_etm_session__delete(session);
	cs_etm_recording__close(recording);
	return err || !table->count;
}
