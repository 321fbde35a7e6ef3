// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/capture/guess.h"

#include "cs-etm-decoder/async.h"
#include "cs-etm-decoder/unit-defaults.h"
#include "cs-etm-input/capture/registers.h"
#include "cs-etm-input/capture/survey.h"

/* Pieces and samples are whole frames, and whole blocks of a probe. */
#define PIECE_SIZE (128u << 10)
#define SAMPLE_SIZE (4 * PIECE_SIZE)
/* How much is searched for a first sync point, in each way that it could be framed. */
#define MAX_SEARCH (32u << 20)
/* Enough for an address, and too few to be taken for a broken sync point. */
#define MAX_LAST_ZEROS 8
#define MAX_LAYOUTS (FRAME_SIZE + 4)

/* Where the frames are. */
struct layout {
	enum cs_etm_framing framing;
	uint32_t start;
	struct survey *survey;
};

struct guesser {
	const struct givens *givens;
	struct guess *guess;
	uint8_t *bytes; /* room for a sample */
};

/* Where the trace starts, after any zeros that are no part of it. */
static uint64_t layout__first(const struct layout *layout, const struct raw_buffer *buffer)
{
	uint64_t zeros = buffer->first - min_u64(buffer->first, layout->start);

	if (layout->framing == CS_ETM_FRAMING_MEMORY)
		return layout->start + zeros / FRAME_SIZE * FRAME_SIZE;
	if (layout->framing == CS_ETM_FRAMING_NONE)
		return zeros - min_u64(zeros, ETM4_ASYNC_SIZE - 1);
	return 0;
}

/* Where it ends. The last frame, or the last packet, may end with zeros of its own. */
static uint64_t layout__end(const struct layout *layout, const struct raw_buffer *buffer)
{
	uint64_t end = buffer->end + (layout->start - buffer->end) % FRAME_SIZE;

	if (layout->framing == CS_ETM_FRAMING_NONE)
		end = buffer->end + MAX_LAST_ZEROS;
	else if (layout->framing != CS_ETM_FRAMING_MEMORY)
		end = buffer->size;
	return min_u64(end, buffer->size);
}

/* Surveys the pieces from @from up to @to afresh. */
static int guesser__survey(const struct guesser *guesser, struct layout *layout, uint64_t from,
			   uint64_t to)
{
	int err = 0;

	survey__delete(layout->survey);
	layout->survey = survey__new(layout->framing);
	if (!layout->survey)
		return -ENOMEM;
	for (uint64_t at = from; at < to && !err; at += PIECE_SIZE) {
		ssize_t got = raw_buffer__read(guesser->givens->buffer, layout->start + at,
					       guesser->bytes, PIECE_SIZE);

		if (got <= 0)
			return (int)got;
		err = survey__add(layout->survey, guesser->bytes, got, at);
	}
	return err;
}

static bool is_instruction_trace(enum source_kind kind)
{
	return kind == SOURCE_ETM3 || kind == SOURCE_ETM4;
}

static const struct cs_etm_unit_opts *find_described(const struct givens *givens, uint8_t id)
{
	array_for_each(unit, &givens->described)
		if (unit->trace_id == id)
			return unit;
	return NULL;
}

/* Starts @fit from what sysfs says of the unit, or of another, or else from what is usual. */
static void fit__start(struct fit *fit, const struct givens *givens, uint8_t id,
		       enum cs_etm_protocol protocol)
{
	const struct cs_etm_unit_opts *like = find_described(givens, id) ?: givens->described.items;
	const struct cs_etm_capture_opts *opts = &givens->opts;
	struct cs_etm_unit_opts *unit = &fit->unit;

	*unit = (struct cs_etm_unit_opts){ .size = sizeof(*unit), .protocol = protocol };
	if (like && like->protocol == protocol)
		*unit = *like;
	unit->profile = opts->profile;
	unit_opts__set_defaults(unit);
	fit->fixed = 0;
	for (size_t i = 0; i < opts->nr_registers; i++) {
		const struct unit_register *known =
			protocol__find_register(protocol, opts->registers[i].name);

		if (known) {
			*unit_opts__field(unit, known->field) = opts->registers[i].value;
			fit->fixed |= FIELD_BIT(known->field);
		}
	}
	unit->cpu = 0;
	unit->trace_id = id;
}

/* The protocol of a family whose sync points look alike: the given one, or else the commoner. */
static enum cs_etm_protocol likely_protocol(const struct givens *givens, uint8_t id,
					    enum source_kind kind)
{
	const struct cs_etm_unit_opts *described = find_described(givens, id);
	enum cs_etm_protocol given = described ? described->protocol : givens->opts.protocol;

	if (protocol__is_etm4(given) == (kind == SOURCE_ETM4))
		return given;
	return kind == SOURCE_ETM4 ? CS_ETM_PROTOCOL_ETM4 : CS_ETM_PROTOCOL_ETM3;
}

