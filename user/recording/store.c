// SPDX-License-Identifier: BSD-2-Clause
#include "recording/store.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/log.h"
#include "base/owner.h"
#include "recording/folder.h"
#include "recording/layout.h"

/* A segment may grow by this share of the limit beyond the live code that it starts with. */
#define SEGMENTS 4
/* No compiler makes such a function, and a target could fill the disk by claiming them. */
#define MAX_STORED_CODE_BYTES (16U << 20)

int store__check(struct store *store, int err)
{
	int none = 0;

	/* A segment may be deleted while a slow process still writes to it. */
	if (err == -ENOENT && read_shared(store->rotations))
		return err;
	if (err && __atomic_compare_exchange_n(&store->error, &none, err, false, __ATOMIC_SEQ_CST,
					       __ATOMIC_SEQ_CST))
		return log_error(err, "cannot write to %s: %s", store->options.path,
				 file__explain(err));
	return err;
}

/* For a folder or a file that a reader of the samples needs. The other files stay private. */
static void share(const struct store *store, int fd)
{
	struct stat st;

	if (!store->options.with_samples || fstat(fd, &st) || st.st_uid != geteuid())
		return;
	if (store->options.shares_samples)
		fchmod(fd, S_ISDIR(st.st_mode) ? 0755 : 0644);
	else
		owner__lend(fd, S_ISDIR(st.st_mode));
}

static void share_folders(const struct store *store)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	__cleanup_close int old = openat(store->dir, OLD_FOLDER, flags);
	__cleanup_strings strings_t segments = {};

	share(store, store->dir);
	share(store, old);
	file__list(old, ".", &segments);
	vec_for_each(name, &segments) {
		__cleanup_close int segment = openat(old, *name, flags);

		share(store, segment);
	}
}

int store__create_samples(struct store *store, struct segment *segment)
{
	int fd = segment__create_samples(segment);

	share(store, fd);
	return store__check(store, MIN(fd, 0)) ?: fd;
}

void store__append_health(struct store *store, const bytes_t *lines)
{
	struct segment *segment = store__current(store);
	int result = read_shared(store->error) ?: segment__append_health(segment, lines);

	if (result > 0)
		share(store, segment->health);
	segment__put(segment);
	store__check(store, MIN(result, 0));
}

int store__open(struct store *store, const struct record_options *options)
{
	*store = (struct store){ .options = *options, .lock = PTHREAD_MUTEX_INITIALIZER };
	store->dir = folder__claim(options->path, options->append);
	if (store->dir < 0)
		return store->dir;
	if (!faccessat(store->dir, TIMELINE_FILE, F_OK, 0)) {
		__cleanup_close int retired = folder__retire_segment(store->dir);

		if (retired < 0)
			return store__check(store, retired);
	}
	if (options->max_bytes)
		store->old_bytes = folder__prune(store->dir, options->max_bytes);
	share_folders(store);
	return store__check(store, segment__create(store->dir, &store->current));
}

void store__close(struct store *store)
{
	segment__put(store->current);
	close_pointer(&store->dir);
}

struct segment *store__current(struct store *store)
{
	struct segment *segment;

	pthread_mutex_lock(&store->lock);
	segment = segment__get(store->current);
	pthread_mutex_unlock(&store->lock);
	return segment;
}

static void rotate(struct store *store)
{
	struct segment *next = NULL;

	if (store__check(store,
			 segment__retire(store->current) ?: segment__create(store->dir, &next)))
		return;
	share_folders(store);
	store->old_bytes += read_shared(store->current->bytes) + store->stats_bytes;
	segment__put(store->current);
	write_shared(store->current, next);
	add_shared(store->rotations, 1);
}

static void prune(struct store *store)
{
	uint64_t limit = store->options.max_bytes;
	uint64_t bytes = read_shared(store->current->bytes) + store->stats_bytes;

	if (limit && store->old_bytes && store->old_bytes + bytes > limit)
		store->old_bytes = folder__prune(store->dir, limit - MIN(limit, bytes));
}

void store__enforce_limit(struct store *store)
{
	uint64_t limit = store->options.max_bytes, carried;

	if (!limit || read_shared(store->error))
		return;
	pthread_mutex_lock(&store->lock);
	carried = read_shared(store->current->carried_bytes);
	if (read_shared(store->current->bytes) > carried + limit / SEGMENTS)
		rotate(store);
	prune(store);
	pthread_mutex_unlock(&store->lock);
}

static uint64_t size_of(const struct store *store, const char *name)
{
	struct stat st;

	return fstatat(store->dir, name, &st, AT_SYMLINK_NOFOLLOW) ? 0 : st.st_size;
}

void store__count_stats(struct store *store)
{
	if (!store->options.max_bytes)
		return;
	pthread_mutex_lock(&store->lock);
	store->stats_bytes = size_of(store, STATS_JSON_FILE) + size_of(store, STATS_PROM_FILE);
	prune(store);
	pthread_mutex_unlock(&store->lock);
}

bool store__keeps_code(struct store *store, uint64_t size)
{
	uint64_t limit = store->options.max_bytes;

	if (store->options.no_code || size > MAX_STORED_CODE_BYTES)
		return false;
	if (!limit || read_shared(store->live_code_bytes) <= limit - limit / SEGMENTS)
		return true;
	if (!__atomic_exchange_n(&store->warned_of_size, true, __ATOMIC_RELAXED))
		log_warn(
			"live code does not fit in --max-size, so code bytes are left out; names work, annotation does not");
	return false;
}

void store__trim_code(struct store *store, struct jit_code *code)
{
	if (!store__keeps_code(store, code->size))
		code->bytes = NULL;
	if (store->options.no_lines) {
		code->nr_lines = 0;
		code->inlining = NULL;
	}
	if (store->options.no_unwind)
		code->cfi = NULL;
}
