// SPDX-License-Identifier: BSD-2-Clause
#include "sample_log/files.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "base/files.h"
#include "recording/layout.h"

static bool is_new(struct file_search *search, int fd)
{
	size_t known = search->seen.count;
	struct file_identity identity;
	struct stat st;

	if (fstat(fd, &st))
		return true;
	identity = (struct file_identity){ st.st_dev, st.st_ino };
	return id_table__add(&search->seen, &identity) == known;
}

static void give_error(struct file_search *search, const char *path, int err)
{
	/* It has been rotated, and comes again, or it has been deleted for its age. */
	if (err != -ENOENT)
		search->fn(search->context, &(struct found_file){ path, .err = err });
}

static void visit_file(struct file_search *search, const char *folder, const char *name)
{
	__cleanup_free char *path = xasprintf("%s/%s", folder, name);
	__cleanup_close int handle = open(path, O_PATH | O_CLOEXEC);
	int fd = handle < 0 ? -errno : file__reopen(handle);
	__cleanup_fclose FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
	struct flock lock = { .l_type = F_RDLCK };

	if (!stream)
		give_error(search, path, fd < 0 ? fd : -errno);
	else if (is_new(search, fd))
		search->fn(search->context, &(struct found_file){ path, stream, 0,
								  !fcntl(fd, F_OFD_GETLK, &lock) &&
									  lock.l_type != F_UNLCK });
}

static int visit_segment(struct file_search *search, const char *folder, bool *is_recording)
{
	__cleanup_strings strings_t names = {};
	int err = file__list(AT_FDCWD, folder, &names);

	vec_for_each(name, &names) {
		*is_recording |= !fnmatch(SAMPLES_PATTERN, *name, 0) ||
				 !strcmp(*name, TIMELINE_FILE) || !strcmp(*name, HEALTH_FILE);
		if (!fnmatch(search->pattern ?: SAMPLES_PATTERN, *name, 0))
			visit_file(search, folder, *name);
	}
	return err;
}

/* Files move from the folder itself to old/, so none is missed in this order. */
int file_search__run(struct file_search *search, const char *recording)
{
	__cleanup_free char *old = xasprintf("%s/" OLD_FOLDER, recording);
	__cleanup_strings strings_t segments = {};
	bool is_recording = false;
	int err = visit_segment(search, recording, &is_recording);

	if (err)
		return err;
	if ((err = file__list(AT_FDCWD, old, &segments)))
		give_error(search, old, err);
	vec_for_each(name, &segments) {
		__cleanup_free char *folder = xasprintf("%s/%s", old, *name);

		if ((err = visit_segment(search, folder, &is_recording)))
			give_error(search, folder, err);
	}
	return is_recording ? 0 : -EMEDIUMTYPE;
}

void file_search__free(struct file_search *search)
{
	id_table__free(&search->seen);
}
