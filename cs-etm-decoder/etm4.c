// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/etm4.h"

#include "cs-etm-base/base.h"
#include "cs-etm-decoder/location.h"

#define TRCCONFIGR_DATA (0x6 | 0x30000)
#define TRCCONFIGR_CONDITIONAL 0x700
#define TRCCONFIGR_Q 0x6000
#define TRCIDR0_COMMOPT BIT(29)
#define TRCIDR0_COMMTRANS BIT(30)
#define TRCIDR2_WFXMODE BIT(31)

#define ETE_EXCEPTION_RESET 0x00
#define ETE_EXCEPTION_TRANSACTION_FAILED 0x18
#define ETE_UNKNOWN_ADDRESS 0x70
#define ETE_INSTRUMENTATION_SIZE 9 /* after its header */

/* Reading past @end gives zeros and sets @short_of_bytes, so that parsers need not check. */
struct reader {
	const uint8_t *at, *end;
	bool short_of_bytes;
	bool overlong; /* a number's last possible byte says that more follow */
};

static uint8_t read_byte(struct reader *in)
{
	if (in->at < in->end)
		return *in->at++;
	in->short_of_bytes = true;
	return 0;
}

static uint64_t read_le(struct reader *in, unsigned int size)
{
	uint64_t value = 0;

	if (likely(size && in->end - in->at >= 8)) {
		in->at += size;
		return load_le64(in->at - size) & UINT64_MAX >> (64 - 8 * size);
	}
	for (unsigned int i = 0; i < size; i++)
		value |= (uint64_t)read_byte(in) << 8 * i;
	return value;
}

/* Seven bits a byte, for as long as bit 7 says that there are more. */
static uint32_t read_continued(struct reader *in, unsigned int max_size)
{
	uint32_t value = 0;

	for (unsigned int i = 0; i < max_size; i++) {
		uint8_t byte = read_byte(in);

		value |= (uint32_t)(byte & 0x7f) << 7 * i;
		if (!(byte & 0x80))
			return value;
	}
	in->overlong = true;
	return 0;
}

struct etm4_config etm4__config(const struct cs_etm_unit *unit)
{
	return (struct etm4_config){
		.max_speculation = unit->idr8,
		.context_id_size = min_u64((unit->idr2 >> 5) & 0x1f, 4),
		.vmid_size = min_u64((unit->idr2 >> 10) & 0x1f, 4),
		.ete = unit->protocol == CS_ETM_PROTOCOL_ETE,
		.m_profile = unit->profile == CS_ETM_PROFILE_M,
		.timestamps = unit->timestamps,
		.cycle_counts = unit->cycle_counts,
		.return_stack = unit->return_stack,
		.q_elements = unit->config & TRCCONFIGR_Q,
		.conditions = unit->config & TRCCONFIGR_CONDITIONAL,
		.commits_in_cycle_counts = !(unit->idr0 & TRCIDR0_COMMOPT),
		.waits_are_traced = unit->idr2 & TRCIDR2_WFXMODE,
		.transactions_are_speculated = !(unit->idr0 & TRCIDR0_COMMTRANS),
		.data_trace = unit->config & TRCCONFIGR_DATA,
		.plain = !unit->idr8 && !(unit->config & (TRCCONFIGR_DATA | TRCCONFIGR_CONDITIONAL |
							  TRCCONFIGR_Q)),
	};
}

unsigned int etm4__atoms(uint8_t header, uint32_t *atoms)
{
	static const uint8_t format4[] = { 0xe, 0x0, 0xa, 0x5 }, format5[] = { 0x00, 0x0a, 0x15 };
	unsigned int taken = (header & 0x1f) + 3;

	switch (header) {
	case 0xf6 ... 0xf7:
		*atoms = header & 1;
		return 1;
	case 0xd8 ... 0xdb:
		*atoms = header & 3;
		return 2;
	case 0xf8 ... 0xff:
		*atoms = header & 7;
		return 3;
	case 0xdc ... 0xdf:
		*atoms = format4[header - 0xdc];
		return 4;
	case 0xd5 ... 0xd7:
		*atoms = format5[header - 0xd5];
		return 5;
	case 0xf5:
		*atoms = 0x1e;
		return 5;
	default:
		/* So many E, and one more atom, which bit 5 makes an N. */
		*atoms = BIT(taken + !(header & 0x20)) - 1;
		return taken + 1;
	}
}

