/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's memory, which holds its code as patched. A kcore directory has the files kcore,
 * kallsyms and modules: it is /proc, or perf's copy of those three.
 */
#ifndef CS_ETM_INPUT_KERNEL_KCORE_H
#define CS_ETM_INPUT_KERNEL_KCORE_H

#include <cs-etm/binary.h>

#include "cs-etm-input/images/code.h"
#include "cs-etm-input/images/loader.h"

/*
 * Fills @code from the kcore at @path, if the kernel had @binary at its recorded address when that
 * was made. One that is @vouched_for need not prove it of the kernel itself. Returns 0 or an error;
 * the caller frees @code either way.
 */
int kcore__load(struct found_code *code, struct cs_etm_loader *loader,
		const struct cs_etm_binary *binary, const char *path, bool vouched_for);

/* Whether the kernel that runs here has the build ID of @binary. */
bool is_running_kernel(const struct cs_etm_binary *binary);

#endif
