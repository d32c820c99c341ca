// SPDX-License-Identifier: BSD-2-Clause
#include "recording/own_files.h"

#include <linux/openat2.h>
#include <zlib.h>

#include "base/files.h"
#include "base/text.h"
#include "recording/perf_map.h"

#define TAIL_BYTES 64
/* A longer line is passed over. */
#define BLOCK_BYTES (256U << 10)
/* Files and processes are stamped by clocks that tick this coarsely. */
#define STAMP_NS (10 * NS_PER_MS)

/* One pass over what a file has gained. */
struct pass {
	struct own_file *file;
	int fd;
	uint64_t size;
	uint64_t written_ns;
	uint64_t max_bytes;
	uint64_t read_bytes;
	own_entry_fn fn;
	void *context;
};

void own_files__init(struct own_files *files, uint64_t time_ns)
{
	*files = (struct own_files){ .map.fd = -1, .dump.fd = -1 };
	own_files__rewind(files, time_ns);
}

void own_files__rewind(struct own_files *files, uint64_t time_ns)
{
	files->map.inode = files->dump.inode = 0;
	files->map.looked_ns = files->dump.looked_ns = time_ns;
}

static bool identify(struct own_files *files, struct process *process)
{
	const struct target *target;
	struct target_status status;
	uint64_t start_ns;

	if (files->ns_pid)
		return true;
	target = process__target(process);
	if (!process->pid || target->dir < 0 || target__status(target->tid, &status))
		return false;
	files->ns_pid = status.ns_pid;
	files->uid = status.uid;
	files->map.path = xasprintf("/tmp/" PERF_MAP_FILE, status.ns_pid);
	start_ns = target__start_boottime_ns(process->pid);
	files->started_ns =
		process->exec_ns
			?: now_ns() - MIN(now_ns(), kernel_clock_ns(CLOCK_BOOTTIME) - start_ns);
	time_namespace__read(target->dir, &files->clock_offset_ns, &(uint64_t){ 0 });
	return true;
}

/* A forked child has its parent's dump mapped too. */
void own_files__note_dump(struct own_files *files, struct process *process,
			  const struct jit_mapping *mapping)
{
	if (!identify(files, process) || mapping->inode == files->dump_mapping.inode ||
	    strtol(basename(mapping->path) + strlen("jit-"), NULL, 10) != files->ns_pid)
		return;
	free(files->dump.path);
	files->dump.path = text__clean(mapping->path, PATH_MAX);
	files->dump_mapping =
		(struct jit_mapping){ mapping->start, mapping->end, .inode = mapping->inode };
	own_files__rest(files);
}

static uint32_t checksum_before(int fd, uint64_t offset)
{
	uint8_t tail[TAIL_BYTES] = {};
	size_t size = MIN(offset, sizeof(tail));

	file__read_at(fd, tail, size, offset - size);
	return crc32(0, tail, size);
}

static uint64_t mtime_of(const struct stat *st)
{
	return st->st_mtim.tv_sec * NS_PER_SEC + st->st_mtim.tv_nsec;
}

/* The latest that it can have been written, on our clock. */
static uint64_t written_by(const struct stat *st)
{
	uint64_t now = now_ns(), wall_ns = kernel_clock_ns(CLOCK_REALTIME);

	return now - MIN(now, wall_ns - MIN(wall_ns, mtime_of(st) + STAMP_NS));
}

/* Goes back to the start of a file that has been replaced or written anew. */
static void begin_pass(struct pass *pass, struct own_file *file, int fd, const struct stat *st)
{
	uint64_t written_ns = written_by(st);

	if (st->st_ino != file->inode || (uint64_t)st->st_size < file->offset ||
	    (mtime_of(st) != file->mtime_ns &&
	     checksum_before(fd, file->offset) != file->tail_checksum))
		file->offset = 0;
	file->inode = st->st_ino;
	file->mtime_ns = mtime_of(st);
	pass->file = file;
	pass->fd = fd;
	pass->size = st->st_size;
	pass->written_ns = MAX(written_ns, file->looked_ns);
}

static void hand_over(const struct pass *pass, struct own_entry *entry)
{
	struct jit_code *code = &entry->load.code;
	__cleanup_free char *name = text__clean(code->name, JIT_MAX_NAME_BYTES);

	if (!code->start || !code->size || code->size > JIT_MAX_CODE_BYTES ||
	    code->start > UINT64_MAX - code->size || (!*name && !entry->load.moved_from))
		return;
	code->name = name;
	entry->path = pass->file->path;
	if (!code->time_ns) {
		code->time_ns = pass->written_ns;
		entry->after_ns = pass->file->looked_ns;
	}
	pass->fn(pass->context, entry);
}

/* Returns how many bytes were whole lines. */
static size_t read_lines(const struct pass *pass, char *block, size_t size, bool starts_in_line)
{
	char *line = block, *end;

	for (; (end = memchr(line, '\n', block + size - line)); line = end + 1) {
		struct own_entry entry = { NAMED_BY_PERF_MAP };

		end[end > line && end[-1] == '\r' ? -1 : 0] = '\0';
		if (!take(starts_in_line, false) && perf_map__parse(line, &entry.load.code))
			hand_over(pass, &entry);
	}
	return line - block;
}

