/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns blobs into functions, for the walk and for the probes alike. */
#ifndef JITSNOOP_HOTSPOT_LOADER_H
#define JITSNOOP_HOTSPOT_LOADER_H

#include "runtimes/hotspot/heap.h"
#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/parts.h"

/* Make it after the blobs' headers have been read: all that they point to was written by then. */
struct loader {
	struct reader reader;
	const struct layout *layout;
	const struct parts *parts; /* NULL: no blob is split */
	bool walking;
	struct methods methods; /* those that its blobs have inlined */
};

static inline void loader__free(struct loader *loader)
{
	reader__free(&loader->reader);
	methods__clear(&loader->methods);
}

#define __cleanup_loader __cleanup(loader__free)

/* Is it a compiled method or a native wrapper? */
bool loader__is_method(struct loader *loader, const struct blob *blob);
/* -ESTALE if it went, or the process did, before its name was read. */
int loader__load(struct loader *loader, const struct blob *blob);
/* Tells a walk that a function is still there. False if none is known with exactly that range. */
bool loader__confirm(struct loader *loader, uint64_t start, uint64_t size, const char *name);

#endif
