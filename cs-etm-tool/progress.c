// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/progress.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "cs-etm-base/base.h"

#define FIRST_UPDATE_MS 1000
#define UPDATE_MS 250
#define ERASE_LINE "\r\033[K"

static struct {
	progress_fn done; /* NULL unless @thread runs */
	const void *context;
	uint64_t total;
	pthread_t thread;
	int stop_fd;
	bool shown; /* guarded by stderr's lock */
} progress;

double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void draw(double elapsed)
{
	double total = (double)progress.total;
	double done = (double)min_u64(progress.done(progress.context), progress.total);
	char estimate[48] = "";

	if (done > 0) {
		double left = elapsed * (total - done) / done + 1;

		snprintf(estimate, sizeof(estimate), ", about %.0f %s left",
			 left < 120 ? left : left / 60, left < 120 ? "s" : "min");
	}
	flockfile(stderr);
	fprintf(stderr, ERASE_LINE "cs-etm: %d%% of %.1f MB%s", (int)(100 * done / total),
		total / 1e6, estimate);
	progress.shown = true;
	funlockfile(stderr);
}

static void *draw_until_stopped(void *unused)
{
	struct pollfd stop = { .fd = progress.stop_fd, .events = POLLIN };
	double start = seconds_now();

	for (int wait = FIRST_UPDATE_MS; poll(&stop, 1, wait) <= 0; wait = UPDATE_MS)
		draw(seconds_now() - start);
	return unused;
}

void progress__start(progress_fn done, const void *context, uint64_t total)
{
	const char *terminal = getenv("TERM");

	progress__stop();
	if (!total || !isatty(STDERR_FILENO) || (terminal && !strcmp(terminal, "dumb")))
		return;
	progress.stop_fd = eventfd(0, EFD_CLOEXEC);
	if (progress.stop_fd < 0)
		return;
	progress.done = done;
	progress.context = context;
	progress.total = total;
	if (pthread_create(&progress.thread, NULL, draw_until_stopped, NULL)) {
		progress.done = NULL;
		close(progress.stop_fd);
	}
}

void progress__stop(void)
{
	if (!progress.done)
		return;
	eventfd_write(progress.stop_fd, 1);
	pthread_join(progress.thread, NULL);
	close(progress.stop_fd);
	progress.done = NULL;
	progress__erase();
}

void progress__erase(void)
{
	if (progress.shown)
		fputs(ERASE_LINE, stderr);
	progress.shown = false;
}
