// SPDX-License-Identifier: BSD-2-Clause
/* Any producer's jitdump, from the reader to the ELF file that an export makes of a function. */
#include <sys/mman.h>

#include "base/files.h"
#include "formats/elf_image.h"
#include "formats/jitdump.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup_close int fd = memfd_create("dump", 0);
	__cleanup_fclose FILE *nowhere = fopen("/dev/null", "w");
	__cleanup_jitdump struct jitdump *dump = NULL;
	struct jitdump_load load;

	if (file__write(fd, data, size) || jitdump__open(fd, &dump))
		return 0;
	while (jitdump__next(dump, &load) > 0) {
		struct elf_image image = { .functions = &load.code, .count = 1 };
		__cleanup_vec bytes_t again = {};

		jitdump__put_load(&again, &load);
		elf_image__plan(&image);
		elf_image__write(&image, nowhere);
	}
	return 0;
}
