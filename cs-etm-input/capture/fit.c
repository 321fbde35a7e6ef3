// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/capture/fit.h"

#include "cs-etm-input/capture/registers.h"

#define ETM3 BIT(CS_ETM_PROTOCOL_ETM3)
#define PTM BIT(CS_ETM_PROTOCOL_PTM)
#define ETM4 (BIT(CS_ETM_PROTOCOL_ETM4) | BIT(CS_ETM_PROTOCOL_ETE))

#define TRCCONFIGR_CONTEXT_ID BIT(6)
#define TRCCONFIGR_TIMESTAMPS BIT(11)

/* A contradiction weighs as much as this many bytes, however soon decoding goes on. */
#define CONTRADICTION_COST 16
#define MAX_CHANGES 6
#define DEEPEST_SPECULATION 255
#define FEW_BRANCHES 16 /* as may well be uncommitted when trace ends */

/* The fields of registers that shape the packets, and the values that units have in them. */
static const struct setting {
	uint32_t protocols;
	size_t field;
	uint32_t mask;
	uint32_t nr_values, values[4];
} settings[] = {
#define FLAG(bit)           \
	BIT(bit), 2,        \
	{                   \
		0, BIT(bit) \
	}
	{ ETM4, REGISTER_FIELD(config), FLAG(4) },		   /* cycle counts */
	{ ETM4, REGISTER_FIELD(config), FLAG(12) },		   /* the return stack */
	{ ETM4, REGISTER_FIELD(config), 3 << 13, 1, { 3 << 13 } }, /* Q elements */
	{ ETM4, REGISTER_FIELD(idr0), FLAG(29) },		   /* cycle counts do not commit */
	{ ETM4, REGISTER_FIELD(idr2), FLAG(31) },		   /* WFI and WFE take an atom */
	{ ETM4, REGISTER_FIELD(idr2), 0x1f << 5, 1, { 4 << 5 } },  /* the size of a context ID */
	{ ETM4, REGISTER_FIELD(idr2), 0x1f << 10, 3, { 1 << 10, 2 << 10, 4 << 10 } }, /* a VMID's */
	{ ETM4,
	  REGISTER_FIELD(idr8),
	  UINT32_MAX,
	  2,
	  { 0, DEEPEST_SPECULATION } },			  /* the depth of speculation */
	{ ETM3 | PTM, REGISTER_FIELD(config), FLAG(12) }, /* cycle-accurate */
	{ ETM3 | PTM, REGISTER_FIELD(config), FLAG(28) }, /* timestamps */
	{ ETM3 | PTM, REGISTER_FIELD(config), FLAG(30) }, /* VMIDs */
	/* The size of a context ID. */
	{ ETM3 | PTM, REGISTER_FIELD(config), 3 << 14, 4, { 0, 3 << 14, 2 << 14, 1 << 14 } },
	{ ETM3 | PTM, REGISTER_FIELD(idr0), FLAG(29) }, /* timestamps have 64 bits */
	{ ETM3, REGISTER_FIELD(idr1), FLAG(20) },	/* the other encoding of branch addresses */
	{ PTM, REGISTER_FIELD(config), FLAG(29) },	/* the return stack */
	{ PTM, REGISTER_FIELD(idr0), FLAG(24) },	/* DMB and DSB take an atom */
#undef FLAG
};

/* A return stack that was not in use makes a contradiction look like the return of an unseen call. */
static uint64_t outcome__faults(const struct outcome *outcome)
{
	return outcome->contradictions + outcome->unseen_calls;
}

static uint64_t outcome__cost(const struct outcome *outcome)
{
	return 2 * outcome->damaged + (outcome->has_code ? outcome->unmapped : 0) +
	       CONTRADICTION_COST * outcome__faults(outcome);
}

uint64_t outcome__merit(const struct outcome *outcome)
{
	return 2 * outcome->decoded + outcome->unmapped;
}

