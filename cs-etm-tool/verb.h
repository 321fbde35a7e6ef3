/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A verb is a file in verbs/. Its usual shape:
 *
 *	static int run(int argc, char **argv)
 *	{
 *		...
 *		options__parse(&options, &syntax, &mine, argc, argv);
 *		error = decoding__open(&decoding, &options, options.input) ?:
 *			decoding__start(&decoding, &session_opts) ?:
 *			decoding__flush(&decoding) ?:
 *			decoding__report(&decoding);
 *		decoding__close(&decoding);
 *		options__free(&options);
 *		return error;
 *	}
 *
 *	VERB(info, "say what a recording holds", run);
 */
#ifndef CS_ETM_TOOL_VERB_H
#define CS_ETM_TOOL_VERB_H

struct verb {
	const char *name, *summary;
	/* argv[0] is the verb's name. Anything but 0 is a failure, and has been reported. */
	int (*run)(int argc, char **argv);
};

/* The linker gathers these into one table, for main(). */
#define VERB(name, summary, run)                                        \
	static const struct verb verb_##name = { #name, summary, run }; \
	static const struct verb *const entry_##name                    \
		__attribute__((used, section("cs_etm_verbs"))) = &verb_##name

#endif
