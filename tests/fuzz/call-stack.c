// SPDX-License-Identifier: GPL-2.0
/* Damaged trace can give any order of samples. The frames said to be kept must really be. */
#include <cs-etm/call-stack.h>

#include "cs-etm-base/base.h"
#include "tests/fuzz/fuzz.h"

#define SAMPLE_BYTES 6
#define MAX_SAMPLES 256

/* Few addresses, so that returns often match calls. */
static struct cs_etm_sample make_sample(const uint8_t *bytes)
{
	return (struct cs_etm_sample){
		.type = bytes[0] & 7 ? CS_ETM_SAMPLE_BRANCH : CS_ETM_SAMPLE_LOSS,
		.loss = bytes[0] >> 4,
		.flags = bytes[1] | (bytes[2] & 3) << 8 | (bytes[2] >> 5) << 24,
		.cpumode = bytes[3] & 7,
		.isa = bytes[3] >> 3 & 1,
		.insn_size = bytes[3] >> 4 & 4,
		.ip = 4 * bytes[4],
		.addr = 4 * bytes[5],
	};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cs_etm_frame before[MAX_SAMPLES] = {};
	struct cs_etm_call_stack *stack;
	size_t depth = 0;

	if (cs_etm_call_stack__new(&stack))
		return 0;
	for (size_t n = 0; n < min_u64(size / SAMPLE_BYTES, MAX_SAMPLES); n++) {
		struct cs_etm_sample sample = make_sample(data + n * SAMPLE_BYTES);
		size_t kept = cs_etm_call_stack__follow(stack, &sample);

		REQUIRE(kept <= depth && kept <= cs_etm_call_stack__depth(stack));
		depth = cs_etm_call_stack__depth(stack);
		for (size_t i = 0; i < depth; i++) {
			const struct cs_etm_frame *frame = cs_etm_call_stack__frame(stack, i);

			REQUIRE(i >= kept || (frame->return_address == before[i].return_address &&
					      frame->type == before[i].type));
			before[i] = *frame;
		}
	}
	cs_etm_call_stack__delete(stack);
	return 0;
}
