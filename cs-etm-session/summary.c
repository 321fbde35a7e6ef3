// SPDX-License-Identifier: GPL-2.0
/* The few lines that end a run in which something was lost. */
#include <cs-etm/report.h>

#include <stdio.h>

#include "cs-etm-base/array.h"
#include "cs-etm-base/number-text.h"
#include "cs-etm-base/printable.h"
#include "cs-etm-session/session.h"

#define PREFIX "cs-etm: "
#define INDENT "        "
#define MAX_NAMED 3 /* binaries for each cause */
#define MAX_CAUSES 4
#define SHORT_BUILD_ID 6
/* Up to either of these, bytes before a first sync point are how a healthy buffer starts. */
#define NORMAL_UNSYNCED_PERCENT 1
#define NORMAL_UNSYNCED_BYTES 64

static const char kernel_remedy[] =
	"For kernel code, record with --kcore, or pass --vmlinux and put modules under --symfs.";
static const char doubt_cause[] = "the code changed in mid-buffer, and no clock tells when";
static const char doubt_remedy[] =
	"Record per CPU with -e cs_etm/timestamp/, on a machine that traces the kernel's clock.";
static const char guess_cause[] = "the trace has no thread IDs";
static const char guess_remedy[] =
	"Record with -e cs_etm/contextid/ on a kernel with CONFIG_PID_IN_CONTEXTIDR, or --per-thread.";
static const char dropped_remedy[] = "Record with a bigger data buffer (perf record -m 16M).";

struct summary {
	struct cs_etm_session *session;
	const struct cs_etm_totals *totals;
	FILE *out;
};

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* Never rounds to none or all of the trace. */
static void summary__print_share(const struct summary *summary, uint64_t bytes)
{
	const struct cs_etm_totals *totals = summary->totals;
	/* Sync points and contexts are never lost, but are worth nothing on their own. */
	uint64_t all =
		max_u64(totals->instructions ? totals->trace_bytes : totals->lost_bytes, bytes);
	double percent = 100.0 * (double)bytes / (double)all;

	if (percent < 0.1)
		fputs("under 0.1%", summary->out);
	else if (percent > 99 && bytes < all)
		fputs("over 99%", summary->out);
	else
		fprintf(summary->out, "%.*f%%", percent < 9.95, percent);
}

static bool is_behind(const struct cs_etm_binary *binary, const struct cs_etm_loss *loss)
{
	if (loss->cause == CS_ETM_LOSS_MISSING_BINARY)
		return binary->state == CS_ETM_BINARY_MISSING;
	return loss->cause == CS_ETM_LOSS_WRONG_BUILD_ID &&
	       binary->state == CS_ETM_BINARY_WRONG_BUILD_ID;
}

/* Puts those that lost the most to @loss in a zeroed @worst. Returns how many it has in all. */
static size_t summary__rank_binaries(const struct summary *summary, const struct cs_etm_loss *loss,
				     const struct cs_etm_binary *worst[MAX_NAMED])
{
	const struct cs_etm_binary *binary;
	size_t nr = 0;

	for (size_t i = 0; (binary = cs_etm_session__binary(summary->session, i)); i++) {
		if (!is_behind(binary, loss))
			continue;
		nr++;
		/* Whichever loses a place tries for the next. */
		for (size_t place = 0; binary && place < MAX_NAMED; place++) {
			const struct cs_etm_binary *holder = worst[place];

			if (!holder || holder->lost_bytes < binary->lost_bytes) {
				worst[place] = binary;
				binary = holder;
			}
		}
	}
	return nr;
}

static void print_binary(FILE *out, const struct cs_etm_binary *binary)
{
	print_printable(out, binary->path);
	if (binary->build_id_size) {
		fputs(" (build ID ", out);
		for (size_t i = 0; i < min_u64(binary->build_id_size, SHORT_BUILD_ID); i++)
			fprintf(out, "%02x", binary->build_id[i]);
		fputs(binary->build_id_size > SHORT_BUILD_ID ? "...)" : ")", out);
	}
	fputs(" was not found", out);
	if (binary->state == CS_ETM_BINARY_WRONG_BUILD_ID) {
		fputs("; ", out);
		print_printable(out, binary->found_at ?: "the file");
		fputs(" has another build ID", out);
	} else if (binary->found_at) {
		fputs("; ", out);
		print_printable(out, binary->found_at);
		fputs(" is cut short", out);
	}
	fputs(".\n", out);
}

