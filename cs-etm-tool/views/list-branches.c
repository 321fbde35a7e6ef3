// SPDX-License-Identifier: GPL-2.0
/* cs-etm trace --branches */
#include "cs-etm-base/sample-kinds.h"
#include "cs-etm-tool/views/gaps.h"
#include "cs-etm-tool/views/listing.h"

/* In the words of `perf script -F +flags`. */
static const char *branch_kind(uint32_t flags)
{
	bool call = flags & CS_ETM_FLAG_CALL;

	if (flags & CS_ETM_FLAG_SYSCALL)
		return call ? "syscall" : "sysret";
	if (flags & CS_ETM_FLAG_INTERRUPT)
		return !call ? "iret" : flags & CS_ETM_FLAG_ASYNC ? "hw int" : "int";
	if (flags & (CS_ETM_FLAG_CALL | CS_ETM_FLAG_RETURN))
		return call ? "call" : "return";
	return flags & CS_ETM_FLAG_CONDITIONAL ? "jcc" : "jmp";
}

static bool is_taken_branch(const struct cs_etm_sample *sample)
{
	if (sample->type != CS_ETM_SAMPLE_BRANCH || (sample->flags & CS_ETM_FLAG_TRACE_BEGIN))
		return false;
	return !(sample->flags & CS_ETM_FLAG_TRACE_END) ||
	       ((sample->target || (sample->flags & TAKEN_FLAGS)) && !is_exception(sample));
}

static int print_branch(struct listing *listing, const struct cs_etm_sample *sample)
{
	FILE *file = listing__line(listing, sample, 0);
	int error;

	fprintf(file, "%-7s ", branch_kind(sample->flags));
	error = listing__place(listing, file, sample->space, sample->ip) ?:
			listing__source(listing, file, sample->space, sample->ip);
	if ((sample->flags & CS_ETM_FLAG_TRACE_END) && !sample->target) {
		fputs(" => ?\n", file);
		return error;
	}
	fputs(" => ", file);
	if (!error)
		error = listing__place(listing, file, sample->addr_space, sample->target) ?:
				listing__source(listing, file, sample->addr_space, sample->target);
	fputc('\n', file);
	return error;
}

static bool is_selected(struct listing *listing, uint32_t space, uint64_t address)
{
	const struct extent *extent = functions__find(listing->functions, space, address);

	return extent && extent->function->selected;
}

static int on_sample(void *context, const struct cs_etm_sample *sample)
{
	struct listing *listing = context;
	int error = 0;

	if (!selection__has_sample(listing->selection, sample))
		return 0;
	if (listing->selection->symbols.nr && !is_selected(listing, sample->space, sample->ip) &&
	    !is_selected(listing, sample->addr_space, sample->addr) &&
	    (sample->type != CS_ETM_SAMPLE_LOSS || !listing->stop.type))
		return 0;
	if (is_taken_branch(sample) && !selection__count(listing->selection, 1))
		error = print_branch(listing, sample);
	if (is_mark(sample) &&
	    (sample->type == CS_ETM_SAMPLE_LOSS || (sample->flags & CS_ETM_FLAG_TRACE_END)))
		listing__mark(listing, sample, 0);
	return error ?: listing__check(listing);
}

static int begin(void *context, struct cs_etm_session *session)
{
	return listing__begin(context, session);
}

static int end(void *context, int error)
{
	return listing__end(context, error);
}

int list_branches(struct listing *listing, struct decoding *decoding)
{
	struct view view = { { .samples = CS_ETM_SAMPLE_BRANCH | CS_ETM_SAMPLE_LOSS },
			     listing,
			     begin,
			     on_sample,
			     end,
			     .nested = false };

	return selection__decode(listing->selection, decoding, &view);
}
