// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/binary-text.h"

#include "cs-etm-base/printable.h"

#define SHORT_BUILD_ID 6
#define MAX_NAMED 3

const char *binary__strerror(const struct cs_etm_binary *binary)
{
	return binary->error == EINVAL ? "it is not a regular file" : strerror(binary->error);
}

static void print_build_id(const struct cs_etm_binary *binary, FILE *out)
{
	fputs(" (build ID ", out);
	for (size_t i = 0; i < min_u64(binary->build_id_size, SHORT_BUILD_ID); i++)
		fprintf(out, "%02x", binary->build_id[i]);
	fputs(binary->build_id_size > SHORT_BUILD_ID ? "...)" : ")", out);
}

void binary__print_problem(const struct cs_etm_binary *binary, FILE *out)
{
	if (binary->anonymous) {
		fprintf(out, "process %d ran code in ", binary->pid);
		print_printable(out, binary->path);
		fputs(", which no file holds", out);
		return;
	}
	if (binary->error && binary->error != ENODATA) {
		print_printable(out, binary->found_at ?: binary->path);
		fprintf(out, " cannot be read: %s", binary__strerror(binary));
		return;
	}
	print_printable(out, binary->path);
	if (binary->build_id_size)
		print_build_id(binary, out);
	if (binary->state == CS_ETM_BINARY_WRONG_BUILD_ID && !binary->build_id_size) {
		fputs(" has been rebuilt or replaced since it ran", out);
		return;
	}
	fputs(" was not found", out);
	if (binary->state == CS_ETM_BINARY_WRONG_BUILD_ID || binary->found_at) {
		fputs("; ", out);
		print_printable(out, binary->found_at ?: "the file");
		fputs(binary->error ? " is cut short" : " has another build ID", out);
	}
}

/* Names those with @check after @before. Returns how many there are. */
static size_t binaries__print_with(const struct binaries *binaries, enum cs_etm_binary_check check,
				   const char *before, FILE *out)
{
	size_t nr = 0;

	array_for_each(each, &binaries->all) {
		const struct cs_etm_binary *binary = &(*each)->info;

		if (binary->state != CS_ETM_BINARY_FOUND || binary->check != check ||
		    ++nr > MAX_NAMED)
			continue;
		fputs(nr == 1 ? before : ", ", out);
		print_printable(out, binary->found_at ?: binary->path);
	}
	if (nr > MAX_NAMED)
		fprintf(out, " and %zu more", nr - MAX_NAMED);
	return nr;
}

void binaries__print_unchecked(const struct binaries *binaries, FILE *out)
{
	if (binaries__print_with(
		    binaries, CS_ETM_CHECK_NEWER,
		    "cs-etm: newer than the recording, which has no build ID to check by: ", out))
		fputs(".\n        After a rebuild the result is wrong: put the build that ran under --symfs.\n",
		      out);
	if (binaries__print_with(
		    binaries, CS_ETM_CHECK_NONE,
		    "cs-etm: taken on trust, since the recording has no build ID to check by: ",
		    out))
		fputs(".\n", out);
}
