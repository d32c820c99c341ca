// SPDX-License-Identifier: BSD-2-Clause
#include "target/cgroup.h"

#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define FILEID_KERNFS 0xfe
#define ROOT_CGROUP_ID 1

static char *find_mount_point(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *entry;
	char *found = NULL;

	while (mounts && !found && (entry = getmntent(mounts))) {
		if (!strcmp(entry->mnt_type, "cgroup2"))
			found = xstrdup(entry->mnt_dir);
	}
	if (mounts)
		endmntent(mounts);
	return found;
}

static int open_folder(struct cgroup *cgroup, const char *path, const char *root)
{
	__cleanup_free char *folder = realpath(path, NULL);
	struct statfs fs;
	struct stat st;

	if (!folder || statfs(folder, &fs) || stat(folder, &st))
		return -errno;
	if (fs.f_type != CGROUP2_SUPER_MAGIC || !S_ISDIR(st.st_mode))
		return -EMEDIUMTYPE;
	cgroup->id = st.st_ino;
	cgroup->name = folder + (starts_with(folder, root) ? strlen(root) : 0);
	cgroup->folder = take(folder, NULL);
	return 0;
}

int cgroup__open(struct cgroup *cgroup, const char *path)
{
	__cleanup_free char *root = find_mount_point();
	__cleanup_free char *below = NULL;
	int err;

	if (!root)
		return -ENODEV;
	below = xasprintf("%s/%s", root, path);
	err = open_folder(cgroup, path, root);
	return err && open_folder(cgroup, below, root) ? err : 0;
}

/*
 * The cgroupfs drivers name the folder ID or crio-ID, and the systemd drivers docker-ID.scope,
 * cri-containerd-ID.scope, crio-ID.scope or, under a slice of another name, SLICE:RUNTIME:ID.
 * The monitor that CRI-O and Podman put beside a container has its ID too.
 */
static const char *container_in(const char *name)
{
	const char *id = name;

	for (const char *c = name; *c; c++) {
		if (*c == '-' || *c == ':')
			id = c + 1;
	}
	if (strspn(id, "0123456789abcdef") != CONTAINER_ID_LENGTH || strstr(name, "conmon"))
		return NULL;
	return !id[CONTAINER_ID_LENGTH] || !strcmp(id + CONTAINER_ID_LENGTH, ".scope") ? id : NULL;
}

static bool names_container(const char *name, const char *prefix)
{
	const char *id = container_in(name);

	return id && !strncasecmp(id, prefix, strlen(prefix));
}

const char *cgroup__container(const char *path, char id[CONTAINER_ID_LENGTH + 1])
{
	__cleanup_free char *copy = xstrdup(path);
	const char *found = NULL;

	for (char *rest = copy; rest;)
		found = container_in(strsep(&rest, "/")) ?: found;
	if (found)
		snprintf(id, CONTAINER_ID_LENGTH + 1, "%.*s", CONTAINER_ID_LENGTH, found);
	return found ? id : NULL;
}

/* A cgroup's id is its folder's file handle. */
char *cgroup__path(uint64_t id)
{
	__cleanup_free struct file_handle *handle = xcalloc(1, sizeof(*handle) + sizeof(id));
	__cleanup_free char *root = find_mount_point(), *link = NULL, *folder = NULL;
	__cleanup_close int mount = root ? open(root, O_RDONLY | O_CLOEXEC) : -1, fd = -1;

	handle->handle_bytes = sizeof(id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &id, sizeof(id));
	if (mount < 0 || (fd = open_by_handle_at(mount, handle, O_PATH | O_CLOEXEC)) < 0)
		return NULL;
	link = xasprintf("/proc/self/fd/%d", fd);
	folder = realpath(link, NULL);
	if (!folder || !starts_with(folder, root))
		return NULL;
	return xstrdup(folder[strlen(root)] ? folder + strlen(root) : "/");
}

static FTS *open_tree(char *folder)
{
	return fts_open((char *[]){ folder, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
}

int cgroup__open_container(struct cgroup *cgroup, const char *id)
{
	__cleanup_free char *root = find_mount_point();
	__cleanup_free char *found = NULL;
	FTS *tree = root ? open_tree(root) : NULL;
	int matches = 0;
	FTSENT *entry;

	if (!tree)
		return -ENODEV;
	while ((entry = fts_read(tree))) {
		if (entry->fts_info != FTS_D || !names_container(entry->fts_name, id))
			continue;
		fts_set(tree, entry, FTS_SKIP);
		if (!matches++)
			found = xstrdup(entry->fts_path);
	}
	fts_close(tree);
	if (matches != 1)
		return matches ? -ENOTUNIQ : -ENOENT;
	return open_folder(cgroup, found, root);
}

bool cgroups__are_hidden(void)
{
	__cleanup_free char *root = find_mount_point();
	struct stat st;

	return root && !stat(root, &st) && st.st_ino != ROOT_CGROUP_ID;
}

void cgroup__close(struct cgroup *cgroup)
{
	free(take(cgroup->folder, NULL));
}

void cgroup__list(const struct cgroup *cgroup, pids_t *pids)
{
	FTS *tree = open_tree(cgroup->folder);
	FTSENT *entry;

	if (!tree)
		return;
	while ((entry = fts_read(tree))) {
		if (!strcmp(entry->fts_name, "cgroup.procs"))
			pids__read(pids, entry->fts_path);
	}
	fts_close(tree);
}
