/* SPDX-License-Identifier: BSD-2-Clause */
/* JavaScript functions as the programmer wrote them, whichever tier runs them. */
#ifndef JITSNOOP_V8_SOURCES_H
#define JITSNOOP_V8_SOURCES_H

#include "runtimes/v8/positions.h"
#include "runtimes/v8/v8.h"

struct v8_source {
	char *name; /* with a tier's mark */
	char *script_name;
	struct v8_origin origin;
};

/* The SharedFunctionInfo that optimised code is of, by its deoptimisation data, or 0. */
uint64_t v8_deopt_data__shared(struct v8_heap *heap, uint64_t data);
/* One of that data's literals, or the same for -1. 0 if there is none. */
uint64_t v8_deopt_data__literal(struct v8_heap *heap, uint64_t data, int64_t index);
uint64_t v8_shared__script(struct v8_heap *heap, uint64_t shared);

/* These two give false or 0 if objects have moved or died. */
bool v8_source__read(struct v8_source *source, struct v8 *v8, struct v8_heap *heap, uint64_t shared,
		     char mark);
uint64_t v8_shared__bytecode(struct v8_heap *heap, uint64_t shared);

void v8_source__free(struct v8_source *source);

#define __cleanup_source __cleanup(v8_source__free)

/* The BytecodeArray behind a SharedFunctionInfo's data, or behind Sparkplug's Code, or 0. */
uint64_t v8_bytecode__find(struct v8_heap *heap, uint64_t data);
/* There are none while V8 puts off making the table, as it does for code from a snapshot. */
bool v8_bytecode__read_positions(struct v8_heap *heap, uint64_t bytecode,
				 v8_positions_t *positions);

#endif
