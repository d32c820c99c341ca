// SPDX-License-Identifier: BSD-2-Clause
#include "recording/stats_file.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/json.h"
#include "recording/layout.h"

#define STATS_VERSION 1

/* As in Prometheus, a name that ends in _total is a counter's, and any other a gauge's. */
struct metric {
	const char *name;
	const char *help;
	size_t offset; /* in struct process_stats */
	bool summed; /* the total over all processes is kept too */
};

#define FIELD(name) offsetof(struct process_stats, name)

static const struct metric metrics[] = {
	{ "loads_total", "JIT functions that were loaded.", FIELD(loads), true },
	{ "unloads_total", "JIT functions that were unloaded.", FIELD(unloads), true },
	{ "moves_total", "JIT functions that were moved.", FIELD(moves), true },
	{ "live_functions", "JIT functions that exist.", FIELD(live_functions) },
	{ "live_bytes", "Size of the JIT functions that exist.", FIELD(live_bytes) },
	{ "exec_mprotects_total", "Calls of mprotect that made JIT memory executable.",
	  FIELD(exec_mprotects), true },
	{ "probe_hits_total", "Calls of probed functions.", FIELD(probe_hits), true },
	{ "lost_events_total", "Events that were dropped.", FIELD(lost), true },
	{ "failed_reads_total", "Reads of target memory that failed in a probe.",
	  FIELD(failed_reads), true },
	{ "zero_filled_total", "Functions that are stored with zeros for their code.",
	  FIELD(zero_filled), true },
};

static json_object *describe(const struct process_stats *stats)
{
	json_object *object = json_object_new_object(), *runtimes = json_object_new_array();

	for (size_t i = 0; i < MAX_LISTED_RUNTIMES && stats->runtimes[i]; i++)
		json_object_array_add(runtimes, json_object_new_string(stats->runtimes[i]));
	json__add_number(object, "pid", stats->pid);
	json__add_string(object, "comm", stats->comm);
	json__add(object, "runtimes", runtimes);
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

static void print_family(FILE *stream, const char *prefix, const char *name, const char *help)
{
	fprintf(stream, "# HELP %s%s %s\n# TYPE %s%s %s\n", prefix, name, help, prefix, name,
		strstr(name, "_total") ? "counter" : "gauge");
}

static void print_single(FILE *stream, const char *name, const char *help, uint64_t value)
{
	print_family(stream, "jitsnoop_", name, help);
	fprintf(stream, "jitsnoop_%s %" PRIu64 "\n", name, value);
}

/* The text is clean, so it has no newline. */
static void print_escaped(FILE *stream, const char *text)
{
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', stream);
		fputc(*text, stream);
	}
}

static void print_sample(FILE *stream, const char *name, const struct process_stats *process)
{
	fprintf(stream, "jitsnoop_process_%s{pid=\"%d\",comm=\"", name, process->pid);
	print_escaped(stream, process->comm);
	fputc('"', stream);
}

/* Ended processes come first. One whose PID is in use again would make a series appear twice. */
static bool is_superseded(const struct stats *stats, const struct process_stats *process)
{
	vec_for_each(other, &stats->processes) {
		if (other > process && other->pid == process->pid)
			return true;
	}
	return false;
}

typedef VEC(const struct process_stats *) listed_t;

static void print_info(FILE *stream, const listed_t *listed)
{
	print_family(stream, "jitsnoop_process_", "info", "A JIT process and its runtimes.");
	vec_for_each(process, listed) {
		print_sample(stream, "info", *process);
		fputs(",runtimes=\"", stream);
		for (size_t i = 0; i < MAX_LISTED_RUNTIMES && (*process)->runtimes[i]; i++) {
			fputs(i ? "," : "", stream);
			print_escaped(stream, (*process)->runtimes[i]);
		}
		fputs("\"} 1\n", stream);
	}
	print_family(stream, "jitsnoop_process_", "ended", "1 if the process has ended.");
	vec_for_each(process, listed) {
		print_sample(stream, "ended", *process);
		fprintf(stream, "} %d\n", (*process)->ended);
	}
}

static void print_metric(FILE *stream, const struct metric *metric, const struct stats *stats,
			 const listed_t *listed)
{
	if (metric->summed)
		print_single(stream, metric->name, metric->help,
			     load_as(uint64_t, (const char *)&stats->total + metric->offset));
	print_family(stream, "jitsnoop_process_", metric->name, metric->help);
	vec_for_each(process, listed) {
		print_sample(stream, metric->name, *process);
		fprintf(stream, "} %" PRIu64 "\n",
			load_as(uint64_t, (const char *)*process + metric->offset));
	}
}

static int write_prometheus(int dir, const char *path, mode_t mode, const struct stats *stats,
			    struct file_mark *mark)
{
	__cleanup_new_file struct new_file file = {};
	__cleanup_vec listed_t listed = {};
	int err = new_file__open(&file, dir, path);

	if (err)
		return err;
	vec_for_each(process, &stats->processes) {
		if (process - stats->processes.items >= MAX_ENDED_STATS ||
		    !is_superseded(stats, process))
			*vec_add(&listed) = process;
	}
	print_single(file.stream, "jit_processes_total", "JIT processes that were observed.",
		     stats->jit_processes);
	print_single(file.stream, "untracked_total",
		     "Times that a process was not observed for lack of room.", stats->untracked);
	print_info(file.stream, &listed);
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		print_metric(file.stream, &metrics[i], stats, &listed);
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
