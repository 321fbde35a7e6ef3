/* SPDX-License-Identifier: GPL-2.0 */
/* The registers of a trace unit that nobody described. */
#ifndef CS_ETM_DECODER_UNIT_DEFAULTS_H
#define CS_ETM_DECODER_UNIT_DEFAULTS_H

#include <cs-etm/machine.h>

/* Unless @unit has an idr1, its ID registers that are 0 become the usual ones of its kind. */
void unit_opts__set_defaults(struct cs_etm_unit_opts *unit);

#endif
