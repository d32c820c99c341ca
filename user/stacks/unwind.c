// SPDX-License-Identifier: BSD-2-Clause
#include "stacks/unwind.h"

/* How far above SP a return address is looked for, where no rule leads to it. */
#define MAX_SCANNED_BYTES 4096

struct unwinder {
	struct code_map *map;
	const struct sample *sample;
	struct stack *stack;
};

static const struct code_info *find(const struct unwinder *unwinder, uint64_t address)
{
	return unwinder->map->find(unwinder->map, &unwinder->sample->context, address);
}

static void add_frames(struct stack *stack, const struct code_info *info, uint64_t address)
{
	for (size_t i = 0; i < info->nr_frames; i++) {
		struct frame *frame = vec_add(&stack->frames);

		*frame = info->frames[i];
		frame->address = address;
	}
}

static void add_machine_frame(struct stack *stack, const struct code_info *info, uint64_t address,
			      const struct registers *registers)
{
	const struct frame *outermost = &info->frames[info->nr_frames - 1];

	*vec_add(&stack->machine) = (struct jit_machine_frame){
		.address = address,
		.sp = registers->values[arch->sp],
		.fp = registers->values[arch->fp],
		.is_interrupted = registers->interrupted,
		.start = info->start,
		.name = outermost->name,
		.tier = outermost->tier,
		.runtime = outermost->runtime,
	};
	add_frames(stack, info, address);
}

static bool is_user_code(const struct code_info *info)
{
	return info->type != CODE_UNKNOWN && info->type != CODE_KERNEL;
}

static int step(const struct unwinder *unwinder, struct registers *registers,
		enum frame_stage stage)
{
	return arch__step_without_cfi(registers, &unwinder->sample->stack_copy, stage);
}

/* True if the return address follows a call. A missing binary cannot be checked, so it passes. */
static bool follows_call(const struct unwinder *unwinder, const struct registers *caller)
{
	const struct code_info *info = find(unwinder, caller->values[arch->pc] - 1);

	return info->ends_call || info->type == CODE_MISSING;
}

/*
 * The link register is the return address, unless the function has saved that, or has made a call
 * of its own since.
 */
static bool returns_by_link(const struct unwinder *unwinder, const struct registers *registers,
			    const char *function)
{
	struct registers entered = *registers, by_fp = *registers;
	const struct code_info *caller;

	step(unwinder, &entered, STAGE_ENTERED);
	if (!step(unwinder, &by_fp, STAGE_FP_SET) &&
	    by_fp.values[arch->pc] == entered.values[arch->pc])
		return false;
	caller = find(unwinder, entered.values[arch->pc] - 1);
	return caller->ends_call &&
	       strcmp(caller->frames[caller->nr_frames - 1].name, function) != 0;
}

/*
 * Guesses how much of its frame a function without a rule has built. It is taken to keep a frame
 * pointer. But if it was interrupted it may have no frame just then, and FP would skip its caller.
 * A return address on top shows that, unless the top is a local that has not been written yet and
 * still holds one from an earlier call.
 */
static enum frame_stage guess_stage(const struct unwinder *unwinder,
				    const struct registers *registers, const struct code_info *info)
{
	uint32_t locals_bytes = info->locals_bytes;
	uint64_t fp = registers->values[arch->fp];
	struct registers entered = *registers, saved = *registers;

	if (!registers->interrupted ||
	    (locals_bytes && fp - registers->values[arch->sp] == locals_bytes))
		return STAGE_FP_SET;
	if (arch__has_link_register())
		return returns_by_link(unwinder, registers, info->frames[info->nr_frames - 1].name)
			       ? STAGE_ENTERED
			       : STAGE_FP_SET;
	if (!step(unwinder, &entered, STAGE_ENTERED) && follows_call(unwinder, &entered))
		return STAGE_ENTERED;
	if (!step(unwinder, &saved, STAGE_FP_SAVED) && saved.values[arch->fp] == fp &&
	    follows_call(unwinder, &saved))
		return STAGE_FP_SAVED;
	return STAGE_FP_SET;
}

/* The end of a stack that cannot be followed out of this code. */
static enum stack_end blame(const struct code_info *info)
{
	switch (info->type) {
	case CODE_JIT:
		return STACK_NO_JIT_RULE;
	case CODE_NATIVE:
		return STACK_NO_NATIVE_RULE;
	case CODE_MISSING:
		return STACK_NO_BINARY;
	default:
		return STACK_UNKNOWN_CODE;
	}
}

/* What lies between a barrier and the call below it has no fixed size, and no return address. */
static int step_below_barrier(const struct unwinder *unwinder, struct registers *registers)
{
	for (size_t at = 0; at < MAX_SCANNED_BYTES; at += 8) {
		struct registers caller = *registers;
		const struct code_info *info;
		int err;

		caller.values[arch->sp] += at;
		err = step(unwinder, &caller, STAGE_FP_SAVED);
		if (err)
			return err;
		info = find(unwinder, caller.values[arch->pc] - 1);
		if (info->type == CODE_JIT &&
		    (info->ends_call || info->frames->kind == FRAME_INTERPRETED)) {
			*registers = caller;
			return 0;
		}
	}
	return -ENOTSUP;
}

