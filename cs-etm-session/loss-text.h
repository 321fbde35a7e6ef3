/* SPDX-License-Identifier: GPL-2.0 */
/* The words for each cause of loss. */
#ifndef CS_ETM_SESSION_LOSS_TEXT_H
#define CS_ETM_SESSION_LOSS_TEXT_H

#include <cs-etm/report.h>

#define NR_LOSS_CAUSES (CS_ETM_LOSS_UNSUPPORTED + 1)

/* Sets the name and description of @loss from its cause. They are constants. */
void loss__describe(struct cs_etm_loss *loss);

#endif