static enum cs_etm_protocol sibling_protocol(enum cs_etm_protocol protocol)
{
	if (protocol__is_etm4(protocol))
		return protocol == CS_ETM_PROTOCOL_ETE ? CS_ETM_PROTOCOL_ETM4 : CS_ETM_PROTOCOL_ETE;
	return protocol == CS_ETM_PROTOCOL_PTM ? CS_ETM_PROTOCOL_ETM3 : CS_ETM_PROTOCOL_PTM;
}

/* Fits a unit to the trace of @id. The sample stays valid until the next read. */
static int guesser__fit(const struct guesser *guesser, const struct layout *layout, uint8_t id,
			struct fit *fit)
{
	const struct source_survey *source = &layout->survey->sources[id];
	const struct givens *givens = guesser->givens;
	/* The piece before may hold the start of the sync point, its ID, or a port's sync word. */
	uint64_t from = source->first_sync_at - min_u64(source->first_sync_at, PIECE_SIZE);
	uint64_t start = layout->start + from, end = layout__end(layout, givens->buffer);
	ssize_t size = raw_buffer__read(givens->buffer, start, guesser->bytes,
					min_u64(end - start, SAMPLE_SIZE));
	struct fit sibling;
	int err;

	if (size < 0)
		return (int)size;
	*fit = (struct fit){ .memory = givens->memory,
			     .sample = { .size = sizeof(fit->sample),
					 .bytes = guesser->bytes,
					 .length = size,
					 .framing = layout->framing } };
	fit__start(fit, givens, id, likely_protocol(givens, id, source_survey__kind(source)));
	err = fit__improve(fit);
	if (err || (!fit->outcome.contradictions && fit->outcome.unmapped <= fit->outcome.decoded))
		return err;
	sibling = *fit;
	fit__start(&sibling, givens, id, sibling_protocol(fit->unit.protocol));
	err = fit__improve(&sibling);
	if (!err && fit__beats(&sibling, fit))
		*fit = sibling;
	return err == -ENOMEM ? err : 0;
}

/* How much of its busiest unit's trace @layout makes sense of. */
static int guesser__weigh(const struct guesser *guesser, const struct layout *layout,
			  uint64_t *merit)
{
	const struct source_survey *sources = layout->survey->sources;
	uint8_t busiest = NULL_TRACE_ID;
	struct fit fit;
	int err;

	for (uint8_t id = 1; id <= LAST_TRACE_ID; id++)
		if (is_instruction_trace(source_survey__kind(&sources[id])) &&
		    sources[id].bytes > sources[busiest].bytes)
			busiest = id;
	if (busiest == NULL_TRACE_ID)
		return 0;
	err = guesser__fit(guesser, layout, busiest, &fit);
	*merit = err ? 0 : outcome__merit(&fit.outcome);
	return err == -EOPNOTSUPP ? 0 : err;
}

/* Lists the layouts that the given framing allows, the likeliest first. Returns how many. */
static size_t list_layouts(const struct givens *givens, struct layout layouts[MAX_LAYOUTS])
{
	/* A sink that wrapped ends with a whole frame, and a capture of a pin can start anywhere. */
	uint32_t by_end = givens->buffer->size % FRAME_SIZE;
	enum cs_etm_framing given = givens->opts.framing;
	size_t nr = 0, kept = 0;

	layouts[nr++] = (struct layout){ .framing = CS_ETM_FRAMING_MEMORY };
	layouts[nr++] = (struct layout){ .framing = CS_ETM_FRAMING_NONE };
	layouts[nr++] = (struct layout){ .framing = CS_ETM_FRAMING_PORT };
	layouts[nr++] = (struct layout){ .framing = CS_ETM_FRAMING_DSTREAM };
	for (uint32_t i = 0; i < FRAME_SIZE; i++)
		if ((by_end + i) % FRAME_SIZE)
			layouts[nr++] = (struct layout){ .framing = CS_ETM_FRAMING_MEMORY,
							 .start = (by_end + i) % FRAME_SIZE };
	for (size_t i = 0; i < nr; i++)
		if (given == CS_ETM_FRAMING_DETECT || layouts[i].framing == given)
			layouts[kept++] = layouts[i];
	return kept;
}

/* Surveys the first stretch that has a sync point in any of the layouts, and gives the best score. */
static int guesser__survey_layouts(const struct guesser *guesser, struct layout *layouts, size_t nr,
				   uint64_t *top)
{
	const struct raw_buffer *buffer = guesser->givens->buffer;
	/* A sync point starts with zeros too. */
	uint64_t at =
		(buffer->first - min_u64(buffer->first, 2 * FRAME_SIZE)) / PIECE_SIZE * PIECE_SIZE;
	uint64_t end = min_u64(buffer->end, at + MAX_SEARCH);

	for (*top = 0; !*top && at < end; at += PIECE_SIZE)
		for (size_t i = 0; i < nr; i++) {
			int err = guesser__survey(guesser, &layouts[i], at, at + 2 * PIECE_SIZE);

			if (err)
				return err;
			*top = max_u64(*top, survey__score(layouts[i].survey));
		}
	return 0;
}

