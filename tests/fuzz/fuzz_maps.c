// SPDX-License-Identifier: BSD-2-Clause
/* /proc/PID/maps. The kernel writes it, but a target chooses its paths. */
#include <assert.h>
#include <sys/mman.h>

#include "base/files.h"
#include "target/target.h"

static char folder[] = "/tmp/fuzz-maps-XXXXXX";
static struct target target;
static int maps;

static void remove_folder(void)
{
	file__remove_tree(folder);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	__cleanup_free char *path = xasprintf("/proc/self/fd/%d", maps = memfd_create("maps", 0));

	if (!mkdtemp(folder))
		abort();
	target.dir = open(folder, O_PATH | O_CLOEXEC);
	if (symlinkat(path, target.dir, "maps"))
		abort();
	return atexit(remove_folder);
}

static int check_mapping(void *context, const struct jit_mapping *mapping)
{
	assert(!strchr(mapping->path, '\n'));
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (ftruncate(maps, 0) || pwrite(maps, data, size, 0) < 0 ||
	    target__each_mapping(&target, check_mapping, NULL))
		abort();
	return 0;
}
