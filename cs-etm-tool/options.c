// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/options.h"

#include <getopt.h>
#include <stdio.h>

#include "cs-etm-tool/message.h"

#define MAX_FLAGS 64
#define HELP_COLUMN 28

enum {
	FLAG_SYMFS = FLAG_COMMON,
	FLAG_BUILDID_DIR,
	FLAG_ENGINE,
	FLAG_STRICT,
};

static const struct flag input_flags[] = {
	{ 'i', "input", "FILE", "the recording (default perf.data; - for a pipe)" },
	{},
};

static const struct flag decoding_flags[] = {
	{ FLAG_SYMFS, "symfs", "DIR", "look for the traced binaries under DIR" },
	{ FLAG_BUILDID_DIR, "buildid-dir", "DIR",
	  "perf's build-ID cache (~/.debug, or .debug in --symfs)" },
	{ 'k', "vmlinux", "FILE", "the traced kernel's image" },
	{ FLAG_ENGINE, "engine", "NAME", "native (the default) or opencsd" },
	{ 'j', "jobs", "N", "decode on N threads (default: one for each CPU)" },
	{ FLAG_STRICT, "strict", NULL, "fail if any trace was lost, or is in doubt" },
	{ 'v', "verbose", NULL, "say how many bytes each engine decoded" },
	{},
};

static const struct flag last_flags[] = {
	{ 'f', "force", NULL, "decode a raw buffer that does not fit its images" },
	{ 'h', "help", NULL, "show this help" },
	{},
};

/* A verb's flags, in the order of its help and in the forms that getopt_long() takes. */
struct flag_set {
	const struct flag *flags[MAX_FLAGS];
	struct option words[MAX_FLAGS + 1];
	char letters[3 * MAX_FLAGS + 2];
	size_t nr;
};

static bool flag__has_letter(const struct flag *flag)
{
	return flag->key < FLAG_COMMON;
}

static int flag__argument(const struct flag *flag)
{
	if (!flag->value)
		return no_argument;
	return flag->value[0] == '[' ? optional_argument : required_argument;
}

static void flag__print(const struct flag *flag)
{
	int column = flag__has_letter(flag) ? printf("  -%c, ", flag->key) : printf("      ");

	column += printf("--%s%s%s", flag->name,
			 flag__argument(flag) == required_argument ? " " : "", flag->value ?: "");
	for (const char *line = flag->help; *line; column = 0) {
		int length = (int)strcspn(line, "\n");

		printf("%*s%.*s\n", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length,
		       line);
		line += length + !!line[length];
	}
}

static void flag_set__add(struct flag_set *set, const struct flag *flags)
{
	for (const struct flag *flag = flags; flag && flag->name && set->nr < MAX_FLAGS; flag++) {
		int argument = flag__argument(flag);

		set->flags[set->nr] = flag;
		set->words[set->nr++] = (struct option){ flag->name, argument, NULL, flag->key };
		if (flag__has_letter(flag))
			snprintf(strchr(set->letters, 0), 4, "%c%.*s", flag->key, argument, "::");
	}
}

__attribute__((noreturn)) static void show_help(const char *verb, const struct syntax *syntax,
						const struct flag_set *set)
{
	printf("usage: cs-etm %s %s\n\n%s\n", verb, syntax->usage, syntax->description);
	for (size_t i = 0; i < set->nr; i++)
		flag__print(set->flags[i]);
	printf("\nExamples:\n%s", syntax->examples);
	exit(flush_stdout() ? EXIT_FAILURE : EXIT_SUCCESS);
}

static void options__add_input(struct options *options, const char *path)
{
	need_memory(array__push(&options->inputs, path));
}

/* False if @key is none of the common flags. */
static bool options__set(struct options *options, int key, const char *value)
{
	static const char *const engines[] = { "native", "opencsd", NULL };

	switch (key) {
	case 'i':
		options__add_input(options, value);
		break;
	case 'j':
		options->jobs = parse_number("--jobs", value, 0, CS_ETM_MAX_JOBS);
		break;
	case 'k':
		options->recording.vmlinux = value;
		break;
	case 'v':
		options->verbose = true;
		break;
	case FLAG_SYMFS:
		options->recording.symfs = value;
		break;
	case FLAG_BUILDID_DIR:
		options->recording.buildid_dir = value;
		break;
	case FLAG_ENGINE:
		options->engine = parse_choice("--engine", value, engines);
		break;
	case FLAG_STRICT:
		options->strict = true;
		break;
	default:
		return capture_options__set(&options->capture, key, value);
	}
	return true;
}

__attribute__((noreturn)) static void reject_flag(int key, const char *word)
{
	if (key == ':')
		usage_error("%s needs a value", word);
	if (optopt && optopt < FLAG_COMMON && strncmp(word, "--", 2) != 0)
		usage_error("unknown option '-%c'", optopt);
	usage_error(optopt ? "'%s' takes no value" : "unknown or ambiguous option '%s'", word);
}

void options__parse(struct options *options, const struct syntax *syntax, void *context, int argc,
		    char **argv)
{
	struct flag_set set = { .letters = ":" };
	int key;

	*options = (struct options){ .recording.size = sizeof(options->recording) };
	usage__name_verb(argv[0]);
	flag_set__add(&set, input_flags);
	flag_set__add(&set, syntax->flags);
	flag_set__add(&set, syntax->no_decoding ? NULL : decoding_flags);
	flag_set__add(&set, capture_flags);
	flag_set__add(&set, last_flags);

	optind = 0;
	while ((key = getopt_long(argc, argv, set.letters, set.words, NULL)) != -1) {
		if (key == ':' || key == '?')
			reject_flag(key, argv[optind - 1]);
		if (key == 'h')
			show_help(argv[0], syntax, &set);
		if (!options__set(options, key, optarg))
			syntax->set(context, key, optarg);
	}
	while (syntax->operands && optind < argc)
		syntax->set(context, FLAG_OPERAND, argv[optind++]);
	if (optind < argc)
		usage_error(
			"unexpected argument '%s' (a recording is named with -i, and --itrace needs an =)",
			argv[optind]);
	if (options->inputs.nr > 1 && !syntax->many_inputs)
		usage_error("-i can be given only once");
	if (!options->inputs.nr)
		options__add_input(options, "perf.data");
	options->input = options->inputs.items[0];
	/* Whoever asks for the packets wants to see the wrong ones too. */
	options->capture.opts.force |= syntax->no_decoding;
	capture_options__finish(&options->capture);
}

void options__free(struct options *options)
{
	array__free(&options->inputs);
	capture_options__free(&options->capture);
}
