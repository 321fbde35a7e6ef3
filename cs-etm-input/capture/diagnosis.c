// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/capture/diagnosis.h"

#include <inttypes.h>
#include <stdio.h>

#include "cs-etm-input/capture/registers.h"

/* Other code gets through a few branches by chance. Linux patches itself in every twenty or so. */
#define MIN_BRANCHES_PER_CONTRADICTION 8
#define MIN_BRANCHES_IN_LINUX 2
/* Fewer could be damaged bytes, each of which costs all the trace up to the next sync point. */
#define MANY_CONTRADICTIONS 3
#define MAX_INSTRUCTIONS_PER_BRANCH 4096
#define FEW_BYTES 64
#define CAUSE_SIZE 320

static bool is_unparsable(const struct guess *guess)
{
	const struct outcome *parsed = &guess->parsed;
	uint64_t understood = parsed->decoded + parsed->unmapped;

	return parsed->damaged > understood &&
	       (parsed->contradictions >= MANY_CONTRADICTIONS * guess->nr_units ||
		(parsed->contradictions && understood < FEW_BYTES));
}

static bool contradicts_code(const struct guess *guess)
{
	const struct outcome *outcome = &guess->outcome;
	uint64_t places = outcome->contradictions -
			  min_u64(guess->parsed.contradictions, outcome->contradictions);
	uint64_t least = guess->has_linux ? MIN_BRANCHES_IN_LINUX : MIN_BRANCHES_PER_CONTRADICTION;

	/* Only code that no image holds can have made calls that were not seen. */
	places += outcome->unmapped ? 0 : outcome->unseen_calls;
	return outcome->taken_branches < least * places ||
	       (places >= MANY_CONTRADICTIONS && outcome->damaged > 3 * outcome->decoded);
}

/* Data, read as code, has few branches to contradict: each walk runs off the end of the image. */
static bool runs_through_data(const struct guess *guess)
{
	const struct outcome *outcome = &guess->outcome;

	return outcome->unmapped &&
	       outcome->instructions > MAX_INSTRUCTIONS_PER_BRANCH * outcome->taken_branches;
}

static bool is_nonsense(const struct guess *guess)
{
	return !guess->nr_units || is_unparsable(guess) || contradicts_code(guess) ||
	       runs_through_data(guess);
}

static const char *framing_name(enum cs_etm_framing framing)
{
	static const char *const names[] = {
		[CS_ETM_FRAMING_MEMORY] = "memory",
		[CS_ETM_FRAMING_PORT] = "port",
		[CS_ETM_FRAMING_DSTREAM] = "dstream",
		[CS_ETM_FRAMING_NONE] = "none",
	};

	return names[framing];
}

static struct cs_etm_unit_opts *first_unit(const struct guess *guess)
{
	array_for_each(unit, &guess->units)
		if (unit->protocol != CS_ETM_PROTOCOL_OTHER)
			return unit;
	return NULL;
}

/* Words the given options that @freed, a guess that was made without them, does not share. */
static void print_differences(FILE *out, const struct guess *freed,
			      const struct cs_etm_capture_opts *opts)
{
	struct cs_etm_unit_opts *unit = first_unit(freed);

	if (!freed->nr_as_given)
		fprintf(out, " --protocol %s", protocol__name(freed->other_protocol));
	if (opts->framing != CS_ETM_FRAMING_DETECT && opts->framing != freed->framing)
		fprintf(out, " --framing %s", framing_name(freed->framing));
	for (size_t i = 0; i < opts->nr_registers; i++) {
		const struct unit_register *known =
			protocol__find_register(unit->protocol, opts->registers[i].name);
		uint32_t value = known ? *unit_opts__field(unit, known->field) : 0;

		if (known && value != opts->registers[i].value)
			fprintf(out, " --register %s=%#" PRIx32, known->name, value);
	}
}

