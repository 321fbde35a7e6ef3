// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/engine.h"

#include "cs-etm-decoder/opencsd/opencsd.h"
#include "cs-etm-decoder/step-cache.h"

/* Sync points further apart than this are not kept for OpenCSD to start from. */
#define MAX_CARRY (1u << 20)
#define FEW_BYTES 256

bool engine_setup__is_native(const struct engine_setup *setup)
{
	return setup->choice == CS_ETM_ENGINE_NATIVE && native__applies(setup->unit);
}

int piece__draft(struct piece *piece, const struct engine_setup *setup, struct step_cache *cache)
{
	struct native_input input = { .bytes = piece->bytes.items,
				      .size = piece->bytes.nr,
				      .stop = piece->bytes.nr,
				      .until = UNTIL_RANGE,
				      .sync = SIZE_MAX };
	struct draft *draft = &piece->draft;
	struct native native;
	int result;

	draft->exists = false;
	if (!engine_setup__is_native(setup))
		return 0;
	native__init(&native, setup->unit, setup->code, cache);
	batch__clear(draft->batch);
	/* Room for any usual trace at once: growing by halves would leave the heap full of holes. */
	if (array__reserve(&draft->batch->log, piece->bytes.nr / 2))
		return -ENOMEM;
	if (!piece->first) {
		result = native__decode(&native, &input, draft->batch);
		batch__clear(draft->batch);
		if (result != NATIVE_STOPPED)
			return result < 0 ? result : 0;
	}
	draft->start = input.done;
	draft->at_start = native.state;
	input.until = UNTIL_STOP;
	result = native__decode(&native, &input, draft->batch);
	draft->exists = result == NATIVE_DONE;
	draft->end = input.done;
	draft->sync = input.sync;
	draft->at_end = native.state;
	return result < 0 ? result : 0;
}

void engine__init(struct engine *engine, const struct engine_setup *setup)
{
	*engine = (struct engine){ .setup = *setup };
	native__init(&engine->native, setup->unit, setup->code, NULL);
}

static int start_opencsd(struct engine *engine, uint64_t quiet)
{
	engine->opencsd = *engine->setup.spare;
	*engine->setup.spare = NULL;
	if (!engine->opencsd) {
		int err = opencsd__new(engine->setup.unit, &engine->opencsd);

		if (err)
			return err;
	}
	return opencsd__start(engine->opencsd, engine->setup.code, quiet);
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

static int carry(struct engine *engine, const uint8_t *bytes, size_t size)
{
	if (!size)
		return 0;
	if (array__reserve(&engine->carry, size))
		return -ENOMEM;
	memcpy(engine->carry.items + engine->carry.nr, bytes, size);
	engine->carry.nr += size;
	return 0;
}

static void drop_carried(struct engine *engine, size_t size)
{
	if (!size)
		return;
	memmove(engine->carry.items, engine->carry.items + size, engine->carry.nr - size);
	engine->carry.nr -= size;
	engine->carry_done -= size;
}

/* OpenCSD starts at the latest sync point, and keeps quiet up to where native stopped. */
static int hand_over(struct engine *engine, bool last, struct batch *out)
{
	byte_array *bytes = &engine->carry;
	int err;

	if (etm4__find_async(bytes->items, min_u64(bytes->nr, ETM4_ASYNC_SIZE)))
		drop_carried(engine, engine->carry_done);
	err = start_opencsd(engine, engine->carry_done);
	if (!err)
		err = opencsd__decode(engine->opencsd, bytes->items, bytes->nr, last, out);
	bytes->nr = engine->carry_done = 0;
	return err;
}

/* Decodes what is carried but for its last @spared bytes. Returns an enum native_result. */
static int decode_carry(struct engine *engine, size_t spared, bool last, struct batch *out)
{
	struct native_input input = { .bytes = engine->carry.items,
				      .size = engine->carry.nr,
				      .stop = engine->carry.nr - spared,
				      .last = last,
				      .done = engine->carry_done };
	int result;

	if (input.done >= input.stop)
		return NATIVE_DONE;
	engine->native.cache = out->cache;
	result = native__decode(&engine->native, &input, out);
	engine->carry_done = input.done;
	drop_carried(engine, input.done - input.sync > MAX_CARRY ? input.done : input.sync);
	return result;
}

static int decode_all_carried(struct engine *engine, bool last, struct batch *out)
{
	int result = decode_carry(engine, 0, last, out);

	return result == NATIVE_FOREIGN ? hand_over(engine, last, out) : result;
}

static int adopt(struct engine *engine, const struct piece *piece)
{
	const struct draft *draft = &piece->draft;
	size_t kept = draft->sync == SIZE_MAX ? draft->start : draft->sync;

	engine->native.state = draft->at_end;
	engine->carry.nr = draft->sync == SIZE_MAX ? engine->carry_done : 0;
	engine->carry_done = engine->carry.nr + draft->end - kept;
	return carry(engine, piece->bytes.items + kept, piece->bytes.nr - kept) ?: ENGINE_ADOPTED;
}

static int decode_natively(struct engine *engine, const struct piece *piece, struct batch *out)
{
	const struct draft *draft = &piece->draft;
	size_t head = 0;

	if (draft->exists) {
		size_t ahead = min_u64(piece->bytes.nr - draft->start, ETM4_LOOKAHEAD);
		int result;

		head = draft->start + ahead;
		if (carry(engine, piece->bytes.items, head))
			return -ENOMEM;
		result = decode_carry(engine, ahead, false, out);
		if (result < 0)
			return result;
		if (result == NATIVE_DONE && engine->carry_done + ahead == engine->carry.nr &&
		    native_state__equal(&engine->native.state, &draft->at_start))
			return adopt(engine, piece);
	}
	if (carry(engine, piece->bytes.items + head, piece->bytes.nr - head))
		return -ENOMEM;
	return decode_all_carried(engine, false, out);
}

int engine__decode(struct engine *engine, const struct piece *piece, struct step_cache *cache,
		   struct batch *out)
{
	int err;

	out->cache = step_cache__get(cache);
	if (!engine->opencsd && engine_setup__is_native(&engine->setup))
		return decode_natively(engine, piece, out);
	err = engine->opencsd ? 0 : start_opencsd(engine, 0);
	if (err)
		return err;
	if (!piece->draft.exists)
		return opencsd__decode(engine->opencsd, piece->bytes.items, piece->bytes.nr, false,
				       out);
	err = opencsd__decode(engine->opencsd, piece->bytes.items, piece->draft.start, true, out);
	stop_opencsd(engine);
	return err ?: adopt(engine, piece);
}

bool engine__defer(struct engine *engine, const struct piece *piece)
{
	return !engine->opencsd && engine_setup__is_native(&engine->setup) &&
	       !piece->draft.exists &&
	       engine->carry.nr - engine->carry_done + piece->bytes.nr < FEW_BYTES &&
	       !carry(engine, piece->bytes.items, piece->bytes.nr);
}

int engine__finish(struct engine *engine, struct step_cache *cache, struct batch *out)
{
	int err;

	out->cache = step_cache__get(cache);
	if (engine->opencsd)
		err = opencsd__decode(engine->opencsd, (const uint8_t *)"", 0, true, out);
	else
		err = decode_all_carried(engine, true, out);
	stop_opencsd(engine);
	return err;
}
