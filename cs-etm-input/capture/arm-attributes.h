/* SPDX-License-Identifier: GPL-2.0 */
/* The .ARM.attributes section, in which a compiler says what core it built 32-bit code for. */
#ifndef CS_ETM_INPUT_CAPTURE_ARM_ATTRIBUTES_H
#define CS_ETM_INPUT_CAPTURE_ARM_ATTRIBUTES_H

#include <cs-etm/report.h>

/* The application profile, unless the section names another. */
enum cs_etm_profile arm_attributes__profile(const uint8_t *bytes, size_t size);

#endif
