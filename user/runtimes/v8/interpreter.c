// SPDX-License-Identifier: BSD-2-Clause
/*
 * Ignition's frames. Each interpreted call has a machine frame of one builtin, the trampoline. That
 * calls the handler of the first bytecode, which jumps to the next one's.
 */
#include "base/search.h"
#include "runtimes/health.h"
#include "runtimes/v8/bytecodes.h"
#include "runtimes/v8/machine.h"

#define HANDLER_SUFFIX "Handler"
/* The only builtins with that ending which handle something else. */
#define OTHER_HANDLERS V8_BUILTIN_PREFIX "Atomics"

/* What lies right below the frame pointer. */
struct slots {
	uint64_t offset; /* a small integer: from the BytecodeArray's pointer to the bytecode */
	uint64_t bytecode;
	uint64_t nr_arguments;
	uint64_t function;
	uint64_t context; /* frames that are not JavaScript's have a number here */
};

/* What BPF copies of each frame. */
struct node {
	uint64_t function;
	uint64_t context;
	uint64_t caller_fp;
};

struct reading {
	struct v8 *v8;
	const struct jit_sample *sample;
	int result;
};

struct call {
	uint64_t fp;
	struct slots slots;
};

/* Closures die young, so the way from one to its SharedFunctionInfo must be taken at once. */
void v8__follow_frames(struct v8 *v8)
{
	struct jit_frame_list list = {
		.base = JIT_LIST_FRAME_POINTER,
		.start = -(int)offsetof(struct node, caller_fp),
		.size = sizeof(struct node),
		.next_at = offsetof(struct node, caller_fp),
		.pointer_at = offsetof(struct node, function),
		.tags = 1 << V8_OBJECT_TAG,
		.followed_start = v8->layout.function_shared + 8 - JIT_FOLLOWED_BYTES,
	};

	jit_follow_list(v8->jit, &list);
}

/* False unless a whole frame of the interpreter's lies there. */
static bool read_call(struct jit *jit, uint64_t fp, uint64_t sp, struct call *call)
{
	const struct slots *slots = &call->slots;

	call->fp = fp;
	return fp >= sp && fp - sp >= sizeof(*slots) &&
	       !jit_read_stack(jit, fp - sizeof(*slots), &call->slots, sizeof(*slots)) &&
	       v8_is_object(slots->context) && v8_is_object(slots->function) &&
	       v8_is_object(slots->bytecode) && !(uint32_t)slots->offset;
}

/* BPF's list ends early at native code that keeps no frame pointer. */
static uint64_t shared_of(struct v8 *v8, const struct jit_sample *sample, const struct call *call)
{
	const struct {
		const struct jit_node *items;
		size_t count;
	} nodes = { sample->nodes, sample->nr_nodes };
	size_t index = vec_count_leading(node, &nodes, node->address < call->fp);
	uint64_t shared = 0;

	if (index < nodes.count && nodes.items[index].address == call->fp)
		shared = load_as(uint64_t, nodes.items[index].followed + JIT_FOLLOWED_BYTES - 8);
	if (!shared && jit_read(v8->jit, call->slots.function - 1 + v8->layout.function_shared,
				&shared, sizeof(shared)))
		return 0;
	return shared;
}

/* A handler stores its place in the frame only before it calls something. */
static int64_t current_offset(const struct v8 *v8, const struct call *call,
			      const uint64_t *registers, uint32_t size)
{
	const struct v8_machine *machine = for_arch(v8_machine);
	uint64_t first = v8->layout.bytecode_data - 1;

	if (registers && registers[machine->bytecode_register] == call->slots.bytecode &&
	    registers[machine->offset_register] - first < size)
		return (int64_t)(registers[machine->offset_register] - first);
	return (int64_t)((call->slots.offset >> 32) - first);
}

