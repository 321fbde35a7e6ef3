// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/opencsd/position.h"

#include "cs-etm-decoder/opencsd/output.h"

static void give_gap(struct opencsd *opencsd, struct gap gap)
{
	struct progress *now = &opencsd->now;

	if (gap.address != UNKNOWN_ADDRESS || gap.contradicted)
		gap.view = now->context.view;
	opencsd__give_gap(opencsd, gap);
	now->position = POSITION_LOST;
	now->returning = false;
	now->nr_returns = 0;
}

void opencsd__lose(struct opencsd *opencsd, enum cs_etm_loss_cause cause, uint64_t address)
{
	give_gap(opencsd, (struct gap){ .address = address, .cause = cause });
}

void opencsd__lose_sync(struct opencsd *opencsd, enum cs_etm_loss_cause cause)
{
	opencsd__lose(opencsd, cause, UNKNOWN_ADDRESS);
	opencsd->now.running = false;
}

static void give_contradiction(struct opencsd *opencsd)
{
	const struct progress *now = &opencsd->now;
	struct gap gap = { .address = UNKNOWN_ADDRESS, .cause = CS_ETM_LOSS_BAD_PACKET };

	if (now->position > POSITION_TRACKED)
		gap.contradicted = without_t32_bit(now->address);
	else if (now->doubt.exists)
		gap.contradicted = now->doubt.address;
	give_gap(opencsd, gap);
}

/* In a 64-bit program the trace is the likely culprit, and with it the address history. */
void opencsd__contradict(struct opencsd *opencsd)
{
	give_contradiction(opencsd);
	if (!opencsd->now.context.level && !opencsd->now.aarch32)
		opencsd->now.running = false;
}

static void end_dispute(struct opencsd *opencsd)
{
	opencsd->now.after_info = false;
	if (opencsd->now.position != POSITION_DISPUTED)
		return;
	give_contradiction(opencsd);
	opencsd->now.position = POSITION_GIVEN;
}

void opencsd__arrive(struct opencsd *opencsd, uint64_t address, bool with_context)
{
	struct progress *now = &opencsd->now;
	bool differs = now->position == POSITION_WALKED && now->address != address;
	enum position position = POSITION_GIVEN;

	/* Under speculation the address may have been cancelled, with the branch that led there. */
	if (opencsd->speculates)
		position = POSITION_TRACKED;
	else if (differs && with_context)
		give_contradiction(opencsd);
	else if (differs && now->after_info)
		position = POSITION_DISPUTED;
	else if (differs)
		opencsd__contradict(opencsd);
	else if (now->position == POSITION_WALKED)
		position = POSITION_WALKED;
	end_dispute(opencsd);
	if (position != POSITION_DISPUTED)
		opencsd__confirm(opencsd);
	now->position = position;
	now->returning = false;
	now->address = address;
}

bool opencsd__is_on_track(struct opencsd *opencsd)
{
	end_dispute(opencsd);
	if (opencsd->now.position != POSITION_AWAITED)
		return opencsd->now.position != POSITION_LOST;
	/* The call may have been made in code that we could not follow. */
	if (opencsd->etm4 && opencsd->unit.return_stack)
		opencsd__lose(opencsd, CS_ETM_LOSS_UNTRACED_PATH, UNKNOWN_ADDRESS);
	else
		opencsd__contradict(opencsd);
	return false;
}

void opencsd__walk(struct opencsd *opencsd, const struct range *range, uint64_t target)
{
	struct progress *now = &opencsd->now;
	uint64_t next = range->end | (range->isa == CS_ETM_T32);

	now->position = POSITION_WALKED;
	now->address = next;
	if (range->flags & CS_ETM_FLAG_INDIRECT) {
		now->position = POSITION_AWAITED;
		/* PTM has an atom, and no address, only for what its return stack predicts. */
		if (now->watch.is_atom && opencsd->unit.return_stack &&
		    !opencsd__pop_return(opencsd))
			return;
	} else if (range->flags && target == UNKNOWN_LOCATION) {
		now->position = POSITION_TRACKED;
	} else if (range->flags) {
		now->address = location__address(target) | (target & LOCATION_T32);
	}
	if (!opencsd->unit.return_stack || !(range->flags & CS_ETM_FLAG_CALL))
		return;
	if (now->nr_returns == MAX_RETURNS)
		memmove(now->returns, now->returns + 1, --now->nr_returns * sizeof(*now->returns));
	now->returns[now->nr_returns++] = next;
}

void opencsd__step_back(struct opencsd *opencsd)
{
	struct batch *pending = &opencsd->pending;
	struct batch_mark last = batch__mark(pending);
	struct progress *now = &opencsd->now;
	const struct range *range;

	if (!now->doubt.exists)
		return;
	while (pending->packets.items[--last.packets].type != PACKET_RANGE)
		;
	while (last.stamps && pending->stamps.items[last.stamps - 1].packets > last.packets)
		last.stamps--;
	while (last.cycles && pending->cycles.items[last.cycles - 1].packets > last.packets)
		last.cycles--;
	range = &pending->packets.items[last.packets].range;
	now->position = POSITION_WALKED;
	now->address = range->start | (range->isa == CS_ETM_T32);
	batch__withdraw(pending, last);
	opencsd__confirm(opencsd);
}

bool opencsd__pop_return(struct opencsd *opencsd)
{
	struct progress *now = &opencsd->now;

	if (!now->nr_returns) {
		opencsd__lose(opencsd, CS_ETM_LOSS_UNTRACED_PATH, UNKNOWN_ADDRESS);
		return false;
	}
	now->address = now->returns[--now->nr_returns];
	now->position = POSITION_GIVEN;
	return true;
}
