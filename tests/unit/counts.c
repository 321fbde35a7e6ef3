// SPDX-License-Identifier: GPL-2.0
/* The profile model and its file. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <zlib.h>

#include "cs-etm-tool/profile/counts.h"

struct file {
	char *bytes;
	size_t size;
};

static struct profile_binary *add_binary(struct profile *profile, const char *path, uint8_t id,
					 uint8_t id_size)
{
	struct cs_etm_binary binary = { .path = path,
					.build_id = { id },
					.build_id_size = id_size };
	struct profile_binary *added = profile__binary(profile, &binary);

	assert_non_null(added);
	return added;
}

static void add_run(struct profile_binary *binary, uint64_t from, uint64_t to, uint64_t count)
{
	assert_int_equal(array__push(&binary->runs, (struct profile_run){ from, to, count, 0 }), 0);
}

static void add_branch(struct profile_binary *source, uint64_t from, struct profile_binary *target,
		       uint64_t to, uint64_t count)
{
	struct profile_branch branch = { .from = from, .to = to, .count = count };

	assert_int_equal(profile__add_branch(source, target, branch), 0);
}

/* Frees @profile. */
static struct file save(struct profile *profile)
{
	struct file file;
	FILE *out = open_memstream(&file.bytes, &file.size);

	profile__settle(profile);
	assert_int_equal(counts__write(profile, NULL, out), 0);
	assert_int_equal(fclose(out), 0);
	profile__free(profile);
	return file;
}

static int load(struct profile *profile, const void *bytes, size_t size)
{
	const char *why;
	int err = counts__read(profile, bytes, size, &why);

	profile__settle(profile);
	return err;
}

static void assert_refused(const void *bytes, size_t size)
{
	struct profile profile = {};

	assert_int_equal(load(&profile, bytes, size), -EBADMSG);
	profile__free(&profile);
}

static struct file small_file(void)
{
	struct profile profile = {};
	struct profile_binary *app = add_binary(&profile, "/app", 1, 20);
	struct profile_binary *libc = add_binary(&profile, "/libc", 2, 20);

	add_run(app, 0x100, 0x120, 7);
	add_run(app, UINT64_MAX - 4, UINT64_MAX, UINT64_MAX);
	add_branch(app, 0x120, app, 0x100, 6);
	add_branch(app, 0x120, libc, 0x9000, 1);
	add_branch(NULL, 0x7f0000, app, 0x100, 1);
	return save(&profile);
}

/* Wraps a payload that no writer of ours would make. */
static struct file wrap(const uint8_t *payload, size_t size)
{
	struct counts_header header = { .version = htole32(1), .payload_size = htole32(size) };
	uLongf packed = compressBound(size);
	struct file file = { .bytes = malloc(sizeof(header) + packed) };

	memcpy(header.magic, COUNTS_MAGIC, sizeof(header.magic));
	memcpy(file.bytes, &header, sizeof(header));
	assert_int_equal(compress((uint8_t *)file.bytes + sizeof(header), &packed, payload, size),
			 Z_OK);
	file.size = sizeof(header) + packed;
	return file;
}

static void a_build_is_known_by_its_id_or_else_its_path(void **state)
{
	struct profile profile = {};
	struct profile_binary *first = add_binary(&profile, "/b", 1, 20);

	(void)state;
	assert_ptr_equal(add_binary(&profile, "/a", 1, 16), first);
	assert_ptr_equal(add_binary(&profile, "/c", 1, 20), first);
	assert_string_equal(first->id.path, "/a");
	assert_int_equal(first->id.build_id_size, 16);
	assert_ptr_not_equal(add_binary(&profile, "/a", 2, 20), first);
	assert_ptr_not_equal(add_binary(&profile, "/a", 0, 0), first);
	assert_ptr_not_equal(add_binary(&profile, "/a", 0, 0), add_binary(&profile, "/b", 0, 0));
	assert_int_equal(profile.binaries.nr, 4);
	profile__free(&profile);
}

static void a_file_read_twice_doubles_and_counts_do_not_wrap(void **state)
{
	struct file file = small_file();
	struct profile profile = {};
	struct profile_binary *app, *libc;

	(void)state;
	assert_int_equal(load(&profile, file.bytes, file.size), 0);
	assert_int_equal(load(&profile, file.bytes, file.size), 0);
	app = profile.binaries.items[0];
	libc = profile.binaries.items[1];
	assert_int_equal(app->runs.nr, 2);
	assert_int_equal(app->runs.items[0].count, 14);
	assert_int_equal(app->runs.items[1].to, UINT64_MAX);
	assert_int_equal(app->runs.items[1].count, UINT64_MAX);
	assert_int_equal(app->branches.items[0].to, 0x100);
	assert_int_equal(app->branches.items[0].count, 12);
	assert_ptr_equal(app->exits.items[0].peer, libc);
	assert_int_equal(app->exits.items[0].to, 0x9000);
	assert_ptr_equal(libc->entries.items[0].peer, app);
	assert_null(app->entries.items[0].peer);
	assert_int_equal(app->entries.items[0].from, 0);
	profile__free(&profile);
	free(file.bytes);
}

