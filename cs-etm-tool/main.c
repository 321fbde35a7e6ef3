// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdio.h>

#include <cs-etm/api.h>

#include "cs-etm-base/base.h"
#include "cs-etm-tool/message.h"
#include "cs-etm-tool/options.h"
#include "cs-etm-tool/verb.h"

extern const struct verb *const first_verb[] __asm__("__start_cs_etm_verbs");
extern const struct verb *const end_of_verbs[] __asm__("__stop_cs_etm_verbs");

/* In the alphabet; the table's own order is the linker's. */
static const struct verb *verb_after(const char *name)
{
	const struct verb *next = NULL;

	for (const struct verb *const *verb = first_verb; verb < end_of_verbs; verb++)
		if (strcmp((*verb)->name, name) > 0 &&
		    (!next || strcmp((*verb)->name, next->name) < 0))
			next = *verb;
	return next;
}

static void print_help(FILE *file)
{
	fputs("usage: cs-etm VERB [OPTION]...\n\n"
	      "Decodes Arm CoreSight instruction trace, as `perf record -e cs_etm//` records it.\n\n",
	      file);
	for (const struct verb *verb = verb_after(""); verb; verb = verb_after(verb->name))
		fprintf(file, "  %-10s%s\n", verb->name, verb->summary);
	fputs("\nExamples:\n"
	      "  cs-etm info -i perf.data\n"
	      "  cs-etm inject -i perf.data -o samples.data --itrace=il64 --strip\n"
	      "  cs-etm profile -i perf.data --binary ./app --format gcc -o app.afdo\n\n"
	      "`cs-etm VERB --help` lists a verb's options.\n",
	      file);
}

static int print_version(int argc, char **argv)
{
	(void)argc;
	(void)argv;
	printf("cs-etm %s (OpenCSD %s)\n", cs_etm_version(), cs_etm_opencsd_version());
	return 0;
}

VERB(version, "print this program's version, and OpenCSD's", print_version);

static int run_verb(int argc, char **argv)
{
	for (const struct verb *const *verb = first_verb; verb < end_of_verbs; verb++)
		if (!strcmp((*verb)->name, argv[0]))
			return (*verb)->run(argc, argv) ? EXIT_FAILURE : EXIT_SUCCESS;
	message("unknown %s '%s'; see `cs-etm --help`", argv[0][0] == '-' ? "option" : "verb",
		argv[0]);
	return EXIT_USAGE;
}

static int run(int argc, char **argv)
{
	static char help[] = "--help";

	if (!strcmp(argv[0], "help") && argc > 1)
		return run_verb(2, (char *[]){ argv[1], help, NULL });
	if (!strcmp(argv[0], "help") || !strcmp(argv[0], "--help") || !strcmp(argv[0], "-h"))
		print_help(stdout);
	else if (!strcmp(argv[0], "--version"))
		print_version(argc, argv);
	else
		return run_verb(argc, argv);
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	int status;

	/* Let these fail the write instead, so that we can say why and clean up. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	status = run(argc - 1, argv + 1);
	return status == EXIT_SUCCESS && flush_stdout() ? EXIT_FAILURE : status;
}
