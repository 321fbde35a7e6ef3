// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/native/speculation.h"

#define NOTHING_AHEAD SIZE_MAX

/* Commits and cancels count the first three, which the architecture calls P0 elements. */
enum element_kind {
	ELEMENT_N,
	ELEMENT_E,
	ELEMENT_COUNTED,
	ELEMENT_TARGET,
	ELEMENT_UNCOUNTED,
	NO_ELEMENT,
};

static bool is_counted(enum element_kind kind)
{
	return kind <= ELEMENT_COUNTED;
}

/* Atoms aside. An address with a context is a target after an uncounted element. */
static enum element_kind kind_of(const struct etm4_config *config, enum etm4_type type)
{
	switch (type) {
	case ETM4_EXCEPTION:
	case ETM4_RESET:
	case ETM4_FUNCTION_RETURN:
	case ETM4_SOURCE_ADDRESS:
	case ETM4_Q:
		return ELEMENT_COUNTED;
	case ETM4_EXCEPTION_RETURN:
		return config->m_profile ? ELEMENT_COUNTED : ELEMENT_UNCOUNTED;
	case ETM4_TRANSACTION_START:
		return config->transactions_are_speculated ? ELEMENT_COUNTED : ELEMENT_UNCOUNTED;
	case ETM4_ADDRESS:
		return ELEMENT_TARGET;
	case ETM4_CONTEXT:
	case ETM4_TRACE_ON:
	case ETM4_TRANSACTION_COMMIT:
	case ETM4_TRANSACTION_FAILURE:
		return ELEMENT_UNCOUNTED;
	default:
		return NO_ELEMENT;
	}
}

/* Applies @packet to a count of uncommitted elements. False if there are too few for it. */
static bool count_elements(const struct etm4_config *config, const struct etm4_packet *packet,
			   uint32_t *uncommitted, uint32_t *committed)
{
	uint64_t count = *uncommitted;

	count += packet->nr_atoms + is_counted(kind_of(config, packet->type));
	/* Elements past the unit's limit commit the oldest. */
	*committed = packet->commit + (count - min_u64(count, config->max_speculation));
	if ((uint64_t)*committed + packet->cancel + packet->mispredict > count)
		return false;
	*uncommitted = count - *committed - packet->cancel;
	return true;
}

static void push(struct speculation *speculation, enum element_kind kind)
{
	speculation->elements.items[speculation->elements.nr++] =
		(struct element){ speculation->ahead, kind };
}

static void commit(struct speculation *speculation, uint32_t count)
{
	uint32_t unseen = min_u64(count, speculation->unseen);

	speculation->unseen -= unseen;
	count -= unseen;
	while (!speculation->unseen && speculation->settled < speculation->elements.nr) {
		if (is_counted(speculation->elements.items[speculation->settled].kind) && !count--)
			break;
		speculation->settled++;
	}
}

static void cancel(struct speculation *speculation, uint32_t count)
{
	while (count && speculation->elements.nr > speculation->settled)
		count -= is_counted(speculation->elements.items[--speculation->elements.nr].kind);
	speculation->unseen -= count;
}

/* Turns the newest atom round, and drops the addresses that it led to. */
static void mispredict(struct speculation *speculation)
{
	struct element *elements = speculation->elements.items;
	size_t kept = speculation->elements.nr;

	while (kept > speculation->settled && elements[kept - 1].kind > ELEMENT_E)
		kept--;
	if (kept > speculation->settled)
		elements[kept - 1].kind ^= ELEMENT_E;
	for (size_t i = kept; i < speculation->elements.nr; i++)
		if (elements[i].kind != ELEMENT_TARGET)
			elements[kept++] = elements[i];
	speculation->elements.nr = kept;
}

/* What is not committed by now never will be. */
static void stop_reading(struct speculation *speculation)
{
	speculation->elements.nr = speculation->settled;
	speculation->ahead = NOTHING_AHEAD;
}

