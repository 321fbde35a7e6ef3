// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/views/selection.h"

#include <ctype.h>
#include <fnmatch.h>

#include "cs-etm-tool/message.h"

/* For --last: the instructions decoded at first, and how that grows if they hold too few items. */
#define FIRST_MARGIN (1u << 20)
#define MARGIN_GROWTH 8

struct pass {
	struct selection *selection;
	struct decoding *decoding;
	const struct view *view;
	uint64_t nr_samples, earliest_time, latest_time;
};

static bool parse_digits(const char **text, uint64_t *value)
{
	const char *start = *text;

	for (*value = 0; isdigit((unsigned char)**text); ++*text)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, **text - '0', value))
			return false;
	return *text > start;
}

bool parse_decimal(const char **text, uint64_t scale, uint64_t *value)
{
	if (!parse_digits(text, value) || __builtin_mul_overflow(*value, scale, value))
		return false;
	if (**text != '.')
		return true;
	for (++*text; isdigit((unsigned char)**text); ++*text) {
		scale /= 10;
		if (__builtin_add_overflow(*value, scale * (**text - '0'), value))
			return false;
	}
	return true;
}

static void add_interval(struct intervals *intervals, struct interval interval)
{
	if (array__push(&intervals->all, interval))
		usage_error("out of memory");
}

static void parse_list(struct intervals *intervals, const char *flag, const char *value)
{
	const char *text = value;

	do {
		struct interval interval;
		bool good = parse_digits(&text, &interval.first);

		interval.last = interval.first;
		if (good && *text == '-') {
			text++;
			good = parse_digits(&text, &interval.last);
		}
		if (!good || (*text && *text != ',') || interval.first > interval.last ||
		    interval.last > INT32_MAX)
			usage_error("%s takes numbers and ranges, such as 1,4-6; not '%s'", flag,
				    value);
		add_interval(intervals, interval);
	} while (*text++);
}

static void parse_time(struct intervals *times, const char *value)
{
	struct interval interval = { 0, UINT64_MAX };
	const char *text = value;
	bool good = *text == ',' || parse_decimal(&text, NS_PER_SECOND, &interval.first);

	if (good && *text == ',') {
		text++;
		good = !*text || parse_decimal(&text, NS_PER_SECOND, &interval.last);
	}
	if (!good || *text)
		usage_error("--time takes seconds as FROM,TO, such as 12.5,12.75; not '%s'", value);
	if (interval.first > interval.last)
		usage_error("--time %s ends before it begins", value);
	add_interval(times, interval);
}

/* Commas inside brackets belong to a C++ or Rust name. */
static void parse_symbols(struct selection *selection, const char *value)
{
	const char *start = value, *text = value;
	int nesting = 0;

	do {
		char *name;

		if (*text)
			nesting += !!strchr("<([", *text) - !!strchr(">)]", *text);
		if (*text && (*text != ',' || nesting > 0))
			continue;
		if (text == start)
			usage_error("--symbol has an empty name in '%s'", value);
		name = strndup(start, text - start);
		if (!name || array__push(&selection->symbols, name))
			usage_error("out of memory");
		start = text + 1;
	} while (*text++);
}

void selection__set(struct selection *selection, int key, const char *value)
{
	switch (key) {
	case FLAG_TID:
		parse_list(&selection->tids, "--tid", value);
		break;
	case 'C':
		parse_list(&selection->cpus, "--cpu", value);
		break;
	case FLAG_TIME:
		parse_time(&selection->times, value);
		break;
	case 'S':
		parse_symbols(selection, value);
		break;
	case FLAG_KERNEL:
		selection->kernel = true;
		break;
	case FLAG_USER:
		selection->user = true;
		break;
	case FLAG_LAST:
		selection->last = parse_number("--last", value, 1, INT64_MAX);
		break;
	}
}

void selection__free(struct selection *selection)
{
	array_for_each(symbol, &selection->symbols)
		free(*symbol);
	array__free(&selection->symbols);
	array__free(&selection->tids.all);
	array__free(&selection->cpus.all);
	array__free(&selection->times.all);
}

