/* SPDX-License-Identifier: GPL-2.0 */
/* The programs that a recording names, and how a host supplies their code. */
#ifndef CS_ETM_BINARY_H
#define CS_ETM_BINARY_H

#include <cs-etm/api.h>

/* The kind says what an offset into the binary counts from. */
enum cs_etm_binary_kind {
	CS_ETM_BINARY_FILE,    /* the file's start: programs, libraries, the vdso, JIT images */
	CS_ETM_BINARY_KERNEL,  /* the symbol named by @anchor */
	CS_ETM_BINARY_MODULE,  /* the start of .text; of the mapping, if @path is no ELF module */
	CS_ETM_BINARY_KSYMBOL, /* the start of the code that the kernel made at run time */
};

enum cs_etm_binary_state {
	CS_ETM_BINARY_UNUSED, /* no decoded trace entered it */
	CS_ETM_BINARY_FOUND,
	CS_ETM_BINARY_MISSING,
	CS_ETM_BINARY_WRONG_BUILD_ID,
};

/* What says that the file which was found is the one that ran. */
enum cs_etm_binary_check {
	CS_ETM_CHECK_PASSED, /* its build ID, or its inode and age, or the host */
	CS_ETM_CHECK_NONE,
	CS_ETM_CHECK_NEWER, /* nothing, and it is newer than the recording */
};

/* One build of one program, however often it was mapped. It lives as long as its session. */
struct cs_etm_binary {
	uint32_t index; /* counts from 0 in its session */
	enum cs_etm_binary_kind kind;
	enum cs_etm_binary_state state;
	int32_t pid;	      /* the first process that mapped it; -1 for the kernel's */
	const char *path;     /* as recorded; "[kernel.kallsyms]" for the kernel */
	const char *anchor;   /* KERNEL: such as "_text" */
	const char *found_at; /* the file that was read, a wrong build or a cut copy; or NULL */
	uint64_t address;     /* all but FILE: where offset 0 was in the traced machine's memory */
	uint64_t size;	      /* all but FILE: the bytes mapped from there */
	uint64_t lost_bytes;  /* of trace that could not be decoded for want of it */
	bool guest;
	uint8_t build_id_size; /* 0 if the recording gives none */
	uint8_t build_id[CS_ETM_MAX_BUILD_ID];
	bool anonymous; /* memory that no file holds; its offsets are addresses */
	/* Of the file that was mapped. Zeros if the recording gives a build ID instead, or nothing. */
	uint64_t device, inode, generation;
	enum cs_etm_binary_check check;
	/* MISSING: why @found_at could not be used, as an errno; ENODATA if it is cut short. */
	int32_t error;
};

/* Collects a binary's code. */
struct cs_etm_image;

/*
 * Supplies the code of @binary with cs_etm_image__add(). Returns 0, -ESTALE if only another build
 * was found, -ENOENT, or why the file could not be read. Called at most once a binary, and only on
 * the session's own thread.
 */
typedef int (*cs_etm_open_image_fn)(void *context, const struct cs_etm_binary *binary,
				    struct cs_etm_image *image);

CS_ETM_BEGIN_DECLS

/* The binary holds @bytes at @offset. They must stay valid until the session is deleted. */
CS_ETM_API int cs_etm_image__add(struct cs_etm_image *image, uint64_t offset, const void *bytes,
				 size_t size);

/* Names the file that was read, or that was another build or cut short. @path is copied. */
CS_ETM_API int cs_etm_image__set_path(struct cs_etm_image *image, const char *path);

/* Says that nothing vouches for that file. Without this call, the host does. */
CS_ETM_API void cs_etm_image__set_check(struct cs_etm_image *image, enum cs_etm_binary_check check);

CS_ETM_END_DECLS

#endif
