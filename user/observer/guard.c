// SPDX-License-Identifier: BSD-2-Clause
#include "observer/guard.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>

#include "base/util.h"

static int watch_for_writes(struct guard *guard)
{
	__cleanup_free char *path = xasprintf("/proc/self/fd/%d", guard->fd);
	__cleanup_close int fd = inotify_init1(IN_CLOEXEC);

	if (fd < 0 || fcntl(fd, F_SETOWN, getpid()) || fcntl(fd, F_SETFL, O_ASYNC) ||
	    inotify_add_watch(fd, path, IN_MODIFY) < 0)
		return -errno;
	guard->inotify = take(fd, -1);
	return 0;
}

static bool is_as_parsed(const struct guard *guard)
{
	struct stat now;

	return !fstat(guard->fd, &now) && now.st_size == guard->parsed.st_size &&
	       !memcmp(&now.st_ctim, &guard->parsed.st_ctim, sizeof(now.st_ctim));
}

int guard__set(struct guard *guard)
{
	int err = 0;

	/* Left to itself, the lease would signal this thread's id as if it were a process. */
	if (fcntl(guard->fd, F_SETOWN, getpid()) || fcntl(guard->fd, F_SETLEASE, F_RDLCK))
		err = watch_for_writes(guard);
	if (err || is_as_parsed(guard))
		return err;
	guard__drop(guard);
	return -ESTALE;
}

bool guard__holds(const struct guard *guard)
{
	struct pollfd written = { .fd = guard->inotify, .events = POLLIN };

	if (guard->inotify >= 0)
		return poll(&written, 1, 0) == 0;
	return fcntl(guard->fd, F_GETLEASE) == F_RDLCK;
}

void guard__drop(struct guard *guard)
{
	fcntl(guard->fd, F_SETLEASE, F_UNLCK);
	close_pointer(&guard->inotify);
	guard->inotify = -1;
}
