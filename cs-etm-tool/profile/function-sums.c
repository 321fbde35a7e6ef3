// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/function-sums.h"

static struct function_sum *sum_of(const function_sums *sums, const struct symbol *symbol)
{
	return symbol ? &sums->items[symbol - sums->items[0].symbol] : array__last(sums);
}

struct function_sum *function_sums__at(const function_sums *sums, struct program *program,
				       uint64_t offset)
{
	uint64_t address;

	if (!program || !program__address(program, offset, &address))
		return array__last(sums);
	return sum_of(sums, program__symbol(program, address));
}

static void function_sum__add(struct function_sum *sum, enum measure measure, uint64_t count)
{
	sum->counts[measure] = count_add(sum->counts[measure], count);
}

static void add_run(function_sums *sums, struct program *program, const struct profile_run *run)
{
	uint64_t left = profile_run__length(run), bytes = run->to - run->from, address = 0;
	bool placed = program && program__address(program, run->from, &address);

	while (left) {
		const struct symbol *symbol = placed ? program__symbol(program, address) : NULL;
		uint64_t inside = symbol ? symbol->address + symbol->size - address : UINT64_MAX;
		uint64_t part = left;

		/* Hand-written code may run on into the next function. */
		if (inside && inside <= bytes) {
			part = inside * (left - 1) / bytes;
			address += inside;
			bytes -= inside;
		}
		function_sum__add(sum_of(sums, symbol), MEASURE_INSTRUCTIONS,
				  count_multiply(run->count, part));
		left -= part;
	}
}

/* @from is NULL for a branch out of another binary. */
static void add_call(function_sums *sums, struct program *program, const struct function_sum *from,
		     const struct profile_branch *branch)
{
	struct function_sum *to = function_sums__at(sums, program, branch->to);
	bool is_loop = to == from && !(branch->flags & CS_ETM_FLAG_CALL);
	uint64_t address;

	if (!to->symbol || is_loop || !program__address(program, branch->to, &address) ||
	    address != to->symbol->address || strstr(to->symbol->name, ".cold"))
		return;
	function_sum__add(to, MEASURE_CALLS, branch->count);
}

int function_sums__add_up(function_sums *sums, const struct profile_binary *binary,
			  struct program *program)
{
	const struct symbol *symbols = NULL;
	size_t nr = program ? program__symbols(program, &symbols) : 0;

	for (size_t i = 0; i <= nr; i++)
		if (array__push(sums,
				(struct function_sum){ .symbol = i < nr ? &symbols[i] : NULL }))
			return -ENOMEM;
	array_for_each(run, &binary->runs)
		add_run(sums, program, run);
	array_for_each(branch, &binary->branches) {
		struct function_sum *from = function_sums__at(sums, program, branch->from);

		function_sum__add(from, MEASURE_BRANCHES, branch->count);
		add_call(sums, program, from, branch);
	}
	array_for_each(branch, &binary->exits)
		function_sum__add(function_sums__at(sums, program, branch->from), MEASURE_BRANCHES,
				  branch->count);
	array_for_each(branch, &binary->entries)
		add_call(sums, program, NULL, branch);
	return 0;
}

size_t function_stem(const char *name)
{
	static const char *const suffixes[] = { ".isra.",	 ".constprop.", ".part.",
						".cold",	 ".lto_priv.",	".llvm.",
						".specialized.", ".__uniq.",	".__part.",
						".localalias" };
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *suffix = strstr(name, suffixes[i]);

		if (suffix && suffix > name)
			length = min_u64(length, suffix - name);
	}
	return length;
}