/* Gives the address that stands for a frame, and its code. A runtime may divert a return. */
static const struct code_info *locate(const struct unwinder *unwinder, struct registers *registers,
				      uint64_t *address)
{
	uint64_t *pc = &registers->values[arch->pc];
	const struct code_info *info = find(unwinder, *address = *pc - !registers->interrupted);

	if (registers->interrupted || info->type != CODE_JIT)
		return info;
	if (info->is_diverted)
		stack_copy__read(&unwinder->sample->stack_copy,
				 registers->values[arch->sp] + info->saved_at, pc);
	else if (info->ends_call)
		return info;
	info = find(unwinder, *address = *pc);
	return info->is_barrier ? info : find(unwinder, --*address);
}

/* Adds the frame and its callers. An address that is in no code is added only as the first. */
static enum stack_end unwind_from(const struct unwinder *unwinder, struct registers registers,
				  bool is_first)
{
	const struct sample *sample = unwinder->sample;
	size_t limit = sample->max_frames ?: MAX_STACK_FRAMES;
	enum stack_end cause = STACK_UNKNOWN_CODE;

	for (; unwinder->stack->frames.count < limit; is_first = false) {
		uint64_t sp = registers.values[arch->sp], address;
		const struct code_info *info = locate(unwinder, &registers, &address);
		bool was_interrupted = registers.interrupted;
		int result;

		if (!is_first && !is_user_code(info))
			return cause;
		add_machine_frame(unwinder->stack, info, address, &registers);
		cause = blame(info);
		/* Most native code has no frame pointer, and FP would skip callers unnoticed. */
		if (info->type == CODE_MISSING)
			return cause;
		/* The dynamic loader's entry has no rule to say that it is the root. */
		if (!info->rule && !info->ends_signal && !registers.values[arch->fp] &&
		    info->starts_threads)
			return STACK_COMPLETE;
		if (info->is_root && !registers.interrupted)
			return STACK_COMPLETE;
		if (info->is_barrier && !registers.interrupted)
			result = step_below_barrier(unwinder, &registers);
		else if (info->ends_signal)
			result = arch__step_out_of_signal(&registers, &sample->stack_copy);
		else if (info->rule)
			result = cfi_rule__apply(info->rule, &sample->stack_copy, &registers);
		else
			result =
				step(unwinder, &registers, guess_stage(unwinder, &registers, info));
		if (result == CFI_OUTERMOST)
			return STACK_COMPLETE;
		if (result == -ERANGE)
			return sample->is_cut ? STACK_COPY_TOO_SMALL : STACK_COPY_CUT;
		/* SP must grow, unless the return address was in a register. */
		if (result || registers.values[arch->sp] < sp + !was_interrupted)
			return cause;
	}
	return STACK_TOO_DEEP;
}

/* If this caller of a machine frame leads to the root, it takes the place of the present ones. */
static bool try_caller(const struct unwinder *unwinder, size_t index, struct registers caller)
{
	__cleanup(stack__free) struct stack attempt = {};
	struct unwinder other = { unwinder->map, unwinder->sample, &attempt };
	struct stack *stack = unwinder->stack;

	if (unwind_from(&other, caller, false) != STACK_COMPLETE)
		return false;
	stack->machine.count = index + 1;
	stack->frames.count = stack->user_from;
	for (size_t kept = 0; kept <= index;)
		kept += !stack->frames.items[stack->frames.count++].is_inlined;
	vec_for_each(frame, &attempt.frames)
		*vec_add(&stack->frames) = *frame;
	vec_for_each(frame, &attempt.machine)
		*vec_add(&stack->machine) = *frame;
	return true;
}

/*
 * A rule that a runtime works out from a frame's size is wrong while the frame is being built or
 * taken down, and any rule is wrong just past a uprobe's breakpoint.
 */
static bool try_stages(const struct unwinder *unwinder)
{
	for (enum frame_stage stage = 0; stage < STAGE_FP_SET; stage++) {
		struct registers caller = unwinder->sample->registers;

		if (!step(unwinder, &caller, stage) && try_caller(unwinder, 0, caller))
			return true;
	}
	return false;
}

/*
 * A hand-written stub may save FP and then use it for data, and push or align as it likes. Its
 * return address is then the first word on the stack that follows a call to this very stub.
 */
