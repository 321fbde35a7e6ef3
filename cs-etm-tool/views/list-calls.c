// SPDX-License-Identifier: GPL-2.0
/* cs-etm trace --calls */
#include "cs-etm-tool/views/calls.h"
#include "cs-etm-tool/views/listing.h"

struct call_listing {
	struct listing *listing;
	struct calls calls;
	const struct cs_etm_sample *sample; /* the one being followed */
};

static int enter(void *context, struct call_thread *thread, const struct level *level)
{
	struct call_listing *view = context;
	struct listing *listing = view->listing;
	const struct palette *colour = listing->colour;
	const struct function *function = level->function;
	const char *note = arrival_note(level->arrival);
	FILE *file;
	int error;

	(void)thread;
	if (selection__count(listing->selection, 1))
		return 0;
	file = listing__line(listing, view->sample, level->indent);
	fprintf(file, "%s%s%s%s", colour->name, function->name, colour->plain, colour->faint);
	if (function->has_symbol)
		fprintf(file, " (%s)", function->file);
	else if (level->via)
		fprintf(file, " [through %s]", level->via->name);
	if (note)
		fprintf(file, " [%s]", note);
	fputs(colour->plain, file);
	error = listing__source_in(listing, file, function->program, function->address);
	fputc('\n', file);
	return error ?: listing__check(listing);
}

static int mark(void *context, struct call_thread *thread, const struct cs_etm_sample *sample)
{
	struct call_listing *view = context;
	size_t nr = thread->nr_settled;

	listing__mark(view->listing, sample, nr ? thread->levels.items[nr - 1].indent + 1 : 0);
	return listing__check(view->listing);
}

static int begin(void *context, struct cs_etm_session *session)
{
	struct call_listing *view = context;
	int error = listing__begin(view->listing, session);

	view->calls.functions = view->listing->functions;
	return error;
}

static int on_sample(void *context, const struct cs_etm_sample *sample)
{
	struct call_listing *view = context;
	struct call_thread *thread = calls__thread(&view->calls, sample);

	view->sample = sample;
	return thread ? calls__follow(&view->calls, thread, sample) : -ENOMEM;
}

static int end(void *context, int error)
{
	struct call_listing *view = context;

	calls__clear(&view->calls);
	return listing__end(view->listing, error);
}

int list_calls(struct listing *listing, struct decoding *decoding)
{
	static const struct calls_ops ops = { .enter = enter, .mark = mark };
	struct call_listing context = {
		.listing = listing,
		.calls = { .ops = &ops, .context = &context, .selection = listing->selection },
	};
	struct view view = {
		calls__session_opts(&context.calls), &context, begin, on_sample, end, .nested = true
	};

	return selection__decode(listing->selection, decoding, &view);
}
