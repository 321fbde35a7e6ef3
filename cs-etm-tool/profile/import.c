// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/import.h"

#include <cs-etm/report.h>

#include "cs-etm-tool/symbols/program.h"

struct importer {
	struct profile *profile;
	unsigned int quality;
	struct profile_binary **ours; /* by the index of a session's binary */
};

struct profile_binary *import_binary(struct profile *profile, const struct cs_etm_binary *binary)
{
	struct cs_etm_binary id = *binary;
	struct program *program;
	const uint8_t *build_id;

	if (!id.build_id_size && id.state == CS_ETM_BINARY_FOUND && id.found_at &&
	    !program__open(id.found_at, NULL, &program)) {
		id.build_id_size = program__build_id(program, &build_id);
		if (id.build_id_size)
			memcpy(id.build_id, build_id, id.build_id_size);
		program__close(program);
	}
	return profile__binary(profile, &id);
}

/* @theirs may be NULL, and then so is the result. */
static int importer__binary(struct importer *importer, const struct cs_etm_binary *theirs,
			    struct profile_binary **ours)
{
	struct profile_binary **known = theirs ? &importer->ours[theirs->index] : NULL;

	if (known && !*known) {
		*known = import_binary(importer->profile, theirs);
		if (!*known)
			return -ENOMEM;
		(*known)->quality |= importer->quality;
	}
	*ours = known ? *known : NULL;
	return 0;
}

static int import_count(void *context, const struct cs_etm_count *count)
{
	struct profile_binary *from, *to;

	if (!count->count)
		return 0;
	if (importer__binary(context, count->from_binary, &from) ||
	    importer__binary(context, count->to_binary, &to))
		return -ENOMEM;
	if (count->type == CS_ETM_COUNT_BRANCH)
		return profile__add_branch(from, to,
					   (struct profile_branch){ .from = count->from,
								    .to = count->to,
								    .count = count->count,
								    .flags = count->flags });
	if (count->type != CS_ETM_COUNT_RUN || !from || from != to || count->to < count->from)
		return 0;
	return array__push(&from->runs, (struct profile_run){ count->from, count->to, count->count,
							      count->instructions });
}

int import_counts(struct profile *profile, struct cs_etm_session *session, unsigned int quality)
{
	struct importer importer = {
		.profile = profile,
		.quality = quality,
	};
	const struct cs_etm_binary *theirs;
	struct profile_binary *ours;
	size_t nr = 0;
	int err;

	while (cs_etm_session__binary(session, nr))
		nr++;
	importer.ours = (struct profile_binary **)calloc(nr + 1, sizeof(*importer.ours));
	err = importer.ours ? cs_etm_session__counts(session, import_count, &importer) : -ENOMEM;
	for (size_t i = 0; !err && (theirs = cs_etm_session__binary(session, i)); i++)
		if (theirs->state == CS_ETM_BINARY_MISSING ||
		    theirs->state == CS_ETM_BINARY_WRONG_BUILD_ID)
			err = importer__binary(&importer, theirs, &ours);
	free((void *)importer.ours);
	return err;
}
