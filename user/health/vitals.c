// SPDX-License-Identifier: BSD-2-Clause
#include "health/vitals.h"

static void free_vitals(struct vitals *vitals)
{
	compiler_state__free(&vitals->state);
	id_table__free(&vitals->tiers);
	id_table__free(&vitals->sites);
	id_table__free(&vitals->functions);
	free(vitals);
}

/* The samples of a PID whose JIT process had ended are another process's. */
static bool is_listed(const struct vitals *vitals, const struct selection *selection)
{
	const struct compiler_state *state = &vitals->state;

	return state->time_ns && (vitals->is_in_window || vitals->samples) &&
	       (state->ended_ns < state->time_ns || state->ended_ns >= selection->since_ns);
}

static int compare_processes(const struct vitals *a, const struct vitals *b)
{
	return COMPARE(b->cpu_ns, a->cpu_ns) ?: COMPARE(a->pid, b->pid);
}

static int compare_tiers(const void *first, const void *second)
{
	const struct tier_figures *a = first, *b = second;

	return COMPARE(b->run_ns, a->run_ns) ?: strcmp(a->tier, b->tier);
}

int checkup__run(struct checkup *checkup, const struct selection *selection)
{
	int err = checkup__read_samples(checkup, selection);
	struct vitals *vitals, *next;

	if (err)
		return err;
	checkup__read_events(checkup, selection);
	HASH_ITER(hh, checkup->processes, vitals, next) {
		vec_sort(&vitals->tiers, compare_tiers);
		if (is_listed(vitals, selection))
			continue;
		HASH_DEL(checkup->processes, vitals);
		free_vitals(vitals);
	}
	HASH_SORT(checkup->processes, compare_processes);
	return 0;
}

void checkup__free(struct checkup *checkup)
{
	hash_free(checkup->processes, free_vitals);
	vec_free(&checkup->result.covered);
	query__free(&checkup->query);
}
