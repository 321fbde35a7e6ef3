/* SPDX-License-Identifier: GPL-2.0 */
/* What a process's mapping stands for: a file, a library in an APK, a jitdump, or plain memory. */
#ifndef CS_ETM_SESSION_MACHINE_USER_CODE_H
#define CS_ETM_SESSION_MACHINE_USER_CODE_H

#include "cs-etm-session/machine/machine.h"

/* Returns as spaces__map() does. */
int user_code__map(struct machine *machine, struct history *process, uint64_t time, uint64_t start,
		   uint64_t size, uint64_t offset, const struct cs_etm_binary *like);

#endif
