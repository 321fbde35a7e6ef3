/* SPDX-License-Identifier: GPL-2.0 */
/* The binaries that a recording names, and their code once the host has supplied it. */
#ifndef CS_ETM_SESSION_MACHINE_BINARIES_H
#define CS_ETM_SESSION_MACHINE_BINARIES_H

#include <stdatomic.h>

#include <cs-etm/binary.h>

#include "cs-etm-base/array.h"
#include "cs-etm-base/jitdump.h"
#include "cs-etm-base/map.h"
#include "cs-etm-decoder/code.h"
#include "cs-etm-synth/calls/functions.h"

/* Its spans count in offsets, not in addresses. */
struct cs_etm_image {
	ARRAY(struct code_span) spans;
	char *path;
	enum cs_etm_binary_check check;
	const struct binaries *peers;
	struct sites *sites; /* NULL unless the kernel patches it */
};

struct binary {
	struct cs_etm_binary info;
	struct cs_etm_image image;
	struct cs_etm_function_list *functions; /* if the session lists them */
	atomic_bool opened; /* once it is, any thread may read the image and the state */
};

struct binaries {
	ARRAY(struct binary *) all;
	struct key_map by_identity, build_ids;
	cs_etm_open_image_fn open_image;
	void *context;
	cs_etm_list_functions_fn list_functions; /* may be NULL */
	void *functions_context;
	struct cs_etm_function_list *unmapped; /* with it, the empty list of code in no binary */
};

int binaries__add_build_id(struct binaries *binaries, const char *path, const uint8_t *id,
			   size_t size);

/* The binary that @like describes, made if it is new. NULL if memory ran out. */
struct binary *binaries__intern(struct binaries *binaries, const struct cs_etm_binary *like);

/* Asks the host for the code, unless that was done. Only for the session's own thread. */
void binaries__open(const struct binaries *binaries, struct binary *binary);

/* The bytes of an opened binary around @offset. Returns as code_source.find does. */
int binary__find(const struct binary *binary, uint64_t offset, struct code_span *span);

/* The cause that trace is lost to, for a binary whose state is MISSING. */
static inline enum cs_etm_loss_cause missing_binary__loss(const struct cs_etm_binary *binary)
{
	if (binary->anonymous || (!binary->error && is_jitdump_path(binary->path)))
		return CS_ETM_LOSS_ANONYMOUS_CODE;
	return binary->error && binary->error != ENODATA ? CS_ETM_LOSS_UNREADABLE_BINARY :
							   CS_ETM_LOSS_MISSING_BINARY;
}

void binaries__free(struct binaries *binaries);

#endif
