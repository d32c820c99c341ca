// SPDX-License-Identifier: BSD-2-Clause
#include "perf/companion.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/log.h"
#include "formats/build_id_cache.h"
#include "recording/layout.h"

/* `perf diff` pairs functions only if their files have the same name. */
#define SAME_NAME "jit-code.so"

int companion__open(struct companion *companion, const char *output, bool same_names)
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
	companion->cache = build_id_cache__find();
	companion->same_names = same_names;
	return 0;
}

int companion__open_folder(const struct companion *companion, const char *name)
{
	int folder = -1;

	if (!mkdirat(companion->dir, name, 0700) || errno == EEXIST)
		folder =
			openat(companion->dir, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return folder < 0 ? -errno : folder;
}

static int write_image(const struct companion *companion, const char *name,
		       const struct elf_image *image)
{
	/* Declared first, so that it outlasts the file in it. */
	__cleanup_close int folder = -1;
	__cleanup_new_file struct new_file file = {};
	int err;

	if (companion->same_names) {
		folder = companion__open_folder(companion, name);
		err = folder < 0 ? folder : new_file__open(&file, folder, SAME_NAME);
	} else {
		err = new_file__open(&file, companion->dir, name);
	}
	err = err ?: elf_image__write(image, file.stream);
	return err ?: new_file__commit(&file);
}

/* perf looks for a live container's files inside the container, but for the cache on the host. */
static void add_to_cache(struct companion *companion, const struct companion_image *image)
{
	int err = build_id_cache__add_own(companion->cache, image->path, &image->id);

	if (!err)
		return;
	log_warn(
		"cannot add to perf's build-id cache in %s: %s; code in a running container will have no names",
		companion->cache, strerror(-err));
	free(take(companion->cache, NULL));
}

int companion__add_image(struct companion *companion, const char *stem, struct elf_image *image,
			 const char **path)
{
	struct companion_image *added = vec_add(&companion->images);
	const char *name;
	int err;

	elf_image__plan(image);
	added->id = build_id__from(image->build_id, BUILD_ID_BYTES);
	/* Named by content, so a failed export cannot spoil the files of an earlier one. */
	name = *vec_add(&companion->written) =
		xasprintf("%s-%.12s%s.so", stem, build_id__text(&added->id).text,
			  companion->same_names ? "-stable" : "");
	*path = added->path = xasprintf("%s/%s%s", companion->path, name,
					companion->same_names ? "/" SAME_NAME : "");
	if (faccessat(companion->dir, name, F_OK, 0))
		*vec_add(&companion->created) = xstrdup(name);
	err = write_image(companion, name, image);
	if (err)
		return log_error(err, "cannot write %s: %s", *path, file__explain(err));
	add_to_cache(companion, added);
	return 0;
}

static void remove_image(const struct companion *companion, const char *name)
{
	__cleanup_free char *path = xasprintf("%s/%s", companion->path, name);

	file__remove_tree(path);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void remove_earlier_images(struct companion *companion)
{
	const strings_t *written = &companion->written;
	__cleanup_strings strings_t names = {};

	vec_sort(written, compare_names);
	file__list(companion->dir, ".", &names);
	vec_for_each(name, &names) {
		if (!fnmatch(IMAGE_PATTERN, *name, 0) &&
		    !(written->count &&
		      bsearch(name, written->items, written->count, sizeof(*name), compare_names)))
			remove_image(companion, *name);
	}
}

void companion__close(struct companion *companion, bool keep)
{
	if (!companion->path)
		return;
	if (keep) {
		remove_earlier_images(companion);
	} else {
		vec_for_each(name, &companion->created)
			remove_image(companion, *name);
		if (companion->is_new)
			file__remove_tree(companion->path);
	}
	vec_for_each(image, &companion->images)
		free(image->path);
	vec_free(&companion->images);
	strings__free(&companion->written);
	strings__free(&companion->created);
	close(companion->dir);
	free(companion->cache);
	free(companion->path);
}
