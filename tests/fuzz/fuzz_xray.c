// SPDX-License-Identifier: BSD-2-Clause
/* A binary's XRay sleds, its symbols, and their demangling. */
#include <sys/mman.h>

#include "base/files.h"
#include "calls/sled_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const patterns_t patterns = { (const char *[]){ "*" }, 1 };
	__cleanup_close int fd = memfd_create("binary", MFD_CLOEXEC);
	struct jit_binary *binary;
	struct sled_file file;

	if (file__write(fd, data, size) || binary__open(fd, "binary", &binary))
		return 0;
	sled_file__read(&file, binary, &patterns, false);
	sled_file__free(&file);
	binary__free(binary);
	return 0;
}
