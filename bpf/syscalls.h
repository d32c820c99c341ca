/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Programs for single system calls, in three kinds. The loader tries them in turn, and loads one:
 * see user/observer/hooks.h. A handler is given the user's registers and the call's number.
 */
#ifndef JITSNOOP_BPF_SYSCALLS_H
#define JITSNOOP_BPF_SYSCALLS_H

#include "kernel.h"

#define has_failed(result) ((result) >= (__u64)-MAX_ERRNO)

/* A 32-bit process has other numbers for its calls. */
#define in_native_call() (!in_compat_syscall(bpf_get_current_task_btf()))

#define user_registers() ((struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf()))

#define FENTRY(call, handler)                         \
	SEC("fentry/" SYSCALL_PREFIX #call)           \
	int fentry_##call(__u64 *ctx)                 \
	{                                             \
		handler((void *)ctx[0], __NR_##call); \
		return 0;                             \
	}

#define FEXIT(call, handler)                                  \
	SEC("fexit/" SYSCALL_PREFIX #call)                    \
	int fexit_##call(__u64 *ctx)                          \
	{                                                     \
		handler((void *)ctx[0], __NR_##call, ctx[1]); \
		return 0;                                     \
	}

/* The loader attaches it to every call that has an FENTRY() or an FEXIT(). */
#define KPROBE(handler)                                      \
	SEC("kprobe")                                        \
	int kprobe_entry(struct pt_regs *ctx)                \
	{                                                    \
		struct pt_regs *regs = user_registers();     \
                                                             \
		handler(regs, PT_REGS_SYSCALL_NUMBER(regs)); \
		return 0;                                    \
	}

/* The loader attaches it to every call that has an FEXIT(). */
#define KRETPROBE(handler)                                                    \
	SEC("kretprobe")                                                      \
	int kprobe_return(struct pt_regs *ctx)                                \
	{                                                                     \
		struct pt_regs *regs = user_registers();                      \
                                                                              \
		handler(regs, PT_REGS_SYSCALL_NUMBER(regs), PT_REGS_RC(ctx)); \
		return 0;                                                     \
	}

/* Every system call of the machine comes through these two. */
#define SYS_ENTER(handler)                       \
	SEC("tp_btf/sys_enter")                  \
	int on_sys_enter(__u64 *ctx)             \
	{                                        \
		handler((void *)ctx[0], ctx[1]); \
		return 0;                        \
	}

#define SYS_EXIT(handler)                                            \
	SEC("tp_btf/sys_exit")                                       \
	int on_sys_exit(__u64 *ctx)                                  \
	{                                                            \
		struct pt_regs *regs = (void *)ctx[0];               \
                                                                     \
		handler(regs, PT_REGS_SYSCALL_NUMBER(regs), ctx[1]); \
		return 0;                                            \
	}

#endif
