// SPDX-License-Identifier: BSD-2-Clause
#include "perf/read_tasks.h"

struct reader {
	struct tasks *tasks;
	const struct perf_data *data;
	uint64_t first_sample_ns;
};

static bool is_file(const char *path)
{
	return !strcmp(path, VDSO_PATH) || (path[0] == '/' && !perf_path__is_anonymous(path));
}

struct mapping mapping__from_perf(const struct perf_mapping *mapping)
{
	return (struct mapping){
		.pid = mapping->pid,
		.time_ns = mapping->time_ns,
		.start = mapping->start,
		.end = mapping->start + mapping->size,
		.offset = mapping->offset,
		.path = is_file(mapping->path) ? mapping->path : NULL,
		.inode = mapping->inode,
		.id = build_id__from(mapping->build_id, mapping->build_id_size),
	};
}

static int read_mapping(struct reader *reader, const struct perf_record *record)
{
	struct perf_mapping parsed;
	struct mapping mapping;

	if (perf_record__parse_mapping(reader->data, record, &parsed))
		return -EBADMSG;
	if (!parsed.executable)
		return 0;
	mapping = mapping__from_perf(&parsed);
	if (starts_with(parsed.path, KERNEL_PATH) && mapping.id.size)
		reader->tasks->natives->kernel_id = mapping.id;
	tasks__add_mapping(reader->tasks, &mapping);
	return 0;
}

static int note_first_sample(struct reader *reader, const struct perf_record *record)
{
	struct perf_sample sample;

	if (reader->first_sample_ns)
		return 0;
	if (perf_record__parse_sample(reader->data, record, &sample))
		return -EBADMSG;
	reader->first_sample_ns = sample.time_ns;
	return 0;
}

/* perf makes up a fork, at time 0, for each task that it finds. Its own mappings follow. */
static int read_task(struct reader *reader, const struct perf_record *record)
{
	struct perf_task task;

	if (perf_record__parse_task(reader->data, record, &task))
		return -EBADMSG;
	if (task.comm)
		tasks__add_comm(reader->tasks, task.tid, task.comm, task.time_ns);
	if (task.is_exec)
		tasks__add_exec(reader->tasks, task.pid, task.time_ns);
	if (task.comm || !task.time_ns)
		return 0;
	tasks__add_thread(reader->tasks, task.tid, task.parent_tid, task.time_ns);
	if (task.pid != task.parent_pid)
		tasks__add_process(reader->tasks, task.pid, task.parent_pid, task.time_ns);
	return 0;
}

/* In a file's header, perf 6.1 leaves the type of these records at 0. */
static int read_build_id(void *context, const struct perf_record *record)
{
	struct reader *reader = context;
	struct perf_build_id entry;

	if (perf_record__parse_build_id(record, &entry))
		return -EBADMSG;
	natives__list(reader->tasks->natives, entry.path, &entry.id);
	return 0;
}

static int read_record(void *reader, const struct perf_record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return read_mapping(reader, record);
	case PERF_RECORD_FORK:
	case PERF_RECORD_COMM:
		return read_task(reader, record);
	case PERF_RECORD_SAMPLE:
		return note_first_sample(reader, record);
	case PERF_RECORD_HEADER_BUILD_ID:
		return read_build_id(reader, record);
	default:
		return 0;
	}
}

int tasks__read_perf_record(struct tasks *tasks, const struct perf_data *data,
			    const struct perf_record *record)
{
	return read_record(&(struct reader){ tasks, data }, record);
}

int tasks__read_perf_data(struct tasks *tasks, struct perf_data *data, uint64_t *first_sample_ns)
{
	struct reader reader = { tasks, data };
	int err = perf_data__each_build_id(data, read_build_id, &reader);

	err = err ?: perf_data__each_record(data, read_record, &reader);
	tasks__sort(tasks);
	*first_sample_ns = reader.first_sample_ns;
	return err;
}
