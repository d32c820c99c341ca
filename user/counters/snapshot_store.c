// SPDX-License-Identifier: BSD-2-Clause
#include "counters/snapshot_store.h"

#include <inttypes.h>

#include "base/files.h"
#include "base/log.h"
#include "counters/merging.h"
#include "recording/folder.h"
#include "recording/layout.h"

#define LATEST_FILE COUNTERS_FOLDER "/%s.profraw"
#define HISTORY_FILE HISTORY_FOLDER "/%s-%06" PRIu64 ".profraw"
#define MAX_SHARED_SERIES 4096

struct snapshot_store {
	int dir;
	char *path;
	uint64_t keep;

	pthread_mutex_t lock;
	int error;
	int index;
	uint64_t nr_files;
	builds_t builds;
	VEC(struct series *) shared;
};

static int check(struct snapshot_store *store, int err)
{
	int none = 0;

	if (err && __atomic_compare_exchange_n(&store->error, &none, err, false, __ATOMIC_SEQ_CST,
					       __ATOMIC_SEQ_CST))
		return log_error(err, "cannot write counters to %s: %s", store->path,
				 file__explain(err));
	return err;
}

int snapshot_store__error(struct snapshot_store *store)
{
	return read_shared(store->error);
}

static int add_to_index(struct snapshot_store *store, json_object *line)
{
	__cleanup_free char *text = xasprintf("%s\n", json__line(line));
	int err;

	pthread_mutex_lock(&store->lock);
	err = file__append(store->index, text, strlen(text), lseek(store->index, 0, SEEK_END));
	pthread_mutex_unlock(&store->lock);
	return check(store, err);
}

