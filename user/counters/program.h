/* SPDX-License-Identifier: BSD-2-Clause */
/* What the file of an instrumented program or library says about its counters. */
#ifndef JITSNOOP_COUNTERS_PROGRAM_H
#define JITSNOOP_COUNTERS_PROGRAM_H

#include <sys/stat.h>

#include "events.h"
#include "formats/profraw.h"
#include "target/binary.h"

#define MAX_PROFILE_BYTES (1U << 30)
/* A record starts with the hashes of its function's name and body, which never change. */
#define FINGERPRINT_BYTES 16

struct program {
	struct jit_binary *binary;
	struct stat opened;
	struct profraw layout; /* link-time addresses, and no bytes */
	uint8_t build_id[MAX_BUILD_ID_BYTES];
	char folder[2 * MAX_BUILD_ID_BYTES + 1]; /* the build id, or a hash in its place */
	uint8_t fingerprint[FINGERPRINT_BYTES];
	uint64_t code_offset; /* of the first code page */
	uint64_t code_address;
	bool may_relocate; /* it may have been built for continuous mode */

	/* These are for the list of programs. */
	struct file_id id;
	size_t users;
	bool refused;
};

bool program__is_instrumented(struct jit_binary *binary);
/*
 * Opens the binary anew. Fails with -ENOENT if no version is found, -EPROTONOSUPPORT if it is an
 * unknown one, -EFBIG, or -ENOEXEC. `program` starts as zeros, and must be closed in any case.
 */
int program__open(struct program *program, struct jit_binary *binary);
void program__close(struct program *program);
/* Why program__open() failed, and the fix. */
char *program__explain(const struct program *program, int error);
/* A section as the program starts with it, in new memory. -ESTALE if the file was overwritten. */
int program__read(const struct program *program, enum profraw_part part, uint8_t **bytes);

#endif
