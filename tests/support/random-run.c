// SPDX-License-Identifier: GPL-2.0
#include "tests/support/random-run.h"

#include "tests/support/encoder.h"

#define NR_RETURNS 15
#define MAX_ATOMS 60
#define KERNEL_START BIT(63)
#define TAIL_CHAIN 0xffffffff

#define HEADER_TRACE_ON 0x04
#define HEADER_EXCEPTION_RETURN 0x07
#define HEADER_TRANSACTION_START 0x0a
#define HEADER_TRANSACTION_COMMIT 0x0b
#define HEADER_COMMIT 0x2d
#define HEADER_CANCEL 0x2e
#define HEADER_MISPREDICT 0x30

/* For the A profile, and for the M profile. */
static const struct {
	uint8_t number, class;
} exceptions[2][6] = {
	{ { 2, EXCEPTION_SYSCALL },
	  { 3, EXCEPTION_FAULT },
	  { 4, EXCEPTION_INTERRUPT },
	  { 12, EXCEPTION_FAULT },
	  { 14, EXCEPTION_INTERRUPT },
	  { 15, EXCEPTION_INTERRUPT } },
	{ { 11, EXCEPTION_SYSCALL },
	  { 3, EXCEPTION_FAULT },
	  { 2, EXCEPTION_INTERRUPT },
	  { 6, EXCEPTION_FAULT },
	  { 14, EXCEPTION_INTERRUPT },
	  { 17, EXCEPTION_INTERRUPT } },
};

struct walk {
	struct machine *machine;
	unsigned int options;
	uint64_t random;
	struct random_program programs[NR_PROGRAMS];
	struct encoder encoder;
	FILE *truth;
	char atoms[MAX_ATOMS + 1];
	struct context context;
	uint64_t address, ticks;
	uint64_t returns[NR_RETURNS];
	unsigned int nr_returns;
	unsigned int uncommitted;
	bool after_info;   /* which forgets the IDs */
	unsigned int calm; /* one block in so many has something other than atoms happen */
};

static uint64_t below(struct walk *walk, uint64_t limit)
{
	return random_below(&walk->random, limit);
}

static bool one_in(struct walk *walk, uint64_t n)
{
	return !below(walk, n);
}

static bool sometimes(struct walk *walk, unsigned int option, uint64_t n)
{
	return (walk->options & option) && one_in(walk, n);
}

static bool is_aarch32(const struct walk *walk, uint64_t address)
{
	return (walk->options & (UNIT_AARCH32 | UNIT_M_PROFILE)) && address < KERNEL_START;
}

static const struct random_program *program_at(const struct walk *walk, uint64_t address)
{
	const struct random_program *program = &walk->programs[NR_PROGRAMS - 1];

	while (address < program->region.start ||
	       (program->region.thread && program->region.thread != walk->context.context_id))
		program--;
	return program;
}

/* Only an exception or its return can lead from AArch32 to AArch64, or back. */
static uint64_t random_address(struct walk *walk, bool by_exception)
{
	for (;;) {
		uint64_t address = walk->encoder.history[below(walk, 3)];

		if (!address || address == TAIL_CHAIN || !one_in(walk, 4)) {
			const struct random_program *program =
				&walk->programs[below(walk, NR_PROGRAMS)];

			address = program->instructions[below(walk, PROGRAM_LENGTH)].address;
		}
		if (walk->options & UNIT_M_PROFILE ?
			    is_aarch32(walk, address) :
			    by_exception ||
				    is_aarch32(walk, address) == is_aarch32(walk, walk->address))
			return address;
	}
}

/* Past the unit's limit, elements commit the oldest. */
static void speculate(struct walk *walk, size_t elements)
{
	walk->uncommitted = min_u64(walk->uncommitted + elements, walk->machine->unit.idr8);
}

/* For any packet but an atom. */
static struct encoder *flushed(struct walk *walk)
{
	encoder__atoms(&walk->encoder, walk->atoms);
	speculate(walk, strlen(walk->atoms));
	memset(walk->atoms, 0, sizeof(walk->atoms));
	return &walk->encoder;
}

static void commit(struct walk *walk, bool all)
{
	struct encoder *encoder = flushed(walk);
	unsigned int count =
		all || !walk->uncommitted ? walk->uncommitted : 1 + below(walk, walk->uncommitted);

	if (!count)
		return;
	encoder__byte(encoder, HEADER_COMMIT);
	encoder__number(encoder, count);
	walk->uncommitted -= count;
}

static void expect(struct walk *walk, struct packet packet)
{
	packet__print(&packet, walk->truth);
}

