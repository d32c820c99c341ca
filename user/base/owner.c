// SPDX-License-Identifier: BSD-2-Clause
#include "base/owner.h"

#include <bsd/stdlib.h>
#include <grp.h>
#include <nss.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/log.h"
#include "base/programs.h"

#define MAX_DEPTH 8

static struct passwd owner; /* it has no name if there is none */
static VEC(int) noted;

const struct passwd *user__find(const char *name)
{
	const struct passwd *user;
	const char *problem;
	uid_t uid = strtonum(name, 0, UINT32_MAX, &problem);

	/* The host's modules for other sources of names need the host's C library. */
	if (programs__is_static()) {
		__nss_configure_lookup("passwd", "files");
		__nss_configure_lookup("initgroups", "files");
	}
	user = getpwnam(name);
	return user || problem ? user : getpwuid(uid);
}

int user__become(const struct passwd *user)
{
	if (initgroups(user->pw_name, user->pw_gid) || setgid(user->pw_gid) ||
	    setuid(user->pw_uid) || setenv("HOME", user->pw_dir, true) ||
	    setenv("USER", user->pw_name, true) || setenv("LOGNAME", user->pw_name, true))
		return -errno;
	return 0;
}

bool owner__choose(const char *name)
{
	const struct passwd *user = user__find(name);

	if (!user)
		return false;
	free(owner.pw_name);
	free(owner.pw_dir);
	owner = (struct passwd){ .pw_name = xstrdup(user->pw_name),
				 .pw_uid = user->pw_uid,
				 .pw_gid = user->pw_gid,
				 .pw_dir = xstrdup(user->pw_dir) };
	return true;
}

const char *owner__home(void)
{
	return owner.pw_dir;
}

/* A duplicate would keep the folder's lock. */
void owner__note(int fd)
{
	__cleanup_free char *path = xasprintf("/proc/self/fd/%d", fd);

	if (owner.pw_name)
		*vec_add(&noted) = open(path, O_PATH | O_CLOEXEC);
}

void owner__lend(int fd, bool is_folder)
{
	if (owner.pw_name && !fchown(fd, is_folder ? (uid_t)-1 : owner.pw_uid, owner.pw_gid) &&
	    is_folder)
		fchmod(fd, 0750);
}

/*
 * A folder goes last, so that the owner cannot change it meanwhile. One that was theirs before may
 * hold links to other files, so only ours with a single name are given.
 */
static int give(int fd, int depth)
{
	__cleanup_strings strings_t names = {};
	struct stat st;
	int err = fstat(fd, &st) ? -errno : 0;

	if (!err && S_ISDIR(st.st_mode) && depth < MAX_DEPTH)
		err = file__list(fd, ".", &names);
	vec_for_each(name, &names) {
		__cleanup_close int entry = openat(fd, *name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

		err = err ?: entry < 0 ? -errno : give(entry, depth + 1);
	}
	if (err || st.st_uid != geteuid() ||
	    !(S_ISDIR(st.st_mode) || (S_ISREG(st.st_mode) && st.st_nlink == 1)))
		return err;
	return fchownat(fd, "", owner.pw_uid, owner.pw_gid, AT_EMPTY_PATH) ? -errno : 0;
}

int owner__hand_over(void)
{
	int err = 0;

	vec_for_each(fd, &noted) {
		err = err ?: give(*fd, 0);
		close_pointer(fd);
	}
	vec_free(&noted);
	return err ? log_error(err, "cannot give the outputs to %s: %m", owner.pw_name) : 0;
}

int owner__become(void)
{
	int err = owner__hand_over();

	if (err || !owner.pw_name)
		return err;
	err = user__become(&owner);
	return err ? log_error(err, "cannot become %s: %m", owner.pw_name) : 0;
}

bool owner__can(int (*fn)(const void *context), const void *context)
{
	int status;
	pid_t pid;

	if (!owner.pw_name)
		return !fn(context);
	pid = fork();
	if (!pid)
		_exit(owner__become() || fn(context));
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		status = log_error(-errno, "cannot act as %s: %m", owner.pw_name);
	return !status;
}
