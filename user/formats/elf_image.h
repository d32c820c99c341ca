/* SPDX-License-Identifier: BSD-2-Clause */
/* A shared object made of JIT functions, laid out as they were in memory, for perf to read. */
#ifndef JITSNOOP_ELF_IMAGE_H
#define JITSNOOP_ELF_IMAGE_H

#include "formats/perf_records.h"
#include "jitsnoop/plugin.h"

struct elf_image {
	const struct jit_code *functions; /* by ascending start, with no overlaps */
	size_t count;
	/* Set by the writer: */
	uint64_t bias; /* an address in the target is this plus the offset in the file */
	uint8_t build_id[BUILD_ID_BYTES];
};

/* Works out the bias and the build id, which is a hash of all that the file will hold. */
void elf_image__plan(struct elf_image *image);
/* The stream must be seekable: what lies between functions becomes holes. */
int elf_image__write(const struct elf_image *image, FILE *out);

#endif
