/* SPDX-License-Identifier: BSD-2-Clause */
/* What memory.bpf.c shares with the loader, so that a call which it has missed is noticed. */
#ifndef JITSNOOP_MEMORY_CALLS_H
#define JITSNOOP_MEMORY_CALLS_H

#include <linux/types.h>

#define MAX_OPEN_CALLS 4096
/* An munmap() of this fails, and is counted. The loader makes one to see that the hooks fire. */
#define ECHO_ADDRESS 0x6563686fUL

/* A call that a kretprobe has yet to see return. */
struct open_call {
	__u64 time_ns;
	__u32 slot;
	__u32 pid;
};

#endif
