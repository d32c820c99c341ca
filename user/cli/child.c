// SPDX-License-Identifier: BSD-2-Clause
#include "cli/child.h"

#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/log.h"
#include "base/owner.h"

#define EXIT_NOT_RUN 127

static struct {
	bool saved;
	sigset_t signals;
	struct rlimit files;
} defaults;

void child__save_defaults(void)
{
	defaults.saved = !sigprocmask(SIG_BLOCK, NULL, &defaults.signals) &&
			 !getrlimit(RLIMIT_NOFILE, &defaults.files);
}

static int set_up(const struct child_options *options, const struct passwd *user)
{
	if (options->helper) {
		__cleanup_close int nothing = open("/dev/null", O_RDONLY);

		if (setsid() < 0 || prctl(PR_SET_PDEATHSIG, SIGTERM) ||
		    dup2(nothing, STDIN_FILENO) < 0)
			return -1;
	}
	if ((options->stdout_fd && dup2(options->stdout_fd, STDOUT_FILENO) < 0) ||
	    (options->stderr_fd && dup2(options->stderr_fd, STDERR_FILENO) < 0))
		return -1;
	if (defaults.saved && (setrlimit(RLIMIT_NOFILE, &defaults.files) ||
			       sigprocmask(SIG_SETMASK, &defaults.signals, NULL)))
		return -1;
	return user ? user__become(user) : 0;
}

/* The socket closes at the exec. Before that, it brings the word to go and takes back an errno. */
static void run_child(const struct child_options *options, const struct passwd *user, int socket)
{
	char go;

	if (read(socket, &go, 1) != 1)
		_exit(EXIT_NOT_RUN);
	if (!set_up(options, user))
		execvp(options->path, options->argv);
	file__write(socket, &errno, sizeof(errno));
	_exit(EXIT_NOT_RUN);
}

int child__prepare(struct child *child, const struct child_options *options)
{
	const struct passwd *user = options->user ? user__find(options->user) : NULL;
	int sockets[2], err;

	*child = (struct child){ .socket = -1, .path = options->path };
	if (options->user && !user)
		return log_error(-ENOENT,
				 "there is no user %s; give --user a name from /etc/passwd",
				 options->user);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return log_error(-errno, "cannot run %s: %m", options->path);
	child->pid = fork();
	err = child->pid < 0 ? -errno : 0;
	if (!child->pid) {
		close(sockets[0]);
		run_child(options, user, sockets[1]);
	}
	close(sockets[1]);
	child->socket = sockets[0];
	if (!err)
		return 0;
	child->pid = 0;
	close(take(child->socket, -1));
	return log_error(err, "cannot run %s: %m", options->path);
}

int child__release(struct child *child)
{
	__cleanup_close int socket = take(child->socket, -1);
	int error = 0;

	if (send(socket, "", 1, MSG_NOSIGNAL) < 0)
		error = errno;
	else if (read(socket, &error, sizeof(error)) <= 0)
		return 0;
	child__wait(child, -1);
	return log_error(-error, "cannot run %s: %m", child->path);
}

bool child__wait(struct child *child, int timeout_ms)
{
	__cleanup_close int fd = child->pid && timeout_ms > 0 ? pidfd_open(child->pid, 0) : -1;
	int status = 0;

	if (fd >= 0)
		poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms);
	if (child->pid && waitpid(child->pid, &status, timeout_ms < 0 ? 0 : WNOHANG)) {
		child->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
		child->pid = 0;
	}
	return !child->pid;
}

void child__abandon(struct child *child)
{
	if (!child->pid || child->socket < 0)
		return;
	shutdown(child->socket, SHUT_RDWR);
	close(take(child->socket, -1));
	child__wait(child, -1);
}