enum exception_class etm4__exception_class(uint16_t number)
{
	switch (number) {
	case 0x02: /* call */
		return EXCEPTION_SYSCALL;
	case 0x00: /* reset */
	case 0x01: /* debug halt */
	case 0x04: /* system error */
	case 0x0e: /* IRQ */
	case 0x0f: /* FIQ */
		return EXCEPTION_INTERRUPT;
	default:
		return EXCEPTION_FAULT;
	}
}

enum exception_class etm4__m_exception_class(uint16_t number)
{
	switch (number) {
	case 0x0b: /* SVCall */
		return EXCEPTION_SYSCALL;
	case 0x03 ... 0x07: /* HardFault to SecureFault */
	case 0x0c:	    /* DebugMonitor */
	case 0x1a:	    /* lockup */
		return EXCEPTION_FAULT;
	default:
		return EXCEPTION_INTERRUPT;
	}
}

static void read_context(const struct etm4_config *config, struct reader *in,
			 struct etm4_packet *packet)
{
	uint8_t info = read_byte(in);

	packet->has_context = true;
	packet->level = info & 3;
	packet->aarch32 = !(info & 0x10);
	packet->has_vmid = info & 0x40;
	packet->has_context_id = info & 0x80;
	if (packet->has_vmid)
		packet->vmid = read_le(in, config->vmid_size);
	if (packet->has_context_id)
		packet->context_id = read_le(in, config->context_id_size);
}

/* Each kind of packet that holds an address has a header for some of these forms. */
enum address_form {
	NO_ADDRESS,
	NEWEST,
	OLDER,
	OLDEST,
	SHORT,
	SHORT_T32,
	LONG32,
	LONG32_T32,
	LONG64,
	LONG64_T32,
};

/* clang-format off */
static const uint8_t address_forms[256] = {
	/* Targets with a context: */
	[0x82] = LONG32, LONG32_T32, [0x85] = LONG64, LONG64_T32,
	/* Targets: */
	[0x90] = NEWEST, OLDER, OLDEST, [0x95] = SHORT, SHORT_T32,
	[0x9a] = LONG32, LONG32_T32, [0x9d] = LONG64, LONG64_T32,
	/* Q elements: */
	[0xa0] = NEWEST, OLDER, OLDEST, [0xa5] = SHORT, SHORT_T32, [0xaa] = LONG32, LONG32_T32,
	/* Sources: */
	[0xb0] = NEWEST, OLDER, OLDEST,
	[0xb4] = SHORT, SHORT_T32, LONG32, LONG32_T32, LONG64, LONG64_T32,
};
/* clang-format on */

static struct etm4_update read_short_address(struct reader *in, bool t32)
{
	unsigned int shift = t32 ? 1 : 2;
	uint8_t first = read_byte(in);
	uint64_t bits = (first & 0x7full) << shift | (t32 ? LOCATION_T32 : 0);

	if (!(first & 0x80))
		return (struct etm4_update){ bits, BIT(7 + shift) - 1 };
	return (struct etm4_update){ bits | read_le(in, 1) << (7 + shift), BIT(15 + shift) - 1 };
}

static struct etm4_update read_long_address(struct reader *in, unsigned int size, bool t32)
{
	uint64_t raw = read_le(in, size), mask = size == 8 ? UINT64_MAX : UINT32_MAX;

