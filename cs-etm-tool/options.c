// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/options.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "cs-etm-tool/message.h"

#define MAX_FLAGS 64
#define HELP_COLUMN 28

enum {
	FLAG_SYMFS = 0x100,
	FLAG_BUILDID_DIR,
	FLAG_ENGINE,
	FLAG_STRICT,
	FLAG_PROTOCOL,
	FLAG_IMAGE,
	FLAG_REGISTER,
	FLAG_SYSFS,
	FLAG_FRAMING,
	FLAG_WRAP,
	FLAG_CORE,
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

static const struct flag capture_flags[] = {
	{ FLAG_PROTOCOL, "protocol", "NAME",
	  "the input is a raw buffer of etm3, ptm, etm4 or ete" },
	{ FLAG_IMAGE, "image", "FILE[@ADDRESS]",
	  "\ncode for a raw buffer or a snapshot: an ELF file or\n"
	  "flat bytes; repeat it. @+OFFSET shifts an ELF file" },
	{ FLAG_REGISTER, "register", "REG=VALUE",
	  "a register of the trace units, as TRCCONFIGR=0x11" },
	{ FLAG_SYSFS, "sysfs", "DIR", "take them from a copy of a unit's sysfs directory" },
	{ FLAG_FRAMING, "framing", "KIND", "auto (the default), memory, port, dstream or none" },
	{ FLAG_WRAP, "wrap", "OFFSET", "the buffer wrapped, and its oldest byte is there" },
	{ FLAG_CORE, "core", "KIND", "its profile, if no ELF file tells: a, r or m" },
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

static const char *verb_name = "VERB";

void usage_error(const char *format, ...)
{
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	message("%s; see `cs-etm %s --help`", text, verb_name);
	exit(EXIT_USAGE);
}

uint64_t parse_number(const char *flag, const char *value, uint64_t min, uint64_t max)
{
	uint64_t number;
	char *end;

	errno = 0;
	number = strtoull(value, &end, strncasecmp(value, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*value) || *end || errno || number < min || number > max)
		usage_error("%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", flag,
			    min, max, value);
	return number;
}

int parse_choice(const char *flag, const char *value, const char *const *choices)
{
	char list[512] = "";

	for (int i = 0; choices[i]; i++) {
		const char *separator = choices[i + 1] ? ", " : " or ";
		size_t used = strlen(list);

		if (!strcmp(value, choices[i]))
			return i;
		snprintf(list + used, sizeof(list) - used, "%s%s", i ? separator : "", choices[i]);
	}
	usage_error("%s takes %s, not '%s'", flag, list, value);
}

static bool flag__has_letter(const struct flag *flag)
{
	return flag->key < FLAG_SYMFS;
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

__attribute__((noreturn)) static void show_help(const struct syntax *syntax,
						const struct flag_set *set)
{
	printf("usage: cs-etm %s %s\n\n%s\n", verb_name, syntax->usage, syntax->description);
	for (size_t i = 0; i < set->nr; i++)
		flag__print(set->flags[i]);
	printf("\nExamples:\n%s", syntax->examples);
	exit(flush_stdout() ? EXIT_FAILURE : EXIT_SUCCESS);
}

static void need_memory(int error)
{
	if (error)
		exit(fail(EXIT_FAILURE, "out of memory"));
}

static void options__add_input(struct options *options, const char *path)
{
	need_memory(array__push(&options->inputs, path));
}

/* A copy of @text up to @end, which lasts as long as the options. */
static const char *capture_options__cut(struct capture_options *capture, const char *text,
					const char *end)
{
	char *copy = strndup(text, end - text);

	need_memory(!copy || array__push(&capture->copies, copy));
	return copy;
}

/* Addresses and registers are often copied without their 0x, as 08000000 or ffff0000. */
static uint64_t parse_wide_number(const char *flag, const char *value)
{
	if (strcmp(value, "0") != 0 && strncasecmp(value, "0x", 2) != 0 &&
	    value[strspn(value, "0123456789abcdefABCDEF")] == '\0' &&
	    (*value == '0' || value[strspn(value, "0123456789")]))
		usage_error("%s: write a hexadecimal number with 0x, as 0x%s", flag, value);
	return parse_number(flag, value, 0, UINT64_MAX);
}

/* A file's own name may have an @ in it. */
static void capture_options__add_image(struct capture_options *capture, const char *value)
{
	struct cs_etm_image_file image = { .path = value };
	const char *at = strrchr(value, '@');

	if (at && !strchr(at, '/') && access(value, F_OK)) {
		bool shifted = at[1] == '+';

		image.path = capture_options__cut(capture, value, at);
		image.address = parse_wide_number("--image FILE@ADDRESS", at + 1 + shifted);
		image.placement = shifted ? CS_ETM_PLACE_SHIFTED : CS_ETM_PLACE_AT;
	}
	need_memory(array__push(&capture->images, image));
}

static void capture_options__add_register(struct capture_options *capture, const char *value)
{
	const char *equals = strchr(value, '=');
	struct cs_etm_register given;

	if (!equals || equals == value)
		usage_error("--register takes a name and a value, as TRCCONFIGR=0x11, not '%s'",
			    value);
	given.name = capture_options__cut(capture, value, equals);
	given.value = parse_wide_number("--register", equals + 1);
	need_memory(array__push(&capture->registers, given));
}

/* False if @key is none of the flags for raw buffers. The lists follow the order of their enums. */
static bool capture_options__set(struct capture_options *capture, int key, const char *value)
{
	static const char *const protocols[] = { "etm3", "ptm", "etm4", "ete", NULL };
	static const char *const framings[] = { "auto", "memory", "port", "dstream", "none", NULL };
	static const char *const profiles[] = { "a", "r", "m", NULL };
	struct cs_etm_capture_opts *opts = &capture->opts;

	switch (key) {
	case FLAG_PROTOCOL:
		opts->protocol = parse_choice("--protocol", value, protocols);
		opts->has_protocol = true;
		break;
	case FLAG_IMAGE:
		capture_options__add_image(capture, value);
		break;
	case FLAG_REGISTER:
		capture_options__add_register(capture, value);
		break;
	case FLAG_SYSFS:
		need_memory(array__push(&capture->sysfs, value));
		break;
	case FLAG_FRAMING:
		opts->framing = parse_choice("--framing", value, framings);
		break;
	case FLAG_WRAP:
		opts->wrap = parse_wide_number("--wrap", value);
		break;
	case FLAG_CORE:
		opts->profile = parse_choice("--core", value, profiles);
		opts->has_profile = true;
		break;
	case 'f':
		opts->force = true;
		break;
	default:
		return false;
	}
	return true;
}

static void capture_options__finish(struct capture_options *capture)
{
	struct cs_etm_capture_opts *opts = &capture->opts;

	opts->size = sizeof(*opts);
	opts->images = capture->images.items;
	opts->nr_images = capture->images.nr;
	opts->registers = capture->registers.items;
	opts->nr_registers = capture->registers.nr;
	opts->sysfs = capture->sysfs.items;
	opts->nr_sysfs = capture->sysfs.nr;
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
	if (optopt && optopt < FLAG_SYMFS && strncmp(word, "--", 2) != 0)
		usage_error("unknown option '-%c'", optopt);
	usage_error(optopt ? "'%s' takes no value" : "unknown or ambiguous option '%s'", word);
}

void options__parse(struct options *options, const struct syntax *syntax, void *context, int argc,
		    char **argv)
{
	struct flag_set set = { .letters = ":" };
	int key;

	*options = (struct options){ .recording.size = sizeof(options->recording) };
	verb_name = argv[0];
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
			show_help(syntax, &set);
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
	array__free(&options->capture.images);
	array__free(&options->capture.registers);
	array__free(&options->capture.sysfs);
	array_for_each(copy, &options->capture.copies)
		free(*copy);
	array__free(&options->capture.copies);
}
