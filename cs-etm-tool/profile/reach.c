// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/reach.h"

#include <elf.h>
#include <fnmatch.h>
#include <stdio.h>

#include "cs-etm-tool/message.h"

static const struct {
	const char *what, *remedy;
} fates[NR_REACH_FATES] = {
	[REACH_RUNTIME] = { "the linker's stubs and the C runtime's own code", "" },
	[REACH_ASSEMBLY] = { "assembly language", "" },
	[REACH_OUTSIDE_FILE] = { "code that is not in the binary's file", "" },
	[REACH_NO_LINES] = { "code without line tables", ". Build it with -g" },
	[REACH_NO_DWO] = { "code whose .dwo file was not found",
			   ". Put that, or the program's .dwp file, beside the binary" },
	[REACH_NO_FIRST_LINES] = { "functions whose first line is not known",
				   ". Build with -fdebug-info-for-profiling" },
	[REACH_NO_FUNCTION] = { "functions that the compiler does not describe", "" },
	[REACH_NO_SYMBOL] = { "code without symbols", ". Give the unstripped file to --binary" },
};

/* What compilers and linkers add to every program, with no source in the user's hands. */
static const char *const runtime_names[] = {
	"_start",
	"__wrap_main",
	"_init",
	"_fini",
	"call_weak_fn",
	"*register_tm_clones",
	"frame_dummy",
	"__do_global_?tors_aux",
	"__libc_csu_*",
	"init_have_lse_atomics",
	"__aarch64_*",
	"__aeabi_*",
	"*_veneer",
	"__*Thunk_*",
	"OUTLINED_FUNCTION_*",
};

/* Where functions have symbols, code that has none is the linker's: the head of the PLT, say. */
static bool is_runtime(struct program *program, const struct symbol *symbol)
{
	if (!symbol)
		return program__has_section(program, ".symtab");
	for (size_t i = 0; i < ARRAY_SIZE(runtime_names); i++)
		if (!fnmatch(runtime_names[i], symbol->name, 0))
			return true;
	return symbol->is_plt;
}

static bool is_assembly(const struct source_span *span)
{
	const char *suffix = strrchr(span->position.file, '.');

	return suffix && (!strcmp(suffix, ".S") || !strcmp(suffix, ".s"));
}

/* Of the instruction at @address, whose span is @span, or NULL. May set @example to a file. */
static enum reach_fate fate_of(struct program *program, uint64_t address,
			       const struct source_span *span, enum reach_need needs,
			       const char **example)
{
	const struct source_origin *origin = program__origin(program, address);
	const struct source_function *function = program__function(program, address);
	const struct symbol *symbol = program__symbol(program, address);

	*example = symbol ? symbol__demangled(symbol) : "";
	if (span && needs == REACH_NEEDS_LINES)
		return REACH_PROFILE;
	if (function && *function->name &&
	    (needs == REACH_NEEDS_LINES || function->origin->has_first_lines))
		return REACH_PROFILE;
	if (!span || !origin)
		return is_runtime(program, symbol) ? REACH_RUNTIME : REACH_NO_LINES;
	if (origin->missing_dwo) {
		*example = origin->missing_dwo;
		return REACH_NO_DWO;
	}
	if (is_assembly(span) || !strncmp(origin->producer, "GNU AS ", 7))
		return REACH_ASSEMBLY;
	return origin->has_first_lines ? REACH_NO_FUNCTION : REACH_NO_FIRST_LINES;
}

/* Adds a piece of the code from @start up to @end that has one fate. Returns where it ends. */
static uint64_t reach__add_piece(struct reach *reach, struct program *program, uint64_t start,
				 uint64_t end, uint64_t count, enum reach_need needs)
{
	const struct source_span *span = program__source(program, start);
	const struct source_span *next = span ? NULL : program__next_source(program, start);
	const char *example;
	enum reach_fate fate = fate_of(program, start, span, needs, &example);
	double share;

	if (span || next)
		end = min_u64(end, span ? span->end : next->start);
	share = (double)count * (double)(end - start);
	reach->shares[fate] += share;
	if (fate != REACH_PROFILE && share > reach->examples[fate].share) {
		reach->examples[fate].share = share;
		snprintf(reach->examples[fate].name, sizeof(reach->examples[fate].name), "%s",
			 example);
	}
	return end;
}

void reach__measure(struct reach *reach, const struct heat *heat, enum reach_need needs)
{
	/* In bytes, which for A64 is as good as in instructions. */
	reach->shares[REACH_OUTSIDE_FILE] = 4 * heat->outside;
	for (size_t i = 0; i + 1 < heat->steps.nr; i++) {
		const struct heat_step *step = &heat->steps.items[i];

		for (uint64_t address = step->start; step->count && address < step[1].start;)
			address = reach__add_piece(reach, heat->program, address, step[1].start,
						   step->count, needs);
	}
}

bool reach__falls_short(const struct reach *reach)
{
	for (size_t fate = REACH_OUTSIDE_FILE; fate < NR_REACH_FATES; fate++)
		if (reach->shares[fate] > 0)
			return true;
	return false;
}

struct percent_text {
	char text[16];
};

/* Only all is 100%, and only nothing is 0%. */
static struct percent_text reach__percent(const struct reach *reach, enum reach_fate fate)
{
	double share = reach->shares[fate], others = 0, percent;
	struct percent_text result;

	for (size_t i = 0; i < NR_REACH_FATES; i++)
		others += i == fate ? 0 : reach->shares[i];
	if (others == 0)
		return (struct percent_text){ "100%" };
	percent = 100 * share / (share + others);
	if (percent < 0.1 || percent > 99.9)
		return percent < 0.1 ? (struct percent_text){ "under 0.1%" } :
				       (struct percent_text){ "over 99.9%" };
	snprintf(result.text, sizeof(result.text), "%.1f%%", percent);
	return result;
}

void reach__explain(const struct reach *reach)
{
	for (size_t fate = REACH_PROFILE + 1; fate < NR_REACH_FATES; fate++) {
		const char *example = fate == REACH_RUNTIME ? "" : reach->examples[fate].name;

		if (reach->shares[fate] > 0)
			message("  %s ran in %s%s%s%s", reach__percent(reach, fate).text,
				fates[fate].what, *example ? ", such as " : "", example,
				fates[fate].remedy);
	}
}

void reach__tell(const struct reach *reach, const char *path)
{
	message("%s of the instructions counted in %s reached the profile",
		reach__percent(reach, REACH_PROFILE).text, basename(path));
	reach__explain(reach);
}
