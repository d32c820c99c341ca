/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Gives perf the frames that no code address stands for. An ELF file has a symbol for each of their
 * functions, and in it an address for each line. It is mapped where no real address can lie.
 */
#ifndef JITSNOOP_SOURCE_IMAGE_H
#define JITSNOOP_SOURCE_IMAGE_H

#include "perf/companion.h"
#include "stacks/sample.h"
#include "stacks/tasks.h"

/* All zeros is an empty one. */
struct source_image {
	struct source_line *lines;
	VEC(uint64_t) addresses; /* by a line's number, once the image has been written */
	struct source_user *users;
	struct perf_mapping mapping;
	uint8_t build_id[BUILD_ID_BYTES];
};

/* Is it in such an image, or a stand-in for an address in one? An input may have an earlier one. */
bool source_image__holds(uint64_t address);
/* Gives a stand-in for the frame's address, which is not known until all lines are. */
uint64_t source_image__add(struct source_image *image, const struct frame *frame);
/* Notes that the sample's process needs the mapping. */
void source_image__add_user(struct source_image *image, const struct tasks *tasks,
			    const struct sample_context *context);
/* Writes the file, if there is any line. Logs its errors. */
int source_image__write(struct source_image *image, struct companion *companion);
/* The address for a stand-in. Anything else is returned as it is. */
uint64_t source_image__address(const struct source_image *image, uint64_t entry);
void source_image__write_mappings(const struct source_image *image, const struct perf_data *data,
				  FILE *out);
void source_image__free(struct source_image *image);

#endif
