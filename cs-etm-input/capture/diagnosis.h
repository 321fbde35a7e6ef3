/* SPDX-License-Identifier: GPL-2.0 */
/* Says why a raw buffer does not fit its settings or its images. */
#ifndef CS_ETM_INPUT_CAPTURE_DIAGNOSIS_H
#define CS_ETM_INPUT_CAPTURE_DIAGNOSIS_H

#include "cs-etm-input/capture/guess.h"

/* Fails, with the likely cause, if decoding as @guess says would give nonsense. May warn. */
int guess__check(const struct guess *guess, const struct givens *givens);

#endif
