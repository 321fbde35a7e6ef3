// SPDX-License-Identifier: GPL-2.0
/* Turns --itrace, --cpu and the cs-etm section of perf's config into a session's options. */
#include "cs-etm-perf/module.h"

#include <linux/bitops.h>
#include <stdlib.h>
#include <string.h>

#include "perf.h"
#include "util/callchain.h"
#include "util/config.h"
#include "util/data.h"
#include "util/symbol.h"

#define MAX_ITRACE 256 /* every letter, number and flag at once */

static const char *const engines[] = {
	[CS_ETM_ENGINE_NATIVE] = "native",
	[CS_ETM_ENGINE_OPENCSD] = "opencsd",
	NULL,
};

static const char *const windows[] = {
	[CS_ETM_WINDOW_LAST] = "last",
	[CS_ETM_WINDOW_FRESH] = "fresh",
	[CS_ETM_WINDOW_BRS] = "brs",
	NULL,
};

static int find_name(const char *const *names, const char *value)
{
	for (int i = 0; names[i]; i++)
		if (!strcmp(names[i], value))
			return i;
	return -1;
}

static int parse_jobs(const char *value)
{
	char *end;
	unsigned long jobs = strtoul(value, &end, 10);

	return end == value || *end || jobs > CS_ETM_MAX_JOBS ? -1 : (int)jobs;
}

static int read_config(const char *key, const char *value, void *context)
{
	struct cs_etm_session_opts *opts = context;
	const char *choices;
	int number;

	value = value ?: "";
	if (!strcmp(key, "cs-etm.engine")) {
		choices = "native or opencsd";
		opts->engine = number = find_name(engines, value);
	} else if (!strcmp(key, "cs-etm.branch-window")) {
		choices = "last, fresh or brs";
		opts->window = number = find_name(windows, value);
	} else if (!strcmp(key, "cs-etm.jobs")) {
		choices = "a number from 0 to " __stringify(CS_ETM_MAX_JOBS);
		opts->jobs = number = parse_jobs(value);
	} else {
		if (!strncmp(key, "cs-etm.", strlen("cs-etm.")))
			pr_warning("cs-etm: ignoring the unknown config key %s\n", key);
		return 0;
	}
	if (number >= 0)
		return 0;
	pr_err("cs-etm: %s must be %s, not '%s'\n", key, choices, value);
	return -1;
}

/* --itrace without letters asks for whatever the trace can give. */
static bool is_bare(const struct itrace_synth_opts *s)
{
	return s->branches && s->transactions && s->ptwrites && s->pwr_events && s->other_events &&
	       s->intr_events && s->errors && s->flc && s->llc && s->tlb && s->mem &&
	       s->remote_access;
}

static char *spell_flags(char *text, unsigned int plus, unsigned int minus)
{
	for (char flag = 'a'; flag <= 'z'; flag++, plus >>= 1, minus >>= 1)
		if ((plus | minus) & 1)
			text += sprintf(text, "%c%c", plus & 1 ? '+' : '-', flag);
	return text;
}

