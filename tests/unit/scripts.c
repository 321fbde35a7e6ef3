// SPDX-License-Identifier: GPL-2.0
/* Runs each case of tests/decoder/NAME.trace, or of the files that match the argument. */
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>

#include "tests/support/script.h"

#include <cmocka.h>

#define SHORT_TRACE 1024
#define CASE "\ncase "

typedef ARRAY(struct CMUnitTest) test_array;

static void check_samples(const struct script *script, enum cs_etm_engine engine, unsigned int jobs)
{
	const char *name = engine == CS_ETM_ENGINE_NATIVE ? "native" : "OpenCSD";
	char *text = script__run(script, engine, jobs);

	if (!texts_agree("expected", script->expected, name, text))
		fail_msg("wrong samples from the %s engine, with %u jobs", name, jobs);
	free(text);
}

/* Below the session: the packets depend neither on the engine nor on where the bytes are cut. */
static void check_packets(struct script *script)
{
	const byte_array *trace = &script->encoder.bytes;
	enum test_engine plain = script->native_only ? ENGINE_NATIVE_PLAIN : ENGINE_OPENCSD;
	enum test_engine last = script->native_only ? ENGINE_NATIVE : ENGINE_OPENCSD;
	char *whole = machine__decode(&script->machine, plain, trace, 0, trace->nr);

	for (size_t cut = 0; cut <= trace->nr; cut++) {
		for (enum test_engine engine = ENGINE_NATIVE; engine <= last; engine++) {
			char *text =
				machine__decode(&script->machine, engine, trace, cut, trace->nr);

			if (!texts_agree("whole", whole, "in two pieces", text))
				fail_msg("engine %d differs, with a cut at %zu", engine, cut);
			free(text);
		}
	}
	free(whole);
}

static void run_case(void **state)
{
	struct script script;

	script__compile(&script, *state);
	for (unsigned int jobs = 1; jobs <= 3; jobs += 2) {
		check_samples(&script, CS_ETM_ENGINE_NATIVE, jobs);
		if (!script.native_only)
			check_samples(&script, CS_ETM_ENGINE_OPENCSD, jobs);
	}
	if (script.encoder.bytes.nr <= SHORT_TRACE && script.aux_ends.nr == 1)
		check_packets(&script);
	script__free(&script);
}

/* A case is what comes before the first, and then its own lines. */
static void add_cases(test_array *tests, const char *path)
{
	FILE *file = fopen(path, "r");
	char *text = NULL, *first;
	size_t room = 0;

	REQUIRE(file && getdelim(&text, &room, '\0', file) > 0 && !fclose(file));
	first = strstr(text, CASE);
	REQUIRE(first);
	for (char *at = first, *next; at; at = next) {
		const char *title = at + strlen(CASE);
		char *name, *source;

		next = strstr(title, CASE);
		REQUIRE(asprintf(&name, "%s: %.*s", basename(path), (int)strcspn(title, "\n"),
				 title) > 0);
		REQUIRE(asprintf(&source, "%.*s%.*s", (int)(first - text), text,
				 (int)(next ? (size_t)(next - at) : strlen(at)), at) > 0);
		REQUIRE(!array__push(
			tests, (struct CMUnitTest){ name, run_case, .initial_state = source }));
	}
	free(text);
}

int main(int argc, char **argv)
{
	test_array tests = {};
	glob_t paths;
	int failures;

	REQUIRE(!glob(argc > 1 ? argv[1] : "tests/decoder/*.trace", 0, NULL, &paths));
	for (size_t i = 0; i < paths.gl_pathc; i++)
		add_cases(&tests, paths.gl_pathv[i]);
	globfree(&paths);
	failures = _cmocka_run_group_tests("scripts", tests.items, tests.nr, NULL, NULL);
	array_for_each(test, &tests) {
		free((char *)test->name);
		free(test->initial_state);
	}
	array__free(&tests);
	return !!failures;
}
