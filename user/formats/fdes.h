/* SPDX-License-Identifier: BSD-2-Clause */
/* The frame descriptions in an untrusted .eh_frame. */
#ifndef JITSNOOP_FDES_H
#define JITSNOOP_FDES_H

#include "formats/eh_frame.h"

struct jit_fde {
	uint64_t start;
	uint64_t size;
	size_t start_at; /* where in the .eh_frame `start` is stored */
	size_t section; /* for one in an object file: `start` counts from this section, unless 0 */
	const void *cfi; /* as in struct jit_code; NULL if its CIE starts from another state */
	size_t cfi_size;
};

typedef VEC(struct jit_fde) fdes_t;

struct eh_section {
	const void *data;
	size_t size;
	uint64_t address;
	uint64_t text; /* the base of addresses that are relative to the code section */
};

/* A description with all that its CIE adds. It points into the section. */
struct fde_entry {
	struct jit_fde fde;
	size_t offset;
	const uint8_t *initial,
		*own; /* instructions; `own` is NULL if they are for another processor */
	size_t initial_size, own_size;
	struct cfi_units units;
	bool is_signal;
};

/* Reads the first one from offset `*at` on, and moves past it. False at the end, or if corrupt. */
bool eh_section__next(const struct eh_section *section, size_t *at, struct fde_entry *entry);
/* Adds all that eh_section__next() gives. */
void fdes__parse(fdes_t *fdes, const void *data, size_t size, uint64_t address, uint64_t text);
int fdes__compare_starts(const void *first, const void *second);
/* In a list that is sorted by start. */
const struct jit_fde *fdes__starting_at(const fdes_t *fdes, uint64_t start);

#endif
