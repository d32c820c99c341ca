// SPDX-License-Identifier: BSD-2-Clause
/* loadjit LIBRARY ORDER...: at a byte on standard input, loads the test JIT and runs it. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int (*entry)(char **);
	void *library;
	char go;

	if (argc < 2 || read(STDIN_FILENO, &go, 1) < 0)
		return 2;
	library = dlopen(argv[1], RTLD_NOW);
	entry = library ? dlsym(library, "testjit_main") : NULL;
	if (!entry) {
		fprintf(stderr, "%s\n", dlerror());
		return 1;
	}
	return entry(argv + 1);
}
