// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/metadata.h"

#define AUXTRACE_TYPE_CS_ETM 3
#define METADATA_OFFSET 16 /* in its record */
#define NEWEST_VERSION 2

#define MAGIC_ETM3 0x3030303030303030ull
#define MAGIC_ETM4 0x4040404040404040ull
#define MAGIC_ETE 0x5050505050505050ull

enum {
	VERSION,
	PMU_AND_CPUS,
	SNAPSHOT,
	HEADER_WORDS
};
enum {
	ETMCR,
	ETMTRACEIDR,
	ETMCCER,
	ETMIDR,
	ETM3_WORDS
};
enum {
	CONFIGR,
	TRACEIDR,
	IDR0,
	IDR1,
	IDR2,
	IDR8,
	AUTHSTATUS,
	ETM4_WORDS,
	DEVARCH = ETM4_WORDS
};

#define ETMIDR_PTM 0x300
#define DEVARCH_VERSION(devarch) (((devarch) >> 12) & 0xf)

struct words {
	const uint8_t *bytes;
	size_t nr;
};

/* 0 past the end. */
static uint64_t word(struct words words, size_t index)
{
	return index < words.nr ? load_le64(words.bytes + index * sizeof(uint64_t)) : 0;
}

static struct words take_words(struct words *words, size_t nr)
{
	struct words taken = { words->bytes, min_u64(nr, words->nr) };

	words->bytes += taken.nr * sizeof(uint64_t);
	words->nr -= taken.nr;
	return taken;
}

static void read_etm3(struct cs_etm_unit_opts *unit, struct words registers)
{
	unit->config = word(registers, ETMCR);
	unit->idr0 = word(registers, ETMCCER);
	unit->idr1 = word(registers, ETMIDR);
	unit->protocol = (unit->idr1 & ETMIDR_PTM) == ETMIDR_PTM ? CS_ETM_PROTOCOL_PTM :
								   CS_ETM_PROTOCOL_ETM3;
}

static void read_etm4(struct cs_etm_unit_opts *unit, struct words registers, bool has_devarch)
{
	unit->config = word(registers, CONFIGR);
	unit->idr0 = word(registers, IDR0);
	unit->idr1 = word(registers, IDR1);
	unit->idr2 = word(registers, IDR2);
	unit->idr8 = word(registers, IDR8);
	unit->authstatus = word(registers, AUTHSTATUS);
	unit->devarch = has_devarch ? word(registers, DEVARCH) : 0;
	unit->timestamp_source = word(registers, ETM4_WORDS + has_devarch);
	/* simpleperf gives ETE's magic to every unit that has a TRCDEVARCH. */
	unit->protocol = has_devarch && DEVARCH_VERSION(unit->devarch) != 4 ? CS_ETM_PROTOCOL_ETE :
									      CS_ETM_PROTOCOL_ETM4;
}

/* Returns what is wrong, or NULL. */
static const char *read_unit(struct cs_etm_unit_opts *unit, struct words *words, uint64_t version)
{
	struct words head = take_words(words, version ? 3 : 2), registers;
	uint64_t magic = word(head, 0), needed = magic == MAGIC_ETM3 ? ETM3_WORDS : ETM4_WORDS;
	uint64_t stated = version ? word(head, 2) : needed;

	registers = take_words(words, stated);
	if (registers.nr < needed || registers.nr < stated)
		return "the CoreSight metadata is cut short";
	if (word(head, 1) > INT32_MAX)
		return "the CoreSight metadata names an impossible CPU";
	*unit = (struct cs_etm_unit_opts){ .cpu = (int32_t)word(head, 1),
					   .trace_id = word(registers, TRACEIDR) & TRACE_ID_MASK };
	if (magic == MAGIC_ETM3)
		read_etm3(unit, registers);
	else if (magic == MAGIC_ETM4 || magic == MAGIC_ETE)
		read_etm4(unit, registers, magic == MAGIC_ETE);
	else
		return "the CoreSight metadata names an unknown kind of trace unit";
	return NULL;
}

/* Returns what is wrong, or NULL. */
static const char *check(const uint8_t *record, struct words header, struct words words)
{
	uint32_t nr_cpus = word(header, PMU_AND_CPUS);
	struct cs_etm_unit_opts unit;
	const char *why = NULL;

	if (header.nr && load_le32(record + 8) != AUXTRACE_TYPE_CS_ETM)
		return "its hardware trace is not CoreSight";
	if (header.nr < HEADER_WORDS || !nr_cpus)
		return "the CoreSight metadata describes no CPU";
	if (word(header, VERSION) > NEWEST_VERSION)
		return "the CoreSight metadata is of a version after 2, the newest known";
	if (nr_cpus > CS_ETM_MAX_CPUS)
		return "the CoreSight metadata describes more than 4096 CPUs, the limit";
	while (nr_cpus-- && !why)
		why = read_unit(&unit, &words, word(header, VERSION));
	return why;
}

int units__read_metadata(struct units *units, const uint8_t *record, size_t size, const char **why)
{
	struct words words = { record + METADATA_OFFSET, 0 }, header;
	struct cs_etm_unit_opts unit = {};
	int err = 0;

	words.nr = size > METADATA_OFFSET ? (size - METADATA_OFFSET) / sizeof(uint64_t) : 0;
	header = take_words(&words, HEADER_WORDS);
	*why = units->all.nr ? "there is more than one set of trace metadata" :
			       check(record, header, words);
	if (*why)
		return -EBADMSG;
	units->snapshot = word(header, SNAPSHOT);
	units->pmu_type = word(header, PMU_AND_CPUS) >> 32;
	for (uint32_t left = word(header, PMU_AND_CPUS); left && !err; left--) {
		read_unit(&unit, &words, word(header, VERSION));
		err = units__add(units, &unit);
	}
	return err;
}
