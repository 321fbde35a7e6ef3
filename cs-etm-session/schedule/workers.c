// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/schedule/workers.h"

#include <sched.h>
#include <signal.h>

#include "cs-etm-base/cpu-time.h"
#include "cs-etm-session/schedule/cpus.h"

/* A job takes about as long as going to sleep and waking up, so a thread first looks a few times. */
#define LOOKS_BEFORE_SLEEP 200
#define STACK_SIZE (1u << 20)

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
	workers->timing_cost = tools->opts->times_jobs ? thread_cpu_time__cost() : 0;
	pthread_mutex_init(&workers->lock, NULL);
	pthread_cond_init(&workers->work_came, NULL);
	pthread_cond_init(&workers->work_done, NULL);
	return 0;
}

/* Queues @work after @before, or first if that is NULL. The lock is held. */
static void enqueue(struct workers *workers, struct work *work, struct work *before)
{
	struct work **link = before ? &before->next : &workers->first_queued;

	work->state = WORK_QUEUED;
	work->lacking = NULL;
	work->next = *link;
	*link = work;
	if (!work->next)
		workers->last_queued = work;
	workers->nr_queued++;
}

static void enqueue_urgent(struct workers *workers, struct work *work)
{
	enqueue(workers, work, workers->last_urgent);
	workers->last_urgent = work;
}

/* Takes what is urgent, or else @wanted if it is queued, or else the first. The lock is held. */
static struct work *dequeue(struct workers *workers, const struct work *wanted)
{
	struct work **link = &workers->first_queued, *before = NULL, *work;

	if (wanted && wanted->state == WORK_QUEUED && !workers->last_urgent)
		for (; *link != wanted; link = &before->next)
			before = *link;
	work = *link;
	*link = work->next;
	if (workers->last_queued == work)
		workers->last_queued = before;
	if (workers->last_urgent == work)
		workers->last_urgent = NULL;
	workers->nr_queued--;
	work->state = WORK_STARTED;
	return work;
}

/* The lock is held before and after. */
static void run_unlocked(struct worker *worker, struct work *work)
{
	struct workers *workers = worker->all;

	pthread_mutex_unlock(&workers->lock);
	work->result = work->run(work, &worker->tools);
	pthread_mutex_lock(&workers->lock);
	if (work->lacking) {
		work->next = workers->stalled;
		workers->stalled = work;
		workers->nr_stalled++;
	} else {
		work->state = WORK_DONE;
	}
	pthread_cond_signal(&workers->work_done);
}

/* Runs what is queued, while there is any. The session's thread stops when it has @wanted, or is needed. */
static void run_queued(struct worker *worker, const struct work *wanted)
{
	struct workers *workers = worker->all;
	bool timed = worker->tools.opts->times_jobs;
	uint64_t began = timed ? thread_cpu_time() : 0;

	do
		run_unlocked(worker, dequeue(workers, wanted));
	while (workers->first_queued && !workers->quitting &&
	       (!wanted || (!work__is_done(wanted) && !workers->stalled)));
	if (timed)
		workers->time += thread_cpu_time() - began + workers->timing_cost;
}

static void *serve(void *argument)
{
	struct worker *worker = argument;
	struct workers *workers = worker->all;

	/* perf enters a container's mount namespace, which a thread that shares its root cannot. */
	unshare(CLONE_FS);
	workers->nr_running++;
	pthread_mutex_lock(&workers->lock);
	while (!workers->quitting) {
		if (workers->first_queued) {
			run_queued(worker, NULL);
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

		if (pthread_create(&worker->thread, &attributes, serve, worker))
			break;
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	/* A thread that slept here would be woken on a new worker's CPU, and share it for a while. */
	while (workers->nr_running + 1 < workers->nr_started)
		sched_yield();
}

void workers__submit(struct workers *workers, struct work *work, work_fn *run)
{
	work->run = run;
	pthread_mutex_lock(&workers->lock);
	enqueue(workers, work, workers->last_queued);
	pthread_mutex_unlock(&workers->lock);
	pthread_cond_signal(&workers->work_came);
}

void workers__submit_first(struct workers *workers, struct work *work, work_fn *run)
{
	work->run = run;
	pthread_mutex_lock(&workers->lock);
	enqueue_urgent(workers, work);
	pthread_mutex_unlock(&workers->lock);
	pthread_cond_signal(&workers->work_came);
}

/* Opens the image that some work lacked, and puts that first in line. The lock is held. */
static void revive(struct workers *workers)
{
	struct work *work = workers->stalled;

	workers->stalled = work->next;
	workers->nr_stalled--;
	pthread_mutex_unlock(&workers->lock);
	binaries__open(&workers->each->tools.machine->binaries, work->lacking);
	pthread_mutex_lock(&workers->lock);
	enqueue_urgent(workers, work);
	pthread_cond_signal(&workers->work_came);
}

static void await(struct workers *workers, const struct work *work)
{
	pthread_mutex_unlock(&workers->lock);
	for (int i = 0; i < LOOKS_BEFORE_SLEEP && !work__is_done(work) && !workers->nr_stalled; i++)
		sched_yield();
	pthread_mutex_lock(&workers->lock);
	if (!work__is_done(work) && !workers->stalled)
		pthread_cond_wait(&workers->work_done, &workers->lock);
}

int workers__finish(struct workers *workers, struct work *work)
{
	if (work__is_done(work) && !workers->nr_stalled)
		return work->result;
	pthread_mutex_lock(&workers->lock);
	while (workers->stalled || !work__is_done(work)) {
		if (workers->stalled)
			revive(workers);
		else if (workers->first_queued)
			run_queued(workers->each, work);
		else
			await(workers, work);
	}
	pthread_mutex_unlock(&workers->lock);
	return work->result;
}

struct slice_work {
	struct work work;
	slice_fn *run;
	void *context;
	struct slice slice;
};

static int run_slice(struct work *work, struct worker_tools *tools)
{
	const struct slice_work *own = container_of(work, struct slice_work, work);

	(void)tools;
	return own->run(own->context, own->slice);
}

int workers__share(struct workers *workers, unsigned int nr, slice_fn *run, void *context)
{
	struct slice_work *slices = calloc(nr, sizeof(*slices));
	int err = 0;

	if (!slices)
		return -ENOMEM;
	for (unsigned int i = 0; i < nr; i++) {
		slices[i] =
			(struct slice_work){ .run = run, .context = context, .slice = { i, nr } };
		workers__submit(workers, &slices[i].work, run_slice);
	}
	for (unsigned int i = 0; i < nr; i++)
		err = workers__finish(workers, &slices[i].work) ?: err;
	free(slices);
	return err;
}

static void drop_all(struct work *work)
{
	for (; work; work = work->next) {
		work->result = -ECANCELED;
		work->state = WORK_DONE;
	}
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
	drop_all(workers->first_queued);
	drop_all(workers->stalled);
	workers->first_queued = workers->last_queued = workers->last_urgent = workers->stalled =
		NULL;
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
