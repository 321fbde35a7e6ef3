/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Conventions of libcs-etm.
 *
 * A function that can fail returns a negative errno. The library prints nothing and never exits.
 *
 * Structs grow only at their end. Those that the caller fills start with @size, to be set to
 * their sizeof; zero is the default of every other field. Those that the library fills are handed
 * out by pointer, one at a time. Enums may gain values.
 */
#ifndef CS_ETM_API_H
#define CS_ETM_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CS_ETM_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define CS_ETM_BEGIN_DECLS extern "C" {
#define CS_ETM_END_DECLS }
#else
#define CS_ETM_BEGIN_DECLS
#define CS_ETM_END_DECLS
#endif

#define CS_ETM_MAX_CPUS 4096
#define CS_ETM_MAX_BRANCHES 1024  /* in a sample's branch stack */
#define CS_ETM_MAX_CALLCHAIN 1024 /* in a sample's call chain */
#define CS_ETM_MAX_JOBS 256
#define CS_ETM_MAX_BUILD_ID 20

CS_ETM_BEGIN_DECLS

/* The library's version, such as "1.0.0". */
CS_ETM_API const char *cs_etm_version(void);

/* The version of the OpenCSD library in use. */
CS_ETM_API const char *cs_etm_opencsd_version(void);

CS_ETM_END_DECLS

#endif
