// SPDX-License-Identifier: GPL-2.0
/* Whatever --itrace string is accepted must give options that a session accepts. */
#include <cs-etm/events.h>

#include "cs-etm-base/base.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cs_etm_session_opts opts = { .size = sizeof(opts), .jobs = 1 };
	struct cs_etm_itrace itrace = { .size = sizeof(itrace) };
	char *text = strndup((const char *)data, size);
	struct cs_etm_session *session;

	if (text && !cs_etm_itrace__parse(text, &opts, &itrace)) {
		REQUIRE(memchr(itrace.ignored, 0, sizeof(itrace.ignored)));
		REQUIRE(!cs_etm_session__new(&opts, &session));
		cs_etm_session__delete(session);
	}
	free(text);
	return 0;
}
