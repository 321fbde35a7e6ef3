// SPDX-License-Identifier: GPL-2.0
#include <cs-etm/dump.h>

#include "cs-etm-tool/decoding.h"
#include "cs-etm-tool/message.h"
#include "cs-etm-tool/output.h"
#include "cs-etm-tool/verb.h"

#define ANY (-1)
#define LAST_TRACE_ID 0x6f

enum {
	FLAG_TRACE_ID = FLAG_LONG_ONLY,
};

struct listing {
	int64_t cpu, trace_id;
	struct output output;
	bool has_packets;
};

static void set_flag(void *context, int key, const char *value)
{
	struct listing *listing = context;

	if (key == FLAG_TRACE_ID)
		listing->trace_id = parse_number("--trace-id", value, 0, LAST_TRACE_ID);
	else
		listing->cpu = parse_number("--cpu", value, 0, CS_ETM_MAX_CPUS - 1);
}

static const struct flag flags[] = {
	{ 'C', "cpu", "N", "only the packets of this CPU" },
	{ FLAG_TRACE_ID, "trace-id", "ID", "only those with this trace ID, such as 0x12" },
	{},
};

static const struct syntax syntax = {
	.usage = "[-i FILE] [--cpu N] [--trace-id ID]",
	.description = "Lists the trace packets of a recording, as `perf report -D` does.\n"
		       "It needs none of the traced programs.\n",
	.examples = "  cs-etm dump | less\n"
		    "  cs-etm dump -i app.data --cpu 2 | grep -c I_OVERFLOW\n",
	.flags = flags,
	.set = set_flag,
	.no_decoding = true,
};

static bool wants(void *context, int32_t cpu, uint32_t trace_id)
{
	const struct listing *listing = context;

	return (listing->cpu == ANY || listing->cpu == cpu) &&
	       (listing->trace_id == ANY || listing->trace_id == trace_id);
}

static int print_line(void *context, const struct cs_etm_dump_line *line)
{
	struct listing *listing = context;
	bool is_packet = line->type == CS_ETM_DUMP_PACKET;

	listing->has_packets |= is_packet;
	fprintf(listing->output.file, "%c%s\n", is_packet ? '\t' : '\n', line->text);
	return output__check(&listing->output) ? ALREADY_REPORTED : 0;
}

static int list(struct listing *listing, struct decoding *decoding)
{
	struct cs_etm_dump_opts opts = { sizeof(opts), listing, print_line, wants };
	int error = decoding__check(decoding, cs_etm_session__dump(decoding->session, NULL, &opts));

	if (error || listing->has_packets)
		return error;
	if (listing->cpu == ANY && listing->trace_id == ANY)
		return fail(-ENODATA, "%s: it holds no trace packets", decoding->name);
	return fail(-ENODATA, "%s: no packets match; `cs-etm info` lists its CPUs and trace IDs",
		    decoding->name);
}

static int run(int argc, char **argv)
{
	struct listing listing = { .cpu = ANY, .trace_id = ANY };
	struct decoding decoding = {};
	struct options options;
	int error;

	options__parse(&options, &syntax, &listing, argc, argv);
	error = decoding__open(&decoding, &options, options.input);
	decoding.streams = true;
	if (!error)
		error = decoding__start(&decoding, &(struct cs_etm_session_opts){});
	if (!error)
		error = decoding__need_trace(&decoding);
	if (!error)
		error = output__open(&listing.output, "-", &options, 0) ?:
									  list(&listing, &decoding);
	error = output__close(&listing.output, error);
	decoding__close(&decoding);
	options__free(&options);
	return error;
}

VERB(dump, "list the trace packets", run);
