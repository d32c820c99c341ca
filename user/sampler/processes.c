// SPDX-License-Identifier: BSD-2-Clause
#include "sampler/processes.h"

#include <elf.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "base/descriptors.h"
#include "base/files.h"
#include "formats/build_id_cache.h"
#include "perf/read_tasks.h"
#include "target/target.h"

#define MAX_NOTES_BYTES 4096
/* A process stays known this long after its exit, as its samples may be read later than that. */
#define LINGER_NS NS_PER_SEC

struct running {
	struct processes *processes;
	struct target target;
	pid_t pid;
	uint64_t time_ns;
};

static struct build_id read_kernel_id(void)
{
	__cleanup_vec bytes_t notes = {};

	file__read(AT_FDCWD, "/sys/kernel/notes", MAX_NOTES_BYTES, &notes);
	for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= notes.count;) {
		Elf64_Nhdr note = load_as(Elf64_Nhdr, notes.items + at);
		size_t name = at + sizeof(note), content = name + roundup(note.n_namesz, 4UL);

		at = content + roundup(note.n_descsz, 4UL);
		if (at <= notes.count && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(notes.items + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)))
			return build_id__from(notes.items + content, note.n_descsz);
	}
	return (struct build_id){};
}

/* Reads the kernel's list only as far as these symbols, which come in this order. */
static void find_kernel_symbols(const char *const *names, uint64_t *addresses, size_t count)
{
	__cleanup_fclose FILE *kallsyms = fopen("/proc/kallsyms", "re");
	char line[1024], *name;

	while (count && kallsyms && fgets(line, sizeof(line), kallsyms)) {
		uint64_t address = strtoull(line, &name, 16);

		*strchrnul(name, '\n') = '\0';
		if (strlen(name) > strlen(" T ") && !strcmp(name + strlen(" T "), *names)) {
			*addresses++ = address;
			names++;
			count--;
		}
	}
}

/* perf places the kernel by the symbol that this mapping is named after. */
void processes__add_kernel(struct processes *processes, bool finds_scheduler)
{
	static const char *const names[] = { "_text", "__sched_text_start", "__sched_text_end" };
	struct build_id id = read_kernel_id();
	uint64_t addresses[ARRAY_SIZE(names)] = {};

	processes->natives.kernel_id = id;
	if (!processes->file->stream)
		return;
	find_kernel_symbols(names, addresses, finds_scheduler ? ARRAY_SIZE(names) : 1);
	processes->file->scheduler_start = addresses[1];
	processes->file->scheduler_end = addresses[2];
	perf_record__write_mapping(
		&processes->file->data, processes->file->stream,
		&(struct perf_mapping){ .pid = PERF_KERNEL_PID,
					.start = addresses[0],
					.size = addresses[0] ? UINT64_MAX - addresses[0] : 0,
					.offset = addresses[0],
					.path = KERNEL_PATH "_text",
					.build_id = id.size ? id.bytes : NULL,
					.build_id_size = id.size });
}

void processes__init(struct processes *processes, struct sample_file *file)
{
	*processes = (struct processes){
		.file = file,
		.natives = { .cache = build_id_cache__find(),
			     .same_boot = true,
			     .ended_wall_ns = NEVER },
		.tasks.natives = &processes->natives,
		.known = xcalloc(PID_LIMIT / NBBY, 1),
		.ended = xcalloc(PID_LIMIT / NBBY, 1),
	};
}

static struct build_id read_id(const struct target *target, const struct jit_mapping *mapping)
{
	__cleanup_close int fd = mapping->inode ? target__mapped_file(target, mapping) : -1;
	uint8_t bytes[MAX_BUILD_ID_BYTES];
	struct jit_binary *binary = NULL;
	struct build_id id = {};

	if (fd >= 0 && !binary__open(fd, basename(mapping->path), &binary))
		id = build_id__from(bytes, binary__build_id(binary, bytes));
	binary__free(binary);
	return id;
}

static int add_mapping(void *context, const struct jit_mapping *found)
{
	struct running *running = context;
	struct sample_file *file = running->processes->file;
	struct perf_mapping record;
	struct mapping mapping;
	struct build_id id;

	if (!(found->prot & PROT_EXEC))
		return 0;
	id = read_id(&running->target, found);
	record = (struct perf_mapping){
		.pid = running->pid,
		.start = found->start,
		.size = found->end - found->start,
		.offset = found->offset,
		.time_ns = running->time_ns,
		.path = *found->path ? found->path : "//anon",
		.build_id = id.size ? id.bytes : NULL,
		.build_id_size = id.size,
		.inode = id.size ? 0 : found->inode,
	};
	mapping = mapping__from_perf(&record);
	if (file->stream)
		perf_record__write_mapping(&file->data, file->stream, &record);
	tasks__add_mapping(&running->processes->tasks, &mapping);
	return 0;
}