int snapshot_store__new(int dir, const char *path, uint64_t keep, struct snapshot_store **result)
{
	struct snapshot_store *store = *result = xcalloc(1, sizeof(*store));
	__cleanup_json json_object *header = json_object_new_object();

	*store =
		(struct snapshot_store){ dir, folder__trim(path), keep, PTHREAD_MUTEX_INITIALIZER };
	store->index = openat(dir, COUNTERS_INDEX_FILE,
			      O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (store->index < 0)
		return check(store, -errno);
	json__add_string(header, "format", RECORDING_FORMAT);
	json__add_number(header, "version", RECORDING_VERSION);
	return lseek(store->index, 0, SEEK_END) ? 0 : add_to_index(store, header);
}

void snapshot_store__free(struct snapshot_store *store)
{
	if (!store)
		return;
	vec_for_each(build, &store->builds)
		free(build->folder);
	vec_for_each(series, &store->shared) {
		(*series)->is_shared = false;
		series__free(*series);
	}
	vec_free(&store->builds);
	vec_free(&store->shared);
	close_pointer(&store->index);
	free(store->path);
	free(store);
}

struct series *series__new(const char *name)
{
	struct series *series = xcalloc(1, sizeof(*series));

	*series = (struct series){ PTHREAD_MUTEX_INITIALIZER, xstrdup(name) };
	return series;
}

void series__free(struct series *series)
{
	if (!series || series->is_shared)
		return;
	baseline__free(&series->baseline);
	free(series->name);
	free(series);
}

struct series *snapshot_store__share(struct snapshot_store *store, struct series *own,
				     const struct shared_file *file)
{
	struct series *found = own;

	pthread_mutex_lock(&store->lock);
	vec_for_each(series, &store->shared) {
		if (!memcmp(&(*series)->shared, file, sizeof(*file)))
			found = *series;
	}
	if (found == own && store->shared.count < MAX_SHARED_SERIES) {
		own->shared = *file;
		own->is_shared = true;
		*vec_add(&store->shared) = own;
	}
	pthread_mutex_unlock(&store->lock);
	if (found != own)
		series__free(own);
	return found;
}

bool snapshot_store__has(struct snapshot_store *store, const struct series *series)
{
	__cleanup_free char *path = xasprintf(LATEST_FILE, series->name);

	return series->written && !faccessat(store->dir, path, F_OK, 0);
}

static int make_folder(struct snapshot_store *store, const char *top, const struct program *program)
{
	__cleanup_free char *path = xasprintf("%s/%s", top, program->folder);

	if (mkdirat(store->dir, top, 0700) && errno != EEXIST)
		return -errno;
	return mkdirat(store->dir, path, 0700) && errno != EEXIST ? -errno : 0;
}

/* Once for each build. Nothing in a binary tells how it was optimized. */
static void warn_of_limits(const struct program *program, bool delta)
{
	const struct profraw *layout = &program->layout;
	const char *name = jit_binary_name(program->binary);

	if (layout->version_word & PROFRAW_IR_LEVEL)
		log_warn(
			"%s was built with -fprofile-generate, which at -O2 hides a loop's counts until the loop ends; for live counts add -mllvm -do-counter-promotion=false",
			name);
	if (delta && ((layout->version_word & PROFRAW_BYTE_COUNTERS) ||
		      layout->sections[PROFRAW_BITMAP].size))
		log_warn(
			"%s has one-byte counters or MC/DC bits, which cannot be subtracted; they count from its start despite --delta",
			name);
}

static void count_file(struct snapshot_store *store, const struct program *program, bool delta)
{
	bool known = false;

	pthread_mutex_lock(&store->lock);
	store->nr_files++;
	vec_for_each(build, &store->builds)
		known |= !strcmp(build->folder, program->folder);
	if (!known)
		*vec_add(&store->builds) =
			(struct build){ xstrdup(program->folder), program->layout.version_word };
	pthread_mutex_unlock(&store->lock);
	if (!known)
		warn_of_limits(program, delta);
}

/* A snapshot replaces the last by a rename, so a hard link keeps that one as it is. */
static int add_to_history(struct snapshot_store *store, const struct series *series,
			  const struct program *program, const char *latest)
{
	__cleanup_free char *newest = xasprintf(HISTORY_FILE, series->name, series->written);
	int err = make_folder(store, HISTORY_FOLDER, program);

	if (series->written > store->keep) {
		__cleanup_free char *oldest =
			xasprintf(HISTORY_FILE, series->name, series->written - store->keep);

		unlinkat(store->dir, oldest, 0);
	}
	unlinkat(store->dir, newest, 0);
	if (!err && linkat(store->dir, latest, store->dir, newest, 0))
		return -errno;
	return err;
}

int snapshot_store__write(struct snapshot_store *store, struct series *series,
			  struct snapshot *snapshot, const struct target *target)
{
	__cleanup_free char *path = xasprintf(LATEST_FILE, series->name);
	__cleanup_new_file struct new_file file = {};
	const struct program *program = snapshot->program;
	int err;

	if (snapshot_store__error(store) ||
	    check(store, make_folder(store, COUNTERS_FOLDER, program)) ||
	    check(store, new_file__open(&file, store->dir, path)))
		return 0;
	err = snapshot__write(snapshot, &series->baseline, target, file.stream);
	if (err || check(store, new_file__commit(&file)))
		return err;
	if (!series->written++)
		count_file(store, program, series->baseline.counters);
	if (store->keep)
		check(store, add_to_history(store, series, program, path));
	return 0;
}

void snapshot_store__note(struct snapshot_store *store, const struct series *series,
			  json_object *line)
{
	__cleanup_free char *path = xasprintf(LATEST_FILE, series->name);

	json__add_string(line, "file", series->written ? path : NULL);
	add_to_index(store, line);
}

bool snapshot_store__summarize(struct snapshot_store *store)
{
	if (!store->nr_files)
		return false;
	log_info("wrote %" PRIu64 " profile%s of %zu binar%s to %s/" COUNTERS_FOLDER,
		 store->nr_files, store->nr_files == 1 ? "" : "s", store->builds.count,
		 store->builds.count == 1 ? "y" : "ies", store->path);
	merging__print_commands(&store->builds, store->path);
	return true;
}
