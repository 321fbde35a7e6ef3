// SPDX-License-Identifier: GPL-2.0
#include "tests/support/script.h"

#define EXTENSION 0x100 /* the byte comes after a zero */
#define TRANSACTION_FAILED 0x18

static const struct keyword bare_packets[] = {
	{ "on", 0x04 },
	{ "eret", 0x07 },
	{ "tstart", 0x0a },
	{ "tcommit", 0x0b },
	{ "mispredict", 0x30 },
	{ "ignore", 0x70 },
	{ "event", 0x71 },
	{ "same-context", 0x80 },
	{ "marker", 0x88 },
	{ "discard", EXTENSION | 0x03 },
	{ "overflow", EXTENSION | 0x05 },
	{},
};

static const struct keyword counted_packets[] = { { "commit", 0x2d }, { "cancel", 0x2e }, {} };

static const struct keyword exceptions[] = {
	{ "halt", 1 },	     { "call", 2 },	   { "trap", 3 },
	{ "serror", 4 },     { "breakpoint", 6 },  { "watchpoint", 7 },
	{ "alignment", 10 }, { "inst-fault", 11 }, { "data-fault", 12 },
	{ "irq", 14 },	     { "fiq", 15 },	   { "svcall", 11 },
	{ "systick", 15 },   { "hard-fault", 3 },  {},
};

static const struct keyword forms[] = {
	{ "exact", FORM_EXACT },
	{ "short", FORM_SHORT },
	{ "long32", FORM_LONG32 },
	{ "long64", FORM_LONG64 },
	{},
};

/* An address, and the words after it. */
struct place {
	uint64_t address;
	enum address_form form;
	bool at_target, has_context;
};

static void take_options(struct script *script, char *text, struct place *place)
{
	for (const char *word; *(word = take_word(&text));) {
		bool is_thread = !strcmp(word, "thread"), is_level = !strcmp(word, "el");

		if (is_thread)
			script->context.context_id = script__take_number(script, &text);
		else if (is_level)
			script->context.level = script__take_number(script, &text);
		else if (!strcmp(word, "at-target"))
			place->at_target = true;
		else if (!strcmp(word, "thumb"))
			place->address |= T32_BIT;
		else if (find_keyword(forms, word))
			place->form = find_keyword(forms, word)->value;
		else
			script__reject(script, "unknown option");
		place->has_context |= is_thread || is_level;
	}
}

static struct place take_place(struct script *script, char *text)
{
	enum cs_etm_instruction_set isa = script->context.aarch32 ? CS_ETM_A32 : CS_ETM_A64;
	struct place place = { .address = script__take_address(script, &text, &isa) };

	place.address |= isa == CS_ETM_T32 ? T32_BIT : 0;
	place.has_context = script->needs_context || script->context.aarch32 != (isa != CS_ETM_A64);
	script->context.aarch32 = isa != CS_ETM_A64;
	script->needs_context = false;
	take_options(script, text, &place);
	return place;
}

static void put_place(struct script *script, struct place place)
{
	encoder__address(&script->encoder, place.address, place.form,
			 place.has_context ? &script->context : NULL);
}

static void put_info(struct script *script)
{
	encoder__info(&script->encoder, script->machine.unit.cycle_counts ? 4 : 0);
	script->needs_context = true;
}

static bool add_by_table(struct script *script, const char *name, char *text)
{
	const struct keyword *bare = find_keyword(bare_packets, name);
	const struct keyword *counted = find_keyword(counted_packets, name);
	const struct keyword *exception = find_keyword(exceptions, name);

	if (bare) {
		if (bare->value & EXTENSION)
			encoder__byte(&script->encoder, 0);
		encoder__byte(&script->encoder, bare->value);
	} else if (counted) {
		encoder__byte(&script->encoder, counted->value);
		encoder__number(&script->encoder, script__take_number(script, &text));
	} else if (exception) {
		struct place place = take_place(script, text);

		encoder__exception(&script->encoder, exception->value, place.at_target);
		put_place(script, place);
	}
	return bare || counted || exception;
}

static bool add_with_address(struct script *script, const char *name, char *text)
{
	struct encoder *encoder = &script->encoder;
	struct place place;

	if (!strcmp(name, "start") || !strcmp(name, "sync")) {
		encoder__async(encoder);
		put_info(script);
		if (!strcmp(name, "start"))
			encoder__byte(encoder, find_keyword(bare_packets, "on")->value);
		put_place(script, take_place(script, text));
	} else if (!strcmp(name, "address")) {
		put_place(script, take_place(script, text));
	} else if (!strcmp(name, "source")) {
		place = take_place(script, text);
		encoder__source_address(encoder, place.address, place.form);
	} else if (!strcmp(name, "q")) {
		uint32_t count = script__take_number(script, &text);

		place = take_place(script, text);
		encoder__q(encoder, count, place.address, place.form);
	} else {
		return false;
	}
	return true;
}

static void repeat(struct script *script, char *text)
{
	for (uint64_t count = script__take_number(script, &text); count; count--) {
		char *copy = strdup(text), *rest = copy;

		REQUIRE(copy);
		while (rest)
			script__add_packet(script, strsep(&rest, ";"));
		free(copy);
	}
}

void script__add_packet(struct script *script, char *text)
{
	struct encoder *encoder = &script->encoder;
	const char *name = take_word(&text);

	if (!*name || add_by_table(script, name, text) || add_with_address(script, name, text))
		return;
	if (!strcmp(name, "atoms")) {
		encoder__atoms(encoder, take_word(&text));
	} else if (!strcmp(name, "async")) {
		encoder__async(encoder);
	} else if (!strcmp(name, "info")) {
		put_info(script);
	} else if (!strcmp(name, "context")) {
		take_options(script, text, &(struct place){});
		encoder__context(encoder, &script->context);
	} else if (!strcmp(name, "timestamp")) {
		uint64_t ticks = script__take_number(script, &text);

		encoder__timestamp(encoder, ticks, *text ? script__take_number(script, &text) : 0);
	} else if (!strcmp(name, "cycles")) {
		encoder__cycles(encoder, script__take_number(script, &text));
	} else if (!strcmp(name, "tfail")) {
		encoder__exception(encoder, TRANSACTION_FAILED, false);
		encoder__byte(encoder, find_keyword(bare_packets, "ignore")->value);
		encoder__forget_address(encoder);
	} else if (!strcmp(name, "bytes")) {
		for (const char *word; *(word = take_word(&text));)
			encoder__byte(encoder, strtoul(word, NULL, 16));
	} else if (!strcmp(name, "aux")) {
		REQUIRE(!array__push(&script->aux_ends, encoder->bytes.nr));
	} else if (!strcmp(name, "repeat")) {
		repeat(script, text);
	} else {
		script__reject(script, "unknown packet");
	}
}
