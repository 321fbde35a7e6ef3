// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/annotation.h"

#include <ctype.h>
#include <inttypes.h>

#include "cs-etm-base/printable.h"
#include "cs-etm-input/images/loader.h"
#include "cs-etm-tool/files.h"
#include "cs-etm-tool/message.h"
#include "cs-etm-tool/symbols/demangle.h"

#define COUNT_COLUMNS 15
#define SHARE_COLUMNS 7
#define MARGIN (COUNT_COLUMNS + SHARE_COLUMNS + 2)
#define MAX_LINE_SHOWN 200

struct source_text {
	const char *bytes;
	ARRAY(size_t) line_starts; /* and then where the last line ends */
};

static void source_text__delete(void *pointer)
{
	struct source_text *text = pointer;

	if (text)
		array__free(&text->line_starts);
	free(text);
}

/* A file that cannot be read has no lines. NULL: no memory. */
static struct source_text *source_text__new(const char *symfs, const char *path)
{
	struct source_text *text = calloc(1, sizeof(*text));
	struct file *file;
	char *below;
	int err = 0;

	if (!text || asprintf(&below, "%s/%s", symfs ?: "", path) < 0) {
		free(text);
		return NULL;
	}
	if ((symfs && !loader__open(files__loader(), below, &file)) ||
	    !loader__open(files__loader(), path, &file)) {
		text->bytes = (const char *)file->bytes;
		for (size_t at = 0; !err && at <= file->size; at++)
			if (!at || at == file->size || text->bytes[at - 1] == '\n')
				err = array__push(&text->line_starts, at);
	}
	free(below);
	if (!err)
		return text;
	source_text__delete(text);
	return NULL;
}

static void source_text__print(const struct source_text *text, FILE *out, uint32_t line)
{
	char copy[MAX_LINE_SHOWN + 1];
	size_t start, end, length = 0;

	if (line >= text->line_starts.nr)
		return;
	start = text->line_starts.items[line - 1];
	end = text->line_starts.items[line];
	while (start < end && isspace((unsigned char)text->bytes[start]))
		start++;
	while (start < end && isspace((unsigned char)text->bytes[end - 1]))
		end--;
	for (; start < end && length < MAX_LINE_SHOWN; start++)
		copy[length++] = (char)(text->bytes[start] == '\t' ? ' ' : text->bytes[start]);
	copy[length] = '\0';
	fputs("  ", out);
	print_printable(out, copy);
}

static int annotator__print_source(struct annotator *annotator, const struct source_span *span)
{
	struct key_entry *entry = key_map__insert_string(&annotator->sources, span->position.file);
	FILE *out = annotator->out;

	if (entry && !entry->pointer)
		entry->pointer = source_text__new(annotator->symfs, span->position.file);
	if (!entry || !entry->pointer)
		return -ENOMEM;
	fprintf(out, "%*s", MARGIN, "");
	print_printable(out, basename(span->position.file));
	fprintf(out, ":%" PRIu32, span->position.line);
	if (span->function && span->function->caller) {
		char *name = demangle(span->function->name);

		fputs(" (", out);
		print_printable(out, name ?: span->function->name);
		fputc(')', out);
		free(name);
	}
	source_text__print(entry->pointer, out, span->position.line);
	fputc('\n', out);
	return 0;
}

static void print_place(FILE *out, struct program *program, const struct symbol *here,
			uint64_t address)
{
	const struct symbol *symbol = program__symbol(program, address);

	if (!symbol)
		return;
	fputs(" <", out);
	if (symbol != here)
		print_printable(out, symbol__demangled(symbol));
	if (symbol == here || address != symbol->address)
		fprintf(out, "+0x%" PRIx64, address - symbol->address);
	fputc('>', out);
}

/* Only never is 0%, and only always is 100%. */
static void print_share(FILE *out, uint64_t part, uint64_t whole)
{
	double percent = whole ? 100 * (double)part / (double)whole : 0;

	if (!whole)
		fprintf(out, "%*s", SHARE_COLUMNS, "");
	else if (!part || part >= whole)
		fprintf(out, "%*s", SHARE_COLUMNS, part ? "100%" : "0%");
	else if (percent < 0.1 || percent > 99.9)
		fprintf(out, "%*s", SHARE_COLUMNS, percent < 0.1 ? "<0.1%" : ">99.9%");
	else
		fprintf(out, "%*.1f%%", SHARE_COLUMNS - 1, percent);
}

