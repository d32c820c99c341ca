/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel's types for arm64, and the registers that libbpf 1.1 has no macro for. */
#ifndef JITSNOOP_BPF_ARM64_H
#define JITSNOOP_BPF_ARM64_H

#include <asm/unistd.h>
#include <linux/types.h>

/* It is a part of the kernel's interface, and the start of its pt_regs. */
struct user_pt_regs {
	__u64 regs[31], sp, pc, pstate;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
	__u64 orig_x0;
	__s32 syscallno;
};

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};

struct thread_info {
	unsigned long flags;
};

#pragma clang attribute pop

#include <bpf/bpf_tracing.h>

#define user_regs(pt) ((const struct user_pt_regs *)(pt))

#ifndef PT_REGS_PARM6
#define PT_REGS_PARM6(pt) (user_regs(pt)->regs[5])
#define PT_REGS_PARM6_SYSCALL(pt) (user_regs(pt)->regs[5])
#endif
#define PT_REGS_SYSCALL_NUMBER(pt) ((pt)->syscallno)
/* x0 takes the result. */
#define PT_REGS_SYSCALL_FIRST(pt) ((pt)->orig_x0)
#define read_parm7(value, pt) (*(value) = user_regs(pt)->regs[6], 0)
/* For a function that returns its result in memory: x8 says where. */
#define PT_REGS_PARM2_BY_RESULT PT_REGS_PARM2
#define PT_REGS_PARM3_BY_RESULT PT_REGS_PARM3

#define SYSCALL_PREFIX "__arm64_sys_"
#define DWARF_FRAME_POINTER 29
#define TIF_32BIT 22
#define PSR_MODE32_BIT 0x10

/* A 32-bit task has other numbers for its system calls. */
#define in_compat_syscall(task) ((task)->thread_info.flags & 1 << TIF_32BIT)
/* A program sets the register itself, and the kernel learns of that at the next context switch. */
#define thread_pointer(task) ((task)->thread.uw.tp_value)
#define link_register(pt) (user_regs(pt)->regs[30])
#define in_64_bit_code(pt) (!(user_regs(pt)->pstate & PSR_MODE32_BIT))

/* DWARF numbers them as they lie. */
static __always_inline void read_registers(__u64 *out, const struct pt_regs *regs)
{
	bpf_probe_read_kernel(out, __builtin_offsetof(struct user_pt_regs, pstate), regs);
}

#endif