bool processes__know(const struct processes *processes, pid_t pid)
{
	return isset(processes->known, pid % PID_LIMIT);
}

/* What is found holds from the start, or from an exec that ends an earlier one's mappings. */
void processes__add_running(struct processes *processes, pid_t pid, uint64_t time_ns)
{
	bool is_reused = isset(processes->ended, pid % PID_LIMIT);
	struct running running = { processes, TARGET_CLOSED, pid, is_reused ? time_ns - 1 : 0 };
	__cleanup_free char *folder = NULL;
	__cleanup_vec pids_t tids = {};
	struct target_status status;

	if (processes__know(processes, pid))
		return;
	setbit(processes->known, pid % PID_LIMIT);
	processes__note_change(processes, pid);
	if (is_reused)
		tasks__add_exec(&processes->tasks, pid, running.time_ns);
	folder = xasprintf("/proc/%d/task", pid);
	pids__list(&tids, folder);
	vec_for_each(tid, &tids) {
		if (target__status(*tid, &status))
			continue;
		if (!processes->file->stream)
			tasks__add_comm(&processes->tasks, *tid, status.comm, running.time_ns);
		else
			perf_record__write_comm(
				&processes->file->data, processes->file->stream,
				&(struct perf_task){ pid, *tid, .time_ns = running.time_ns,
						     .comm = status.comm,
						     .is_exec = is_reused && *tid == pid });
	}
	if (!target__open(&running.target, pid))
		target__each_mapping(&running.target, add_mapping, &running);
	target__close(&running.target);
}

/* After a loss of records any mapping may be stale, so each process is read again when sampled. */
static void forget_all(struct processes *processes)
{
	for (size_t i = 0; i < PID_LIMIT / NBBY; i++) {
		if (processes->known[i])
			processes->ended[i] |= take(processes->known[i], 0);
	}
}

static void forget_one(struct processes *processes, uint32_t pid)
{
	setbit(processes->ended, pid % PID_LIMIT);
	clrbit(processes->known, pid % PID_LIMIT);
}

void processes__age(struct processes *processes, uint64_t time_ns)
{
	size_t kept = 0;

	vec_for_each(exit, &processes->exits) {
		if (exit->time_ns + LINGER_NS > time_ns)
			processes->exits.items[kept++] = *exit;
		else if (tasks__birth_ns(&processes->tasks, exit->pid, NEVER) <= exit->time_ns)
			forget_one(processes, exit->pid);
	}
	processes->exits.count = kept;
}

static void note_task(struct processes *processes, uint32_t type, const struct perf_task *task)
{
	bool is_fork = type == PERF_RECORD_FORK && task->pid != task->parent_pid;

	if (task->is_exec || (is_fork && processes__know(processes, (pid_t)task->parent_pid)))
		setbit(processes->known, task->pid % PID_LIMIT);
	else if (type == PERF_RECORD_EXIT && task->pid && task->pid == task->tid)
		*vec_add(&processes->exits) = (struct process_exit){ task->pid, task->time_ns };
}

int processes__add_record(void *context, const struct perf_record *record)
{
	struct processes *processes = context;
	const struct perf_data *data = &processes->file->data;
	const task_changes_t *changes = &processes->tasks.processes;
	size_t earlier = changes->count;
	struct perf_task task = {};
	int err;

	if (!perf_record__parse_task(data, record, &task))
		note_task(processes, record->type, &task);
	if (processes->file->stream)
		perf_data__write_record(processes->file->stream, record, 0);
	else if (record->type == PERF_RECORD_LOST)
		forget_all(processes);
	err = tasks__read_perf_record(&processes->tasks, data, record);
	if (changes->count > earlier)
		processes__note_change(processes, changes->items[earlier].id);
	return err;
}

/* The table keeps the order in which its entries were added. */
void processes__open_binaries(struct processes *processes)
{
	struct native *next =
		processes->last_opened ? processes->last_opened->hh.next : processes->natives.all;

	for (; next && descriptors__claim(DESCRIPTORS_CACHED, 1); next = next->hh.next) {
		natives__find(&processes->natives, next);
		processes->last_opened = next;
		processes->opened++;
	}
}

static bool is_running(uint32_t id)
{
	return !id || getpgid((pid_t)id) >= 0;
}

void processes__forget(struct processes *processes, uint64_t before_ns)
{
	tasks__forget(&processes->tasks, before_ns, is_running);
	descriptors__release(DESCRIPTORS_CACHED, take(processes->opened, 0));
	processes->last_opened = NULL;
	processes__open_binaries(processes);
}

void processes__free(struct processes *processes)
{
	descriptors__release(DESCRIPTORS_CACHED, processes->opened);
	tasks__free(&processes->tasks);
	natives__free(&processes->natives);
	free(processes->known);
	free(processes->ended);
	vec_free(&processes->exits);
}
