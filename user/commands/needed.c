// SPDX-License-Identifier: BSD-2-Clause
#include "commands/needed.h"

#include <fcntl.h>

#include "base/programs.h"
#include "commands/child.h"
#include "target/binary.h"

#define SYSTEM_LOADER "/lib64/ld-linux-x86-64.so.2"
#define SHEBANG_BYTES 256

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

/* The system's loader knows the search rules. It is not the program's own, and runs none of it. */
static void list_libraries(char *program, const char *user, strings_t *files)
{
	char *argv[] = { SYSTEM_LOADER, "--list", program, NULL };
	__cleanup_strings strings_t lines = {};

	if (access(SYSTEM_LOADER, X_OK))
		return;
	child__run(&(struct child_options){ .path = SYSTEM_LOADER, .argv = argv, .user = user },
		   &lines);
	vec_for_each(line, &lines) {
		const char *arrow = strstr(*line, " => "), *end = strrchr(*line, '(');
		const char *path = arrow ? arrow + strlen(" => ") : *line + strspn(*line, "\t");

		if (end && end > path + 1)
			*vec_add(files) = xasprintf("%.*s", (int)(end - 1 - path), path);
	}
}

void needed__list(const char *path, const char *user, strings_t *files)
{
	__cleanup_close int script = open(path, O_RDONLY | O_CLOEXEC);
	__cleanup_free char *interpreter = find_interpreter(script);
	char *program = realpath(interpreter ?: path, NULL);
	__cleanup_close int fd = program ? open(program, O_PATH | O_CLOEXEC) : -1;
	struct jit_binary *binary = NULL;

	if (!program)
		return;
	*vec_add(files) = program;
	if (!binary__open(fd, program, &binary) && binary__is_dynamic(binary))
		list_libraries(program, user, files);
	binary__free(binary);
}