static void put_address(struct walk *walk, uint64_t address)
{
	enum address_form form = one_in(walk, 4) ? FORM_SHORT + below(walk, 3) : FORM_SHORTEST;

	encoder__address(flushed(walk), address, form, NULL);
}

/* Atoms, and perhaps an address, that never ran. With @mispredict, the atom before them turns. */
static void put_wrong_path(struct walk *walk, bool mispredict)
{
	struct encoder *encoder = flushed(walk);
	unsigned int count = 1 + below(walk, 6);

	for (unsigned int i = 0; i < count; i++)
		walk->atoms[i] = "EN"[below(walk, 2)];
	flushed(walk);
	if (one_in(walk, 3))
		put_address(walk, random_address(walk, false));
	walk->uncommitted -= count;
	if (mispredict && count == 1) {
		encoder__byte(encoder, 0x34);
	} else if (mispredict && count <= 5) {
		encoder__byte(encoder, 0x38 | (count - 2) << 1);
	} else {
		encoder__byte(encoder, HEADER_CANCEL | mispredict);
		encoder__number(encoder, count);
	}
}

static void put_atom(struct walk *walk, bool executed)
{
	bool mispredicted = sometimes(walk, UNIT_SPECULATION, 8);

	if (sometimes(walk, UNIT_SPECULATION, 8))
		put_wrong_path(walk, false);
	if (sometimes(walk, UNIT_SPECULATION, 8))
		commit(walk, false);
	if (walk->atoms[MAX_ATOMS - 1])
		flushed(walk);
	walk->atoms[strlen(walk->atoms)] = executed != mispredicted ? 'E' : 'N';
	if (mispredicted && one_in(walk, 2))
		put_wrong_path(walk, true);
	else if (mispredicted)
		encoder__byte(flushed(walk), HEADER_MISPREDICT);
}

/* It stands for the branches that were not taken before it, too. */
static void put_source(struct walk *walk, uint64_t address)
{
	for (size_t nr = strlen(walk->atoms); nr && walk->atoms[nr - 1] == 'N'; nr--)
		walk->atoms[nr - 1] = '\0';
	encoder__source_address(flushed(walk), address, FORM_SHORTEST);
	speculate(walk, 1);
}

static uint8_t random_level(struct walk *walk)
{
	/* A kernel has one address space, in which only the code of thread 1 is. */
	if (walk->options & (UNIT_AARCH32 | UNIT_M_PROFILE))
		return !is_aarch32(walk, walk->address);
	return walk->context.context_id == 1 ? below(walk, 3) : 0;
}

/* Gives the current address, with a context that may be a new one. */
static void put_context(struct walk *walk, bool change)
{
	struct traced_context traced = { .aarch32 = is_aarch32(walk, walk->address) };
	struct context *context = &walk->context;

	if (walk->after_info || one_in(walk, 2)) {
		context->context_id = change ? 1 + below(walk, 2) : context->context_id;
		context->has_context_id = true;
		traced.context_id = context->view = context->context_id;
	}
	if (walk->after_info) {
		context->vmid = 0;
		context->has_vmid = false;
	}
	walk->after_info = false;
	if (change && one_in(walk, 4)) {
		traced.vmid = context->vmid = 1 + below(walk, UINT32_MAX);
		context->has_vmid = true;
	}
	traced.level = change ? random_level(walk) : context->level;
	if (traced.level != context->level)
		context->previous_level = context->level;
	context->level = traced.level;
	if (one_in(walk, 3)) {
		encoder__context(flushed(walk), &traced);
		put_address(walk, walk->address);
	} else {
		encoder__address(flushed(walk), walk->address, FORM_SHORTEST, &traced);
	}
	expect(walk, (struct packet){ .type = PACKET_CONTEXT, .context = *context });
}

static void put_gap(struct walk *walk, enum cs_etm_loss_cause cause)
{
	expect(walk, (struct packet){ .type = PACKET_GAP,
				      .gap = { .address = UNKNOWN_ADDRESS, .cause = cause } });
	walk->nr_returns = 0;
}

static void put_sync(struct walk *walk)
{
	commit(walk, true);
	encoder__async(flushed(walk));
	encoder__info(flushed(walk), walk->options & UNIT_CYCLE_COUNTS ? 1 + below(walk, 300) : 0);
	walk->after_info = true;
	walk->nr_returns = 0;
}