/* Returns are left out: they go back to whoever called. */
static void print_targets(FILE *out, const struct heat *heat, const struct symbol *here,
			  uint64_t address)
{
	uint64_t taken = heat__taken(heat, address);

	for (size_t i = array__count_leading(each, &heat->branches, each->from < address);
	     i < heat->branches.nr && heat->branches.items[i].from == address; i++) {
		const struct heat_branch *branch = &heat->branches.items[i];

		if (branch->flags & CS_ETM_FLAG_RETURN)
			continue;
		fprintf(out, "%*s", COUNT_COLUMNS, with_commas(branch->count).text);
		print_share(out, branch->count, taken);
		if (branch->to == HEAT_ELSEWHERE) {
			fputs("      -> another binary", out);
		} else {
			fprintf(out, "      -> %" PRIx64, branch->to);
			print_place(out, heat->program, here, branch->to);
		}
		fputc('\n', out);
	}
}

/* Returns its size, or 0 if the file does not hold it. */
static size_t annotator__print_instruction(struct annotator *annotator, const struct heat *heat,
					   const struct symbol *symbol, uint64_t address)
{
	struct disassembly text = { .mnemonic = "(data)", .size = 4 };
	uint64_t count = heat__at(heat, address);
	struct program *program = heat->program;
	FILE *out = annotator->out;
	size_t size;
	const uint8_t *code = program__code(program, address, &size);

	if (!code || (!program__is_data(program, address) &&
		      !disassembler__decode(annotator->disassembler, program__isa(program, address),
					    address, code, size, &text)))
		return 0;
	fprintf(out, "%*s", COUNT_COLUMNS, with_commas(count).text);
	print_share(out, heat__taken(heat, address), text.is_conditional_branch ? count : 0);
	fprintf(out, "    %" PRIx64 "  %s%s%s", address, text.mnemonic, text.operands[0] ? " " : "",
		text.operands);
	if (text.has_target)
		print_place(out, program, symbol, text.target);
	fputc('\n', out);
	if (!text.has_target)
		print_targets(out, heat, symbol, address);
	return text.size;
}

static void print_heading(FILE *out, const struct profile_binary *binary,
			  const struct function_sum *sum)
{
	print_printable(out, symbol__demangled(sum->symbol));
	fputs(" in ", out);
	print_printable(out, binary->id.path);
	fprintf(out, ": %s instructions, %s taken branches, %s call%s%s%s\n\n",
		with_commas(sum->counts[MEASURE_INSTRUCTIONS]).text,
		with_commas(sum->counts[MEASURE_BRANCHES]).text,
		with_commas(sum->counts[MEASURE_CALLS]).text,
		sum->counts[MEASURE_CALLS] == 1 ? "" : "s",
		binary->quality & PROFILE_SAMPLED ? ", estimated from branch stacks" : "",
		binary->quality & PROFILE_LOSSY ? "; trace was lost" : "");
	fprintf(out, "%*s%*s\n", COUNT_COLUMNS, "Count", SHARE_COLUMNS, "Taken");
}

static bool starts_line(const struct source_span *span, const struct source_span *last)
{
	return span && span->position.line &&
	       (!last || span->function != last->function ||
		span->position.file != last->position.file ||
		span->position.line != last->position.line);
}

int annotator__print(struct annotator *annotator, const struct profile_binary *binary,
		     const struct heat *heat, const struct function_sum *sum)
{
	const struct symbol *symbol = sum->symbol;
	const struct source_span *last = NULL;

	print_heading(annotator->out, binary, sum);
	for (uint64_t offset = 0, size; offset < symbol->size; offset += size) {
		const struct source_span *span =
			program__source(heat->program, symbol->address + offset);

		if (starts_line(span, last)) {
			if (annotator__print_source(annotator, span))
				return -ENOMEM;
			last = span;
		}
		size = annotator__print_instruction(annotator, heat, symbol,
						    symbol->address + offset);
		if (!size)
			return fail(-ENODATA, "%s does not hold the code of %s",
				    program__path(heat->program), symbol->name);
	}
	return 0;
}

void annotator__free(struct annotator *annotator)
{
	key_map__free(&annotator->sources, source_text__delete);
}
