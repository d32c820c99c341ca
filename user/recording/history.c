// SPDX-License-Identifier: BSD-2-Clause
#include "recording/history.h"

#include "arch/arch.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "recording/folder.h"
#include "recording/layout.h"

#define MAX_KIND_ID 65535
#define MAX_LABEL_BYTES 256
/* A walk or a poll tells of code a little after it was made. */
#define LATE_NAMES_NS (100 * NS_PER_MS)
#define MAX_FOLLOW_NS (3 * NS_PER_SEC)
#define FOLLOW_POLL_US 20000

/* A life by its id, or the number of dumps of a PID. */
struct entry {
	UT_hash_handle hh;
	uint64_t key;
	struct past_life *life;
	unsigned int dumps;
};

struct reader {
	struct history *history;
	struct past_segment *segment;
	struct entry *lives;
	struct entry *pids;
	uint64_t marked_ns;
	json_object *last_clock;
	bool stopped;
};

static struct entry *find_or_add(struct entry **table, uint64_t key)
{
	struct entry *entry;

	HASH_FIND(hh, *table, &key, sizeof(key), entry);
	if (!entry) {
		entry = xcalloc(1, sizeof(*entry));
		entry->key = key;
		HASH_ADD(hh, *table, key, sizeof(key), entry);
	}
	return entry;
}

static char *clean_field(json_object *line, const char *key)
{
	const char *text = json__string(line, key);

	return *text ? text__clean(text, MAX_LABEL_BYTES) : NULL;
}

static void read_clock(struct reader *reader, json_object *line)
{
	struct past_clock *clock = vec_add(&reader->history->clocks);

	clock->segment = reader->segment;
	json_object_put(take(reader->last_clock, json_object_get(line)));
	reader->segment->to_ns = MAX(reader->segment->to_ns, json__number(line, "others_ns"));
	reader->marked_ns = clock->reading.time_ns = json__number(line, "time_ns");
	for (size_t i = 0; i < NR_CLOCKS; i++) {
		json_object *offset = json_object_object_get(line, clock_names[i].key);

		clock->reading.known[i] = offset;
		clock->reading.offsets_ns[i] = json_object_get_int64(offset);
	}
}

static void read_kind(struct past_segment *segment, json_object *line)
{
	uint64_t id = json__number(line, "id");

	if (id > MAX_KIND_ID)
		return;
	if (id >= segment->kinds.count)
		vec_grow(&segment->kinds, id + 1 - segment->kinds.count);
	if (!segment->kinds.items[id].runtime)
		segment->kinds.items[id] =
			(struct past_kind){ clean_field(line, "runtime") ?: xstrdup("unknown"),
					    clean_field(line, "tier"),
					    json__number(line, "unnamed") };
}

static struct past_life *add_life(struct history *history, const struct past_segment *segment)
{
	struct past_life *life = *vec_add(&history->lives) = xcalloc(1, sizeof(*life));

	life->segment = segment;
	life->to_ns = NEVER;
	life->outlived = true;
	return life;
}

static void read_start(struct reader *reader, json_object *line)
{
	struct past_life *life = add_life(reader->history, reader->segment);

	life->id = json__number(line, "life");
	life->pid = (pid_t)json__number(line, "pid");
	life->from_ns = life->reach_ns = json__number(line, "time_ns");
	life->ancestor = find_or_add(&reader->lives, json__number(line, "code_from"))->life;
	life->inherited_ns = json__number(line, "code_at_ns");
	if (life->id)
		find_or_add(&reader->lives, life->id)->life = life;
	reader->segment->from_ns = MIN(reader->segment->from_ns, life->from_ns);
}

static void add_event(struct past_life *life, int type, json_object *line)
{
	uint64_t start = json__address(line, "start");
	struct past_event *event = vec_add(&life->events);

	event->type = type;
	event->time_ns = json__number(line, "time_ns");
	event->start = start;
	event->end = start + MIN(json__number(line, "size"), UINT64_MAX - start);
	if (type == PAST_REGION)
		event->label = clean_field(line, "label") ?: xstrdup("[jit]");
}

static void read_text(struct past_life *life, json_object *line)
{
	uint64_t start = json__address(line, "start");

	*vec_add(&life->texts) = (struct past_text){
		.time_ns = json__number(line, "time_ns"),
		.start = start,
		.end = start + MIN(json__number(line, "size"), UINT64_MAX - start),
		.offset = json__number(line, "offset"),
		.inode = json__number(line, "inode"),
		.path = text__clean(json__string(line, "file"), PATH_MAX),
		.id = build_id__parse(json__string(line, "build_id")),
	};
}

