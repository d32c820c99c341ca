/* SPDX-License-Identifier: BSD-2-Clause */
/* How a command learns what the observer sees. */
#ifndef JITSNOOP_SINK_H
#define JITSNOOP_SINK_H

#include "code/table.h"
#include "runtimes/health.h"
#include "target/binary.h"

#define MAX_SINKS 4
#define PROT_UNKNOWN (-1)

struct probes;
struct process;

/* Code of an ELF file that perf would not know for such. */
struct native_text {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t inode;
	char *path;
	uint8_t build_id[MAX_BUILD_ID_BYTES];
	size_t build_id_size;
	bool is_known; /* false for a copy that does not hold the file's bytes, or not yet */
	uint64_t found_ns;
};

typedef VEC(struct native_text) native_texts_t;

enum change_type {
	CHANGE_START, /* the first of a process. `parent` if it was forked in scope */
	CHANGE_EXEC, /* `label` is the new command name */
	CHANGE_EXIT, /* the last. `alive` if it is only the observing that ends */
	CHANGE_MAP, /* start, size, prot, label */
	CHANGE_PROTECT, /* start, size, prot, old_prot */
	CHANGE_UNMAP, /* start, size */
	CHANGE_LOAD, /* function, code, walked, told_ns */
	CHANGE_MOVE, /* function, and `start` is its new one */
	CHANGE_UNLOAD, /* function, replaced */
	CHANGE_LOST, /* count. Every name is void from now; no unloads are reported for that */
	CHANGE_REGION, /* start, size, label: memory has become JIT memory, in whichever way */
	CHANGE_FINAL_CODE, /* start, size, bytes: pending code as it was made executable */
	CHANGE_GAP, /* label, until_ns: that file's probes were not attached yet */
	CHANGE_MODULE, /* module: it has a runtime, or is wanted. Valid until an exec or its end */
	CHANGE_MODULE_END, /* module: it is unmapped */
	CHANGE_NATIVE_TEXT, /* text */
	/* start, size: the names there are void from then. Only just before an end. */
	CHANGE_UNSURE,
	CHANGE_OWN_DUMP, /* mapping: the process has mapped a jitdump of its own */
	CHANGE_NOTE, /* label, runtime: an event in a runtime's own words */
	CHANGE_DEOPT, /* deopt, runtime. `count` were skipped since the last one */
	CHANGE_OVERSIZED, /* oversized, runtime: a sample has met that function. It may come again
			   */
};

struct change {
	enum change_type type;
	uint64_t time_ns;
	uint32_t tid; /* 0 unless a thread's event caused it */
	uint64_t start;
	uint64_t size;
	int prot;
	int old_prot;
	const char *label;
	struct function *function;
	const struct jit_code *code;
	const void *bytes;
	const struct jit_module *module;
	const struct native_text *text;
	const struct jit_mapping *mapping;
	const struct jit_deopt *deopt;
	const struct jit_oversized *oversized;
	struct process *parent;
	uint64_t count;
	uint64_t until_ns;
	uint64_t told_ns; /* of the event or the walk that has told of a load */
	bool walked;
	bool replaced;
	bool alive;
	const char *runtime;
};

/*
 * For one process the callbacks run on one thread at a time; for different ones, in parallel.
 * All but change() are optional.
 */
struct sink {
	/* Called before the process's table and regions take the change in. */
	void (*change)(struct sink *sink, struct process *process, const struct change *change);
	/* Called after each batch of changes. Returns when to be called again, or NEVER. */
	uint64_t (*flush)(struct sink *sink, struct process *process);
	/* Should this binary be reported as a module even if it holds no runtime? */
	bool (*wants)(struct sink *sink, struct jit_binary *binary);
	/* Its own probes for this file, or NULL. A file that has some is wanted. */
	struct extra_probes *(*probes)(struct sink *sink, const struct probes *probes);
	bool reads_frames; /* it shows samples to the runtimes */

	size_t index; /* of its own pointer in each process's `sink_state`; set by the observer */
};

#endif
