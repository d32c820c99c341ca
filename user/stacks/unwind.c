// SPDX-License-Identifier: BSD-2-Clause
#include "stacks/unwind.h"

#include <asm/perf_regs.h>
#include <fnmatch.h>

/* Past this, a frame pointer that leaves the dump is more likely no frame pointer at all. */
#define MAX_FRAME_BYTES (1U << 20)

struct walk {
	struct spots *spots;
	const struct viewpoint *view;
	struct cfi_stack dump;
	bool dump_is_full;
	struct stack *stack;
};

/* Ways to leave a frame without a rule. */
enum shape {
	SHAPE_NO_FRAME, /* the return address is on top */
	SHAPE_RBP_PUSHED, /* it is second */
	SHAPE_FRAME_POINTER,
	NR_SHAPES
};

static int step_by_shape(const struct walk *walk, enum shape shape, struct cfi_frame *frame)
{
	uint64_t *registers = frame->registers, at = registers[CFI_RSP];
	int err = 0;

	if (shape == SHAPE_FRAME_POINTER) {
		if (registers[CFI_RBP] - at > MAX_FRAME_BYTES || registers[CFI_RBP] % 8)
			return -EFAULT;
		at = registers[CFI_RBP];
	}
	if (shape != SHAPE_NO_FRAME) {
		err = cfi_stack__read(&walk->dump, at, &registers[CFI_RBP]);
		at += 8;
	}
	registers[CFI_RSP] = at + 8;
	frame->interrupted = false;
	return err ?: cfi_stack__read(&walk->dump, at, &registers[CFI_RIP]);
}

/* A binary that is missing gets the benefit of the doubt: the walk ends there anyway. */
static bool follows_call(const struct walk *walk, const struct cfi_frame *frame)
{
	const struct spot *spot =
		spots__find(walk->spots, walk->view, frame->registers[CFI_RIP] - 1);

	return spot->ends_call || spot->type == SPOT_MISSING;
}

/*
 * Code with no rule is taken to keep a frame pointer. But if it was interrupted it may have no
 * frame just then, and rbp would skip its caller. A return address on top shows that, unless the
 * top is a local that has not been written yet and still holds one from an earlier call.
 */
static enum shape guess_shape(const struct walk *walk, const struct cfi_frame *frame,
			      uint32_t locals_bytes)
{
	uint64_t rbp = frame->registers[CFI_RBP];
	struct cfi_frame bare = *frame, pushed = *frame;

	if (!frame->interrupted ||
	    (locals_bytes && rbp - frame->registers[CFI_RSP] == locals_bytes))
		return SHAPE_FRAME_POINTER;
	if (!step_by_shape(walk, SHAPE_NO_FRAME, &bare) && follows_call(walk, &bare))
		return SHAPE_NO_FRAME;
	if (!step_by_shape(walk, SHAPE_RBP_PUSHED, &pushed) && pushed.registers[CFI_RBP] == rbp &&
	    follows_call(walk, &pushed))
		return SHAPE_RBP_PUSHED;
	return SHAPE_FRAME_POINTER;
}

/* Frame pointers end in the C library's start of a thread, which seldom has a symbol. */
static bool starts_threads(const struct spot *spot)
{
	static const char *const patterns[] = { "libc.so*", "libc-*.so", "libpthread*", "ld-*" };

	for (size_t i = 0; spot->path && i < ARRAY_SIZE(patterns); i++) {
		if (!fnmatch(patterns[i], basename(spot->path), 0))
			return true;
	}
	return starts_with(spot->name, "__libc_start") || !strcmp(spot->name, "start_thread") ||
	       !strcmp(spot->name, "_start");
}

static enum stack_end blame(const struct spot *spot)
{
	switch (spot->type) {
	case SPOT_JIT:
		return STACK_NO_JIT_RULE;
	case SPOT_NATIVE:
		return STACK_NO_NATIVE_RULE;
	case SPOT_MISSING:
		return STACK_NO_BINARY;
	default:
		return STACK_UNKNOWN_CODE;
	}
}

/* Adds the frame and its callers. An address that is in no code is added only as the first. */
static enum stack_end walk_from(const struct walk *walk, struct cfi_frame frame, bool is_first)
{
	enum stack_end cause = STACK_UNKNOWN_CODE;

	for (; walk->stack->chain.count < MAX_STACK_FRAMES; is_first = false) {
		uint64_t address = frame.registers[CFI_RIP] - !frame.interrupted;
		const struct spot *spot = spots__find(walk->spots, walk->view, address);
		uint64_t rsp = frame.registers[CFI_RSP];
		int result;

		if (!is_first && (spot->type == SPOT_UNKNOWN || spot->type == SPOT_KERNEL))
			return cause;
		*vec_add(&walk->stack->chain) = address;
		cause = blame(spot);
		/* Most native code has no frame pointer, and rbp would skip callers unnoticed. */
		if (spot->type == SPOT_MISSING)
			return cause;
		/* The dynamic loader's entry has no rule to say that it is the root. */
		if (!spot->rule && !frame.registers[CFI_RBP] && starts_threads(spot))
			return STACK_COMPLETE;
		if (spot->rule)
			result = cfi_rule__apply(spot->rule, &walk->dump, &frame);
		else
			result = step_by_shape(walk, guess_shape(walk, &frame, spot->locals_bytes),
					       &frame);
		if (result == CFI_OUTERMOST)
			return STACK_COMPLETE;
		if (result == -ERANGE)
			return walk->dump_is_full ? STACK_DUMP_TOO_SMALL : STACK_DUMP_CUT;
		/* rsp must grow, unless the first frame has its return address in a register. */
		if (result || frame.registers[CFI_RSP] < rsp + !is_first)
			return cause;
	}
	return STACK_TOO_DEEP;
}

