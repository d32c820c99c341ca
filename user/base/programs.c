// SPDX-License-Identifier: BSD-2-Clause
#include "base/programs.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/text.h"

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

const char *programs__sudo_caller(void)
{
	const char *uid = getenv("SUDO_UID");

	return geteuid() || !uid || !strcmp(uid, "0") ? NULL : getenv("SUDO_USER") ?: uid;
}

char *programs__command(bool needs_shell, const char *format, ...)
{
	__cleanup_free char *command = NULL, *quoted = NULL;
	va_list args;

	va_start(args, format);
	command = xvasprintf(format, args);
	va_end(args);
	if (!programs__sudo_caller())
		return take(command, NULL);
	quoted = text__quote(command);
	return needs_shell ? xasprintf("sudo sh -c %s", quoted) : xasprintf("sudo %s", command);
}

bool programs__is_static(void)
{
	const Elf64_Phdr *segments = (const Elf64_Phdr *)getauxval(AT_PHDR);

	for (size_t i = 0; i < getauxval(AT_PHNUM); i++) {
		if (segments[i].p_type == PT_INTERP)
			return false;
	}
	return true;
}
