/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The mappings that make perf resolve each sample as the resolver did. perf cannot unmap, but a
 * later mapping covers an earlier one, so a name is ended by putting the region's label over it.
 */
#ifndef JITSNOOP_OVERLAY_H
#define JITSNOOP_OVERLAY_H

#include "base/ranges.h"
#include "formats/perf_records.h"
#include "recording/resolver.h"

struct layer {
	uint64_t time_ns;
	uint64_t start;
	uint64_t end;
	const struct span *function; /* or else */
	const char *label;
};

struct overlay {
	VEC(struct layer) layers; /* in the order in which they apply */
	struct ranges covered;
};

void overlay__build(struct overlay *overlay, struct life_index *life);
/* Would the kernel's record of this mapping, made at `time_ns`, wipe out our layers? */
bool overlay__is_erased_by(const struct overlay *overlay, struct life_index *life,
			   const struct perf_mapping *mapping, uint64_t time_ns);
void overlay__free(struct overlay *overlay);

#endif
