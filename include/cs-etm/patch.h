/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For a host that supplies an arm64 kernel or its modules from their files. The code that ran is not
 * quite theirs: the host says where it may differ, and the session learns from the trace how it did.
 */
#ifndef CS_ETM_PATCH_H
#define CS_ETM_PATCH_H

#include <cs-etm/binary.h>

enum cs_etm_patch_kind {
	CS_ETM_PATCH_ALTERNATIVE, /* its condition never changes */
	CS_ETM_PATCH_STATIC_KEY,  /* its condition may change at any time */
	CS_ETM_PATCH_FTRACE,	  /* likewise; its second form ends with a call */
};

/* Code that has one of two forms. Those of one kind and @condition all have the same at a time. */
struct cs_etm_patch {
	uint64_t offset;
	uint64_t condition;
	/* For a false and a true condition. They last as long as the session; NULL if unknown. */
	const void *forms[2];
	uint16_t size;
	uint8_t kind; /* enum cs_etm_patch_kind */
	/* The form that is shown if the trace fits both, and both lead to the same calls. */
	uint8_t usual;
	bool is_trusted; /* it is shown even if they do not, which otherwise leaves a gap */
};

CS_ETM_BEGIN_DECLS

/* Lays @patch over the image's code. One that overlaps another that starts no later is dropped. */
CS_ETM_API int cs_etm_image__add_patch(struct cs_etm_image *image,
				       const struct cs_etm_patch *patch);

/* The kernel may also run these bytes at an address that no record names, as KPTI has it. */
CS_ETM_API int cs_etm_image__set_trampoline(struct cs_etm_image *image, uint64_t offset,
					    uint64_t size);

/* The session's binaries, which a module may call into. NULL past the last. */
CS_ETM_API const struct cs_etm_binary *cs_etm_image__peer(const struct cs_etm_image *image,
							  size_t index);

CS_ETM_END_DECLS

#endif
