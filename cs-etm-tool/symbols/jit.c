// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/symbols/jit.h"

#include <ctype.h>

#include "cs-etm-base/jitdump.h"
#include "cs-etm-base/printable.h"

#define LINE_ENTRY_SIZE 16 /* an address, a line and a column; the file's name follows */
#define SAME_FILE "\xff"

/* V8 marks the header's padding, and counts in the ELF header that perf would put before the code. */
#define V8_MARK_AT 16
#define V8_MARK 0xdeadbeef
#define V8_LINE_BIAS 0x40

struct jit_function {
	struct source_function function;
	struct address_range code;
};

struct jit_source {
	ARRAY(struct source_span) spans;
	ARRAY(struct jit_function *) functions;
	struct key_map files; /* so that equal names are one pointer */
	int error;
};

bool program__is_jitdump(const struct program *program)
{
	return program->flat && is_jitdump(program->flat->bytes, program->flat->size);
}

int symbol_list__add_jitdump(struct symbol_list *list)
{
	struct jitdump dump = jitdump__open(list->program->flat->bytes, list->program->flat->size);
	struct jit_record record;

	while (jitdump__next(&dump, &record)) {
		struct candidate candidate = { record.offset, record.size, dump.size,
					       .name = record.name };

		if (record.type == JIT_LOAD && *record.name &&
		    array__push(&list->candidates, candidate))
			return -ENOMEM;
	}
	return 0;
}

/* A line is "ADDRESS SIZE NAME", in hexadecimal. Of two at one address, the later counts. */
static int symbol_list__add_map_line(struct symbol_list *list, char *line, struct map *by_address)
{
	struct candidate candidate = { .limit = UINT64_MAX };
	struct map_entry *entry;

	candidate.address = strtoull(line, &line, 16);
	candidate.size = strtoull(line, &line, 16);
	line[strcspn(line, "\r")] = '\0';
	candidate.name = line + strspn(line, " \t");
	if (!candidate.size || !isblank((uint8_t)*line) || !*candidate.name)
		return 0;
	entry = map__insert(by_address, candidate.address, 0);
	if (!entry || (!entry->value && array__push(&list->candidates, candidate)))
		return -ENOMEM;
	entry->value = entry->value ?: list->candidates.nr;
	list->candidates.items[entry->value - 1] = candidate;
	return 0;
}

int symbol_list__add_perf_map(struct symbol_list *list)
{
	const struct file *file = list->program->perf_map;
	char *text = strndup((const char *)file->bytes, file->size);
	struct map by_address = {};
	int err = program__keep(list->program, text) ? 0 : -ENOMEM;

	while (!err && text)
		err = symbol_list__add_map_line(list, strsep(&text, "\n"), &by_address);
	map__free(&by_address);
	return err;
}

static struct source_function *jit_source__add_function(struct jit_source *source,
							const struct jit_record *load)
{
	static const struct source_origin origin = { .producer = "" };
	struct jit_function *added = calloc(1, sizeof(*added));

	if (!added || array__push(&source->functions, added)) {
		free(added);
		return NULL;
	}
	added->code = (struct address_range){ load->offset, load->offset + load->size };
	added->function = (struct source_function){ .name = load->name,
						    .declared.file = "",
						    .call.file = "",
						    .origin = &origin,
						    .entry = load->offset,
						    .parts = &added->code,
						    .nr_parts = 1 };
	return &added->function;
}

static bool is_file_name(const char *text)
{
	uint32_t code;

	for (size_t size; *text; text += size) {
		size = utf8_decode(text, &code);
		if (!size || is_control(code))
			return false;
	}
	return true;
}

/* Node 18 and 20 write freed memory in place of some names, which puts all that follows astray. */
static bool has_sound_names(const struct jitdump *dump, const struct jit_record *lines)
{
	const char *entry = (const char *)dump->bytes + lines->offset, *end = entry + lines->size;

	while (end - entry > LINE_ENTRY_SIZE) {
		const char *name = entry + LINE_ENTRY_SIZE;

		if (!memchr(name, 0, end - name) || !*name ||
		    (strcmp(name, SAME_FILE) != 0 && !is_file_name(name)))
			return false;
		entry = name + strlen(name) + 1;
	}
	return true;
}

/* Each entry holds from its address up to the next one's, or to the end of the code. */
static int jit_source__add_lines(struct jit_source *source, const struct jitdump *dump,
				 const struct jit_record *lines, const struct jit_record *load)
{
	const uint8_t *entry = dump->bytes + lines->offset, *end = entry + lines->size, *name_end;
	bool is_v8 = load_le32(dump->bytes + V8_MARK_AT) == V8_MARK;
	uint64_t start = load->address + (is_v8 ? V8_LINE_BIAS : 0);
	struct source_function *function = jit_source__add_function(source, load);
	struct source_span span = { .end = load->offset + load->size,
				    .position.file = "",
				    .function = function };

	if (!function)
		return -ENOMEM;
	for (; end - entry > LINE_ENTRY_SIZE; entry = name_end + 1) {
		const char *file = (const char *)entry + LINE_ENTRY_SIZE;
		uint64_t distance = load_le64(entry) - start;

		name_end = (const uint8_t *)file + strlen(file);
		if (distance >= load->size || load->offset + distance < span.start)
			continue;
		if (strcmp(file, SAME_FILE) != 0) {
			const struct key_entry *known =
				key_map__insert_string(&source->files, file);

			if (!known)
				return -ENOMEM;
			span.position.file = known->key;
		}
		span.position.line = load_le32(entry + 8);
		if (!span.start)
			function->declared = span.position;
		else if (span.start == load->offset + distance)
			source->spans.nr--;
		else
			array__last(&source->spans)->end = load->offset + distance;
		span.start = load->offset + distance;
		if (array__push(&source->spans, span))
			return -ENOMEM;
	}
	return 0;
}

static int jit_source__read(struct jit_source *source, const struct file *file)
{
	struct jitdump dump = jitdump__open(file->bytes, file->size);
	struct jit_record record, lines = {};
	int err = 0;

	while (!err && jitdump__next(&dump, &record)) {
		if (record.type == JIT_LINES && has_sound_names(&dump, &record)) {
			lines = record;
		} else if (record.type == JIT_LOAD && lines.size &&
			   lines.address == record.address) {
			err = jit_source__add_lines(source, &dump, &lines, &record);
			lines.size = 0;
		}
	}
	return err || source->spans.nr ? err : -ENODATA;
}

int program__load_jit_source(struct program *program)
{
	if (program->jit_source)
		return program->jit_source->error;
	program->jit_source = calloc(1, sizeof(*program->jit_source));
	if (!program->jit_source)
		return -ENOMEM;
	return program->jit_source->error = jit_source__read(program->jit_source, program->flat);
}

const struct source_span *program__next_jit_source(struct program *program, uint64_t address)
{
	const struct jit_source *source;
	size_t nr;

	if (program__load_jit_source(program))
		return NULL;
	source = program->jit_source;
	nr = array__count_leading(span, &source->spans, span->end <= address);
	return nr < source->spans.nr ? &source->spans.items[nr] : NULL;
}

void jit_source__delete(struct jit_source *source)
{
	if (!source)
		return;
	array_for_each(function, &source->functions)
		free(*function);
	array__free(&source->functions);
	array__free(&source->spans);
	key_map__free(&source->files, NULL);
	free(source);
}
