/* SPDX-License-Identifier: BSD-2-Clause */
/* A sample, whoever has taken it. Its pointers lead into the memory of its source. */
#ifndef JITSNOOP_SAMPLE_H
#define JITSNOOP_SAMPLE_H

#include "arch/arch.h"
#include "stacks/stack.h"

/* The process and the moment in which a sample's addresses have their meaning. */
struct sample_context {
	uint32_t pid;
	uint64_t time_ns; /* on the recording's clock */
	uint64_t task_ns; /* the same moment on the clock of the tasks' mappings and names */
};

/* Innermost first: a program counter, and then return addresses. */
struct call_chain {
	const uint64_t *addresses;
	size_t count;
};

/* What a sample holds of the user stack. */
enum user_stack {
	USER_NOT_RECORDED,
	USER_NONE, /* a kernel thread has none */
	USER_COPY,
	USER_CHAIN, /* the kernel has followed the frame pointers */
	USER_UNWOUND, /* the chain has the addresses of a stack's frames, and `end` its end */
};

/* A call that a runtime has put in place of a machine frame. */
struct replacement {
	uint32_t index; /* of that frame, among the user frames */
	struct frame frame; /* with no name if the machine frame is only left out */
};

struct sample {
	struct sample_context context;
	uint32_t tid;
	uint64_t weight; /* how much of the event it stands for */
	uint64_t address; /* of the instruction that it is charged to */
	struct call_chain kernel_chain;

	enum user_stack user;
	bool is_cut; /* the copy, or the two chains, had no room for more */
	struct registers registers;
	struct stack_copy stack_copy;
	struct call_chain user_chain;
	enum stack_end end;
	size_t max_frames; /* to unwind, or 0 for the most that a stack can have */
	/* By ascending index, and then innermost first. */
	const struct replacement *replacements;
	size_t nr_replacements;
};

#endif
