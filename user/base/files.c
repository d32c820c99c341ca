// SPDX-License-Identifier: BSD-2-Clause
#include "base/files.h"

#include <dirent.h>
#include <ftw.h>
#include <sys/stat.h>

#define TREE_WALK_FDS 16

int file__read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
	while (size) {
		ssize_t n = pread(fd, buffer, size, (off_t)offset);

		if (n <= 0)
			return n ? -errno : -ENODATA;
		buffer = (char *)buffer + n;
		size -= n;
		offset += n;
	}
	return 0;
}

int file__read(int dir, const char *path, size_t limit, bytes_t *bytes)
{
	__cleanup_close int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	char block[BUFSIZ];
	ssize_t size = fd < 0 ? -1 : 0;

	while (fd >= 0 && limit && (size = read(fd, block, MIN(sizeof(block), limit))) > 0) {
		bytes__append(bytes, block, size);
		limit -= size;
	}
	return size < 0 ? -errno : 0;
}

int file__reopen(int path_fd)
{
	__cleanup_free char *path = xasprintf("/proc/self/fd/%d", path_fd);
	struct stat st;
	int fd;

	if (fstat(path_fd, &st))
		return -errno;
	if (!S_ISREG(st.st_mode))
		return -ENOEXEC;
	/* Without O_NONBLOCK the file's owner could hold us up with a lease. */
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int file__write(int fd, const void *data, size_t size)
{
	while (size) {
		ssize_t n = write(fd, data, size);

		if (n < 0)
			return -errno;
		data = (const char *)data + n;
		size -= n;
	}
	return 0;
}

int file__append(int fd, const void *data, size_t size, uint64_t size_before)
{
	int err = file__write(fd, data, size);

	if (err && ftruncate(fd, (off_t)size_before))
		return -errno;
	return err;
}

bool file__is_same(const char *first, const char *second)
{
	struct stat a, b;

	return !stat(first, &a) && !stat(second, &b) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *walk)
{
	return remove(path);
}

int file__remove_tree(const char *path)
{
	if (nftw(path, remove_entry, TREE_WALK_FDS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) &&
	    errno != ENOENT)
		return -errno;
	return 0;
}

int file__list(int dir, const char *path, strings_t *names)
{
	__cleanup_free struct dirent **entries = NULL;
	int count = scandirat(dir, path, &entries, NULL, versionsort);

	for (int i = 0; i < count; i++) {
		if (strcmp(entries[i]->d_name, ".") != 0 && strcmp(entries[i]->d_name, "..") != 0)
			*vec_add(names) = xstrdup(entries[i]->d_name);
		free(entries[i]);
	}
	return count < 0 ? -errno : 0;
}

int file__make_folders(const char *path, mode_t mode)
{
	__cleanup_free char *partial = xasprintf("%s/", path);

	for (char *slash = partial; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (mkdir(partial, mode) && errno != EEXIST)
			return -errno;
	}
	return 0;
}

int new_file__check(int dir, const char *path)
{
	struct stat st;

	if (fstatat(dir, path, &st, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? 0 : -errno;
	if (S_ISREG(st.st_mode))
		return 0;
	if (S_ISLNK(st.st_mode))
		return -ELOOP;
	return S_ISDIR(st.st_mode) ? -EISDIR : -ENOTSUP;
}

int new_file__open(struct new_file *file, int dir, const char *path)
{
	__cleanup_free char *temporary = xasprintf("%s.%08x.tmp", path, arc4random());
	int fd, err = new_file__check(dir, path);

	*file = (struct new_file){ .dir = dir };
	if (err)
		return err;
	fd = openat(dir, temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	file->path = xstrdup(path);
	file->temporary = take(temporary, NULL);
	file->stream = fdopen(fd, "w+");
	if (file->stream)
		return 0;
	close(fd);
	new_file__discard(file);
	return -ENOMEM;
}

int new_file__commit(struct new_file *file)
{
	int err = 0;

	/* An earlier write may have failed while this last one has nothing to do. */
	if (fflush(file->stream))
		err = -errno;
	else if (ferror(file->stream))
		err = errno == ENOSPC || errno == EDQUOT || errno == EFBIG ? -errno : -EIO;
	if (fclose(take(file->stream, NULL)) && !err)
		err = -errno;
	if (!err && renameat2(file->dir, file->temporary, file->dir, file->path,
			      file->no_replace ? RENAME_NOREPLACE : 0))
		err = -errno;
	if (!err)
		free(take(file->temporary, NULL));
	new_file__discard(file);
	return err;
}

void new_file__discard(struct new_file *file)
{
	fclose_pointer(&file->stream);
	if (file->temporary)
		unlinkat(file->dir, file->temporary, 0);
	free(file->temporary);
	free(file->path);
	*file = (struct new_file){};
}

const char *file__explain(int error)
{
	switch (-error) {
	case ELOOP:
		return "it is a symlink, which is never followed; remove it or give another path";
	case EISDIR:
		return "it is a folder; give the name of a file";
	case ENOTSUP:
		return "it is not a regular file; give another path";
	case ENOSPC:
	case EDQUOT:
		return "no space left on the disk; free some or give another path";
	case EMFILE:
		return "too many files are open; raise `ulimit -n`, or LimitNOFILE of the service";
	default:
		return strerror(-error);
	}
}
