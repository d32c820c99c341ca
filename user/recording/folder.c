// SPDX-License-Identifier: BSD-2-Clause
#include "recording/folder.h"

#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/log.h"
#include "base/owner.h"
#include "recording/layout.h"

/* The timeline comes last, so that a segment that has one is whole. */
static const char *const segment_files[] = {
	DUMP_PATTERN,	 "own-[0-9]*.dump", "perf-[0-9]*.map",
	SAMPLES_PATTERN, HEALTH_FILE,	    STATS_JSON_FILE,
	STATS_PROM_FILE, TIMELINE_FILE,	    NULL,
};
/* An export makes these with no recording beside them. */
static const char *const export_files[] = { MARKER_FOLDER, IMAGE_PATTERN, NULL };
/* What else jitsnoop puts in such a folder. */
static const char *const other_files[] = {
	OLD_FOLDER, RAW_SAMPLES_FILE, COUNTERS_FOLDER, "counters-*", "*.????????.tmp", NULL,
};

struct contents {
	size_t entries;
	bool is_recording;
	bool only_exported;
	bool only_ours;
};

static bool matches(const char *name, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, name, 0))
		patterns++;
	return *patterns;
}

char *folder__trim(const char *path)
{
	char *trimmed = xstrdup(path);

	for (size_t length = strlen(path); length > 1 && trimmed[length - 1] == '/'; length--)
		trimmed[length - 1] = '\0';
	return trimmed;
}

static bool has_our_header(int dir, const char *name)
{
	static const char expected[] = "{\"format\":\"" RECORDING_FORMAT "\"";
	__cleanup_close int fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	char start[sizeof(expected)] = "";

	return !file__read_at(fd, start, sizeof(start) - 1, 0) && !strcmp(start, expected);
}

static struct contents survey(int dir)
{
	struct contents contents = { .is_recording = has_our_header(dir, TIMELINE_FILE) ||
						     has_our_header(dir, COUNTERS_INDEX_FILE),
				     .only_exported = true,
				     .only_ours = true };
	__cleanup_strings strings_t names = {};

	file__list(dir, ".", &names);
	contents.entries = names.count;
	vec_for_each(name, &names) {
		contents.only_exported &= matches(*name, export_files);
		contents.only_ours &= matches(*name, segment_files) ||
				      matches(*name, export_files) || matches(*name, other_files);
	}
	/* A kill in the middle of a rotation leaves the timeline among the old segments. */
	if (!contents.is_recording && contents.only_ours && !faccessat(dir, OLD_FOLDER, F_OK, 0)) {
		__cleanup_strings strings_t segments = {};

		file__list(dir, OLD_FOLDER, &segments);
		vec_for_each(name, &segments) {
			__cleanup_free char *path = xasprintf(OLD_FOLDER "/%s", *name);
			__cleanup_close int segment = openat(dir, path, O_PATH | O_CLOEXEC);

			contents.is_recording |= has_our_header(segment, TIMELINE_FILE);
		}
	}
	return contents;
}

static int open_locked(const char *path)
{
	__cleanup_close int dir = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	int err = dir < 0 ? -errno : 0;

	if (err == -ENOTDIR && new_file__check(AT_FDCWD, path) == -ELOOP)
		return log_error(-ELOOP, "cannot record into %s: %s", path, file__explain(-ELOOP));
	if (err == -ENOTDIR)
		return log_error(err,
				 "cannot record into %s: it is not a folder; give another with -o",
				 path);
	if (err)
		return log_error(err, "cannot open %s: %m", path);
	/* A reader tests the lock for an instant. */
	for (int tries = 0; flock(dir, LOCK_EX | LOCK_NB); tries++) {
		if (tries == 10)
			return log_error(
				-EBUSY,
				"another jitsnoop is recording into %s; stop it or give another folder with -o",
				path);
		usleep(1000);
	}
	return take(dir, -1);
}

