// SPDX-License-Identifier: BSD-2-Clause
#include "recording/perf_map.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>

#include "base/files.h"
#include "recording/layout.h"

#define PUBLISHED_FILE "/tmp/" PERF_MAP_FILE
/* Our maps have this in their modification time. A runtime that writes to one takes it over. */
#define OUR_NANOSECONDS 548766667

bool perf_map__parse(const char *line, struct jit_code *code)
{
	int name_at = 0;

	*code = (struct jit_code){};
	if (sscanf(line, "%" SCNx64 " %" SCNx64 "%*[ \t]%n", &code->start, &code->size, &name_at) !=
	    2)
		return false;
	code->name = line + name_at;
	return name_at && *code->name;
}

bool perf_map__is_ours(const struct stat *st)
{
	return S_ISREG(st->st_mode) && st->st_mtim.tv_nsec == OUR_NANOSECONDS;
}

void perf_map__print(FILE *stream, uint64_t start, uint64_t size, const char *name)
{
	/* perf drops a name of under three characters, but counts blanks. */
	fprintf(stream, "%" PRIx64 " %" PRIx64 " %-3s\n", start, size, name);
}

static int fill(struct new_file *file, int dir, const char *path, const struct table *table)
{
	int err = new_file__open(file, dir, path);

	if (err)
		return err;
	table__for_each(function, table)
		perf_map__print(file->stream, function->range.start, range__size(&function->range),
				function->name);
	return fflush(file->stream) ? -errno : 0;
}

int64_t perf_map__write(int dir, pid_t pid, const struct table *table)
{
	__cleanup_free char *name = xasprintf(PERF_MAP_FILE, pid);
	__cleanup_new_file struct new_file file = {};
	int err = fill(&file, dir, name, table);
	int64_t size;

	if (err)
		return err;
	size = ftello(file.stream);
	return new_file__commit(&file) ?: size;
}

/* 1 if the file is ours, 0 if there is none, and -EEXIST if it is someone else's. */
static int check_ours(const char *path)
{
	struct stat st;

	if (lstat(path, &st))
		return 0;
	return perf_map__is_ours(&st) ? 1 : -EEXIST;
}

int perf_map__publish(pid_t pid, uid_t uid, gid_t gid, const struct table *table)
{
	struct timespec times[] = { { 0, UTIME_OMIT }, { time(NULL) - 1, OUR_NANOSECONDS } };
	__cleanup_free char *path = xasprintf(PUBLISHED_FILE, pid);
	__cleanup_new_file struct new_file file = {};
	int ours = check_ours(path), err = ours < 0 ? ours : fill(&file, AT_FDCWD, path, table);

	if (err)
		return err;
	if (futimens(fileno(file.stream), times) || fchown(fileno(file.stream), uid, gid))
		return -errno;
	ours = check_ours(path);
	file.no_replace = !ours;
	return ours < 0 ? ours : new_file__commit(&file);
}

void perf_map__withdraw(pid_t pid)
{
	__cleanup_free char *path = xasprintf(PUBLISHED_FILE, pid);

	if (check_ours(path) > 0)
		unlink(path);
}
