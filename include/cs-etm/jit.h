/* SPDX-License-Identifier: GPL-2.0 */
/* Code that a JIT made. Its binary is the jitdump, and its offsets are those in that file. */
#ifndef CS_ETM_JIT_H
#define CS_ETM_JIT_H

#include <cs-etm/session.h>

CS_ETM_BEGIN_DECLS

/*
 * The name that the runtime gave the code at @address in @space, which lives as long as the
 * session; or NULL if no jitdump holds that code. Sets the @start and @size of all that it names.
 */
CS_ETM_API const char *cs_etm_session__jit_function(struct cs_etm_session *session, uint32_t space,
						    uint64_t address, uint64_t *start,
						    uint64_t *size);

CS_ETM_END_DECLS

#endif
