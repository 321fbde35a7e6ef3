// SPDX-License-Identifier: GPL-2.0
/* The few lines that end a run in which something was lost. */
#include <cs-etm/report.h>

#include <inttypes.h>
#include <stdio.h>

#include "cs-etm-base/array.h"
#include "cs-etm-base/number-text.h"
#include "cs-etm-base/printable.h"
#include "cs-etm-session/machine/binary-text.h"
#include "cs-etm-session/remedy.h"
#include "cs-etm-session/session.h"

#define PREFIX "cs-etm: "
#define INDENT "        "
#define MAX_NAMED 3 /* binaries for each cause */
#define MAX_CAUSES 4
/* Up to either of these, bytes before a first sync point are how a healthy buffer starts. */
#define NORMAL_UNSYNCED_PERCENT 1
#define NORMAL_UNSYNCED_BYTES 64

struct summary {
	struct cs_etm_session *session;
	const struct cs_etm_totals *totals;
	FILE *out;
	char *text; /* what @out has had, as of its last flush */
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
	if (binary->state == CS_ETM_BINARY_MISSING)
		return loss->cause == missing_binary__loss(binary);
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

/* Unless the summary has it already. */
static void summary__print_remedy(const struct summary *summary, const char *remedy)
{
	if (!fflush(summary->out) && !strstr(summary->text, remedy))
		fprintf(summary->out, INDENT "%s\n", remedy);
}

/* Names the binaries behind @loss, and what to do about them. False if there are none. */
static bool summary__print_binaries(const struct summary *summary, const struct cs_etm_loss *loss)
{
	uint32_t circumstances = session__circumstances(summary->session);
	const struct cs_etm_binary *worst[MAX_NAMED] = {};
	size_t nr = summary__rank_binaries(summary, loss, worst);

	for (size_t i = 0; i < MAX_NAMED && worst[i]; i++) {
		fputs(i ? INDENT : "", summary->out);
		binary__print_problem(worst[i], summary->out);
		fputs(".\n", summary->out);
	}
	if (nr > MAX_NAMED)
		fprintf(summary->out, INDENT "So with %zu more; `cs-etm info` lists them all.\n",
			nr - MAX_NAMED);
	for (size_t i = 0; i < MAX_NAMED && worst[i]; i++)
		summary__print_remedy(
			summary,
			remedy(loss->cause, circumstances | binary__circumstances(worst[i])));
	return nr;
}

static void summary__print_site(const struct summary *summary, const struct cs_etm_loss *loss)
{
	const struct cs_etm_gap_site *site = session__worst_site(summary->session, loss->cause);

	if (!site || site->address == CS_ETM_ELSEWHERE)
		return;
	fprintf(summary->out, " (%s %#" PRIx64, site->gaps < loss->gaps ? "most at" : "at",
		site->address);
	if (site->binary) {
		fputs(" in ", summary->out);
		print_printable(summary->out, site->binary->path);
	}
	fputc(')', summary->out);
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
	if (summary__print_binaries(summary, loss))
		return;
	fputs(loss->description, summary->out);
	summary__print_site(summary, loss);
	fputs(".\n", summary->out);
	summary__print_remedy(summary, loss->remedy);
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
	const struct cs_etm_doubt *doubt;

	for (size_t i = 0; (doubt = cs_etm_session__doubt(summary->session, i)); i++) {
		fputs(PREFIX, summary->out);
		if (doubt->instructions)
			fprintf(summary->out,
				"%s instruction%s %s: ", with_commas(doubt->instructions).text,
				plural(doubt->instructions),
				doubt->left_out ? "in doubt, and left out" : "may be wrong");
		fprintf(summary->out, "%s.\n", doubt->description);
		summary__print_remedy(summary, doubt->remedy);
	}
}

static void summary__print_records(const struct summary *summary)
{
	uint64_t dropped = summary->totals->lost_records, bad = summary->totals->bad_records;
	FILE *out = summary->out;

	if (dropped) {
		fprintf(out, PREFIX "the kernel dropped %s record%s, ", with_commas(dropped).text,
			plural(dropped));
		fputs("so threads, mappings or trace may be missing.\n", out);
		summary__print_remedy(summary, remedy(TROUBLE_DROPPED_RECORDS, 0));
	}
	if (bad)
		fprintf(out, PREFIX "skipped %s damaged record%s.\n", with_commas(bad).text,
			plural(bad));
}

int cs_etm_session__summary(struct cs_etm_session *session, char **text)
{
	struct summary summary = { session, cs_etm_session__totals(session), NULL, NULL };
	size_t size;
	int err;

	*text = NULL;
	summary.out = open_memstream(&summary.text, &size);
	if (!summary.out)
		return -ENOMEM;
	err = summary__print_losses(&summary);
	summary__print_doubts(&summary);
	summary__print_records(&summary);
	binaries__print_unchecked(&session->machine.binaries, summary.out);
	if (fclose(summary.out) || err) {
		free(summary.text);
		return -ENOMEM;
	}
	*text = summary.text;
	return 0;
}