static bool try_scan(const struct unwinder *unwinder, size_t index)
{
	const struct jit_machine_frame stub = unwinder->stack->machine.items[index];

	if (!stub.start || strcmp(stub.tier, JIT_TIER_STUB) != 0)
		return false;
	for (size_t at = 0; at < MAX_SCANNED_BYTES; at += 8) {
		struct registers caller = unwinder->sample->registers;
		uint64_t callee;

		caller.values[arch->sp] = stub.sp + at;
		if (step(unwinder, &caller, STAGE_FP_SAVED))
			break;
		callee = find(unwinder, caller.values[arch->pc] - 1)->callee;
		if (callee && find(unwinder, callee)->start == stub.start)
			return try_caller(unwinder, index, caller);
	}
	return false;
}

/* Other ways out of the first frame, or the last, are taken only if they lead to the root. */
static enum stack_end unwind_copy(const struct unwinder *unwinder)
{
	enum stack_end end = unwind_from(unwinder, unwinder->sample->registers, true);
	size_t last;

	if (end == STACK_COMPLETE || end == STACK_NO_BINARY || end == STACK_TOO_DEEP)
		return end;
	last = unwinder->stack->machine.count - 1;
	return try_stages(unwinder) || try_scan(unwinder, 0) || (last && try_scan(unwinder, last))
		       ? STACK_COMPLETE
		       : end;
}

static void add_chain(const struct unwinder *unwinder, const struct call_chain *chain,
		      bool has_returns)
{
	for (size_t i = 0; i < chain->count; i++) {
		uint64_t address = chain->addresses[i] - (i && has_returns);

		add_frames(unwinder->stack, find(unwinder, address), address);
	}
}

/* Adds the chain as far as it is code: the kernel follows FP wherever that leads. */
static enum stack_end check_chain(const struct unwinder *unwinder)
{
	const struct call_chain *chain = &unwinder->sample->user_chain;
	bool reaches_root = false;

	if (unwinder->sample->is_cut) {
		add_chain(unwinder, chain, true);
		return STACK_TOO_DEEP;
	}
	for (size_t i = 0; i < chain->count; i++) {
		uint64_t address = chain->addresses[i] - !!i;
		const struct code_info *info = find(unwinder, address);

		if (i && !is_user_code(info))
			break;
		add_frames(unwinder->stack, info, address);
		reaches_root = i && info->starts_threads;
	}
	return reaches_root ? STACK_COMPLETE : STACK_NO_FRAME_POINTER;
}

static enum stack_end add_user_frames(const struct unwinder *unwinder)
{
	switch (unwinder->sample->user) {
	case USER_COPY:
		return unwind_copy(unwinder);
	case USER_CHAIN:
		return check_chain(unwinder);
	case USER_UNWOUND:
		add_chain(unwinder, &unwinder->sample->user_chain, false);
		return unwinder->sample->end;
	case USER_NONE:
		return unwinder->sample->is_cut ? STACK_TOO_DEEP : STACK_COMPLETE;
	default:
		return STACK_NOT_RECORDED;
	}
}

void stack__replace(struct stack *stack, const struct replacement *next, size_t count,
		    bool keeps_replaced)
{
	__cleanup_vec typeof(stack->frames) machine = take(stack->frames, (typeof(machine)){});
	const struct replacement *end = next + count;
	uint32_t index = -stack->user_from;

	vec_for_each(frame, &machine) {
		bool is_replaced = next < end && next->index == index;

		if (!is_replaced)
			*vec_add(&stack->frames) = *frame;
		if (frame->is_inlined)
			continue;
		for (; next < end && next->index == index; next++) {
			struct frame call = next->frame;

			call.address = frame->address;
			call.is_inlined = next + 1 < end && next[1].index == index;
			call.view = VIEW_SOURCE_ONLY;
			if (call.name)
				*vec_add(&stack->frames) = call;
		}
		frame->view = VIEW_MACHINE_ONLY;
		if (is_replaced && keeps_replaced)
			*vec_add(&stack->frames) = *frame;
		index++;
	}
}

void stack__unwind(struct stack *stack, struct code_map *map, const struct sample *sample)
{
	struct unwinder unwinder = { map, sample, stack };
	const struct code_info *own;

	stack->frames.count = stack->machine.count = 0;
	add_chain(&unwinder, &sample->kernel_chain, true);
	stack->user_from = stack->frames.count;
	stack->end = add_user_frames(&unwinder);
	own = find(&unwinder, sample->address);
	if (!stack->frames.count)
		add_frames(stack, own, sample->address);
	if (sample->nr_replacements)
		stack__replace(stack, sample->replacements, sample->nr_replacements, false);
	stack->leaf = own->frames[0];
	if (own->type != CODE_KERNEL && sample->nr_replacements && !sample->replacements->index &&
	    stack->frames.count > stack->user_from)
		stack->leaf = stack->frames.items[stack->user_from];
	stack->leaf.address = sample->address;
	stack->in_jit_code = own->type == CODE_JIT;
	if (!stack->frames.count)
		add_frames(stack, own, sample->address);
	if (stack->frames.count > MAX_STACK_FRAMES) {
		stack->frames.count = MAX_STACK_FRAMES;
		stack->end = STACK_TOO_DEEP;
	}
}
