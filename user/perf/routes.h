/* SPDX-License-Identifier: BSD-2-Clause */
/* The two ways of getting an overlay to perf. Both write files, add records and log errors. */
#ifndef JITSNOOP_ROUTES_H
#define JITSNOOP_ROUTES_H

#include "perf/companion.h"
#include "perf/free_space.h"
#include "perf/overlay.h"
#include "perf/timebase.h"

struct route {
	const struct perf_data *data;
	const struct timebase *timebase;
	struct companion *companion;
	FILE *out;
	struct free_space *space;
};

struct life_overlay {
	struct life_index *life;
	struct overlay overlay;
};

/*
 * When a layer applies, on the perf.data's clock. Between clocks there are some microseconds of
 * error, and a layer that came before perf's record of the fork would be lost.
 */
static inline uint64_t route__time(const struct route *route, const struct past_life *life,
				   const struct layer *layer)
{
	uint64_t margin_ns = route->timebase->pairs.count ? 20000 : 0;

	return timebase__to_theirs(route->timebase, MAX(layer->time_ns, life->from_ns + margin_ns));
}

/* ELF files and a mapping for each layer, which plain perf reads. */
int route__write_images(const struct route *route, const struct life_overlay *overlaid);
/* One jitdump for all the lives of a PID, and the mapping by which `perf inject --jit` finds it. */
int route__write_marker(const struct route *route, const struct life_overlay *lives, size_t count);

#endif
