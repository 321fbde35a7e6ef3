// SPDX-License-Identifier: GPL-2.0
/* The number of threads, on made-up control groups. */
#include <ftw.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cs-etm-session/schedule/cpus.h"

#include <cmocka.h>

static char directory[] = "/tmp/cs-etm-cpus-XXXXXX";

static void put(const char *path, const char *text)
{
	char parents[PATH_MAX];
	FILE *file;

	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		snprintf(parents, sizeof(parents), "%.*s", (int)(slash - path), path);
		mkdir(parents, 0700);
	}
	file = fopen(path, "w");
	assert_non_null(file);
	assert_true(fputs(text, file) >= 0 && !fclose(file));
}

static void the_least_quota_up_the_tree_counts(void **state)
{
	(void)state;
	put("member", "0::/pod/container\n");
	put("two/pod/container/cpu.max", "max 100000\n");
	assert_int_equal(cpus__quota("member", "two"), UINT_MAX);
	put("two/pod/cpu.max", "250000 100000\n");
	put("two/cpu.max", "800000 100000\n");
	assert_int_equal(cpus__quota("member", "two"), 3);
}

/* A container sees its own group at the root, under a name that is not there. */
static void version_1_has_a_tree_for_each_controller(void **state)
{
	(void)state;
	put("member", "5:cpuset:/other\n4:cpu,cpuacct:/docker/1234\n");
	put("one/cpu/cpu.cfs_quota_us", "-1\n");
	put("one/cpu/cpu.cfs_period_us", "50000\n");
	assert_int_equal(cpus__quota("member", "one"), UINT_MAX);
	put("one/cpu/cpu.cfs_quota_us", "100000\n");
	assert_int_equal(cpus__quota("member", "one"), 2);
}

static void threads_do_not_outnumber_cpus_by_much(void **state)
{
	(void)state;
	assert_int_equal(cpus__threads_to_use(1), 1);
	assert_in_range(cpus__threads_to_use(UINT_MAX), 1, sysconf(_SC_NPROCESSORS_CONF) + 1);
}

static int enter(void **state)
{
	(void)state;
	return !mkdtemp(directory) || chdir(directory);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static int leave(void **state)
{
	(void)state;
	return nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_least_quota_up_the_tree_counts),
		cmocka_unit_test(version_1_has_a_tree_for_each_controller),
		cmocka_unit_test(threads_do_not_outnumber_cpus_by_much),
	};

	return cmocka_run_group_tests(tests, enter, leave);
}
