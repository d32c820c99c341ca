/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How loads, moves, unloads and walks change a process's table. Events give exact lifetimes and
 * are applied at once. What a walk finds waits until the events that raced with it have been
 * applied, and whatever they touch is dropped from it.
 */
#ifndef JITSNOOP_CODE_H
#define JITSNOOP_CODE_H

#include "observer/process.h"

/* `code` has been checked and cleaned. */
int code__load(struct process *process, const struct kind *kind, const struct jit_code *code);
void code__finish(struct process *process, const struct jit_blob *code);
void code__unload(struct process *process, uint64_t start, uint64_t end);
/* The memory has been unmapped, or mapped afresh. */
void code__unmap(struct process *process, uint64_t start, uint64_t end);
int code__move(struct process *process, uint64_t from, uint64_t to);
void code__unload_runtime(struct process *process, const struct jit_runtime *runtime);
/* Unloads the inherited functions that neither their bytes nor the open merge confirm. */
void code__end_doubt(struct process *process);
/* At the end of a program, or at a loss: tells the sinks which names have not held since the fork.
 */
void code__void_doubted(struct process *process);
void code__forget_doubted(struct process *process);
/* Forgets all code, without reporting unloads. */
void code__clear(struct process *process);

void code__open_merge(struct process *process);
/* The walks have ended: the merge finishes once the events sent so far have been applied. */
void code__set_barrier(struct process *process);
void code__check_barrier(struct process *process);
void code__finish_merge(struct process *process);

#endif
