// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/symbols/source-files.h"

#include <dwarf.h>
#include <stdio.h>

#include "cs-etm-tool/symbols/dwarf-file.h"

struct file_table {
	line_files files;
	const char *directory; /* of the compilation */
	const char **paths;    /* by number, once asked for */
};

static Dwarf_Attribute *unit__attribute(Dwarf_CU *unit, unsigned int name, Dwarf_Attribute *result)
{
	Dwarf_Die root;

	return dwarf_attr(dwarf_cu_die(unit, &root, NULL, NULL, NULL, NULL, NULL, NULL), name,
			  result);
}

static struct line_strings unit__section(Dwarf_CU *unit, const char *name)
{
	Elf_Data data = debug_section(dwarf_getelf(dwarf_cu_getdwarf(unit)), name);

	return (struct line_strings){ data.d_buf, data.d_size };
}

void unit__open_lines(Dwarf_CU *unit, struct line_table *table)
{
	const char *ident = elf_getident(dwarf_getelf(dwarf_cu_getdwarf(unit)), NULL);
	struct line_strings lines = unit__section(unit, "line");
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	*table = (struct line_table){};
	if (ident &&
	    !dwarf_formudata(unit__attribute(unit, DW_AT_stmt_list, &attribute), &offset) &&
	    offset < lines.size)
		line_table__init(table, (const uint8_t *)lines.bytes + offset, lines.size - offset,
				 ident[EI_DATA] == ELFDATA2MSB);
}

static void file_table__delete(struct file_table *table)
{
	if (!table)
		return;
	array__free(&table->files);
	free((void *)table->paths);
	free(table);
}

static struct file_table *file_table__new(Dwarf_CU *unit)
{
	struct file_table *table = calloc(1, sizeof(*table));
	Dwarf_Attribute attribute;
	struct line_table lines;

	if (!table)
		return NULL;
	table->directory = dwarf_formstring(unit__attribute(unit, DW_AT_comp_dir, &attribute));
	unit__open_lines(unit, &lines);
	if (!line_table__files(&lines, unit__section(unit, "str"), unit__section(unit, "line_str"),
			       &table->files))
		table->paths = calloc(table->files.nr + 1, sizeof(*table->paths));
	if (table->paths)
		return table;
	file_table__delete(table);
	return NULL;
}

/* Puts @directory, which may be NULL, before a relative @path. Frees @path. */
static char *below(const char *directory, char *path)
{
	char *joined;

	if (!path || path[0] == '/' || !directory || !*directory)
		return path;
	if (asprintf(&joined, "%s/%s", directory, path) < 0)
		joined = NULL;
	free(path);
	return joined;
}

const char *source_files__path(struct source_files *files, Dwarf_CU *unit, uint64_t number)
{
	struct map_entry *entry = map__insert(&files->tables, (uintptr_t)unit, 0);
	const struct line_file *file;
	struct file_table *table;
	struct key_entry *kept;
	char *path;

	if (entry && !entry->pointer)
		entry->pointer = file_table__new(unit);
	table = entry ? entry->pointer : NULL;
	files->out_of_memory |= !table;
	if (!table || number >= table->files.nr || !table->files.items[number].name)
		return "";
	if (table->paths[number])
		return table->paths[number];
	file = &table->files.items[number];
	path = below(table->directory, below(file->directory, strdup(file->name)));
	kept = path ? key_map__insert_string(&files->paths, path) : NULL;
	free(path);
	files->out_of_memory |= !kept;
	return table->paths[number] = kept ? kept->key : "";
}

void source_files__free(struct source_files *files)
{
	map_for_each(entry, &files->tables)
		file_table__delete(entry->pointer);
	map__free(&files->tables);
	key_map__free(&files->paths, NULL);
}
