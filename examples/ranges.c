// SPDX-License-Identifier: GPL-2.0
/* ranges: decodes trace and code that lie in memory, as a fuzzer or a debugger has them. */
#include <cs-etm/cs-etm.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* 0x1000: subs x0, x0, #1; b.ne 0x1000; ret */
static const uint8_t code[] = "\x00\x04\x00\xf1\xe1\xff\xff\x54\xc0\x03\x5f\xd6";

/* A sync point; trace comes on at 0x1000; then a branch is taken, taken, not taken and taken. */
static const uint8_t trace[] = "\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x00"
			       "\x04\x82\x00\x08\x00\x00\x30"
			       "\xf7\xf7\xf6\xf7";

static int print_range(void *out, const struct cs_etm_sample *range)
{
	return fprintf(out, "%#" PRIx64 "..%#" PRIx64 ": %" PRIu64 "\n", range->ip, range->addr,
		       range->period) < 0;
}

int main(void)
{
	struct cs_etm_session_opts opts = { sizeof(opts), .context = stdout,
					    .on_sample = print_range,
					    .samples = CS_ETM_SAMPLE_RANGE, .jobs = 1 };
	struct cs_etm_unit_opts unit = { sizeof(unit), .protocol = CS_ETM_PROTOCOL_ETM4 };
	struct cs_etm_mapping_opts memory = { sizeof(memory), .address = 0x1000, .bytes = code,
					      .length = sizeof(code) - 1 };
	struct cs_etm_trace_opts buffer = { sizeof(buffer), .framing = CS_ETM_FRAMING_NONE,
					    .bytes = trace, .length = sizeof(trace) - 1 };
	struct cs_etm_session *session;
	int err = cs_etm_session__new(&opts, &session);

	err = err ?: cs_etm_session__add_unit(session, &unit);
	err = err ?: cs_etm_session__add_mapping(session, &memory);
	err = err ?: cs_etm_session__add_trace(session, &buffer);
	err = err ?: cs_etm_session__flush(session, true);
	if (err < 0)
		fprintf(stderr, "ranges: %s\n", strerror(-err));
	cs_etm_session__delete(session);
	return !!err;
}
