// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/schedule/cpus.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cs-etm-base/base.h"

/* glibc reserves 64 MiB for each thread's heap, and most of the address space must stay free. */
#define ADDRESS_SPACE_PER_THREAD (256u << 20)

/* The first two numbers in a file. What is not a positive number is 0. */
static void read_numbers(const char *root, const char *group, const char *name, uint64_t numbers[2])
{
	char path[PATH_MAX], line[64], *rest = line;
	FILE *file = NULL;

	numbers[0] = numbers[1] = 0;
	if (snprintf(path, sizeof(path), "%s%s/%s", root, group, name) < (int)sizeof(path))
		file = fopen(path, "re");
	if (!file)
		return;
	if (fgets(line, sizeof(line), file) && *line != '-')
		for (int i = 0; i < 2; i++)
			numbers[i] = strtoull(rest, &rest, 10);
	fclose(file);
}

static uint64_t quota_of(const char *root, const char *group, bool version_1)
{
	uint64_t quota[2], period[2];

	read_numbers(root, group, version_1 ? "cpu.cfs_quota_us" : "cpu.max", quota);
	period[0] = quota[1];
	if (version_1)
		read_numbers(root, group, "cpu.cfs_period_us", period);
	return quota[0] && period[0] ? (quota[0] - 1) / period[0] + 1 : UINT_MAX;
}

/* The least of @group and those above it, which it is cut down to. */
static uint64_t least_quota(const char *root, char *group, bool version_1)
{
	uint64_t least = quota_of(root, group, version_1);

	for (char *slash; (slash = strrchr(group, '/'));) {
		*slash = '\0';
		least = min_u64(least, quota_of(root, group, version_1));
	}
	return least;
}

static bool lists_cpu(char *controllers)
{
	while (controllers)
		if (!strcmp(strsep(&controllers, ","), "cpu"))
			return true;
	return false;
}

unsigned int cpus__quota(const char *membership, const char *root)
{
	FILE *file = fopen(membership, "re");
	char line[PATH_MAX], root_1[PATH_MAX];
	uint64_t least = UINT_MAX;

	if (!file)
		return least;
	snprintf(root_1, sizeof(root_1), "%s/cpu", root);
	/* A line is ID:CONTROLLERS:GROUP, with no controllers in version 2. */
	while (fgets(line, sizeof(line), file)) {
		char *group = line, *controllers;

		line[strcspn(line, "\n")] = '\0';
		strsep(&group, ":");
		controllers = strsep(&group, ":");
		if (group && !*controllers)
			least = min_u64(least, least_quota(root, group, false));
		else if (group && lists_cpu(controllers))
			least = min_u64(least, least_quota(root_1, group, true));
	}
	fclose(file);
	return least;
}

static unsigned int allowed_cpus(void)
{
	cpu_set_t set;

	if (!sched_getaffinity(0, sizeof(set), &set))
		return CPU_COUNT(&set);
	return max_u64(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

unsigned int cpus__threads_to_use(unsigned int wanted)
{
	uint64_t nr = allowed_cpus();
	struct rlimit space;

	/* One more can run while the caller's thread waits for its output. Others would only queue. */
	if (wanted)
		nr = min_u64(wanted, nr + 1);
	else
		nr = min_u64(nr, cpus__quota("/proc/self/cgroup", "/sys/fs/cgroup"));
	if (!getrlimit(RLIMIT_AS, &space))
		nr = min_u64(nr, space.rlim_cur / ADDRESS_SPACE_PER_THREAD);
	return max_u64(nr, 1);
}
