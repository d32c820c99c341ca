// SPDX-License-Identifier: BSD-2-Clause
#include "observer/catalog.h"

#include <fcntl.h>
#include <utlist.h>

#include "base/descriptors.h"
#include "base/hash.h"

#define MAX_IDLE_FILES 32
#define MAX_IDLE_NS (600 * NS_PER_SEC)

/* A file of no interest, by what stat() says of it. */
struct ordinary {
	UT_hash_handle hh;
	struct file_id id;
	bool is_elf;
};

struct catalog {
	struct kernel *kernel;
	const runtimes_t *runtimes;
	binary_filter_fn wanted;
	void *context;

	pthread_mutex_t lock;
	struct ordinary *ordinary;
	bool reports_incidental;
	struct file *files;
};

struct catalog *catalog__new(struct kernel *kernel, const runtimes_t *runtimes,
			     binary_filter_fn wanted, void *context)
{
	struct catalog *catalog = xcalloc(1, sizeof(*catalog));

	*catalog = (struct catalog){ kernel, runtimes, wanted, context,
				     .lock = PTHREAD_MUTEX_INITIALIZER };
	return catalog;
}

static void free_file(struct file *file)
{
	probes__free(&file->probes);
	binary__free(file->binary);
	descriptors__release(DESCRIPTORS_BINARIES, 1);
	free(file);
}

static void forget_oldest_ordinary(struct catalog *catalog)
{
	struct ordinary *oldest = catalog->ordinary;

	HASH_DEL(catalog->ordinary, oldest);
	free(oldest);
}

void catalog__free(struct catalog *catalog)
{
	struct file *file, *next;

	if (!catalog)
		return;
	DL_FOREACH_SAFE(catalog->files, file, next)
		free_file(file);
	hash_free(catalog->ordinary, free);
	free(catalog);
}

struct file *file__get(struct file *file)
{
	pthread_mutex_lock(&file->catalog->lock);
	file->references++;
	pthread_mutex_unlock(&file->catalog->lock);
	return file;
}

void file__put(struct file *file)
{
	pthread_mutex_lock(&file->catalog->lock);
	if (!--file->references && !file->idle_since_ns)
		file->idle_since_ns = now_ns();
	pthread_mutex_unlock(&file->catalog->lock);
}

void files__add(files_t *files, struct file *file)
{
	vec_for_each(known, files) {
		if (*known == file)
			return;
	}
	*vec_add(files) = file__get(file);
}

void files__free(files_t *files)
{
	vec_for_each(file, files)
		file__put(*file);
	vec_free(files);
}

/* 1 for an ordinary binary, -ENOEXEC for another ordinary file, 0 if it is not known as either. */
static int find_ordinary(struct catalog *catalog, const struct file_id *id)
{
	struct ordinary *found;
	int result = 0;

	pthread_mutex_lock(&catalog->lock);
	HASH_FIND(hh, catalog->ordinary, id, sizeof(*id), found);
	if (found)
		result = found->is_elf ? 1 : -ENOEXEC;
	pthread_mutex_unlock(&catalog->lock);
	return result;
}

static void add_ordinary(struct catalog *catalog, const struct file_id *id, bool is_elf)
{
	struct ordinary *entry = xcalloc(1, sizeof(*entry));

	entry->id = *id;
	entry->is_elf = is_elf;
	pthread_mutex_lock(&catalog->lock);
	if (HASH_COUNT(catalog->ordinary) >= MAX_QUIET_FILES)
		forget_oldest_ordinary(catalog);
	HASH_ADD(hh, catalog->ordinary, id, sizeof(*id), entry);
	pthread_mutex_unlock(&catalog->lock);
}

/* Called with the lock held. An unlink or a chmod changes the ctime and leaves the content. */
static struct file *find_file(struct catalog *catalog, const struct file_id *id)
{
	struct file *file;

	DL_FOREACH(catalog->files, file) {
		if (file->id.dev != id->dev || file->id.ino != id->ino ||
		    file->id.size != id->size || read_shared(file->probes.stale))
			continue;
		if (file->id.ctime_ns == id->ctime_ns || probes__are_guarded(&file->probes)) {
			file->references++;
			file->idle_since_ns = 0;
			return file;
		}
	}
	return NULL;
}

/* Takes over the binary. NULL if it is an ordinary one. */
static struct file *examine(struct catalog *catalog, struct jit_binary *binary,
			    const struct stat *st, const struct file_id *id)
{
	struct file *file = xcalloc(1, sizeof(*file) + catalog->runtimes->count);
	bool detected = false;

	*file = (struct file){ .catalog = catalog, .id = *id, .references = 1, .binary = binary };
	probes__init(&file->probes, catalog->kernel, binary, st);
	file->incidental = !catalog->wanted(catalog->context, &file->probes);
	for (size_t i = 0; i < catalog->runtimes->count; i++) {
		const struct jit_runtime *runtime = catalog->runtimes->items[i];

		file->detections[i] = runtime->detect(binary);
		if (file->detections[i] == JIT_ABSENT)
			continue;
		detected = true;
		file->incidental &= file->detections[i] == JIT_INCIDENTAL;
		probes__add(&file->probes, runtime);
	}
	if (!detected && file->incidental) {
		free_file(file);
		return NULL;
	}
	if (file->probes.sites.count || file->probes.extra)
		file->probes.hazard = hazard__of_binary(binary);
	return file;
}

