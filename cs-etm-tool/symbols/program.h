/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One build of a program, library, kernel or module: its layout, code and function symbols.
 *
 * An "offset" is what <cs-etm/binary.h> says it is. An "address" is what the ELF file's symbols
 * and debug information use; in a module it counts from .text. Symbols and debug files are loaded
 * on first use. Everything returned lives as long as the program.
 */
#ifndef CS_ETM_TOOL_SYMBOLS_PROGRAM_H
#define CS_ETM_TOOL_SYMBOLS_PROGRAM_H

#include <cs-etm/binary.h>
#include <cs-etm/sample.h>

struct program;

/* Where else to look for debug files. Either may be NULL; the strings must outlive the program. */
struct debug_paths {
	const char *symfs;
	const char *buildid_dir; /* perf's cache; NULL for $PERF_BUILDID_DIR or ~/.debug */
};

struct symbol {
	uint64_t address; /* without the Thumb bit */
	uint64_t size;	  /* never 0, and never reaching into the next symbol */
	const char *name; /* as linked; a PLT stub is "NAME@plt" */
	char *demangled;  /* private: use symbol__demangled() */
	bool is_plt;
};

/*
 * Opens an ELF file, which may be compressed. Offsets count from the file's start, or from .text
 * in a module. @paths may be NULL. Fails with -ENOEXEC if the file is not ELF.
 */
int program__open(const char *path, const struct debug_paths *paths, struct program **program);

/*
 * Opens @binary, with offsets as its kind defines them. Nothing of it is kept.
 *
 * @twin may be NULL. Otherwise it names a file of the same build that is preferred for symbols and
 * lines, such as the unstripped program or its debug file, and that stands in for a binary that
 * was not found. Fails with -ENOENT if there is no file, and -ESTALE if it is another build.
 */
int program__open_binary(const struct cs_etm_binary *binary, const char *twin,
			 const struct debug_paths *paths, struct program **program);

void program__close(struct program *program);

/* Words an error of any program__*() function as a phrase, to follow the file's name. */
const char *program__strerror(int error);

/* The file that was opened: the twin, if one was given. */
const char *program__path(const struct program *program);

/* Points @id at the build ID. Returns its size: 0 if there is none, at most CS_ETM_MAX_BUILD_ID. */
size_t program__build_id(const struct program *program, const uint8_t **id);

/* The ELF machine, such as EM_AARCH64; EM_NONE if the program is not an ELF file. */
unsigned int program__machine(const struct program *program);

/* Each returns false if no part of the program lies there. */
bool program__address(const struct program *program, uint64_t offset, uint64_t *address);
bool program__offset(const struct program *program, uint64_t address, uint64_t *offset);

/* The address of the first executable segment; 0 if there is none. */
uint64_t program__code_base(const struct program *program);

/* The bytes at @address, and in @size how many follow. NULL if the file does not hold them. */
const uint8_t *program__code(const struct program *program, uint64_t address, size_t *size);

/* The function that holds @address, or NULL. */
const struct symbol *program__symbol(struct program *program, uint64_t address);

/* Points @symbols at all functions, by address, one for each set of aliases. Returns how many. */
size_t program__symbols(struct program *program, const struct symbol **symbols);

/* The name for people: "ns::f" for C++ (no parameters) and Rust (no hash). Never NULL. */
const char *symbol__demangled(const struct symbol *symbol);

/* The instruction set at @address in an Arm program, as its symbols tell. */
enum cs_etm_instruction_set program__isa(struct program *program, uint64_t address);

/* Whether the symbols mark @address as data among the code, such as a literal pool. */
bool program__is_data(struct program *program, uint64_t address);

/* Searches the whole of .symtab for a symbol of any type. */
bool program__find_name(struct program *program, const char *name, uint64_t *address);

bool program__has_section(const struct program *program, const char *name);

#endif
