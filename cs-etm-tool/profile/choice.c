// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/choice.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/report.h"
#include "cs-etm-tool/symbols/program.h"

/* Fewer hex digits than this are more likely a name, such as "dd" or "cafe". */
#define MIN_BUILD_ID_DIGITS 8
#define MAX_LISTED 20

struct build_id_text build_id_text(const uint8_t *id, size_t size)
{
	struct build_id_text hex = { "none" };

	for (size_t i = 0; i < size; i++)
		snprintf(hex.text + 2 * i, 3, "%02x", id[i]);
	return hex;
}

int choice__init(struct choice *choice, const char *text)
{
	struct program *program;
	struct stat status;
	const uint8_t *id;
	int err;

	*choice = (struct choice){ .text = text };
	if (!text || stat(text, &status) || !S_ISREG(status.st_mode))
		return 0;
	err = program__open(text, NULL, &program);
	/* A bare name may well be that of a script in this directory too. */
	if (err)
		return strchr(text, '/') ? fail(err, "%s: %s", text, program__strerror(err)) : 0;
	choice->files[0] = text;
	choice->build_id_size = program__build_id(program, &id);
	if (choice->build_id_size)
		memcpy(choice->build_id, id, choice->build_id_size);
	program__close(program);
	return 0;
}

static bool is_build_id_of(const char *text, const struct cs_etm_binary *binary)
{
	uint8_t padded[CS_ETM_MAX_BUILD_ID] = {};

	memcpy(padded, binary->build_id, binary->build_id_size);
	text += strncmp(text, "0x", 2) ? 0 : 2;
	return binary->build_id_size && strlen(text) >= MIN_BUILD_ID_DIGITS &&
	       !strncasecmp(text, build_id_text(padded, sizeof(padded)).text, strlen(text));
}

/* Whether @name is @stem and then a suffix or a version: libc.so.6, libc-2.31.so. */
static bool has_stem(const char *name, const char *stem)
{
	const char *rest = name + strnlen(name, strlen(stem));

	return !strncmp(name, stem, strlen(stem)) &&
	       (rest[0] == '.' || (rest[0] == '-' && isdigit((unsigned char)rest[1])));
}

static enum match match_name(const char *text, const struct cs_etm_binary *binary)
{
	const char *name =
		binary->kind == CS_ETM_BINARY_KERNEL ? "vmlinux" : basename(binary->path);

	if (!strcmp(text, binary->path))
		return MATCH_PATH;
	if (!strcmp(basename(text), name))
		return MATCH_NAME;
	return has_stem(name, text) ? MATCH_STEM : MATCH_NONE;
}

bool choice__admits(const struct choice *choice, const struct cs_etm_binary *binary)
{
	return !choice->side || (choice->side == SIDE_USER) == (binary->kind == CS_ETM_BINARY_FILE);
}

enum match choice__match(const struct choice *choice, const struct cs_etm_binary *binary)
{
	uint8_t id[CS_ETM_MAX_BUILD_ID] = {};
	enum match by_name;

	if (!choice__admits(choice, binary))
		return MATCH_NONE;
	if (!choice->text)
		return MATCH_NAME;
	by_name = match_name(choice->text, binary);
	if (!choice->files[0]) {
		if (is_build_id_of(choice->text, binary))
			return MATCH_BUILD_ID;
		/* A mistyped path must not stand for whatever has the same last part. */
		return strchr(choice->text, '/') && by_name != MATCH_PATH ? MATCH_NONE : by_name;
	}

	memcpy(id, binary->build_id, binary->build_id_size);
	if (binary->build_id_size && !memcmp(id, choice->build_id, sizeof(id)))
		return MATCH_BUILD_ID;
	if (by_name < MATCH_NAME)
		return MATCH_NONE;
	return binary->build_id_size ? MATCH_OTHER_BUILD : by_name;
}

