/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Binaries that are no files of their own. As in simpleperf, a path names one by the file that
 * holds it: "base.apk!/lib/arm64-v8a/libapp.so", or "vmlinux!/[vdso]".
 */
#ifndef CS_ETM_INPUT_IMAGES_MEMBER_H
#define CS_ETM_INPUT_IMAGES_MEMBER_H

#include "cs-etm-base/zip.h"

#define VDSO "[vdso]"
#define OWN_VDSO "[this machine's vdso]"

/* Finds @name in the @size bytes of a ZIP archive or a kernel, and sets @size. NULL if absent. */
const uint8_t *find_member(const uint8_t *bytes, size_t *size, const char *name);

/* The LINUX_VERSION_CODE of the kernel that a vdso belongs to; 0 if it does not say. */
uint32_t vdso_version(const uint8_t *bytes, size_t size);

/* The vdso of this process; NULL if it has none. */
const uint8_t *own_vdso(size_t *size);

#endif
