// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/kernel/kcore.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "cs-etm-input/images/elf-code.h"
#include "cs-etm-input/images/module.h"
#include "cs-etm-input/kernel/files.h"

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

static enum listing look_up_symbol(struct kallsyms *list, const struct cs_etm_binary *binary)
{
	uint64_t address;

	if (!list)
		return NOT_LISTED;
	if (binary->kind == CS_ETM_BINARY_KERNEL) {
		if (!binary->anchor || !kallsyms__find(list, binary->anchor, &address))
			return NOT_LISTED;
		return address == binary->address ? LISTED_HERE : LISTED_ELSEWHERE;
	}
	if (kallsyms__parse(list))
		return NOT_LISTED;
	for (size_t i = kernel_symbols__from(&list->others, binary->address);
	     i < list->others.nr && list->others.items[i].address == binary->address; i++)
		if (!strcmp(list->others.items[i].name, binary->path))
			return LISTED_HERE;
	return NOT_LISTED;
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

static enum listing look_up_module(const char *kcore, const struct cs_etm_binary *binary)
{
	enum listing best = NOT_LISTED;
	char line[MAX_LINE];
	FILE *file = open_beside(kcore, "modules");

	if (!file)
		return NOT_LISTED;
	while (best != LISTED_HERE && fgets(line, sizeof(line), file))
		best = max_u64(best, match_module(line, binary));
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

	/* Not through the loader: /proc/kcore cannot be mapped, and is terabytes long. */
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

int kcore__load(struct found_code *code, struct cs_etm_loader *loader,
		const struct cs_etm_binary *binary, const char *path, bool vouched_for)
{
	bool trusted = vouched_for && binary->kind == CS_ETM_BINARY_KERNEL;
	uint64_t size = 0;
	int fd = open_regular_file(path, &size), err = -ENOENT;
	enum listing listing;
	GElf_Phdr part;

	if (fd < 0)
		return -ENOENT;
	listing = binary->kind == CS_ETM_BINARY_MODULE ?
			  look_up_module(path, binary) :
			  look_up_symbol(loader__kallsyms_beside(loader, path), binary);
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
