// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/unit-defaults.h"

struct id_registers {
	uint32_t idr0, idr1, idr2, devarch;
};

/* Each is what a common core reads. */
static struct id_registers usual_registers(const struct cs_etm_unit_opts *unit)
{
	static const struct id_registers cortex_m3 = { 0x18541800, 0x4114f253, 0, 0 };
	static const struct id_registers cortex_a7 = { 0x344008f2, 0x410cf250, 0, 0 };
	static const struct id_registers cortex_a15 = { 0x34c01ac2, 0x411cf312, 0, 0 };
	static const struct id_registers cortex_m55 = { 0x280006e1, 0x4100f454, 0x4, 0 };
	static const struct id_registers cortex_a53 = { 0x28000ea1, 0x4100f403, 0x488, 0 };
	static const struct id_registers armv9 = { 0x2801cea1, 0x4100fff0, 0xd0001088, 0x47735a13 };
	bool microcontroller = unit->profile == CS_ETM_PROFILE_M;

	switch (unit->protocol) {
	case CS_ETM_PROTOCOL_ETM3:
		return microcontroller ? cortex_m3 : cortex_a7;
	case CS_ETM_PROTOCOL_PTM:
		return cortex_a15;
	case CS_ETM_PROTOCOL_ETM4:
		return microcontroller ? cortex_m55 : cortex_a53;
	default:
		return armv9;
	}
}

void unit_opts__set_defaults(struct cs_etm_unit_opts *unit)
{
	struct id_registers usual = usual_registers(unit);

	/* No unit's version register is 0. The others may be, so they stand if that one is given. */
	if (unit->idr1)
		return;
	unit->idr0 = unit->idr0 ?: usual.idr0;
	unit->idr1 = usual.idr1;
	unit->idr2 = unit->idr2 ?: usual.idr2;
	unit->devarch = unit->devarch ?: usual.devarch;
}
