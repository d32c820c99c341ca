/* SPDX-License-Identifier: BSD-2-Clause */
/* The programs that jitsnoop runs: COMMAND and perf. Errors are logged. */
#ifndef JITSNOOP_CHILD_H
#define JITSNOOP_CHILD_H

#include <sys/types.h>

#include "base/util.h"

struct child_options {
	const char *path;
	char **argv;
	const char *user; /* NULL to stay as we are */
	int stdout_fd; /* 0 to share ours */
	int stderr_fd;
	bool helper; /* it has no terminal to take signals or input from, and ends if we do */
};

struct child {
	pid_t pid; /* 0 unless it is running */
	int socket; /* until it has exec'd */
	int status; /* as a shell gives it, once it has ended */
	const char *path;
};

/* Call it before changing the signal mask or the limits: children start with the earlier ones. */
void child__save_defaults(void);
/* Forks a child that waits before its exec. */
int child__prepare(struct child *child, const struct child_options *options);
int child__release(struct child *child);
/* Has it ended? Waits up to `timeout_ms` for that; -1 is for ever. */
bool child__wait(struct child *child, int timeout_ms);
/* A child that was never released just exits. */
void child__abandon(struct child *child);

#endif