	if (t32)
		return (struct etm4_update){ LOCATION_T32 | (raw & 0x7f) << 1 | (raw & ~0xffull),
					     mask };
	return (struct etm4_update){ (raw & 0x7f) << 2 | (raw & 0x7f00) << 1 | (raw & ~0xffffull),
				     mask };
}

/* Returns false if no address belongs to @header. */
static bool read_address(struct reader *in, uint8_t header, struct etm4_packet *packet)
{
	enum address_form form = address_forms[header];

	switch (form) {
	case NO_ADDRESS:
		return false;
	case NEWEST ... OLDEST:
		packet->history_index = form - NEWEST;
		break;
	case SHORT ... SHORT_T32:
		packet->value = read_short_address(in, form == SHORT_T32);
		break;
	case LONG32 ... LONG32_T32:
		packet->value = read_long_address(in, 4, form == LONG32_T32);
		break;
	case LONG64 ... LONG64_T32:
		packet->value = read_long_address(in, 8, form == LONG64_T32);
		break;
	}
	packet->has_address = true;
	return true;
}

static enum etm4_type read_target(const struct etm4_config *config, struct reader *in,
				  uint8_t header, struct etm4_packet *packet)
{
	if (header >= 0xa0 || !read_address(in, header, packet))
		return ETM4_BAD;
	if (header >= 0x90)
		return ETM4_ADDRESS;
	/* An exception has one context at most. */
	if (packet->has_context)
		return ETM4_BAD;
	read_context(config, in, packet);
	return ETM4_ADDRESS;
}

static enum etm4_type read_exception(const struct etm4_config *config, struct reader *in,
				     struct etm4_packet *packet)
{
	uint8_t info = read_byte(in), header;

	packet->exception = (info >> 1) & 0x1f;
	packet->at_target = (info & 0x41) == 0x40;
	if (info & 0x80)
		packet->exception |= (read_byte(in) & 0x1f) << 5;

	header = read_byte(in);
	if (config->ete && (packet->exception == ETE_EXCEPTION_RESET ||
			    packet->exception == ETE_EXCEPTION_TRANSACTION_FAILED)) {
		if (header != ETE_UNKNOWN_ADDRESS)
			return ETM4_BAD;
		/* It enters the history as 0. */
		packet->has_address = true;
		packet->value.mask = UINT64_MAX;
		return packet->exception ? ETM4_TRANSACTION_FAILURE : ETM4_RESET;
	}
	if (header == 0x81)
		read_context(config, in, packet);
	if (header == 0x80 || header == 0x81)
		header = read_byte(in);
	return read_target(config, in, header, packet) == ETM4_BAD ? ETM4_BAD : ETM4_EXCEPTION;
}

static enum etm4_type read_q(struct reader *in, uint8_t header, struct etm4_packet *packet)
{
	if (header == 0xaf)
		return ETM4_Q;
	if (header != 0xac && !read_address(in, header, packet))
		return ETM4_BAD;
	packet->count = read_continued(in, 5);
	if (packet->has_address)
		return ETM4_Q;
	/* The address is then a packet of its own, which we take along if it comes at once. */
	if (in->at == in->end || (*in->at & 0xf0) == 0x90)
		return read_address(in, read_byte(in), packet) ? ETM4_Q : ETM4_BAD;
	return ETM4_Q;
}

static enum etm4_type read_resolution(struct reader *in, uint8_t header, struct etm4_packet *packet)
{
	static const uint8_t nr_atoms[] = { 0, 1, 2, 1 }, atoms[] = { 0, 0x1, 0x3, 0x0 };

	packet->mispredict = header >= 0x2f;
	if (header == 0x2d) {
		packet->commit = read_continued(in, 5);
	} else if (header < 0x30) {
		packet->cancel = read_continued(in, 5);
	} else if (header < 0x38) {
		packet->nr_atoms = nr_atoms[header & 3];
		packet->atoms = atoms[header & 3];
		packet->cancel = header >= 0x34;
	} else {
		packet->atoms = packet->nr_atoms = header & 1;
		packet->cancel = ((header >> 1) & 3) + 2;
	}
	return packet->nr_atoms ? ETM4_ATOMS : ETM4_RESOLUTION;
}

