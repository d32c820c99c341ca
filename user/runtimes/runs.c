// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/runs.h"

/* It takes all the calls that are left. Without a loop in sight, other code has to stand in. */
static size_t find_last_loop(struct jit *jit, const struct jit_sample *sample,
			     frame_role_fn role_of)
{
	size_t last[ROLE_HELPER + 1] = {};

	for (size_t i = 0; i < sample->nr_frames; i++)
		last[role_of(jit, &sample->frames[i])] = i + 1;
	return (last[ROLE_LOOP] ?: last[ROLE_ENGINE] ?: last[ROLE_HELPER]) - 1;
}

/* Only the innermost call with bytecode is known to be compiled. */
static const char *tier_of(const struct jit_sample *sample, size_t nr_inner_frames)
{
	for (size_t i = 0; i <= nr_inner_frames; i++) {
		if (sample->frames[i].runtime && strcmp(sample->frames[i].tier, JIT_TIER_STUB) != 0)
			return sample->frames[i].tier;
	}
	return JIT_TIER_INTERPRETER;
}

void run_calls__place(const run_calls_t *calls, struct jit *jit, const struct jit_sample *sample,
		      frame_role_fn role_of)
{
	size_t last = find_last_loop(jit, sample, role_of), next = 0;
	__cleanup_vec VEC(struct jit_source_frame) run = {};
	bool is_leading = true, is_innermost = true;

	for (size_t i = 0; calls->count && last != SIZE_MAX && i <= last; i++) {
		enum frame_role role = i == last ? ROLE_LOOP : role_of(jit, &sample->frames[i]);

		is_leading &= role == ROLE_HELPER;
		for (run.count = 0; role == ROLE_LOOP && next < calls->count;) {
			const struct run_call *call = &calls->items[next++];
			const char *tier = !call->is_native && take(is_innermost, false)
						   ? tier_of(sample, i)
						   : JIT_TIER_INTERPRETER;

			*vec_add(&run) = (struct jit_source_frame){ call->name, call->file,
								    call->line, tier };
			if ((call->ends_run && i != last) || sample->nr_frames == 1)
				break;
		}
		if (role == ROLE_LOOP || role == ROLE_ENGINE || is_leading)
			jit_replace_frame(jit, i, run.items, run.count);
	}
}

void run_calls__free(run_calls_t *calls)
{
	vec_for_each(call, calls) {
		free(call->name);
		free(call->file);
	}
	vec_free(calls);
}
