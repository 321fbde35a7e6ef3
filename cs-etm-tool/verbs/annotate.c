// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <fnmatch.h>

#include "cs-etm-tool/message.h"
#include "cs-etm-tool/output.h"
#include "cs-etm-tool/profile/annotation.h"
#include "cs-etm-tool/profile/inputs.h"
#include "cs-etm-tool/symbols/demangle.h"
#include "cs-etm-tool/verb.h"

#define FLAG_BINARY FLAG_LONG_ONLY

struct request {
	const char *output, *binary, *function;
};

/* Which functions a pass over the binaries prints. Each is tried if the one before found none. */
enum search {
	NAMED_THAT_RAN,
	HOSTS_THAT_RAN, /* those into which it was inlined */
	NAMED,
	NR_SEARCHES
};

struct job {
	const struct request *request;
	struct debug_paths paths;
	struct annotator annotator;
	enum search search;
	size_t nr_printed;
};

static void set_flag(void *context, int key, const char *value)
{
	struct request *request = context;

	if (key == 'o') {
		request->output = value;
	} else if (key == FLAG_BINARY) {
		if (request->binary || !*value)
			usage_error("--binary takes one binary");
		request->binary = value;
	} else {
		if (request->function)
			usage_error("annotate takes one function (a recording is named with -i)");
		request->function = value;
	}
}

static const struct flag flags[] = {
	{ FLAG_BINARY, "binary", "WHICH", "look only in this binary, as for `profile`" },
	{ 'o', "output", "FILE", "write there, not to standard output" },
	{},
};

static const struct syntax syntax = {
	.usage = "FUNCTION [-i FILE]... [OPTION]...",
	.description =
		"Shows a function's source lines and instructions, how often each instruction ran,\n"
		"and how often each branch was taken. In its name, * and ? are wildcards.\n",
	.examples = "  cs-etm annotate main\n"
		    "  cs-etm annotate 'parser::*' -i monday.counts --binary ./app\n",
	.flags = flags,
	.set = set_flag,
	.many_inputs = true,
	.operands = true,
};

/* A name also stands for the function's clones and parts. */
static bool name_matches(const char *wanted, const char *name)
{
	return name &&
	       (!strcmp(wanted, name) || !fnmatch(wanted, name, 0) ||
		(function_stem(name) == strlen(wanted) && !strncmp(wanted, name, strlen(wanted))));
}

static bool inlines(const struct heat *heat, const struct symbol *symbol, const char *wanted)
{
	const struct source_span *span = program__next_source(heat->program, symbol->address);
	bool found = false;

	for (; !found && span && span->start < symbol->address + symbol->size;
	     span = program__next_source(heat->program, span->end)) {
		for (const struct source_function *function = span->function;
		     !found && function && function->caller && heat__at(heat, span->start);
		     function = function->caller) {
			char *demangled = demangle(function->name);

			found = name_matches(wanted, function->name) ||
				name_matches(wanted, demangled);
			free(demangled);
		}
	}
	return found;
}

static bool job__wants(const struct job *job, const struct heat *heat,
		       const struct function_sum *sum)
{
	const char *wanted = job->request->function;

	if (!sum->symbol || (job->search != NAMED && !sum->counts[MEASURE_INSTRUCTIONS]))
		return false;
	if (job->search == HOSTS_THAT_RAN)
		return inlines(heat, sum->symbol, wanted);
	return name_matches(wanted, sum->symbol->name) ||
	       name_matches(wanted, symbol__demangled(sum->symbol));
}

static int job__print(struct job *job, const struct profile_binary *binary, const struct heat *heat,
		      const struct function_sum *sum)
{
	unsigned int machine = program__machine(heat->program);

	if (machine != EM_AARCH64 && machine != EM_ARM)
		return fail(-ENOEXEC, "%s is in %s, which is not an Arm program", sum->symbol->name,
			    binary->id.path);
	if (job->nr_printed++)
		fputc('\n', job->annotator.out);
	else if (job->search == HOSTS_THAT_RAN)
		message("%s ran only inlined; these are the functions that hold it",
			job->request->function);
	return annotator__print(&job->annotator, binary, heat, sum);
}

static int job__search_binary(struct job *job, const struct profile_binary *binary)
{
	struct program *program;
	function_sums sums = {};
	struct heat heat = {};
	int err = program__open_binary(&binary->id, binary->twin, &job->paths, &program);

	if (err && err != -ENOMEM && job->search == NAMED)
		message("%s was not searched: %s", binary->id.path, program__strerror(err));
	if (err)
		return err == -ENOMEM ? err : 0;
	err = function_sums__add_up(&sums, binary, program) ?: heat__build(&heat, program, binary);
	array_for_each(sum, &sums)
		if (!err && job__wants(job, &heat, sum))
			err = job__print(job, binary, &heat, sum);
	heat__free(&heat);
	array__free(&sums);
	program__close(program);
	return err;
}

/* @picked is NULL for all binaries. */
static int job__search(struct job *job, const struct profile *profile,
		       const struct profile_binary *picked)
{
	int err = 0;

	for (; !err && !job->nr_printed && job->search < NR_SEARCHES; job->search++)
		array_for_each(binary, &profile->binaries)
			if (!err && (picked ? *binary == picked : profile_binary__ran(*binary)))
				err = job__search_binary(job, *binary);
	if (err || job->nr_printed)
		return err;
	return fail(-ENOENT, "no function is named %s; `cs-etm profile` lists the hottest",
		    job->request->function);
}

static int annotate(const struct request *request, struct profile_inputs *inputs, FILE *out)
{
	struct job job = {
		.request = request,
		.paths = profile_debug_paths(inputs->options),
		.annotator = { .out = out, .symfs = inputs->options->recording.symfs },
	};
	const struct profile_binary *picked = NULL;
	struct profile profile = {};
	int err = disassembler__new(&job.annotator.disassembler);

	if (err == -ELIBACC)
		message("annotate needs the capstone library, which is not installed");
	err = err ?: profile_inputs__count(inputs, &profile);
	if (!err && request->binary) {
		picked = choice__pick(&inputs->choice, &profile);
		err = picked ? 0 : ALREADY_REPORTED;
	}
	err = err ?: job__search(&job, &profile, picked);
	if (err == -ENOMEM)
		message("out of memory");
	disassembler__delete(job.annotator.disassembler);
	annotator__free(&job.annotator);
	profile__free(&profile);
	return err;
}

static int run(int argc, char **argv)
{
	struct request request = { .output = "-" };
	struct options options;
	struct profile_inputs inputs = { .options = &options };
	struct output output;
	int err;

	options__parse(&options, &syntax, &request, argc, argv);
	if (!request.function)
		usage_error("name a function: cs-etm annotate FUNCTION");
	options.recording.binaries = inputs.choice.files;
	err = choice__init(&inputs.choice, request.binary) ?:
		      output__open(&output, request.output, &options, 0);
	if (!err)
		err = output__close(&output, annotate(&request, &inputs, output.file));
	profile_inputs__finish(&inputs);
	options__free(&options);
	return err;
}

VERB(annotate, "show a function's source and instructions, with exact counts", run);