bool selection__has_symbol(const struct selection *selection, const char *name)
{
	array_for_each(symbol, &selection->symbols)
		if (!strcmp(*symbol, name) || !fnmatch(*symbol, name, 0))
			return true;
	return !selection->symbols.nr;
}

static bool wants_thread(void *context, int32_t pid, int32_t tid, int32_t cpu)
{
	const struct pass *pass = context;

	(void)pid;
	(void)cpu;
	return intervals__have(&pass->selection->tids, tid);
}

static int on_sample(void *context, const struct cs_etm_sample *sample)
{
	struct pass *pass = context;

	pass->nr_samples++;
	if (sample->time) {
		pass->earliest_time = min_u64(pass->earliest_time, sample->time);
		pass->latest_time = max_u64(pass->latest_time, sample->time);
	}
	return pass->view->on_sample(pass->view->context, sample);
}

static int run_pass(struct pass *pass, uint64_t skip_instructions, uint64_t nr_hidden)
{
	const struct view *view = pass->view;
	struct cs_etm_session_opts opts = view->opts;
	struct decoding *decoding = pass->decoding;
	int error;

	opts.context = pass;
	opts.on_sample = on_sample;
	opts.wants = pass->selection->tids.all.nr ? wants_thread : NULL;
	opts.skip_instructions = skip_instructions;
	error = decoding__start(decoding, &opts) ?: decoding__need_trace(decoding);
	if (error)
		return error;
	pass->selection->nr_items = 0;
	pass->selection->nr_hidden = nr_hidden;
	error = decoding__check(decoding, view->begin(view->context, decoding->session)) ?:
			decoding__flush(decoding);
	return decoding__check(decoding, view->end(view->context, error ? ALREADY_REPORTED : 0));
}

/* With no samples wanted, decoding is many times as fast. */
static int count_instructions(struct pass *pass, uint64_t *total)
{
	struct decoding *decoding = pass->decoding;
	const struct cs_etm_thread *thread;
	int error = decoding__start(decoding, &(struct cs_etm_session_opts){}) ?:
			    decoding__flush(decoding);

	for (size_t i = 0; !error && (thread = cs_etm_session__thread(decoding->session, i)); i++)
		if (intervals__have(&pass->selection->tids, thread->tid))
			*total += thread->instructions;
	return error;
}

static int run_last_passes(struct pass *pass)
{
	struct selection *selection = pass->selection;
	uint64_t skip, total = 0, margin = max_u64(selection->last, FIRST_MARGIN);
	/* Only the whole trace can tell whether a function is still under way. */
	bool needs_start = pass->view->nested && selection->symbols.nr;
	int error = needs_start ? 0 : count_instructions(pass, &total);

	if (error)
		return error;
	/* One item to spare, since the first may only seem to begin where decoding does. */
	do {
		skip = total - min_u64(total, margin + FIRST_MARGIN);
		margin *= MARGIN_GROWTH;
		error = run_pass(pass, skip, UINT64_MAX);
	} while (!error && skip && selection->nr_items <= selection->last);

	return error ?:
		       run_pass(pass, skip,
				selection->nr_items -
					min_u64(selection->nr_items, selection->last));
}

static int explain_emptiness(const struct pass *pass)
{
	const char *name = pass->decoding->name;

	if (!pass->selection->times.all.nr || !pass->nr_samples)
		return fail(
			-ENODATA,
			"%s: nothing matches; `cs-etm info` lists threads, and `cs-etm profile` functions",
			name);
	if (!pass->latest_time)
		return fail(-ENODATA, "%s has no times for --time to select by", name);
	return fail(-ENODATA, "%s: nothing matches; the trace runs from %llu.%09llu to %llu.%09llu",
		    name, pass->earliest_time / NS_PER_SECOND, pass->earliest_time % NS_PER_SECOND,
		    pass->latest_time / NS_PER_SECOND, pass->latest_time % NS_PER_SECOND);
}

int selection__decode(struct selection *selection, struct decoding *decoding,
		      const struct view *view)
{
	struct pass pass = { selection, decoding, view, .earliest_time = UINT64_MAX };
	int error = selection->last ? run_last_passes(&pass) : run_pass(&pass, 0, 0);

	error = error ?: decoding__report(decoding);
	return error || selection->nr_items ? error : explain_emptiness(&pass);
}
