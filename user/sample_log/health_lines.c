// SPDX-License-Identifier: BSD-2-Clause
#include "sample_log/health_lines.h"

#include "recording/layout.h"
#include "sample_log/files.h"

#define MAX_LINE_BYTES (128U << 10)
#define LINE_START "{\"time_ns\":"

struct activity_reading {
	struct health_lines lines;
	struct profile *profile;
	ID_TABLE(uint64_t) pids;
};

static bool is_wanted(const struct health_lines *lines, const char *text, uint64_t time_ns)
{
	if (time_ns >= lines->since_ns)
		return time_ns < lines->until_ns;
	return lines->wants_earlier_states &&
	       (strstr(text, "\"event\":\"state\"") || strstr(text, "\"event\":\"end\""));
}

static bool read_line(struct health_lines *lines, const char *text)
{
	__cleanup_json json_object *object = NULL;
	uint64_t time_ns;

	if (!starts_with(text, LINE_START))
		return false;
	time_ns = strtoull(text + strlen(LINE_START), NULL, 10);
	if (!is_wanted(lines, text, time_ns))
		return true;
	object = json_tokener_parse(text);
	if (object)
		lines->fn(lines, &(struct health_line){ time_ns, json__number(object, "pid"),
							json__string(object, "event"), object });
	return object;
}

/* The last line may be being written. */
static void read_file(void *context, const struct found_file *file)
{
	__cleanup_free char *text = xrealloc(NULL, MAX_LINE_BYTES);
	struct health_lines *lines = context;

	lines->damaged += !file->stream;
	while (file->stream && fgets(text, MAX_LINE_BYTES, file->stream))
		lines->damaged += !read_line(lines, text) && !feof(file->stream);
}

int health_lines__read(struct health_lines *lines, const char *recording)
{
	__cleanup(file_search__free) struct file_search search = { read_file, lines, HEALTH_FILE };

	return file_search__run(&search, recording);
}

json_object *health_line__compilations(const struct health_line *line)
{
	json_object *tiers = json_object_object_get(line->object, "compilations");

	if (!json_object_is_type(tiers, json_type_object))
		json__add(line->object, "compilations", tiers = json_object_new_object());
	return tiers;
}

static void add_activity(struct health_lines *lines, const struct health_line *line)
{
	struct activity_reading *reading = container_of(lines, struct activity_reading, lines);
	struct jit_activity activity = { .pid = line->pid };
	uint64_t pid = line->pid;

	if (!*id_index__find(&reading->pids.index, reading->pids.items, reading->pids.count,
			     sizeof(pid), &pid, sizeof(pid)))
		return;
	activity.deopts =
		!strcmp(line->event, "deopt") + json__number(line->object, "skipped_deopts");
	json_object_object_foreach(health_line__compilations(line), tier, count)
	{
		(void)tier;
		activity.compilations += json_object_get_uint64(count);
	}
	if (activity.deopts || activity.compilations)
		profile__add_activity(reading->profile, activity, line->time_ns);
}

void profile__read_activity(struct profile *profile, const char *recording)
{
	const struct side_totals *side = &profile->sides[SIDE_CURRENT];
	struct activity_reading reading = { { add_activity }, profile };

	if (!profile->keeps_times || !side->samples)
		return;
	reading.lines.since_ns = side->first_ns - side->first_ns % profile->bucket_ns;
	reading.lines.until_ns =
		side->last_ns - side->last_ns % profile->bucket_ns + profile->bucket_ns;
	vec_for_each(thread, &profile->table.threads)
		id_table__add(&reading.pids, &(uint64_t){ thread->pid });
	health_lines__read(&reading.lines, recording);
	id_table__free(&reading.pids);
}
