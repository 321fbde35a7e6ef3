// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/schedule/workers.h"

#include <sched.h>
#include <signal.h>

#include "cs-etm-session/schedule/cpus.h"

/* A job takes about as long as going to sleep and waking up, so a thread first looks a few times. */
#define LOOKS_BEFORE_SLEEP 200
#define STACK_SIZE (1u << 20)

enum job_state {
	JOB_QUEUED,
	JOB_STARTED,
	JOB_DONE
};

int workers__init(struct workers *workers, unsigned int nr, const struct worker_tools *tools)
{
	nr = min_u64(cpus__threads_to_use(nr), CS_ETM_MAX_JOBS);
	workers->each = aligned_alloc(_Alignof(struct worker), nr * sizeof(struct worker));
	if (!workers->each)
		return -ENOMEM;
	workers->pool = STEP_POOL_INIT;
	for (unsigned int i = 0; i < nr; i++) {
		workers->each[i] = (struct worker){ .tools = *tools, .all = workers };
		workers->each[i].tools.pool = &workers->pool;
	}
	workers->each[0].tools.may_open = true;
	workers->nr = nr;
	workers->nr_started = 1;
	pthread_mutex_init(&workers->lock, NULL);
	pthread_cond_init(&workers->work_came, NULL);
	pthread_cond_init(&workers->work_done, NULL);
	return 0;
}

/* Takes @wanted off the queue if it is there, or else the first job. The lock is held. */
static struct job *dequeue(struct workers *workers, const struct job *wanted)
{
	struct job **link = &workers->first_queued, *before = NULL, *job;

	if (wanted && wanted->state == JOB_QUEUED)
		for (; *link != wanted; link = &before->next_queued)
			before = *link;
	job = *link;
	if (!job)
		return NULL;
	*link = job->next_queued;
	if (workers->last_queued == job)
		workers->last_queued = before;
	workers->nr_queued--;
	job->state = JOB_STARTED;
	return job;
}

/* The lock is held before and after. */
static void run_unlocked(struct worker *worker, struct job *job)
{
	struct workers *workers = worker->all;

	pthread_mutex_unlock(&workers->lock);
	job__run(job, &worker->tools);
	pthread_mutex_lock(&workers->lock);
	if (job->lacking) {
		job->next_queued = workers->stalled;
		workers->stalled = job;
		workers->nr_stalled++;
	} else {
		job->state = JOB_DONE;
	}
	pthread_cond_signal(&workers->work_done);
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct workers *workers = worker->all;

	/* perf enters a container's mount namespace, which a thread that shares its root cannot. */
	unshare(CLONE_FS);
	workers->nr_running++;
	pthread_mutex_lock(&workers->lock);
	while (!workers->quitting) {
		struct job *job = dequeue(workers, NULL);

		if (job) {
			run_unlocked(worker, job);
			continue;
		}
		pthread_mutex_unlock(&workers->lock);
		for (int i = 0; i < LOOKS_BEFORE_SLEEP && !workers->nr_queued; i++)
			sched_yield();
		pthread_mutex_lock(&workers->lock);
		if (!workers->nr_queued && !workers->quitting)
			pthread_cond_wait(&workers->work_came, &workers->lock);
	}
	pthread_mutex_unlock(&workers->lock);
	return NULL;
}

void workers__expect(struct workers *workers, uint64_t nr_jobs)
{
	static const int faults[] = { SIGBUS, SIGSEGV, SIGFPE, SIGILL };
	unsigned int wanted = min_u64(workers->nr, nr_jobs / 2);
	pthread_attr_t attributes;
	sigset_t all, before;

	if (workers->nr_started >= wanted)
		return;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	/* Signals are the program's, and so are for its own threads. */
	sigfillset(&all);
	/* A fault whose signal is blocked would end the process, past any handler. */
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		sigdelset(&all, faults[i]);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	for (; workers->nr_started < wanted; workers->nr_started++) {
		struct worker *worker = &workers->each[workers->nr_started];

		if (pthread_create(&worker->thread, &attributes, work, worker))
			break;
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	/* A thread that slept here would be woken on a new worker's CPU, and share it for a while. */
	while (workers->nr_running + 1 < workers->nr_started)
		sched_yield();
}

void workers__submit(struct workers *workers, struct job *job)
{
	job->next_queued = NULL;
	job->state = JOB_QUEUED;
	pthread_mutex_lock(&workers->lock);
	if (workers->last_queued)
		workers->last_queued->next_queued = job;
	else
		workers->first_queued = job;
	workers->last_queued = job;
	workers->nr_queued++;
	pthread_mutex_unlock(&workers->lock);
	pthread_cond_signal(&workers->work_came);
}

/* Opens the image that a job lacked, and puts the job first in line. The lock is held. */
static void revive(struct workers *workers)
{
	struct job *job = workers->stalled;

	workers->stalled = job->next_queued;
	workers->nr_stalled--;
	pthread_mutex_unlock(&workers->lock);
	binaries__open(&workers->each->tools.machine->binaries, job->lacking);
	pthread_mutex_lock(&workers->lock);
	job->state = JOB_QUEUED;
	job->next_queued = workers->first_queued;
	workers->first_queued = job;
	workers->last_queued = workers->last_queued ?: job;
	workers->nr_queued++;
	pthread_cond_signal(&workers->work_came);
}

static void await(struct workers *workers, const struct job *job)
{
	pthread_mutex_unlock(&workers->lock);
	for (int i = 0; i < LOOKS_BEFORE_SLEEP && job->state != JOB_DONE && !workers->nr_stalled;
	     i++)
		sched_yield();
	pthread_mutex_lock(&workers->lock);
	if (job->state != JOB_DONE && !workers->stalled)
		pthread_cond_wait(&workers->work_done, &workers->lock);
}

void workers__finish(struct workers *workers, struct job *job)
{
	if (job->state == JOB_DONE && !workers->nr_stalled)
		return;
	pthread_mutex_lock(&workers->lock);
	while (workers->stalled || job->state != JOB_DONE) {
		if (workers->stalled)
			revive(workers);
		else if (workers->first_queued)
			run_unlocked(workers->each, dequeue(workers, job));
		else
			await(workers, job);
	}
	pthread_mutex_unlock(&workers->lock);
}

void workers__stop(struct workers *workers)
{
	if (!workers->each)
		return;
	pthread_mutex_lock(&workers->lock);
	workers->quitting = true;
	pthread_cond_broadcast(&workers->work_came);
	pthread_mutex_unlock(&workers->lock);
	while (workers->nr_started > 1)
		pthread_join(workers->each[--workers->nr_started].thread, NULL);
	workers->first_queued = workers->last_queued = workers->stalled = NULL;
	workers->nr_queued = workers->nr_stalled = workers->nr_running = 0;
	workers->quitting = false;
}

void workers__free(struct workers *workers)
{
	if (!workers->each)
		return;
	workers__stop(workers);
	for (unsigned int i = 0; i < workers->nr; i++)
		worker_tools__free(&workers->each[i].tools);
	free(workers->each);
	step_pool__exit(&workers->pool);
	pthread_mutex_destroy(&workers->lock);
	pthread_cond_destroy(&workers->work_came);
	pthread_cond_destroy(&workers->work_done);
}
