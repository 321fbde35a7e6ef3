// SPDX-License-Identifier: GPL-2.0
#include <cs-etm/jit.h>

#include "cs-etm-session/session.h"

const char *cs_etm_session__jit_function(struct cs_etm_session *session, uint32_t space,
					 uint64_t address, uint64_t *start, uint64_t *size)
{
	const struct machine *machine = &session->machine;
	const struct mapping *mapping = spaces__find(&machine->spaces, space, address, NULL);

	if (!mapping)
		return NULL;
	*start = mapping->start;
	*size = mapping->end - mapping->start;
	return jits__name(&machine->jits, mapping);
}
