// SPDX-License-Identifier: BSD-2-Clause
/* A file that a target maps: its headers, symbols and code, and every runtime's look at it. */
#include <sys/mman.h>

#include "base/files.h"
#include "observer/context.h"
#include "stacks/epilogue.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup_close int fd = memfd_create("binary", MFD_CLOEXEC);
	__cleanup_vec runtimes_t runtimes = {};
	struct file *file = NULL;
	struct jit_symbol symbol;
	struct context context;

	if (file__write(fd, data, size))
		abort();
	runtimes__add_built_in(&runtimes);
	context__init(&context, NULL, &runtimes);
	catalog__look_up(context.catalog, fd, "libjvm.so", &file);
	if (file) {
		binary__build_id(file->binary, (uint8_t[MAX_BUILD_ID_BYTES]){});
		if (!jit_binary_symbol(file->binary, "no_tables", &symbol))
			free(epilogue__find_rule(file->binary, symbol.address, size % 2,
						 &(bool){ false }));
	}
	catalog__free(context.catalog);
	return 0;
}
