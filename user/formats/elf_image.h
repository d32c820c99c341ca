/* SPDX-License-Identifier: BSD-2-Clause */
/* A shared object made of JIT functions, laid out as they were in memory, for perf to read. */
#ifndef JITSNOOP_ELF_IMAGE_H
#define JITSNOOP_ELF_IMAGE_H

#include "formats/perf_records.h"
#include "jitsnoop/plugin.h"

struct elf_image {
	const struct jit_code *functions; /* by ascending start, with no overlaps */
	size_t count;
	/* Where in the target the unwind tables are to seem to lie. 0 for right behind the code. */
	uint64_t tables_address;
	/* Set by the writer: */
	uint64_t tables_offset;
	uint64_t bias; /* an address in the target is this plus the offset in the file */
	uint8_t build_id[BUILD_ID_BYTES];
};

/* The unwind tables must end within this distance from the first function. */
#define MAX_TABLES_DISTANCE ((uint64_t)INT32_MAX)

/* The size of the unwind tables, a multiple of 8, or 0 if no function has any. */
size_t elf_image__tables_bytes(const struct elf_image *image);
/* Works out the bias and the build id, which is a hash of all that the file will hold. */
void elf_image__plan(struct elf_image *image);
/* The stream must be seekable: what lies between functions becomes holes. */
int elf_image__write(const struct elf_image *image, FILE *out);

#endif
