// SPDX-License-Identifier: GPL-2.0
#include "tests/support/random-run.h"

#include "tests/support/encoder.h"

#define NR_SLOTS 256 /* instructions in a program */
#define NR_RETURNS 15
#define MAX_ATOMS 60

#define JUMP CS_ETM_FLAG_BRANCH
#define CONDITIONAL (JUMP | CS_ETM_FLAG_CONDITIONAL)
#define INDIRECT (JUMP | CS_ETM_FLAG_INDIRECT)

enum atom_use {
	NEVER,
	ALWAYS,
	IF_WAITS_ARE_TRACED,
};

static const struct kind {
	uint32_t opcode, flags;
	enum atom_use atom;
	uint8_t weight, shift, bits; /* the last two place a direct branch's offset */
} kinds[] = {
	{ 0x14000000, JUMP, ALWAYS, 4, 0, 26 },				/* b */
	{ 0x94000000, JUMP | CS_ETM_FLAG_CALL, ALWAYS, 6, 0, 26 },	/* bl */
	{ 0x54000001, CONDITIONAL, ALWAYS, 10, 5, 19 },			/* b.ne */
	{ 0xb5000003, CONDITIONAL, ALWAYS, 4, 5, 19 },			/* cbnz */
	{ 0x36180002, CONDITIONAL, ALWAYS, 4, 5, 14 },			/* tbz */
	{ 0xd61f0200, INDIRECT, ALWAYS, 2, 0, 0 },			/* br */
	{ 0xd63f0020, INDIRECT | CS_ETM_FLAG_CALL, ALWAYS, 2, 0, 0 },	/* blr */
	{ 0xd73f0822, INDIRECT | CS_ETM_FLAG_CALL, ALWAYS, 1, 0, 0 },	/* blraa */
	{ 0xd65f03c0, INDIRECT | CS_ETM_FLAG_RETURN, ALWAYS, 5, 0, 0 }, /* ret */
	{ 0xd65f0bff, INDIRECT | CS_ETM_FLAG_RETURN, ALWAYS, 1, 0, 0 }, /* retaa */
	{ 0xd69f03e0, INDIRECT | CS_ETM_FLAG_RETURN | CS_ETM_FLAG_INTERRUPT, ALWAYS, 1, 0, 0 },
	{ 0xd5033fdf, 0, ALWAYS, 1, 0, 0 },		 /* isb */
	{ 0xd503207f, 0, IF_WAITS_ARE_TRACED, 1, 0, 0 }, /* wfi */
	{ 0xd5033bbf, 0, NEVER, 2, 0, 0 },		 /* dmb */
	{ 0xd503201f, 0, NEVER, 6, 0, 0 },		 /* nop */
	{ 0x8b020020, 0, NEVER, 50, 0, 0 },		 /* add */
};

/* Two threads have different code at one address. The rest is far apart, for every address form. */
static const struct region places[] = {
	{ .start = 0x1000, .thread = 1 },
	{ .start = 0x1000, .thread = 2 },
	{ .start = 0x1f00 },
	{ .start = 0x7a0000 },
	{ .start = 0xffff800008010000 },
};

static const struct exception exceptions[] = {
	{ .number = 2, .class = EXCEPTION_SYSCALL },
	{ .number = 3, .class = EXCEPTION_FAULT },
	{ .number = 4, .class = EXCEPTION_INTERRUPT },
	{ .number = 12, .class = EXCEPTION_FAULT },
	{ .number = 14, .class = EXCEPTION_INTERRUPT },
	{ .number = 15, .class = EXCEPTION_INTERRUPT },
};

