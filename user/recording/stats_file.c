// SPDX-License-Identifier: BSD-2-Clause
#include "recording/stats_file.h"

#include "base/files.h"
#include "base/json.h"

#define STATS_VERSION 1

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

int stats_file__write(int dir, const struct stats *stats)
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
	err = new_file__open(&file, dir, "stats.json");
	if (err)
		return err;
	fprintf(file.stream, "%s\n", json__line(root));
	return new_file__commit(&file);
}
