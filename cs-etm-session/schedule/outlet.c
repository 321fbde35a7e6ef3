// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/schedule/outlet.h"

/* Besides one for each thread: one that is being filled, and two that are being written. */
#define EXTRA_PARCELS 3
#define MAX_PARCELS 48

/* Sparse samples make little work, but every batch that waits for it is memory that goes cold. */
#define MAX_OPEN_BATCHES 4
#define EXTRA_BATCHES 8

static void parcel_list__push(struct parcel_list *list, struct parcel *parcel)
{
	parcel->next = NULL;
	*(list->first ? &list->last->next : &list->first) = parcel;
	list->last = parcel;
}

static struct parcel *parcel_list__pop(struct parcel_list *list)
{
	struct parcel *parcel = list->first;

	if (parcel)
		list->first = parcel->next;
	return parcel;
}

static int write_parcels(struct work *work, struct worker_tools *tools)
{
	const struct outlet *outlet = container_of(work, struct outlet, write);
	int err = 0;

	for (struct parcel *parcel = outlet->writing.first; parcel && !err; parcel = parcel->next) {
		const byte_array *bytes = parcel__bytes(parcel);

		if (bytes->nr)
			err = tools->opts->write(tools->opts->output_context, bytes->items,
						 bytes->nr);
	}
	return err;
}

static void give_back_batches(struct outlet *outlet, struct parcel *parcel)
{
	for (struct batch *batch; (batch = parcel->batches); outlet->nr_batches--) {
		parcel->batches = batch->next;
		spare_batches__put(outlet->spare_batches, batch);
	}
}

static void make_spare(struct outlet *outlet, struct parcel_list *list)
{
	for (struct parcel *parcel; (parcel = parcel_list__pop(list));) {
		parcel__clear(parcel);
		parcel_list__push(&outlet->spare, parcel);
	}
}

void outlet__collect(struct outlet *outlet)
{
	while (outlet->encoding.first && work__is_done(&outlet->encoding.first->work)) {
		struct parcel *parcel = parcel_list__pop(&outlet->encoding);

		outlet->error = outlet->error ?: parcel->work.result;
		give_back_batches(outlet, parcel);
		parcel_list__push(&outlet->encoded, parcel);
	}
	if (!work__is_done(&outlet->write))
		return;
	outlet->error = outlet->error ?: outlet->write.result;
	make_spare(outlet, &outlet->writing);
	if (outlet->error)
		make_spare(outlet, &outlet->encoded);
	if (!outlet->encoded.first)
		return;
	outlet->writing = outlet->encoded;
	outlet->encoded.first = NULL;
	workers__submit_first(outlet->workers, &outlet->write, write_parcels);
}

static void close_parcel(struct outlet *outlet)
{
	struct parcel *parcel = outlet->open;

	outlet->open = NULL;
	outlet->nr_open_batches = 0;
	parcel_list__push(&outlet->encoding, parcel);
	if (parcel->spans.nr)
		workers__submit_first(outlet->workers, &parcel->work, parcel__encode);
	else
		outlet__collect(outlet);
}

/* Sees the oldest parcel through one stage. False if none is under way. */
static bool wait_for_oldest(struct outlet *outlet)
{
	if (outlet->writing.first)
		workers__finish(outlet->workers, &outlet->write);
	else if (outlet->encoding.first)
		workers__finish(outlet->workers, &outlet->encoding.first->work);
	else
		return false;
	outlet__collect(outlet);
	return true;
}

/* Afterwards there is an open parcel that is not full. */
static int make_room(struct outlet *outlet)
{
	unsigned int most = min_u64(outlet->workers->nr_started + EXTRA_PARCELS, MAX_PARCELS);

	if (likely(outlet->open && !parcel__is_full(outlet->open)))
		return outlet->error;
	if (outlet->open)
		close_parcel(outlet);
	outlet__collect(outlet);
	while (!outlet->spare.first && outlet->nr_parcels >= most)
		wait_for_oldest(outlet);
	outlet->open = parcel_list__pop(&outlet->spare);
	if (outlet->open)
		return outlet->error;
	outlet->open = parcel__new(outlet->opts);
	outlet->nr_parcels += !!outlet->open;
	return outlet->open ? outlet->error : -ENOMEM;
}

int outlet__add_records(struct outlet *outlet, const void *records, size_t size)
{
	return make_room(outlet) ?: parcel__add_records(outlet->open, records, size);
}

int outlet__add_sample(struct outlet *outlet, const struct cs_etm_sample *sample)
{
	return make_room(outlet) ?: parcel__add_sample(outlet->open, sample);
}

int outlet__add_span(struct outlet *outlet, struct span *span, struct branch_ring *ring,
		     uint64_t nr)
{
	int err = 0;

	while (nr && !err)
		err = make_room(outlet) ?: parcel__add_span(outlet->open, span, ring, &nr);
	return err;
}

void outlet__recycle(struct outlet *outlet, struct batch *batch)
{
	bool is_open = outlet->open && outlet->open->spans.nr;
	/* Parcels are collected in order, so the newest with spans stands for all. */
	struct parcel *holder = is_open ? outlet->open : outlet->encoding.last;
	unsigned int threads;

	if (!batch)
		return;
	if (!batch->log.nr || (!is_open && !outlet->encoding.first)) {
		spare_batches__put(outlet->spare_batches, batch);
		return;
	}
	batch->next = holder->batches;
	holder->batches = batch;
	outlet->nr_batches++;
	threads = outlet->workers->nr_started;
	if (is_open && ++outlet->nr_open_batches >= min_u64(threads, MAX_OPEN_BATCHES))
		close_parcel(outlet);
	while (outlet->nr_batches > threads + EXTRA_BATCHES)
		wait_for_oldest(outlet);
}

int outlet__drain(struct outlet *outlet)
{
	if (outlet->open)
		close_parcel(outlet);
	while (wait_for_oldest(outlet))
		;
	return outlet->error;
}

static void delete_parcels(struct outlet *outlet, struct parcel_list *list)
{
	for (struct parcel *parcel; (parcel = parcel_list__pop(list));) {
		give_back_batches(outlet, parcel);
		parcel__delete(parcel);
	}
}

void outlet__free(struct outlet *outlet)
{
	if (outlet->open)
		parcel_list__push(&outlet->spare, outlet->open);
	outlet->open = NULL;
	delete_parcels(outlet, &outlet->encoding);
	delete_parcels(outlet, &outlet->encoded);
	delete_parcels(outlet, &outlet->writing);
	delete_parcels(outlet, &outlet->spare);
}
