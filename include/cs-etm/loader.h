/* SPDX-License-Identifier: GPL-2.0 */
/* Holds the files whose code is in use. A host that finds them by its own rules loads them here. */
#ifndef CS_ETM_LOADER_H
#define CS_ETM_LOADER_H

#include <cs-etm/binary.h>

struct cs_etm_loader;

CS_ETM_BEGIN_DECLS

CS_ETM_API int cs_etm_loader__new(struct cs_etm_loader **loader);

/* Frees all the code that it supplied, so delete the sessions first. @loader may be NULL. */
CS_ETM_API void cs_etm_loader__delete(struct cs_etm_loader *loader);

/*
 * Fills @image from @path, which is an ELF program, a vmlinux, a module (compressed or not), or a
 * file named kcore with its kallsyms and modules beside it. Returns 0; -ESTALE if it is another
 * build, which @image then names; -ENODATA if it is cut short; or -ENOENT if it is absent or holds
 * none of @binary's code. After any of those errors, another path may be tried.
 */
CS_ETM_API int cs_etm_loader__load(struct cs_etm_loader *loader, const struct cs_etm_binary *binary,
				   const char *path, struct cs_etm_image *image);

/*
 * Call this before trusting a result. Returns -ESTALE if a file was rewritten or cut while its code
 * was in use, or the error for which one could not be opened for want of descriptors or memory; and
 * sets @path to that file. Otherwise returns 0. It is safe in a handler of SIGBUS, which a cut raises.
 */
CS_ETM_API int cs_etm_loader__failure(const struct cs_etm_loader *loader, const char **path);

CS_ETM_END_DECLS

#endif
