// SPDX-License-Identifier: GPL-2.0
/* perf's --itrace strings. */
#include <ctype.h>
#include <stdio.h>

#include <cs-etm/events.h>

#include "cs-etm-base/perf-sample.h"

#define DEFAULT_LETTERS "iybxe"
#define DEFAULT_PERIOD 100000
#define DEFAULT_BRANCH_DEPTH 64
#define DEFAULT_CALLCHAIN_DEPTH 16
#define SEPARATORS " ,"

/* As for Intel PT, so that a gap ends the calls that it interrupts and then resumes them. */
#define CALL_FILTER (CS_ETM_FLAG_CALL | CS_ETM_FLAG_ASYNC | CS_ETM_FLAG_TRACE_END)
#define RETURN_FILTER (CS_ETM_FLAG_RETURN | CS_ETM_FLAG_TRACE_BEGIN)

struct parser {
	const char *at;
	struct cs_etm_session_opts opts;
	struct cs_etm_itrace itrace;
};

static bool is_letter(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool parser__at_number(struct parser *parser)
{
	parser->at += strspn(parser->at, SEPARATORS);
	return isdigit((unsigned char)*parser->at);
}

static int parser__number(struct parser *parser, uint64_t *number)
{
	if (!parser__at_number(parser))
		return -EINVAL;
	for (*number = 0; isdigit((unsigned char)*parser->at); parser->at++)
		if (__builtin_mul_overflow(*number, 10, number) ||
		    __builtin_add_overflow(*number, *parser->at - '0', number))
			return -ERANGE;
	return 0;
}

static int parser__period(struct parser *parser)
{
	/* Trace cannot be sampled by time, so a nanosecond stands for an instruction, as in perf. */
	static const struct {
		const char *name;
		uint64_t scale;
		enum cs_etm_period_unit unit;
	} units[] = {
		{ "i", 1, CS_ETM_PERIOD_INSTRUCTIONS },
		{ "t", 1, CS_ETM_PERIOD_TICKS },
		{ "ns", 1, CS_ETM_PERIOD_INSTRUCTIONS },
		{ "us", 1000, CS_ETM_PERIOD_INSTRUCTIONS },
		{ "ms", 1000000, CS_ETM_PERIOD_INSTRUCTIONS },
	};
	uint64_t *period = &parser->opts.period;
	int error;

	if (!parser__at_number(parser))
		return 0;
	error = parser__number(parser, period);
	parser->at += strspn(parser->at, SEPARATORS);
	if (error || !*parser->at)
		return error;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strncmp(parser->at, units[i].name, strlen(units[i].name)) != 0)
			continue;
		parser->at += strlen(units[i].name);
		parser->opts.period_unit = units[i].unit;
		return __builtin_mul_overflow(*period, units[i].scale, period) ? -ERANGE : 0;
	}
	return -EINVAL;
}

static int parser__depth(struct parser *parser, uint32_t *depth, uint64_t wanted, uint64_t max)
{
	if (parser__at_number(parser) && parser__number(parser, &wanted))
		return -ERANGE;
	*depth = wanted;
	return wanted && wanted <= max ? 0 : -ERANGE;
}

static void parser__ignore(struct parser *parser, const char *what)
{
	char *list = parser->itrace.ignored;
	size_t used = strlen(list);

	snprintf(list + used, sizeof(parser->itrace.ignored) - used, "%s%s", used ? " " : "", what);
}

/* The +x and -x after `e` or `d`, none of which applies to CoreSight. */
static int parser__flags(struct parser *parser, char letter)
{
	for (;; parser->at += 2) {
		parser->at += strspn(parser->at, " ");
		if (*parser->at != '+' && *parser->at != '-')
			return 0;
		if (!is_letter(parser->at[1]))
			return -EINVAL;
		parser__ignore(parser, (char[]){ letter, parser->at[0], parser->at[1], '\0' });
	}
}

static int parser__other(struct parser *parser, char letter)
{
	if (strchr(SEPARATORS, letter))
		return 0;
	if (!is_letter(letter))
		return -EINVAL;
	parser__ignore(parser, (char[]){ letter, '\0' });
	return 0;
}

/* A program from before these letters has no fields for them. */
static bool has_history(const struct cs_etm_itrace *itrace)
{
	return itrace && itrace->size > offsetof(struct cs_etm_itrace, add_branches);
}

static int parser__history(struct parser *parser, char letter)
{
	if (!has_history(&parser->itrace))
		parser__ignore(parser, (char[]){ letter, '\0' });
	if (letter == 'L')
		return parser__depth(parser, &parser->itrace.add_branches, DEFAULT_BRANCH_DEPTH,
				     CS_ETM_MAX_BRANCHES);
	return parser__depth(parser, &parser->itrace.add_callchain, DEFAULT_CALLCHAIN_DEPTH,
			     CS_ETM_MAX_CALLCHAIN);
}

