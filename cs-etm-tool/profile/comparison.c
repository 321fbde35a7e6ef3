// SPDX-License-Identifier: GPL-2.0
/*
 * Functions are paired by name, with their clones, within binaries of one file name. Another build
 * of a program often has another name, so the binaries that have no such partner count as one.
 */
#include "cs-etm-tool/profile/comparison.h"

#include "cs-etm-base/printable.h"
#include "cs-etm-tool/message.h"

struct row {
	uint64_t counts[NR_SIDES][NR_MEASURES];
	uint64_t distance; /* in the measure that orders the rows */
	const char *binary;
	const char *key;
	char name[];
};

struct comparison {
	struct key_map file_names; /* a bit for each side on which a binary of that name ran */
	struct key_map by_key;
	ARRAY(struct row *) rows;
	struct row *total;
};

static struct row *row__new(const char *name, size_t length)
{
	struct row *row = calloc(1, sizeof(*row) + length + 1);

	if (row)
		memcpy(row->name, name, length);
	return row;
}

static void row__add(struct row *row, size_t side, const struct function_sum *sum)
{
	for (size_t i = 0; i < NR_MEASURES; i++)
		row->counts[side][i] = count_add(row->counts[side][i], sum->counts[i]);
}

static int comparison__add_function(struct comparison *comparison, size_t side, const char *file,
				    const struct function_sum *sum)
{
	bool paired =
		key_map__find_string(&comparison->file_names, file)->value == BIT(NR_SIDES) - 1;
	const char *linked = sum->symbol ? sum->symbol->name : "";
	const char *name = sum->symbol ? symbol__demangled(sum->symbol) : "[no symbol]";
	struct key_entry *entry;
	struct row *row;
	char *key;

	if (asprintf(&key, "%s/%.*s", paired ? file : "", (int)function_stem(linked), linked) < 0)
		return -ENOMEM;
	entry = key_map__insert_string(&comparison->by_key, key);
	free(key);
	if (entry && !entry->pointer)
		entry->pointer = row__new(name, function_stem(name));
	row = entry ? entry->pointer : NULL;
	if (!row)
		return -ENOMEM;
	row->key = entry->key;
	row->binary = file;
	row__add(row, side, sum);
	row__add(comparison->total, side, sum);
	return 0;
}

static int comparison__add_binary(struct comparison *comparison, size_t side,
				  const struct profile_binary *binary,
				  const struct debug_paths *paths)
{
	struct program *program = NULL;
	function_sums sums = {};
	int err = program__open_binary(&binary->id, binary->twin, paths, &program);

	if (err && err != -ENOMEM) {
		message("%s: %s, so its functions have no names; give that build to --binary",
			binary->id.path, program__strerror(err));
		err = 0;
	}
	err = err ?: function_sums__add_up(&sums, binary, program);
	array_for_each(sum, &sums)
		if (!err && (sum->counts[MEASURE_INSTRUCTIONS] || sum->counts[MEASURE_BRANCHES] ||
			     sum->counts[MEASURE_CALLS]))
			err = comparison__add_function(comparison, side, basename(binary->id.path),
						       sum);
	array__free(&sums);
	program__close(program);
	return err;
}

static int comparison__add_sides(struct comparison *comparison, const struct profile *sides,
				 const struct debug_paths *paths)
{
	for (size_t side = 0; side < NR_SIDES; side++) {
		array_for_each(binary, &sides[side].binaries) {
			struct key_entry *entry = key_map__insert_string(
				&comparison->file_names, basename((*binary)->id.path));

			if (!entry)
				return -ENOMEM;
			entry->value |= profile_binary__ran(*binary) ? BIT(side) : 0;
		}
	}
	for (size_t side = 0; side < NR_SIDES; side++)
		array_for_each(binary, &sides[side].binaries)
			if (profile_binary__ran(*binary) &&
			    comparison__add_binary(comparison, side, *binary, paths))
				return -ENOMEM;
	return 0;
}

static uint64_t row__distance(const struct row *row, enum measure measure)
{
	uint64_t before = row->counts[0][measure], after = row->counts[1][measure];

	return max_u64(before, after) - min_u64(before, after);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	return compare_u64(b->distance, a->distance) ?: strcmp(a->key, b->key);
}

static int comparison__list_changes(struct comparison *comparison, enum measure order)
{
	map_for_each(slot, &comparison->by_key.by_hash) {
		struct row *row = ((struct key_entry *)slot->pointer)->pointer;

		row->distance = row__distance(row, order);
		if (memcmp(row->counts[0], row->counts[1], sizeof(row->counts[0])) != 0 &&
		    array__push(&comparison->rows, row))
			return -ENOMEM;
	}
	array__sort(&comparison->rows, compare_rows);
	return 0;
}

static void print_change(FILE *out, const struct row *row, enum measure measure)
{
	uint64_t before = row->counts[0][measure], after = row->counts[1][measure];
	char change[40] = "", percent[32] = "";

	if (before != after) {
		snprintf(change, sizeof(change), "%c%s", after > before ? '+' : '-',
			 with_commas(row__distance(row, measure)).text);
		if (!before || !after)
			snprintf(percent, sizeof(percent), "%s", before ? "gone" : "new");
		else
			snprintf(percent, sizeof(percent), "%+.1f%%",
				 100 * ((double)after / (double)before - 1));
	}
	fprintf(out, "%14s %8s", change, percent);
}

static void print_row(FILE *out, const struct row *row)
{
	for (size_t measure = 0; measure < NR_MEASURES; measure++)
		print_change(out, row, measure);
	fputs("  ", out);
	print_printable(out, row->name);
	if (row->binary) {
		fputs(" (", out);
		print_printable(out, row->binary);
		fputc(')', out);
	}
	fputc('\n', out);
}

int print_comparison(FILE *out, const struct profile sides[NR_SIDES],
		     const struct debug_paths *paths, enum measure order)
{
	struct comparison comparison = { .total = row__new("[total]", strlen("[total]")) };
	int err = comparison.total ? comparison__add_sides(&comparison, sides, paths) : -ENOMEM;

	err = err ?: comparison__list_changes(&comparison, order);
	if (!err && comparison.rows.nr) {
		fprintf(out, "%23s%23s%23s  Function\n", "Instructions", "Taken branches", "Calls");
		print_row(out, comparison.total);
		array_for_each(row, &comparison.rows)
			print_row(out, *row);
	}
	key_map__free(&comparison.file_names, NULL);
	key_map__free(&comparison.by_key, free);
	array__free(&comparison.rows);
	free(comparison.total);
	return err;
}
