// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/hotspot/interpreter.h"
#include "runtimes/health.h"
#include "runtimes/hotspot/machine.h"

#define MAX_METHODS_BYTES (16U << 20)
#define MAX_ENDS 16384
#define ENTRY_CODELET "method entry point"
#define METHOD_SLOT 3
#define MAX_SLOTS 9

struct interpreter_frame {
	uint64_t method;
	uint64_t pool_cache; /* 0 if it is not known */
	uint64_t bytecode; /* the address of the current one */
};

struct class_end {
	UT_hash_handle hh;
	uint64_t pool_cache;
	uint64_t time_ns; /* the latest */
};

/* One sample being read. */
struct visit {
	struct interpreter *interpreter;
	struct jit *jit;
	const struct layout *layout;
	const struct jit_sample *sample;
	bool sees_ends;
	bool is_unconfirmed; /* a Method was read later than the hits that have been decoded */
};

/* Without the address, that of any class. */
static uint64_t last_end_ns(const struct interpreter *interpreter, uint64_t pool_cache)
{
	struct class_end *end;

	if (!pool_cache)
		return MAX(interpreter->last_end_ns, interpreter->unknown_until_ns);
	HASH_FIND(hh, interpreter->ends, &pool_cache, sizeof(pool_cache), end);
	return MAX(end ? end->time_ns : 0, interpreter->unknown_until_ns);
}

void interpreter__forget(struct interpreter *interpreter, uint64_t time_ns)
{
	hash_free(interpreter->ends, free);
	interpreter->unknown_until_ns = MAX(interpreter->unknown_until_ns, time_ns);
}

void interpreter__end_class(struct interpreter *interpreter, uint64_t pool_cache, uint64_t time_ns)
{
	struct class_end *end;

	if (HASH_COUNT(interpreter->ends) == MAX_ENDS)
		interpreter__forget(interpreter, interpreter->last_end_ns);
	HASH_FIND(hh, interpreter->ends, &pool_cache, sizeof(pool_cache), end);
	if (!end) {
		end = xcalloc(1, sizeof(*end));
		end->pool_cache = pool_cache;
		HASH_ADD(hh, interpreter->ends, pool_cache, sizeof(pool_cache), end);
	}
	end->time_ns = MAX(end->time_ns, time_ns);
	interpreter->last_end_ns = MAX(interpreter->last_end_ns, time_ns);
}

/* Samples come in rounds. A reader serves for those that were taken before it was made. */
static struct method *read_method(struct visit *visit, uint64_t address)
{
	struct interpreter *interpreter = visit->interpreter;
	struct method *method;

	if (interpreter->reader_made_ns <= visit->sample->time_ns) {
		reader__free(&interpreter->reader);
		interpreter->reader = (struct reader){ visit->jit };
		interpreter->reader_made_ns = now_ns();
	}
	if (interpreter->methods.bytes > MAX_METHODS_BYTES)
		methods__clear(&interpreter->methods);
	method = methods__read(&interpreter->methods, visit->layout, &interpreter->reader, address);
	method->used_ns = visit->sample->time_ns;
	method->read_from_ns = interpreter->reader_made_ns;
	method->read_until_ns = now_ns();
	return method;
}

static bool fits(const struct method *method, const struct interpreter_frame *frame)
{
	return method->name && (!frame->pool_cache || frame->pool_cache == method->pool_cache);
}

/*
 * Is what was read before the sample still there? Freed memory still reads as the old method, so it
 * must have lasted from when it was in use.
 */
static bool has_lasted(const struct visit *visit, const struct method *method,
		       const struct interpreter_frame *frame)
{
	return fits(method, frame) &&
	       last_end_ns(visit->interpreter, method->pool_cache) < method->used_ns;
}

/* NULL unless the Method is sure to be the one that was there at the sample. */
static const struct method *find_method(struct visit *visit, const struct interpreter_frame *frame)
{
	struct interpreter *interpreter = visit->interpreter;
	struct method *method = methods__find(&interpreter->methods, frame->method);
	uint64_t time_ns = visit->sample->time_ns;

	if (method && method->read_from_ns <= time_ns && !has_lasted(visit, method, frame))
		methods__remove(&interpreter->methods, take(method, NULL));
	method = method ?: read_method(visit, frame->method);
	if (!fits(method, frame))
		return NULL;
	if (method->read_until_ns <= time_ns)
		return method;
	visit->is_unconfirmed |= method->read_until_ns > jit_event_time(visit->jit);
	return last_end_ns(interpreter, frame->pool_cache) < MIN(time_ns, method->used_ns) ? method
											   : NULL;
}

