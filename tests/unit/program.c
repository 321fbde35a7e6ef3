// SPDX-License-Identifier: GPL-2.0
/* Layouts and symbols of each kind of binary, on files that the cross compilers make. */
#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "cs-etm-base/base.h"
#include "cs-etm-tool/symbols/source.h"

#define A64 "aarch64-linux-gnu-gcc"
#define A32 "arm-linux-gnueabihf-gcc"
#define NOT_INSTALLED 127
#define KERNEL_AT 0xffff800012340000

static char directory[] = "/tmp/cs-etm-test-XXXXXX";

static void write_file(const char *path, const void *bytes, size_t size)
{
	FILE *file = fopen(path, "w");

	assert_non_null(file);
	assert_int_equal(fwrite(bytes, 1, size, file), size);
	assert_int_equal(fclose(file), 0);
}

/* Runs @command, with @source in the file a.c. */
static void build(const char *command, const char *source)
{
	int status;

	write_file("a.c", source, strlen(source));
	status = system(command);
	if (WEXITSTATUS(status) == NOT_INSTALLED)
		skip();
	assert_int_equal(status, 0);
}

static struct program *open_as(enum cs_etm_binary_kind kind, const char *path)
{
	struct cs_etm_binary binary = {
		.kind = kind,
		.state = CS_ETM_BINARY_FOUND,
		.path = "recorded",
		.anchor = "_stext",
		.found_at = path,
		.address = KERNEL_AT,
		.size = 0x100,
	};
	struct program *program;

	assert_int_equal(program__open_binary(&binary, NULL, NULL, &program), 0);
	return program;
}

static const char *name_at_offset(struct program *program, uint64_t offset)
{
	const struct symbol *symbol;
	uint64_t address, back;

	if (!program__address(program, offset, &address))
		return "(outside)";
	assert_true(program__offset(program, address, &back));
	assert_int_equal(back, offset);
	symbol = program__symbol(program, address);
	return symbol ? symbol->name : "(none)";
}

static const struct symbol *symbol_named(struct program *program, const char *name)
{
	const struct symbol *symbols;

	for (size_t i = program__symbols(program, &symbols); i--;)
		if (!strcmp(symbols[i].name, name))
			return &symbols[i];
	fail_msg("no symbol %s", name);
	abort();
}

static void kernel_counts_from_its_anchor(void **state)
{
	struct program *program;
	const uint8_t *code;
	size_t size;

	(void)state;
	build(A64
	      " -x assembler -nostdlib -static -Wl,-e0,-Ttext=0xffff800008000000 a.c -o vmlinux",
	      "_text: nop; nop\n"
	      ".globl _stext, __write, write; .weak write\n"
	      ".type __write, %function; .type write, %function; .type local, %function\n"
	      "_stext: __write: write: local: ret\n"
	      "label: nop\n"
	      ".size __write, 8; .size write, 8; .size local, 8\n"
	      "nop\n"
	      "unsized: nop; .word 0; nop\n");
	program = open_as(CS_ETM_BINARY_KERNEL, "vmlinux");
	assert_string_equal(name_at_offset(program, -8), "_text");
	assert_string_equal(name_at_offset(program, 0), "write");
	assert_string_equal(name_at_offset(program, 4), "write");
	assert_string_equal(name_at_offset(program, 8), "(none)");
	assert_string_equal(name_at_offset(program, 20), "unsized");
	assert_string_equal(name_at_offset(program, 24), "(outside)");
	assert_true(program__is_data(program, 0xffff800008000018));
	assert_false(program__is_data(program, 0xffff80000800001c));
	code = program__code(program, 0xffff800008000008, &size);
	assert_int_equal(size, 24);
	assert_int_equal(load_le32(code), 0xd65f03c0);
	program__close(program);
}

static void assert_module(const char *command, const char *path)
{
	const struct source_span *span;
	struct program *program;

	build(command,
	      "__attribute__((section(\".init.text\"))) int start(void) { return 1; }\n"
	      "int first(void) { return 2; }\n"
	      "static inline void inner(volatile int *p) { *p = 0; }\n"
	      "__attribute__((section(\".text.more\"))) void second(int *p) { inner(p); }\n");
	program = open_as(CS_ETM_BINARY_MODULE, path);
	assert_string_equal(name_at_offset(program, 0), "first");
	assert_string_equal(name_at_offset(program, 8), "second");
	assert_string_equal(name_at_offset(program, 16), "start");
	assert_int_equal(program__source(program, 0)->position.line, 2);
	assert_int_equal(program__source(program, 16)->position.line, 1);
	span = program__source(program, 8);
	assert_int_equal(span->position.line, 3);
	assert_string_equal(span->function->name, "inner");
	assert_int_equal(span->function->call.line, 4);
	assert_string_equal(span->function->caller->name, "second");
	assert_memory_equal(span->position.file, directory, strlen(directory));
	program__close(program);
}

static void module_counts_from_text_and_has_lines(void **state)
{
	(void)state;
	assert_module(A64 " -O1 -g -gz -c a.c -o a.ko", "a.ko");
	assert_module(A64 " -O1 -gdwarf-4 -c a.c -o a.ko && xz a.ko", "a.ko.xz");
	assert_module(A64 " -O1 -g -c a.c -o a.ko && zstd -q a.ko", "a.ko.zst");
}

