/* SPDX-License-Identifier: GPL-2.0 */
/* The arm64 Image that a boot loader starts: the kernel's memory from _text on, with no symbols. */
#ifndef CS_ETM_INPUT_KERNEL_BOOT_IMAGE_H
#define CS_ETM_INPUT_KERNEL_BOOT_IMAGE_H

#include "cs-etm-input/images/elf-file.h"
#include "cs-etm-input/kernel/kallsyms.h"

/*
 * Points @image at the Image in @file, or unpacks it into @unpacked, which the caller frees, if it is
 * wrapped in an EFI program. Returns 0, -ENOEXEC if there is none, or another negative errno.
 */
int boot_image__open(const struct file *file, struct blob *unpacked, struct blob *image);

/* Has no size if there is none. */
struct build_id boot_image__build_id(const struct blob *image);

/* Where @anchor lies, as far as the header tells. */
bool boot_image__find_anchor(const struct blob *image, const char *anchor, uint64_t *offset);

/* The address of the Image's first byte among @names. False if they are another kernel's. */
bool boot_image__find_start(const struct blob *image, const struct kallsyms *names,
			    uint64_t *address);

#endif
