// SPDX-License-Identifier: GPL-2.0
/*
 * perf's auxtrace module for CoreSight. On seeing the metadata it shows the whole recording to a
 * session. Then, as perf goes through the records, it has the session deliver the samples that
 * come before each.
 */
#include "cs-etm-perf/module.h"

#include <inttypes.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "util/color.h"
#include "util/data.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/symbol.h"

/* The header keeps a type of the stock decoder's that has the name of one of ours. */
#define cs_etm_sample_type stock_cs_etm_sample_type
#include "util/cs-etm.h"
#undef cs_etm_sample_type

#include <cs-etm/dump.h>
#include <cs-etm/report.h>

struct packet_printer {
	FILE *out;
	const char *color;
	char prefix[32];
};

static struct etm_module *module_of(struct perf_session *perf)
{
	return container_of(perf->auxtrace, struct etm_module, auxtrace);
}

/* Reports @err, since perf often will not, and returns it. Being interrupted is no error. */
static int check(struct etm_module *etm, int err)
{
	const char *why = etm->why ?: etm->session ? cs_etm_session__error(etm->session) : "";
	char buffer[STRERR_BUFSIZE];

	if (!err || session_done())
		return 0;
	err = err < 0 ? err : -EINVAL;
	if (etm->perf_failed || !*why)
		why = str_error_r(-err, buffer, sizeof(buffer));
	if (etm->perf_failed)
		pr_err("cs-etm: cannot %s a sample: %s\n", etm->synth.inject ? "write" : "deliver",
		       why);
	else
		pr_err("cs-etm: %s: %s\n", etm->perf->data->path, why);
	return err;
}

static int print_packet(void *context, const struct cs_etm_dump_line *line)
{
	struct packet_printer *p = context;

	if (line->type == CS_ETM_DUMP_HEADING) {
		fputc('\n', p->out);
		color_fprintf(p->out, p->color, "%s\n", line->text);
	} else {
		color_fprintf(p->out, p->color, "\t%s%s\n", p->prefix, line->text);
	}
	if (ferror(p->out))
		return -(errno ?: EIO);
	return session_done() ? -EINTR : 0;
}

static int print_packets(struct etm_module *etm, const union perf_event *buffer,
			 struct packet_printer *printer)
{
	struct cs_etm_dump_opts opts = { sizeof(opts), .context = printer,
					 .on_line = print_packet };

	return cs_etm_session__dump(etm->session, buffer, &opts);
}

/* For --itrace=d. */
static int log_packets(struct etm_module *etm)
{
	bool to_stdout = etm->synth.log_plus_flags & AUXTRACE_LOG_FLG_USE_STDOUT;
	struct packet_printer printer = { to_stdout ? stdout : stderr, .color = "" };

	return print_packets(etm, NULL, &printer);
}

static int process_auxtrace_event(struct perf_session *perf, union perf_event *event,
				  const struct perf_tool *tool __maybe_unused)
{
	struct packet_printer printer = { stdout, .color = PERF_COLOR_BLUE };
	struct etm_module *etm = module_of(perf);
	int err = 0;

	/* perf would take it for an error of number 0, and try the record again for ever. */
	if (event->auxtrace.size > INT64_MAX) {
		etm->why = "a trace buffer has an impossible size";
		return check(etm, -EINVAL);
	}
	if (dump_trace) {
		if (verbose > 0)
			sprintf(printer.prefix, "Qnr:%u; ", event->auxtrace.idx);
		err = print_packets(etm, event, &printer);
	}
	/* In a pipe perf leaves it to us to get past the payload. */
	if (!err && perf_data__is_pipe(perf->data))
		err = etm_module__skip_payload(etm, event->auxtrace.size);
	return check(etm, err);
}

static int process_event(struct perf_session *perf, union perf_event *event,
			 struct perf_sample *sample, const struct perf_tool *tool __maybe_unused)
{
	struct etm_module *etm = module_of(perf);
	int err;

	if (dump_trace || session_done())
		return 0;
	err = cs_etm_session__advance(etm->session, event) ?: etm_module__note_record(etm, event);
	if (err || event->header.type != PERF_RECORD_SAMPLE || !etm->history.session)
		return check(etm, err);
	err = etm_module__add_history(etm, event, sample);
	return err < 0 ? check(etm, err) : err;
}