static void kcore_takes_names_from_kallsyms(void **state)
{
	static const char kallsyms[] = "ffff800012330000 T before\n"
				       "ffff800012340000 t local\n"
				       "ffff800012340000 T global\n"
				       "ffff800012340008 d data\n"
				       "ffff800012340010 t in_module\t[module]\n";
	static const struct {
		Elf64_Ehdr header;
		Elf64_Phdr load;
		uint8_t code[0x200];
	} core = {
		.header = { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_CORE,
			    .e_phoff = sizeof(core.header),
			    .e_phentsize = sizeof(core.load),
			    .e_phnum = 1 },
		.load = { .p_type = PT_LOAD,
			  .p_offset = sizeof(core.header) + sizeof(core.load),
			  .p_vaddr = KERNEL_AT - 0x20,
			  .p_filesz = sizeof(core.code) },
		.code = { [0x20] = 42 },
	};
	struct program *program;
	size_t size;

	(void)state;
	write_file("kcore", &core, sizeof(core));
	write_file("kallsyms", kallsyms, strlen(kallsyms));
	program = open_as(CS_ETM_BINARY_KERNEL, "kcore");
	assert_string_equal(name_at_offset(program, 0xc), "global");
	assert_string_equal(name_at_offset(program, 0xff), "in_module");
	assert_string_equal(name_at_offset(program, 0x100), "(outside)");
	assert_int_equal(*program__code(program, KERNEL_AT, &size), 42);
	assert_int_equal(program__load_source(program), -ENODATA);
	program__close(program);

	program = open_as(CS_ETM_BINARY_KSYMBOL, NULL);
	assert_string_equal(name_at_offset(program, 0x80), "recorded");
	program__close(program);
}

/* Checks that each of two tail calls lands on the start of the right stub. */
static void assert_stubs(const char *command)
{
	static const char *const callers[] = { "a", "b" }, *const stubs[] = { "x@plt", "y@plt" };
	struct program *program;

	build(command, "void x(void), y(void); void a(void) { x(); } void b(void) { y(); }");
	program = open_as(CS_ETM_BINARY_FILE, "a.so");
	for (size_t i = 0; i < ARRAY_SIZE(callers); i++) {
		uint64_t at = symbol_named(program, callers[i])->address;
		size_t size;
		uint32_t branch = load_le32(program__code(program, at, &size));
		int64_t words = program__machine(program) == EM_ARM ?
					((int32_t)(branch << 8) >> 8) + 2 :
					(int32_t)(branch << 6) >> 6;

		assert_int_equal(symbol_named(program, stubs[i])->address, at + 4 * words);
	}
	program__close(program);
}

static void stubs_are_named_in_stripped_libraries(void **state)
{
	(void)state;
	assert_stubs(A64 " -O2 -s -shared -fPIC a.c -o a.so");
	assert_stubs(A64 " -O2 -s -shared -fPIC -Wl,-z,pac-plt,-z,now a.c -o a.so");
	assert_stubs(A32 " -O2 -s -shared -fPIC -marm a.c -o a.so");
	assert_stubs(A32 " -O2 -s -shared -fPIC -marm -Wl,--long-plt a.c -o a.so");
}

static void thumb_bit_gives_the_instruction_set(void **state)
{
	struct program *program;
	uint64_t thumb;

	(void)state;
	build(A32 " -O2 -s -shared a.c -o a.so",
	      "__attribute__((target(\"thumb\"))) int t(void) { return 1; }\n"
	      "__attribute__((target(\"arm\"))) int a(void) { return 2; }\n");
	program = open_as(CS_ETM_BINARY_FILE, "a.so");
	thumb = symbol_named(program, "t")->address;
	assert_int_equal(thumb & 1, 0);
	assert_int_equal(program__isa(program, thumb), CS_ETM_T32);
	assert_int_equal(program__isa(program, symbol_named(program, "a")->address), CS_ETM_A32);
	program__close(program);
}

static void other_builds_and_other_files_are_refused(void **state)
{
	struct cs_etm_binary binary = { .state = CS_ETM_BINARY_FOUND, .found_at = "1" };
	struct program *program;
	const uint8_t *id;

	(void)state;
	build(A64 " -shared -DN=1 -Wl,--build-id=none a.c -o 1 && " A64
		  " -shared -DN=2 -Wl,--build-id=0xabcdef01 a.c -o 2",
	      "int f(void) { return N; }");
	assert_int_equal(program__open_binary(&binary, "2", NULL, &program), -ESTALE);

	binary = (struct cs_etm_binary){ .build_id = { 0xab, 0xcd, 0xef, 1, 1 },
					 .build_id_size = 20 };
	assert_int_equal(program__open_binary(&binary, NULL, NULL, &program), -ENOENT);
	assert_int_equal(program__open_binary(&binary, "2", NULL, &program), -ESTALE);
	binary.build_id[4] = 0; /* as perf pads it */
	assert_int_equal(program__open_binary(&binary, "2", NULL, &program), 0);
	assert_int_equal(program__build_id(program, &id), 4);
	program__close(program);

	assert_int_equal(mkfifo("fifo", 0600), 0);
	assert_int_equal(program__open("fifo", NULL, &program), -ENOEXEC);
	assert_int_equal(program__open("a.c", NULL, &program), -ENOEXEC);
	assert_int_equal(program__open(".", NULL, &program), -EISDIR);
}

static int enter_directory(void **state)
{
	(void)state;
	unsetenv("DEBUGINFOD_URLS");
	return !mkdtemp(directory) || chdir(directory);
}

static int remove_directory(void **state)
{
	char command[64];

	(void)state;
	snprintf(command, sizeof(command), "rm -r %s", directory);
	return chdir("/") || system(command);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kernel_counts_from_its_anchor),
		cmocka_unit_test(module_counts_from_text_and_has_lines),
		cmocka_unit_test(kcore_takes_names_from_kallsyms),
		cmocka_unit_test(stubs_are_named_in_stripped_libraries),
		cmocka_unit_test(thumb_bit_gives_the_instruction_set),
		cmocka_unit_test(other_builds_and_other_files_are_refused),
	};

	return cmocka_run_group_tests(tests, enter_directory, remove_directory);
}
