// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/tasks.h"

#include <stdio.h>

static void *lookup(const struct map *map, int32_t id)
{
	const struct map_entry *entry = map__find(map, id, 0);

	return entry ? entry->pointer : NULL;
}

static int enter(struct map *map, int32_t id, void *pointer)
{
	struct map_entry *entry = map__insert(map, id, 0);

	if (entry)
		entry->pointer = pointer;
	return entry ? 0 : -ENOMEM;
}

struct task *tasks__find(const struct tasks *tasks, int32_t tid)
{
	return lookup(&tasks->by_tid, tid);
}

struct history *tasks__process(const struct tasks *tasks, int32_t pid)
{
	return lookup(&tasks->processes, pid);
}

/* The task of @tid in @map; a new one has one life, of which nothing is known. */
static struct task *find_or_add(struct tasks *tasks, struct map *map, int32_t tid)
{
	struct life unknown = { .until = UINT64_MAX, .pid = tid ? -1 : 0 };
	struct task *task = lookup(&tasks->strangers, tid);

	if (!task) {
		task = calloc(1, sizeof(*task));
		if (!task || array__push(&tasks->all, task)) {
			free(task);
			return NULL;
		}
		task->info = (struct cs_etm_thread){ unknown.pid, tid, task->comm, 0 };
		if (array__push(&task->lives, unknown))
			return NULL;
	}
	return enter(map, tid, task) ? NULL : task;
}

struct task *tasks__find_or_admit(struct tasks *tasks, int32_t tid)
{
	return tasks__find(tasks, tid) ?: find_or_add(tasks, &tasks->strangers, tid);
}

static struct history *find_or_add_process(struct tasks *tasks, int32_t pid)
{
	struct history *process = tasks__process(tasks, pid);

	if (process)
		return process;
	process = calloc(1, sizeof(*process));
	if (process && !enter(&tasks->processes, pid, process))
		return process;
	free(process);
	return NULL;
}

static int begin_life(struct task *task, uint64_t time, int32_t pid, struct history *process)
{
	struct life life = { time, UINT64_MAX, pid, process };

	task->info.pid = pid;
	if (!array__last(&task->lives)->process)
		task->lives.nr--;
	return array__push(&task->lives, life);
}

int tasks__meet(struct tasks *tasks, uint64_t time, int32_t pid, int32_t tid, struct task **task)
{
	struct history *process;
	const struct life *life;

	*task = tasks__find(tasks, tid) ?: find_or_add(tasks, &tasks->by_tid, tid);
	if (!*task)
		return -ENOMEM;
	life = array__last(&(*task)->lives);
	if (life->process && (life->pid == pid || pid < 0))
		return 0;
	process = find_or_add_process(tasks, pid);
	if (!process)
		return -ENOMEM;
	return (process->views.nr ? 0 : spaces__start(tasks->spaces, process, 0, NULL)) ?:
		       begin_life(*task, time, pid, process);
}

int tasks__fork(struct tasks *tasks, uint64_t time, int32_t pid, int32_t tid, int32_t parent_pid,
		int32_t parent_tid, bool copy_mappings)
{
	const struct task *parent = tasks__find(tasks, parent_tid);
	struct history *process = find_or_add_process(tasks, pid);
	struct task *task;
	int err = process ? 0 : -ENOMEM;

	if (!err && pid != parent_pid && pid == tid && copy_mappings)
		err = spaces__start(tasks->spaces, process, time,
				    tasks__process(tasks, parent_pid));
	err = err ?: tasks__meet(tasks, time, pid, tid, &task);
	if (err)
		return err;
	if (parent && parent != task)
		memcpy(task->comm, parent->comm, sizeof(task->comm));
	return array__last(&task->lives)->until == UINT64_MAX ?
		       0 :
		       begin_life(task, time, pid, process);
}

int tasks__rename(struct tasks *tasks, uint64_t time, int32_t pid, int32_t tid, const char *comm,
		  bool exec)
{
	struct task *task;
	struct life *life;
	int err = tasks__meet(tasks, time, pid, tid, &task);

	if (err)
		return err;
	snprintf(task->comm, sizeof(task->comm), "%s", comm);
	if (!exec)
		return 0;
	/* A thread that execs takes over its leader's ID, after the leader has exited. */
	life = array__last(&task->lives);
	life->until = UINT64_MAX;
	return spaces__start(tasks->spaces, life->process, time, NULL);
}

void tasks__exit(struct tasks *tasks, uint64_t time, int32_t tid)
{
	struct task *task = tasks__find(tasks, tid);

	if (task)
		array__last(&task->lives)->until = time;
}

const struct life *task__life(const struct task *task, uint64_t time)
{
	size_t begun = array__count_leading(life, &task->lives, life->since <= time);

	return &task->lives.items[max_u64(begun, 1) - 1];
}

void tasks__free(struct tasks *tasks)
{
	array_for_each(task, &tasks->all) {
		array__free(&(*task)->lives);
		free(*task);
	}
	for (size_t i = 0; i < tasks->processes.room; i++) {
		struct history *process = tasks->processes.entries[i].pointer;

		if (process)
			array__free(&process->views);
		free(process);
	}
	array__free(&tasks->all);
	map__free(&tasks->by_tid);
	map__free(&tasks->strangers);
	map__free(&tasks->processes);
}
