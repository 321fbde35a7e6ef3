/* SPDX-License-Identifier: GPL-2.0 */
/* How many threads this process has the means to keep busy. */
#ifndef CS_ETM_SESSION_SCHEDULE_CPUS_H
#define CS_ETM_SESSION_SCHEDULE_CPUS_H

/* At least 1, and no more than @wanted, unless that is 0. */
unsigned int cpus__threads_to_use(unsigned int wanted);

/*
 * The CPUs' worth of time that control groups allow, rounded up; UINT_MAX if there is no limit.
 * @membership is a file like /proc/self/cgroup, and @root is where the groups are mounted.
 */
unsigned int cpus__quota(const char *membership, const char *root);

#endif
