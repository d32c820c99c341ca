/* SPDX-License-Identifier: BSD-2-Clause */
/* The sleds that the patterns choose from one binary. */
#ifndef JITSNOOP_CALLS_SLED_FILE_H
#define JITSNOOP_CALLS_SLED_FILE_H

#include "calls/patterns.h"
#include "formats/xray.h"
#include "target/binary.h"
#include "target/target.h"

struct chosen_function {
	char *name;
	uint32_t id;
};

struct chosen_sled {
	struct xray_sled sled;
	uint64_t offset; /* in the file */
	uint32_t function; /* its index among the chosen ones */
};

struct sled_file {
	char *name;
	VEC(struct chosen_function) functions;
	VEC(struct chosen_sled) sleds;
};

/* -ENOENT if it has no sleds, -E2BIG if too many, and otherwise as xray__parse_sleds(). */
int sled_file__read(struct sled_file *file, struct jit_binary *binary, const patterns_t *patterns,
		    bool entries_only);
void sled_file__free(struct sled_file *file);
/* Has XRay's own runtime patched the sleds in this process, or is it told to? */
bool sled_file__is_patched(const struct sled_file *file, pid_t pid);

#endif