/* Names the binaries behind @loss, and what to do about them. False if there are none. */
static bool summary__print_binaries(const struct summary *summary, const struct cs_etm_loss *loss)
{
	const struct cs_etm_binary *worst[MAX_NAMED] = {};
	size_t nr = summary__rank_binaries(summary, loss, worst);
	bool only_dumps = summary->session->plant.synth.opts.format >= CS_ETM_FORMAT_SNAPSHOT;
	bool kernel = false, files = false;

	for (size_t i = 0; i < MAX_NAMED && worst[i]; i++) {
		fputs(i ? INDENT : "", summary->out);
		print_binary(summary->out, worst[i]);
		if (only_dumps || worst[i]->kind == CS_ETM_BINARY_FILE)
			files = true;
		else
			kernel = true;
	}
	if (nr > MAX_NAMED)
		fprintf(summary->out, INDENT "Nor %s %zu more; `cs-etm info` lists them all.\n",
			nr - MAX_NAMED == 1 ? "was" : "were", nr - MAX_NAMED);
	if (files)
		fprintf(summary->out, INDENT "%s\n", loss->remedy);
	if (kernel)
		fprintf(summary->out, INDENT "%s\n", kernel_remedy);
	return nr;
}

static void summary__print_loss(const struct summary *summary, const struct cs_etm_loss *loss)
{
	fputs(PREFIX, summary->out);
	if (loss->bytes) {
		summary__print_share(summary, loss->bytes);
		fputs(" of the trace was not decoded: ", summary->out);
	} else {
		fprintf(summary->out,
			"trace was lost in %s place%s: ", with_commas(loss->gaps).text,
			plural(loss->gaps));
	}
	if (!summary__print_binaries(summary, loss))
		fprintf(summary->out, "%s.\n" INDENT "%s\n", loss->description, loss->remedy);
}

static bool summary__is_worth_telling(const struct summary *summary, const struct cs_etm_loss *loss)
{
	if (loss->cause == CS_ETM_LOSS_NO_SYNC)
		return loss->bytes > loss->gaps * NORMAL_UNSYNCED_BYTES &&
		       loss->bytes > summary->totals->trace_bytes / 100 * NORMAL_UNSYNCED_PERCENT;
	return loss->cause != CS_ETM_LOSS_NONE && (loss->gaps || loss->bytes);
}

static int compare_losses(const void *left, const void *right)
{
	const struct cs_etm_loss *a = left, *b = right;
	/* Another build is never passed over in silence, however little it cost. */
	int order = compare_u64(b->cause == CS_ETM_LOSS_WRONG_BUILD_ID,
				a->cause == CS_ETM_LOSS_WRONG_BUILD_ID);

	return order ?: compare_u64(b->bytes, a->bytes) ?: compare_u64(a->cause, b->cause);
}

static int summary__print_losses(const struct summary *summary)
{
	ARRAY(struct cs_etm_loss) losses = {};
	const struct cs_etm_loss *loss;
	int err = 0;

	for (size_t i = 0; !err && (loss = cs_etm_session__loss(summary->session, i)); i++)
		if (summary__is_worth_telling(summary, loss))
			err = array__push(&losses, *loss);
	array__sort(&losses, compare_losses);
	for (size_t i = 0; i < min_u64(losses.nr, MAX_CAUSES); i++)
		summary__print_loss(summary, &losses.items[i]);
	if (losses.nr > MAX_CAUSES)
		fprintf(summary->out, PREFIX "`cs-etm info` lists %zu more cause%s of loss.\n",
			losses.nr - MAX_CAUSES, plural(losses.nr - MAX_CAUSES));
	array__free(&losses);
	return err;
}

static void summary__print_doubts(const struct summary *summary)
{
	uint64_t doubtful = summary->totals->doubtful_instructions;
	uint64_t dropped = summary->totals->lost_records, bad = summary->totals->bad_records;
	FILE *out = summary->out;

	if (doubtful) {
		fprintf(out, PREFIX "%s instruction%s may be wrong: %s.\n",
			with_commas(doubtful).text, plural(doubtful), doubt_cause);
		fprintf(out, INDENT "%s\n", doubt_remedy);
	}
	if (summary->totals->guessed_threads) {
		fprintf(out, PREFIX "samples may name the wrong thread: %s.\n", guess_cause);
		fprintf(out, INDENT "%s\n", guess_remedy);
	}
	if (dropped) {
		fprintf(out, PREFIX "the kernel dropped %s record%s, ", with_commas(dropped).text,
			plural(dropped));
		fputs("so threads, mappings or trace may be missing.\n", out);
		fprintf(out, INDENT "%s\n", dropped_remedy);
	}
	if (bad)
		fprintf(out, PREFIX "skipped %s damaged record%s.\n", with_commas(bad).text,
			plural(bad));
}

int cs_etm_session__summary(struct cs_etm_session *session, char **text)
{
	struct summary summary = { session, cs_etm_session__totals(session), NULL };
	size_t size;
	int err;

	*text = NULL;
	summary.out = open_memstream(text, &size);
	if (!summary.out)
		return -ENOMEM;
	err = summary__print_losses(&summary);
	summary__print_doubts(&summary);
	if (fclose(summary.out) || err) {
		free(*text);
		*text = NULL;
		return -ENOMEM;
	}
	return 0;
}
