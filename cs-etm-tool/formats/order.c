// SPDX-License-Identifier: GPL-2.0
/*
 * The functions that ran, for a linker's --symbol-ordering-file, so that calls stay within few
 * pages. From the hottest on, each function's chain is put behind that of its busiest caller; then
 * the chains go in order of instructions run for each byte.
 */
#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/field.h"
#include "cs-etm-tool/profile/format.h"
#include "cs-etm-tool/profile/function-sums.h"

/* A chain does not join one that is so many times less dense, nor make it that much less dense. */
#define MAX_DILUTION 8

struct member {
	const struct symbol *symbol;
	struct member *caller; /* the one that called it most, and how often */
	uint64_t calls;
	struct member *towards_head, *next;
	/* Of the chain that it heads. */
	struct member *last;
	double instructions, bytes;
};

struct order {
	struct member *members; /* as the sums are */
	ARRAY(struct member *) ran;
};

static int order__find_callers(struct order *order, const struct profile_binary *binary,
			       struct program *program, const function_sums *sums)
{
	struct map calls = {};
	int err = 0;

	array_for_each(branch, &binary->branches) {
		size_t from = function_sums__at(sums, program, branch->from) - sums->items;
		size_t to = function_sums__at(sums, program, branch->to) - sums->items;
		struct map_entry *entry;

		if (from == to || (branch->flags & CS_ETM_FLAG_RETURN) ||
		    !order->members[from].symbol)
			continue;
		entry = map__insert(&calls, from, to);
		if (!entry) {
			err = -ENOMEM;
			break;
		}
		entry->value = count_add(entry->value, branch->count);
		if (entry->value > order->members[to].calls) {
			order->members[to].calls = entry->value;
			order->members[to].caller = &order->members[from];
		}
	}
	map__free(&calls);
	return err;
}

static struct member *member__head(struct member *member)
{
	for (; member->towards_head != member; member = member->towards_head)
		member->towards_head = member->towards_head->towards_head;
	return member;
}

static double member__density(const struct member *head)
{
	return head->instructions / head->bytes;
}

static void member__follow_caller(struct member *member)
{
	struct member *chain = member__head(member), *host = member__head(member->caller);
	double joined = (chain->instructions + host->instructions) / (chain->bytes + host->bytes);

	if (chain == host || MAX_DILUTION * joined < member__density(host) ||
	    MAX_DILUTION * joined < member__density(chain))
		return;
	host->last->next = chain;
	host->last = chain->last;
	host->instructions += chain->instructions;
	host->bytes += chain->bytes;
	chain->towards_head = host;
}

static int compare_densities(const void *left, const void *right)
{
	const struct member *a = *(struct member *const *)left, *b = *(struct member *const *)right;

	if (member__density(a) != member__density(b))
		return member__density(a) > member__density(b) ? -1 : 1;
	return compare_u64(a->symbol->address, b->symbol->address);
}

static int order__build(struct order *order, const struct profile_binary *binary,
			struct program *program, const function_sums *sums)
{
	order->members = calloc(sums->nr, sizeof(*order->members));
	if (!order->members)
		return -ENOMEM;
	array_for_each(sum, sums) {
		struct member *member = &order->members[sum - sums->items];

		if (!sum->symbol || sum->symbol->is_plt || !sum->counts[MEASURE_INSTRUCTIONS])
			continue;
		*member = (struct member){
			.symbol = sum->symbol,
			.towards_head = member,
			.last = member,
			.instructions = (double)sum->counts[MEASURE_INSTRUCTIONS],
			.bytes = (double)sum->symbol->size,
		};
		if (array__push(&order->ran, member))
			return -ENOMEM;
	}
	if (order__find_callers(order, binary, program, sums))
		return -ENOMEM;
	array__sort(&order->ran, compare_densities);
	array_for_each(member, &order->ran)
		if ((*member)->caller)
			member__follow_caller(*member);
	array__sort(&order->ran, compare_densities);
	return 0;
}

static int order__print(const struct order *order, FILE *out)
{
	array_for_each(head, &order->ran) {
		if ((*head)->towards_head != *head)
			continue;
		for (const struct member *member = *head; member; member = member->next) {
			if (write_field(out, member->symbol->name, "#"))
				return -ENOMEM;
			fputc('\n', out);
		}
	}
	return 0;
}

static int write_order(struct format_job *job)
{
	function_sums sums = {};
	struct order order = {};
	struct program *program;
	int err = format_job__open_program(job, &program);

	if (err)
		return err;
	err = function_sums__add_up(&sums, job->binary, program);
	err = err ?: order__build(&order, job->binary, program, &sums);
	if (!err && !order.ran.nr)
		err = fail(
			-ENODATA,
			"%s: no function that ran has a symbol. Give its unstripped file to --binary",
			program__path(program));
	err = err ?: order__print(&order, job->out);
	array_for_each(sum, &sums) {
		enum reach_fate fate =
			sum->symbol && sum->symbol->is_plt ? REACH_RUNTIME : REACH_PROFILE;

		if (!sum->symbol)
			fate = program__has_section(program, ".symtab") ? REACH_RUNTIME :
									  REACH_NO_SYMBOL;
		job->reach.shares[fate] += (double)sum->counts[MEASURE_INSTRUCTIONS];
	}
	snprintf(job->result, sizeof(job->result), "%s functions", with_commas(order.ran.nr).text);
	free(order.members);
	array__free(&order.ran);
	array__free(&sums);
	program__close(program);
	return err;
}

PROFILE_FORMAT(order) = {
	.name = "order",
	.summary = "functions by call graph, for ld.lld --symbol-ordering-file",
	.source = FORMAT_ONE_BINARY,
	.write = write_order,
};