/* It is valid until the cache is added to. The sample's registers are those of a running call. */
static struct jit_source_frame name_call(struct reading *reading, const struct call *call,
					 bool is_running)
{
	const struct jit_source_frame unnamed = { .tier = JIT_TIER_INTERPRETER };
	const struct jit_sample *sample = reading->sample;
	const struct v8_bytecode *known;
	struct v8 *v8 = reading->v8;
	int err = v8__find_bytecode(v8, shared_of(v8, sample, call), call->slots.bytecode,
				    sample->time_ns, &known);
	uint32_t limit = v8->flags.size_limit;
	struct jit_source_frame frame;
	int64_t offset;

	if (err == -EAGAIN)
		reading->result = err;
	if (err)
		return unnamed;
	offset = current_offset(v8, call, is_running ? sample->registers : NULL, known->size);
	if (offset < V8_ENTRY_OFFSET || offset >= known->size)
		return unnamed;
	frame = v8_bytecode__frame_at(known, offset);
	if (is_running && limit && known->size > limit)
		jit_report_oversized(v8->jit,
				     &(struct jit_oversized){ frame.name, known->size, limit });
	return frame;
}

static bool is_trampoline(const struct jit_machine_frame *frame)
{
	return !strcmp(frame->name, V8_INTERPRETER);
}

static bool is_handler(const struct jit_machine_frame *frame)
{
	return starts_with(frame->name, V8_BUILTIN_PREFIX) &&
	       !strcmp(frame->name + strlen(frame->name) - strlen(HANDLER_SUFFIX),
		       HANDLER_SUFFIX) &&
	       !starts_with(frame->name, OTHER_HANDLERS);
}

/* Code that has no frame of its own just then has its caller's frame pointer. */
static bool owns_fp(const struct jit_machine_frame *frame)
{
	return !frame->end || frame->end == frame->fp + 2 * sizeof(uint64_t);
}

static void read_trampoline(struct reading *reading, size_t index)
{
	const struct jit_machine_frame *frame = &reading->sample->frames[index];
	struct jit *jit = reading->v8->jit;
	bool is_running = frame->is_interrupted ||
			  (index && frame[-1].is_interrupted && is_handler(&frame[-1]));
	struct jit_source_frame named;
	struct call call;

	/* While it builds or leaves the frame, the time is its own. */
	if (!owns_fp(frame) || !read_call(jit, frame->fp, frame->sp, &call))
		return;
	named = name_call(reading, &call, is_running);
	jit_replace_frame(jit, index, &named, 1);
}

/* A handler's time is that of the call which it works for. It may have a frame on top of that. */
static void read_handler(struct reading *reading, size_t index)
{
	const struct jit_machine_frame *frame = &reading->sample->frames[index];
	struct jit *jit = reading->v8->jit;
	struct jit_source_frame named;
	struct call call;
	uint64_t next_fp;

	if (index + 1 < reading->sample->nr_frames && is_trampoline(&frame[1]) &&
	    !(owns_fp(frame) && read_call(jit, frame->fp, frame->sp, &call))) {
		jit_replace_frame(jit, index, NULL, 0);
		return;
	}
	if (!read_call(jit, frame->fp, frame->sp, &call) &&
	    (jit_read_stack(jit, frame->fp, &next_fp, sizeof(next_fp)) ||
	     !read_call(jit, next_fp, frame->sp, &call)))
		return;
	named = name_call(reading, &call, frame->is_interrupted);
	jit_replace_frame(jit, index, &named, 1);
}

/*
 * Other code has an interpreter's frame if it is a builtin without one of its own, whose caller the
 * unwinder has missed. Or it is the trampoline without its name, as in a stripped binary.
 */
static void read_other(struct reading *reading, size_t index)
{
	const struct jit_machine_frame *frame = &reading->sample->frames[index];
	struct jit *jit = reading->v8->jit;
	struct jit_source_frame both[2] = { { .name = frame->name, .tier = frame->tier } };
	bool is_builtin = starts_with(frame->name, V8_BUILTIN_PREFIX);
	struct call call;

	if ((!is_builtin && frame->name[0] != '[') || !frame->end || !owns_fp(frame) ||
	    !read_call(jit, frame->fp, frame->sp, &call))
		return;
	both[1] = name_call(reading, &call, false);
	if (both[1].name)
		jit_replace_frame(jit, index, both + !is_builtin, 1 + is_builtin);
}

int v8__read_frames(struct v8 *v8, const struct jit_sample *sample)
{
	struct reading reading = { v8, sample };

	for (size_t i = 0; i < sample->nr_frames; i++) {
		if (is_trampoline(&sample->frames[i]))
			read_trampoline(&reading, i);
		else if (is_handler(&sample->frames[i]))
			read_handler(&reading, i);
		else
			read_other(&reading, i);
	}
	return reading.result;
}
