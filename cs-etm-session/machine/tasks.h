/* SPDX-License-Identifier: GPL-2.0 */
/* Threads and processes over time. An ID can be used again, so each has a series of lives. */
#ifndef CS_ETM_SESSION_MACHINE_TASKS_H
#define CS_ETM_SESSION_MACHINE_TASKS_H

#include <cs-etm/report.h>

#include "cs-etm-session/machine/spaces.h"
#include "cs-etm-synth/synth.h"

#define COMM_SIZE 64

struct life {
	uint64_t since, until; /* UINT64_MAX if it has not exited */
	int32_t pid;
	struct history *process; /* NULL if unknown */
};

struct task {
	ARRAY(struct life) lives; /* at least one */
	struct cs_etm_thread info;
	struct synth_thread synth;
	uint32_t sure_program; /* the latest that the trace showed it in beyond doubt */
	char comm[COMM_SIZE];
};

/* A zeroed one with its spaces has no tasks. */
struct tasks {
	struct spaces *spaces;
	ARRAY(struct task *) all;
	struct map by_tid, processes;
	/* Those that only the trace tells of. They come while workers are reading @by_tid. */
	struct map strangers;
};

/* These take what a record says. They return as those of spaces.h do. */
int tasks__meet(struct tasks *tasks, uint64_t time, int32_t pid, int32_t tid, struct task **task);
int tasks__fork(struct tasks *tasks, uint64_t time, int32_t pid, int32_t tid, int32_t parent_pid,
		int32_t parent_tid, bool copy_mappings);
int tasks__rename(struct tasks *tasks, uint64_t time, int32_t pid, int32_t tid, const char *comm,
		  bool exec);
void tasks__exit(struct tasks *tasks, uint64_t time, int32_t tid);

/* The task that records tell of, or NULL. Workers may call this. */
struct task *tasks__find(const struct tasks *tasks, int32_t tid);

/* The same, or else a stranger. NULL if memory ran out. */
struct task *tasks__find_or_admit(struct tasks *tasks, int32_t tid);

struct history *tasks__process(const struct tasks *tasks, int32_t pid);
const struct life *task__life(const struct task *task, uint64_t time);
void tasks__free(struct tasks *tasks);

#endif
