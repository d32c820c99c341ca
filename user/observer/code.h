/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Changes a process's table by loads, moves, unloads and walks. Events give exact lifetimes and
 * are applied at once. What walks find is staged in a merge until the events that raced with them
 * have been applied, and whatever those touch is dropped from it.
 */
#ifndef JITSNOOP_CODE_H
#define JITSNOOP_CODE_H

#include "observer/process.h"

void code__init(struct process *process);
void code__free(struct process *process);
/* Forgets all code, without reporting unloads. */
void code__clear(struct process *process);

/*
 * `code` has been checked and cleaned. It is valid from `time_ns` unless it has a time of its own.
 */
int code__load(struct process *process, const struct kind *kind, const struct jit_code *code,
	       uint64_t time_ns);
/* Reports the final bytes of code that was loaded before it was complete. */
void code__finish(struct process *process, const struct jit_blob *code, uint64_t time_ns);
void code__unload(struct process *process, uint64_t start, uint64_t end, uint64_t time_ns);
/* The memory has been unmapped, or mapped afresh. */
void code__unmap(struct process *process, uint64_t start, uint64_t end, uint64_t time_ns);
int code__move(struct process *process, uint64_t from, uint64_t to, uint64_t time_ns);
void code__unload_runtime(struct process *process, const char *runtime, uint64_t time_ns);
/* When a function last ended or moved: what a walk finds cannot be dated earlier. */
uint64_t code__last_retired_ns(const struct process *process);

/* Shares the parent's table. With `in_doubt`, its names are yet to be confirmed: see doubt.h. */
void code__fork(struct process *parent, struct process *child, uint64_t time_ns, bool in_doubt);
/* The time of the fork while some inherited function is in doubt, and otherwise 0. */
uint64_t code__doubted_since_ns(const struct process *process);
/* Confirms the inherited functions whose bytes are unchanged, unless there are over `limit`. */
void code__compare_inherited(struct process *process, size_t limit);
/* Unloads the inherited functions that neither their bytes nor the open merge confirm. */
void code__end_doubt(struct process *process);
/*
 * At the end of a program, or at a loss: reports the names that may not have held since the fork.
 */
void code__void_doubted(struct process *process);
void code__forget_doubted(struct process *process);

/* Opens a merge, unless one is open. With `polled`, no event would tell of what this walk finds. */
void code__begin_walk(struct process *process, bool polled);
/* code__load() for what a walk has found. */
int code__stage(struct process *process, const struct kind *kind, const struct jit_code *code,
		uint64_t time_ns);
/* The walk has found all of the runtime's code, so the merge unloads the rest. */
void code__complete_walk(struct process *process, const char *runtime);
/* What is staged, or NULL unless a merge is open. */
const struct table *code__staged(const struct process *process);
/* The walks have ended: the merge is due once the events sent so far have been applied. */
void code__set_barrier(struct process *process);
bool code__merge_is_due(const struct process *process);
/* When the barrier of the open merge was set. */
uint64_t code__barrier_ns(const struct process *process);
/* False if an event that raced with the walks was lost. The repair is going to walk again. */
bool code__merge_is_sound(const struct process *process);
/* Takes in what is staged, if the merge is sound, and closes it. */
void code__finish_merge(struct process *process);

#endif
