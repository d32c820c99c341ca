/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Attaches an object's programs for system calls, which bpf/syscalls.h gives it in three kinds.
 * Only the last kind costs the calls that are of no interest anything.
 */
#ifndef JITSNOOP_HOOKS_H
#define JITSNOOP_HOOKS_H

#include <bpf/libbpf.h>

#include "base/util.h"

#define HOOKS_VARIABLE "JITSNOOP_HOOKS"

/* From the best to the one that every kernel has. */
enum hook_kind {
	HOOKS_FEXIT,
	HOOKS_KRETPROBE,
	HOOKS_TRACEPOINT,
	NR_HOOK_KINDS
};

struct hooks {
	enum hook_kind kind;
	struct bpf_object *object;
	VEC(struct hooked_call) calls;
	VEC(struct bpf_link *) links;
};

const char *hook_kind__name(enum hook_kind kind);
/* What it costs other processes, in a few words. */
const char *hook_kind__cost(enum hook_kind kind);
/* The kinds to try: all, or the one in HOOKS_VARIABLE. It logs its error. */
int hook_kinds__allowed(enum hook_kind *first, enum hook_kind *last);

/*
 * Keeps the other kinds in an opened object from being loaded. A call whose fentry or fexit program
 * is not to be loaded gets no kprobe either. -ENOENT if the kernel plainly lacks that kind.
 */
int hooks__select(struct hooks *hooks, struct bpf_object *object, enum hook_kind kind);
/* Once the object is loaded. */
int hooks__attach(struct hooks *hooks);
/* How often the kernel has skipped a program, as one that a preempted thread was running. */
uint64_t hooks__skipped_runs(const struct hooks *hooks);
void hooks__detach(struct hooks *hooks);

#endif