/* Deflate has a few spare bits, so a flip may be harmless; it must never change a count. */
static void no_cut_or_flipped_bit_gives_other_counts(void **state)
{
	struct file file = small_file();

	(void)state;
	for (size_t size = 0; size < file.size; size++)
		assert_refused(file.bytes, size);
	for (size_t bit = 0; bit < 8 * file.size; bit++) {
		struct profile profile = {};
		struct file again;
		int err;

		((uint8_t *)file.bytes)[bit / 8] ^= BIT(bit % 8);
		err = load(&profile, file.bytes, file.size);
		((uint8_t *)file.bytes)[bit / 8] ^= BIT(bit % 8);
		again = save(&profile);
		if (!err) {
			assert_int_equal(again.size, file.size);
			assert_memory_equal(again.bytes, file.bytes, file.size);
		}
		free(again.bytes);
	}
	free(file.bytes);
}

#define BINARY_A COUNTS_BINARY, 7, 0, 0, 1, 0, 1, 'a', 0

static void later_records_and_fields_are_skipped(void **state)
{
	static const uint8_t payload[] = {
		/* clang-format off */
		99, 2, 0xff, 0xff,
		COUNTS_BINARY, 8, 0, 0, 1, 0, 1, 'a', 0, 42,
		COUNTS_RUNS, 5, 1, 16, 8, 3, 3,
		/* clang-format on */
	};
	struct file file = wrap(payload, sizeof(payload));
	struct profile profile = {};

	(void)state;
	assert_int_equal(load(&profile, file.bytes, file.size), 0);
	assert_int_equal(profile_binary__instructions(profile.binaries.items[0]), 9);
	profile__free(&profile);
	free(file.bytes);
}

static void fields_out_of_range_are_refused(void **state)
{
	static const uint8_t payloads[][20] = {
		{ BINARY_A, COUNTS_RUNS, 5, 2, 16, 8, 3, 3 },	       /* no such binary */
		{ BINARY_A, COUNTS_RUNS, 5, 1, 16, 8, 0, 3 },	       /* a count of 0 */
		{ BINARY_A, COUNTS_RUNS, 4, 1, 16, 8, 3 },	       /* half a run */
		{ BINARY_A, COUNTS_BRANCHES, 6, 1, 16, 8, 3, 4, 0 },   /* too many mispredictions */
		{ BINARY_A, COUNTS_ENTRIES, 7, 1, 16, 8, 3, 0, 0, 2 }, /* no such peer */
		{ BINARY_A, COUNTS_RUNS, 100 },			       /* past the end */
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(payloads); i++) {
		struct file file = wrap(payloads[i], min_u64(11 + payloads[i][10], 20));

		assert_refused(file.bytes, file.size);
		free(file.bytes);
	}
}

static void a_small_file_cannot_claim_much_memory(void **state)
{
	uint8_t *zeros = calloc(1, 1 << 20); /* empty records of an unknown type */
	struct file file = wrap(zeros, 1 << 20);

	(void)state;
	assert_refused(file.bytes, file.size);
	free(file.bytes);
	free(zeros);
}

static void counts_that_pack_too_well_can_still_be_read(void **state)
{
	struct profile profile = {};
	struct profile_binary *app = add_binary(&profile, "/app", 1, 20);
	struct file file;

	(void)state;
	for (uint64_t i = 0; i < 100000; i++)
		add_run(app, 8 * i, 8 * i + 4, 1);
	file = save(&profile);
	assert_int_equal(load(&profile, file.bytes, file.size), 0);
	assert_int_equal(profile.binaries.items[0]->runs.nr, 100000);
	profile__free(&profile);
	free(file.bytes);
}

static void settling_sorts_keys_of_any_width(void **state)
{
	struct profile profile = {};
	struct profile_binary *app = add_binary(&profile, "/app", 1, 20);
	uint64_t total = 0;

	(void)state;
	for (uint64_t i = 0; i < 20000; i++) {
		uint64_t from = hash_pair(i % 5000, 1) >> (1 + i % 5000 % 63);

		add_run(app, from, from + (hash_pair(i, 2) >> 62), 1);
	}
	profile__settle(&profile);
	array_for_each(run, &app->runs) {
		total += run->count;
		if (run > app->runs.items)
			assert_true(run[-1].from < run->from ||
				    (run[-1].from == run->from && run[-1].to < run->to));
	}
	assert_int_equal(total, 20000);
	profile__free(&profile);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_build_is_known_by_its_id_or_else_its_path),
		cmocka_unit_test(a_file_read_twice_doubles_and_counts_do_not_wrap),
		cmocka_unit_test(no_cut_or_flipped_bit_gives_other_counts),
		cmocka_unit_test(later_records_and_fields_are_skipped),
		cmocka_unit_test(fields_out_of_range_are_refused),
		cmocka_unit_test(a_small_file_cannot_claim_much_memory),
		cmocka_unit_test(settling_sorts_keys_of_any_width),
		cmocka_unit_test(counts_that_pack_too_well_can_still_be_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
