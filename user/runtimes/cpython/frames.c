// SPDX-License-Identifier: BSD-2-Clause
/*
 * Merges a thread's Python frames with its machine frames. Calls from Python to Python stay in the
 * evaluation loop, so one machine frame of the loop stands for a run of them. Each run has an
 * anchor, a structure among the loop's locals, whose address tells which machine frame that is.
 */
#include "runtimes/cpython/cpython.h"

/* `owner` from this on: the frame is the anchor, and no call. */
#define OWNED_BY_LOOP 3

struct merge {
	struct jit *jit;
	struct cpython *python;
	const struct jit_sample *sample;
	size_t next_node;
	size_t next_frame;
	uint64_t cframe; /* that of the next run */
};

/* The calls of one entry into the loop. */
struct run {
	const struct jit_node *nodes;
	size_t count;
	uint64_t anchor; /* 0 if the list ends before it */
	bool is_cut;
};

/* The symbol is only a help: it lacks the loop's cold parts in a stripped binary. */
static bool has_loops_name(const struct jit_machine_frame *frame)
{
	return starts_with(frame->name, EVALUATION_LOOP);
}

static bool is_executor(const struct jit_machine_frame *frame)
{
	return frame->runtime && !strcmp(frame->runtime, RUNTIME_NAME) &&
	       (!strcmp(frame->tier, TIER_EXECUTOR) || !strcmp(frame->tier, JIT_TIER_STUB));
}

/* For a caller of the loop. Those of -X perf_jit have only a label yet, so the size must tell. */
static bool is_trampoline(const struct jit_machine_frame *frame)
{
	if (starts_with(frame->name, "[jit "))
		return frame->end - frame->sp == TRAMPOLINE_FRAME_BYTES;
	return starts_with(frame->name, NAME_PREFIX) && !is_executor(frame);
}

/* A _PyCFrame is linked in before it is filled in, and the one before it lies further up. */
static bool take_cframe(struct merge *merge, struct run *run)
{
	uint64_t frame_and_previous[2];

	run->anchor = take(merge->cframe, 0);
	if (jit_read_stack(merge->jit, run->anchor + merge->python->version.offsets.cframe_frame,
			   frame_and_previous, sizeof(frame_and_previous)))
		return false;
	merge->cframe = frame_and_previous[1];
	return frame_and_previous[0] == run->nodes[0].address;
}

static bool next_run(struct merge *merge, struct run *run)
{
	const struct python_offsets *offsets = &merge->python->version.offsets;
	const struct jit_sample *sample = merge->sample;

	if (merge->next_node == sample->nr_nodes)
		return false;
	*run = (struct run){ &sample->nodes[merge->next_node], .is_cut = true };
	while (run->is_cut && merge->next_node < sample->nr_nodes) {
		const struct jit_node *node = &sample->nodes[merge->next_node++];
		uint8_t mark = node->bytes[offsets->frame_mark];

		run->is_cut = offsets->has_entry_frames ? mark < OWNED_BY_LOOP : !mark;
		if (offsets->has_entry_frames && !run->is_cut)
			run->anchor = node->address;
		else
			run->count++;
	}
	return !offsets->has_cframes || take_cframe(merge, run);
}

static bool is_loop_of(const struct jit_machine_frame *frame, const struct run *run)
{
	if (!run->anchor || !frame->end)
		return has_loops_name(frame) && (!run->anchor || run->anchor >= frame->sp);
	return run->anchor >= frame->sp && run->anchor < frame->end && !frame->runtime;
}

/* The index of the run's machine frame. If the stack lacks it, that of the first frame beyond. */
static size_t find_loop(const struct merge *merge, const struct run *run)
{
	const struct jit_sample *sample = merge->sample;
	size_t index = merge->next_frame;

	while (index < sample->nr_frames && !is_loop_of(&sample->frames[index], run) &&
	       (!run->anchor || sample->frames[index].sp <= run->anchor))
		index++;
	return index;
}

/* A profile without stacks wants only the innermost. A nameless call stands for a lost rest. */
static void describe_calls(const struct merge *merge, const struct run *run)
{
	struct cpython *python = merge->python;
	struct jit_source_frame call;

	python->calls.count = 0;
	for (size_t i = 0; i < run->count; i++) {
		if (python_codes__describe(python->codes, merge->jit, &python->version.offsets,
					   &run->nodes[i], &call))
			*vec_add(&python->calls) = call;
		if (python->calls.count && merge->sample->nr_frames == 1)
			return;
	}
	if (run->is_cut)
		vec_add(&python->calls)->tier = JIT_TIER_INTERPRETER;
}

/*
 * Code of the interpreter's that has no symbol, which is most of a stripped Python: one label for
 * all of it would come first in every profile. In a tail-calling build, the loop's handlers too.
 */
static bool is_helper(const struct merge *merge, const struct jit_machine_frame *frame)
{
	const struct jit_symbol *text = &merge->python->version.text;

	return frame->address - text->address < text->size &&
	       (frame->name[0] == '[' || starts_with(frame->name, "_TAIL_CALL_"));
}

static bool begins_with_helpers(const struct merge *merge, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!is_helper(merge, &merge->sample->frames[i]))
			return false;
	}
	return count;
}

/*
 * An executor is called by the loop, and runs its innermost call, which need not be the function
 * that the trace starts in. A trampoline calls the loop, and names its outermost call once more.
 */
static bool place(struct merge *merge, const struct run *run)
{
	const struct jit_machine_frame *frames = merge->sample->frames;
	size_t loop = find_loop(merge, run), nr_frames = merge->sample->nr_frames, count;
	bool has_executor = loop > merge->next_frame && is_executor(&frames[loop - 1]);
	bool has_loop = loop < nr_frames && is_loop_of(&frames[loop], run);
	size_t inner = loop - has_executor;
	bool has_helpers = !merge->next_frame && begins_with_helpers(merge, inner);
	struct jit_source_frame *calls;

	merge->next_frame = loop + has_loop;
	if (!has_loop && !has_executor && !(has_helpers && nr_frames == 1))
		return false;
	describe_calls(merge, run);
	calls = merge->python->calls.items;
	count = merge->python->calls.count;
	if (!count)
		return true;
	/* The helpers' time goes to the Python function, which may have no other place. */
	for (size_t i = 0; has_helpers && i < inner; i++)
		jit_replace_frame(merge->jit, i, calls, nr_frames == 1);
	if (has_executor) {
		calls->tier = TIER_EXECUTOR;
		jit_replace_frame(merge->jit, inner, calls, 1);
	}
	if (has_loop)
		jit_replace_frame(merge->jit, loop, calls + has_executor, count - has_executor);
	if (has_loop && loop + 1 < nr_frames && is_trampoline(&frames[loop + 1]))
		jit_replace_frame(merge->jit, loop + 1, NULL, 0);
	return true;
}

bool cpython__merge_frames(struct jit *jit, const struct jit_sample *sample)
{
	struct merge merge = { jit, jit->state, sample, .cframe = sample->loaded[1] };
	bool has_merged = false;
	struct run run;

	python_codes__lock(merge.python->codes);
	while (merge.next_frame < sample->nr_frames && next_run(&merge, &run))
		has_merged |= place(&merge, &run);
	python_codes__unlock(merge.python->codes);
	return has_merged;
}

bool cpython__runs_python(const struct jit_sample *sample)
{
	for (size_t i = 0; i < sample->nr_frames; i++) {
		if (has_loops_name(&sample->frames[i]))
			return true;
	}
	return false;
}
