/* SPDX-License-Identifier: BSD-2-Clause */
/* All that stacks need to know of one byte of code, be it JIT, native or the kernel's. */
#ifndef JITSNOOP_SYMBOLIZER_H
#define JITSNOOP_SYMBOLIZER_H

#include "formats/cfi.h"
#include "recording/resolver.h"
#include "stacks/tasks.h"

/* What stands for a tier where there is none. */
#define TIER_NATIVE "native"
#define TIER_KERNEL "kernel"
#define TIER_JIT "JIT"

enum spot_type {
	SPOT_UNKNOWN,
	SPOT_JIT,
	SPOT_NATIVE,
	SPOT_MISSING, /* in a binary that cannot be found */
	SPOT_KERNEL,
};

struct spot {
	const void *owner; /* with the offset, what it is cached by */
	uint64_t offset;

	enum spot_type type;
	char *name; /* clean text */
	const char *tier; /* lasts as long as the recording is open */
	const char *path; /* of a native binary */
	struct cfi_rule *rule; /* or NULL */
	bool ends_call; /* the next byte is a return address */
	uint32_t locals_bytes; /* with no rule: rbp - rsp after the last prologue before it */
};

/* A process at the time of a sample. */
struct viewpoint {
	uint32_t pid;
	uint64_t perf_ns;
	struct life_index *life; /* NULL if it was not observed */
	uint64_t time_ns;
};

struct spots {
	struct resolver *resolver;
	struct natives *natives;
	const struct tasks *tasks;
	bool names_kernel;
	struct spot *cache; /* of a fixed size */
	struct life_index *reading; /* the one life whose dump is open */
};

/* Valid until the next call. JIT code that is asked about goes into the export. */
const struct spot *spots__find(struct spots *spots, const struct viewpoint *view, uint64_t address);
/* Has the code go into the export, or the archive, without reading any of it. */
void spots__note(struct spots *spots, const struct viewpoint *view, uint64_t address);
void spots__free(struct spots *spots);

#endif
