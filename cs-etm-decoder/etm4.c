// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/etm4.h"

#include "cs-etm-base/base.h"

#define TRCCONFIGR_DATA (0x6 | 0x30000)
#define TRCCONFIGR_CONDITIONAL 0x700
#define TRCCONFIGR_Q 0x6000
#define TRCIDR0_COMMOPT BIT(29)
#define TRCIDR2_WFXMODE BIT(31)

#define ETE_EXCEPTION_RESET 0x00
#define ETE_EXCEPTION_TRANSACTION_FAILED 0x18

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
	uint32_t fancy = TRCCONFIGR_DATA | TRCCONFIGR_CONDITIONAL | TRCCONFIGR_Q;

	return (struct etm4_config){
		.context_id_size = min_u64((unit->idr2 >> 5) & 0x1f, 4),
		.vmid_size = min_u64((unit->idr2 >> 10) & 0x1f, 4),
		.ete = unit->protocol == CS_ETM_PROTOCOL_ETE,
		.timestamps = unit->timestamps,
		.cycle_counts = unit->cycle_counts,
		.return_stack = unit->return_stack,
		.commits_in_cycle_counts = !(unit->idr0 & TRCIDR0_COMMOPT),
		.waits_are_traced = unit->idr2 & TRCIDR2_WFXMODE,
		.plain = !unit->idr8 && !(unit->config & fancy),
	};
}

unsigned int etm4__atoms(uint8_t header, uint32_t *atoms)
{
	static const uint8_t format4[] = { 0xe, 0x0, 0xa, 0x5 }, format5[] = { 0x00, 0x0a, 0x15 };
	unsigned int run = (header & 0x1f) + 3;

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
		/* A run of E, and one more atom, which bit 5 makes an N. */
		*atoms = BIT(run + !(header & 0x20)) - 1;
		return run + 1;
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

static void read_context(const struct etm4_config *config, struct reader *in,
			 struct etm4_packet *packet)
{
	uint8_t info = read_byte(in);

	packet->has_context = true;
	packet->level = info & 3;
	packet->aarch32 |= !(info & 0x10);
	packet->has_vmid = info & 0x40;
	packet->has_context_id = info & 0x80;
	if (packet->has_vmid)
		packet->vmid = read_le(in, config->vmid_size);
	if (packet->has_context_id)
		packet->context_id = read_le(in, config->context_id_size);
}

static struct etm4_update read_short_address(struct reader *in)
{
	uint8_t first = read_byte(in);
	uint64_t bits = (first & 0x7full) << 2;

	if (!(first & 0x80))
		return (struct etm4_update){ bits, 0x1ff };
	return (struct etm4_update){ bits | read_le(in, 1) << 9, 0x1ffff };
}

static struct etm4_update read_long_address(struct reader *in, unsigned int size)
{
	uint64_t raw = read_le(in, size);

	return (struct etm4_update){ (raw & 0x7f) << 2 | (raw & 0x7f00) << 1 | (raw & ~0xffffull),
				     size == 8 ? UINT64_MAX : UINT32_MAX };
}

static enum etm4_type read_address(const struct etm4_config *config, struct reader *in,
				   uint8_t header, struct etm4_packet *packet)
{
	switch (header) {
	case 0x90 ... 0x92:
		packet->history_index = header & 3;
		return ETM4_ADDRESS;
	case 0x95:
		packet->value = read_short_address(in);
		return ETM4_ADDRESS;
	case 0x96:
		/* T32 addresses have the same sizes, which is all that is needed of them. */
		packet->aarch32 = true;
		read_short_address(in);
		return ETM4_ADDRESS;
	case 0x82 ... 0x83:
	case 0x9a ... 0x9b:
		packet->aarch32 = header & 1;
		packet->value = read_long_address(in, 4);
		break;
	case 0x85 ... 0x86:
	case 0x9d ... 0x9e:
		packet->aarch32 = !(header & 1);
		packet->value = read_long_address(in, 8);
		break;
	default:
		return ETM4_BAD;
	}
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
	if (config->ete && (packet->exception == ETE_EXCEPTION_RESET ||
			    packet->exception == ETE_EXCEPTION_TRANSACTION_FAILED))
		return ETM4_FOREIGN;

	header = read_byte(in);
	if (header == 0x81)
		read_context(config, in, packet);
	if (header == 0x80 || header == 0x81)
		header = read_byte(in);
	return read_address(config, in, header, packet) == ETM4_BAD ? ETM4_BAD : ETM4_EXCEPTION;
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
	packet->has_cycles = header != 0x0f;
	if (header >= 0x10) {
		packet->cycles = header & 3;
	} else if (header < 0x0e) {
		packet->cycles = read_byte(in) & 0xf;
	} else {
		if (config->commits_in_cycle_counts)
			read_continued(in, 5);
		if (packet->has_cycles)
			packet->cycles = read_continued(in, 3);
	}
	return config->cycle_counts ? ETM4_CYCLE_COUNT : ETM4_BAD;
}

static enum etm4_type read_trace_info(struct reader *in, struct etm4_packet *packet)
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
	if (sections[CYCT] > ETM4_MAX_CYCLE_THRESHOLD)
		return ETM4_BAD;
	packet->cycles = sections[CYCT];
	/* The unit starts in a transaction. */
	return sections[INFO] & 0x40 ? ETM4_FOREIGN : ETM4_TRACE_INFO;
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
		return read_trace_info(in, packet);
	case 0x02 ... 0x03:
		return read_timestamp(config, in, header, packet);
	case 0x04:
		return ETM4_TRACE_ON;
	case 0x06:
		return read_exception(config, in, packet);
	case 0x07: /* exception return, which the instruction tells as well */
		return config->ete ? ETM4_BAD : ETM4_IGNORED;
	case 0x09 ... 0x0b: /* instrumentation, transactions */
	case 0xb0 ... 0xb2: /* source addresses */
	case 0xb4 ... 0xb9:
		return config->ete ? ETM4_FOREIGN : ETM4_BAD;
	case 0x0c ... 0x1f:
		return read_cycle_count(config, in, header, packet);
	case 0x20 ... 0x6f: /* data, speculation, conditional instructions */
	case 0xa0 ... 0xaf: /* Q */
		return config->plain ? ETM4_BAD : ETM4_FOREIGN;
	case 0x70 ... 0x80: /* ignore, events, a context that has not changed */
	case 0x88:	    /* timestamp marker */
		return ETM4_IGNORED;
	case 0x81:
		read_context(config, in, packet);
		return ETM4_CONTEXT;
	default:
		return read_address(config, in, header, packet);
	}
}

size_t etm4__parse(const struct etm4_config *config, const uint8_t *bytes, size_t size,
		   struct etm4_packet *packet)
{
	struct reader in = { .at = bytes, .end = bytes + size };

	*packet = (struct etm4_packet){};
	packet->type = read_packet(config, &in, packet);
	if (in.overlong)
		packet->type = ETM4_BAD;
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
		if (packet.type == ETM4_BAD || packet.type == ETM4_FOREIGN)
			return -ENOENT;
		if (packet.type == ETM4_TRACE_INFO)
			earlier = 0;
	}
	return limit < ETM4_LOOKAHEAD ? -EAGAIN : -ENOENT;
}
