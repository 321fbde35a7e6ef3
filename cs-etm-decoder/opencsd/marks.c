// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/opencsd/marks.h"

#include "cs-etm-decoder/instruction.h"
#include "cs-etm-decoder/opencsd/context.h"
#include "cs-etm-decoder/opencsd/output.h"
#include "cs-etm-decoder/opencsd/position.h"

void opencsd__give_transaction(struct opencsd *opencsd, uint32_t flags)
{
	if (flags == CS_ETM_FLAG_TX_ABORT) {
		opencsd__confirm(opencsd);
		opencsd->now.position = POSITION_LOST;
	}
	opencsd__give(opencsd,
		      &(struct packet){ .type = PACKET_TRANSACTION, .transaction = flags });
}

void opencsd__take_exception_return(struct opencsd *opencsd)
{
	struct progress *now = &opencsd->now;

	if (now->position == POSITION_WALKED) {
		opencsd__contradict(opencsd);
		return;
	}
	if (now->position == POSITION_AWAITED && now->doubt.exists)
		opencsd__fail(opencsd,
			      batch__set_last_flags(&opencsd->pending, EXCEPTION_RETURN_FLAGS));
	opencsd__confirm(opencsd);
	now->position = POSITION_LOST;
	now->returning = true;
}

static void take_trace_info(struct progress *now)
{
	now->nr_returns = 0;
	now->after_info = true;
	now->context.context_id = now->context.vmid = 0;
	now->context.has_context_id = now->context.has_vmid = false;
}

static void take_mark(struct opencsd *opencsd, const struct mark *mark)
{
	opencsd->now.offset = mark->offset;
	switch (mark->type) {
	case MARK_TRACE_INFO:
		take_trace_info(&opencsd->now);
		break;
	case MARK_TRACE_ON:
		opencsd__lose(opencsd, CS_ETM_LOSS_NONE, UNKNOWN_ADDRESS);
		break;
	case MARK_ADDRESS:
		opencsd__arrive(opencsd, mark->value, mark->with_context);
		break;
	case MARK_CONTEXT:
		opencsd__give_context(opencsd, mark);
		break;
	case MARK_TIMESTAMP:
		opencsd__give_ticks(opencsd, mark->value);
		break;
	case MARK_CYCLES:
		opencsd__give_cycles(opencsd, mark->value);
		break;
	case MARK_TRANSACTION:
		/* If it may have been cancelled, we wait for OpenCSD to tell of it. */
		if (!opencsd->speculates)
			opencsd__give_transaction(opencsd, mark->value);
		break;
	case MARK_EXCEPTION_RETURN:
		opencsd__take_exception_return(opencsd);
		break;
	case MARK_ATOMS: /* which OpenCSD skips without a word if it lacks an address */
		opencsd__is_on_track(opencsd);
		break;
	case MARK_CANCEL:
		opencsd__step_back(opencsd);
		break;
	case MARK_SOURCE:
		opencsd__confirm(opencsd);
		break;
	case MARK_EXCEPTION:
	case MARK_Q:
		break;
	}
}

const struct mark *opencsd__take_marks(struct opencsd *opencsd, uint64_t offset)
{
	size_t *next = &opencsd->now.next_mark;

	for (; *next < opencsd->marks.nr; ++*next) {
		const struct mark *mark = &opencsd->marks.items[*next];

		if (mark->offset > offset)
			return NULL;
		if (mark->offset == offset && mark->type >= MARK_EXCEPTION)
			return mark;
		take_mark(opencsd, mark);
	}
	opencsd->marks.nr = *next = 0;
	return NULL;
}

void opencsd__stop(struct opencsd *opencsd, uint64_t offset, enum cs_etm_loss_cause cause)
{
	opencsd__take_marks(opencsd, offset);
	opencsd->now.offset = offset;
	opencsd__lose_sync(opencsd, cause);
}

void opencsd__add_mark(struct opencsd *opencsd, const struct mark *mark)
{
	struct mark *marks = opencsd->marks.items;
	size_t *next = &opencsd->now.next_mark;

	/* Those that were taken are dropped once they are most of the queue. */
	if (2 * *next > opencsd->marks.nr) {
		opencsd->marks.nr -= *next;
		memmove(marks, marks + *next, opencsd->marks.nr * sizeof(*marks));
		*next = 0;
	}
	opencsd__fail(opencsd, array__push(&opencsd->marks, *mark));
	if (opencsd->etm4 && !opencsd->speculates)
		opencsd__take_marks(opencsd, mark->offset);
}
