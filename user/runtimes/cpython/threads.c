// SPDX-License-Identifier: BSD-2-Clause
/*
 * The way from a thread to its frames. CPython keeps each thread's state under a pthread key, also
 * while the thread has let go of the GIL, and glibc keeps the values of the first keys in the
 * thread's descriptor. Which key it is shows by where a thread has its own state.
 */
#include "runtimes/cpython/cpython.h"

#define MAX_THREADS 64
#define THREAD_NEXT 8
#define KEYS_IN_DESCRIPTOR 32

/* glibc's pthread_key_data. The sequence number of a key that is in use is odd. */
struct key_data {
	uint64_t sequence;
	uint64_t value;
};

/* The offset from the thread pointer at which the thread has its state, or 0. */
static int32_t find_slot(struct jit *jit, const struct python_offsets *offsets, uint64_t thread)
{
	const struct cpython_machine *machine = for_arch(cpython_machine);
	uint64_t descriptor = python__pointer(jit, thread + offsets->thread_id), pointer;
	uint64_t first = descriptor + machine->keys_in_descriptor;
	struct key_data keys[KEYS_IN_DESCRIPTOR];

	if (jit_read(jit, first, keys, sizeof(keys)))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (keys[i].value == thread && keys[i].sequence % 2 &&
		    (pointer = machine->find_thread_pointer(jit, descriptor)))
			return (int32_t)(first + i * sizeof(*keys) +
					 offsetof(struct key_data, value) - pointer);
	}
	return 0;
}

static int follow(struct jit *jit, const struct python_offsets *offsets, int32_t slot)
{
	struct jit_frame_list list = {
		.base = JIT_LIST_THREAD_POINTER,
		.nr_loads = offsets->has_cframes ? 3 : 2,
		.loads = { slot, offsets->thread_frame, offsets->cframe_frame },
		.size = offsets->frame_mark + 1,
		.next_at = offsets->frame_previous,
		.pointer_at = offsets->frame_code,
	};

	python_codes__ask_for_identity(offsets, &list);
	return jit_follow_list(jit, &list);
}

int cpython__follow_threads(struct jit *jit)
{
	const struct cpython *python = jit->state;
	const struct python_offsets *offsets = &python->version.offsets;
	uint64_t interpreter =
		python__pointer(jit, python->version.runtime + offsets->runtime_interpreters);
	uint64_t thread =
		interpreter ? python__pointer(jit, interpreter + offsets->interpreter_threads) : 0;

	if (!thread)
		return -EAGAIN;
	for (size_t i = 0; thread && i < MAX_THREADS; i++) {
		int32_t slot = find_slot(jit, offsets, thread);

		if (slot)
			return follow(jit, offsets, slot);
		thread = python__pointer(jit, thread + THREAD_NEXT);
	}
	return -ENOTSUP;
}