static void read_map(struct pass *pass)
{
	__cleanup_free char *block = xrealloc(NULL, BLOCK_BYTES);
	uint64_t *offset = &pass->file->offset;

	while (*offset < pass->size && pass->read_bytes < pass->max_bytes) {
		size_t size = MIN(pass->size - *offset, BLOCK_BYTES), used;
		char before = '\n';

		if (file__read_at(pass->fd, block, size, *offset) ||
		    (*offset && file__read_at(pass->fd, &before, 1, *offset - 1)))
			return;
		used = read_lines(pass, block, size, before != '\n');
		if (!used && size < BLOCK_BYTES)
			return;
		*offset += used ?: size;
		pass->read_bytes += used ?: size;
	}
}

/* Some producers stamp their records with the processor's counter. */
static uint64_t usable_time(const struct own_files *files, uint64_t theirs_ns)
{
	uint64_t time_ns = theirs_ns - files->clock_offset_ns;

	return time_ns + STAMP_NS >= files->started_ns && time_ns <= now_ns() ? time_ns : 0;
}

static void read_dump(struct pass *pass, const struct own_files *files)
{
	__cleanup_jitdump struct jitdump *dump = NULL;
	struct own_entry entry = { NAMED_BY_JITDUMP };
	uint64_t *offset = &pass->file->offset;

	if (jitdump__open(pass->fd, &dump))
		return;
	if (*offset)
		jitdump__seek(dump, *offset);
	jitdump__set_end(dump, MAX_OWN_FILE_BYTES);
	while (pass->read_bytes < pass->max_bytes && jitdump__next(dump, &entry.load) > 0) {
		pass->read_bytes += jitdump__tell(dump) - *offset;
		*offset = jitdump__tell(dump);
		entry.load.code.time_ns = usable_time(files, entry.load.code.time_ns);
		entry.after_ns = 0;
		hand_over(pass, &entry);
	}
}

/* Anyone can make a file in /tmp, and the process could link there one that it may not read. */
static bool is_its_map(struct own_files *files, struct process *process, const struct stat *st)
{
	struct target_status status;

	if (st->st_uid && st->st_uid != files->uid && process__is_current(process) &&
	    !target__status(process->pid, &status))
		files->uid = status.uid;
	return (!st->st_uid || st->st_uid == files->uid) && st->st_nlink == 1 &&
	       !perf_map__is_ours(st);
}

static int open_map(struct own_files *files, struct process *process, struct stat *st)
{
	struct own_file *map = &files->map;
	__cleanup_close int path_fd = -1;

	if (map->fd < 0)
		map->fd =
			target__open_in_root(process__target(process), "tmp", RESOLVE_NO_SYMLINKS);
	path_fd = openat(map->fd, basename(map->path), O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (path_fd < 0 || fstat(path_fd, st) || !is_its_map(files, process, st))
		return -ENOENT;
	return file__reopen(path_fd);
}

static int open_dump(struct own_files *files, struct process *process, struct stat *st)
{
	__cleanup_close int path_fd = -1;

	if (files->dump.fd < 0 && files->dump.path) {
		path_fd = target__mapped_file(process__target(process), &files->dump_mapping);
		files->dump.fd = file__reopen(path_fd);
	}
	return files->dump.fd < 0 || fstat(files->dump.fd, st) ? -ENOENT : files->dump.fd;
}

static void end_pass(struct own_file *file, int fd, const struct pass *pass, uint64_t began_ns)
{
	if (fd >= 0)
		file->tail_checksum = checksum_before(fd, file->offset);
	if (pass->read_bytes < pass->max_bytes)
		file->looked_ns = began_ns;
}

uint64_t own_files__read(struct own_files *files, struct process *process, uint64_t max_bytes,
			 own_entry_fn fn, void *context)
{
	struct pass pass = { .max_bytes = MIN(max_bytes, MAX_OWN_FILE_BYTES - files->read_bytes),
			     .fn = fn,
			     .context = context };
	uint64_t began_ns = now_ns();
	__cleanup_close int map = -1;
	struct stat st;
	int dump;

	if (!identify(files, process) || files->read_bytes >= MAX_OWN_FILE_BYTES)
		return 0;
	dump = open_dump(files, process, &st);
	if (dump >= 0) {
		begin_pass(&pass, &files->dump, dump, &st);
		read_dump(&pass, files);
	}
	end_pass(&files->dump, dump, &pass, began_ns);
	map = open_map(files, process, &st);
	if (map >= 0) {
		begin_pass(&pass, &files->map, map, &st);
		/* An earlier process has left it. Some runtimes go on at its end. */
		if (written_by(&st) < files->started_ns)
			files->map.offset = st.st_size;
		if (files->map.offset < pass.size)
			read_map(&pass);
	}
	end_pass(&files->map, map, &pass, began_ns);
	files->read_bytes += pass.read_bytes;
	return pass.read_bytes;
}

void own_files__rest(struct own_files *files)
{
	close_pointer(&files->map.fd);
	close_pointer(&files->dump.fd);
	files->map.fd = files->dump.fd = -1;
}

void own_files__free(struct own_files *files)
{
	own_files__rest(files);
	free(files->map.path);
	free(files->dump.path);
}