static void read_own(struct past_life *life, json_object *line)
{
	struct past_own_names *own = &life->own;
	enum name_source source = NAMED_BY_PERF_MAP;

	if (!strcmp(json__string(line, "source"), name_source__word(NAMED_BY_JITDUMP)))
		source = NAMED_BY_JITDUMP;
	if (!own->dump_path)
		own->dump_path = xasprintf("%s/" OWN_NAMES_FILE, life->segment->folder, life->id);
	own->files[source] = own->files[source] ?: clean_field(line, "file");
	if (json__number(line, "after_ns"))
		*vec_add(&own->batches) = (struct past_batch){ json__number(line, "time_ns"),
							       json__number(line, "after_ns") };
}

static void read_life_event(struct reader *reader, struct past_life *life, const char *event,
			    json_object *line)
{
	/* A process's own files are read ahead of its events. */
	if (!starts_with(event, "own"))
		life->reach_ns = MAX(life->reach_ns, json__number(line, "time_ns"));
	if (!strcmp(event, "own")) {
		read_own(life, line);
	} else if (!strcmp(event, "own_end")) {
		life->own.end_ns = json__number(line, "time_ns");
	} else if (!strcmp(event, "text")) {
		read_text(life, line);
	} else if (!strcmp(event, "unload")) {
		add_event(life, PAST_UNLOAD, line);
	} else if (!strcmp(event, "region")) {
		add_event(life, PAST_REGION, line);
	} else if (!strcmp(event, "unmap")) {
		add_event(life, PAST_UNMAP, line);
	} else if (!strcmp(event, "lost")) {
		*vec_add(&life->events) =
			(struct past_event){ PAST_UNLOAD, json__number(line, "time_ns"), 0,
					     UINT64_MAX, NULL };
		reader->history->lost += json__number(line, "count");
	} else if (!strcmp(event, "dump") && !life->dump_path) {
		life->dump_path = xasprintf("%s/" DUMP_FILE, reader->segment->folder, life->pid);
		life->rotated_path =
			xasprintf("%s/" EARLIER_DUMP_FILE, reader->segment->folder, life->pid,
				  ++find_or_add(&reader->pids, life->pid)->dumps);
	} else if (!strcmp(event, "end")) {
		const char *reason = json__string(line, "reason");

		life->to_ns = json__number(line, "time_ns");
		life->outlived = strcmp(reason, "exit") != 0 && strcmp(reason, "exec") != 0;
	}
}

/* Events that this version does not know are passed over. */
static void read_event(struct reader *reader, json_object *line)
{
	const char *event = json__string(line, "event");
	struct past_life *life = find_or_add(&reader->lives, json__number(line, "life"))->life;

	reader->segment->to_ns = MAX(reader->segment->to_ns, json__number(line, "time_ns"));
	reader->stopped |= !strcmp(event, "stop");
	if (!strcmp(event, "clock") || !strcmp(event, "stop"))
		read_clock(reader, line);
	else if (!strcmp(event, "kind"))
		read_kind(reader->segment, line);
	else if (!strcmp(event, "start"))
		read_start(reader, line);
	else if (life)
		read_life_event(reader, life, event, line);
}

static int read_header(struct reader *reader, json_object *line, const char *path)
{
	__cleanup_free char *processor = NULL;

	if (strcmp(json__string(line, "format"), RECORDING_FORMAT) != 0)
		return log_error(
			-EINVAL,
			"%s is not a jitsnoop timeline; give the folder that `jitsnoop record` wrote",
			path);
	if (json__number(line, "version") > RECORDING_VERSION)
		return log_error(
			-EINVAL,
			"%s has format version %s, which is newer than this jitsnoop; upgrade it",
			path, json__string(line, "version"));
	processor = clean_field(line, "arch") ?: xstrdup(DEFAULT_ARCH);
	reader->segment->arch = arch__find(processor);
	if (!reader->segment->arch)
		return log_error(
			-EINVAL,
			"%s was recorded on %s, which this jitsnoop does not know; upgrade it",
			path, processor);
	reader->segment->boot_id = xstrdup(json__string(line, "boot_id"));
	reader->segment->from_ns = json__number(line, "time_ns");
	return 0;
}

/* With `until_ns`, waits for the recorder's mark to pass that time. */
static int read_lines(struct reader *reader, FILE *file, const char *path, uint64_t until_ns)
{
	__cleanup_free char *text = NULL;
	size_t capacity = 0, number = 0;
	int err = 0;

	while (!err) {
		__cleanup_json json_object *line = NULL;
		ssize_t length = getline(&text, &capacity, file);

		if (length <= 0 || text[length - 1] != '\n') {
			if (reader->stopped || reader->marked_ns >= until_ns ||
			    now_ns() > until_ns + MAX_FOLLOW_NS)
				break;
			fseeko(file, -MAX(length, 0), SEEK_CUR);
			usleep(FOLLOW_POLL_US);
			continue;
		}
		line = json_tokener_parse(text);
		if (!number++)
			err = read_header(reader, line, path);
		else if (json_object_is_type(line, json_type_object))
			read_event(reader, line);
		else if (text[strspn(text, " \t\r\n")])
			err = log_error(
				-EINVAL,
				"line %zu of %s is corrupt; cut the file there to read what precedes it",
				number, path);
	}
	return number ? err : read_header(reader, NULL, path);
}