/* Conditional instructions that are no branches, and their results, leave the flow as it is. */
static enum etm4_type skip_condition(struct reader *in, uint8_t header)
{
	switch (header) {
	case 0x40 ... 0x46:
	case 0x48 ... 0x4a:
	case 0x4c ... 0x4e:
		return ETM4_IGNORED;
	case 0x50 ... 0x5f:
	case 0x6d:
		read_byte(in);
		return ETM4_IGNORED;
	case 0x68 ... 0x6b:
		read_continued(in, 5);
		read_continued(in, 5);
		return ETM4_IGNORED;
	case 0x6c:
	case 0x6e ... 0x6f:
		read_continued(in, 5);
		return ETM4_IGNORED;
	default:
		return ETM4_BAD;
	}
}

static enum etm4_type read_timestamp(const struct etm4_config *config, struct reader *in,
				     uint8_t header, struct etm4_packet *packet)
{
	unsigned int shift = 0;
	uint8_t byte;

	do {
		byte = read_byte(in);
		packet->value.bits |= (uint64_t)(shift == 56 ? byte : byte & 0x7f) << shift;
		shift += 7;
	} while ((byte & 0x80) && shift < 63);
	packet->value.mask = shift == 63 ? UINT64_MAX : BIT(shift) - 1;
	/* These cycles are counted again by the next cycle count packet. */
	if (header & 1)
		read_continued(in, 3);
	return config->timestamps ? ETM4_TIMESTAMP : ETM4_IGNORED;
}

static enum etm4_type read_cycle_count(const struct etm4_config *config, struct reader *in,
				       uint8_t header, struct etm4_packet *packet)
{
	uint32_t commit = 0;

	packet->has_cycles = header != 0x0f;
	if (header >= 0x10) {
		packet->cycles = header & 3;
		commit = ((header >> 2) & 3) + 1;
	} else if (header < 0x0e) {
		uint8_t byte = read_byte(in);

		packet->cycles = byte & 0xf;
		commit = (byte >> 4) + (header & 1 ? config->max_speculation - 15 : 1);
	} else {
		if (config->commits_in_cycle_counts)
			commit = read_continued(in, 5);
		if (packet->has_cycles)
			packet->cycles = read_continued(in, 3);
	}
	if (config->commits_in_cycle_counts && config->max_speculation)
		packet->commit = commit;
	return config->cycle_counts ? ETM4_CYCLE_COUNT : ETM4_BAD;
}

static enum etm4_type read_trace_info(const struct etm4_config *config, struct reader *in,
				      struct etm4_packet *packet)
{
	enum {
		INFO,
		KEY,
		SPEC,
		CYCT,
		WNDW,
		SECTIONS
	};
	uint32_t present = read_continued(in, 5), sections[SECTIONS] = {};

	for (int i = 0; i < SECTIONS; i++)
		if (present & BIT(i))
			sections[i] = read_continued(in, 5);
	if (sections[CYCT] > ETM4_MAX_CYCLE_THRESHOLD || sections[SPEC] > config->max_speculation)
		return ETM4_BAD;
	packet->cycles = sections[CYCT];
	packet->count = sections[SPEC];
	packet->in_transaction = sections[INFO] & 0x40;
	return ETM4_TRACE_INFO;
}

static enum etm4_type read_extension(struct reader *in)
{
	switch (read_byte(in)) {
	case 0x03:
		return ETM4_DISCARD;
	case 0x05:
		return ETM4_OVERFLOW;
	case 0x00:
		for (int i = 2; i < ETM4_ASYNC_SIZE - 1; i++)
			if (read_byte(in))
				return ETM4_BAD;
		return read_byte(in) == 0x80 ? ETM4_ASYNC : ETM4_BAD;
	default:
		return ETM4_BAD;
	}
}

