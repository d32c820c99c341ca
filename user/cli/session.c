// SPDX-License-Identifier: BSD-2-Clause
#include "cli/session.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include "base/descriptors.h"
#include "base/log.h"
#include "base/owner.h"
#include "base/programs.h"
#include "base/progress.h"
#include "cli/needed.h"

/* One stalled target must not keep the others from being profiled. */
#define MAX_READY_WAIT_NS (60 * NS_PER_SEC)
#define COMMAND_EXIT_WAIT_MS 5000

#define call(ops, name, ...) ((ops)->name ? (ops)->name(__VA_ARGS__) : 0)

struct timers {
	uint64_t tick_ns;
	uint64_t interval_ns;
	uint64_t ready_ns; /* when to stop waiting for that */
	uint64_t end_ns;
};

/* With SIGPIPE and SIGXFSZ blocked, the writes that would raise them fail instead. */
static int take_over_signals(void)
{
	static const int handled[] = { SIGINT,	SIGTERM,  SIGHUP,  SIGCHLD, SIGIO,
				       SIGUSR1, SIGWINCH, SIGPIPE, SIGXFSZ };
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(handled); i++)
		sigaddset(&set, handled[i]);
	/* Under nohup. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler == SIG_IGN)
		sigdelset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	/* The observer has a thread for it. */
	sigdelset(&set, SIGIO);
	return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

static bool is_number(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}

static int prepare_command(struct session *session)
{
	struct target_options *options = session->options;
	int err;

	session->command_path = programs__find(options->command[0]);
	if (!session->command_path && is_number(options->command[0]))
		return log_error(
			-ENOENT,
			"cannot run %1$s: there is no such program; for the process with that PID, write -p %1$s",
			options->command[0]);
	if (!session->command_path)
		return log_error(
			-ENOENT,
			"cannot run %s: there is no such program; check its name, its mode and PATH",
			options->command[0]);
	err = child__prepare(&session->command,
			     &(struct child_options){ .path = session->command_path,
						      .argv = options->command,
						      .user = options->user });
	if (err || options->has_scope)
		return err;
	needed__list(session->command_path, &session->command_files);
	*vec_add(&options->observer.scope.pids) = session->command.pid;
	return 0;
}

int session__open(struct session *session, struct target_options *options)
{
	int err;

	*session = (struct session){ .options = options, .input_fd = -1 };
	child__save_defaults();
	session->signals = take_over_signals();
	descriptors__raise_limit();
	err = target_options__resolve(options);
	if (!err && options->command)
		err = prepare_command(session);
	return err ?: observer__new(&options->observer, &session->observer);
}

static int handle_signals(struct session *session, const struct session_ops *ops)
{
	struct signalfd_siginfo info;
	int result = 0;

	while (!result && read(session->signals, &info, sizeof(info)) == sizeof(info)) {
		int number = (int)info.ssi_signo;

		if (number == SIGINT || number == SIGTERM || number == SIGHUP ||
		    (number == SIGCHLD && session->options->command &&
		     child__wait(&session->command, 0)))
			result = SESSION_END;
		else if (number == SIGUSR1 || number == SIGWINCH || number == SIGCHLD)
			result = call(ops, signal, session, number);
	}
	return result;
}

static int become_ready(struct session *session, const struct session_ops *ops,
			struct timers *timers)
{
	int result;

	progress__end();
	if (!observer__is_ready(session->observer))
		log_warn("some processes are still being read; their code is named as that ends");
	result = call(ops, ready, session);
	if (result)
		return result;
	log_info("ready");
	session->ready_ns = now_ns();
	timers->ready_ns = NEVER;
	if (session->options->duration_ns)
		timers->end_ns = session->ready_ns + session->options->duration_ns;
	if (session->interval_ns)
		timers->interval_ns = session->ready_ns + session->interval_ns;
	return session->options->command ? child__release(&session->command) : 0;
}

/* Keeps to the beat, so that the two timers share their wake-ups where they can. */
static bool is_due(uint64_t *due_ns, uint64_t period_ns, uint64_t now)
{
	if (now < *due_ns)
		return false;
	*due_ns += (now - *due_ns) / period_ns * period_ns + period_ns;
	return true;
}

static void show_progress(struct session *session, const struct timers *timers)
{
	struct stats stats;

	observer__stats(session->observer, &stats);
	progress__show("attaching, and reading existing code: %llu s, %" PRIu64 " functions so far",
		       (now_ns() + MAX_READY_WAIT_NS - timers->ready_ns) / NS_PER_SEC,
		       stats.total.loads);
	vec_free(&stats.processes);
}

static int handle_time(struct session *session, const struct session_ops *ops,
		       struct timers *timers)
{
	uint64_t now = now_ns();
	int result = 0;

