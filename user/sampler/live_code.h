/* SPDX-License-Identifier: BSD-2-Clause */
/* The JIT code that one process has now, as a source for the symbolizer. */
#ifndef JITSNOOP_SAMPLER_LIVE_CODE_H
#define JITSNOOP_SAMPLER_LIVE_CODE_H

#include "code/jit_source.h"
#include "recording/recorder.h"

struct live_code {
	struct jit_source source;
	/* The owner sets these. It may have a process only within a sink's callback for it. */
	struct recorder *recorder;
	bool uses_own_names; /* from the perf maps and jitdumps of the targets */
	struct process *process; /* or NULL, for no JIT code at all */
	uint64_t life; /* tells this program of this process from all others */
	bool expects_names; /* a runtime is still looking for code */

	/* What was found last. */
	const struct function *function;
	struct past_kind kind;
	struct span span;
	uint64_t labels_met; /* how often code that no runtime has named has been asked about */
	uint64_t last_label_at; /* the address of the last such */
};

void live_code__init(struct live_code *live);

#endif
