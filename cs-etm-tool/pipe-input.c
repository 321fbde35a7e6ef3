// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/pipe-input.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cs-etm-base/base.h"
#include "cs-etm-input/capture/load.h"
#include "cs-etm-tool/message.h"
#include "cs-etm-tool/progress.h"

/* The most that Linux allows by default. perf loses trace while it waits for room. */
#define PIPE_SIZE (1 << 20)

/* Buffers of trace come and go in all sizes, and in the heap they would leave holes. */
#define LARGEST_IN_HEAP (4 << 20)

/* After a SIGINT, a writer that is silent or busy for this long has not had one itself. */
#define SILENT_SECONDS 2
#define BUSY_SECONDS 10
#define POLL_MS 200 /* the signal may go to another thread, and wake no one */

static struct {
	int fd;
	struct sigaction old_action;
	atomic_bool interrupted;
	double deadline; /* 0 until the signal has been seen */
} input = { .fd = -1 };

/* A second one does what it would have done anyway. */
static void on_interrupt(int number)
{
	input.interrupted = true;
	sigaction(number, &input.old_action, NULL);
}

/* Whether there is something to read, if only the end. */
static bool wait_for_bytes(void)
{
	struct pollfd pipe = { .fd = input.fd, .events = POLLIN };
	double silent_since = seconds_now();

	for (;;) {
		bool ready = poll(&pipe, 1, POLL_MS) > 0;

		if (input.interrupted && !input.deadline) {
			silent_since = seconds_now();
			input.deadline = silent_since + BUSY_SECONDS;
		}
		if (input.deadline && !(pipe.revents & POLLHUP) &&
		    (seconds_now() > input.deadline ||
		     (!ready && seconds_now() > silent_since + SILENT_SECONDS)))
			return false;
		if (ready)
			return true;
	}
}

static int64_t read_pipe(void *unused, void *buffer, size_t size)
{
	(void)unused;
	while (input.fd >= 0) {
		ssize_t got = 0;

		if (wait_for_bytes())
			got = read(input.fd, buffer, size);
		else
			message("interrupted: using what has arrived so far");
		if (got > 0)
			return got;
		if (!got)
			pipe_input__close();
		else if (errno != EINTR && errno != EAGAIN)
			return -errno;
	}
	return 0;
}

void pipe_input__open(const char *path, struct cs_etm_recording_opts *opts)
{
	struct sigaction action = { .sa_handler = on_interrupt, .sa_flags = SA_RESTART };
	bool standard = !strcmp(path, "-");
	struct stat status;

	pipe_input__close();
	if (recording_opts__ask_for_raw(opts) ||
	    (standard ? fstat(STDIN_FILENO, &status) : stat(path, &status)) ||
	    !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
		return;
	input.fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			      open(path, O_RDONLY | O_CLOEXEC);
	if (input.fd < 0)
		return;
	fcntl(input.fd, F_SETPIPE_SZ, PIPE_SIZE);
	mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
	mallopt(M_TRIM_THRESHOLD, 2 * LARGEST_IN_HEAP);
	input.interrupted = false;
	input.deadline = 0;
	opts->read = read_pipe;
	sigaction(SIGINT, NULL, &input.old_action);
	if (input.old_action.sa_handler != SIG_IGN)
		sigaction(SIGINT, &action, NULL);
}

void pipe_input__close(void)
{
	struct sigaction action;

	if (input.fd < 0)
		return;
	close(input.fd);
	input.fd = -1;
	if (!sigaction(SIGINT, NULL, &action) && action.sa_handler == on_interrupt)
		sigaction(SIGINT, &input.old_action, NULL);
}
