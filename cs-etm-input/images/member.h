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

/* A vdso's note of its kernel's LINUX_VERSION_CODE. */
#define VERSION_NOTE_OWNER "Linux"
#define VERSION_NOTE_TYPE 0

/* Finds @name in the @size bytes of a ZIP archive or a kernel, and sets @size. NULL if absent. */
const uint8_t *find_member(const uint8_t *bytes, size_t *size, const char *name);

/* The vdso of this process; NULL if it has none. */
const uint8_t *own_vdso(size_t *size);

#endif