static enum etm4_type read_packet(const struct etm4_config *config, struct reader *in,
				  struct etm4_packet *packet)
{
	uint8_t header = read_byte(in);

	switch (header) {
	case ETM4_FIRST_ATOM_HEADER ... 0xff:
		packet->nr_atoms = etm4__atoms(header, &packet->atoms);
		return ETM4_ATOMS;
	case 0x00:
		return read_extension(in);
	case 0x01:
		return read_trace_info(config, in, packet);
	case 0x02 ... 0x03:
		return read_timestamp(config, in, header, packet);
	case 0x04:
		return ETM4_TRACE_ON;
	case 0x05:
		return config->m_profile ? ETM4_FUNCTION_RETURN : ETM4_BAD;
	case 0x06:
		return read_exception(config, in, packet);
	case 0x07:
		return config->ete ? ETM4_BAD : ETM4_EXCEPTION_RETURN;
	case 0x09:
		for (int i = 0; config->ete && i < ETE_INSTRUMENTATION_SIZE; i++)
			read_byte(in);
		return config->ete ? ETM4_IGNORED : ETM4_BAD;
	case 0x0a:
		return config->ete ? ETM4_TRANSACTION_START : ETM4_BAD;
	case 0x0b:
		return config->ete ? ETM4_TRANSACTION_COMMIT : ETM4_BAD;
	case 0x0c ... 0x1f:
		return read_cycle_count(config, in, header, packet);
	case 0x2d ... 0x3f:
		return config->max_speculation ? read_resolution(in, header, packet) : ETM4_BAD;
	case 0x40 ... 0x6f:
		return config->conditions ? skip_condition(in, header) : ETM4_BAD;
	case 0xa0 ... 0xaf:
		return config->q_elements ? read_q(in, header, packet) : ETM4_BAD;
	case 0xb0 ... 0xbf:
		return config->ete && read_address(in, header, packet) ? ETM4_SOURCE_ADDRESS :
									 ETM4_BAD;
	case 0x70 ... 0x80: /* ignore, events, a context that has not changed */
	case 0x88:	    /* timestamp marker */
		return ETM4_IGNORED;
	case 0x81:
		read_context(config, in, packet);
		return ETM4_CONTEXT;
	default:
		return read_target(config, in, header, packet);
	}
}

size_t etm4__parse(const struct etm4_config *config, const uint8_t *bytes, size_t size,
		   struct etm4_packet *packet)
{
	struct reader in = { .at = bytes, .end = bytes + size };

	*packet = (struct etm4_packet){};
	packet->type = read_packet(config, &in, packet);
	if (in.overlong || packet->type == ETM4_BAD)
		*packet = (struct etm4_packet){ .type = ETM4_BAD };
	return in.short_of_bytes ? 0 : in.at - bytes;
}

size_t etm4__find_async(const uint8_t *bytes, size_t size)
{
	return async__find(bytes, size, ETM4_ASYNC_SIZE);
}

int etm4__peek_timestamp(const struct etm4_config *config, const uint8_t *bytes, size_t size,
			 uint64_t *ticks)
{
	size_t limit = min_u64(size, ETM4_LOOKAHEAD);
	uint64_t earlier = *ticks;
	struct etm4_packet packet;

	for (size_t at = 0, used; (used = etm4__parse(config, bytes + at, limit - at, &packet));
	     at += used) {
		if (packet.type == ETM4_TIMESTAMP) {
			*ticks = etm4_update__apply(packet.value, earlier);
			return 0;
		}
		if (packet.type == ETM4_BAD)
			return -ENOENT;
		if (packet.type == ETM4_TRACE_INFO)
			earlier = 0;
	}
	return limit < ETM4_LOOKAHEAD ? -EAGAIN : -ENOENT;
}
