// SPDX-License-Identifier: BSD-2-Clause
#include "formats/build_id_cache.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/owner.h"

#define BLOCK_BYTES (64U << 10)
/* A container may offer a sparse file of any size. */
#define MAX_FILE_BYTES (8ULL << 30)

char *build_id_cache__find(void)
{
	const char *folder = getenv("PERF_BUILDID_DIR"), *home = owner__home() ?: getenv("HOME");

	if (folder)
		return xstrdup(folder);
	return home ? xasprintf("%s/.debug", home) : NULL;
}

char *build_id_cache__path(const char *cache, const struct build_id *id, const char *name)
{
	struct build_id_text hex = build_id__text(id);

	if (!cache || !id->size)
		return NULL;
	return xasprintf("%s/.build-id/%.2s/%s/%s", cache, hex.text, hex.text + 2, name);
}

/* Blocks of zeros become holes. It reads to the end, since files in /proc have no size. */
static int copy_file(int fd, const char *path)
{
	__cleanup_new_file struct new_file file = {};
	__cleanup_free char *block = xcalloc(BLOCK_BYTES, 1);
	int err = new_file__open(&file, AT_FDCWD, path);
	off_t at = 0;

	for (ssize_t size; !err && (size = pread(fd, block, BLOCK_BYTES, at)); at += size) {
		if (size < 0)
			return -errno;
		if ((uint64_t)at > MAX_FILE_BYTES)
			return -EFBIG;
		if (!block[0] && !memcmp(block, block + 1, size - 1))
			continue;
		if (lseek(fileno(file.stream), at, SEEK_SET) < 0)
			return -errno;
		err = file__write(fileno(file.stream), block, size);
	}
	if (!err && ftruncate(fileno(file.stream), at))
		err = -errno;
	return err ?: new_file__commit(&file);
}

/* A path comes from a target. It must not lead out of the cache, or through the cache's links. */
static const char *safe_path(const char *path)
{
	const char *relative = path + strspn(path, "/");

	return strstr(relative, "..") || strstr(relative, ".build-id") ? "other" : relative;
}

static int make_entry(const char *cache, const char *path, const char *id)
{
	__cleanup_free char *links = xasprintf("%s/.build-id/%.2s", cache, id);
	__cleanup_free char *link = xasprintf("%s/%s", links, id + 2);
	__cleanup_free char *relative = xasprintf("../../%s/%s", path, id);
	__cleanup_free char *folder = xasprintf("%s/%s/%s", cache, path, id);
	struct stat st;
	int err;

	if (!stat(link, &st) && S_ISDIR(st.st_mode))
		return 0;
	err = file__make_folders(links, 0755) ?: file__make_folders(folder, 0755);
	if (err)
		return err;
	unlink(link);
	return symlink(relative, link) ? -errno : 0;
}

int build_id_cache__add(const char *cache, const char *path, const struct build_id *id,
			const char *name, int fd)
{
	__cleanup_free char *cached = build_id_cache__path(cache, id, name);

	if (!cached || !access(cached, R_OK))
		return 0;
	return make_entry(cache, safe_path(path), build_id__text(id).text) ?: copy_file(fd, cached);
}

int build_id_cache__add_own(const char *cache, const char *path, const struct build_id *id)
{
	__cleanup_free char *cached = build_id_cache__path(cache, id, "elf");
	__cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (cached && !make_entry(cache, safe_path(path), build_id__text(id).text) &&
	    !link(path, cached))
		return 0;
	return build_id_cache__add(cache, path, id, "elf", fd);
}
