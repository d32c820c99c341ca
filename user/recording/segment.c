// SPDX-License-Identifier: BSD-2-Clause
#include "recording/segment.h"

#include "arch/arch.h"
#include "base/files.h"
#include "recording/clocks.h"
#include "recording/folder.h"
#include "recording/layout.h"

#define OLD_LOG (O_RDWR | O_APPEND | O_NOFOLLOW | O_CLOEXEC)
#define NEW_LOG (OLD_LOG | O_CREAT | O_EXCL)

json_object *timeline__event(const char *event, uint64_t time_ns)
{
	json_object *object = json_object_new_object();

	json__add_string(object, "event", event);
	json__add_number(object, "time_ns", time_ns);
	return object;
}

void timeline__add(bytes_t *lines, json_object *object)
{
	const char *line = json__line(object);

	bytes__append(lines, line, strlen(line));
	bytes__append(lines, "\n", 1);
	json_object_put(object);
}

static int append_locked(struct segment *segment, const bytes_t *lines)
{
	int err = file__append(segment->timeline, lines->items, lines->count,
			       segment->timeline_bytes);

	if (!err) {
		segment->timeline_bytes += lines->count;
		add_shared(segment->bytes, lines->count);
	}
	return err;
}

static int append_one_locked(struct segment *segment, json_object *object)
{
	__cleanup_vec bytes_t line = {};

	timeline__add(&line, object);
	return append_locked(segment, &line);
}

int segment__append(struct segment *segment, bytes_t *lines)
{
	int err;

	if (!lines->count)
		return 0;
	pthread_mutex_lock(&segment->lock);
	err = append_locked(segment, lines);
	pthread_mutex_unlock(&segment->lock);
	vec_free(lines);
	return err;
}

int segment__append_one(struct segment *segment, json_object *object)
{
	bytes_t line = {};

	timeline__add(&line, object);
	return segment__append(segment, &line);
}

static json_object *make_header(void)
{
	json_object *header = json_object_new_object();
	char boot_id[BOOT_ID_LENGTH + 1];

	boot_id__read(boot_id);
	json__add_string(header, "format", RECORDING_FORMAT);
	json__add_number(header, "version", RECORDING_VERSION);
	json__add_string(header, "arch", arch->name);
	json__add_string(header, "boot_id", boot_id);
	json__add_number(header, "time_ns", now_ns());
	return header;
}

int segment__create(int dir, struct segment **result)
{
	struct segment *segment = xcalloc(1, sizeof(*segment));
	int err;

	pthread_mutex_init(&segment->lock, NULL);
	segment->references = 1;
	segment->health = -1;
	segment->dir = openat(dir, ".", O_RDONLY | O_CLOEXEC);
	segment->timeline = openat(dir, TIMELINE_FILE, NEW_LOG, 0600);
	if (segment->dir < 0 || segment->timeline < 0)
		err = -errno;
	else
		err = segment__append_one(segment, make_header());
	if (!err) {
		*result = segment;
		return 0;
	}
	/* An empty timeline would make the folder look like someone else's. */
	if (segment->timeline >= 0)
		unlinkat(dir, TIMELINE_FILE, 0);
	segment__put(segment);
	return err;
}

struct segment *segment__get(struct segment *segment)
{
	add_shared(segment->references, 1);
	return segment;
}

void segment__put(struct segment *segment)
{
	if (!segment || add_shared(segment->references, -1) != 1)
		return;
	close_pointer(&segment->dir);
	close_pointer(&segment->timeline);
	close_pointer(&segment->health);
	free(segment);
}

int segment__retire(struct segment *segment)
{
	int dir;

	pthread_mutex_lock(&segment->lock);
	dir = folder__retire_segment(segment->dir);
	if (dir >= 0) {
		close(segment->dir);
		segment->dir = dir;
	}
	pthread_mutex_unlock(&segment->lock);
	return MIN(dir, 0);
}

int segment__open_folder(struct segment *segment)
{
	int dir;

	pthread_mutex_lock(&segment->lock);
	dir = fcntl(segment->dir, F_DUPFD_CLOEXEC, 0);
	pthread_mutex_unlock(&segment->lock);
	return dir;
}

int segment__declare_kind(struct segment *segment, const struct kind *kind)
{
	json_object *line;
	int err;

	if (read_shared(segment->kind_written[kind->id]))
		return 0;
	line = timeline__event("kind", now_ns());
	json__add_number(line, "id", kind->id);
	json__add_string(line, "runtime", kind->runtime);
	json__add_string(line, "tier", kind->tier);
	if (kind->unnamed)
		json__add(line, "unnamed", json_object_new_boolean(true));
	err = segment__append_one(segment, line);
	write_shared(segment->kind_written[kind->id], true);
	return err;
}