static int parser__letter(struct parser *parser, char letter)
{
	struct cs_etm_session_opts *opts = &parser->opts;

	switch (letter) {
	case 'i':
		opts->samples |= CS_ETM_SAMPLE_INSTRUCTIONS;
		return parser__period(parser);
	case 'y':
		opts->samples |= CS_ETM_SAMPLE_CYCLES;
		return parser__period(parser);
	case 'c':
	case 'r':
		opts->branch_filter |= letter == 'c' ? CALL_FILTER : RETURN_FILTER;
		/* fallthrough */
	case 'b':
		opts->samples |= CS_ETM_SAMPLE_BRANCH;
		return 0;
	case 'x':
		opts->samples |= CS_ETM_SAMPLE_TRANSACTION;
		return 0;
	case 'e':
		opts->samples |= CS_ETM_SAMPLE_LOSS;
		return parser__flags(parser, letter);
	case 'd':
		parser->itrace.log = true;
		return parser__flags(parser, letter);
	case 'g':
		return parser__depth(parser, &opts->callchain_depth, DEFAULT_CALLCHAIN_DEPTH,
				     CS_ETM_MAX_CALLCHAIN);
	case 'l':
		return parser__depth(parser, &opts->branch_depth, DEFAULT_BRANCH_DEPTH,
				     CS_ETM_MAX_BRANCHES);
	case 'G':
	case 'L':
		return parser__history(parser, letter);
	case 's':
		return parser__number(parser, &opts->skip_samples);
	case 'Z':
		opts->ignore_timestamps = true;
		return 0;
	case 'T':
		opts->timestamps_as_time = true;
		return 0;
	default:
		return parser__other(parser, letter);
	}
}

int cs_etm_itrace__parse(const char *text, struct cs_etm_session_opts *opts,
			 struct cs_etm_itrace *itrace)
{
	struct parser parser = {
		.at = text && *text ? text : DEFAULT_LETTERS,
		.opts.period = DEFAULT_PERIOD,
		.itrace.size = itrace ? itrace->size : 0,
	};
	int error = 0;

	if (opts->size < offsetof(struct cs_etm_session_opts, format) ||
	    (itrace &&
	     itrace->size < offsetof(struct cs_etm_itrace, ignored) + sizeof(itrace->ignored)))
		return -EINVAL;
	while (!error && *parser.at)
		error = parser__letter(&parser, *parser.at++);
	if (error)
		return error;

	opts->samples = parser.opts.samples;
	opts->period = parser.opts.period ?: 1;
	/* A period of 0 means every instruction, whatever its unit. */
	opts->period_unit =
		parser.opts.period ? parser.opts.period_unit : CS_ETM_PERIOD_INSTRUCTIONS;
	opts->branch_filter = parser.opts.branch_filter;
	opts->branch_depth = parser.opts.branch_depth;
	opts->callchain_depth = parser.opts.callchain_depth;
	opts->skip_samples = parser.opts.skip_samples;
	opts->ignore_timestamps = parser.opts.ignore_timestamps;
	opts->timestamps_as_time = parser.opts.timestamps_as_time;
	if (itrace) {
		itrace->log = parser.itrace.log;
		memcpy(itrace->ignored, parser.itrace.ignored, sizeof(itrace->ignored));
	}
	if (has_history(itrace)) {
		itrace->add_branches = parser.itrace.add_branches;
		itrace->add_callchain = parser.itrace.add_callchain;
	}
	return 0;
}

/* The PERF_SAMPLE_* bits that an event gains. Stacks that were recorded stay as they are. */
static uint64_t added_fields(const struct cs_etm_itrace *itrace, const struct perf_event_attr *attr)
{
	if (!has_history(itrace))
		return 0;
	return ~attr->sample_type & ((itrace->add_branches ? PERF_SAMPLE_BRANCH_STACK : 0) |
				     (itrace->add_callchain ? PERF_SAMPLE_CALLCHAIN : 0));
}

void cs_etm_itrace__extend_attr(const struct cs_etm_itrace *itrace, void *attr)
{
	struct perf_event_attr *event = attr;
	uint64_t fields = added_fields(itrace, event);

	event->sample_type |= fields;
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		event->branch_sample_type = OUR_BRANCH_SAMPLE_TYPE;
}

size_t cs_etm_itrace__extend_sample(const struct cs_etm_itrace *itrace, const void *attr,
				    const void *record, const struct cs_etm_sample *history,
				    void *out)
{
	return sample__add_stacks(out, attr, record, added_fields(itrace, attr), history);
}
