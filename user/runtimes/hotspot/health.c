// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/hotspot/health.h"

#include "runtimes/hotspot/scopes.h"

#define HUGE_METHOD_BYTES 8000
#define C2_LEVEL 4
#define RUN_COMPILATION 1
#define NR_TRAP_REASONS 32
#define MAX_REASON_BYTES 64

/* What follows a CodeHeap's last published field in JDK 8. */
struct single_heap_tail {
	uint32_t segment_shift;
	uint64_t next_segment;
	uint64_t free_list;
	uint64_t free_segments;
};

/* The same from 11 to 25. */
struct heap_tail {
	uint32_t segment_shift;
	uint64_t next_segment;
	uint64_t free_list, last_insert_point;
	uint64_t free_segments;
	uint32_t free_list_length;
	uint64_t max_allocated_bytes;
	uint64_t name;
	uint32_t blob_type, blobs, methods, adapters;
	uint32_t times_full;
};

struct variables {
	struct reader *reader;
	const struct jit_module *module;
};

/* Gives `otherwise` if the library has no such symbol. */
static uint64_t read_variable(struct variables *variables, const char *symbol, size_t size,
			      uint64_t otherwise)
{
	uint64_t address = jit_module_address(variables->module, symbol);

	return address ? reader__number(variables->reader, address, size) : otherwise;
}

/* These two give the use in segments. The name tells that the fields are where they should be. */
static struct jit_heap read_heap(struct reader *reader, uint64_t tail_at)
{
	struct jit_heap found = {};
	char name[sizeof(found.name)];
	struct heap_tail tail;

	reader__copy(reader, tail_at, &tail, sizeof(tail));
	strncpy(found.name, reader__string(reader, tail.name, name, sizeof(name)),
		sizeof(found.name) - 1);
	found.used_bytes = tail.next_segment - tail.free_segments;
	found.times_full = tail.times_full;
	return found;
}

static struct jit_heap read_single_heap(struct variables *variables, uint64_t tail_at)
{
	struct single_heap_tail tail;

	reader__copy(variables->reader, tail_at, &tail, sizeof(tail));
	return (struct jit_heap){
		.name = "CodeCache",
		.used_bytes = tail.next_segment - tail.free_segments,
		.times_full = read_variable(variables, "_ZN9CodeCache19_codemem_full_countE",
					    sizeof(int32_t), 0),
	};
}

static void read_usage(struct jit_heap *usage, const struct layout *layout,
		       struct variables *variables, const struct heap *heap)
{
	uint64_t memory = heap->object + layout__value(layout, HEAP_MEMORY);
	uint64_t tail_at = heap->object + layout__value(layout, HEAP_SEGMENT_SHIFT);
	struct reader *reader = variables->reader;
	struct jit_heap found = layout->version == 8 ? read_single_heap(variables, tail_at)
						     : read_heap(reader, tail_at);

	found.used_bytes <<= heap->segment_shift;
	found.capacity_bytes = layout__get(layout, reader, memory, SPACE_RESERVED_HIGH) -
			       layout__get(layout, reader, memory, SPACE_RESERVED_LOW);
	if (!take(reader->err, 0) && starts_with(found.name, "Code") &&
	    found.used_bytes <= found.capacity_bytes)
		*usage = found;
}

static bool has_been_full(const struct jit_health *health)
{
	for (size_t i = 0; i < JIT_MAX_HEAPS; i++) {
		if (health->heaps[i].times_full)
			return true;
	}
	return false;
}

/* A JVM that shuts its compilers down for lack of room clears UseCompiler too. */
static void read_compiler(struct jit_health *health, struct variables *variables)
{
	uint64_t state = read_variable(variables, "_ZN13CompileBroker24_should_compile_new_jobsE",
				       sizeof(int32_t), NEVER);
	uint64_t level = read_variable(variables, "TieredStopAtLevel", sizeof(int64_t), C2_LEVEL);

	if (state == NEVER || variables->reader->err)
		return;
	health->compiler = JIT_COMPILER_ON;
	if (state != RUN_COMPILATION && has_been_full(health)) {
		health->compiler = JIT_COMPILER_STOPPED;
	} else if (!read_variable(variables, "UseCompiler", sizeof(bool), true)) {
		health->compiler = JIT_COMPILER_OFF;
		snprintf(health->setting, sizeof(health->setting), "%s",
			 level ? "-Xint" : "-XX:TieredStopAtLevel=0");
	} else if (level < C2_LEVEL) {
		snprintf(health->setting, sizeof(health->setting), "-XX:TieredStopAtLevel=%d",
			 (int)level);
	}
}