/* Fills @cause if the trace does clearly better without the framing and registers that were given. */
static int blame_options(const struct guess *guess, const struct givens *givens, char *cause)
{
	struct givens fewer = *givens;
	struct guess freed;
	FILE *out;
	int err;

	if (givens->opts.framing == CS_ETM_FRAMING_DETECT && !givens->opts.nr_registers)
		return 0;
	fewer.opts.framing = CS_ETM_FRAMING_DETECT;
	fewer.opts.nr_registers = 0;
	err = guess__make(&freed, &fewer);
	if (!err && !is_nonsense(&freed) &&
	    (is_nonsense(guess) || outcome__beats(&freed.outcome, &guess->outcome))) {
		out = fmemopen(cause, CAUSE_SIZE, "w");
		if (out) {
			fputs("the settings are likely wrong: the trace fits", out);
			print_differences(out, &freed, &givens->opts);
			fclose(out);
		}
	}
	guess__free(&freed);
	return err == -ENOMEM ? err : 0;
}

static void blame_input(const struct guess *guess, const struct givens *givens, char *cause)
{
	uint64_t places = guess->outcome.contradictions + guess->outcome.unseen_calls;

	if (!guess->nr_units && guess->units.nr)
		snprintf(cause, CAUSE_SIZE,
			 "it has no instruction trace, only ITM, STM or other sources");
	else if (!guess->nr_units)
		snprintf(cause, CAUSE_SIZE,
			 "it has no sync point of instruction trace, framed or not: it may be "
			 "text, other trace, or too short a capture");
	else if (is_unparsable(guess))
		snprintf(cause, CAUSE_SIZE,
			 "most of it does not parse as %s, whatever the code: it is damaged, or "
			 "the unit's settings are unusual (give them with --sysfs or --register)",
			 protocol__name(givens->opts.protocol));
	else if (!contradicts_code(guess))
		snprintf(cause, CAUSE_SIZE,
			 "the image is likely at the wrong address, or cut short: the trace runs "
			 "off its end, and finds no branches in it");
	else
		snprintf(cause, CAUSE_SIZE,
			 "the image is likely another build, or at the wrong address: the trace "
			 "parses, but contradicts the code %" PRIu64 " time%s in %" PRIu64
			 " taken branches",
			 places, places == 1 ? "" : "s", guess->outcome.taken_branches);
}

/* Instructions that are not known to have been committed are left out, and the depth tells. */
static void warn_of_speculation(const struct guess *guess, const struct givens *givens)
{
	for (size_t i = 0; i < givens->opts.nr_registers; i++)
		if (!strcasecmp(givens->opts.registers[i].name, "TRCIDR8"))
			return;
	array_for_each(unit, &guess->units)
		if (unit->idr8 && !givens->described.nr)
			recording__warn(givens->buffer->recording, false,
					"the unit speculates, so the last instructions may be "
					"missing unless --register TRCIDR8=DEPTH says how far");
}

int guess__check(const struct guess *guess, const struct givens *givens)
{
	struct cs_etm_recording *recording = givens->buffer->recording;
	bool nonsense = is_nonsense(guess), may_force = guess->nr_units;
	char cause[CAUSE_SIZE] = "";

	if ((nonsense || guess->outcome.contradictions) && blame_options(guess, givens, cause))
		return -ENOMEM;
	if (!*cause && guess->nr_units && !guess->nr_as_given)
		return recording__fail(recording, -EPROTO,
				       "the protocol is likely wrong: the trace fits --protocol %s",
				       protocol__name(guess->other_protocol));
	if (!*cause && nonsense)
		blame_input(guess, givens, cause);
	if (nonsense && !(may_force && givens->opts.force))
		return recording__fail(recording, -EBADMSG, "%s%s", cause,
				       may_force ? "; --force decodes it all the same" : "");
	if (*cause)
		recording__warn(recording, false, "%s", cause);
	warn_of_speculation(guess, givens);
	return 0;
}
