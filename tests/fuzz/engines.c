// SPDX-License-Identifier: GPL-2.0
/* The two engines must give the same packets, up to the first damage that either notices. */
#include "cs-etm-decoder/etm4.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/fuzzed-run.h"

static bool starts_with(const char *line, const char *word)
{
	return !strncmp(line, word, strlen(word));
}

/* -1 if @line is no gap. */
static long gap_cause(const char *line)
{
	return starts_with(line, "gap ") ? strtol(line + strlen("gap "), NULL, 10) : -1;
}

static bool is_damage(const char *line, const struct etm4_config *config)
{
	long cause = gap_cause(line);

	/* The engines differ on how much of a Q element or of speculation they can follow. */
	if (cause == CS_ETM_LOSS_UNTRACED_PATH)
		return config->q_elements || config->max_speculation;
	/* A random run never leaves its code. */
	return cause == CS_ETM_LOSS_BAD_PACKET || cause == CS_ETM_LOSS_UNMAPPED ||
	       cause == CS_ETM_LOSS_UNSUPPORTED;
}

/* How much of @text to compare. Damage may have withdrawn what came after the last range before it. */
static size_t undamaged_size(const char *text, const struct etm4_config *config)
{
	bool has_context = false;
	size_t size = 0;

	for (const char *line = text, *next; *line; line = next) {
		next = strchr(line, '\n') + 1;
		if (is_damage(line, config))
			return size;
		if (gap_cause(line) == CS_ETM_LOSS_OVERFLOW)
			has_context = false;
		has_context |= starts_with(line, "context ");
		/* A sync point without its context is damage too, and OpenCSD then takes addresses as A32. */
		if (!has_context &&
		    (starts_with(line, "range ") || starts_with(line, "exception ")))
			return size;
		if (starts_with(line, "range "))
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

		if (!starts_with(line, "context "))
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
		if (starts_with(line, "range ") || starts_with(line, "exception "))
			kept = (char *)memmove(kept, line, next - line) + (next - line);
	}
	*kept = '\0';
}

/* Only OpenCSD lets an AArch32 return address have over 32 bits, so the low halves are compared. */
static void shorten_return_addresses(char *text)
{
	while ((text = strstr(text, "resume "))) {
		char *digits = text + strlen("resume "), *end = strchrnul(digits, '\n');
		char *low = end - digits > 8 ? end - 8 : digits;

		low += strspn(low, "0");
		memmove(digits, low, strlen(low) + 1);
		text = digits;
	}
}

/* Leaves what the engines must agree on. Returns whether damage cut that short. */
static bool prepare(char *text, const struct etm4_config *config)
{
	size_t size = undamaged_size(text, config);

	cut_at(text, size);
	shorten_return_addresses(text);
	if (config->max_speculation)
		keep_execution(text);
	return size != SIZE_MAX;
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
	damage = prepare(native, &config) ? strlen(native) : SIZE_MAX;
	if (prepare(reference, &config))
		damage = min_u64(damage, strlen(reference));
	cut_at(native, damage);
	cut_at(reference, damage);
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
