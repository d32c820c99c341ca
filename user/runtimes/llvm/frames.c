// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/llvm/frames.h"

#include <inttypes.h>

#include "runtimes/known.h"

/* Past these, functions end only when their memory is unmapped or used again. */
#define MAX_FRAMES 500000
#define MAX_FUNCTIONS 4000000
#define PLACEHOLDER_PREFIX "[jit function "

struct frame *frames__find(const struct frames *frames, uint64_t address)
{
	struct frame *frame;

	HASH_FIND(hh, frames->all, &address, sizeof(address), frame);
	return frame;
}

static void forget(struct frames *frames, struct frame *frame)
{
	if (!frame)
		return;
	HASH_DEL(frames->all, frame);
	frames->nr_functions -= frame->functions.count;
	vec_free(&frame->functions);
	free(frame);
}

struct frame *frames__add(struct frames *frames, uint64_t address, uint64_t time_ns)
{
	struct frame *frame;

	forget(frames, frames__find(frames, address));
	if (HASH_COUNT(frames->all) == MAX_FRAMES)
		return NULL;
	frame = xcalloc(1, sizeof(*frame));
	frame->address = address;
	frame->time_ns = time_ns;
	HASH_ADD(hh, frames->all, address, sizeof(address), frame);
	return frame;
}

void frames__remove(struct jit *jit, struct frames *frames, uint64_t address)
{
	struct frame *frame = frames__find(frames, address);

	if (!frame)
		return;
	vec_for_each(function, &frame->functions)
		jit_unload(jit, function->address, function->size);
	forget(frames, frame);
}

static void remember(struct frames *frames, struct frame *frame, struct jit_symbol function)
{
	if (!frame || frames->nr_functions == MAX_FUNCTIONS)
		return;
	*vec_add(&frame->functions) = function;
	frames->nr_functions++;
}

void frames__copy(struct frames *to, const struct frames *from)
{
	for (const struct frame *frame = from->all; frame; frame = frame->hh.next) {
		struct frame *copy = frames__add(to, frame->address, 0);

		vec_for_each(function, &frame->functions)
			remember(to, copy, *function);
	}
}

void frames__free(struct frames *frames)
{
	while (frames->all)
		forget(frames, frames->all);
	vec_free(&frames->roots);
}

bool function__is_named(struct jit *jit, uint64_t start, uint64_t size)
{
	const char *name = function__known_name(jit, start, size);

	return name && !starts_with(name, PLACEHOLDER_PREFIX);
}

void frames__load(struct jit *jit, struct frames *frames, struct frame *frame,
		  const struct jit_code *given)
{
	char placeholder[sizeof(PLACEHOLDER_PREFIX "0x]") + 16];
	struct jit_code code = *given;

	remember(frames, frame, (struct jit_symbol){ code.start, code.size });
	if (function__is_named(jit, code.start, code.size))
		return;
	if (!code.name) {
		const char *other = jit_lookup(jit, code.start, NULL);

		/* Another runtime may draw its functions' bounds differently. */
		if (other && !starts_with(other, PLACEHOLDER_PREFIX))
			return;
		snprintf(placeholder, sizeof(placeholder), PLACEHOLDER_PREFIX "%#" PRIx64 "]",
			 code.start);
		code.name = placeholder;
		code.flags |= JIT_CODE_UNNAMED;
	}
	jit_load(jit, &code);
}
