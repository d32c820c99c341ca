// SPDX-License-Identifier: BSD-2-Clause
#include "perf/missing_texts.h"

/* The kernel's record of the same call comes first, by less than two clocks can be matched to. */
#define MARGIN_NS 20000

/* A recording may be far longer than the perf.data, and have earlier processes of the same PID. */
static bool may_be_sampled(const struct past_life *life, uint64_t first_sample_ns,
			   const struct timebase *timebase)
{
	return life->to_ns == NEVER || timebase__to_theirs(timebase, life->to_ns) > first_sample_ns;
}

void missing_texts__add(const struct resolver *resolver, struct tasks *tasks,
			const struct timebase *timebase, uint64_t first_sample_ns,
			perf_mappings_t *added)
{
	vec_for_each(known, &resolver->lives) {
		const struct past_life *life = known->life;

		vec_for_each(text, &life->texts) {
			struct perf_mapping mapping = {
				.pid = life->pid,
				.start = text->start,
				.size = text->end - text->start,
				.offset = text->offset,
				.time_ns = timebase__to_theirs(timebase, text->time_ns + MARGIN_NS),
				.path = text->path,
				.build_id = text->id.size ? text->id.bytes : NULL,
				.build_id_size = text->id.size,
				.inode = text->id.size ? 0 : text->inode,
			};

			if (may_be_sampled(life, first_sample_ns, timebase) &&
			    !tasks__mapping(tasks, mapping.pid, mapping.time_ns, mapping.start))
				*vec_add(added) = mapping;
		}
	}
	vec_for_each(each, added) {
		struct mapping mapping = mapping__from_perf(each);

		tasks__add_mapping(tasks, &mapping);
	}
	if (added->count)
		tasks__sort(tasks);
}
