// SPDX-License-Identifier: GPL-2.0
/* The two engines must give the same packets, up to the first damage that either notices. */
#include "cs-etm-decoder/etm4.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/fuzzed-run.h"

#define KERNEL_HIGH_HALF 0xffff8000

static bool is_damage(const char *line, const struct etm4_config *config)
{
	/* The engines place a gap differently if a Q element or a source address leads into it. */
	bool skips_code = config->ete || config->q_elements;
	char *rest;
	long cause;

	/* Only OpenCSD lets AArch32 code run at an address of more than 32 bits. */
	if (!strncmp(line, "exception ", strlen("exception "))) {
		uint64_t high =
			strtoull(strstr(line, "resume ") + strlen("resume "), NULL, 16) >> 32;

		return high && high != KERNEL_HIGH_HALF && high != UINT32_MAX;
	}
	if (strncmp(line, "gap ", strlen("gap ")) != 0)
		return false;
	cause = strtol(line + strlen("gap "), &rest, 10);
	if (cause == CS_ETM_LOSS_UNMAPPED)
		return skips_code || strtoull(rest + strlen(" at "), NULL, 16) >> 32;
	if (cause == CS_ETM_LOSS_UNTRACED_PATH)
		return skips_code || config->max_speculation;
	return cause == CS_ETM_LOSS_BAD_PACKET || cause == CS_ETM_LOSS_UNSUPPORTED;
}

/* How much of @text to compare. Damage may have withdrawn what came after the last range before it. */
static size_t undamaged_size(const char *text, const struct etm4_config *config)
{
	const char *exception = strstr(text, "exception ");
	size_t size = 0;

	/* A sync point without its context is damage too, and OpenCSD then takes addresses as A32. */
	if (exception && !memmem(text, exception - text, "context ", strlen("context ")))
		return 0;
	for (const char *line = text, *next; *line; line = next) {
		next = strchr(line, '\n') + 1;
		if (is_damage(line, config))
			return size;
		if (!strncmp(line, "range ", strlen("range ")))
			size = next - text;
	}
	return SIZE_MAX;
}

static void cut_at(char *text, size_t at)
{
	text[strnlen(text, at)] = '\0';
}

/* OpenCSD gives the context of an exception that the end cuts short. Nothing runs in it. */
static void drop_last_contexts(char *text)
{
	while (*text) {
		char *before = memrchr(text, '\n', strlen(text) - 1);
		char *line = before ? before + 1 : text;

		if (strncmp(line, "context ", strlen("context ")) != 0)
			return;
		*line = '\0';
	}
}

/* OpenCSD also gives the contexts and the stops that were never committed. */
static void keep_execution(char *text)
{
	char *kept = text;

	for (char *line = text, *next; *line; line = next) {
		next = strchrnul(line, '\n');
		next += !!*next;
		if (!strncmp(line, "range ", strlen("range ")) ||
		    !strncmp(line, "exception ", strlen("exception ")))
			kept = (char *)memmove(kept, line, next - line) + (next - line);
	}
	*kept = '\0';
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct random_run run;
	size_t piece = random_run__fuzz(&run, data, size, UNIT_RANDOM_OPTIONS);
	char *native, *reference;
	struct etm4_config config;
	size_t damage;

	if (!piece)
		return 0;
	native = machine__decode(&run.machine, ENGINE_NATIVE, &run.trace, 0, WHOLE_TRACE);
	reference = machine__decode(&run.machine, ENGINE_OPENCSD, &run.trace, 0, piece);
	config = etm4__config(&run.machine.unit);
	damage = min_u64(undamaged_size(native, &config), undamaged_size(reference, &config));
	cut_at(native, damage);
	cut_at(reference, damage);
	if (config.max_speculation) {
		keep_execution(native);
		keep_execution(reference);
	}
	drop_last_contexts(native);
	drop_last_contexts(reference);
	if (!texts_agree("native", native, "OpenCSD", reference)) {
		for (size_t i = 0; i < run.trace.nr; i++)
			fprintf(stderr, i == data[3] ? "| %02x " : "%02x ", run.trace.items[i]);
		abort();
	}
	free(native);
	free(reference);
	random_run__free(&run);
	return 0;
}
