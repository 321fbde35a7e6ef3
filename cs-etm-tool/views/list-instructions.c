// SPDX-License-Identifier: GPL-2.0
/* cs-etm trace --insns */
#include "cs-etm-tool/message.h"
#include "cs-etm-tool/symbols/disassembler.h"
#include "cs-etm-tool/views/gaps.h"
#include "cs-etm-tool/views/listing.h"

#define CACHE_BITS 15

/* Most instructions run many times, and disassembling one takes far longer than printing it. */
struct cached_line {
	uint64_t address;
	char *text;
	uint32_t space;
	uint8_t isa;
};

struct instruction_listing {
	struct listing *listing;
	struct disassembler *disassembler;
	struct cached_line *cache;
	bool in_selection; /* the latest instruction was */
};

static int describe(struct instruction_listing *view, FILE *file, const struct cached_line *line)
{
	struct listing *listing = view->listing;
	struct disassembly text;
	uint8_t code[4];
	size_t size = cs_etm_session__read_code(listing->session, line->space, line->address, code,
						sizeof(code));
	int error = listing__place(listing, file, line->space, line->address);

	if (!disassembler__decode(view->disassembler, line->isa, line->address, code, size, &text))
		text = (struct disassembly){ .mnemonic = "?" };
	fprintf(file, "\t%s%s%s", text.mnemonic, text.operands[0] ? " " : "", text.operands);
	if (text.has_target && !error) {
		fputs(" <", file);
		error = listing__name(listing, file, line->space, text.target);
		fputc('>', file);
	}
	error = error ?: listing__source(listing, file, line->space, line->address);
	fputc('\n', file);
	return error;
}

static int print_instruction(struct instruction_listing *view, const struct cs_etm_sample *sample,
			     uint64_t address)
{
	struct cached_line *line =
		&view->cache[hash_pair(address, sample->space) >> (64 - CACHE_BITS)];
	struct cached_line wanted = { address, NULL, sample->space, sample->isa };
	FILE *out = listing__line(view->listing, sample, 0), *memory;
	size_t size;
	int error;

	/* How a T32 instruction reads depends on the IT block that it is in. */
	if (sample->isa == CS_ETM_T32)
		return describe(view, out, &wanted);
	if (!line->text || line->address != address || line->space != sample->space ||
	    line->isa != sample->isa) {
		free(line->text);
		*line = wanted;
		memory = open_memstream(&line->text, &size);
		if (!memory)
			return -ENOMEM;
		error = describe(view, memory, line);
		if (fclose(memory) || error)
			return -ENOMEM;
	}
	fputs_unlocked(line->text, out);
	return 0;
}

static unsigned int size_at(struct listing *listing, const struct cs_etm_sample *sample,
			    uint64_t address)
{
	uint8_t code[2] = {};

	if (sample->isa == CS_ETM_T32)
		cs_etm_session__read_code(listing->session, sample->space, address, code,
					  sizeof(code));
	return instruction_size(sample->isa, code);
}

static int list_range(struct instruction_listing *view, const struct cs_etm_sample *sample)
{
	struct listing *listing = view->listing;
	const struct extent *extent;
	uint64_t address = sample->ip;
	int error = 0;

	for (uint64_t i = 0; !error && i < sample->period; i++) {
		if (listing->selection->symbols.nr) {
			extent = functions__find(listing->functions, sample->space, address);
			if (!extent)
				return -ENOMEM;
			view->in_selection = extent->function->selected;
			if (!view->in_selection && sample->addr <= extent->end)
				break;
		}
		if (view->in_selection && !selection__count(listing->selection, 1))
			error = print_instruction(view, sample, address);
		address += size_at(listing, sample, address);
	}
	return error;
}

static int on_sample(void *context, const struct cs_etm_sample *sample)
{
	struct instruction_listing *view = context;
	int error = 0;

	if (!selection__has_sample(view->listing->selection, sample))
		return 0;
	if (sample->type == CS_ETM_SAMPLE_RANGE)
		error = list_range(view, sample);
	else if (is_mark(sample) && view->in_selection)
		listing__mark(view->listing, sample, 0);
	return error ?: listing__check(view->listing);
}

static int begin(void *context, struct cs_etm_session *session)
{
	struct instruction_listing *view = context;

	view->in_selection = !view->listing->selection->symbols.nr;
	view->cache = calloc(1 << CACHE_BITS, sizeof(*view->cache));
	return listing__begin(view->listing, session) ?: view->cache ? 0 : -ENOMEM;
}

static int end(void *context, int error)
{
	struct instruction_listing *view = context;

	for (size_t i = 0; view->cache && i < 1 << CACHE_BITS; i++)
		free(view->cache[i].text);
	free(view->cache);
	return listing__end(view->listing, error);
}

int list_instructions(struct listing *listing, struct decoding *decoding)
{
	struct instruction_listing context = { .listing = listing };
	struct view view = { { .samples = CS_ETM_SAMPLE_RANGE | CS_ETM_SAMPLE_BRANCH |
					  CS_ETM_SAMPLE_LOSS },
			     &context,
			     begin,
			     on_sample,
			     end,
			     .nested = false };
	int error = disassembler__new(&context.disassembler);

	if (error)
		return fail(error, "--insns needs the capstone library: %s", strerror(-error));
	error = selection__decode(listing->selection, decoding, &view);
	disassembler__delete(context.disassembler);
	return error;
}
