/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Notices a probe that never fires, as when the compiler has inlined its function. While a busy
 * process causes no hit it is walked, at growing intervals. Such a walk should find nothing new.
 */
#ifndef JITSNOOP_AUDIT_H
#define JITSNOOP_AUDIT_H

#include "code/table.h"

/* All zeros is one that has not begun. */
struct audit {
	uint64_t due_ns;
	uint64_t period_ns;
	uint64_t checked_ns;
	uint64_t checked_cpu_ns;
	uint64_t walk_cost_ns; /* the owner sets these three */
	uint64_t last_hit_ns;
	bool is_walking;
	bool saw_new_memory;
	unsigned int strikes;
};

/* JIT memory has been made executable. A hit should follow. */
void audit__note_memory(struct audit *audit, uint64_t time_ns);
/* Should the process be walked now? It sets `due_ns`, which is when to ask again. */
bool audit__wants_walk(struct audit *audit, pid_t pid, uint64_t now);
/* Looks at what a walk has found beyond the live functions. True as the audit fails. */
bool audit__judge(struct audit *audit, const char *runtime, const struct table *found,
		  const struct table *live);
bool audit__has_failed(const struct audit *audit);

#endif