/* find_method() where the ends of classes are not probed. */
static const struct method *find_unwatched(struct visit *visit,
					   const struct interpreter_frame *frame)
{
	struct interpreter *interpreter = visit->interpreter;
	struct method *method = methods__find(&interpreter->methods, frame->method);
	struct unloads *unloads = &interpreter->unloads;

	if (method && method->read_from_ns <= visit->sample->time_ns)
		methods__remove(&interpreter->methods, take(method, NULL));
	method = method ?: read_method(visit, frame->method);
	if (unloads->read_ns < method->read_until_ns)
		unloads__read(unloads, visit->jit, visit->layout);
	if (!unloads->address)
		jit_warn(
			visit->jit,
			"neither probes nor its counters tell when a class is unloaded, so interpreted calls have no names; leave out -XX:-UsePerfData");
	return fits(method, frame) && unloads->same_since_ns <= visit->sample->time_ns ? method
										       : NULL;
}

static bool runs(const struct method *method, uint64_t bytecode)
{
	return bytecode - method->bytecodes < method->nr_bytecodes;
}

/* False if the codelet has no whole frame of its own. 8 lacks the slot for the method's class. */
static bool read_slots(const struct visit *visit, const struct jit_machine_frame *machine,
		       struct interpreter_frame *frame)
{
	const struct hotspot_machine *places = for_arch(hotspot_machine);
	int lacking = visit->layout->version == 8, count = places->bytecode_slot - lacking;
	uint64_t slots[MAX_SLOTS], *fp = slots + count;
	size_t size = count * sizeof(*slots);

	if (machine->fp - size < machine->sp || (machine->end && machine->fp >= machine->end) ||
	    jit_read_stack(visit->jit, machine->fp - size, slots, size))
		return false;
	*frame = (struct interpreter_frame){ fp[-METHOD_SLOT],
					     fp[lacking - places->pool_cache_slot], slots[0] };
	return true;
}

/*
 * A codelet without a whole frame is building one, and has the Method in a register; or it has
 * taken one down, and its time is the caller's. The frame's bytecode is that of its last call.
 */
static void read_frame(struct visit *visit, size_t index)
{
	const struct jit_machine_frame *machine = &visit->sample->frames[index];
	struct interpreter_frame live = {}, frame;
	struct jit_source_frame call = { .tier = JIT_TIER_INTERPRETER };
	uint32_t limit = visit->interpreter->size_limit;
	const struct method *method;
	bool is_whole = read_slots(visit, machine, &frame);

	if (machine->is_interrupted) {
		live.method = visit->sample->registers[for_arch(hotspot_machine)->method_register];
		live.bytecode =
			visit->sample->registers[for_arch(hotspot_machine)->bytecode_register];
	}
	if (!is_whole)
		frame = (struct interpreter_frame){ .method = strstr(machine->name, ENTRY_CODELET)
								      ? live.method
								      : 0 };
	method = frame.method ? (visit->sees_ends ? find_method : find_unwatched)(visit, &frame)
			      : NULL;
	if (method) {
		uint64_t bytecode = runs(method, live.bytecode) ? live.bytecode : frame.bytecode;

		call.name = method->name;
		call.file = method->file;
		call.line = method__line(method,
					 runs(method, bytecode) ? bytecode - method->bytecodes : 0);
	}
	if (method && !index && limit && method->nr_bytecodes > limit)
		jit_report_oversized(
			visit->jit,
			&(struct jit_oversized){ method->name, method->nr_bytecodes, limit });
	jit_replace_frame(visit->jit, index, &call, is_whole || method);
}

int interpreter__read_frames(struct interpreter *interpreter, struct jit *jit,
			     const struct layout *layout, const struct jit_sample *sample,
			     bool sees_ends)
{
	struct visit visit = { interpreter, jit, layout, sample, sees_ends };

	for (size_t i = 0; i < sample->nr_frames; i++) {
		const struct jit_machine_frame *machine = &sample->frames[i];

		if (!strcmp(machine->tier, JIT_TIER_INTERPRETER) && machine->runtime &&
		    !strcmp(machine->runtime, "hotspot"))
			read_frame(&visit, i);
	}
	return visit.is_unconfirmed ? -EAGAIN : 0;
}

void interpreter__free(struct interpreter *interpreter)
{
	methods__clear(&interpreter->methods);
	hash_free(interpreter->ends, free);
	reader__free(&interpreter->reader);
}
