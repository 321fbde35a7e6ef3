// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/branch-list.h"

#include <limits.h>

#include "cs-etm-input/images/finder.h"
#include "cs-etm-tool/files.h"
#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/choice.h"
#include "cs-etm-tool/profile/import.h"
#include "cs-etm-tool/profile/path-counter.h"

#define MAX_NAMED 3

struct listed_binary {
	struct path_counter counter; /* without a program if the binary was not found */
	uint64_t lost_atoms;
};

struct importer {
	struct profile *profile;
	struct cs_etm_finder *finder;
	ARRAY(struct listed_binary) binaries;
	struct key_map by_name; /* to 1 + the index */
	struct listed_binary *current;
	uint64_t atoms, lost_atoms;
};

bool recording_has_branch_list(const struct cs_etm_recording *recording)
{
	return recording->branch_list.bytes;
}

static int importer__add_binary(struct importer *importer, struct cs_etm_binary id)
{
	struct listed_binary listed = {};
	char path[PATH_MAX];
	int err = finder__locate(importer->finder, &id, path);

	if (!err) {
		id.state = CS_ETM_BINARY_FOUND;
		id.found_at = path;
		err = program__open_binary(&id, NULL, NULL, &listed.counter.program);
	}
	if (err == -ENOMEM)
		return err;
	if (err) {
		id.state = err == -ESTALE ? CS_ETM_BINARY_WRONG_BUILD_ID : CS_ETM_BINARY_MISSING;
		id.found_at = NULL;
		listed.counter.program = NULL;
	}
	listed.counter.binary = import_binary(importer->profile, &id);
	if (listed.counter.binary && !array__push(&importer->binaries, listed))
		return 0;
	if (!err)
		program__close(listed.counter.program);
	return -ENOMEM;
}

static int visit_binary(void *context, const struct cs_etm_binary *binary)
{
	char name[PATH_MAX + sizeof(struct build_id_text) + 16];
	struct importer *importer = context;
	struct key_entry *entry;

	snprintf(name, sizeof(name), "%d %s %s", binary->kind,
		 build_id_text(binary->build_id, binary->build_id_size).text, binary->path);
	entry = key_map__insert_string(&importer->by_name, name);
	if (!entry || (!entry->value && importer__add_binary(importer, *binary)))
		return -ENOMEM;
	entry->value = entry->value ?: importer->binaries.nr;
	importer->current = &importer->binaries.items[entry->value - 1];
	return 0;
}

static int visit_path(void *context, const struct branch_path *path)
{
	struct importer *importer = context;
	struct listed_binary *listed = importer->current;
	uint64_t followed = 0, lost;

	if (listed->counter.program && path_counter__add(&listed->counter, path, &followed))
		return -ENOMEM;
	lost = count_multiply(path->nr_atoms - followed, path->count);
	listed->lost_atoms = count_add(listed->lost_atoms, lost);
	importer->lost_atoms = count_add(importer->lost_atoms, lost);
	importer->atoms = count_add(importer->atoms, count_multiply(path->nr_atoms, path->count));
	return 0;
}

static int by_loss(const void *left, const void *right)
{
	const struct listed_binary *a = left, *b = right;

	return compare_u64(b->lost_atoms, a->lost_atoms) ?:
		       compare_u64(a->counter.binary->id.index, b->counter.binary->id.index);
}

static const char *cause_of_loss(const struct listed_binary *listed)
{
	const struct cs_etm_binary *id = &listed->counter.binary->id;

	if (!listed->counter.program)
		return id->state == CS_ETM_BINARY_MISSING ? "was not found" :
							    "was found only as another build";
	if (id->kind == CS_ETM_BINARY_FILE)
		return "contradicts some of its paths";
	return "was patched or relocated along some of its paths";
}

static void importer__report(struct importer *importer, const char *name)
{
	size_t lacking = 0, lossy = 0;

	array__sort(&importer->binaries, by_loss);
	message("%s: %s of its %s branches were not counted:", name,
		with_commas(importer->lost_atoms).text, with_commas(importer->atoms).text);
	array_for_each(listed, &importer->binaries) {
		const struct cs_etm_binary *id = &listed->counter.binary->id;

		lacking += listed->lost_atoms && !listed->counter.program;
		if (listed->lost_atoms && lossy++ < MAX_NAMED)
			message("  %s (build ID %s) %s", id->path,
				build_id_text(id->build_id, id->build_id_size).text,
				cause_of_loss(listed));
	}
	if (lossy > MAX_NAMED)
		message("  and %zu more", lossy - MAX_NAMED);
	if (lacking)
		message("Copy the files from the device and pass --symfs, or name one with --binary or --vmlinux.");
}

static int importer__finish(struct importer *importer, bool damaged)
{
	array_for_each(listed, &importer->binaries) {
		listed->counter.binary->quality |=
			PROFILE_TRACED | (damaged || importer->lost_atoms ? PROFILE_LOSSY : 0);
		if (path_counter__finish(&listed->counter))
			return -ENOMEM;
	}
	return 0;
}

static void importer__free(struct importer *importer)
{
	array_for_each(listed, &importer->binaries) {
		path_counter__free(&listed->counter);
		if (listed->counter.program)
			program__close(listed->counter.program);
	}
	array__free(&importer->binaries);
	key_map__free(&importer->by_name, NULL);
	cs_etm_finder__delete(importer->finder);
}

int branch_list__count(struct decoding *decoding, struct profile *profile)
{
	const struct options *options = decoding->options;
	struct importer importer = { profile, .finder = files__new_finder(&options->recording) };
	struct branch_list_visitor visitor = { visit_binary, visit_path, &importer };
	int err = importer.finder ? branch_list__visit(decoding->recording, &visitor) : -ENOMEM;
	bool damaged = cs_etm_recording__damaged(decoding->recording);

	err = decoding__check(decoding, err ?: importer__finish(&importer, damaged));
	if (!err && importer.lost_atoms)
		importer__report(&importer, decoding->name);
	if (!err && options->strict && (damaged || importer.lost_atoms))
		err = fail(-EBADMSG, "%s: branches were lost, and --strict was given",
			   decoding->name);
	importer__free(&importer);
	return err ? ALREADY_REPORTED : files__check();
}