struct walk {
	struct machine *machine;
	unsigned int options;
	uint64_t random;
	struct slot {
		const struct kind *kind;
		unsigned int target;
	} programs[ARRAY_SIZE(places)][NR_SLOTS];
	struct encoder encoder;
	FILE *truth;
	char atoms[MAX_ATOMS + 1];
	struct context context;
	uint64_t address, ticks;
	uint64_t returns[NR_RETURNS];
	unsigned int nr_returns;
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

static const struct kind *random_kind(struct walk *walk)
{
	const struct kind *kind = kinds;

	for (int left = below(walk, 100); left >= kind->weight; kind++)
		left -= kind->weight;
	return kind;
}

static void make_program(struct walk *walk, size_t index)
{
	struct region region = places[index];

	REQUIRE(!array__reserve(&region.bytes, 4 * NR_SLOTS));
	for (unsigned int i = 0; i < NR_SLOTS; i++, region.bytes.nr += 4) {
		const struct kind *kind = i + 1 < NR_SLOTS ? random_kind(walk) : kinds;
		unsigned int target = below(walk, NR_SLOTS);
		uint32_t opcode = htole32(kind->opcode | ((target - i) & (BIT(kind->bits) - 1))
								 << kind->shift);

		walk->programs[index][i] = (struct slot){ kind, target };
		memcpy(region.bytes.items + region.bytes.nr, &opcode, sizeof(opcode));
	}
	REQUIRE(!array__push(&walk->machine->regions, region));
}

static size_t place_of(const struct walk *walk, uint64_t address)
{
	size_t i = ARRAY_SIZE(places) - 1;

	while (address < places[i].start ||
	       (places[i].thread && places[i].thread != walk->context.context_id))
		i--;
	return i;
}

static uint64_t random_address(struct walk *walk)
{
	uint64_t recent = walk->encoder.history[below(walk, 3)], start;

	if (recent && one_in(walk, 4))
		return recent;
	start = places[below(walk, ARRAY_SIZE(places))].start;
	return start + 4 * below(walk, NR_SLOTS);
}

/* For any packet but an atom. */
static struct encoder *flushed(struct walk *walk)
{
	encoder__atoms(&walk->encoder, walk->atoms);
	memset(walk->atoms, 0, sizeof(walk->atoms));
	return &walk->encoder;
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

/* Gives the current address, with a context that may be a new one. */
static void put_context(struct walk *walk, bool change)
{
	struct context *context = &walk->context;
	struct traced_context traced = { .level = change ? below(walk, 3) : context->level };

	if (walk->after_info || one_in(walk, 2)) {
		context->context_id = change ? 1 + below(walk, 2) : context->context_id;
		context->has_context_id = true;
		traced.context_id = context->view = context->context_id;
	}
	if (change && one_in(walk, 4)) {
		traced.vmid = context->vmid = 1 + below(walk, UINT32_MAX);
		context->has_vmid = true;
	}
	if (walk->after_info)
		traced.vmid = context->vmid;
	walk->after_info = false;
	/* A kernel has one address space, in which only thread 1's code is. */
	if (context->context_id != 1)
		traced.level = 0;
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
	encoder__async(flushed(walk));
	encoder__info(flushed(walk), walk->options & UNIT_CYCLE_COUNTS ? 1 + below(walk, 300) : 0);
	walk->after_info = true;
	walk->nr_returns = 0;
}

static void put_trace_on(struct walk *walk)
{
	encoder__byte(flushed(walk), 0x04);
	put_gap(walk, CS_ETM_LOSS_NONE);
	walk->address = random_address(walk);
	put_context(walk, true);
}

static void put_exception(struct walk *walk, bool at_target)
{
	struct exception exception = exceptions[below(walk, ARRAY_SIZE(exceptions))];

	exception.resume = walk->address;
	encoder__exception(flushed(walk), exception.number, at_target);
	put_address(walk, walk->address);
	expect(walk, (struct packet){ .type = PACKET_EXCEPTION, .exception = exception });
	walk->address = random_address(walk);
	if (one_in(walk, 2))
		put_trace_on(walk);
	else if (one_in(walk, 2))
		put_context(walk, true);
	else
		put_address(walk, walk->address);
}

/* Packets that leave the flow as it is. */
static void put_asides(struct walk *walk)
{
	bool cycles = walk->options & UNIT_CYCLE_COUNTS;

	if (walk->options & UNIT_TIMESTAMPS && one_in(walk, 4)) {
		walk->ticks += BIT(one_in(walk, 50) ? below(walk, 58) : below(walk, 10));
		encoder__timestamp(flushed(walk), walk->ticks, cycles ? below(walk, 3) * 99 : 0);
		stamp__print(walk->ticks, walk->truth);
	}
	if (cycles && one_in(walk, 8)) {
		uint64_t count = walk->encoder.threshold + below(walk, BIT(below(walk, 18)));

		encoder__cycles(flushed(walk), count);
		expect(walk, (struct packet){ .type = PACKET_CYCLES, .cycles = count });
	}
	if (one_in(walk, walk->calm))
		encoder__byte(flushed(walk), 0x70 + below(walk, 17));
}

static void put_disturbance(struct walk *walk)
{
	if (one_in(walk, 4)) {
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

/* Returns false if the return stack implies the target, which then must not be given. */
static bool take_indirect(struct walk *walk, uint32_t flags)
{
	if (walk->nr_returns && !(flags & CS_ETM_FLAG_CALL) && !one_in(walk, 4)) {
		walk->address = walk->returns[--walk->nr_returns];
		if (walk->options & UNIT_RETURN_STACK)
			return false;
	} else {
		walk->address = random_address(walk);
	}
	if (flags & CS_ETM_FLAG_INTERRUPT && !(walk->options & UNIT_ETE))
		encoder__byte(flushed(walk), 0x07);
	if (flags & CS_ETM_FLAG_INTERRUPT)
		put_context(walk, true);
	else if (one_in(walk, walk->calm))
		put_exception(walk, true);
	else
		put_address(walk, walk->address);
	return true;
}

static bool spends_atom(const struct walk *walk, const struct kind *kind)
{
	return kind->atom == ALWAYS ||
	       (kind->atom == IF_WAITS_ARE_TRACED && walk->options & UNIT_TRACED_WAITS);
}

static void expect_range(struct walk *walk, unsigned int count, uint32_t flags)
{
	struct range range = {
		walk->address, walk->address + 4 * count, count, 4, CS_ETM_A64, flags
	};

	if (count)
		expect(walk, (struct packet){ .type = PACKET_RANGE, .range = range });
	walk->address = range.end;
}

static void push_return(struct walk *walk)
{
	if (walk->nr_returns == NR_RETURNS)
		memmove(walk->returns, walk->returns + 1, --walk->nr_returns * sizeof(uint64_t));
	walk->returns[walk->nr_returns++] = walk->address;
}

static void run_block(struct walk *walk)
{
	size_t place = place_of(walk, walk->address);
	const struct slot *slot = &walk->programs[place][(walk->address - places[place].start) / 4];
	unsigned int count = 1;
	uint32_t flags;
	bool executed;

	for (; !spends_atom(walk, slot->kind); slot++)
		count++;
	if (one_in(walk, walk->calm)) {
		expect_range(walk, below(walk, count), 0);
		put_exception(walk, false);
		return;
	}
	executed = slot->kind->flags != CONDITIONAL || one_in(walk, 2);
	flags = executed ? slot->kind->flags : 0;
	if (walk->atoms[MAX_ATOMS - 1])
		flushed(walk);
	walk->atoms[strlen(walk->atoms)] = executed ? 'E' : 'N';
	expect_range(walk, count, flags);
	if (flags & CS_ETM_FLAG_CALL)
		push_return(walk);
	if (flags & CS_ETM_FLAG_INDIRECT) {
		if (!take_indirect(walk, flags))
			return;
	} else if (flags) {
		walk->address = places[place].start + 4 * slot->target;
		if (walk->options & UNIT_BROADCAST)
			put_address(walk, walk->address);
	}
	if (one_in(walk, walk->calm))
		put_disturbance(walk);
}

void random_run__init(struct random_run *run, uint64_t seed, unsigned int options,
		      unsigned int nr_blocks)
{
	struct walk walk = { .machine = &run->machine,
			     .options = options,
			     .random = seed,
			     .context = { .level = UNKNOWN_LEVEL,
					  .previous_level = UNKNOWN_LEVEL } };
	size_t size;

	*run = (struct random_run){ .machine.unit = unit_with(options) };
	walk.truth = open_memstream(&run->truth, &size);
	REQUIRE(walk.truth);
	walk.calm = 8 << below(&walk, 6);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		make_program(&walk, i);
	put_sync(&walk);
	put_trace_on(&walk);
	while (nr_blocks--) {
		run_block(&walk);
		put_asides(&walk);
	}
	run->trace = flushed(&walk)->bytes;
	REQUIRE(!fclose(walk.truth));
}

void random_run__free(struct random_run *run)
{
	machine__free(&run->machine);
	array__free(&run->trace);
	free(run->truth);
}
