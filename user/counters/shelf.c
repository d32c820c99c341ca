// SPDX-License-Identifier: BSD-2-Clause
#include "counters/shelf.h"

#include <inttypes.h>

#include "base/files.h"
#include "base/log.h"
#include "counters/merging.h"
#include "recording/folder.h"
#include "recording/layout.h"

#define LATEST_FILE COUNTERS_FOLDER "/%s.profraw"
#define HISTORY_FILE HISTORY_FOLDER "/%s-%06" PRIu64 ".profraw"
#define MAX_SHARED_SERIES 4096

struct shelf {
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

static int check(struct shelf *shelf, int err)
{
	int none = 0;

	if (err && __atomic_compare_exchange_n(&shelf->error, &none, err, false, __ATOMIC_SEQ_CST,
					       __ATOMIC_SEQ_CST))
		return log_error(err, "cannot write counters to %s: %s", shelf->path,
				 file__explain(err));
	return err;
}

int shelf__error(struct shelf *shelf)
{
	return read_shared(shelf->error);
}

static int add_to_index(struct shelf *shelf, json_object *line)
{
	__cleanup_free char *text = xasprintf("%s\n", json__line(line));
	int err;

	pthread_mutex_lock(&shelf->lock);
	err = file__append(shelf->index, text, strlen(text), lseek(shelf->index, 0, SEEK_END));
	pthread_mutex_unlock(&shelf->lock);
	return check(shelf, err);
}

int shelf__new(int dir, const char *path, uint64_t keep, struct shelf **result)
{
	struct shelf *shelf = *result = xcalloc(1, sizeof(*shelf));
	__cleanup_json json_object *header = json_object_new_object();

	*shelf = (struct shelf){ dir, folder__trim(path), keep, PTHREAD_MUTEX_INITIALIZER };
	shelf->index = openat(dir, COUNTERS_INDEX_FILE,
			      O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (shelf->index < 0)
		return check(shelf, -errno);
	json__add_string(header, "format", RECORDING_FORMAT);
	json__add_number(header, "version", RECORDING_VERSION);
	return lseek(shelf->index, 0, SEEK_END) ? 0 : add_to_index(shelf, header);
}

void shelf__free(struct shelf *shelf)
{
	if (!shelf)
		return;
	vec_for_each(build, &shelf->builds)
		free(build->folder);
	vec_for_each(series, &shelf->shared) {
		(*series)->is_shared = false;
		series__free(*series);
	}
	vec_free(&shelf->builds);
	vec_free(&shelf->shared);
	close_pointer(&shelf->index);
	free(shelf->path);
	free(shelf);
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

struct series *shelf__share(struct shelf *shelf, struct series *own, const struct shared_file *file)
{
	struct series *found = own;

	pthread_mutex_lock(&shelf->lock);
	vec_for_each(series, &shelf->shared) {
		if (!memcmp(&(*series)->shared, file, sizeof(*file)))
			found = *series;
	}
	if (found == own && shelf->shared.count < MAX_SHARED_SERIES) {
		own->shared = *file;
		own->is_shared = true;
		*vec_add(&shelf->shared) = own;
	}
	pthread_mutex_unlock(&shelf->lock);
	if (found != own)
		series__free(own);
	return found;
}

bool shelf__has(struct shelf *shelf, const struct series *series)
{
	__cleanup_free char *path = xasprintf(LATEST_FILE, series->name);

	return series->written && !faccessat(shelf->dir, path, F_OK, 0);
}

static int make_folder(struct shelf *shelf, const char *top, const struct program *program)
{
	__cleanup_free char *path = xasprintf("%s/%s", top, program->folder);

	if (mkdirat(shelf->dir, top, 0700) && errno != EEXIST)
		return -errno;
	return mkdirat(shelf->dir, path, 0700) && errno != EEXIST ? -errno : 0;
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

static void count_file(struct shelf *shelf, const struct program *program, bool delta)
{
	bool known = false;

	pthread_mutex_lock(&shelf->lock);
	shelf->nr_files++;
	vec_for_each(build, &shelf->builds)
		known |= !strcmp(build->folder, program->folder);
	if (!known)
		*vec_add(&shelf->builds) =
			(struct build){ xstrdup(program->folder), program->layout.version_word };
	pthread_mutex_unlock(&shelf->lock);
	if (!known)
		warn_of_limits(program, delta);
}

/* A snapshot replaces the last by a rename, so a hard link keeps that one as it is. */
static int add_to_history(struct shelf *shelf, const struct series *series,
			  const struct program *program, const char *latest)
{
	__cleanup_free char *newest = xasprintf(HISTORY_FILE, series->name, series->written);
	int err = make_folder(shelf, HISTORY_FOLDER, program);

	if (series->written > shelf->keep) {
		__cleanup_free char *oldest =
			xasprintf(HISTORY_FILE, series->name, series->written - shelf->keep);

		unlinkat(shelf->dir, oldest, 0);
	}
	unlinkat(shelf->dir, newest, 0);
	if (!err && linkat(shelf->dir, latest, shelf->dir, newest, 0))
		return -errno;
	return err;
}

int shelf__write(struct shelf *shelf, struct series *series, struct snapshot *snapshot,
		 const struct target *target)
{
	__cleanup_free char *path = xasprintf(LATEST_FILE, series->name);
	__cleanup_new_file struct new_file file = {};
	const struct program *program = snapshot->program;
	int err;

	if (shelf__error(shelf) || check(shelf, make_folder(shelf, COUNTERS_FOLDER, program)) ||
	    check(shelf, new_file__open(&file, shelf->dir, path)))
		return 0;
	err = snapshot__write(snapshot, &series->baseline, target, file.stream);
	if (err || check(shelf, new_file__commit(&file)))
		return err;
	if (!series->written++)
		count_file(shelf, program, series->baseline.counters);
	if (shelf->keep)
		check(shelf, add_to_history(shelf, series, program, path));
	return 0;
}

void shelf__note(struct shelf *shelf, const struct series *series, json_object *line)
{
	__cleanup_free char *path = xasprintf(LATEST_FILE, series->name);

	json__add_string(line, "file", series->written ? path : NULL);
	add_to_index(shelf, line);
}

bool shelf__summarize(struct shelf *shelf)
{
	if (!shelf->nr_files)
		return false;
	log_info("wrote %" PRIu64 " profile%s of %zu binar%s to %s/" COUNTERS_FOLDER,
		 shelf->nr_files, shelf->nr_files == 1 ? "" : "s", shelf->builds.count,
		 shelf->builds.count == 1 ? "y" : "ies", shelf->path);
	merging__print_commands(&shelf->builds, shelf->path);
	return true;
}
