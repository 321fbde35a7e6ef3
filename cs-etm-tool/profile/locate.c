// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/locate.h"

#include <limits.h>

#include "cs-etm-input/images/finder.h"
#include "cs-etm-tool/files.h"

int profile_binary__locate(struct profile_binary *binary, const struct cs_etm_recording_opts *opts)
{
	struct cs_etm_finder *finder;
	char path[PATH_MAX];
	int err;

	if (binary->id.state == CS_ETM_BINARY_FOUND || !profile_binary__ran(binary))
		return 0;
	finder = files__new_finder(opts);
	err = finder ? finder__locate(finder, &binary->id, path) : -ENOMEM;
	cs_etm_finder__delete(finder);
	if (err)
		return err == -ENOMEM ? err : 0;
	return profile_binary__found_at(binary, path);
}