static int read_ahead(struct speculation *speculation, const struct etm4_config *config,
		      const struct native_input *input)
{
	struct etm4_packet packet;
	size_t size = etm4__parse(config, input->bytes + speculation->ahead,
				  input->size - speculation->ahead, &packet);
	enum element_kind kind = kind_of(config, packet.type);
	uint32_t committed;

	if (!size && !input->last)
		return NEEDS_MORE_BYTES;
	if (!size || packet.type == ETM4_BAD || packet.type == ETM4_OVERFLOW ||
	    packet.type == ETM4_DISCARD ||
	    !count_elements(config, &packet, &speculation->uncommitted, &committed)) {
		stop_reading(speculation);
		return 0;
	}
	if (array__reserve(&speculation->elements, packet.nr_atoms + 2))
		return -ENOMEM;
	for (int i = 0; i < packet.nr_atoms; i++)
		push(speculation, (packet.atoms >> i) & 1 ? ELEMENT_E : ELEMENT_N);
	if (kind == ELEMENT_TARGET && packet.has_context)
		push(speculation, ELEMENT_UNCOUNTED);
	if (kind != NO_ELEMENT)
		push(speculation, kind);
	commit(speculation, committed);
	cancel(speculation, packet.cancel);
	if (packet.mispredict)
		mispredict(speculation);
	speculation->ahead += size;
	return 0;
}

static bool is_settled(const struct speculation *speculation, size_t offset)
{
	return speculation->ahead > offset &&
	       (speculation->settled == speculation->elements.nr ||
		speculation->elements.items[speculation->settled].offset > offset);
}

/* Frees the room of the elements that were asked for, once they are most. */
static void compact(struct speculation *speculation)
{
	struct element *elements = speculation->elements.items;

	if (2 * speculation->next <= speculation->elements.nr)
		return;
	speculation->elements.nr -= speculation->next;
	speculation->settled -= speculation->next;
	memmove(elements, elements + speculation->next,
		speculation->elements.nr * sizeof(*elements));
	speculation->next = 0;
}

/* A cancelled address still enters the history, and a cancel spares timestamps and cycle counts. */
static void keep_what_ran(struct speculation *speculation, const struct etm4_config *config,
			  size_t offset, struct etm4_packet *packet)
{
	enum element_kind kind = kind_of(config, packet->type), last = NO_ELEMENT;

	packet->atoms = packet->nr_atoms = 0;
	while (speculation->next < speculation->settled &&
	       speculation->elements.items[speculation->next].offset == offset) {
		last = speculation->elements.items[speculation->next++].kind;
		if (last <= ELEMENT_E)
			packet->atoms |= (last == ELEMENT_E) << packet->nr_atoms++;
	}
	if (last == NO_ELEMENT && (kind != NO_ELEMENT || packet->type == ETM4_ATOMS)) {
		packet->type = ETM4_IGNORED;
		packet->has_context = false;
	} else if (kind == ELEMENT_TARGET && last != ELEMENT_TARGET) {
		packet->type = ETM4_CONTEXT;
	}
	compact(speculation);
}

int speculation__resolve(struct speculation *speculation, const struct etm4_config *config,
			 const struct native_input *input, struct etm4_packet *packet,
			 uint32_t *uncommitted)
{
	uint32_t committed;

	if (speculation->ahead <= input->done) {
		speculation->elements.nr = speculation->next = speculation->settled = 0;
		speculation->uncommitted = speculation->unseen = *uncommitted;
		speculation->ahead = input->done;
	}
	if (!count_elements(config, packet, uncommitted, &committed))
		goto damaged;
	while (!is_settled(speculation, input->done)) {
		int err;

		if (speculation->ahead - input->done > ETM4_LOOKAHEAD)
			goto damaged;
		err = read_ahead(speculation, config, input);
		if (err)
			return err;
	}
	keep_what_ran(speculation, config, input->done, packet);
	return 0;

damaged:
	*packet = (struct etm4_packet){ .type = ETM4_BAD };
	return 0;
}
