// SPDX-License-Identifier: BSD-2-Clause
#include "target/target.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/files.h"

#define PAGE_PRESENT_OR_SWAPPED (3ULL << 62)
#define PAGEMAP_BATCH 512
#define MAX_DESCRIPTORS 65536
#define STAT_FLAGS 9
#define STAT_START_TIME 22
#define STAT_VIRTUAL_SIZE 23
#define STAT_START_CODE 26
#define STAT_START_STACK 28
#define PF_FORKNOEXEC 0x40
#define DELETED " (deleted)"

int target__open_image(struct target *target, const char *folder)
{
	int err;

	*target = TARGET_CLOSED;
	target->dir = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	/* process_vm_readv() would wait forever for a page that a userfaultfd holds back. */
	if (target->dir >= 0)
		target->mem = openat(target->dir, "mem", O_RDONLY | O_CLOEXEC);
	if (target->mem >= 0)
		return 0;
	err = errno == ENOENT ? -ESRCH : -errno;
	target__close(target);
	return err;
}

static int open_thread(struct target *target, pid_t pid, pid_t tid)
{
	__cleanup_free char *folder = xasprintf("/proc/%d", tid);
	struct target_status status;
	int err = target__open_image(target, folder);

	if (!err && (target__status(tid, &status) || !status.has_memory || status.tgid != pid)) {
		target__close(target);
		return -ESRCH;
	}
	target->tid = tid;
	return err;
}

int target__open(struct target *target, pid_t pid)
{
	__cleanup_free char *folder = NULL;
	__cleanup_vec pids_t threads = {};
	int err = open_thread(target, pid, pid);

	if (err != -ESRCH)
		return err;
	folder = xasprintf("/proc/%d/task", pid);
	pids__list(&threads, folder);
	vec_for_each(tid, &threads) {
		if (!open_thread(target, pid, *tid))
			return 0;
	}
	return -ESRCH;
}

void target__close(struct target *target)
{
	close_pointer(&target->dir);
	close_pointer(&target->mem);
	*target = TARGET_CLOSED;
}

int target__read(const struct target *target, uint64_t address, void *buffer, size_t size)
{
	int err;

	if (target->mem < 0)
		return -ESRCH;
	if (address > INT64_MAX - size)
		return -EFAULT;
	err = file__read_at(target->mem, buffer, size, address);
	if (err)
		return err == -ENODATA ? -ESRCH : -EFAULT;
	return 0;
}

int target__read_string(const struct target *target, uint64_t address, char *buffer, size_t size)
{
	size_t length = 0;

	/* Page by page: the string may end just before unmapped memory. */
	while (length + 1 < size) {
		size_t step = MIN(size - 1 - length, PAGE_BYTES - (address + length) % PAGE_BYTES);
		int err = target__read(target, address + length, buffer + length, step);
		size_t found = err ? 0 : strnlen(buffer + length, step);

		if (err)
			return err;
		length += found;
		if (found < step)
			break;
	}
	buffer[length] = '\0';
	return (int)length;
}

static FILE *open_stream(int dir, const char *name)
{
	int fd = openat(dir, name, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? NULL : fdopen(fd, "r");
}

static char *end_path(char *path, size_t length)
{
	size_t mark = strlen(DELETED);

	if (length > mark && !memcmp(path + length - mark, DELETED, mark))
		length -= mark;
	path[length] = '\0';
	return path;
}

static bool parse_mapping(char *line, struct jit_mapping *mapping)
{
	char perms[5] = "";
	int path_at = 0;

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
		   &mapping->start, &mapping->end, perms, &mapping->offset, &mapping->inode,
		   &path_at) != 5)
		return false;
	mapping->prot = (perms[0] == 'r' ? PROT_READ : 0) | (perms[1] == 'w' ? PROT_WRITE : 0) |
			(perms[2] == 'x' ? PROT_EXEC : 0);
	mapping->shared = perms[3] == 's';
	mapping->path = end_path(line + path_at, strcspn(line + path_at, "\n"));
	return true;
}

int target__each_mapping(const struct target *target, jit_mapping_fn fn, void *context)
{
	__cleanup_fclose FILE *maps = open_stream(target->dir, "maps");
	__cleanup_free char *line = NULL;
	size_t capacity = 0;
	int result = 0;

	if (!maps)
		return -ESRCH;
	while (!result && getline(&line, &capacity, maps) > 0) {
		struct jit_mapping mapping;

		if (parse_mapping(line, &mapping))
			result = fn(context, &mapping);
	}
	return result;
}

int target__pages_in_use(const struct target *target, uint64_t start, size_t nr_pages, bool *in_use)
{
	__cleanup_close int fd = openat(target->dir, "pagemap", O_RDONLY | O_CLOEXEC);
	size_t pieces = page_bytes() / PAGE_BYTES; /* in a real page */
	uint64_t entries[PAGEMAP_BATCH];

	if (fd < 0)
		return -ESRCH;
	for (size_t done = 0; done < nr_pages; done += PAGEMAP_BATCH) {
		size_t n = MIN(nr_pages - done, PAGEMAP_BATCH), piece = start / PAGE_BYTES + done;
		size_t first = piece / pieces, last = (piece + n - 1) / pieces;

		if (file__read_at(fd, entries, (last - first + 1) * sizeof(*entries),
				  first * sizeof(*entries)))
			return -ESRCH;
		for (size_t i = 0; i < n; i++)
			in_use[done + i] =
				entries[(piece + i) / pieces - first] & PAGE_PRESENT_OR_SWAPPED;
	}
	return 0;
}

