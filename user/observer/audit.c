// SPDX-License-Identifier: BSD-2-Clause
#include "observer/audit.h"

#include "target/target.h"

/* After this long without a hit, no event is on its way for code that exists. */
#define QUIET_NS (100 * NS_PER_MS)
#define REST_PER_WALK_TIME 20
#define MAX_IDLE_WAIT_NS (16 * NS_PER_SEC)
#define MAX_PERIOD_NS (3600 * NS_PER_SEC)
/* Once may be a function that the collector was moving during an earlier walk. */
#define MAX_STRIKES 2

static uint64_t shortest_period(const struct audit *audit)
{
	return MAX(2 * QUIET_NS, audit->walk_cost_ns * REST_PER_WALK_TIME);
}

void audit__note_memory(struct audit *audit, uint64_t time_ns)
{
	if (audit->saw_new_memory || time_ns - MIN(time_ns, audit->last_hit_ns) < QUIET_NS)
		return;
	audit->saw_new_memory = true;
	audit->due_ns = MIN(audit->due_ns, time_ns + shortest_period(audit));
}

bool audit__wants_walk(struct audit *audit, pid_t pid, uint64_t now)
{
	uint64_t cpu_ns, waited_ns = now - audit->checked_ns;
	bool is_busy, had_hit = audit->last_hit_ns > audit->checked_ns;

	if (now < audit->due_ns)
		return false;
	cpu_ns = target__cpu_ns(pid);
	is_busy = cpu_ns - take(audit->checked_cpu_ns, cpu_ns) > waited_ns / 50;
	is_busy |= take(audit->saw_new_memory, false) && !had_hit;
	audit->period_ns = MAX(audit->period_ns, shortest_period(audit));
	if (!take(audit->checked_ns, now) || now - MIN(now, audit->last_hit_ns) < QUIET_NS) {
		audit->due_ns = now + audit->period_ns;
		return false;
	}
	if (!is_busy) {
		/* On whole seconds, so that idle processes share their wake-ups. */
		audit->due_ns = roundup(now + MIN(2 * waited_ns, MAX_IDLE_WAIT_NS), NS_PER_SEC);
		return false;
	}
	audit->period_ns = MIN(2 * audit->period_ns, MAX_PERIOD_NS);
	audit->due_ns = now + audit->period_ns;
	return audit->is_walking = true;
}

/* Runtimes leave stubs to walks, and a walk may give a name to code that was announced without. */
static bool went_unannounced(const struct function *function, const struct table *live)
{
	const struct function *known = table__starting_at(live, function->range.start);

	return !function->kind->unnamed && strcmp(function->kind->tier ?: "", JIT_TIER_STUB) != 0 &&
	       !(known && known->range.end == function->range.end && known->kind->unnamed);
}

bool audit__judge(struct audit *audit, const char *runtime, const struct table *found,
		  const struct table *live)
{
	if (!take(audit->is_walking, false))
		return false;
	table__for_each(function, found) {
		if (function->kind->runtime != runtime || !went_unannounced(function, live))
			continue;
		audit->period_ns = shortest_period(audit);
		audit->due_ns = audit->checked_ns + audit->period_ns;
		return ++audit->strikes == MAX_STRIKES;
	}
	return false;
}

bool audit__has_failed(const struct audit *audit)
{
	return audit->strikes >= MAX_STRIKES;
}
