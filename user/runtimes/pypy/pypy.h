/* SPDX-License-Identifier: BSD-2-Clause */
/* What the parts of the PyPy runtime share. */
#ifndef JITSNOOP_PYPY_PYPY_H
#define JITSNOOP_PYPY_PYPY_H

#include "runtimes/reader.h"

/* A code object, as the JIT's list refers to it. */
struct pypy_code {
	uint64_t id;
	char *name; /* or NULL */
	const char *file; /* the end of the name */
	uint32_t line;
	unsigned int nr_searches;
	bool is_disputed;
};

/* Sorted by id. */
typedef VEC(struct pypy_code) pypy_codes_t;

/* The frame that every loop builds, and that its bridges run in. */
struct pypy_frame {
	uint32_t locals_bytes; /* 0 until a loop has shown it */
	uint8_t saved_fp_at;
};

/* codes.c */
struct pypy_code *pypy_codes__find(const pypy_codes_t *codes, uint64_t id);
/* Searches the heap for those that have no name, unless it has done so a few times. */
void pypy_codes__search(pypy_codes_t *codes, struct jit *jit);
void pypy_codes__free(pypy_codes_t *codes);

/* x86_64.c: it learns the frame from a loop. It puts nothing while that is not known. */
void pypy_frame__put_cfi(struct pypy_frame *frame, const uint8_t *code, size_t size, bytes_t *cfi);
/*
 * The JIT's own routines align the stack around a call. Gives the offset of the next such stretch,
 * or `size`. Its length is 0 if it has no end.
 */
size_t pypy_frame__find_call(const uint8_t *code, size_t size, size_t *length);
void pypy_frame__put_call_cfi(bytes_t *cfi);

#endif