int target__mapped_file(const struct target *target, const struct jit_mapping *mapping)
{
	char name[64];
	int fd;

	snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
		 mapping->end);
	fd = openat(target->dir, name, O_PATH | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int reopen_if_matching(int dir, const char *name, const char *glob)
{
	__cleanup_close int fd = -1;
	char path[PATH_MAX];
	ssize_t length = readlinkat(dir, name, path, sizeof(path) - 1);

	if (length <= 0 || fnmatch(glob, end_path(path, length), 0))
		return -1;
	fd = openat(dir, name, O_PATH | O_CLOEXEC);
	return file__reopen(fd);
}

int target__reopen_file(const struct target *target, const char *glob)
{
	int dir = openat(target->dir, "fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC), fd = -1;
	DIR *listing = dir < 0 ? NULL : fdopendir(dir);
	const struct dirent *entry;

	if (!listing) {
		close_pointer(&dir);
		return -ENOENT;
	}
	for (size_t i = 0; fd < 0 && i < MAX_DESCRIPTORS && (entry = readdir(listing)); i++)
		fd = reopen_if_matching(dir, entry->d_name, glob);
	closedir(listing);
	return fd < 0 ? -ENOENT : fd;
}

int target__open_in_root(const struct target *target, const char *path, uint64_t resolve)
{
	__cleanup_close int root = openat(target->dir, "root", O_PATH | O_CLOEXEC);
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | resolve };
	int fd = root < 0 ? -1 : (int)syscall(SYS_openat2, root, path, &how, sizeof(how));

	return fd < 0 ? -errno : fd;
}

/* The second field is the name, which may hold anything. */
uint64_t target__stat_field(const struct target *target, unsigned int number)
{
	__cleanup_vec bytes_t text = {};
	const char *at;

	file__read(target->dir, "stat", PAGE_BYTES, &text);
	bytes__append(&text, "", 1);
	at = strrchr((char *)text.items, ')');
	for (unsigned int field = 2; at && field < number; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

bool target__is_in_exec(const struct target *target, bool is_forked)
{
	bool is_new = !target__stat_field(target, STAT_START_CODE) ||
		      (is_forked && !(target__stat_field(target, STAT_FLAGS) & PF_FORKNOEXEC));

	/* A thread that has ended has zeros too. */
	return is_new && target__stat_field(target, STAT_VIRTUAL_SIZE);
}

uint64_t target__start_boottime_ns(pid_t pid)
{
	__cleanup_free char *folder = xasprintf("/proc/%d", pid);
	__cleanup_close int dir = open(folder, O_PATH | O_CLOEXEC);
	uint64_t ticks = target__stat_field(&(struct target){ dir }, STAT_START_TIME);

	return ticks * (NS_PER_SEC / sysconf(_SC_CLK_TCK)) - boottime_offset_ns;
}

struct target_identity target__identify(const struct target *target, pid_t pid)
{
	uint64_t code = target__stat_field(target, STAT_START_CODE);
	uint64_t stack = target__stat_field(target, STAT_START_STACK);

	return (struct target_identity){ target__start_boottime_ns(pid),
					 code && stack ? code + stack : 0 };
}

uint64_t target__cpu_ns(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		return 0;
	return time.tv_sec * NS_PER_SEC + time.tv_nsec;
}

/*
 * The folder lists threads as they were made, which their ids do not tell once those wrap around.
 */
pid_t target__other_thread(pid_t pid)
{
	__cleanup_free char *folder = xasprintf("/proc/%d/task", pid);
	DIR *listing = opendir(folder);
	const struct dirent *entry;
	struct target_status status;
	pid_t found = 0;

	while (listing && !found && (entry = readdir(listing))) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid && tid != pid && !target__status(tid, &status) && status.has_memory)
			found = tid;
	}
	if (listing)
		closedir(listing);
	return found;
}

char *target__program(const struct target *target)
{
	char path[PATH_MAX];
	ssize_t length = readlinkat(target->dir, "exe", path, sizeof(path) - 1);

	return length > 0 ? xstrdup(basename(end_path(path, length))) : NULL;
}

/* The kernel escapes a newline and a backslash here, and nowhere else that we get the name from. */
static void parse_name(const char *text, char *name, size_t size)
{
	for (size_t i = 0; i + 1 < size && *text && *text != '\n'; i++, text++) {
		bool escaped = *text == '\\' && text[1];

		text += escaped;
		name[i] = (char)(escaped && *text == 'n' ? '\n' : *text);
	}
}

int target__status(pid_t tid, struct target_status *status)
{
	__cleanup_free char *path = xasprintf("/proc/%d/status", tid);
	__cleanup_fclose FILE *file = open_stream(AT_FDCWD, path);
	__cleanup_free char *line = NULL;
	size_t capacity = 0;

	*status = (struct target_status){};
	while (file && getline(&line, &capacity, file) > 0) {
		if (starts_with(line, "NSpid:"))
			sscanf(strrchr(line, '\t') ?: line, "%d", &status->ns_pid);
		else if (starts_with(line, "VmSize:"))
			status->has_memory = true;
		else if (starts_with(line, "Name:\t"))
			parse_name(line + strlen("Name:\t"), status->comm, sizeof(status->comm));
		sscanf(line, "Tgid: %d", &status->tgid);
		sscanf(line, "PPid: %d", &status->ppid);
		sscanf(line, "Uid: %*u %u", &status->uid);
		sscanf(line, "Gid: %*u %u", &status->gid);
	}
	return status->tgid ? 0 : -ESRCH;
}