static void put_trace_on(struct walk *walk)
{
	encoder__byte(flushed(walk), HEADER_TRACE_ON);
	put_gap(walk, CS_ETM_LOSS_NONE);
	walk->address = random_address(walk, true);
	put_context(walk, true);
}

static void put_exception(struct walk *walk, uint64_t resume, bool at_target)
{
	__auto_type chosen = exceptions[!!(walk->options & UNIT_M_PROFILE)]
				       [below(walk, ARRAY_SIZE(*exceptions))];
	struct exception exception = { .resume = resume == TAIL_CHAIN ? UNKNOWN_ADDRESS :
									resume & ~T32_BIT,
				       .number = chosen.number,
				       .class = chosen.class };
	bool was_aarch32 = is_aarch32(walk, walk->address);

	encoder__exception(flushed(walk), exception.number, at_target);
	put_address(walk, resume);
	speculate(walk, 1);
	expect(walk, (struct packet){ .type = PACKET_EXCEPTION, .exception = exception });
	walk->address = random_address(walk, true);
	if (one_in(walk, 2))
		put_trace_on(walk);
	else if (one_in(walk, 2) || was_aarch32 != is_aarch32(walk, walk->address))
		put_context(walk, true);
	else
		put_address(walk, walk->address);
}

static void put_times(struct walk *walk)
{
	bool cycles = walk->options & UNIT_CYCLE_COUNTS;

	if (sometimes(walk, UNIT_TIMESTAMPS, 4)) {
		walk->ticks += BIT(one_in(walk, 50) ? below(walk, 58) : below(walk, 10));
		encoder__timestamp(flushed(walk), walk->ticks, cycles ? below(walk, 3) * 99 : 0);
		stamp__print(walk->ticks, walk->truth);
	}
	if (sometimes(walk, UNIT_CYCLE_COUNTS, 8)) {
		uint64_t count = walk->encoder.threshold + below(walk, BIT(below(walk, 18)));

		encoder__cycles(flushed(walk), count);
		cycles__print(count, walk->truth);
	}
}

/* Packets that leave the flow as it is. */
static void put_asides(struct walk *walk)
{
	put_times(walk);
	if (one_in(walk, walk->calm))
		encoder__byte(flushed(walk), 0x70 + below(walk, 17));
	if (walk->options & UNIT_ETE && sometimes(walk, UNIT_RARE_PACKETS, walk->calm)) {
		bool starts = one_in(walk, 2);

		encoder__byte(flushed(walk),
			      starts ? HEADER_TRANSACTION_START : HEADER_TRANSACTION_COMMIT);
		speculate(walk, starts);
		expect(walk, (struct packet){ .type = PACKET_TRANSACTION,
					      .transaction = starts ? CS_ETM_FLAG_IN_TX : 0 });
	}
}

static void put_disturbance(struct walk *walk)
{
	if (one_in(walk, 4)) {
		commit(walk, true);
		encoder__byte(flushed(walk), 0x00);
		encoder__byte(flushed(walk), 0x05);
		put_gap(walk, CS_ETM_LOSS_OVERFLOW);
		put_sync(walk);
		put_trace_on(walk);
	} else if (one_in(walk, 3)) {
		put_trace_on(walk);
	} else {
		put_sync(walk);
		put_context(walk, false);
	}
}

static void return_from_exception(struct walk *walk)
{
	bool m_profile = walk->options & UNIT_M_PROFILE;

	if (one_in(walk, 4))
		put_times(walk);
	if (!(walk->options & UNIT_ETE))
		encoder__byte(flushed(walk), HEADER_EXCEPTION_RETURN);
	speculate(walk, m_profile);
	walk->address = random_address(walk, true);
	if (!m_profile)
		put_context(walk, true);
	else if (one_in(walk, 3))
		put_exception(walk, TAIL_CHAIN, false);
	else
		put_address(walk, walk->address);
}

/* Returns false if the return stack implies the target, which then must not be given. */
static bool take_indirect(struct walk *walk, uint32_t flags)
{
	if (flags & CS_ETM_FLAG_INTERRUPT) {
		return_from_exception(walk);
		return true;
	}
	if (walk->nr_returns && !(flags & CS_ETM_FLAG_CALL) && !one_in(walk, 4) &&
	    is_aarch32(walk, walk->returns[walk->nr_returns - 1]) ==
		    is_aarch32(walk, walk->address)) {
		walk->address = walk->returns[--walk->nr_returns];
		if (walk->options & UNIT_RETURN_STACK)
			return false;
	} else {
		walk->address = random_address(walk, false);
	}
	if (one_in(walk, 8))
		put_times(walk);
	if (one_in(walk, walk->calm))
		put_exception(walk, walk->address, true);
	else
		put_address(walk, walk->address);
	return true;
}