/*
 * A rule that a runtime works out from a frame's size is wrong while the frame is being built or
 * taken down, and any rule is wrong just past a uprobe's breakpoint. Another way out of the first
 * frame is believed only if it leads to the root.
 */
static bool retry(const struct walk *walk, const struct cfi_frame *first, size_t at)
{
	struct stack attempt = {};
	struct walk other = *walk;
	bool found = false;

	other.stack = &attempt;
	for (enum shape shape = 0; !found && shape < SHAPE_FRAME_POINTER; shape++) {
		struct cfi_frame frame = *first;

		attempt.chain.count = 0;
		found = !step_by_shape(walk, shape, &frame) &&
			walk_from(&other, frame, false) == STACK_COMPLETE;
	}
	if (found) {
		walk->stack->chain.count = at + 1;
		vec_for_each(address, &attempt.chain)
			*vec_add(&walk->stack->chain) = *address;
	}
	vec_free(&attempt.chain);
	return found;
}

static struct cfi_frame first_frame(const struct perf_sample *sample)
{
	static const uint8_t by_dwarf_number[CFI_REGISTERS] = {
		PERF_REG_X86_AX,  PERF_REG_X86_DX,  PERF_REG_X86_CX,  PERF_REG_X86_BX,
		PERF_REG_X86_SI,  PERF_REG_X86_DI,  PERF_REG_X86_BP,  PERF_REG_X86_SP,
		PERF_REG_X86_R8,  PERF_REG_X86_R9,  PERF_REG_X86_R10, PERF_REG_X86_R11,
		PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14, PERF_REG_X86_R15,
		PERF_REG_X86_IP,
	};
	struct cfi_frame frame = { .interrupted = true };

	for (size_t i = 0; i < CFI_REGISTERS; i++)
		frame.registers[i] = perf_sample__register(sample, by_dwarf_number[i]);
	return frame;
}

static enum stack_end unwind_dump(struct walk *walk, const struct perf_sample *sample)
{
	struct cfi_frame frame = first_frame(sample);
	enum stack_end end;
	size_t at;

	/* A kernel thread has no user stack. */
	if (!sample->nr_registers)
		return STACK_COMPLETE;
	*vec_add(&walk->stack->chain) = PERF_CONTEXT_USER;
	at = walk->stack->chain.count;
	walk->dump = (struct cfi_stack){ frame.registers[CFI_RSP], sample->stack,
					 sample->is_64_bit ? sample->stack_words * 8 : 0 };
	walk->dump_is_full = sample->stack_words && sample->stack_words == sample->stack_room;
	end = walk_from(walk, frame, true);
	if (end != STACK_COMPLETE && end != STACK_NO_BINARY && walk->stack->chain.count > at &&
	    retry(walk, &frame, at))
		return STACK_COMPLETE;
	return end;
}

/* The kernel follows rbp wherever it leads, so a chain may end in words that are not code. */
static enum stack_end judge_chain(struct walk *walk, const struct perf_sample *sample, size_t user)
{
	size_t *count = &walk->stack->chain.count, frames = 0;
	const uint64_t *chain = walk->stack->chain.items;

	for (size_t i = 0; i < *count; i++)
		frames += !is_context_mark(chain[i]);
	if (frames == (size_t)(sample->attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH))
		return STACK_TOO_DEEP;
	for (size_t i = user + 2; i < *count; i++) {
		enum spot_type type = spots__find(walk->spots, walk->view, chain[i])->type;

		if (type == SPOT_UNKNOWN || type == SPOT_KERNEL)
			*count = i;
	}
	if (user >= *count)
		return STACK_COMPLETE;
	if (*count <= user + 2 ||
	    !starts_threads(spots__find(walk->spots, walk->view, chain[*count - 1])))
		return STACK_NO_FRAME_POINTER;
	return STACK_COMPLETE;
}

void stack__unwind(struct stack *stack, struct spots *spots, const struct viewpoint *view,
		   const struct perf_sample *sample)
{
	struct walk walk = { spots, view, .stack = stack };
	bool has_dump = perf_attr__has_dumps(sample->attr);
	size_t user = SIZE_MAX - 2;

	stack->chain.count = 0;
	for (size_t i = 0; i < sample->callchain_length; i++) {
		uint64_t entry = sample->callchain[i];
		bool is_caller =
			i && !is_context_mark(entry) && !is_context_mark(sample->callchain[i - 1]);

		if (entry == PERF_CONTEXT_USER && has_dump)
			break;
		user = entry == PERF_CONTEXT_USER ? i : user;
		*vec_add(&stack->chain) = entry - is_caller;
	}
	if (has_dump)
		stack->end = unwind_dump(&walk, sample);
	else if (sample->callchain_length && !sample->attr->exclude_callchain_user)
		stack->end = judge_chain(&walk, sample, user);
	else
		stack->end = STACK_NOT_RECORDED;
	if (!stack->chain.count)
		*vec_add(&stack->chain) = sample->ip;
}
