// SPDX-License-Identifier: GPL-2.0
/* Which gaps are folded into a sequence. */
#include <setjmp.h>
#include <stdarg.h>

#include "cs-etm-decoder/fold.h"

#include <cmocka.h>

#define VIEW_LIMIT 100
#define STEPS 10 /* in each sequence */
#define TAKEN 4

static const struct context user = { .context_id = 7, .has_context_id = true, .view = 5 };

static struct packet packet_of(char letter, struct context start)
{
	struct packet packet = { PACKET_CONTEXT, .context = start };

	if (letter == 'x' || letter == '?')
		packet = (struct packet){ PACKET_EXCEPTION,
					  .exception.resume = letter == 'x' ? 8 : UNKNOWN_ADDRESS };
	else if (letter == '-' || letter == '!')
		packet = (struct packet){ PACKET_GAP,
					  .gap.cause = letter == '!' ? CS_ETM_LOSS_OVERFLOW : 0 };
	else if (letter == 'k')
		packet.context.level = 1;
	else if (letter == 't')
		packet.context.context_id++;
	else if (letter == 'v')
		packet.context.view++;
	return packet;
}

/*
 * S is a sequence, x an exception and ? one with no address, - a gap and ! a loss. The contexts are
 * u as at the start, k the kernel's, t another thread's and v another view's.
 */
static struct batch folded(const char *letters, struct context start)
{
	struct batch batch = {};

	for (; *letters; letters++) {
		uint32_t nr = batch.outlines.nr;
		struct outline outline = { .sequence = { nr * STEPS, (nr + 1) * STEPS },
					   .before.taken = nr * TAKEN,
					   .after.taken = (nr + 1) * TAKEN };
		struct packet packet = packet_of(*letters, start);

		if (*letters == 'S') {
			packet = (struct packet){ PACKET_SEQUENCE, .sequence = outline.sequence,
						  .outline = nr };
			assert_int_equal(array__push(&batch.outlines, outline), 0);
		}
		assert_int_equal(batch__add(&batch, &packet), 0);
	}
	assert_int_equal(batch__fold_gaps(&batch, start, VIEW_LIMIT), 0);
	return batch;
}

static void assert_kept(const char *letters, struct context start)
{
	struct batch batch = folded(letters, start);

	assert_int_equal(batch.packets.nr, strlen(letters));
	assert_int_equal(batch.folded_gaps.nr, 0);
	batch__free(&batch);
}

static void system_calls_are_folded(void **state)
{
	struct batch batch = folded("Sxk-uS-S!Sxk-uS", user);
	const struct outline *outlines = batch.outlines.items;

	(void)state;
	assert_int_equal(batch.packets.nr, 3);
	assert_int_equal(batch.packets.items[0].sequence.end, 3 * STEPS);
	assert_int_equal(outline__taken(&outlines[batch.packets.items[0].outline]), 3 * TAKEN);
	assert_int_equal(outlines[batch.packets.items[2].outline].first_gap, 2);
	assert_int_equal(batch.folded_gaps.nr, 3);
	assert_int_equal(batch.folded_gaps.items[2].entry, 4 * STEPS);
	assert_int_equal(batch.folded_gaps.items[2].taken, 4 * TAKEN);
	batch__free(&batch);
}

static void nothing_else_is(void **state)
{
	static const char *const kept[] = { "SxkS",  "SxuS", "Sxk-S",  "Sxk!uS", "S-tS",
					    "S-tuS", "S-vS", "S?k-uS", "Sk-xuS", "Sxk-u" };
	struct context other = user;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		assert_kept(kept[i], user);
	other.view = VIEW_LIMIT;
	assert_kept("Sxk-uS", other);
	other = (struct context){ .level = UNKNOWN_LEVEL };
	assert_kept("S-S", other);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(system_calls_are_folded),
		cmocka_unit_test(nothing_else_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
