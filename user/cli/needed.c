// SPDX-License-Identifier: BSD-2-Clause
#include "cli/needed.h"

#include <elf.h>
#include <libgen.h>

#include "arch/arch.h"
#include "base/files.h"
#include "base/programs.h"
#include "formats/ld_cache.h"
#include "target/binary.h"

/* A library for another processor is passed over, as the dynamic loader does. */
#define SYSTEM_FOLDERS \
	"/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/lib/aarch64-linux-gnu:/usr/lib/aarch64-linux-gnu:/lib64:/usr/lib64:/lib:/usr/lib"
#define MAX_CACHE_BYTES (16U << 20)
#define MAX_LIBRARIES 1024
#define MAX_FOLDERS 256
#define SHEBANG_BYTES 256

struct search {
	bytes_t cache;
	strings_t names; /* the loader looks for each name once */
	strings_t *files;
	strings_t rpaths; /* for each file: the DT_RPATH folders of those that it was loaded for */
};

/* The interpreter of a script, seen through `env`. */
static char *find_interpreter(int fd)
{
	char line[SHEBANG_BYTES] = "", *rest = line + 2, *word;

	if (read(fd, line, sizeof(line) - 1) < 2 || !starts_with(line, "#!"))
		return NULL;
	line[strcspn(line, "\n")] = '\0';
	do
		word = strtok_r(rest, " \t", &rest);
	while (word && (!strcmp(basename(word), "env") || *word == '-' || strchr(word, '=')));
	return word ? programs__find(word) : NULL;
}

static void add_candidates(strings_t *paths, const char *folders, const char *name)
{
	__cleanup_free char *copy = xstrdup(folders ?: "");
	char *rest = copy;

	for (char *folder; paths->count < MAX_FOLDERS && (folder = strtok_r(rest, ":;", &rest));)
		*vec_add(paths) = xasprintf("%s/%s", folder, name);
}

/* The folders of a DT_RPATH or a DT_RUNPATH, with $ORIGIN filled in. NULL if there is none. */
static char *read_folders(struct jit_binary *binary, int64_t tag, const char *path)
{
	static const char *const spellings[] = { "$ORIGIN", "${ORIGIN}" };
	__cleanup_free char *copy = xstrdup(path);
	const char *origin = dirname(copy);
	__cleanup_strings strings_t values = {};
	bytes_t folders = {};

	binary__dynamic_strings(binary, tag, &values);
	if (!values.count)
		return NULL;
	for (const char *at = values.items[0]; *at;) {
		const char *token = spellings[at[1] == '{'];
		bool is_origin = starts_with(at, token);

		bytes__append(&folders, is_origin ? origin : at, is_origin ? strlen(origin) : 1);
		at += is_origin ? strlen(token) : 1;
	}
	bytes__append(&folders, "", 1);
	return (char *)folders.items;
}

static bool is_new_name(struct search *search, const char *name)
{
	vec_for_each(known, &search->names) {
		if (!strcmp(*known, name))
			return false;
	}
	*vec_add(&search->names) = xstrdup(name);
	return true;
}

static void find_library(struct search *search, const char *name, const char *rpath,
			 const char *runpath)
{
	__cleanup_strings strings_t paths = {};

	if (strchr(name, '/')) {
		*vec_add(&paths) = xstrdup(name);
	} else {
		add_candidates(&paths, runpath ? NULL : rpath, name);
		add_candidates(&paths, getenv("LD_LIBRARY_PATH"), name);
		add_candidates(&paths, runpath, name);
		ld_cache__find(&search->cache, name, &paths);
		add_candidates(&paths, SYSTEM_FOLDERS, name);
	}
	vec_for_each(path, &paths) {
		struct jit_binary *binary = binary__open_path(*path);

		binary__free(binary);
		if (!binary)
			continue;
		*vec_add(search->files) = xstrdup(*path);
		*vec_add(&search->rpaths) = xstrdup(rpath);
		return;
	}
}

static void find_libraries_of(struct search *search, size_t index)
{
	const char *path = search->files->items[index];
	struct jit_binary *binary = binary__open_path(path);
	__cleanup_free char *own = NULL, *rpath = NULL, *runpath = NULL;
	__cleanup_strings strings_t names = {};

	if (!binary)
		return;
	binary__dynamic_strings(binary, DT_NEEDED, &names);
	runpath = read_folders(binary, DT_RUNPATH, path);
	own = runpath ? NULL : read_folders(binary, DT_RPATH, path);
	rpath = xasprintf("%s:%.*s", own ?: "", PATH_MAX, search->rpaths.items[index]);
	binary__free(binary);
	vec_for_each(name, &names) {
		if (search->names.count < MAX_LIBRARIES && is_new_name(search, *name))
			find_library(search, *name, rpath, runpath);
	}
}

void needed__list(const char *path, strings_t *files)
{
	__cleanup_close int script = open(path, O_RDONLY | O_CLOEXEC);
	__cleanup_free char *interpreter = find_interpreter(script);
	__cleanup_free char *preloads = xstrdup(getenv("LD_PRELOAD") ?: "");
	char *program = realpath(interpreter ?: path, NULL), *rest = preloads;
	struct search search = { .files = files };

	if (!program)
		return;
	*vec_add(files) = program;
	*vec_add(&search.rpaths) = xstrdup("");
	file__read(AT_FDCWD, "/etc/ld.so.cache", MAX_CACHE_BYTES, &search.cache);
	for (const char *name; (name = strtok_r(rest, ": ", &rest));)
		find_library(&search, name, "", NULL);
	for (size_t i = 0; i < files->count; i++)
		find_libraries_of(&search, i);
	strings__free(&search.names);
	strings__free(&search.rpaths);
	vec_free(&search.cache);
}