bool outcome__beats(const struct outcome *outcome, const struct outcome *other)
{
	uint64_t cost = outcome__cost(outcome), other_cost = outcome__cost(other);

	if (cost >= other_cost || outcome__merit(outcome) < outcome__merit(other))
		return false;
	/* The wrong settings can turn contradictions into addresses that no code is at. */
	if (other->has_code && outcome->taken_branches <= other->taken_branches &&
	    outcome->unmapped > other->unmapped)
		return false;
	return 4 * cost <= other_cost ||
	       (outcome__faults(other) && 4 * outcome__faults(outcome) <= outcome__faults(other));
}

/* With several settings wrong, mending one may only get a few bytes further from each sync point. */
static bool outcome__is_progress(const struct outcome *outcome, const struct outcome *before)
{
	uint64_t cost = outcome__cost(outcome), cost_before = outcome__cost(before);

	return cost < cost_before && (!outcome->has_code || 8 * cost < 7 * cost_before ||
				      7 * outcome__merit(outcome) > 8 * outcome__merit(before));
}

void outcome__add(struct outcome *sum, const struct outcome *more)
{
	sum->has_code = more->has_code;
	sum->decoded += more->decoded;
	sum->unmapped += more->unmapped;
	sum->damaged += more->damaged;
	sum->contradictions += more->contradictions;
	sum->unseen_calls += more->unseen_calls;
	sum->instructions += more->instructions;
	sum->taken_branches += more->taken_branches;
}

static struct outcome outcome_of(struct cs_etm_session *session)
{
	const struct cs_etm_totals *totals = cs_etm_session__totals(session);
	const struct cs_etm_loss *loss = cs_etm_session__loss(session, CS_ETM_LOSS_BAD_PACKET);
	struct outcome outcome = { .decoded = totals->trace_bytes - totals->lost_bytes,
				   .damaged = loss->bytes,
				   .contradictions = loss->gaps,
				   .instructions = totals->instructions,
				   .taken_branches = totals->taken_branches };

	outcome.unmapped = cs_etm_session__loss(session, CS_ETM_LOSS_UNMAPPED)->bytes;
	loss = cs_etm_session__loss(session, CS_ETM_LOSS_UNTRACED_PATH);
	outcome.damaged += loss->bytes;
	if (cs_etm_session__unit(session, 0)->return_stack)
		outcome.unseen_calls = loss->gaps;
	return outcome;
}

/* Decodes the sample. @opts say which samples are wanted of it. */
static int fit__decode(struct fit *fit, struct cs_etm_session_opts *opts)
{
	struct cs_etm_session *session;
	int err;

	opts->size = sizeof(*opts);
	opts->open_image = memory__open_image;
	opts->image_context = (void *)fit->memory;
	opts->jobs = 1;
	opts->no_guests = true;
	fit->sample.cpu = fit->unit.cpu;
	err = cs_etm_session__new(opts, &session);
	if (err)
		return err;
	err = fit->memory ? memory__map(fit->memory, session, true) : 0;
	err = err ?: cs_etm_session__add_unit(session, &fit->unit);
	err = err ?: cs_etm_session__add_trace(session, &fit->sample);
	err = err ?: cs_etm_session__flush(session, true);
	if (!err)
		fit->outcome = outcome_of(session);
	fit->outcome.has_code = fit->memory;
	cs_etm_session__delete(session);
	return err;
}

static int fit__measure(struct fit *fit)
{
	return fit__decode(fit, &(struct cs_etm_session_opts){});
}

/* Tries the other values of @setting in @from, and keeps in @best what does better than that. */
static int try_setting(const struct fit *from, const struct setting *setting, struct fit *best)
{
	for (uint32_t i = 0; i < setting->nr_values; i++) {
		struct fit changed = *from;
		uint32_t *field = unit_opts__field(&changed.unit, setting->field);
		int err;

		if ((*field & setting->mask) == setting->values[i])
			continue;
		*field = (*field & ~setting->mask) | setting->values[i];
		err = fit__measure(&changed);
		if (err == -ENOMEM)
			return err;
		if (!err && outcome__is_progress(&changed.outcome, &from->outcome) &&
		    outcome__cost(&changed.outcome) < outcome__cost(&best->outcome))
			*best = changed;
	}
	return 0;
}

