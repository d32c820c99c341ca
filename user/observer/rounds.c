// SPDX-License-Identifier: BSD-2-Clause
#include "observer/rounds.h"

#include "observer/rest.h"
#include "target/target.h"

/* Rounds come faster while they find changes. */
#define MIN_PERIOD_NS (50 * NS_PER_MS)
#define MAX_PERIOD_NS (400 * NS_PER_MS)
/* For a process that takes under a hundredth of a core, unless a sample waits. */
#define IDLE_PERIOD_NS (10 * NS_PER_SEC)

void rounds__prompt(struct rounds *rounds)
{
	uint64_t soon_ns = rounds->began_ns + MAX(MIN_PERIOD_NS, rounds->period_ns / 4);

	rounds->is_awaited = true;
	rounds->due_ns = MIN(rounds->due_ns, MAX(soon_ns, rounds->rested_ns));
}

void rounds__demand(struct rounds *rounds)
{
	*rounds = (struct rounds){ .changes = rounds->changes, .has_had_one = rounds->has_had_one };
}

enum round_need rounds__need(struct rounds *rounds, pid_t pid, uint64_t now)
{
	uint64_t waited_ns = now - rounds->began_ns, cpu_ns;

	if (now < rounds->due_ns)
		return ROUND_NOT_YET;
	cpu_ns = target__cpu_ns(pid);
	rounds->due_ns = now + MAX_PERIOD_NS;
	if (rounds->began_ns && !rounds->is_awaited) {
		if (cpu_ns == rounds->cpu_ns)
			return ROUND_NEEDLESS;
		if (cpu_ns - rounds->cpu_ns < waited_ns / 100 && waited_ns < IDLE_PERIOD_NS)
			return ROUND_NOT_YET;
	}
	rounds->began_ns = now;
	rounds->cpu_ns = cpu_ns;
	rounds->is_awaited = false;
	return ROUND_DUE;
}

void rounds__end(struct rounds *rounds, uint64_t changes, uint64_t cost_ns)
{
	bool has_changed = take(rounds->changes, changes) != changes;
	bool is_first = !take(rounds->has_had_one, true);

	rounds->period_ns = has_changed ? 0 : MIN(2 * rounds->period_ns, MAX_PERIOD_NS);
	rounds->period_ns = MAX(rounds->period_ns, MIN_PERIOD_NS);
	rounds->rested_ns = now_ns() + rest_after_walk_ns(cost_ns, is_first);
	rounds->due_ns = MAX(rounds->began_ns + rounds->period_ns, rounds->rested_ns);
}
