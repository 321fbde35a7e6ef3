// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/loader.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cs-etm-base/write-all.h"
#include "cs-etm-input/images/member.h"

/* Linux allows a process 65,530 mappings. Past this many, files of modest size are copied. */
#define MAX_MAPPED_FILES 40000

int cs_etm_loader__new(struct cs_etm_loader **loader)
{
	*loader = calloc(1, sizeof(**loader));
	return *loader ? 0 : -ENOMEM;
}

void cs_etm_loader__delete(struct cs_etm_loader *loader)
{
	if (!loader)
		return;
	if (loader->kernel)
		loader->delete_kernel(loader->kernel);
	for (struct file *file = loader->newest, *older; file; file = older) {
		older = file->older;
		blob__free(&file->memory);
		free(file);
	}
	array_for_each(blob, &loader->made)
		blob__free(blob);
	array__free(&loader->made);
	key_map__free(&loader->by_path, NULL);
	free(loader->failed_path);
	free(loader);
}

static struct file_stamp stamp_of(const struct stat *status)
{
	return (struct file_stamp){ status->st_dev, status->st_ino, status->st_size,
				    status->st_mtim };
}

static bool file__is_unchanged(const struct file *file, const struct stat *status)
{
	return file__is(file, status) && file->stamp.size == (uint64_t)status->st_size &&
	       file->stamp.modified.tv_sec == status->st_mtim.tv_sec &&
	       file->stamp.modified.tv_nsec == status->st_mtim.tv_nsec;
}

/* A file that was renamed over or deleted does no harm: its mapping keeps the old bytes. */
static bool file__was_rewritten(const struct file *file)
{
	struct stat status;

	if (!file->watched || stat(file->path, &status) || !file__is(file, &status))
		return false;
	return file->grows ? (uint64_t)status.st_size < file->stamp.size :
			     !file__is_unchanged(file, &status);
}

int cs_etm_loader__failure(const struct cs_etm_loader *loader, const char **path)
{
	for (const struct file *file = loader->newest; file; file = file->older)
		if (file__was_rewritten(file)) {
			*path = file->path;
			return -ESTALE;
		}
	*path = loader->failed_path ?: "";
	return loader->failure;
}

/* Keeps the first error that is this machine's fault, and that another run might not meet. */
static int loader__check_error(struct cs_etm_loader *loader, int err, const char *path)
{
	if (!loader->failure &&
	    (err == -EMFILE || err == -ENFILE || err == -ENOMEM || err == -EIO)) {
		loader->failure = err;
		loader->failed_path = strdup(path);
	}
	return err;
}

bool loader__has_read(const struct cs_etm_loader *loader, const struct stat *status)
{
	for (const struct file *file = loader->newest; file; file = file->older)
		if (file__is(file, status))
			return true;
	return false;
}

struct file *loader__find(const struct cs_etm_loader *loader, const char *path)
{
	const struct key_entry *entry = key_map__find_string(&loader->by_path, path);

	return entry ? entry->pointer : NULL;
}

/* Adds a copy of @like, and takes its memory. NULL: no memory. */
static struct file *loader__add(struct cs_etm_loader *loader, const char *path, struct file *like)
{
	size_t size = strlen(path) + 1;
	struct key_entry *entry = key_map__insert_string(&loader->by_path, path);
	struct file *file = entry ? malloc(sizeof(*file) + size) : NULL;

	if (!file) {
		blob__free(&like->memory);
		return NULL;
	}
	*file = *like;
	memcpy(file->path, path, size);
	file->older = loader->newest;
	loader->nr_mapped += file->memory.mapped;
	entry->pointer = loader->newest = file;
	return file;
}

int loader__note(struct cs_etm_loader *loader, const char *path)
{
	struct stat status;
	struct file noted;

	if (loader__find(loader, path) || stat(path, &status))
		return 0;
	/* The files of /proc change all the time, and cannot be mapped. */
	noted = (struct file){ .stamp = stamp_of(&status), .watched = status.st_blocks };
	return loader__add(loader, path, &noted) ? 0 : -ENOMEM;
}

