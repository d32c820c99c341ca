// SPDX-License-Identifier: BSD-2-Clause
#include "recording/stats_file.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/json.h"
#include "recording/layout.h"
#include "recording/prometheus.h"

#define STATS_VERSION 1

static json_object *describe(const struct process_stats *stats)
{
	json_object *object = json_object_new_object();

	json__add_number(object, "pid", stats->pid);
	json__add_string(object, "comm", stats->comm);
	stats__describe_compiler(object, stats);
	json__add(object, "ended", json_object_new_boolean(stats->ended));
	json__add_number(object, "loads", stats->loads);
	json__add_number(object, "unloads", stats->unloads);
	json__add_number(object, "moves", stats->moves);
	json__add_number(object, "live_functions", stats->live_functions);
	json__add_number(object, "live_bytes", stats->live_bytes);
	json__add_number(object, "exec_mprotects", stats->exec_mprotects);
	json__add_number(object, "probe_hits", stats->probe_hits);
	json__add_number(object, "lost", stats->lost);
	json__add_number(object, "failed_reads", stats->failed_reads);
	json__add_number(object, "zero_filled", stats->zero_filled);
	if (stats->health.sees_deopts) {
		json__add_number(object, "deopts", stats->deopts);
		json__add_number(object, "skipped_deopts", stats->skipped_deopts);
	}
	return object;
}

static int commit(struct new_file *file, struct file_mark *mark)
{
	struct stat st;
	int err;

	if (fflush(file->stream) || fstat(fileno(file->stream), &st))
		return -errno;
	err = new_file__commit(file);
	if (!err)
		*mark = (struct file_mark){ st.st_ino, st.st_size };
	return err;
}

static int write_json(int dir, const struct stats *stats, struct file_mark *mark)
{
	__cleanup_json json_object *root = json_object_new_object();
	json_object *processes = json_object_new_array();
	__cleanup_new_file struct new_file file = {};
	int err;

	json__add_number(root, "version", STATS_VERSION);
	json__add_number(root, "time_ns", now_ns());
	json__add_number(root, "lost", stats->total.lost);
	json__add_number(root, "failed_reads", stats->total.failed_reads);
	json__add_number(root, "zero_filled", stats->total.zero_filled);
	json__add_number(root, "untracked", stats->untracked);
	json__add(root, "processes", processes);
	vec_for_each(process, &stats->processes)
		json_object_array_add(processes, describe(process));
	err = new_file__open(&file, dir, STATS_JSON_FILE);
	if (err)
		return err;
	fprintf(file.stream, "%s\n", json__line(root));
	return commit(&file, mark);
}

static int write_prometheus(int dir, const char *path, mode_t mode, const struct stats *stats,
			    struct file_mark *mark)
{
	__cleanup_new_file struct new_file file = {};
	int err = new_file__open(&file, dir, path);

	if (err)
		return err;
	stats__print_prometheus(stats, file.stream);
	return fchmod(fileno(file.stream), mode) ? -errno : commit(&file, mark);
}

/* Padding that differs costs only a write that was not needed. */
static bool are_equal(const struct stats *a, const struct stats *b)
{
	size_t size = a->processes.count * sizeof(*a->processes.items);

	return a->processes.count == b->processes.count && a->untracked == b->untracked &&
	       a->jit_processes == b->jit_processes &&
	       /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison) */
	       !memcmp(&a->total, &b->total, sizeof(a->total)) &&
	       (!size || !memcmp(a->processes.items, b->processes.items, size));
}

static void take_stats(struct stats_file *file, struct stats stats)
{
	if (!are_equal(&stats, &file->stats))
		file->prom = file->json = (struct file_mark){};
	stats_file__free(file);
	file->stats = stats;
}

/* False if the file is out of date, or if someone has removed or replaced it. */
static bool touch(int dir, const char *path, const struct file_mark *mark)
{
	struct stat st;

	return mark->size && !fstatat(dir, path, &st, AT_SYMLINK_NOFOLLOW) &&
	       st.st_ino == mark->inode && st.st_size == mark->size &&
	       !utimensat(dir, path, NULL, AT_SYMLINK_NOFOLLOW);
}

int stats_file__update(struct stats_file *file, int dir, struct stats stats, bool is_shared)
{
	int err = 0;

	take_stats(file, stats);
	if (!touch(dir, STATS_PROM_FILE, &file->prom))
		err = write_prometheus(dir, STATS_PROM_FILE, is_shared ? 0644 : 0600, &stats,
				       &file->prom);
	if (!err && !touch(dir, STATS_JSON_FILE, &file->json))
		err = write_json(dir, &stats, &file->json);
	return err;
}

int stats_file__publish(struct stats_file *file, const char *path, struct stats stats)
{
	take_stats(file, stats);
	if (touch(AT_FDCWD, path, &file->prom))
		return 0;
	return write_prometheus(AT_FDCWD, path, 0644, &stats, &file->prom);
}

void stats_file__free(struct stats_file *file)
{
	vec_free(&file->stats.processes);
}
