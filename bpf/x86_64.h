/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel's types for x86-64, and the registers that libbpf 1.1 has no macro for. */
#ifndef JITSNOOP_BPF_X86_64_H
#define JITSNOOP_BPF_X86_64_H

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
	unsigned long di, si, dx, cx, r8, r9, r10, orig_ax, ip, sp;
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
/* Where a function's seventh argument lies as it is entered. */
#define PT_REGS_PARM7_ADDRESS(regs) (PT_REGS_SP(regs) + 8)

#define PAGE_SIZE 4096ULL
#define TS_COMPAT 0x0002

/* Is the task in a 32-bit system call? Those have other numbers. */
#define in_compat_syscall(task) ((task)->thread_info.status & TS_COMPAT)

#endif