/* Makes the one change that helps most. Returns 1 if there is any, 0 if not, or -ENOMEM. */
static int fit__change_one(struct fit *fit)
{
	const struct fit from = *fit;
	/* Speculation shows in the packets. Without commits it would hide all that contradicts. */
	uint64_t fixed = fit->fixed | (fit->memory ? FIELD_BIT(REGISTER_FIELD(idr8)) : 0);

	for (size_t i = 0; i < ARRAY_SIZE(settings) && outcome__cost(&fit->outcome); i++)
		if (settings[i].protocols & BIT(from.unit.protocol) &&
		    !(fixed & FIELD_BIT(settings[i].field)) &&
		    try_setting(&from, &settings[i], fit))
			return -ENOMEM;
	return outcome__cost(&fit->outcome) < outcome__cost(&from.outcome);
}

static int fit__climb(struct fit *fit)
{
	int result = fit__measure(fit);
	struct fit changed = *fit;

	if (result)
		return result;
	for (int i = 0; i < MAX_CHANGES; i++) {
		result = fit__change_one(&changed);
		if (result <= 0)
			break;
	}
	if (result < 0)
		return result;
	if (outcome__beats(&changed.outcome, &fit->outcome))
		*fit = changed;
	return 0;
}

/*
 * The guess is the deepest speculation, under which nothing runs unless a packet commits it. That
 * can hide other faults, and some units leave it to their depth to commit.
 */
static int fit__lessen_speculation(struct fit *fit)
{
	for (uint32_t depth = 0; depth < DEEPEST_SPECULATION; depth = 2 * depth ?: 1) {
		struct fit less = *fit;
		int err;

		less.unit.idr8 = depth;
		err = fit__measure(&less);
		if (err)
			return err;
		if (less.outcome.taken_branches > fit->outcome.taken_branches + FEW_BRANCHES &&
		    (!depth || outcome__cost(&less.outcome) <= outcome__cost(&fit->outcome))) {
			*fit = less;
			break;
		}
	}
	return 0;
}

/* The packets go first, so that the wrong code cannot hide the right settings. */
int fit__improve(struct fit *fit)
{
	const struct memory *memory = fit->memory;
	uint32_t depth = fit->unit.idr8;
	int err;

	fit->memory = NULL;
	err = fit__climb(fit);
	fit->memory = memory;
	fit->parsed = fit->outcome;
	if (err || !memory->regions.nr)
		return err;
	err = fit__climb(fit);
	return err || fit->unit.idr8 == depth ? err : fit__lessen_speculation(fit);
}

bool fit__beats(const struct fit *fit, const struct fit *other)
{
	if (outcome__beats(&other->parsed, &fit->parsed))
		return false;
	return outcome__beats(&fit->parsed, &other->parsed) ||
	       outcome__beats(&fit->outcome, &other->outcome);
}

static int note_extras(void *context, const struct cs_etm_sample *sample)
{
	uint32_t *config = context;

	*config |= sample->trace_time ? TRCCONFIGR_TIMESTAMPS : 0;
	*config |= sample->tid > 0 ? TRCCONFIGR_CONTEXT_ID : 0;
	return 0;
}

int fit__find_extras(struct fit *fit)
{
	struct cs_etm_session_opts opts = { .context = &fit->unit.config,
					    .on_sample = note_extras,
					    .samples = CS_ETM_SAMPLE_RANGE };
	struct fit with_all = *fit;

	if (!protocol__is_etm4(fit->unit.protocol) ||
	    fit->fixed & FIELD_BIT(REGISTER_FIELD(config)))
		return 0;
	with_all.unit.config |= TRCCONFIGR_TIMESTAMPS | TRCCONFIGR_CONTEXT_ID;
	return fit__decode(&with_all, &opts);
}
