// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/plugins.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "arch/arch.h"
#include "base/files.h"
#include "base/log.h"
#include "base/programs.h"
#include "base/text.h"
#include "target/binary.h"

#define ENTRY_SYMBOL "jit_plugin"
#define FRAMES_SYMBOL "jit_plugin_frames"
#define MAX_NAME_BYTES 32
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

static plugins_t plugins;

/* Takes the last name off an absolute path. False if only "/" is left. */
static bool go_up(char *path)
{
	char *slash = strrchr(path, '/');

	if (!path[1])
		return false;
	slash[slash == path] = '\0';
	return true;
}

char *plugins__installed_folder(void)
{
	__cleanup_free char *prefix = realpath("/proc/self/exe", NULL);

	if (!prefix || !go_up(prefix) || !go_up(prefix))
		return NULL;
	return xasprintf("%s/lib/jitsnoop/plugins", prefix[1] ? prefix : "");
}

/*
 * Each check gives NULL, or why the plugin is refused.
 *
 * This one takes a path without symlinks. A folder above it may be sticky, like /tmp: nobody else
 * can replace what root owns there.
 */
static char *check_owners(const char *real_path)
{
	__cleanup_free char *path = xstrdup(real_path);
	mode_t excuse = 0;
	struct stat st;

	do {
		if (lstat(path, &st))
			return xasprintf("cannot examine %s: %m", path);
		if (st.st_uid)
			return xasprintf("%s belongs to user %u, not to root; chown it", path,
					 st.st_uid);
		if (st.st_mode & (S_IWGRP | S_IWOTH) && !(st.st_mode & excuse))
			return xasprintf("users other than root can write to %s; chmod go-w it",
					 path);
		excuse = S_ISVTX;
	} while (go_up(path));
	return NULL;
}

/* Reads the file, since loading it would run its constructors. */
static char *check_version(const char *path)
{
	__cleanup_close int fd = open(path, O_PATH | O_CLOEXEC);
	struct jit_binary *binary;
	struct jit_symbol entry;
	uint32_t version;
	int err;

	if (binary__open(fd, basename(path), &binary))
		return xasprintf("it is not an %s shared object; build it with -shared -fPIC",
				 arch->title);
	err = jit_binary_symbol(binary, ENTRY_SYMBOL, &entry);
	if (!err)
		err = jit_binary_read(binary, entry.address, &version, sizeof(version));
	binary__free(binary);
	if (err)
		return xstrdup("it defines no " ENTRY_SYMBOL "; see jitsnoop/plugin.h");
	if (version != JIT_INTERFACE_VERSION)
		return xasprintf(
			"it is for interface version %u, not %d; rebuild it with this jitsnoop's header",
			version, JIT_INTERFACE_VERSION);
	if (entry.size != sizeof(struct jit_runtime))
		return xstrdup("its " ENTRY_SYMBOL
			       " has the wrong size; rebuild it with this jitsnoop's header");
	return NULL;
}

static char *check_runtime(const struct jit_runtime *runtime, const runtimes_t *others)
{
	const char *name = runtime->name;

	if (!name || !*name || name[strspn(name, NAME_CHARACTERS)] || strlen(name) > MAX_NAME_BYTES)
		return xasprintf("it needs a name of at most %d letters, digits and _-.",
				 MAX_NAME_BYTES);
	if (!runtime->detect)
		return xstrdup("it needs a detect()");
	for (size_t i = 0; i < runtime->nr_probes; i++) {
		if (!runtime->probes || runtime->probes[i].object || runtime->probes[i].program)
			return xstrdup("each of its probes must be a capture");
	}
	vec_for_each(other, others) {
		if (!strcmp((*other)->name, name))
			return xasprintf("there is a runtime named %s already; remove or rename it",
					 name);
	}
	return NULL;
}

static char *check_frames(const struct jit_frames *frames)
{
	if (!frames || frames->version == JIT_FRAMES_VERSION)
		return NULL;
	return xasprintf("its " FRAMES_SYMBOL
			 " is for version %u, not %d; rebuild it with this jitsnoop's header",
			 frames->version, JIT_FRAMES_VERSION);
}

static char *load(const char *folder, const char *path, runtimes_t *runtimes,
		  const struct jit_runtime **result)
{
	__cleanup_free char *real = realpath(path, NULL);
	const struct jit_runtime *runtime;
	const struct jit_frames *frames;
	char *refusal;
	void *handle;

	if (programs__is_static())
		return xstrdup(NO_STATIC_PLUGINS);
	if (!real)
		return xasprintf("%m");
	refusal = check_owners(folder) ?: check_owners(real) ?: check_version(real);
	if (refusal)
		return refusal;
	handle = dlopen(real, RTLD_NOW | RTLD_LOCAL);
	runtime = handle ? dlsym(handle, ENTRY_SYMBOL) : NULL;
	refusal = runtime ? check_runtime(runtime, runtimes) : xasprintf("%s", dlerror());
	frames = refusal ? NULL : dlsym(handle, FRAMES_SYMBOL);
	refusal = refusal ?: check_frames(frames);
	if (!refusal)
		runtimes__add(runtimes, *result = runtime, frames);
	else if (handle)
		dlclose(handle);
	return refusal;
}

static void add(const char *folder, const char *name, runtimes_t *runtimes)
{
	__cleanup_free char *path = xasprintf("%s/%s", folder, name), *refusal = NULL;
	struct plugin plugin = { .path = text__clean(path, PATH_MAX) };

	/* --plugin-dir may name a folder twice, or the installed one. */
	vec_for_each(known, &plugins) {
		if (!strcmp(known->path, plugin.path)) {
			free(plugin.path);
			return;
		}
	}
	refusal = load(folder, path, runtimes, &plugin.runtime);
	if (refusal) {
		plugin.refusal = text__clean(refusal, PATH_MAX);
		log_warn("the plugin %s is refused: %s", path, refusal);
	}
	*vec_add(&plugins) = plugin;
}

int plugins__load(const char *folder, runtimes_t *runtimes)
{
	__cleanup_free char *real = realpath(folder, NULL);
	__cleanup_strings strings_t names = {};
	int err = real ? file__list(AT_FDCWD, real, &names) : -errno;

	vec_for_each(name, &names) {
		if (!fnmatch("*.so", *name, FNM_PERIOD))
			add(real, *name, runtimes);
	}
	return err;
}

const plugins_t *plugins__list(void)
{
	return &plugins;
}
