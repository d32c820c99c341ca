/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Source frames: the calls as the programmer wrote them. A runtime gives them in two ways.
 *
 * Inlined calls are a property of the code, and come with it: see struct jit_inlining. They are
 * recorded, so they serve for any sampler's samples.
 *
 * Interpreted calls exist only in the target's memory. jitsnoop's own sampler shows each sample to
 * the runtime soon after it was taken: see struct jit_frames.
 */
#ifndef JITSNOOP_FRAMES_H
#define JITSNOOP_FRAMES_H

#include "frame_list.h"
#include "plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

/* As JIT_INTERFACE_VERSION, for this file. */
#define JIT_FRAMES_VERSION 1

#define JIT_MAX_INLINING_BYTES (4U << 20) /* of one function; more is left out altogether */

/* A line in a function, reached by a chain of inlined calls. Scopes are numbered from 1. */
struct jit_scope {
	/* An earlier scope: the call that this one was inlined at. 0 in the compiled function. */
	uint32_t caller;
	uint32_t name; /* offsets in `texts`. The compiled function's own name is not needed */
	uint32_t file;
	uint32_t line; /* or 0 */
};

struct jit_position {
	uint32_t offset;
	uint32_t scope; /* or 0 if there is none */
};

/* An instruction that checks by faulting, and where the code goes on if it does. */
struct jit_fault {
	uint32_t offset;
	uint32_t handler;
};

/* For struct jit_code. Offsets count from the function's start. */
struct jit_inlining {
	const struct jit_scope *scopes;
	size_t nr_scopes;
	/* By ascending offset. Each holds up to the next, unless they are sparse. */
	const struct jit_position *positions;
	size_t nr_positions;
	const char *texts; /* strings, each with its NUL */
	size_t texts_size;

	/*
	 * A sparse position is a point: a call's return address, or the start of another
	 * instruction. The scopes between them are estimated from the branches and faults that lead
	 * to them.
	 */
	bool is_sparse;
	const struct jit_fault *faults;
	size_t nr_faults;

	/* A frame that is to return to one of these has its true return address at SP + saved_at.
	 */
	uint32_t diversions[2];
	uint32_t saved_at;
};

/* One frame of the real stack. */
struct jit_machine_frame {
	uint64_t address; /* the next instruction, or else the last byte of a call */
	uint64_t sp;
	uint64_t fp;
	uint64_t end; /* the caller's SP, or 0 if the stack could not be followed further */
	bool is_interrupted; /* it is not in a call, so the sample's registers are its own */
	uint64_t start; /* of its function, or 0 if that is not known */
	const char *name; /* of the function or its symbol, or a label */
	const char *tier; /* "native" for the code of a binary */
	const char *runtime; /* that has reported the function, or NULL */
};

struct jit_sample {
	uint64_t time_ns;
	uint32_t tid;
	uint64_t thread_pointer;
	const uint64_t *registers; /* by DWARF's numbers */
	/* Innermost first. A profile without call stacks has only that one. */
	const struct jit_machine_frame *frames;
	size_t nr_frames;

	/* What the runtime's jit_frame_list gave, if it had one by then. */
	uint64_t loaded[JIT_MAX_LIST_LOADS];
	const struct jit_node *nodes;
	size_t nr_nodes;
};

struct jit_source_frame {
	const char *name; /* NULL for an interpreted call whose name cannot be had */
	const char *file; /* or NULL */
	uint32_t line; /* or 0 */
	const char *tier; /* as a rule JIT_TIER_INTERPRETER */
};

/* What a call in compiled code leads to. */
enum jit_callee {
	JIT_CALLEE_FUNCTION,
	JIT_CALLEE_SLOW_PATH, /* the runtime's help, off the usual way */
	JIT_CALLEE_TRAP, /* the same, and it does not return */
};

/*
 * The tier of a routine that a function returns into, at its first byte, when its callers have
 * been moved off the stack. The next saved FP and return address on the stack lie below them.
 */
#define JIT_TIER_BARRIER "barrier"

/* All but `version` are optional. */
struct jit_frames {
	uint32_t version; /* JIT_FRAMES_VERSION */

	/*
	 * Calls jit_replace_frame() for each machine frame that stands for other calls. It is a
	 * callback like those of struct jit_runtime, as a rule within 100 ms of the sample, and the
	 * target has run on since. jit_event_time() is the time up to which all hits have been
	 * decoded, and is no earlier than the sample. After -EAGAIN it is called for the same
	 * sample again, once that time has passed the present. A runtime that has this is bound in
	 * every sampled process that maps it, even if it is JIT_INCIDENTAL.
	 */
	int (*read)(struct jit *jit, const struct jit_sample *sample);

	/* These two are called from any thread, and long after the target has gone. */

	/* Shortens a function's name, in place, to what all of its tiers have in common. */
	void (*strip_tier)(char *name);
	/* For sparse positions: by the name and the tier of the code that is called. */
	enum jit_callee (*classify)(const char *name, const char *tier);
};

/* Has BPF copy this list with each sample from now on. A process has one; NULL ends it. */
int jit_follow_list(struct jit *jit, const struct jit_frame_list *list);

/* These two are for read(). */

/* Reads the sample's copy of the stack: all of the bytes, or none. */
int jit_read_stack(struct jit *jit, uint64_t address, void *buffer, size_t size);
/*
 * Puts calls, innermost first, in place of the machine frame with that index. With none, the frame
 * is left out. Everything is copied. -EEXIST if the frame has been replaced already.
 */
int jit_replace_frame(struct jit *jit, size_t index, const struct jit_source_frame *frames,
		      size_t count);

/* A plugin may define this beside jit_plugin. */
extern const struct jit_frames jit_plugin_frames __attribute__((visibility("default")));

#ifdef __cplusplus
}
#endif

#endif
