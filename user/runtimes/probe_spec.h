/* SPDX-License-Identifier: BSD-2-Clause */
/* The argument of --probe, such as SYMBOL:addr=arg1,size=+8(arg2):u16,name=arg3. */
#ifndef JITSNOOP_PROBE_SPEC_H
#define JITSNOOP_PROBE_SPEC_H

#include "base/util.h"
#include "jitsnoop/plugin.h"

/* Where the capture has each part. A load has a name, a move has SPEC_TO, an unload has neither. */
enum spec_field {
	SPEC_ADDRESS,
	SPEC_SIZE,
	SPEC_END,
	SPEC_NAME,
	SPEC_CODE,
	SPEC_TO,
};

/* Gives NULL and a probe whose symbol is the caller's to free, or what is wrong with the text. */
char *probe_spec__parse(const char *text, struct jit_probe *probe);

#endif
