/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * For interpreters whose calls make no machine frames. Each entry into the interpreter's loop makes
 * one, and stands for a run of calls.
 */
#ifndef JITSNOOP_RUNS_H
#define JITSNOOP_RUNS_H

#include "base/util.h"
#include "jitsnoop/frames.h"

struct run_call {
	char *name; /* or NULL */
	char *file;
	uint32_t line;
	bool is_native; /* it is written in C, so no JIT runs it */
	bool ends_run; /* the loop was entered for it */
};

/* Innermost first. */
typedef VEC(struct run_call) run_calls_t;

enum frame_role {
	ROLE_OTHER,
	ROLE_LOOP,
	ROLE_ENGINE, /* it works for the run of the loop that has called it */
	ROLE_HELPER, /* the interpreter's code without a name. Its time goes to the call */
};

typedef enum frame_role (*frame_role_fn)(struct jit *jit, const struct jit_machine_frame *frame);

/* Puts the calls in place of the interpreter's machine frames. */
void run_calls__place(const run_calls_t *calls, struct jit *jit, const struct jit_sample *sample,
		      frame_role_fn role_of);
void run_calls__free(run_calls_t *calls);

#endif
