/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Objects that LLVM is linking. Their names are known, but not yet their addresses: those come
 * with the registration of the relocated .eh_frame. Links interleave, so it is matched by content.
 */
#ifndef JITSNOOP_LINKING_H
#define JITSNOOP_LINKING_H

#include "formats/jit_object.h"

struct unlinked {
	struct jit_object object;
	uint8_t *image;
	fdes_t fdes;
	uint64_t *addresses; /* by section */
	bool *is_patched; /* by offset in the image: may the linker change this byte? */
	size_t ties; /* frames that fitted both it and a twin */
};

struct linking {
	VEC(struct unlinked *) objects; /* oldest first */
	size_t bytes;
};

/* Keeps a copy, if it has an .eh_frame. Errors are those of jit_object__open(). */
int linking__add(struct linking *linking, const void *image, size_t size);
/*
 * Gives up the object that the frame belongs to, with its addresses set, or NULL if none does for
 * certain. `code` has the JIT_MAX_BLOBS blobs in which the live code is looked for.
 */
struct unlinked *linking__take(struct linking *linking, const fdes_t *live,
			       const struct jit_blob *code);
/* Is a function of this name on its way? */
bool linking__defines(const struct linking *linking, const char *name);
void linking__free(struct linking *linking);
void unlinked__free(struct unlinked *unlinked);

#endif
