// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <cs-etm/api.h>

#include "cs-etm-tool/symbols/elf-file.h"

#define MAX_UNPACKED BIT(30)

static int unpack_zstd(ZSTD_DCtx *context, int from, int to)
{
	uint8_t packed[4096], unpacked[32768];
	uint64_t total = 0;
	ssize_t size;

	while ((size = read(from, packed, sizeof(packed))) > 0) {
		ZSTD_inBuffer in = { .src = packed, .size = size };
		ZSTD_outBuffer out = { .dst = unpacked, .size = sizeof(unpacked) };

		do {
			out.pos = 0;
			if (ZSTD_isError(ZSTD_decompressStream(context, &out, &in)) ||
			    (total += out.pos) > MAX_UNPACKED)
				return -ENOEXEC;
			if (write(to, unpacked, out.pos) != (ssize_t)out.pos)
				return -ENOMEM;
		} while (in.pos < in.size || out.pos == out.size);
	}
	return size ? -errno : 0;
}

/* Distributions pack modules with zstd, which not every build of libdw can undo. */
static int elf_file__unpack(struct elf_file *file)
{
	ZSTD_DCtx *context;
	uint8_t magic[4];
	int copy, err;

	if (pread(file->fd, magic, sizeof(magic), 0) != sizeof(magic) ||
	    load_le32(magic) != ZSTD_MAGICNUMBER)
		return 0;
	copy = memfd_create("unpacked", MFD_CLOEXEC);
	if (copy < 0)
		return -errno;
	context = ZSTD_createDCtx();
	err = context ? unpack_zstd(context, file->fd, copy) : -ENOMEM;
	ZSTD_freeDCtx(context);
	close(file->fd);
	file->fd = copy;
	return err;
}

static int elf_file__begin(struct elf_file *file)
{
	struct stat status;
	const void *id;
	ssize_t id_size;
	int err;

	if (fstat(file->fd, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -ENOEXEC;
	err = elf_file__unpack(file);
	if (err)
		return err;
	elf_version(EV_CURRENT);
	file->elf = dwelf_elf_begin(file->fd);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return -ENOEXEC;
	id_size = dwelf_elf_gnu_build_id(file->elf, &id);
	if (id_size > 0)
		file->build_id = (struct build_id){ id, id_size };
	return 0;
}

int elf_file__open(struct elf_file *file, const char *path)
{
	/* Recordings can name anything, and opening a FIFO must not wait. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	int err;

	if (fd < 0)
		return -errno;
	*file = (struct elf_file){ .fd = fd, .path = strdup(path) };
	if (!file->path) {
		close(fd);
		return -ENOMEM;
	}
	err = elf_file__begin(file);
	if (err)
		elf_file__close(file);
	return err;
}

void elf_file__close(struct elf_file *file)
{
	if (!file->path)
		return;
	elf_end(file->elf);
	close(file->fd);
	free(file->path);
	*file = (struct elf_file){};
}

int elf_file__descriptor(const struct elf_file *file)
{
	return fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
}

Elf_Scn *elf_file__next(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
	do
		section = elf_nextscn(file->elf, section);
	while (section && !gelf_getshdr(section, header));
	return section;
}

const char *elf_file__section_name(const struct elf_file *file, const GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names))
		return "";
	return elf_strptr(file->elf, names, header->sh_name) ?: "";
}

Elf_Scn *elf_file__section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_file__next(file, section, header));)
		if (header->sh_type != SHT_NOBITS &&
		    !strcmp(elf_file__section_name(file, header), name))
			return section;
	return NULL;
}

const uint8_t *elf_file__bytes(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	Elf_Data *data;

	if (!size || offset > INT64_MAX || size > SIZE_MAX)
		return NULL;
	data = elf_getdata_rawchunk(file->elf, (int64_t)offset, size, ELF_T_BYTE);
	return data ? data->d_buf : NULL;
}

bool elf_file__has_code(const struct elf_file *file)
{
	bool emptied = false;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_file__next(file, section, &header));) {
		if (!section_is_code(&header) || !header.sh_size)
			continue;
		if (header.sh_type != SHT_NOBITS)
			return true;
		emptied = true;
	}
	return file->elf && !emptied;
}

bool elf_file__has_symtab(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_file__section(file, ".symtab", &header);
}

Elf_Scn *elf_file__lines(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_file__section(file, ".debug_line", &header) ?:
		       elf_file__section(file, ".zdebug_line", &header);
}

bool elf_file__has_lines(const struct elf_file *file)
{
	return elf_file__lines(file);
}

/* perf cuts long IDs to 20 bytes, and its older versions pad short ones with zeros. */
bool build_id__differs(struct build_id a, struct build_id b)
{
	if (!a.size || !b.size)
		return false;
	for (size_t i = 0; i < CS_ETM_MAX_BUILD_ID; i++)
		if ((i < a.size ? a.bytes[i] : 0) != (i < b.size ? b.bytes[i] : 0))
			return true;
	return false;
}