/* The N that jit-PID.dump has, once it is rotated. */
static unsigned int next_number(const struct segment *segment, pid_t pid)
{
	for (unsigned int n = 1;; n++) {
		__cleanup_free char *earlier = xasprintf(EARLIER_DUMP_FILE, pid, n);

		if (faccessat(segment->dir, earlier, F_OK, AT_SYMLINK_NOFOLLOW))
			return n;
	}
}

static int rotate_locked(struct segment *segment, pid_t pid)
{
	__cleanup_free char *name = xasprintf(DUMP_FILE, pid);
	__cleanup_free char *earlier = xasprintf(EARLIER_DUMP_FILE, pid, next_number(segment, pid));

	return renameat(segment->dir, name, segment->dir, earlier) && errno != ENOENT ? -errno : 0;
}

int segment__rotate_dump(struct segment *segment, pid_t pid)
{
	int err;

	pthread_mutex_lock(&segment->lock);
	err = rotate_locked(segment, pid);
	pthread_mutex_unlock(&segment->lock);
	return err;
}

/* The Nth `dump` line of a PID is its Nth dump, so the line and the file are made together. */
int segment__create_dump(struct segment *segment, struct dump_id *id, json_object *line)
{
	__cleanup_free char *name = xasprintf(DUMP_FILE, id->pid);
	int fd = -1, err;

	pthread_mutex_lock(&segment->lock);
	err = rotate_locked(segment, id->pid);
	id->number = next_number(segment, id->pid);
	if (!err && (fd = openat(segment->dir, name, NEW_LOG, 0600)) < 0)
		err = -errno;
	if (err)
		json_object_put(line);
	else
		err = append_one_locked(segment, line);
	pthread_mutex_unlock(&segment->lock);
	if (err)
		close_pointer(&fd);
	return err ?: fd;
}

int segment__open_dump(struct segment *segment, struct dump_id id)
{
	__cleanup_free char *earlier = xasprintf(EARLIER_DUMP_FILE, id.pid, id.number);
	__cleanup_free char *name = xasprintf(DUMP_FILE, id.pid);
	int fd;

	pthread_mutex_lock(&segment->lock);
	fd = openat(segment->dir, earlier, OLD_LOG);
	if (fd < 0 && errno == ENOENT)
		fd = openat(segment->dir, name, OLD_LOG);
	fd = fd < 0 ? -errno : fd;
	pthread_mutex_unlock(&segment->lock);
	return fd;
}

int segment__create_samples(struct segment *segment)
{
	__cleanup_free char *name = NULL;
	int fd;

	pthread_mutex_lock(&segment->lock);
	name = xasprintf(SAMPLES_FILE, ++segment->nr_sample_files);
	fd = openat(segment->dir, name, NEW_LOG, 0600);
	fd = fd < 0 ? -errno : fd;
	pthread_mutex_unlock(&segment->lock);
	/* Unlike flock()'s, this lock can be tested without taking it. */
	if (fd >= 0)
		fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK });
	return fd;
}

int segment__append_health(struct segment *segment, const bytes_t *lines)
{
	bool is_new;
	int err;

	pthread_mutex_lock(&segment->lock);
	is_new = segment->health < 0;
	if (is_new)
		segment->health = openat(segment->dir, HEALTH_FILE, NEW_LOG, 0600);
	err = segment->health < 0 ? -errno
				  : file__append(segment->health, lines->items, lines->count,
						 segment->health_bytes);
	if (!err) {
		segment->health_bytes += lines->count;
		add_shared(segment->bytes, lines->count);
	}
	pthread_mutex_unlock(&segment->lock);
	return err ?: is_new;
}

int segment__append_to(struct segment *segment, const char *name, const bytes_t *bytes,
		       uint64_t size_before)
{
	__cleanup_close int fd = -1;
	int err;

	pthread_mutex_lock(&segment->lock);
	fd = openat(segment->dir, name, size_before ? OLD_LOG : NEW_LOG, 0600);
	err = fd < 0 ? -errno : 0;
	pthread_mutex_unlock(&segment->lock);
	err = err ?: file__append(fd, bytes->items, bytes->count, size_before);
	if (!err)
		add_shared(segment->bytes, bytes->count);
	return err;
}