static int file__load(struct file *file, const char *path, bool may_map)
{
	uint64_t size;
	int fd = open_regular_file(path, &size), err;
	const uint8_t *packed;
	struct stat status;
	long generation = 0;

	if (fd < 0)
		return fd;
	if (fstat(fd, &status))
		err = -errno;
	else if (may_map || (uint64_t)status.st_size > BLOB_MAX_READ)
		err = blob__load_part(&file->memory, fd, 0, status.st_size);
	else
		err = blob__read(&file->memory, fd, 0, status.st_size);
	ioctl(fd, FS_IOC_GETVERSION, &generation);
	close(fd);
	if (err)
		return err;

	/* What does not unpack stays as it is: raw code may start like packed data. */
	packed = file->memory.bytes;
	if (blob__unpack(&file->memory) == -ENOMEM) {
		blob__free(&file->memory);
		return -ENOMEM;
	}
	file->bytes = file->memory.bytes;
	file->size = file->memory.size;
	file->stamp = stamp_of(&status);
	file->generation = generation;
	file->watched = file->memory.mapped;
	file->unpacked = file->bytes != packed;
	return 0;
}

static int loader__open_whole(struct cs_etm_loader *loader, const char *path, struct file **file)
{
	struct file loaded = {};
	struct stat status;
	int err;

	if (stat(path, &status))
		return -errno;
	*file = loader__find(loader, path);
	if (*file && (*file)->bytes && file__is_unchanged(*file, &status))
		return 0;
	err = file__load(&loaded, path, loader->nr_mapped < MAX_MAPPED_FILES);
	if (err)
		return err;
	*file = loader__add(loader, path, &loaded);
	return *file ? 0 : -ENOMEM;
}

static int loader__open_member(struct cs_etm_loader *loader, const char *path, struct file **file)
{
	const char *mark = strstr(path, MEMBER_MARK);
	struct file member = {}, *whole = NULL;
	char *whole_path;
	int err;

	if (!strcmp(path, OWN_VDSO)) {
		member.bytes = own_vdso(&member.size);
	} else if (mark) {
		whole_path = strndup(path, mark - path);
		err = whole_path ? loader__open_whole(loader, whole_path, &whole) : -ENOMEM;
		free(whole_path);
		if (err || !whole)
			return err ?: -ENOENT;
		member.size = whole->size;
		member.bytes = find_member(whole->bytes, &member.size, mark + strlen(MEMBER_MARK));
		member.stamp.modified = whole->stamp.modified;
	}
	if (!member.bytes)
		return -ENOENT;
	*file = loader__add(loader, path, &member);
	return *file ? 0 : -ENOMEM;
}

int loader__open(struct cs_etm_loader *loader, const char *path, struct file **file)
{
	int err = loader__open_whole(loader, path, file);

	if (err == -ENOENT)
		err = loader__open_member(loader, path, file);
	return loader__check_error(loader, err, path);
}

int loader__reopen(struct cs_etm_loader *loader, const char *path, struct file **file)
{
	*file = loader__find(loader, path);
	return *file && (*file)->decoded ? 0 : loader__open(loader, path, file);
}

static int file__copy_to_descriptor(const struct file *file)
{
	int fd = memfd_create("copy", MFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (write_all(fd, file->bytes, file->size)) {
		close(fd);
		return -ENOMEM;
	}
	return fd;
}

int loader__descriptor(struct cs_etm_loader *loader, struct file *file)
{
	struct stat status;
	uint64_t size;
	int fd;

	if (!file->unpacked && !stat(file->path, &status) && file__is_unchanged(file, &status)) {
		file->watched = true;
		fd = open_regular_file(file->path, &size);
	} else {
		fd = file__copy_to_descriptor(file);
	}
	return loader__check_error(loader, fd, file->path) < 0 ? -1 : fd;
}
