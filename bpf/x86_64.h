/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel's types for x86-64, and the registers that libbpf 1.1 has no macro for. */
#ifndef JITSNOOP_BPF_X86_64_H
#define JITSNOOP_BPF_X86_64_H

#include <asm/unistd_64.h>
#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
	unsigned long ax, dx, cx, bx, si, di, bp, sp, r8, r9, r10, r11, r12, r13, r14, r15, ip;
	unsigned long orig_ax, cs;
};

struct thread_struct {
	unsigned long fsbase;
};

struct thread_info {
	__u32 status;
};

#pragma clang attribute pop

/* This tells libbpf that the fields have the kernel's names, and not those of <asm/ptrace.h>. */
#define __VMLINUX_H__
#include <bpf/bpf_tracing.h>

#ifndef PT_REGS_PARM6
#define PT_REGS_PARM6(regs) ((regs)->r9)
#define PT_REGS_PARM6_SYSCALL(regs) ((regs)->r9)
#endif
#define PT_REGS_SYSCALL_NUMBER(regs) ((regs)->orig_ax)
#define PT_REGS_SYSCALL_FIRST(regs) PT_REGS_PARM1_SYSCALL(regs)
/* As a function is entered. It gives 0, or an error. */
#define read_parm7(value, regs) bpf_probe_read_user(value, 8, (void *)(PT_REGS_SP(regs) + 8))
/* For a function that returns its result in memory: rdi says where. */
#define PT_REGS_PARM2_BY_RESULT PT_REGS_PARM3
#define PT_REGS_PARM3_BY_RESULT PT_REGS_PARM4

#define SYSCALL_PREFIX "__x64_sys_"
#define DWARF_FRAME_POINTER 6
#define TS_COMPAT 0x0002
#define USER_CODE_SEGMENT 0x33

/* Is the task in a 32-bit system call? Those have other numbers. */
#define in_compat_syscall(task) ((task)->thread_info.status & TS_COMPAT)
#define thread_pointer(task) ((task)->thread.fsbase)
#define link_register(regs) 0
#define in_64_bit_code(regs) ((__u16)BPF_CORE_READ(regs, cs) == USER_CODE_SEGMENT)

/* In the order of DWARF's numbers. */
static __always_inline void read_registers(__u64 *out, const struct pt_regs *regs)
{
	out[0] = regs->ax;
	out[1] = regs->dx;
	out[2] = regs->cx;
	out[3] = regs->bx;
	out[4] = regs->si;
	out[5] = regs->di;
	out[6] = regs->bp;
	out[7] = regs->sp;
	out[8] = regs->r8;
	out[9] = regs->r9;
	out[10] = regs->r10;
	out[11] = regs->r11;
	out[12] = regs->r12;
	out[13] = regs->r13;
	out[14] = regs->r14;
	out[15] = regs->r15;
	out[16] = regs->ip;
}

#endif
