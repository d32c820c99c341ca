// SPDX-License-Identifier: BSD-2-Clause
#include "base/programs.h"

#include <sys/stat.h>

#include "base/util.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

static bool is_program(const char *path)
{
	struct stat st;

	return !stat(path, &st) && S_ISREG(st.st_mode) && !access(path, X_OK);
}

char *programs__find(const char *name)
{
	__cleanup_free char *folders = xstrdup(getenv("PATH") ?: DEFAULT_PATH);
	char *rest = folders;

	if (strchr(name, '/'))
		return is_program(name) ? xstrdup(name) : NULL;
	for (const char *folder; (folder = strsep(&rest, ":"));) {
		__cleanup_free char *path = xasprintf("%s/%s", *folder ? folder : ".", name);

		if (is_program(path))
			return take(path, NULL);
	}
	return NULL;
}
