/* SPDX-License-Identifier: BSD-2-Clause */
/* The functions of V8's that are probed. */
#ifndef JITSNOOP_V8_PROBES_H
#define JITSNOOP_V8_PROBES_H

#include "jitsnoop/plugin.h"

enum v8_probe {
	PROBE_FUNCTION,
	PROBE_MOVE,
	PROBE_REGEXP_START,
	PROBE_REGEXP_END,
	PROBE_WASM,
	NR_ESSENTIAL_PROBES,
	/* nodejs.org's Node 22 has PROBE_WASM's function inlined in this one. */
	PROBE_WASM_BATCH = NR_ESSENTIAL_PROBES,
	/* These are rare, and have no moment at which their code can be had. A walk finds it. */
	PROBE_JS_TO_WASM,
	PROBE_WASM_TO_JS,
	PROBE_TRAMPOLINE,
	/* The end of a full collection. It costs one hit in many milliseconds of work. */
	PROBE_COLLECTED,
	PROBE_DEOPT,
	/* In V8 14.6, a RegExp that has become hot is compiled here, and passes no
	 * PROBE_REGEXP_END. */
	PROBE_HOT_REGEXP,
	NR_PROBES,
};

extern const struct jit_probe v8_probes[NR_PROBES];

/* Has it the symbols of all the essential ones? */
bool v8_probes__are_in(struct jit_binary *binary);

#endif
