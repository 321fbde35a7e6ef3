// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/opencsd/returns.h"

#include "cs-etm-decoder/opencsd/position.h"

#define HEADER_EXCEPTION 0x06
#define HEADER_EVENT 0x71 /* a packet of one byte that changes nothing */

bool opencsd__swap_packet(struct opencsd *opencsd, ocsd_etmv4_i_pkt *packet)
{
	struct progress *now = &opencsd->now;
	struct stand_in *stand_in = &now->watch.stand_in;

	/* The next address is compressed against the last true one. */
	if (stand_in->hides_address) {
		packet->v_addr.val = stand_in->address & ~BIT(0);
		packet->v_addr_ISA = stand_in->address & 1;
	}
	stand_in->hides_address = stand_in->type == ETM4_PKT_I_ADDR_L_64IS0;
	if (!stand_in->type)
		return false;
	packet->type = stand_in->type;
	if (stand_in->hides_address) {
		stand_in->address = packet->v_addr.val | packet->v_addr_ISA;
		packet->v_addr.val = now->address & ~BIT(0);
		packet->v_addr_ISA = now->address & 1;
	} else {
		packet->atom =
			(ocsd_pkt_atom){ .En_bits = now->watch.atom_bits, .num = now->watch.atoms };
	}
	return true;
}

static void slip(struct opencsd *opencsd, uint64_t offset, ocsd_etmv4_i_pkt_type type)
{
	static const uint8_t header = HEADER_EVENT;

	opencsd->now.watch.stand_in.type = type;
	tree__feed(&opencsd->tree, offset, &header, 1);
	opencsd->now.watch.stand_in.type = 0;
}

/* The packet at @offset shows that no address will come for the last branch. */
static bool imply_target(struct opencsd *opencsd, uint64_t offset)
{
	struct progress *now = &opencsd->now;

	if (now->position != POSITION_AWAITED || !opencsd__is_live(opencsd))
		return false;
	now->offset = offset;
	if (!opencsd__pop_return(opencsd))
		return false;
	slip(opencsd, offset, ETM4_PKT_I_ADDR_L_64IS0);
	return true;
}

/* OpenCSD walks up to an exception even with no address. */
static bool starts_walk(const struct opencsd *opencsd, uint64_t offset)
{
	const uint8_t *bytes = opencsd__held_at(opencsd, offset);
	size_t size = opencsd__held_end(opencsd) - offset;
	struct etm4_packet packet;

	if (opencsd->now.watch.end != offset || bytes[0] != HEADER_EXCEPTION)
		return false;
	/* Unless the end cuts the exception short, or its address is the branch's target too. */
	if (!etm4__parse(&opencsd->config, bytes, size, &packet) || packet.at_target)
		return false;
	/* Nothing runs before a chained one. */
	return !opencsd->now.aarch32 ||
	       (etm4_update__apply(packet.value, 0) | 3) != (ETM4_TAIL_CHAIN_ADDRESS | 3);
}

size_t opencsd__feed_with_returns(struct opencsd *opencsd, uint64_t from, size_t size)
{
	const uint8_t *bytes = opencsd__held_at(opencsd, from);
	struct watch *watch = &opencsd->now.watch;
	size_t done = 0;

	while (done < size && opencsd__is_live(opencsd)) {
		size_t end = done + 1;

		while (end < size && bytes[end - 1] < ETM4_FIRST_ATOM_HEADER &&
		       bytes[end] != HEADER_EXCEPTION)
			end++;
		if (starts_walk(opencsd, from + done))
			imply_target(opencsd, from + done);
		done += tree__feed(&opencsd->tree, from + done, bytes + done, end - done);
		if (done < end)
			break;
		while (watch->atoms && imply_target(opencsd, from + done - 1))
			slip(opencsd, from + done - 1, ETM4_PKT_I_ATOM_F6);
	}
	return done;
}
