// SPDX-License-Identifier: BSD-2-Clause
#include "arch/arch.h"

/* Past this, a frame pointer that leaves the copy is more likely no frame pointer at all. */
#define MAX_FRAME_BYTES (1U << 20)

#if defined(__x86_64__)
const struct arch *arch = &arch_x86_64;
#elif defined(__aarch64__)
const struct arch *arch = &arch_arm64;
#else
#error "jitsnoop runs on x86-64 and on arm64"
#endif

const struct arch *arch__find(const char *name)
{
	if (!strcmp(name, arch_x86_64.name))
		return &arch_x86_64;
	return strcmp(name, arch_arm64.name) != 0 ? NULL : &arch_arm64;
}

/* The call has overwritten the caller's link register. */
void arch__return(struct registers *caller, const struct registers *callee)
{
	uint64_t address = take(caller->values[arch->return_address], 0);

	caller->values[arch->pc] =
		arch->strip_signature ? arch->strip_signature(address, callee) : address;
}

/*
 * Both processors keep the return address right above the saved FP. Where there is a link register,
 * the two need not be the top of the frame.
 */
int arch__step_without_cfi(struct registers *registers, const struct stack_copy *stack,
			   enum frame_stage stage)
{
	const struct registers callee = *registers;
	uint64_t *values = registers->values, at = values[arch->sp];
	int err = 0;

	if (stage == STAGE_FP_SET) {
		if (values[arch->fp] - at > MAX_FRAME_BYTES || values[arch->fp] % 8)
			return -EFAULT;
		at = values[arch->fp];
	}
	if (stage != STAGE_ENTERED) {
		err = stack_copy__read(stack, at, &values[arch->fp]);
		at += 8;
	}
	if (stage != STAGE_ENTERED || !arch__has_link_register()) {
		err = err ?: stack_copy__read(stack, at, &values[arch->return_address]);
		at += 8;
	}
	values[arch->sp] = at;
	registers->interrupted = false;
	registers->has_loose_sp = arch__has_link_register();
	arch__return(registers, &callee);
	return err;
}

int arch__step_out_of_signal(struct registers *registers, const struct stack_copy *stack)
{
	uint64_t saved[MAX_REGISTERS];
	int err = stack_copy__read_bytes(
		stack, registers->values[arch->sp] + arch->signal_return.registers_at, saved,
		arch->nr_registers * sizeof(*saved));

	*registers = (struct registers){ .interrupted = true };
	for (size_t i = 0; !err && i < arch->nr_registers; i++)
		registers->values[i] = saved[arch->signal_return.order[i]];
	return err;
}
