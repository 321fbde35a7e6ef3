// SPDX-License-Identifier: GPL-2.0
/*
 * A little of everything that a kernel does. With the argument "patch" or "ftrace", the kernel also
 * changes its code.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PHASE static __attribute__((noipa)) void
#define MARKER() __asm__ volatile("movz xzr, #0xc5e1; isb" ::: "memory") /* see plugin.c */
#define MUST(ok) ((ok) ? (void)0 : (perror(#ok), exit(1)))
#define PAGE 4096
#define TRACING "/sys/kernel/tracing/"

static volatile sig_atomic_t signals;

PHASE read_clock(void)
{
	struct timespec now;

	for (int i = 0; i < 500; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

PHASE touch_pages(void)
{
	char *pages =
		mmap(NULL, 200 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(pages != MAP_FAILED);
	for (int i = 0; i < 200; i++)
		pages[i * PAGE] = 1;
	munmap(pages, 200 * PAGE);
}

PHASE on_signal(int number)
{
	signals += number != 0 && getuid() == 0;
}

PHASE take_signals(void)
{
	struct itimerval often = { { 0, 1000 }, { 0, 1000 } }, never = { 0 };

	signal(SIGUSR1, on_signal);
	signal(SIGALRM, on_signal);
	raise(SIGUSR1);
	setitimer(ITIMER_REAL, &often, NULL);
	while (signals < 5)
		;
	setitimer(ITIMER_REAL, &never, NULL);
}

PHASE in_child(void (*work)(void))
{
	if (!fork()) {
		work();
		_exit(0);
	}
	MUST(wait(NULL) > 0);
}

PHASE exec_static(void)
{
	MUST(execl("/bin/busybox", "true", NULL) == 0);
}

PHASE exec_dynamic(void)
{
	MUST(execl("/bin/workload", "workload", "nothing", NULL) == 0);
}

PHASE crash(void)
{
	*(volatile int *)(size_t)signals = 0;
}

/* The filter looks at an argument, so that the kernel cannot cache its verdict. */
PHASE run_bpf(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0xdead, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(code) / sizeof(*code), code };

	MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
	for (int i = 0; i < 50; i++)
		getuid();
}

PHASE ping_pong(void)
{
	int there[2], back[2];
	char byte = 0;

	MUST(!pipe(there) && !pipe(back));
	if (!fork()) {
		prctl(PR_SET_NAME, "pong");
		close(there[1]);
		while (read(there[0], &byte, 1) == 1)
			MUST(write(back[1], &byte, 1) == 1);
		_exit(0);
	}
	for (int i = 0; i < 100; i++)
		MUST(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
	close(there[1]);
	MUST(wait(NULL) > 0);
}

PHASE read_disk(void)
{
	static char sector[PAGE] __attribute__((aligned(PAGE)));
	int disk = open("/dev/vda", O_RDONLY | O_DIRECT);

	for (int i = 0; i < 20; i++)
		MUST(read(disk, sector, PAGE) == PAGE);
	close(disk);
}

PHASE go_idle(void)
{
	for (int i = 0; i < 5; i++)
		usleep(3000);
}

PHASE set(const char *path, const char *value)
{
	int file = open(path, O_WRONLY);

	MUST(write(file, value, strlen(value)) > 0);
	close(file);
}

/* In the kernel and in a module. One key turns on, and then off again. */
PHASE trace_functions(void)
{
	set(TRACING "current_tracer", "function");
	set(TRACING "events/sched/sched_switch/enable", "1");
	ping_pong();
	read_disk();
	set(TRACING "events/sched/sched_switch/enable", "0");
	ping_pong();
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "nothing"))
		return 0;
	if (!strcmp(mode, "ftrace"))
		set(TRACING "set_ftrace_filter", "*pipe_read *pipe_write virtio_queue_rq\n");
	MARKER();
	prctl(PR_SET_NAME, "ping"); /* trace starts in this system call */
	read_clock();
	touch_pages();
	take_signals();
	in_child(exec_static);
	in_child(exec_dynamic);
	ping_pong();
	read_disk();
	go_idle();
	if (!strcmp(mode, "patch")) {
		set("/proc/sys/kernel/sched_schedstats", "1");
		ping_pong();
		in_child(run_bpf);
	}
	if (!strcmp(mode, "ftrace"))
		trace_functions();
	in_child(crash);
	getppid(); /* and stops in this one */
	MARKER();
	return 0;
}
