/* SPDX-License-Identifier: BSD-2-Clause */
/* PHP's traces, and where in the program each begins. */
#ifndef JITSNOOP_PHP_SIDES_H
#define JITSNOOP_PHP_SIDES_H

#include "runtimes/php/php.h"

/* How every version's zend_jit_trace_info begins. Entry 0 has the next free number as its `id`. */
struct php_trace {
	uint32_t id, root, parent, link;
	uint32_t nr_exits, nr_children;
	uint32_t code_size;
	uint32_t unused[5];
	uint64_t function, opline; /* 0 in a side trace */
	uint64_t code;
	uint64_t exits;
};

struct php_place {
	uint64_t function; /* or 0 if it is not known */
	uint32_t line; /* likewise */
};

/* Where a side trace of that parent begins, as far as that is certain. */
struct php_place php__find_side(const struct php *php, struct reader *reader,
				const struct php_trace *parent, const struct php_trace *side);

#endif