static int move_aside(const char *path)
{
	__cleanup_free char *old = xasprintf("%s.old", path);
	__cleanup_close int dir = -1;
	struct contents contents;
	struct stat st;
	int err = 0;

	if (!lstat(old, &st)) {
		dir = open_locked(old);
		if (dir < 0)
			return dir;
		contents = survey(dir);
		if (!contents.only_exported && !(contents.is_recording && contents.only_ours))
			return log_error(
				-EEXIST,
				"cannot move the earlier recording to %s: that holds other files; move them or give another folder with -o",
				old);
		err = file__remove_tree(old);
	}
	if (!err && rename(path, old))
		err = -errno;
	if (err)
		return log_error(
			err,
			"cannot move the earlier recording to %s: %m; remove it or give another folder with -o",
			old);
	return 0;
}

int folder__claim(const char *given, bool append)
{
	__cleanup_free char *path = folder__trim(given);
	__cleanup_close int dir = -1;
	struct contents contents;
	int err;

	if (mkdir(path, 0700) && errno != EEXIST)
		return log_error(-errno, "cannot make the folder %s: %s", path,
				 file__explain(-errno));
	dir = open_locked(path);
	if (dir < 0)
		return dir;
	contents = survey(dir);
	if (!contents.is_recording && !contents.only_exported)
		return log_error(
			-EEXIST,
			"cannot record into %s: it holds other files; give a new or empty folder with -o",
			path);
	if (contents.entries && !append) {
		err = move_aside(path);
		return err ?: folder__claim(path, true);
	}
	/* It holds the target's code, and no one else may plant files in it. */
	if (fchown(dir, geteuid(), -1) || fchmod(dir, 0700))
		return log_error(-errno, "cannot make %s private: %m; give another folder with -o",
				 path);
	owner__note(dir);
	return take(dir, -1);
}

bool folder__is_being_written(int dir)
{
	if (flock(dir, LOCK_SH | LOCK_NB))
		return errno == EWOULDBLOCK;
	flock(dir, LOCK_UN);
	return false;
}

/* Whoever watches the counters must always find them, so they stay as well. */
static int retire_file(int dir, const char *name, int retired)
{
	if (starts_with(name, "stats.") && !linkat(dir, name, retired, name, 0))
		return 0;
	return renameat(dir, name, retired, name) && errno != ENOENT ? -1 : 0;
}

int folder__retire_segment(int dir)
{
	__cleanup_strings strings_t segments = {};
	__cleanup_strings strings_t names = {};
	__cleanup_free char *path = NULL;
	__cleanup_close int retired = -1;
	unsigned long last = 0;

	mkdirat(dir, OLD_FOLDER, 0700);
	file__list(dir, OLD_FOLDER, &segments);
	vec_for_each(name, &segments)
		last = MAX(last, strtoul(*name, NULL, 10));
	path = xasprintf(OLD_FOLDER "/%lu", last + 1);
	if (!mkdirat(dir, path, 0700))
		retired = openat(dir, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (retired < 0)
		return -errno;
	file__list(dir, ".", &names);
	for (const char *const *pattern = segment_files; *pattern; pattern++) {
		vec_for_each(name, &names) {
			if (!fnmatch(*pattern, *name, 0) && retire_file(dir, *name, retired))
				return -errno;
		}
	}
	return take(retired, -1);
}

static uint64_t segment_bytes(int dir, const char *path)
{
	__cleanup_close int segment =
		openat(dir, path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	__cleanup_strings strings_t names = {};
	uint64_t total = 0;
	struct stat st;

	file__list(segment, ".", &names);
	vec_for_each(name, &names)
		total += fstatat(segment, *name, &st, AT_SYMLINK_NOFOLLOW) ? 0 : st.st_size;
	return total;
}

uint64_t folder__prune(int dir, uint64_t limit_bytes)
{
	__cleanup_strings strings_t segments = {};
	uint64_t kept = 0;
	bool full = false;

	file__list(dir, OLD_FOLDER, &segments);
	for (size_t i = segments.count; i--;) {
		__cleanup_free char *path =
			xasprintf("/proc/self/fd/%d/" OLD_FOLDER "/%s", dir, segments.items[i]);
		uint64_t size = segment_bytes(AT_FDCWD, path);

		full |= kept + size > limit_bytes;
		if (full)
			file__remove_tree(path);
		else
			kept += size;
	}
	return kept;
}