void hotspot__read_health(struct jit_health *health, struct jit *jit, const struct layout *layout,
			  const struct jit_module *module)
{
	__cleanup_reader struct reader reader = { jit };
	struct variables variables = { &reader, module };
	struct code_cache cache;

	if (code_cache__read(&cache, layout, &reader))
		return;
	for (size_t i = 0; i < MIN(cache.nr_heaps, JIT_MAX_HEAPS); i++)
		read_usage(&health->heaps[i], layout, &variables, &cache.heaps[i]);
	read_compiler(health, &variables);
}

uint32_t hotspot__read_size_limit(struct jit *jit, const struct jit_module *module)
{
	__cleanup_reader struct reader reader = { jit };

	return read_variable(&(struct variables){ &reader, module }, "DontCompileHugeMethods",
			     sizeof(bool), true)
		       ? HUGE_METHOD_BYTES
		       : 0;
}

/* A request is the index of a class that is not loaded, or else an action and a reason, inverted.
 */
static const char *read_reason(struct reader *reader, const struct jit_module *module,
			       int32_t request, char buffer[MAX_REASON_BYTES])
{
	uint64_t names = jit_module_address(module, "_ZN14Deoptimization17_trap_reason_nameE");
	size_t index = (uint32_t)~request >> 3 & (NR_TRAP_REASONS - 1);

	if (request >= 0)
		return "unloaded";
	return reader__string(reader, reader__pointer(reader, names + index * sizeof(uint64_t)),
			      buffer, MAX_REASON_BYTES);
}

/* The scopes stay empty if the method has gone. */
static void read_place(struct scopes *scopes, struct loader *loader, uint64_t pc)
{
	const struct layout *layout = loader->layout;
	struct jit *jit = loader->reader.jit;
	struct code_cache cache;
	const struct heap *heap;
	struct jit_symbol known;
	struct blob blob;

	loader->reader.err = 0;
	if (!jit_lookup(jit, pc, &known) || code_cache__read(&cache, layout, &loader->reader))
		return;
	heap = code_cache__find(&cache, pc);
	if (!heap || heap__find_blob(heap, layout, jit, pc, &blob) ||
	    blob.code_start != known.address || blob.code_size != known.size)
		return;
	scopes__read_at(scopes, &loader->methods, layout, &loader->reader, &blob,
			pc - blob.code_start);
	if (!blob__is_unchanged(&blob, layout, jit))
		scopes->inlining.positions.count = 0;
}

void hotspot__report_trap(struct loader *loader, const struct jit_module *module, uint64_t pc,
			  int32_t request)
{
	char reason[MAX_REASON_BYTES];
	struct jit_deopt deopt = { .name = jit_lookup(loader->reader.jit, pc, NULL),
				   .reason =
					   read_reason(&loader->reader, module, request, reason) };
	__cleanup_scopes struct scopes scopes = {};
	const struct jit_scope *scope = NULL;
	struct jit_code code = {};

	read_place(&scopes, loader, pc);
	inlining_builder__attach(&scopes.inlining, &code);
	if (code.inlining && code.inlining->nr_positions)
		scope = inlining__scope(code.inlining, code.inlining->positions[0].scope);
	if (scope) {
		deopt.file = inlining__text(code.inlining, scope->file);
		deopt.line = scope->line;
	}
	if (scope && scope->caller)
		deopt.inlined_into = take(deopt.name, inlining__text(code.inlining, scope->name));
	loader->reader.err = 0;
	jit_report_deopt(loader->reader.jit, &deopt);
}
