// SPDX-License-Identifier: GPL-2.0
#include "tests/support/script.h"

#define BLANKS " \t,"

static const struct keyword unit_options[] = {
	{ "ete", UNIT_ETE },
	{ "etm3", UNIT_ETM3 },
	{ "ptm", UNIT_PTM },
	{ "timestamps", UNIT_TIMESTAMPS },
	{ "cycles", UNIT_CYCLE_COUNTS },
	{ "return-stack", UNIT_RETURN_STACK },
	{ "waits", UNIT_TRACED_WAITS },
	{ "broadcast", UNIT_BROADCAST },
	{ "speculation", UNIT_SPECULATION },
	{ "q", UNIT_Q },
	{ "m-profile", UNIT_M_PROFILE },
	{ "commits-in-cycles", UNIT_COMMITS_IN_CYCLES },
	{ "conditions", UNIT_CONDITIONS },
	{},
};

static const struct keyword windows[] = {
	{ "last", CS_ETM_WINDOW_LAST },
	{ "fresh", CS_ETM_WINDOW_FRESH },
	{ "brs", CS_ETM_WINDOW_BRS },
	{},
};

static const struct keyword sample_types[] = {
	{ "range", CS_ETM_SAMPLE_RANGE },
	{ "branch", CS_ETM_SAMPLE_BRANCH },
	{ "sample", CS_ETM_SAMPLE_INSTRUCTIONS },
	{ "cycles", CS_ETM_SAMPLE_CYCLES },
	{ "transaction", CS_ETM_SAMPLE_TRANSACTION },
	{},
};

void script__reject(const struct script *script, const char *why)
{
	fprintf(stderr, "%s: %.*s\n", why, (int)strcspn(script->line, "\n"), script->line);
	abort();
}

char *take_word(char **text)
{
	char *word = *text + strspn(*text, BLANKS);

	*text = word + strcspn(word, BLANKS);
	if (**text)
		*(*text)++ = '\0';
	return word;
}

const struct keyword *find_keyword(const struct keyword *table, const char *word)
{
	for (; table->name; table++)
		if (!strcmp(table->name, word))
			return table;
	return NULL;
}

uint64_t script__take_number(const struct script *script, char **text)
{
	char *word = take_word(text), *end;
	uint64_t number = strtoull(word, &end, 0);

	if (!*word || *end)
		script__reject(script, "a number is due");
	return number;
}

uint64_t script__take_address(const struct script *script, char **text,
			      enum cs_etm_instruction_set *isa)
{
	char *offset = take_word(text), *name = strsep(&offset, "+");

	array_for_each(label, &script->labels) {
		if (strcmp(label->name, name))
			continue;
		if (isa)
			*isa = label->isa;
		return label->address + (offset ? script__take_number(script, &offset) : 0);
	}
	return script->placing && *name != '0' ? 0 : script__take_number(script, &name);
}

static void start_code(struct script *script, char *text)
{
	struct region region = { .start = script__take_number(script, &text) };

	script->isa = CS_ETM_A64;
	for (const char *word; *(word = take_word(&text));) {
		if (!strcmp(word, "thread"))
			region.thread = script__take_number(script, &text);
		else if (!strcmp(word, "missing"))
			region.missing = true;
		else if (!strcmp(word, "t32") || !strcmp(word, "a32"))
			script->isa = *word == 't' ? CS_ETM_T32 : CS_ETM_A32;
		else
			script__reject(script, "unknown kind of code");
	}
	REQUIRE(!array__push(&script->machine.regions, region));
}

static void add_code(struct script *script, char *text)
{
	const struct region *region = array__last(&script->machine.regions);
	struct label label = { .address = region->start + region->bytes.nr,
			       .region = script->machine.regions.nr - 1,
			       .isa = script->isa };

	if (strchr(text, ':')) {
		char *name = strsep(&text, ":");

		snprintf(label.name, sizeof(label.name), "%s", take_word(&name));
		REQUIRE(!script->placing || !array__push(&script->labels, label));
	}
	script__add_instruction(script, text);
}

static void set_unit(struct script *script, char *text)
{
	unsigned int options = 0;

	for (const char *word; *(word = take_word(&text));) {
		if (!find_keyword(unit_options, word))
			script__reject(script, "unknown option");
		options |= find_keyword(unit_options, word)->value;
	}
	script->machine.unit = unit_with(options);
}

static void set_sampling(struct script *script, char *text)
{
	for (const char *word; *(word = take_word(&text));) {
		if (!strcmp(word, "period"))
			script->opts.period = script__take_number(script, &text);
		else if (!strcmp(word, "depth"))
			script->opts.branch_depth = script__take_number(script, &text);
		else if (find_keyword(windows, word))
			script->opts.window = find_keyword(windows, word)->value;
		else
			script__reject(script, "unknown option");
	}
}

static void add_packets(struct script *script, char *text)
{
	while (text && !script->placing)
		script__add_packet(script, strsep(&text, ","));
}

/* Its words are kept with one space between them, and say which samples to ask for. */
static void add_expectation(struct script *script, char *text, FILE *file)
{
	const char *word = take_word(&text);

	while (*word && !script->placing) {
		const struct keyword *type = find_keyword(sample_types, word);

		script->opts.samples |= type ? type->value : 0;
		fputs(word, file);
		word = take_word(&text);
		fputc(*word ? ' ' : '\n', file);
	}
}

static void compile_line(struct script *script, char *text, char section[8], FILE *expected)
{
	bool opens = *text && !strchr(BLANKS, *text);

	if (opens)
		snprintf(section, 8, "%s", take_word(&text));
	if (!text[strspn(text, BLANKS)] || !strcmp(section, "case"))
		return;
	if (!strcmp(section, "code"))
		(opens ? start_code : add_code)(script, text);
	else if (!strcmp(section, "unit"))
		set_unit(script, text);
	else if (!strcmp(section, "engine") && !strcmp(take_word(&text), "native"))
		script->native_only = true;
	else if (!strcmp(section, "sample"))
		set_sampling(script, text);
	else if (!strcmp(section, "trace"))
		add_packets(script, text);
	else if (!strcmp(section, "expect"))
		add_expectation(script, text, expected);
	else
		script__reject(script, "unknown section");
}

void script__compile(struct script *script, const char *text)
{
	char section[8] = "";
	FILE *expected;
	size_t size;

	*script = (struct script){ .opts = { sizeof(script->opts), .samples = CS_ETM_SAMPLE_LOSS },
				   .machine.unit = unit_with(0),
				   .context.context_id = 1 };
	expected = open_memstream(&script->expected, &size);
	REQUIRE(expected);
	for (int pass = 0; pass < 2; pass++) {
		script->placing = !pass;
		machine__free(&script->machine);
		for (script->line = text; *script->line;) {
			char *line = strndup(script->line, strcspn(script->line, "#\n"));

			REQUIRE(line);
			compile_line(script, line, section, expected);
			free(line);
			script->line = strchrnul(script->line, '\n');
			script->line += !!*script->line;
		}
	}
	REQUIRE(!fclose(expected) && !array__push(&script->aux_ends, script->encoder.bytes.nr));
	script->line = text;
	if (!size || !script->encoder.bytes.nr)
		script__reject(script, "a case needs a trace and an expectation");
}

void script__free(struct script *script)
{
	machine__free(&script->machine);
	array__free(&script->labels);
	array__free(&script->encoder.bytes);
	array__free(&script->aux_ends);
	free(script->expected);
}
