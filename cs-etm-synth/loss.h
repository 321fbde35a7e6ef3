/* SPDX-License-Identifier: GPL-2.0 */
/* What a loss means for the threads' call stacks. */
#ifndef CS_ETM_SYNTH_LOSS_H
#define CS_ETM_SYNTH_LOSS_H

#include <cs-etm/sample.h>

/* Whether a loss of this cause may hide any execution, of any thread. */
static inline bool loss__hides_calls(enum cs_etm_loss_cause cause)
{
	/* With these the trace is whole, and decoding resumes once control is back in known code. */
	switch (cause) {
	case CS_ETM_LOSS_MISSING_BINARY:
	case CS_ETM_LOSS_WRONG_BUILD_ID:
	case CS_ETM_LOSS_UNREADABLE_BINARY:
	case CS_ETM_LOSS_UNMAPPED:
	case CS_ETM_LOSS_GUEST:
	case CS_ETM_LOSS_ANONYMOUS_CODE:
	case CS_ETM_LOSS_REPLACED_CODE:
	case CS_ETM_LOSS_PATCHED_CODE:
		return false;
	default:
		return true;
	}
}

#endif
