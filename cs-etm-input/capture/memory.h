/* SPDX-License-Identifier: GPL-2.0 */
/* The memory of a machine that no perf recorded: one address space, made of parts of files. */
#ifndef CS_ETM_INPUT_CAPTURE_MEMORY_H
#define CS_ETM_INPUT_CAPTURE_MEMORY_H

#include <cs-etm/machine.h>

#include "cs-etm-input/images/loader.h"
#include "cs-etm-input/recording.h"

struct memory_file {
	char *path; /* absolute, so that it holds in an injected file too */
	int error;  /* why it could not be read, or 0 */
	const uint8_t *bytes;
	uint64_t size;
	uint8_t *as_dumped; /* a copy of @bytes with what a dump has in their place; or NULL */
	bool is_elf;
	uint8_t build_id_size, build_id[CS_ETM_MAX_BUILD_ID];
};

struct region {
	uint64_t address, length;
	struct memory_file *file;
	uint64_t offset; /* in the file */
	bool is_dump;
	/* If set, the session is to map the whole kernel or module that lies at @base. */
	enum cs_etm_binary_kind kind;
	uint64_t base;
};

/* It is empty if it is zeroed but for its loader and its recording. */
struct memory {
	struct cs_etm_loader *loader;
	struct key_map files;	      /* by path */
	ARRAY(struct region) regions; /* a later one lies over an earlier one */
	const char *vmlinux;	      /* the path of the image that is a Linux kernel, or NULL */
	enum cs_etm_profile profile;  /* of the core that the images were built for */
	struct cs_etm_recording *recording; /* whose finder lays out the kernel and its modules */
};

/* Reads the file at @path, once. Its @error says if that failed. NULL if memory ran out. */
struct memory_file *memory__file(struct memory *memory, const char *path);

/*
 * Maps the regions in @session, whose open_image must be memory__open_image(). With @plain, the
 * kernel is a file like any other, and no finder is needed.
 */
int memory__map(const struct memory *memory, struct cs_etm_session *session, bool plain);

/* A cs_etm_open_image_fn, whose context is the memory. */
int memory__open_image(void *context, const struct cs_etm_binary *binary,
		       struct cs_etm_image *image);

void memory__free(struct memory *memory);

#endif
