// SPDX-License-Identifier: GPL-2.0
/* Opening a program, and choosing among its files. */
#include "cs-etm-input/kernel/files.h"
#include "cs-etm-tool/files.h"
#include "cs-etm-tool/symbols/jit.h"

/* A live kcore is too big to load, and cannot be mapped. Its symbols lie beside it anyway. */
static int open_elf(struct elf_file *file, const char *path)
{
	struct cs_etm_loader *loader = files__loader();
	const struct file *noted = loader__find(loader, "/proc/kcore");

	if (noted && path && !strcmp(path, noted->path)) {
		*file = (struct elf_file){ .header.e_type = ET_CORE, .path = noted->path };
		return 0;
	}
	return elf_file__open(file, loader, path);
}

const char *program__keep(struct program *program, char *text)
{
	if (text && !array__push(&program->strings, text))
		return text;
	free(text);
	return NULL;
}

/* Without build IDs, only the code itself can tell two builds apart. */
static bool code_differs(const struct elf_file *a, const struct elf_file *b)
{
	const uint8_t *a_code, *b_code;
	GElf_Shdr a_text, b_text;

	if (!elf_file__section(a, ".text", &a_text) || !elf_file__section(b, ".text", &b_text))
		return false;
	if (a_text.sh_addr != b_text.sh_addr || a_text.sh_size != b_text.sh_size)
		return true;
	a_code = elf_file__bytes(a, a_text.sh_offset, a_text.sh_size);
	b_code = elf_file__bytes(b, b_text.sh_offset, b_text.sh_size);
	return a_code && b_code && memcmp(a_code, b_code, a_text.sh_size) != 0;
}

static int program__open_twin(struct program *program, const char *twin, const char *found_at)
{
	struct elf_file *main = &program->main, *original = &program->original;
	int err = open_elf(main, twin);

	if (err || !found_at || open_elf(original, found_at))
		return err;
	/* A copy of the kernel's memory has neither the twin's addresses nor its build ID. */
	if (original->header.e_type == ET_CORE) {
		elf_file__close(original);
		return 0;
	}
	if (elf_file__has_code(original))
		program->image = original;
	if (main->build_id.size && original->build_id.size)
		return build_id__differs(main->build_id, original->build_id) ? -ESTALE : 0;
	return code_differs(main, original) ? -ESTALE : 0;
}

/* Code that is not ELF has no addresses of its own, unless it was put at one. */
static int program__open_flat(struct program *program, const struct cs_etm_binary *binary)
{
	struct file *file;
	int err = loader__reopen(files__loader(), binary->found_at, &file);

	if (err)
		return err;
	program->flat = file;
	return array__push(&program->segments, (struct segment){ .address = binary->address,
								 .size = file->size,
								 .bytes = file->bytes,
								 .executable = true });
}

static int program__open_anonymous(struct program *program, int32_t pid)
{
	program->perf_map = find_perf_map(&program->paths, pid);
	if (!program->perf_map)
		return -ENOENT;
	return array__push(&program->segments,
			   (struct segment){ .size = UINT64_MAX, .executable = true });
}

static int program__open_files(struct program *program, const struct cs_etm_binary *binary,
			       const char *twin)
{
	const char *found_at =
		binary->state == CS_ETM_BINARY_WRONG_BUILD_ID ? NULL : binary->found_at;
	int err;

	if (binary->kind == CS_ETM_BINARY_KSYMBOL)
		return 0;
	if (binary->anonymous)
		return program__open_anonymous(program, binary->pid);
	twin = twin ?: loader__kernel_twin(files__loader(), binary);
	if (!twin && !found_at)
		return binary->found_at ? -ESTALE : -ENOENT;
	err = twin ? program__open_twin(program, twin, found_at) :
		     open_elf(&program->main, found_at);
	/* A plain dump of memory has no symbols, but its addresses are known. */
	if (err == -ENOEXEC && !twin && binary->kind != CS_ETM_BINARY_FILE)
		return 0;
	if (err == -ENOEXEC && !twin && !binary->build_id_size)
		return program__open_flat(program, binary);
	if (err || program->main.header.e_type == ET_CORE)
		return err;
	return build_id__differs(recorded_build_id(binary), program->main.build_id) ? -ESTALE : 0;
}

static int program__load(struct program *program, const struct cs_etm_binary *binary,
			 const char *path)
{
	int err;

	program->image = &program->main;
	program->kind = binary ? binary->kind : CS_ETM_BINARY_FILE;
	program->recorded_path = strdup((binary ? binary->path : path) ?: "");
	if (!program->recorded_path)
		return -ENOMEM;
	err = binary ? program__open_files(program, binary, path) : open_elf(&program->main, path);
	return err || program->segments.nr ? err : program__lay_out(program, binary);
}

int program__open_binary(const struct cs_etm_binary *binary, const char *twin,
			 const struct debug_paths *paths, struct program **program)
{
	struct program *opened = calloc(1, sizeof(*opened));
	int err;

	if (!opened)
		return -ENOMEM;
	if (paths)
		opened->paths = *paths;
	err = program__load(opened, binary, twin);
	if (err)
		program__close(opened);
	else
		*program = opened;
	return err;
}

int program__open(const char *path, const struct debug_paths *paths, struct program **program)
{
	return program__open_binary(NULL, path, paths, program);
}

void program__close(struct program *program)
{
	if (!program)
		return;
	source__delete(program->source);
	jit_source__delete(program->jit_source);
	array_for_each(symbol, &program->symbols)
		if (symbol->demangled != symbol->name)
			free(symbol->demangled);
	array_for_each(text, &program->strings)
		free(*text);
	array__free(&program->strings);
	array__free(&program->symbols);
	array__free(&program->isa_marks);
	array__free(&program->segments);
	array__free(&program->section_addresses);
	elf_file__close(&program->debug);
	elf_file__close(&program->original);
	elf_file__close(&program->main);
	free(program->recorded_path);
	free(program);
}

const char *program__strerror(int error)
{
	switch (-error) {
	case ENOEXEC:
		return "not an ELF program, library or module";
	case ESTALE:
		return "not the build that was traced";
	case ENODATA:
		return "no line tables, here or in a separate debug file";
	case ENOKEY:
		return "no symbol for the start of the kernel; is it stripped?";
	default:
		return strerror(-error);
	}
}

const char *program__path(const struct program *program)
{
	if (program->flat)
		return program->flat->path;
	return program->main.path ?: program->recorded_path;
}

size_t program__build_id(const struct program *program, const uint8_t **id)
{
	*id = program->main.build_id.bytes;
	return min_u64(program->main.build_id.size, CS_ETM_MAX_BUILD_ID);
}

unsigned int program__machine(const struct program *program)
{
	return program->main.header.e_machine;
}

bool program__has_section(const struct program *program, const char *name)
{
	GElf_Shdr header;

	return elf_file__section(&program->main, name, &header) ||
	       elf_file__section(&program->original, name, &header);
}
