// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/opencsd/speculation.h"

#define TRCIDR0_COMMTRANS BIT(30) /* a transaction's start is not speculated */

static void commit(struct speculation *speculation, uint64_t count)
{
	speculation->depth -= min_u64(count, speculation->depth);
	speculation->held -= min_u64(count, speculation->held);
}

static void add(struct opencsd *opencsd, unsigned int count, bool atoms)
{
	struct speculation *speculation = &opencsd->now.watch.speculation;

	speculation->bare_atoms = speculation->bare_atoms << count | (atoms ? BIT(count) - 1 : 0);
	speculation->depth += count;
	speculation->held += count;
	commit(speculation, speculation->depth - min_u64(speculation->depth, opencsd->unit.idr8));
}

static void cancel(struct speculation *speculation, uint64_t count)
{
	commit(speculation, count);
	speculation->bare_atoms = count < 64 ? speculation->bare_atoms >> count : 0;
}

static bool mispredict(struct opencsd *opencsd, const ocsd_etmv4_i_pkt *packet, bool addressed)
{
	struct speculation *speculation = &opencsd->now.watch.speculation;

	add(opencsd, packet->atom.num, true);
	cancel(speculation, packet->cancel_elements);
	if (addressed && !packet->atom.num && !packet->cancel_elements)
		speculation->bare_atoms |= 1;
	return speculation->held && speculation->bare_atoms & 1;
}

bool opencsd__may_speculate(struct opencsd *opencsd, const ocsd_etmv4_i_pkt *packet)
{
	struct speculation *speculation = &opencsd->now.watch.speculation;
	bool addressed = speculation->addressed;

	speculation->addressed = false;
	switch (packet->type) {
	case ETM4_PKT_I_ATOM_F6 ... ETM4_PKT_I_ATOM_F3:
		add(opencsd, packet->atom.num, true);
		break;
	case ETE_PKT_I_TRANS_ST:
		add(opencsd, !(opencsd->unit.idr0 & TRCIDR0_COMMTRANS), false);
		break;
	case ETM4_PKT_I_EXCEPT:
		add(opencsd, 1, false);
		break;
	case ETM4_PKT_I_ADDR_MATCH ... ETM4_PKT_I_ADDR_L_64IS1:
		speculation->addressed = speculation->bare_atoms & 1;
		/* fall through */
	case ETM4_PKT_I_ADDR_CTXT_L_32IS0 ... ETM4_PKT_I_ADDR_CTXT_L_64IS1:
		speculation->bare_atoms &= ~BIT(0);
		break;
	case ETM4_PKT_I_COMMIT:
		commit(speculation, packet->commit_elements);
		break;
	case ETM4_PKT_I_CANCEL_F1:
		cancel(speculation, packet->cancel_elements);
		break;
	case ETM4_PKT_I_CANCEL_F1_MISPRED ... ETM4_PKT_I_CANCEL_F3:
		return mispredict(opencsd, packet, addressed);
	default:
		break;
	}
	return true;
}
