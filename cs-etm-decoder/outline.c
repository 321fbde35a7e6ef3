// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/outline.h"

static struct log_totals totals_before(const struct batch *batch, uint32_t entry)
{
	struct log_entry before = log__before(batch, entry);

	return (struct log_totals){ before.instructions, before.taken };
}

static void draw_start(struct outline *outline, const struct batch *batch, uint32_t first)
{
	outline->sequence.first = first;
	outline->before = totals_before(batch, first);
	outline->first = batch__range(batch, first, 0);
}

static void draw_end(struct outline *outline, const struct batch *batch, uint32_t end)
{
	const struct step *step = batch__step(batch, end - 1);

	outline->sequence.end = end;
	outline->after = totals_before(batch, end);
	outline->last = range__biased(&step->last, batch__bias(batch, end - 1));
	outline->last_index = step->nr_ranges - 1;
}

/* From the range at @place up to a taken branch, or else up to the entry @end. */
static struct range run_from(const struct batch *batch, struct log_place place, uint32_t end)
{
	struct range run = {};

	for (; place.entry < end; place.entry++, place.range = 0) {
		for (; place.range < batch__step(batch, place.entry)->nr_ranges; place.range++) {
			struct range next = batch__range(batch, place.entry, place.range);

			next.start = run.count ? run.start : next.start;
			next.count += run.count;
			run = next;
			if (run.flags)
				return run;
		}
	}
	return run;
}

static void draw_runs(struct outline *outline, const struct batch *batch)
{
	struct sequence sequence = outline->sequence;
	struct log_place place = { sequence.end - 1, 0 };
	const struct step *step;

	outline->first_run = run_from(batch, (struct log_place){ sequence.first, 0 }, sequence.end);
	outline->last_run.count = 0;
	if (!outline->first_run.flags)
		return;
	while (!batch__step(batch, place.entry)->last_taken)
		place.entry--;
	step = batch__step(batch, place.entry);
	for (place.range = step->nr_ranges; !step->ranges[place.range - 1]->flags;)
		place.range--;
	outline->last_taken = batch__range(batch, place.entry, place.range - 1);
	outline->last_run = run_from(batch, place, sequence.end);
}

int batch__outline(struct batch *batch, bool with_runs)
{
	array_for_each(packet, &batch->packets) {
		uint32_t index = packet - batch->packets.items;
		struct outline *outline;

		if (packet->type != PACKET_SEQUENCE)
			continue;
		if (array__reserve(&batch->outlines, 1))
			return -ENOMEM;
		packet->outline = batch->outlines.nr++;
		outline = array__last(&batch->outlines);
		outline->first_gap = 0;
		draw_start(outline, batch, packet->sequence.first);
		draw_end(outline, batch, packet->sequence.end);
		outline->stamps = array__count_leading(
			stamp, &batch->stamps,
			stamp__precedes(stamp, index, packet->sequence.end - 1));
		if (with_runs)
			draw_runs(outline, batch);
	}
	return 0;
}

void outline__narrow(struct outline *outline, const struct batch *batch, struct sequence part)
{
	if (part.first != outline->sequence.first)
		draw_start(outline, batch, part.first);
	if (part.end != outline->sequence.end)
		draw_end(outline, batch, part.end);
}
