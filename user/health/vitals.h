/* SPDX-License-Identifier: BSD-2-Clause */
/* What a recording tells of each JIT process in a window. Texts are those of the query's namer. */
#ifndef JITSNOOP_HEALTH_VITALS_H
#define JITSNOOP_HEALTH_VITALS_H

#include "base/hash.h"
#include "runtimes/health.h"
#include "sample_log/query.h"

struct tier_figures {
	const char *tier;
	uint64_t run_ns; /* of the samples that are in its code themselves */
	uint64_t compilations;
	uint64_t compile_ns;
};

/* A function of a runtime that has tiers. The time of what is inlined into it counts as its own. */
struct function_figures {
	const char *function;
	const char *runtime, *name, *tier; /* when it last ran in a low tier */
	uint64_t low_ns, samples;
	uint64_t last_low_ns, last_high_ns; /* when it was last sampled in either kind of tier */
};

/* One place in one function's code, and one reason. */
struct deopt_site {
	struct deopt_key {
		const char *compiled, *innermost; /* functions */
		const char *reason;
		uint64_t line;
	} key;
	const char *runtime, *name, *inlined, *inlined_into, *file;
	uint64_t count;
	/* An occasion is a burst of them, and a run is of occasions that follow each other soon. */
	uint64_t run, longest_run, occasion_ns;
};

struct oversized {
	const char *function;
	uint64_t bytes, limit;
};

struct heap_figures {
	const char *name;
	uint64_t used_bytes, capacity_bytes, times_full;
};

/* As of the window's end. */
struct compiler_state {
	uint64_t time_ns; /* 0 if the process has no JIT */
	uint64_t ended_ns;
	const char *comm;
	VEC(const char *) runtimes;
	enum jit_compiler compiler;
	const char *setting;
	bool sees_deopts;
	uint64_t code_bytes;
	VEC(struct heap_figures) heaps;
	VEC(struct oversized) oversized;
};

struct vitals {
	UT_hash_handle hh;
	uint32_t pid;
	struct compiler_state state;
	bool is_in_window;

	ID_TABLE(struct tier_figures) tiers;
	uint64_t compilations, repeated, unloaded;
	uint64_t deopts, skipped_deopts;
	ID_TABLE(struct deopt_site) sites;

	uint64_t samples, cpu_ns;
	uint64_t compile_ns, deopt_ns;
	uint64_t jit_ns; /* in compiled code, and in what that calls but for the compiler */
	uint64_t low_ns;
	ID_TABLE(struct function_figures) functions;
};

/* The owner sets the query's runtimes and PIDs, and leaves the rest zeros. */
struct checkup {
	struct query query;
	struct query_result result;
	struct vitals *processes; /* with the most CPU time first */
	bool has_samples; /* at any time */
};

/* Logs its errors. */
int checkup__run(struct checkup *checkup, const struct selection *selection);
void checkup__free(struct checkup *checkup);

/* The rest is for the files that fill a checkup in. */
static inline struct vitals *checkup__process(struct checkup *checkup, uint32_t pid)
{
	struct vitals *vitals;

	HASH_FIND(hh, checkup->processes, &pid, sizeof(pid), vitals);
	if (!vitals) {
		vitals = xcalloc(1, sizeof(*vitals));
		vitals->pid = pid;
		HASH_ADD(hh, checkup->processes, pid, sizeof(pid), vitals);
	}
	return vitals;
}

static inline struct tier_figures *vitals__tier(struct vitals *vitals, const char *tier)
{
	uint32_t id =
		id_table__add_by_key(&vitals->tiers, &(struct tier_figures){ tier }, sizeof(tier));

	return &vitals->tiers.items[id];
}

static inline void compiler_state__free(struct compiler_state *state)
{
	vec_free(&state->runtimes);
	vec_free(&state->heaps);
	vec_free(&state->oversized);
}

void checkup__read_events(struct checkup *checkup, const struct selection *selection);
int checkup__read_samples(struct checkup *checkup, const struct selection *selection);

#endif
