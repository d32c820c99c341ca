// SPDX-License-Identifier: BSD-2-Clause
#include "export/companion.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/log.h"

/* Where perf looks, unless its configuration says otherwise. */
static char *find_cache(void)
{
	const char *folder = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	return folder ? xstrdup(folder) : home ? xasprintf("%s/.debug", home) : NULL;
}

int companion__open(struct companion *companion, const char *output)
{
	__cleanup_free char *path = xasprintf("%s.jit", output);

	*companion = (struct companion){ .dir = -1, .is_new = !mkdir(path, 0700) };
	if (companion->is_new || errno == EEXIST)
		companion->dir = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (companion->dir >= 0)
		companion->path = realpath(path, NULL);
	if (!companion->path) {
		int err = -errno;

		if (err == -ENOTDIR && new_file__check(AT_FDCWD, path) == -ELOOP)
			err = -ELOOP;
		return log_error(err, "cannot write into %s: %s", path, file__explain(err));
	}
	companion->cache = find_cache();
	return 0;
}

static int write_image(int dir, const char *path, const struct elf_image *image)
{
	__cleanup_new_file struct new_file file = {};

	return new_file__open(&file, dir, path) ?: elf_image__write(image, file.stream) ?: new_file__commit(&file);
}

/*
 * perf looks for a live container's files inside the container, but for the cache on the host. The
 * layout is that of `perf buildid-cache`: .build-id/xx/rest links to PATH/ID, which holds `elf`.
 */
static int add_to_cache(const struct companion *companion, const char *path, const char *id,
			const struct elf_image *image)
{
	__cleanup_free char *links = xasprintf("%s/.build-id/%.2s", companion->cache, id);
	__cleanup_free char *entry = xasprintf("%s/%s", links, id + 2);
	__cleanup_free char *cached = xasprintf("%s/elf", entry);
	__cleanup_free char *relative = xasprintf("../..%s/%s", path, id);
	__cleanup_free char *folder = xasprintf("%s%s/%s", companion->cache, path, id);
	int err;

	if (!access(cached, R_OK))
		return 0;
	err = file__make_folders(links, 0755) ?: file__make_folders(folder, 0755);
	if (err)
		return err;
	unlink(entry);
	if (symlink(relative, entry))
		return -errno;
	return link(path, cached) ? write_image(AT_FDCWD, cached, image) : 0;
}

int companion__add_image(struct companion *companion, const char *stem, struct elf_image *image,
			 const char **path)
{
	char id[2 * BUILD_ID_BYTES + 1];
	int err;

	elf_image__plan(image);
	for (size_t i = 0; i < BUILD_ID_BYTES; i++)
		snprintf(id + 2 * i, 3, "%02x", image->build_id[i]);
	/* Named by content, so a failed export cannot spoil the files of an earlier one. */
	*path = *vec_add(&companion->written) =
		xasprintf("%s/%s-%.12s.so", companion->path, stem, id);
	if (access(*path, F_OK))
		*vec_add(&companion->created) = xstrdup(*path);
	err = write_image(companion->dir, basename(*path), image);
	if (err)
		return log_error(err, "cannot write %s: %s", *path, file__explain(err));
	err = companion->cache ? add_to_cache(companion, *path, id, image) : 0;
	if (err) {
		log_warn(
			"cannot add to perf's build-id cache in %s: %s; code in a running container will have no names",
			companion->cache, strerror(-err));
		free(take(companion->cache, NULL));
	}
	return 0;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(basename(*(char *const *)a), basename(*(char *const *)b));
}

static void remove_earlier_images(struct companion *companion)
{
	const strings_t *written = &companion->written;
	__cleanup_strings strings_t names = {};

	vec_sort(written, compare_paths);
	file__list(companion->dir, ".", &names);
	vec_for_each(name, &names) {
		if (!fnmatch(IMAGE_PATTERN, *name, 0) &&
		    !(written->count &&
		      bsearch(name, written->items, written->count, sizeof(*name), compare_paths)))
			unlinkat(companion->dir, *name, 0);
	}
}

void companion__close(struct companion *companion, bool keep)
{
	if (!companion->path)
		return;
	if (keep) {
		remove_earlier_images(companion);
	} else {
		vec_for_each(path, &companion->created)
			unlinkat(companion->dir, basename(*path), 0);
		if (companion->is_new)
			file__remove_tree(companion->path);
	}
	strings__free(&companion->written);
	strings__free(&companion->created);
	close(companion->dir);
	free(companion->cache);
	free(companion->path);
}