static bool layout__is_rival(const struct layout *layout, uint64_t top)
{
	return top && 4 * survey__score(layout->survey) >= 3 * top;
}

/* Where the sync points do not settle it, decoding does. @chosen is NULL if there are none. */
static int guesser__choose_layout(const struct guesser *guesser, struct layout *layouts, size_t nr,
				  struct layout **chosen)
{
	uint64_t top, best_merit = 0;
	size_t nr_rivals = 0;
	int err = guesser__survey_layouts(guesser, layouts, nr, &top);

	*chosen = NULL;
	for (size_t i = 0; i < nr && !err; i++)
		nr_rivals += layout__is_rival(&layouts[i], top);
	for (size_t i = 0; i < nr && !err; i++) {
		uint64_t merit = 0;

		if (!layout__is_rival(&layouts[i], top))
			continue;
		err = nr_rivals > 1 ? guesser__weigh(guesser, &layouts[i], &merit) : 0;
		if (!*chosen || 4 * merit > 5 * best_merit) {
			*chosen = &layouts[i];
			best_merit = merit;
		}
	}
	return err;
}

static int guesser__add_unit(const struct guesser *guesser, const struct layout *layout, uint8_t id)
{
	struct guess *guess = guesser->guess;
	struct fit fit;
	int err = guesser__fit(guesser, layout, id, &fit) ?: fit__find_extras(&fit);

	if (err)
		return err;
	outcome__add(&guess->outcome, &fit.outcome);
	outcome__add(&guess->parsed, &fit.parsed);
	guess->nr_units++;
	if (fit.unit.protocol == guesser->givens->opts.protocol)
		guess->nr_as_given++;
	else
		guess->other_protocol = fit.unit.protocol;
	return array__push(&guess->units, fit.unit);
}

/* The one trace ID that was asked for, or 0. */
static uint64_t chosen_id(const struct cs_etm_capture_opts *opts)
{
	uint64_t id = 0;

	for (size_t i = 0; i < opts->nr_registers; i++)
		if (protocol__find_register(opts->protocol, opts->registers[i].name)->field ==
		    REGISTER_FIELD(trace_id))
			id = opts->registers[i].value;
	return id;
}

static int guesser__add_sources(const struct guesser *guesser, struct layout *layout)
{
	bool framed = layout->framing != CS_ETM_FRAMING_NONE;
	uint64_t only = framed ? chosen_id(&guesser->givens->opts) : 0;
	int err = framed ? guesser__survey(guesser, layout, 0, guesser->givens->buffer->end) : 0;

	for (uint8_t id = 1; id <= LAST_TRACE_ID && !err; id++) {
		const struct source_survey *source = &layout->survey->sources[id];
		struct cs_etm_unit_opts other = { .size = sizeof(other),
						  .protocol = CS_ETM_PROTOCOL_OTHER,
						  .trace_id = id };
		enum source_kind kind = source_survey__kind(source);

		if (source->bytes && (kind == SOURCE_SOFTWARE || (only && id != only)))
			err = array__push(&guesser->guess->units, other);
		else if (is_instruction_trace(kind))
			err = guesser__add_unit(guesser, layout, id);
	}
	return err;
}

/* Units keep the CPUs that sysfs names if it names them all. Otherwise they count from 0. */
static void number_cpus(struct guess *guess, const struct givens *givens)
{
	int32_t next = 0;
	bool named = true;

	array_for_each(unit, &guess->units) {
		const struct cs_etm_unit_opts *described = find_described(givens, unit->trace_id);

		if (unit->protocol == CS_ETM_PROTOCOL_OTHER)
			continue;
		if (guess->nr_units == 1 && givens->described.nr == 1)
			described = givens->described.items;
		unit->cpu = described ? described->cpu : -1;
		named &= unit->cpu != -1;
	}
	array_for_each(unit, &guess->units)
		if (!named && unit->protocol != CS_ETM_PROTOCOL_OTHER)
			unit->cpu = next++;
}

int guess__make(struct guess *guess, const struct givens *givens)
{
	struct guesser guesser = { givens, guess, malloc(SAMPLE_SIZE) };
	struct layout layouts[MAX_LAYOUTS], *chosen = NULL;
	size_t nr = list_layouts(givens, layouts);
	int err = guesser.bytes ? guesser__choose_layout(&guesser, layouts, nr, &chosen) : -ENOMEM;

	*guess = (struct guess){ .has_linux = givens->memory->vmlinux };
	if (!err && chosen) {
		guess->framing = chosen->framing;
		guess->start = layout__first(chosen, givens->buffer);
		guess->end = layout__end(chosen, givens->buffer);
		err = guesser__add_sources(&guesser, chosen);
		number_cpus(guess, givens);
	}
	for (size_t i = 0; i < nr; i++)
		survey__delete(layouts[i].survey);
	free(guesser.bytes);
	return err;
}

void guess__free(struct guess *guess)
{
	array__free(&guess->units);
}
