// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/engine.h"

#include "cs-etm-decoder/async.h"
#include "cs-etm-decoder/opencsd/opencsd.h"
#include "cs-etm-decoder/step-cache.h"

#define FEW_BYTES 256
#define SYNC_POINT_SIZE 256 /* from an A-sync to the first range, with room to spare */

bool engine_choice__is_native(enum cs_etm_engine choice, const struct cs_etm_unit *unit)
{
	return choice == CS_ETM_ENGINE_NATIVE && native__applies(unit);
}

int piece__add_ahead(struct piece *piece, const uint8_t *bytes, size_t size)
{
	if (!size)
		return 0;
	if (array__reserve(&piece->bytes, piece->ahead + size))
		return -ENOMEM;
	memcpy(piece->bytes.items + piece->bytes.nr + piece->ahead, bytes, size);
	piece->ahead += size;
	return 0;
}

/* Where the next piece's first A-sync starts, or else where the bytes end. */
static size_t next_async(const struct piece *piece)
{
	size_t from = piece->bytes.nr + piece->searched;

	return from + etm4__find_async(piece->bytes.items + from, piece->ahead - piece->searched);
}

bool piece__sees_next_draft(struct piece *piece)
{
	size_t async = next_async(piece) - piece->bytes.nr;

	/* The last bytes may be the start of one. */
	if (async >= piece->searched + ETM4_ASYNC_SIZE)
		piece->searched = async - ETM4_ASYNC_SIZE;
	return async + SYNC_POINT_SIZE <= piece->ahead;
}

/* Goes from a fresh start to where a draft can begin. Returns as native__decode() does. */
static int seek_start(struct native *native, struct native_input *input, struct batch *scratch)
{
	int result;

	input->until = UNTIL_RANGE;
	result = native__decode(native, input, scratch);
	input->until = UNTIL_STOP;
	batch__clear(scratch);
	return result;
}

/* Moves the stop of @input to where the next draft starts, or to a place that is sure to precede it. */
static int seek_end(const struct piece *piece, struct native native, struct native_input *input)
{
	size_t async = next_async(piece), size = piece->bytes.nr + piece->ahead;
	struct native_input rest = {
		.bytes = input->bytes, .size = size, .stop = size, .done = async
	};
	int result = seek_start(&native, &rest, piece->draft.batch);

	input->size = size;
	input->stop = result == NATIVE_STOPPED ? rest.done : async - ETM4_ASYNC_SIZE;
	return result < 0 ? result : 0;
}

int piece__draft(struct piece *piece, const struct engine_setup *setup, struct step_cache *cache)
{
	struct native_input input = { .bytes = piece->bytes.items,
				      .size = piece->bytes.nr,
				      .stop = piece->bytes.nr };
	struct draft *draft = &piece->draft;
	struct native fresh, native;
	int result;

	draft->exists = false;
	if (!engine_setup__is_native(setup))
		return 0;
	native__init(&fresh, setup->unit, setup->code, cache);
	native = fresh;
	setup->code->spoils_draft = false;
	batch__clear(draft->batch);
	if (batch__expect(draft->batch, piece->bytes.nr, setup->unit->timestamps))
		return -ENOMEM;
	if (!piece->first) {
		result = seek_start(&native, &input, draft->batch);
		if (result != NATIVE_STOPPED)
			return result < 0 ? result : 0;
		/* The bytes before the draft are not its to account for. */
		native.state.loss = CS_ETM_LOSS_NONE;
		native.state.lacks_code = false;
	}
	draft->start = input.done;
	draft->at_start = native.state;
	result = piece->ahead ? seek_end(piece, fresh, &input) : 0;
	if (!result)
		result = native__decode(&native, &input, draft->batch);
	draft->exists = result == NATIVE_DONE && !setup->code->spoils_draft;
	draft->end = input.done;
	draft->at_end = native.state;
	return result < 0 ? result : 0;
}

void engine__init(struct engine *engine, const struct engine_setup *setup)
{
	*engine = (struct engine){ .setup = *setup };
	native__init(&engine->native, setup->unit, setup->code, NULL);
}