/* perf keeps only the parsed options. Spelling them out lets one parser rule both doors. */
static void spell_itrace(const struct itrace_synth_opts *s, char *text)
{
	/* --call-trace adds w and p, which its user never asked for. */
	bool call_trace = s->thread_stack && s->calls && s->ptwrites && s->pwr_events;
	char unit = s->period_type == PERF_ITRACE_PERIOD_TICKS ? 't' : 'i';
	const struct {
		bool set;
		char letter;
		bool has_number;
		unsigned long long number;
	} options[] = {
		{ s->instructions, 'i', true, s->period },
		{ s->cycles, 'y', true, s->period },
		{ s->callchain, 'g', true, s->callchain_sz },
		{ s->last_branch, 'l', true, s->last_branch_sz },
		{ s->add_callchain, 'G', true, s->callchain_sz },
		{ s->add_last_branch, 'L', true, s->last_branch_sz },
		{ s->initial_skip, 's', true, s->initial_skip },
#define LETTER(is_set, name) { .set = (is_set), .letter = (name) }
		LETTER(s->branches && !s->calls && !s->returns, 'b'),
		LETTER(s->calls, 'c'),
		LETTER(s->returns, 'r'),
		LETTER(s->transactions, 'x'),
		LETTER(s->errors, 'e'),
		LETTER(s->log, 'd'),
		LETTER(s->timeless_decoding, 'Z'),
		LETTER(s->use_timestamp, 'T'),
		LETTER(s->ptwrites && !call_trace, 'w'),
		LETTER(s->pwr_events && !call_trace, 'p'),
		LETTER(s->other_events, 'o'),
		LETTER(s->intr_events, 'I'),
		LETTER(s->flc, 'f'),
		LETTER(s->llc, 'm'),
		LETTER(s->tlb, 't'),
		LETTER(s->remote_access, 'a'),
		LETTER(s->mem, 'M'),
		LETTER(s->quick, 'q'),
		LETTER(s->approx_ipc, 'A'),
#undef LETTER
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (!options[i].set)
			continue;
		*text++ = options[i].letter;
		if (options[i].has_number)
			text += sprintf(text, "%llu", options[i].number);
		if (options[i].letter == 'i' || options[i].letter == 'y')
			*text++ = unit;
		if (options[i].letter == 'e')
			text = spell_flags(text, s->error_plus_flags, s->error_minus_flags);
		if (options[i].letter == 'd')
			text = spell_flags(text, s->log_plus_flags & ~AUXTRACE_LOG_FLG_USE_STDOUT,
					   s->log_minus_flags);
	}
	/* An empty string would mean the default. */
	strcpy(text, ",");
}

static int read_itrace(struct etm_module *etm)
{
	struct cs_etm_itrace itrace = { .size = sizeof(itrace) };
	const struct itrace_synth_opts *synth = &etm->synth;
	struct cs_etm_session_opts *opts = &etm->opts;
	char text[MAX_ITRACE] = "";

	if (synth->set && !is_bare(synth))
		spell_itrace(synth, text);
	else if (callchain_param.branch_callstack)
		strcpy(text, "igle"); /* perf report --branch-history */
	else if (!synth->inject)
		strcpy(text, synth->default_no_sample ? "be" : "ibe");

	if (cs_etm_itrace__parse(text, opts, &itrace)) {
		pr_err("cs-etm: cannot serve --itrace=%s\n", text);
		return -EINVAL;
	}
	etm->history.itrace = itrace;
	if (itrace.ignored[0])
		pr_warning("cs-etm: ignoring --itrace letters that CoreSight cannot serve: %s\n",
			   itrace.ignored);
	if ((opts->branch_depth || opts->callchain_depth) &&
	    !(opts->samples & (CS_ETM_SAMPLE_INSTRUCTIONS | CS_ETM_SAMPLE_CYCLES)))
		pr_warning("cs-etm: the --itrace letters l and g do nothing without i or y\n");
	return 0;
}

static bool wants_cpu(void *context, int32_t pid __maybe_unused, int32_t tid __maybe_unused,
		      int32_t cpu)
{
	struct etm_module *etm = context;

	return cpu >= 0 && cpu < MAX_NR_CPUS && test_bit(cpu, etm->synth.cpu_bitmap);
}

static uint64_t describe_search(struct perf_data *data)
{
	char *kallsyms = perf_data__kallsyms_name(data);
	uint64_t search = kallsyms ? CS_ETM_SEARCH_KCORE : 0;

	free(kallsyms);
	if (symbol_conf.symfs && *symbol_conf.symfs)
		search |= CS_ETM_SEARCH_SYMFS;
	return search | (symbol_conf.vmlinux_name ? CS_ETM_SEARCH_VMLINUX : 0);
}

int etm_module__configure(struct etm_module *etm)
{
	struct cs_etm_session_opts *opts = &etm->opts;
	int err;

	if (etm->perf->itrace_synth_opts)
		etm->synth = *etm->perf->itrace_synth_opts;
	*opts = (struct cs_etm_session_opts){
		.size = sizeof(*opts),
		.context = etm,
		.on_sample = etm_module__deliver,
		.image_context = etm,
		.open_image = etm_module__open_image,
		.search = describe_search(etm->perf->data),
	};
	if (perf_config(read_config, opts) < 0)
		return -EINVAL;
	err = read_itrace(etm);
	if (err)
		return err;

	opts->follow_calls = etm->synth.thread_stack;
	if (etm->synth.cpu_bitmap)
		opts->wants = wants_cpu;
	return 0;
}
