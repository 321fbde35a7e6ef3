/* SPDX-License-Identifier: GPL-2.0 */
/* The registers that describe a trace unit, by name. */
#ifndef CS_ETM_INPUT_CAPTURE_REGISTERS_H
#define CS_ETM_INPUT_CAPTURE_REGISTERS_H

#include <cs-etm/machine.h>

#include "cs-etm-input/recording.h"

#define REGISTER_FIELD(name) offsetof(struct cs_etm_unit_opts, name)

struct unit_register {
	const char *name;  /* as Arm's manuals have it; NULL ends a list */
	const char *sysfs; /* its file in the directory that Linux has for the unit */
	size_t field;	   /* REGISTER_FIELD() */
	bool optional;	   /* a description may leave it out */
};

static inline bool protocol__is_etm4(enum cs_etm_protocol protocol)
{
	return protocol == CS_ETM_PROTOCOL_ETM4 || protocol == CS_ETM_PROTOCOL_ETE;
}

/* As --protocol spells it. */
const char *protocol__name(enum cs_etm_protocol protocol);

const struct unit_register *protocol__registers(enum cs_etm_protocol protocol);

/* Letter case does not matter. NULL if decoding @protocol needs no such register. */
const struct unit_register *protocol__find_register(enum cs_etm_protocol protocol,
						    const char *name);

static inline uint32_t *unit_opts__field(struct cs_etm_unit_opts *unit, size_t field)
{
	return (uint32_t *)((char *)unit + field);
}

/* Fills @unit from a sysfs @directory or a copy of it. Its CPU is -1 if that does not say. */
int unit_opts__read_sysfs(struct cs_etm_unit_opts *unit, const char *directory,
			  struct cs_etm_recording *recording);

#endif
