/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of a program share. Private to this directory. */
#ifndef CS_ETM_TOOL_SYMBOLS_INTERNAL_H
#define CS_ETM_TOOL_SYMBOLS_INTERNAL_H

#include "cs-etm-input/images/debug-search.h"
#include "cs-etm-tool/symbols/program.h"
#include "cs-etm-tool/symbols/sorted.h"

struct segment {
	uint64_t offset, address, size;
	uint64_t file_offset; /* in the file that has the code */
	const uint8_t *bytes; /* NULL if that file lacks them */
	bool executable;
};

/* What Arm code holds from @address on, by a mapping symbol's letter: x, a, t, or d for data. */
struct isa_mark {
	uint64_t address;
	char letter;
};

struct program {
	/* The twin or else the binary; the binary beside a twin; the separate debug file. */
	struct elf_file main, original, debug;
	const struct elf_file *image; /* the one of the first two that gives layout and code */
	const struct file *flat;      /* in place of them all, a file that is not ELF */
	const struct file *perf_map;  /* or for memory with no file, the names that a JIT gave it */
	struct jit_source *jit_source;
	struct debug_paths paths;
	enum cs_etm_binary_kind kind;
	char *recorded_path;
	const struct kernel_origin *origin; /* of a kernel or a module; may be NULL */
	ARRAY(struct segment) segments;
	ARRAY(uint64_t) section_addresses; /* in a module, by section index */
	ARRAY(struct symbol) symbols;
	ARRAY(struct isa_mark) isa_marks;
	ARRAY(char *) strings;
	struct source *source;
	int source_error;
	bool symbols_loaded, debug_file_sought;
};

/* Hands @text, which may be NULL, to the program to free. Returns it, or NULL on failure. */
const char *program__keep(struct program *program, char *text);

/* Fills in the segments. @binary is NULL for a program that was opened by path. */
int program__lay_out(struct program *program, const struct cs_etm_binary *binary);

/* Where a section starts: as its header says, or as the layout of a module put it. */
uint64_t program__section_address(const struct program *program, size_t index,
				  const GElf_Shdr *header);

bool program__is_executable(const struct program *program, uint64_t address);

/* The best file that @has accepts, which may take a search for a debug file. NULL if none. */
const struct elf_file *program__file_with(struct program *program,
					  bool (*has)(const struct elf_file *file));

/* Opens the debug file of build @id, locally or through debuginfod. False if there is none. */
bool find_debug_file(const struct debug_paths *paths, struct build_id id, struct elf_file *file);

/* Opens a file that the debug information names, such as a .dwo: see finder__find_companion(). */
bool program__find_companion(struct program *program, const char *recorded_path,
			     accept_elf_fn accept, void *context, struct elf_file *file);

/* The perf-PID.map of a process, or NULL. */
const struct file *find_perf_map(const struct debug_paths *paths, int32_t pid);

void source__delete(struct source *source);

#endif
