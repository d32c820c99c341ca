// SPDX-License-Identifier: BSD-2-Clause
/* embed LIBPYTHON KEYS PYTHON [ARGUMENT]...: takes pthread keys, reads a line, and runs Python. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	void *library = argc > 3 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
	int (*python_main)(int, char **) = library ? dlsym(library, "Py_BytesMain") : NULL;
	pthread_key_t key;
	char newline;

	if (!python_main)
		return EXIT_FAILURE;
	for (long keys = strtol(argv[2], NULL, 10); keys; keys--)
		pthread_key_create(&key, NULL);
	puts("loaded");
	fflush(stdout);
	if (read(STDIN_FILENO, &newline, 1) != 1)
		return EXIT_FAILURE;
	return python_main(argc - 3, argv + 3);
}
