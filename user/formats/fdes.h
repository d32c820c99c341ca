/* SPDX-License-Identifier: BSD-2-Clause */
/* The frame descriptions in an .eh_frame that a JIT has made. */
#ifndef JITSNOOP_FDES_H
#define JITSNOOP_FDES_H

#include "base/util.h"

struct jit_fde {
	uint64_t start;
	uint64_t size;
	size_t start_at; /* where in the .eh_frame `start` is stored */
	size_t section; /* for one in an object file: `start` counts from this section, unless 0 */
	const void *cfi; /* as in struct jit_code; NULL if its CIE starts from another state */
	size_t cfi_size;
};

typedef VEC(struct jit_fde) fdes_t;

/*
 * Adds those of an .eh_frame that lies at `address`, up to the first corrupt entry. They point
 * into `data`. `text` is the base of addresses that are relative to the code section.
 */
void fdes__parse(fdes_t *fdes, const void *data, size_t size, uint64_t address, uint64_t text);
int fdes__compare_starts(const void *first, const void *second);
/* In a list that is sorted by start. */
const struct jit_fde *fdes__starting_at(const fdes_t *fdes, uint64_t start);

#endif
