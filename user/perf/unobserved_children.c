// SPDX-License-Identifier: BSD-2-Clause
#include "perf/unobserved_children.h"

/* The life that a process was in. One that had ended by its fork is that of an earlier process. */
static const struct past_life *find_life(struct resolver *resolver, pid_t pid, uint64_t forked_ns,
					 uint64_t time_ns)
{
	const struct known_life *known = resolver__find(resolver, pid, time_ns);

	if (!known || known->life->to_ns <= forked_ns)
		return NULL;
	return known->life->outlived || time_ns < known->life->to_ns ? known->life : NULL;
}

/* The parent may be unobserved itself. */
static bool find_ancestor(struct resolver *resolver, const struct tasks *tasks,
			  const struct timebase *timebase, const struct task_change *fork,
			  struct past_life *child)
{
	for (size_t i = 0; fork && !child->ancestor && i < MAX_GENERATIONS; i++) {
		const struct task_change *earlier = tasks__fork(tasks, fork->parent, fork->time_ns);
		uint64_t forked_ns = earlier ? timebase__to_ours(timebase, earlier->time_ns) : 0;

		child->inherited_ns = timebase__to_ours(timebase, fork->time_ns);
		child->ancestor =
			find_life(resolver, (pid_t)fork->parent, forked_ns, child->inherited_ns);
		fork = earlier;
	}
	return child->ancestor;
}

void unobserved_children__add(struct history *history, struct resolver *resolver,
			      const struct tasks *tasks, const struct timebase *timebase)
{
	vec_for_each(fork, &tasks->processes) {
		struct past_life child = { .pid = (pid_t)fork->id, .unobserved = true };
		uint64_t end_ns;

		if (fork->type != TASK_FORK)
			continue;
		/* A life of its own that begins any later takes over from this one. */
		child.from_ns = timebase__to_ours(timebase, fork->time_ns) + 1;
		if (find_life(resolver, child.pid, child.from_ns, child.from_ns) ||
		    !find_ancestor(resolver, tasks, timebase, fork, &child))
			continue;
		end_ns = tasks__end_of_fork(tasks, fork);
		child.to_ns = end_ns == NEVER ? NEVER : timebase__to_ours(timebase, end_ns);
		child.segment = child.ancestor->segment;
		history__add_life(history, &child);
	}
	resolver__init(resolver, history, timebase->boot_id);
}
