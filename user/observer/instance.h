/* SPDX-License-Identifier: BSD-2-Clause */
/* A runtime in a process. */
#ifndef JITSNOOP_INSTANCE_H
#define JITSNOOP_INSTANCE_H

#include "observer/audit.h"
#include "observer/process.h"

/* Most children exec at once, and are not worth a walk. */
#define CHILD_WALK_DELAY_NS (20 * NS_PER_MS)

struct instance {
	struct jit jit;
	const struct jit_runtime *runtime;
	struct process *process;
	bool listed; /* it is there in its own right, or has found code */
	bool failed;
	bool only_reads_frames; /* the process has no JIT code yet, so it is not walked */
	bool follows_list; /* the process's list of frames is this one's */
	char *description;
	VEC(const char *) warned;

	/* For the callback that is running. */
	uint64_t time_ns; /* of its event, or its start */
	const struct jit_hit *hit; /* the one being decoded, or NULL */
	struct frame_reading *reading; /* of the sample being shown, or NULL */
	bool is_walking;
	uint64_t found_from_ns; /* what the walk finds is valid from then */
	uint64_t reads;
	int walk_error; /* why the walk's reads fail */

	uint64_t tick_at_ns;
	uint64_t walk_at_ns;
	uint64_t rested_ns; /* no walk starts earlier */
	uint64_t first_walk_from_ns; /* what the next walk finds is valid from then, unless 0 */
	uint64_t walked_cpu_ns; /* the process's, at the last walk */
	struct audit audit;
	unsigned int walk_retries;
	bool walks_partly; /* its later walks have been seen to pass over what it knows */
};

static inline struct instance *instance_of(struct jit *jit)
{
	return container_of(jit, struct instance, jit);
}

/* NULL if the process has no such runtime. instance__find() also passes over one that failed. */
struct instance *instance__find_any(const struct process *process,
				    const struct jit_runtime *runtime);
struct instance *instance__find(const struct process *process, const struct jit_runtime *runtime);
/* What to pass to a callback that is called for something that happened at that time. */
struct jit *instance__at(struct instance *instance, uint64_t time_ns);
/* Does the runtime have probes that could not be attached? */
bool instance__lacks_probes(const struct instance *instance);
bool instance__can_walk(const struct instance *instance);
void instance__request_walk(struct instance *instance);

#endif
