/* SPDX-License-Identifier: BSD-2-Clause */
/* A batch of records that ORC's PerfSupportPlugin sends for one object, as in LLVM 18 and 19. */
#ifndef JITSNOOP_ORC_PERF_H
#define JITSNOOP_ORC_PERF_H

#include "base/util.h"
#include "jitsnoop/plugin.h"

struct orc_batch {
	VEC(struct jit_code) functions; /* with their lines, by ascending start */
	struct jit_symbol eh_frame; /* in the target; its size is 0 if there is none */
	VEC(struct jit_line) lines;
	strings_t strings;
};

/* -EBADMSG if it has another form. Free it in any case. */
int orc_batch__parse(struct orc_batch *batch, const void *data, size_t size);
void orc_batch__free(struct orc_batch *batch);

#endif
