// SPDX-License-Identifier: BSD-2-Clause
#include "perf/samples.h"

static bool is_context_mark(uint64_t entry)
{
	return entry >= PERF_CONTEXT_MAX;
}

/* The length of the part of the chain that comes before the user's mark. */
static size_t count_before_user(const struct perf_sample *parsed)
{
	size_t count = 0;

	while (count < parsed->callchain_length && parsed->callchain[count] != PERF_CONTEXT_USER)
		count++;
	return count;
}

static void take_dump(struct sample *sample, const struct perf_sample *parsed)
{
	sample->user = parsed->nr_registers ? USER_COPY : USER_NONE;
	sample->is_cut = parsed->stack_words && parsed->stack_words == parsed->stack_room;
	sample->registers.interrupted = true;
	for (size_t i = 0; i < arch->nr_registers; i++)
		sample->registers.values[i] =
			perf_sample__register(parsed, arch->perf_registers[i]);
	sample->stack_copy = (struct stack_copy){ sample->registers.values[arch->sp], parsed->stack,
						  parsed->is_64_bit ? parsed->stack_words * 8 : 0 };
}

static void take_chain(struct sample *sample, const struct perf_sample *parsed, size_t mark)
{
	size_t limit = parsed->attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH;

	sample->user = mark < parsed->callchain_length ? USER_CHAIN : USER_NONE;
	if (sample->user == USER_CHAIN)
		sample->user_chain = (struct call_chain){ parsed->callchain + mark + 1,
							  parsed->callchain_length - mark - 1 };
	sample->is_cut = sample->kernel_chain.count + sample->user_chain.count == limit;
	if (!perf_attr__is_own(parsed->attr))
		return;
	sample->user = USER_UNWOUND;
	sample->end = (parsed->misc >> PERF_MISC_END_SHIFT & PERF_MISC_END_MASK) % NR_STACK_ENDS;
}

void sample__from_perf(struct sample *sample, const struct perf_sample *parsed,
		       chain_t *kernel_chain)
{
	size_t mark = count_before_user(parsed);

	kernel_chain->count = 0;
	for (size_t i = 0; i < mark; i++) {
		if (!is_context_mark(parsed->callchain[i]))
			*vec_add(kernel_chain) = parsed->callchain[i];
	}
	*sample = (struct sample){
		.context = { parsed->pid, .task_ns = parsed->time_ns },
		.tid = parsed->tid,
		.weight = parsed->period,
		.address = parsed->ip,
		.kernel_chain = { kernel_chain->items, kernel_chain->count },
	};
	/* A tick counts as one, so that folded stacks stay in samples. */
	if (perf_attr__is_own(parsed->attr))
		sample->weight /= MAX(parsed->attr->sample_period, 1);
	if (perf_attr__has_dumps(parsed->attr))
		take_dump(sample, parsed);
	else if (parsed->callchain_length && !parsed->attr->exclude_callchain_user)
		take_chain(sample, parsed, mark);
}

static bool needs_image(const struct frame *frame)
{
	return frame->is_source || source_image__holds(frame->address);
}

bool stack__has_source_frames(const struct stack *stack)
{
	vec_for_each(frame, &stack->frames) {
		if (needs_image(frame))
			return true;
	}
	return false;
}

/* The kernel's part keeps its own marks, which may tell of a guest or a hypervisor. */
void chain__from_stack(chain_t *chain, const struct perf_sample *parsed, const struct stack *stack,
		       struct source_image *image)
{
	const uint64_t *given = parsed->callchain;
	size_t mark = count_before_user(parsed);

	chain->count = 0;
	for (size_t i = 0; i < mark; i++)
		*vec_add(chain) = given[i] - (i && !is_context_mark(given[i]) &&
					      !is_context_mark(given[i - 1]));
	if (parsed->nr_registers || mark < parsed->callchain_length)
		*vec_add(chain) = PERF_CONTEXT_USER;
	for (size_t i = stack->user_from; i < stack->frames.count; i++) {
		const struct frame *frame = &stack->frames.items[i];

		*vec_add(chain) =
			needs_image(frame) ? source_image__add(image, frame) : frame->address;
	}
}