static void expect_range(struct walk *walk, const struct random_instruction *first,
			 unsigned int count, uint32_t flags)
{
	const struct random_instruction *last = first + count - 1;
	struct range range = { .start = walk->address & ~T32_BIT,
			       .count = count,
			       .last_size = last->size,
			       .isa = program_at(walk, walk->address)->isa,
			       .flags = flags };

	walk->address = last->address + last->size;
	range.end = walk->address & ~T32_BIT;
	expect(walk, (struct packet){ .type = PACKET_RANGE, .range = range });
}

static void push_return(struct walk *walk)
{
	if (walk->nr_returns == NR_RETURNS)
		memmove(walk->returns, walk->returns + 1, --walk->nr_returns * sizeof(uint64_t));
	walk->returns[walk->nr_returns++] = walk->address;
}

/* Only where its address tells whether the branch was taken, and fits in 32 bits. */
static bool put_q(struct walk *walk, const struct random_instruction *last, unsigned int count,
		  uint64_t next)
{
	if ((last->flags & CS_ETM_FLAG_INDIRECT) || last->target == last->address + last->size ||
	    (next ^ walk->encoder.history[0]) >> 32)
		return false;
	encoder__q(flushed(walk), count, next, FORM_SHORTEST);
	speculate(walk, 1);
	return true;
}

/* Traces the instruction that ends a block. Returns whether that has given the next address. */
static bool put_branch(struct walk *walk, const struct random_instruction *last, unsigned int count,
		       bool executed)
{
	bool taken = executed && last->flags;

	if (sometimes(walk, UNIT_Q, 8) &&
	    put_q(walk, last, count, taken ? last->target : walk->address))
		return true;
	if (taken && walk->options & UNIT_ETE && sometimes(walk, UNIT_RARE_PACKETS, 8))
		put_source(walk, last->address);
	else
		put_atom(walk, executed);
	return false;
}

static void run_block(struct walk *walk)
{
	const struct random_instruction *first = program_at(walk, walk->address)->instructions,
					*last;
	bool executed, addressed;
	unsigned int count;
	uint32_t flags;

	while (first->address != walk->address)
		first++;
	for (last = first; !last->spends_atom;)
		last++;
	count = last - first + 1;
	if (one_in(walk, walk->calm)) {
		count = below(walk, count);
		if (count)
			expect_range(walk, first, count, 0);
		put_exception(walk, walk->address, false);
		return;
	}
	executed = !last->conditional || one_in(walk, 2);
	flags = executed ? last->flags : 0;
	if (flags & CS_ETM_FLAG_RETURN && sometimes(walk, UNIT_M_PROFILE, 4))
		flags |= CS_ETM_FLAG_INTERRUPT;
	expect_range(walk, first, count, flags);
	addressed = put_branch(walk, last, count, executed);
	if (flags & CS_ETM_FLAG_CALL)
		push_return(walk);
	if (flags & CS_ETM_FLAG_INDIRECT) {
		if (!take_indirect(walk, flags))
			return;
	} else if (flags) {
		walk->address = last->target;
		if (walk->options & UNIT_BROADCAST && !addressed)
			put_address(walk, walk->address);
	}
	if (one_in(walk, walk->calm))
		put_disturbance(walk);
}

void random_run__init(struct random_run *run, uint64_t seed, unsigned int options,
		      unsigned int nr_blocks)
{
	struct walk walk = { .machine = &run->machine,
			     .options = options & UNIT_M_PROFILE ? options & ~UNIT_ETE : options,
			     .random = seed,
			     .context = { .level = UNKNOWN_LEVEL,
					  .previous_level = UNKNOWN_LEVEL } };
	size_t size;

	*run = (struct random_run){ .machine.unit = unit_with(options) };
	walk.truth = open_memstream(&run->truth, &size);
	REQUIRE(walk.truth);
	walk.calm = 8 << below(&walk, 6);
	random_code__make(walk.programs, walk.machine, options, &walk.random);
	put_sync(&walk);
	put_trace_on(&walk);
	while (nr_blocks--) {
		run_block(&walk);
		put_asides(&walk);
	}
	commit(&walk, true);
	run->trace = walk.encoder.bytes;
	REQUIRE(!fclose(walk.truth));
	normalize_packets(run->truth);
}

void random_run__free(struct random_run *run)
{
	machine__free(&run->machine);
	array__free(&run->trace);
	free(run->truth);
}
