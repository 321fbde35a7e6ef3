// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/dump.h"

#include <inttypes.h>
#include <stdio.h>

#include "cs-etm-decoder/opencsd/tree.h"
#include "cs-etm-decoder/port.h"

#define MAX_LINE 512
#define ETM3_NAMED_EXCEPTIONS 16

static const struct {
	const char *name;
	ocsd_trace_protocol_t packets;
} protocols[] = {
	[CS_ETM_PROTOCOL_ETM3] = { "ETMV3", OCSD_PROTOCOL_ETMV3 },
	[CS_ETM_PROTOCOL_PTM] = { "PTM", OCSD_PROTOCOL_PTM },
	[CS_ETM_PROTOCOL_ETM4] = { "ETMV4I", OCSD_PROTOCOL_ETMV4I },
	[CS_ETM_PROTOCOL_ETE] = { "ETE", OCSD_PROTOCOL_ETMV4I },
};

/* Made when its trace ID first comes, as a sink can serve a hundred units. */
struct parser {
	struct dump *dump;
	const struct cs_etm_unit *unit;
	uint8_t trace_id;
};

struct dump {
	const struct dump_source *source;
	const struct cs_etm_dump_opts *opts;
	struct tree tree;
	struct parser parsers[NR_TRACE_IDS];
	struct port port;
	byte_array port_frames;
	uint64_t offset; /* after the bytes being fed */
	int result;
};

const char *protocol__dump_name(enum cs_etm_protocol protocol)
{
	return protocols[protocol].name;
}

static void give_line(struct dump *dump, const struct cs_etm_unit *unit, const char *text)
{
	struct cs_etm_dump_line line = { CS_ETM_DUMP_PACKET, unit->cpu, text };

	if (!dump->result)
		dump->result = dump->opts->on_line(dump->opts->context, &line);
}

static void describe(const struct cs_etm_unit *unit, const void *packet, char *text, int size)
{
	const ocsd_etmv3_pkt *etm3 = packet;

	/* OpenCSD would read past its table of names. */
	if (unit->protocol == CS_ETM_PROTOCOL_ETM3 && etm3->exception.bits.present &&
	    !etm3->exception.bits.cm_type && etm3->exception.number >= ETM3_NAMED_EXCEPTIONS)
		snprintf(text, size,
			 "BAD_SEQUENCE : Invalid sequence for packet type.; Exception=%u",
			 etm3->exception.number);
	else
		ocsd_pkt_str(protocols[unit->protocol].packets, packet, text, size);
	/* Some of its complaints take two lines. */
	while ((text = strchr(text, '\n')))
		*text = ' ';
}

static ocsd_datapath_resp_t on_packet(const void *context, ocsd_datapath_op_t op,
				      ocsd_trc_index_t index, const void *packet)
{
	const struct parser *parser = context;
	struct dump *dump = parser->dump;
	char text[MAX_LINE];
	int length;

	if (op != OCSD_OP_DATA || dump->result)
		return OCSD_RESP_CONT;
	length = snprintf(text, sizeof(text), "Idx:%" PRIu64 "; ID:%x;\t",
			  tree__widen(index, dump->offset), parser->trace_id);
	describe(parser->unit, packet, text + length, MAX_LINE - length);
	give_line(dump, parser->unit, text);
	return OCSD_RESP_CONT;
}

static void need_parser(struct dump *dump, uint8_t trace_id)
{
	struct parser *parser = &dump->parsers[trace_id];

	if (parser->unit || !dump->source->units[trace_id] || dump->result)
		return;
	*parser = (struct parser){ dump, dump->source->units[trace_id], trace_id };
	dump->result = tree__add_parser(&dump->tree, parser->unit, trace_id, on_packet, parser);
}

int dump__new(const struct dump_source *source, const struct cs_etm_dump_opts *opts,
	      struct dump **result)
{
	struct dump *dump = calloc(1, sizeof(*dump));
	bool framed = source->framing != FRAMING_NONE;

	if (!dump || tree__init_parser(&dump->tree, framed)) {
		free(dump);
		return -ENOMEM;
	}
	dump->source = source;
	dump->opts = opts;
	dump->port.framing = source->framing;
	dump->offset = source->offset;
	for (int id = 0; id < NR_TRACE_IDS && !framed; id++)
		need_parser(dump, id);
	*result = dump;
	return 0;
}

void dump__delete(struct dump *dump)
{
	if (!dump)
		return;
	tree__exit(&dump->tree);
	array__free(&dump->port_frames);
	free(dump);
}

/* Where a parser gives up, the listing goes on from the next sync point. */
static void feed(struct dump *dump, const uint8_t *bytes, size_t size, size_t step)
{
	dump->offset += size;
	for (size_t done = 0; done < size && !dump->result;) {
		done += tree__feed(&dump->tree, dump->offset - size + done, bytes + done,
				   size - done);
		if (done == size)
			break;
		tree__signal(&dump->tree, OCSD_OP_RESET);
		done += step - done % step;
	}
}

static void take_barrier(struct dump *dump)
{
	char text[MAX_LINE];

	tree__signal(&dump->tree, OCSD_OP_RESET);
	dump->offset += FRAME_SIZE;
	for (int id = 0; id < NR_TRACE_IDS; id++) {
		if (!dump->source->units[id] || dump->source->units[id]->trace_id != (uint32_t)id)
			continue;
		snprintf(text, sizeof(text), "ID:%x\tRESET operation on trace decode path", id);
		give_line(dump, dump->source->units[id], text);
	}
}

static void feed_frames(struct dump *dump, const uint8_t *frames, size_t size)
{
	size_t from = 0;

	for (size_t at = 0; at < size; at += FRAME_SIZE) {
		if (frame__is_barrier(frames + at)) {
			feed(dump, frames + from, at - from, FRAME_SIZE);
			take_barrier(dump);
			from = at + FRAME_SIZE;
			continue;
		}
		for (size_t i = at; i < at + FRAME_SIZE - 1; i += 2)
			if (frames[i] & 1 && OCSD_IS_VALID_CS_SRC_ID(frames[i] >> 1))
				need_parser(dump, frames[i] >> 1);
	}
	feed(dump, frames + from, size - from, FRAME_SIZE);
}

static void feed_port(struct dump *dump, const uint8_t *bytes, size_t size)
{
	byte_array *frames = &dump->port_frames;
	uint64_t skipped = 0;

	frames->nr = 0;
	if (port__find_frames(&dump->port, bytes, size, frames, &skipped))
		dump->result = -ENOMEM;
	else if (frames->nr)
		feed_frames(dump, frames->items, frames->nr);
}

int dump__feed(struct dump *dump, const uint8_t *bytes, size_t size)
{
	if (framing__is_port(dump->source->framing))
		feed_port(dump, bytes, size);
	else if (dump->source->framing == FRAMING_MEMORY)
		feed_frames(dump, bytes, size - size % FRAME_SIZE);
	else
		feed(dump, bytes, size, 1);
	return dump->result;
}