static int compare_batches(const void *a, const void *b)
{
	return COMPARE(((const struct past_batch *)a)->time_ns,
		       ((const struct past_batch *)b)->time_ns);
}

static uint64_t clock_reach(json_object *clock, pid_t pid)
{
	json_object *behind = json_object_object_get(clock, "behind");
	bool is_behind = !json_object_is_type(behind, json_type_array);

	for (size_t i = 0; !is_behind && i < json_object_array_length(behind); i++)
		is_behind = json_object_get_int(json_object_array_get_idx(behind, i)) == pid;
	return json__number(clock, is_behind ? "time_ns" : "others_ns");
}

/* A life with no end line ends where its events may begin to be missing. */
static void end_open_life(struct past_life *life, json_object *last_clock)
{
	uint64_t marked_ns = clock_reach(last_clock, life->pid);

	if (life->to_ns == NEVER)
		life->to_ns = MIN(MAX(life->reach_ns, marked_ns), NEVER - 1) + 1;
}

static int read_segment(struct history *history, const char *folder, uint64_t until_ns)
{
	__cleanup_free char *path = xasprintf("%s/" TIMELINE_FILE, folder);
	__cleanup_fclose FILE *file = fopen(path, "re");
	struct reader reader = { .history = history };
	size_t first_life = history->lives.count;
	int err;

	/* A segment may be half made or half deleted. */
	if (!file && (errno == ENOENT || errno == ENOTDIR))
		return 0;
	if (!file)
		return log_error(-errno, "cannot read %s: %m", path);
	reader.segment = *vec_add(&history->segments) = xcalloc(1, sizeof(*reader.segment));
	reader.segment->folder = xstrdup(folder);
	err = read_lines(&reader, file, path, until_ns);
	for (size_t i = first_life; i < history->lives.count; i++) {
		end_open_life(history->lives.items[i], reader.last_clock);
		vec_sort(&history->lives.items[i]->own.batches, compare_batches);
	}
	history->complete_ns = reader.marked_ns - MIN(reader.marked_ns, LATE_NAMES_NS);
	json_object_put(reader.last_clock);
	hash_free(reader.lives, free);
	hash_free(reader.pids, free);
	return err;
}

static int read_folder(struct history *history, const char *folder, uint64_t until_ns)
{
	__cleanup_close int dir = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	__cleanup_strings strings_t old = {};
	int err = 0;

	*history = (struct history){};
	if (dir < 0)
		return log_error(-errno, "cannot open the recording %s: %m; %s", folder,
				 errno == EACCES ? "run as the user who recorded it"
						 : "give the folder that `jitsnoop record` wrote");
	file__list(dir, OLD_FOLDER, &old);
	vec_for_each(name, &old) {
		__cleanup_free char *path = xasprintf("%s/" OLD_FOLDER "/%s", folder, *name);

		err = err ?: read_segment(history, path, 0);
	}
	err = err ?: read_segment(history, folder, folder__is_being_written(dir) ? until_ns : 0);
	if (!err && !history->segments.count)
		return log_error(-ENOENT,
				 "%s has no " TIMELINE_FILE
				 "; give the folder that `jitsnoop record` wrote",
				 folder);
	return err;
}

int history__open(struct history *history, const char *folder)
{
	return read_folder(history, folder, now_ns() + LATE_NAMES_NS);
}

int history__peek(struct history *history, const char *folder)
{
	int err = read_folder(history, folder, 0);

	if (!err)
		history->segments.items[history->segments.count - 1]->is_growing = true;
	return err;
}

void history__open_dump(struct history *history, const char *path)
{
	*history = (struct history){};
	*vec_add(&history->segments) = xcalloc(1, sizeof(struct past_segment));
	add_life(history, history->segments.items[0])->dump_path = xstrdup(path);
}

void history__add_life(struct history *history, const struct past_life *life)
{
	*vec_add(&history->lives) = xmemdup(life, sizeof(*life));
}

static void free_life(struct past_life *life)
{
	vec_for_each(event, &life->events)
		free(event->label);
	vec_free(&life->events);
	vec_for_each(text, &life->texts)
		free(text->path);
	vec_free(&life->texts);
	for (size_t i = 0; i < NR_NAME_SOURCES; i++)
		free(life->own.files[i]);
	vec_free(&life->own.batches);
	free(life->own.dump_path);
	free(life->dump_path);
	free(life->rotated_path);
	free(life);
}

void history__close(struct history *history)
{
	vec_for_each(life, &history->lives)
		free_life(*life);
	vec_for_each(segment, &history->segments) {
		vec_for_each(kind, &(*segment)->kinds) {
			free(kind->runtime);
			free(kind->tier);
		}
		vec_free(&(*segment)->kinds);
		free((*segment)->folder);
		free((*segment)->boot_id);
		free(*segment);
	}
	vec_free(&history->lives);
	vec_free(&history->segments);
	vec_free(&history->clocks);
}
