// SPDX-License-Identifier: GPL-2.0
/* Packet dumps of any bytes, framed or not, for every protocol. */
#include "cs-etm-decoder/dump.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/machine.h"

static int on_line(void *context, const struct cs_etm_dump_line *line)
{
	(void)context;
	REQUIRE(!strncmp(line->text, "Idx:", 4) || !strncmp(line->text, "ID:", 3));
	REQUIRE(!strchr(line->text, '\n'));
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint8_t sync[12] = { [11] = 0x80 };
	struct cs_etm_dump_opts opts = { .on_line = on_line };
	struct dump_source source = { .offset = UINT32_MAX - 31 };
	struct cs_etm_unit unit;
	struct dump *dump;

	if (size < 2)
		return 0;
	unit = unit_with(load_le16(data));
	source.framing = data[1] >> 6;
	source.units[0x10] = &unit;
	source.units[0x11] = source.framing == FRAMING_NONE ? NULL : &unit;
	REQUIRE(!dump__new(&source, &opts, &dump));
	REQUIRE(!dump__feed(dump, sync, sizeof(sync)) && !dump__feed(dump, data + 2, size - 2));
	dump__delete(dump);
	return 0;
}