static struct build_id_text id_of(const struct profile_binary *binary)
{
	return build_id_text(binary->id.build_id, binary->id.build_id_size);
}

void list_binaries(const struct profile *profile)
{
	ranking ranks = {};

	if (rank_binaries(profile, &ranks))
		return;
	message(ranks.nr ? "the input holds these binaries (instructions, build ID, path):" :
			   "the input holds no counts for any binary");
	for (size_t i = 0; i < min_u64(ranks.nr, MAX_LISTED); i++)
		message("%15s  %-40s  %s", with_commas(ranks.items[i].instructions).text,
			id_of(ranks.items[i].binary).text, ranks.items[i].binary->id.path);
	if (ranks.nr > MAX_LISTED)
		message("and %zu more, which `cs-etm profile` lists when given no --format",
			ranks.nr - MAX_LISTED);
	array__free(&ranks);
}

/* @closest is the best match, if any. */
static void explain_no_match(const struct choice *choice, const struct profile_binary *closest)
{
	const char *text = choice->text;

	if (choice->side && !closest)
		message("no %s code was counted%s%s", choice->side == SIDE_USER ? "user" : "kernel",
			text ? " in " : "", text ?: "");
	else if (!text)
		message("no code in a known binary was counted");
	else if (closest && choice__match(choice, &closest->id) == MATCH_OTHER_BUILD)
		message("%s does not match the build that was recorded: its build ID is %s, and that of %s was %s",
			text, build_id_text(choice->build_id, choice->build_id_size).text,
			closest->id.path, id_of(closest).text);
	else if (closest && closest->id.state == CS_ETM_BINARY_UNUSED)
		message("the input names %s, but holds no counts for it", closest->id.path);
	else if (closest && closest->id.state != CS_ETM_BINARY_FOUND)
		message("nothing was counted in %s, as that build (ID %s) was not found; give its file to --binary",
			closest->id.path, id_of(closest).text);
	else if (!choice->files[0] && strchr(text, '/'))
		message("%s is no file here, and the trace never entered a binary of that path",
			text);
	else if (choice->build_id_size)
		message("the trace never entered %s (build ID %s)", text,
			build_id_text(choice->build_id, choice->build_id_size).text);
	else
		message("the trace never entered %s", text);
}

static void warn_of_rivals(const struct choice *choice, const struct profile *profile,
			   const struct profile_binary *picked)
{
	array_for_each(each, &profile->binaries) {
		const struct profile_binary *binary = *each;
		enum match match = choice__match(choice, &binary->id);

		if (binary != picked && profile_binary__ran(binary) && match > MATCH_STEM)
			message("warning: left out %s (build ID %s), which may be another build",
				binary->id.path, id_of(binary).text);
		else if (profile_binary__ran(binary) && match == MATCH_OTHER_BUILD)
			message("left out another build of %s (build ID %s)", binary->id.path,
				id_of(binary).text);
	}
}

struct profile_binary *choice__pick(const struct choice *choice, const struct profile *profile)
{
	struct profile_binary *best = NULL;
	unsigned int best_score = 0;
	size_t ties = 0;

	array_for_each(binary, &profile->binaries) {
		enum match match = choice__match(choice, &(*binary)->id);
		unsigned int score = match ? 2 * match + profile_binary__ran(*binary) : 0;

		if (score > best_score) {
			best = *binary;
			best_score = score;
			ties = 0;
		}
		ties += score == best_score;
	}

	if (!best || !profile_binary__ran(best) || best_score / 2 == MATCH_OTHER_BUILD) {
		explain_no_match(choice, best);
	} else if (ties == 1) {
		warn_of_rivals(choice, profile, best);
		best->twin = choice->files[0];
		return best;
	} else if (choice->text) {
		message("%s names %zu binaries or builds; give --binary the file or the build ID of one",
			choice->text, ties);
	} else {
		message("this format is for one binary; choose it with --binary");
	}
	list_binaries(profile);
	return NULL;
}
