/* SPDX-License-Identifier: BSD-2-Clause */
/* What every observing command goes through: the target, readiness, signals and the end. */
#ifndef JITSNOOP_SESSION_H
#define JITSNOOP_SESSION_H

#include "cli/child.h"
#include "cli/options.h"

#define SESSION_END 1

struct session;

/* All optional, and called on the main thread. Each returns 0, SESSION_END or a logged error. */
struct session_ops {
	int (*ready)(struct session *session); /* before "ready" is said and COMMAND is let go */
	int (*tick)(struct session *session); /* each second */
	int (*interval)(struct session *session);
	int (*signal)(struct session *session, int number); /* SIGUSR1, SIGWINCH and SIGCHLD */
	bool always_finishes; /* a second Ctrl-C does not cut short what follows the run */
	int (*input)(struct session *session); /* `input_fd` is readable, or has failed */
	int (*ending)(struct session *session); /* before the observer stops, whatever the cause */
};

struct session {
	struct target_options *options;
	struct observer *observer;
	uint64_t interval_ns; /* the command sets these three after session__open() */
	int input_fd;
	bool prints_early; /* on the terminal, where a progress line would garble that */

	struct child command;
	char *command_path;
	strings_t command_files;
	int signals;
	uint64_t ready_ns;
	uint64_t ended_ns;
	bool terminated_command;
};

/* Checks the target and loads BPF, but touches no file. Add sinks to the observer next. */
int session__open(struct session *session, struct target_options *options);
/* Observes until the end. After it the sinks have heard of every process's exit. */
int session__run(struct session *session, const struct session_ops *ops);
/* One line on what was seen, and one on any loss. */
void session__summarize(struct session *session);
/* Ends a COMMAND that is still running. session__close() does so too. */
void session__end_command(struct session *session);
/* Removes the probes and returns the exit status, given the command's own result. */
int session__close(struct session *session, int err);

#endif