/* Two threads may examine one file at once. The second result is thrown away. */
static int find_or_examine(struct catalog *catalog, struct jit_binary *binary,
			   const struct stat *st, const struct file_id *id, struct file **result)
{
	struct file *file;

	pthread_mutex_lock(&catalog->lock);
	*result = find_file(catalog, id);
	pthread_mutex_unlock(&catalog->lock);
	if (*result || !descriptors__claim(DESCRIPTORS_BINARIES, 1)) {
		binary__free(binary);
		return *result ? 0 : -EMFILE;
	}
	file = examine(catalog, binary, st, id);
	if (!file)
		return 0;
	pthread_mutex_lock(&catalog->lock);
	*result = find_file(catalog, id);
	if (!*result)
		DL_APPEND(catalog->files, file);
	pthread_mutex_unlock(&catalog->lock);
	if (*result)
		free_file(file);
	else
		*result = file;
	return 0;
}

int catalog__look_up(struct catalog *catalog, int path_fd, const char *name, struct file **result)
{
	struct file_id seen, real;
	struct jit_binary *binary;
	struct stat st;
	int err;

	*result = NULL;
	if (fstat(path_fd, &st))
		return -errno;
	if (!S_ISREG(st.st_mode))
		return -ENOEXEC;
	real = seen = (struct file_id){
		.ino = st.st_ino,
		.size = st.st_size,
		.ctime_ns = st.st_ctim.tv_sec * NS_PER_SEC + st.st_ctim.tv_nsec,
		.dev = st.st_dev,
	};
	err = find_ordinary(catalog, &seen);
	if (err)
		return MIN(err, 0);

	err = binary__open(path_fd, name, &binary);
	if (err == -ENOEXEC)
		add_ordinary(catalog, &seen, false);
	if (err)
		return err;
	/* Containers that share a layer see one inode under different numbers. */
	err = catalog->kernel ? kernel__identify(catalog->kernel, binary__fd(binary), &real) : 0;
	if (err) {
		binary__free(binary);
		return err;
	}
	err = find_or_examine(catalog, binary, &st, &real, result);
	if (err)
		return err;
	if (!*result)
		add_ordinary(catalog, &seen, true);
	/* Machine-wide, a process is looked at anyway when it makes JIT memory. */
	if (catalog->kernel &&
	    (!*result || ((*result)->incidental && !catalog->reports_incidental &&
			  catalog->kernel->control->scope == SCOPE_ALL)))
		kernel__mark_quiet(catalog->kernel, &real);
	return 0;
}

void catalog__report_incidental(struct catalog *catalog)
{
	catalog->reports_incidental = true;
}

struct file *catalog__find_site(struct catalog *catalog, uint32_t site)
{
	struct file *file;

	pthread_mutex_lock(&catalog->lock);
	DL_FOREACH(catalog->files, file) {
		if (probes__site(&file->probes, site)) {
			file->references++;
			file->idle_since_ns = 0;
			break;
		}
	}
	pthread_mutex_unlock(&catalog->lock);
	return file;
}

/* Only this function removes files, and on one thread, so what it has listed stays valid. */
bool catalog__maintain(struct catalog *catalog)
{
	__cleanup_vec files_t kept = {}, expired = {};
	uint64_t now = now_ns();
	struct file *file, *next;
	bool written = false;
	size_t idle = 0;

	pthread_mutex_lock(&catalog->lock);
	DL_FOREACH(catalog->files, file)
		idle += !file->references;
	DL_FOREACH_SAFE(catalog->files, file, next) {
		if (file->references ||
		    (idle <= MAX_IDLE_FILES && !read_shared(file->probes.stale) &&
		     now < file->idle_since_ns + MAX_IDLE_NS)) {
			*vec_add(&kept) = file;
			continue;
		}
		DL_DELETE(catalog->files, file);
		*vec_add(&expired) = file;
		idle--;
	}
	pthread_mutex_unlock(&catalog->lock);
	vec_for_each(each, &kept)
		written |= probes__check_guard(&(*each)->probes);
	vec_for_each(each, &expired)
		free_file(*each);
	return written;
}

void catalog__withdraw_probes(struct catalog *catalog)
{
	struct file *file;

	DL_FOREACH(catalog->files, file)
		probes__withdraw(&file->probes);
}
