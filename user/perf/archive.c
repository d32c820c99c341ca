// SPDX-License-Identifier: BSD-2-Clause
#include "perf/archive.h"

#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/log.h"
#include "formats/build_id_cache.h"
#include "perf/read_tasks.h"

#define PERF_DATA_FILE "perf.data"

struct packer {
	struct natives *natives;
	struct perf_data data;
	FILE *out;
};

void archive__keep_strays(const struct natives *natives)
{
	for (const struct native *native = natives->all; native; native = native->hh.next) {
		int err;

		if (!native->sampled || !native->binary || !native->is_elsewhere)
			continue;
		err = build_id_cache__add(natives->cache, native->path, &native->id, "elf",
					  binary__fd(native->binary));
		if (err)
			log_warn("cannot copy %s into perf's build-id cache: %s", native->path,
				 file__explain(err));
	}
}

/* perf finds a cached file only by its id, so the copy of one that has none is given one. */
static int add_with_new_id(const char *tree, struct native *native)
{
	int fd = binary__fd(native->binary), err = build_id__make(fd, &native->id);
	__cleanup_free char *path = build_id_cache__path(tree, &native->id, "elf");
	__cleanup_close int copy = -1;

	if (err || !access(path, F_OK))
		return err;
	err = build_id_cache__add(tree, native->path, &native->id, "elf", fd);
	if (err)
		return err;
	copy = open(path, O_RDWR | O_CLOEXEC);
	return copy < 0 ? -errno : build_id__stamp(copy, &native->id);
}

static int add_native(const char *tree, struct native *native)
{
	const char *name = strcmp(native->path, VDSO_PATH) ? "elf" : "vdso";
	int err = -ENOEXEC;

	if (native->binary && native->id.size)
		err = build_id_cache__add(tree, native->path, &native->id, name,
					  binary__fd(native->binary));
	else if (native->binary)
		err = add_with_new_id(tree, native);
	if (!err && native->debug)
		err = build_id_cache__add(tree, native->path, &native->id, "debug",
					  binary__fd(native->debug));
	if (err != -ENOEXEC)
		return err;
	log_warn("the archive lacks %s, which %s", native->path,
		 native->binary ? "has no sections" : "is gone or has changed");
	return 0;
}

static int add_kernel(const char *tree, struct natives *natives)
{
	__cleanup_fclose FILE *kallsyms = natives__open_kallsyms(natives);

	if (kallsyms && natives->kernel_id.size)
		return build_id_cache__add(tree, KERNEL_PATH, &natives->kernel_id, "kallsyms",
					   fileno(kallsyms));
	log_warn(
		"the archive lacks the kernel's symbols; record with `perf record --buildid-mmap`, and export on the same machine");
	return 0;
}

static int add_files(const char *tree, const struct companion *companion, struct natives *natives)
{
	int err = natives->kernel_sampled ? add_kernel(tree, natives) : 0;

	vec_for_each(image, &companion->images)
		err = err ?: build_id_cache__add_own(tree, image->path, &image->id);
	for (struct native *native = natives->all; native && !err; native = native->hh.next)
		err = native->sampled ? add_native(tree, native) : 0;
	return err;
}

/* Every mapping gets its file's id: the header lists only some, and tells no two builds apart. */
static int copy_record(void *context, const struct perf_record *record)
{
	struct packer *packer = context;
	const struct native *native = NULL;
	struct perf_mapping parsed;

	if (record->type == PERF_RECORD_MMAP2 &&
	    !perf_record__parse_mapping(&packer->data, record, &parsed)) {
		struct mapping mapping = mapping__from_perf(&parsed);

		native = natives__add(packer->natives, &mapping);
	}
	if (native && native->binary && native->id.size)
		perf_record__write_with_id(packer->out, record, &native->id);
	else
		perf_data__write_record(packer->out, record, 0);
	return ferror(packer->out) ? -errno : 0;
}

static int add_samples(const char *tree, int fd, struct natives *natives)
{
	__cleanup_free char *path = xasprintf("%s/" PERF_DATA_FILE, tree);
	__cleanup_new_file struct new_file file = {};
	struct packer packer = { .natives = natives };
	int err = perf_data__open(&packer.data, fd) ?: new_file__open(&file, AT_FDCWD, path);

	packer.out = file.stream;
	err = err ?: perf_data__write_head(&packer.data, file.stream);
	err = err ?: perf_data__each_record(&packer.data, copy_record, &packer);
	err = err ?: perf_data__write_tail(&packer.data, file.stream, 0);
	perf_data__close(&packer.data);
	return err ?: new_file__commit(&file);
}

/* With no entry for the top folder, unpacking leaves the mode and owner of ~/.debug alone. */
static int run_tar(const char *tree, const char *output)
{
	const char *fixed[] = { "tar",	    "--create",	 "--auto-compress",
				"--sparse", "--owner=0", "--group=0",
				"--file",   output,	 "-C",
				tree,	    "--" };
	__cleanup_vec VEC(const char *) argv = {};
	__cleanup_strings strings_t names = {};
	int err, status;
	pid_t pid;

	memcpy(vec_grow(&argv, ARRAY_SIZE(fixed)), fixed, sizeof(fixed));
	file__list(AT_FDCWD, tree, &names);
	vec_for_each(name, &names)
		*vec_add(&argv) = *name;
	vec_add(&argv);
	err = -posix_spawnp(&pid, "tar", NULL, NULL, (char **)argv.items, environ);
	if (err)
		return log_error(err, "cannot run tar for the archive: %m; install GNU tar");
	if (waitpid(pid, &status, 0) < 0 || status)
		return log_error(-EIO, "tar failed; a name that ends in .tar needs no compressor");
	return 0;
}

/* It is put together in a private folder beside it, under its own name, which tar goes by. */
int archive__write(const char *path, int fd, const struct companion *companion,
		   struct natives *natives)
{
	__cleanup_free char *folder = xasprintf("%s%s.XXXXXX", path[0] == '/' ? "" : "./", path);
	int err = mkdtemp(folder) ? 0 : -errno, logged = 0;
	__cleanup_free char *tree = xasprintf("%s/tree", folder);
	__cleanup_free char *packed = xasprintf("%s/packed-%s", folder, basename(path));

	if (err)
		return log_error(err, "cannot write %s: %s", path, file__explain(err));
	err = file__make_folders(tree, 0700) ?: add_files(tree, companion, natives);
	err = err ?: add_samples(tree, fd, natives);
	logged = err ? 0 : run_tar(tree, packed);
	if (!err && !logged && (chmod(packed, 0600) || rename(packed, path)))
		err = -errno;
	file__remove_tree(folder);
	return err ? log_error(err, "cannot write %s: %s", path, file__explain(err)) : logged;
}
