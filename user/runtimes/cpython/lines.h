/* SPDX-License-Identifier: BSD-2-Clause */
/* A code object's co_linetable, as 3.11 and later write it. */
#ifndef JITSNOOP_CPYTHON_LINES_H
#define JITSNOOP_CPYTHON_LINES_H

#include "base/util.h"

/* Instructions that have the same line. They count in units of two bytes. */
struct line_run {
	uint32_t end;
	uint32_t line; /* or 0 */
};

typedef VEC(struct line_run) python_lines_t;

void python_lines__decode(python_lines_t *lines, const uint8_t *table, size_t size,
			  uint32_t first_line);
/* 0 if the instruction has no line. */
uint32_t python_lines__find(const python_lines_t *lines, uint64_t unit);

#endif
