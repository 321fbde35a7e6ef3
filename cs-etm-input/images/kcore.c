// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/kcore.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "cs-etm-input/images/elf-code.h"
#include "cs-etm-input/images/module.h"

#define MAX_LINE 1024
#define MAX_CODE (128u << 20)

enum listing {
	NOT_LISTED,
	LISTED_ELSEWHERE,
	LISTED_HERE,
};

static FILE *open_beside(const char *kcore, const char *name)
{
	char path[PATH_MAX];
	uint64_t size;
	FILE *file;
	int fd;

	if (snprintf(path, sizeof(path), "%.*s%s", (int)(basename(kcore) - kcore), kcore, name) >=
	    (int)sizeof(path))
		return NULL;
	fd = open_regular_file(path, &size);
	if (fd < 0)
		return NULL;
	file = fdopen(fd, "r");
	if (!file)
		close(fd);
	return file;
}

/* A line of kallsyms is "ADDRESS TYPE NAME [MODULE]". */
static enum listing match_symbol(char *line, const struct cs_etm_binary *binary)
{
	const char *wanted = binary->kind == CS_ETM_BINARY_KERNEL ? binary->anchor : binary->path;
	char *name = strchr(line, ' ');

	if (!wanted || !name || !name[1] || name[2] != ' ')
		return NOT_LISTED;
	name += 3;
	name[strcspn(name, " \t\n")] = '\0';
	if (strcmp(name, wanted) != 0)
		return NOT_LISTED;
	return strtoull(line, NULL, 16) == binary->address ? LISTED_HERE : LISTED_ELSEWHERE;
}

/* A line of modules is "NAME SIZE USERS DEPENDANTS STATE ADDRESS [TAINTS]". */
static enum listing match_module(char *line, const struct cs_etm_binary *binary)
{
	const char *address = strstr(line, " 0x");

	line[strcspn(line, " ")] = '\0';
	if (!address || !is_same_module(line, binary->path))
		return NOT_LISTED;
	return strtoull(address + 1, NULL, 16) == binary->address ? LISTED_HERE : LISTED_ELSEWHERE;
}

static enum listing kcore__look_up(const char *kcore, const struct cs_etm_binary *binary)
{
	bool is_module = binary->kind == CS_ETM_BINARY_MODULE;
	enum listing best = NOT_LISTED;
	char line[MAX_LINE];
	FILE *file = open_beside(kcore, is_module ? "modules" : "kallsyms");

	if (!file)
		return NOT_LISTED;
	while (best != LISTED_HERE && fgets(line, sizeof(line), file))
		best = max_u64(best, (is_module ? match_module : match_symbol)(line, binary));
	fclose(file);
	return best;
}

/* Finds the segment that holds the most of @binary, cut down to that part. */
static bool find_segment(int fd, uint64_t file_size, const struct cs_etm_binary *binary,
			 GElf_Phdr *best)
{
	uint64_t end = binary->address + min_u64(min_u64(binary->size ?: MAX_CODE, MAX_CODE),
						 UINT64_MAX - binary->address);
	GElf_Phdr segment;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	*best = (GElf_Phdr){};
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		uint64_t from = max_u64(segment.p_vaddr, binary->address), held, lead, size;

		if (segment.p_type != PT_LOAD || segment.p_offset >= file_size || from >= end)
			continue;
		held = min_u64(segment.p_filesz, file_size - segment.p_offset);
		lead = from - segment.p_vaddr;
		size = lead < held ? min_u64(held - lead, end - from) : 0;
		if (size > best->p_filesz)
			*best = (GElf_Phdr){ .p_vaddr = from,
					     .p_offset = segment.p_offset + lead,
					     .p_filesz = size };
	}
	elf_end(elf);
	return best->p_filesz;
}

int kcore__load(struct found_code *code, const struct cs_etm_binary *binary, const char *path,
		bool vouched_for)
{
	bool trusted = vouched_for && binary->kind == CS_ETM_BINARY_KERNEL;
	uint64_t size = 0;
	int fd = open_regular_file(path, &size), err = -ENOENT;
	enum listing listing;
	GElf_Phdr part;

	if (fd < 0)
		return -ENOENT;
	listing = kcore__look_up(path, binary);
	if ((listing == LISTED_HERE || (listing == NOT_LISTED && trusted)) &&
	    find_segment(fd, size, binary, &part))
		err = blob__load_part(&code->memory, fd, part.p_offset, part.p_filesz) ?:
			      found_code__add(code, part.p_vaddr - binary->address,
					      code->memory.bytes, code->memory.size);
	close(fd);
	return err;
}

bool is_running_kernel(const struct cs_etm_binary *binary)
{
	struct blob notes;
	bool running = binary->build_id_size && !blob__load(&notes, "/sys/kernel/notes");

	if (running) {
		running = notes_hold_build_id(notes.bytes, notes.size, binary);
		blob__free(&notes);
	}
	return running;
}