static int summarize(struct etm_module *etm)
{
	const struct cs_etm_totals *totals = cs_etm_session__totals(etm->session);
	char *text;
	int err = cs_etm_session__summary(etm->session, &text);

	if (err)
		return check(etm, err);
	/* So that the summary follows the output that it is about. */
	fflush(stdout);
	pr_debug("cs-etm: the native engine decoded %" PRIu64 " bytes, and OpenCSD %" PRIu64 "\n",
		 totals->native_bytes, totals->opencsd_bytes);
	if (*text)
		pr_warning("%s", text);
	free(text);
	if (etm->history.session && *cs_etm_session__history_summary(etm->history.session))
		pr_warning("%s", cs_etm_session__history_summary(etm->history.session));
	if (totals->shorter_period)
		pr_warning("cs-etm: this period gives very few samples; i%" PRIu64
			   "%c in --itrace would give more\n",
			   totals->shorter_period,
			   etm->opts.period_unit == CS_ETM_PERIOD_TICKS ? 't' : 'i');

	/* Other events in the recording are still worth having. */
	if (totals->instructions || etm->opts.wants ||
	    etm->perf->evlist->stats.nr_events[PERF_RECORD_SAMPLE])
		return 0;
	pr_err("cs-etm: %s: no trace could be decoded\n", etm->perf->data->path);
	return -ENODATA;
}

static int flush_events(struct perf_session *perf, const struct perf_tool *tool __maybe_unused)
{
	struct etm_module *etm = module_of(perf);
	int err;

	if (dump_trace || session_done())
		return 0;
	err = check(etm, cs_etm_session__flush(etm->session, true));
	if (err || session_done())
		return err;
	/* Else the build IDs of binaries that only stacks lead into would be dropped. */
	if (etm->synth.inject)
		perf_session__dsos_hit_all(perf);
	return etm_module__check_images(etm) ?: summarize(etm);
}

/* perf is done with the records. The session goes now, as its threads read perf's input. */
static void free_events(struct perf_session *perf)
{
	struct etm_module *etm = module_of(perf);

	etm_module__free_history(etm);
	cs_etm_session__delete(etm->session);
	etm->session = NULL;
}

static void free_module(struct perf_session *perf)
{
	struct etm_module *etm = module_of(perf);

	free_events(perf);
	cs_etm_events__delete(etm->events);
	etm_module__free_images(etm);
	cs_etm_recording__close(etm->recording);
	free(etm->record);
	free(etm);
	perf->auxtrace = NULL;
}

static bool evsel_is_auxtrace(struct perf_session *perf, struct evsel *evsel)
{
	return evsel->core.attr.type == module_of(perf)->pmu_type;
}

static int start(struct etm_module *etm, const union perf_event *info)
{
	int err = etm_module__configure(etm);

	if (err)
		return err;
	err = cs_etm_loader__new(&etm->loader);
	err = err ?: etm_module__new_sessions(etm, info);
	if (!err && etm->synth.log)
		err = log_packets(etm);
	return check(etm, err ?: etm_module__add_events(etm));
}

static const char *refusal(const union perf_event *info, const struct perf_session *perf)
{
	if (info->header.size < sizeof(info->auxtrace_info) + CS_ETM_HEADER_SIZE)
		return "the metadata is cut short";
	if (perf->header.needs_swap)
		return "recordings of the other byte order are not supported";
	return perf->auxtrace ? "it has metadata for more than one trace" : NULL;
}

int cs_etm__process_auxtrace_info_full(union perf_event *event, struct perf_session *perf)
{
	const char *why = refusal(event, perf);
	struct etm_module *etm;
	int err;

	if (perf->itrace_synth_opts && perf->itrace_synth_opts->dont_decode)
		return 0;
	if (why) {
		pr_err("cs-etm: %s: %s\n", perf->data->path, why);
		return -EINVAL;
	}
	etm = zalloc(sizeof(*etm));
	if (!etm)
		return -ENOMEM;
	etm->perf = perf;
	etm->pmu_type = event->auxtrace_info.priv[CS_PMU_TYPE_CPUS] >> 32;
	etm->auxtrace = (struct auxtrace){
		.process_event = process_event,
		.process_auxtrace_event = process_auxtrace_event,
		.flush_events = flush_events,
		.free_events = free_events,
		.free = free_module,
		.evsel_is_auxtrace = evsel_is_auxtrace,
	};
	perf->auxtrace = &etm->auxtrace;
	/* A thread's last trace is often read out after its EXIT. */
	symbol_conf.keep_exited_threads = true;

	err = start(etm, event);
	if (err)
		free_module(perf);
	return err;
}