	if (!session->ready_ns &&
	    (now >= timers->ready_ns || observer__is_ready(session->observer))) {
		result = become_ready(session, ops, timers);
		timers->tick_ns = session->ready_ns + NS_PER_SEC;
	}
	if (!result && is_due(&timers->tick_ns, NS_PER_SEC, now)) {
		observer__maintain(session->observer);
		if (!session->ready_ns)
			show_progress(session, timers);
		result = call(ops, tick, session);
	}
	if (!result && now >= timers->end_ns)
		return SESSION_END;
	if (!result && is_due(&timers->interval_ns, session->interval_ns, now))
		result = call(ops, interval, session);
	return result;
}

static bool targets_are_gone(struct session *session)
{
	return session->ready_ns && session->options->has_scope &&
	       session->options->observer.scope.kind == SCOPE_PIDS &&
	       observer__is_empty(session->observer);
}

static int wait_for_end(struct session *session, const struct session_ops *ops)
{
	struct timers timers = {
		.tick_ns = now_ns() + NS_PER_SEC,
		.interval_ns = NEVER,
		.ready_ns = now_ns() + MAX_READY_WAIT_NS,
		.end_ns = NEVER,
	};
	int result;

	if (!session->prints_early)
		progress__begin();
	result = handle_time(session, ops, &timers);
	while (!result && !targets_are_gone(session)) {
		uint64_t next = MIN(MIN(timers.tick_ns, timers.interval_ns), timers.end_ns);
		uint64_t now = now_ns();
		struct pollfd fds[] = {
			{ .fd = session->signals, .events = POLLIN },
			{ .fd = observer__notify_fd(session->observer), .events = POLLIN },
			{ .fd = session->input_fd, .events = POLLIN },
		};

		poll(fds, ARRAY_SIZE(fds), (int)howmany(next - MIN(next, now), NS_PER_MS));
		if (fds[1].revents)
			eventfd_read(fds[1].fd, &(eventfd_t){ 0 });
		result = fds[0].revents ? handle_signals(session, ops) : 0;
		if (!result && fds[2].revents)
			result = call(ops, input, session);
		result = result ?: handle_time(session, ops, &timers);
	}
	return MIN(result, 0);
}

/* As with perf, a COMMAND does not outlive the time that it was given. */
void session__end_command(struct session *session)
{
	child__abandon(&session->command);
	if (child__wait(&session->command, 0))
		return;
	session->terminated_command = true;
	kill(session->command.pid, SIGTERM);
	if (!child__wait(&session->command, COMMAND_EXIT_WAIT_MS))
		log_warn("%s, PID %d, is still running after SIGTERM", session->options->command[0],
			 session->command.pid);
}

int session__run(struct session *session, const struct session_ops *ops)
{
	int err = observer__start(session->observer, &session->command_files), ending;
	sigset_t interrupt;

	err = err ?: wait_for_end(session, ops);
	progress__end();
	session->ended_ns = now_ns();
	ending = call(ops, ending, session);
	if (observer__stop(session->observer))
		_exit(EXIT_FAILURE);
	/* From here a second Ctrl-C ends it at once. */
	while (read(session->signals, &(struct signalfd_siginfo){},
		    sizeof(struct signalfd_siginfo)) > 0)
		continue;
	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	if (!ops->always_finishes)
		sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
	return err ?: MIN(ending, 0);
}

void session__summarize(struct session *session)
{
	uint64_t observed_ns = session->ready_ns ? session->ended_ns - session->ready_ns : 0;
	struct stats stats;

	observer__stats(session->observer, &stats);
	log_info("%" PRIu64 " functions in %" PRIu64 " JIT process%s over %.1f s; %" PRIu64
		 " events lost",
		 stats.total.loads, stats.jit_processes, stats.jit_processes == 1 ? "" : "es",
		 (double)observed_ns / NS_PER_SEC, stats.total.lost);
	if (stats.total.failed_reads || stats.total.zero_filled)
		log_info("%" PRIu64 " reads failed in probes; %" PRIu64
			 " functions are stored with zeros for their code",
			 stats.total.failed_reads, stats.total.zero_filled);
	if (stats.total.skipped_deopts)
		log_info("%" PRIu64 " of %" PRIu64
			 " deoptimisations came too fast, and were only counted",
			 stats.total.skipped_deopts, stats.total.deopts);
	vec_free(&stats.processes);
}

int session__close(struct session *session, int err)
{
	int status;

	session__end_command(session);
	err = owner__hand_over() ?: err;
	observer__free(session->observer);
	status = session->command.status;
	if (!session->ready_ns || (session->terminated_command && status == 128 + SIGTERM))
		status = EXIT_SUCCESS;
	strings__free(&session->command_files);
	free(session->command_path);
	close_pointer(&session->signals);
	target_options__free(session->options);
	return err ? EXIT_FAILURE : status;
}
