// SPDX-License-Identifier: GPL-2.0
/* The store that all threads' step caches share. */
#include <setjmp.h>
#include <stdarg.h>

#include "cs-etm-decoder/step-store.h"
#include "tests/support/require.h"

#include <cmocka.h>

#define NR_THREADS 4
#define NR_KEYS 100000 /* enough for the table to grow three times */
#define TAG 1

/* Looks every key up, as a cache does, and adds those that it lacks. */
static void *learn(void *store)
{
	struct slot_table *table = NULL;

	step_store__update_table(store, BLOCK_TABLE, &table);
	for (uint32_t key = 0; key < NR_KEYS; key++) {
		struct slot new = { .location = 4ull * key, .tag = TAG, .entry = { key, ~key, 1 } };
		const struct slot *slot;

		while (!(slot = slots__find(table->slots, table->shift, new.location, TAG)))
			REQUIRE(!step_store__insert(store, BLOCK_TABLE, &new, &table));
		REQUIRE(!memcmp(&slot->entry, &new.entry, sizeof(new.entry)));
	}
	step_store__drop_table(store, table);
	return NULL;
}

static void threads_add_each_key_once_and_never_see_half_a_slot(void **state)
{
	struct step_store *store = step_store__new();
	pthread_t threads[NR_THREADS];

	(void)state;
	assert_non_null(store);
	for (int i = 0; i < NR_THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, learn, store), 0);
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(threads[i], NULL);
	assert_int_equal(store->tables[BLOCK_TABLE]->nr, NR_KEYS);
	step_store__put(store);
}

static void a_full_store_gives_way_and_keeps_a_reserve(void **state)
{
	struct step_pool pool = STEP_POOL_INIT;
	struct step_store *first = step_pool__get(&pool), *again = step_pool__get(&pool), *second;

	(void)state;
	assert_ptr_equal(first, again);
	while (!first->retired)
		assert_non_null(step_store__take_chunk(first, false));
	second = step_pool__get(&pool);
	assert_ptr_not_equal(first, second);
	while (step_store__take_chunk(first, false))
		continue;
	assert_non_null(step_store__take_chunk(first, true));
	step_store__put(first);
	step_store__put(again);
	step_store__put(second);
	step_pool__exit(&pool);
}

/* The size of the store that follows one that is full, with a slot of this @tag. */
static size_t size_after(uint64_t tag)
{
	struct step_pool pool = STEP_POOL_INIT;
	struct step_store *store = step_pool__get(&pool);
	struct slot_table *table = NULL;
	size_t size;

	assert_int_equal(
		step_store__insert(store, STEP_TABLE, &(struct slot){ .tag = tag }, &table), 0);
	step_store__drop_table(store, table);
	while (!store->retired)
		assert_non_null(step_store__take_chunk(store, false));
	step_store__put(store);
	store = step_pool__get(&pool);
	size = store->size;
	step_store__put(store);
	step_pool__exit(&pool);
	return size;
}

static void only_the_code_of_files_makes_the_next_store_larger(void **state)
{
	(void)state;
	assert_int_equal(size_after(TAG), 256 << 20);
	assert_int_equal(size_after(TAG | TAG_SEGMENT), 1024 << 20);
}

static void a_segment_stays_at_its_first_home(void **state)
{
	static const char file;
	struct step_store *store = step_store__new();
	struct segment_home first, moved, shorter;

	(void)state;
	assert_false(step_store__home(store, &(struct code_segment){ 0x1000, 0x3000, &file, 0 }, 1,
				      &first));
	assert_false(step_store__home(store, &(struct code_segment){ 0x8000, 0xa000, &file, 0 }, 2,
				      &moved));
	assert_false(step_store__home(store, &(struct code_segment){ 0x8000, 0x9000, &file, 0 }, 3,
				      &shorter));
	assert_true(moved.id == first.id && moved.start == 0x1000 && moved.view == 1);
	assert_true(shorter.id != first.id && shorter.view == 3);
	step_store__put(store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_add_each_key_once_and_never_see_half_a_slot),
		cmocka_unit_test(a_full_store_gives_way_and_keeps_a_reserve),
		cmocka_unit_test(only_the_code_of_files_makes_the_next_store_larger),
		cmocka_unit_test(a_segment_stays_at_its_first_home),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
