// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/kernel-search.h"

#include <dirent.h>
#include <fts.h>
#include <unistd.h>

#include "cs-etm-input/images/elf-code.h"
#include "cs-etm-input/images/kcore.h"
#include "cs-etm-input/images/module.h"

/* Counting from the anchor undoes KASLR. In a stripped vmlinux, a section starts at each anchor. */
static int add_kernel(struct found_code *code, const struct elf_file *file, const char *anchor)
{
	const char *section = !strcmp(anchor, "_text") ? ".head.text" : ".text";
	GElf_Shdr header;
	uint64_t origin;

	if (elf_file__find_symbol(file, anchor, &origin))
		return elf_file__add_code(file, code, &origin);
	if ((!strcmp(anchor, "_text") || !strcmp(anchor, "_stext")) &&
	    elf_file__section(file, section, &header))
		return elf_file__add_code(file, code, &header.sh_addr);
	return -ENOEXEC;
}

int kernel_code__load(struct found_code *code, const struct file *file, const struct search *search)
{
	const struct cs_etm_binary *binary = search->binary;
	struct elf_file elf;
	int err = elf_file__begin(&elf, file->bytes, file->size);

	if (err)
		return err;
	err = elf_file__check_code(&elf, binary);
	if (!err && binary->kind == CS_ETM_BINARY_KERNEL)
		err = add_kernel(code, &elf,
				 binary->anchor && *binary->anchor ? binary->anchor : "_text");
	else if (!err && binary->kind == CS_ETM_BINARY_MODULE && elf.header.e_type == ET_REL)
		err = module__load(code, elf.elf, binary->address);
	elf_file__close(&elf);
	return err;
}

static void search__try_kcore(struct search *search, const char *path)
{
	struct cs_etm_finder *finder = search->finder;
	struct found_code code = {};
	int err;

	if (search__is_over(search) || !path || search->binary->guest)
		return;
	err = kcore__load(&code, search->binary, path, path == finder->recorded_kcore);
	if (!err && !finder->kernel_kcore && path != finder->recorded_kcore) {
		finder->kernel_kcore = strdup(path);
		err = finder->kernel_kcore ? 0 : -ENOMEM;
	}
	search__deliver(search, err, &code, path);
}

/* `perf buildid-cache --kcore` keeps a directory, named by its date, for each boot of a build. */
static void search__try_cached_kcores(struct search *search)
{
	char id[BUILD_ID_TEXT_SIZE], parent[PATH_MAX], path[PATH_MAX];
	struct dirent **entries;
	int nr;

	if (!search->finder->cache || !build_id__spell(search->id, search->id.size, id) ||
	    !format_path(parent, "%s/[kernel.kcore]/%s", search->finder->cache, id))
		return;
	nr = scandir(parent, &entries, NULL, alphasort);
	if (nr < 0)
		return;
	while (nr--) {
		if (entries[nr]->d_name[0] != '.' &&
		    format_path(path, "%s/%s/kcore", parent, entries[nr]->d_name))
			search__try_kcore(search, path);
		free(entries[nr]);
	}
	free((void *)entries);
}

void search__try_installed_kernels(struct search *search)
{
	static const struct {
		const char *before, *after; /* the release */
	} places[] = {
		{ "/boot/vmlinux-", "" },
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/usr/lib/debug/boot/vmlinux-", ".debug" },
	};
	const char *symfs = search->finder->symfs, *release = search->finder->release;

	for (size_t i = 0; release && i < ARRAY_SIZE(places); i++)
		search__try(search, EXPECTED, "%s%s%s%s", symfs, places[i].before, release,
			    places[i].after);
	search__try(search, EXPECTED, "%s/vmlinux", *symfs ? symfs : ".");
	search__try(search, EXPECTED, "%s/boot/vmlinux", symfs);
}

static void search__find_kernel(struct search *search)
{
	const struct cs_etm_finder *finder = search->finder;
	const struct cs_etm_binary *binary = search->binary;
	enum place place = binary->guest ? GUESSED : EXPECTED;

	search__try_kcore(search, finder->recorded_kcore);
	if (binary->guest && finder->guest_vmlinux)
		search__try(search, EXPECTED, "%s", finder->guest_vmlinux);
	if (finder->vmlinux) {
		search__try(search, place, "%s", finder->vmlinux);
		if (*finder->symfs)
			search__try(search, place, "%s/%s", finder->symfs, finder->vmlinux);
	}
	search__try_named(search);
	/* With nothing to check it by, no other kernel stands in for the one that was asked for. */
	if (!binary->build_id_size && (finder->vmlinux || binary->guest))
		return;
	search__try_cached_kcores(search);
	if (!search__is_over(search) && !*finder->symfs && is_running_kernel(binary))
		search__try_kcore(search, "/proc/kcore");
	search__try_cache(search);
	if (!binary->guest)
		search__try_installed_kernels(search);
}

static void search__try_installed_modules(struct search *search)
{
	const struct cs_etm_finder *finder = search->finder;
	char root[PATH_MAX], *roots[] = { root, NULL };
	const FTSENT *entry;
	FTS *tree;

	if (search__is_over(search) || !finder->release || search->binary->guest ||
	    !format_path(root, "%s/lib/modules/%s", finder->symfs, finder->release))
		return;
	tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	if (!tree)
		return;
	while (!search__is_over(search) && (entry = fts_read(tree)))
		if (is_module_path(entry->fts_name) &&
		    is_same_module(entry->fts_name, search->binary->path))
			search__try(search, EXPECTED, "%s", entry->fts_path);
	fts_close(tree);
}

static void search__find_module(struct search *search)
{
	search__try_kcore(search, search->finder->recorded_kcore);
	search__try_kcore(search, search->finder->kernel_kcore);
	if (search->binary->kind == CS_ETM_BINARY_KSYMBOL)
		return;
	search__try_named(search);
	search__try_cache(search);
	search__try_recorded_path(search);
	search__try_installed_modules(search);
}

static void search__find_dump(struct search *search)
{
	const char *name = search->binary->path, *mark = strrchr(name, DUMP_OFFSET_MARK[0]);
	struct found_code code = {};
	uint64_t offset = 0, size = 0;
	char path[PATH_MAX];
	int fd, err = -ENOENT;

	if (mark && !strncmp(mark, DUMP_OFFSET_MARK, strlen(DUMP_OFFSET_MARK)) &&
	    !strchr(mark, '/'))
		offset = strtoull(mark + strlen(DUMP_OFFSET_MARK), NULL, 16);
	else
		mark = name + strlen(name);
	if (!format_path(path, "%.*s", (int)(mark - name), name))
		return;
	fd = open_regular_file(path, &size);
	if (fd < 0)
		return;
	if (offset < size)
		err = blob__load_part(&code.memory, fd, offset, size - offset);
	err = err ?: found_code__add(&code, 0, code.memory.bytes, code.memory.size);
	close(fd);
	search__deliver(search, err, &code, path);
}

void search__find_kernel_code(struct search *search)
{
	const struct cs_etm_binary *binary = search->binary;

	if (binary->kind == CS_ETM_BINARY_KERNEL)
		search__find_kernel(search);
	else if (binary->kind == CS_ETM_BINARY_MODULE && binary->path[0] == '/' &&
		 !binary->build_id_size && !is_module_path(binary->path))
		search__find_dump(search);
	else
		search__find_module(search);
}
