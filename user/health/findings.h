/* SPDX-License-Identifier: BSD-2-Clause */
/* What a process's figures show to be wrong with its JIT. docs/health.md has the rules. */
#ifndef JITSNOOP_HEALTH_FINDINGS_H
#define JITSNOOP_HEALTH_FINDINGS_H

#include "health/vitals.h"

struct finding {
	const char *kind;
	char *detail, *advice;
	uint64_t cost_ns; /* the CPU time that it accounts for */
	const char *name, *file, *reason; /* each where it applies, or NULL */
	uint64_t line;
};

typedef VEC(struct finding) findings_t;

/* The dearest comes first. */
findings_t findings__make(const struct vitals *vitals);
void findings__free(findings_t *findings);

struct size_text {
	char text[sizeof("1023.9 MiB")];
};

struct size_text size__format(uint64_t bytes);

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return 100 * (double)part / (double)(whole ?: 1);
}

#endif