static int start_opencsd(struct engine *engine)
{
	engine->opencsd = *engine->setup.spare;
	*engine->setup.spare = NULL;
	if (!engine->opencsd) {
		int err = opencsd__new(engine->setup.unit, &engine->opencsd);

		if (err)
			return err;
	}
	opencsd__reset(engine->opencsd, engine->setup.code);
	return 0;
}

static void stop_opencsd(struct engine *engine)
{
	if (*engine->setup.spare)
		opencsd__delete(engine->opencsd);
	else
		*engine->setup.spare = engine->opencsd;
	engine->opencsd = NULL;
}

void engine__exit(struct engine *engine)
{
	stop_opencsd(engine);
	array__free(&engine->carry);
}

/* Decodes what is carried but for its last @spared bytes, and keeps what native leaves. */
static int decode_carry(struct engine *engine, size_t spared, bool last, struct batch *out)
{
	byte_array *bytes = &engine->carry;
	struct native_input input = { .bytes = bytes->items,
				      .size = bytes->nr,
				      .stop = bytes->nr - spared,
				      .last = last,
				      .position = &engine->position };
	int result;

	if (!input.stop)
		return 0;
	engine->native.cache = out->cache;
	result = native__decode(&engine->native, &input, out);
	engine->position += input.done;
	bytes->nr -= input.done;
	memmove(bytes->items, bytes->items + input.done, bytes->nr);
	return result;
}

/* Takes the bytes of @piece from @first on, but for those that a draft has covered. */
static int take_bytes(struct engine *engine, const struct piece *piece, size_t first, size_t end)
{
	size_t covered = min_u64(engine->covered, end - first);

	engine->covered -= covered;
	return array__append(&engine->carry, piece->bytes.items + first + covered,
			     end - first - covered);
}

static int adopt(struct engine *engine, const struct piece *piece)
{
	const struct draft *draft = &piece->draft;

	engine->native.state = draft->at_end;
	engine->position += draft->end - draft->start;
	engine->carry.nr = 0;
	engine->covered = draft->end;
	return take_bytes(engine, piece, 0, piece->bytes.nr) ?: ENGINE_ADOPTED;
}

static int decode_natively(struct engine *engine, const struct piece *piece, struct batch *out)
{
	const struct draft *draft = &piece->draft;
	size_t taken = 0;

	if (draft->exists && engine->covered <= draft->start) {
		bool meets = engine->covered == draft->start && !engine->carry.nr;
		size_t spared = meets ? 0 : min_u64(piece->bytes.nr - draft->start, ETM4_LOOKAHEAD);
		int err;

		taken = draft->start + spared;
		err = take_bytes(engine, piece, 0, taken) ?:
							    decode_carry(engine, spared, false, out);
		if (err)
			return err;
		if (engine->carry.nr == spared &&
		    native_state__continues_as(&engine->native.state, &draft->at_start))
			return adopt(engine, piece);
	}
	return take_bytes(engine, piece, taken, piece->bytes.nr) ?:
		       decode_carry(engine, 0, false, out);
}

int engine__decode(struct engine *engine, const struct piece *piece, struct step_cache *cache,
		   struct batch *out)
{
	int err;

	batch__use_cache(out, cache);
	if (engine_setup__is_native(&engine->setup))
		return decode_natively(engine, piece, out);
	err = engine->opencsd ? 0 : start_opencsd(engine);
	return err   ?:
		       opencsd__decode(engine->opencsd, piece->bytes.items, piece->bytes.nr, false,
				       out);
}

bool engine__defer(struct engine *engine, const struct piece *piece)
{
	return engine_setup__is_native(&engine->setup) && !piece->draft.exists &&
	       piece->bytes.nr < FEW_BYTES && engine->carry.nr < MAX_PIECE_SIZE / 2 &&
	       !take_bytes(engine, piece, 0, piece->bytes.nr);
}

int engine__finish(struct engine *engine, struct step_cache *cache, struct batch *out)
{
	int err;

	batch__use_cache(out, cache);
	if (engine->opencsd)
		err = opencsd__decode(engine->opencsd, (const uint8_t *)"", 0, true, out);
	else
		err = decode_carry(engine, 0, true, out);
	stop_opencsd(engine);
	return err;
}
