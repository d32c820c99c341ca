// SPDX-License-Identifier: BSD-2-Clause
#include "stacks/symbolizer.h"

#include <fnmatch.h>

#include "base/files.h"
#include "base/search.h"
#include "code/table.h"
#include "formats/demangle.h"
#include "stacks/epilogue.h"
#include "stacks/inlined.h"
#include "target/cgroup.h"

#define CACHE_BITS 16
#define ESTIMATES_BITS 9
#define CODE_WINDOW_BYTES 4096
#define BARRIER_NAME "[callers off the stack]"

struct cached_info {
	/* With the offset, the key: a function, a label, a binary or the kernel. */
	uint64_t owner[2];
	uint64_t offset;
	struct code_info info;
};

struct cached_estimates {
	uint64_t function[2];
	estimates_t estimates;
};

/* What is needed to look at the callees of a function. */
struct caller {
	struct symbolizer *symbolizer;
	const struct sample_context *context;
	const struct jit_frames *frames;
};

/* What holds an address. At most one of the three is set. */
struct holder {
	struct place place;
	bool is_kernel;
	const struct task_change *mapping;
};

static const struct frame unknown_frame = { .name = "[unknown]",
					    .function = "[unknown]",
					    .tier = TIER_NATIVE };
static const struct code_info unknown = { .frames = &unknown_frame, .nr_frames = 1 };

static uint64_t hash_of(const uint64_t owner[2], uint64_t offset, unsigned int bits)
{
	return ((owner[0] ^ owner[1] << 20) * 0x9e3779b1 + offset) * 0x9e3779b97f4a7c15ULL >>
	       (64 - bits);
}

static void set_frames(struct code_info *info, enum code_type type, const struct frame *frames,
		       size_t count)
{
	info->type = type;
	info->frames = xmemdup(frames, count * sizeof(*frames));
	info->nr_frames = count;
}

/* The code comes up to and including the byte that is asked about. */
static void study_code(struct code_info *info, const uint8_t *code, size_t size)
{
	size_t window = MIN(size, CODE_WINDOW_BYTES);

	info->ends_call = arch->ends_in_call(code, size);
	if (!info->rule && arch->locals_bytes)
		info->locals_bytes = arch->locals_bytes(code + size - window, window);
}

static const char *tier_of(const struct span *function)
{
	return function->kind && function->kind->tier ? function->kind->tier : TIER_JIT;
}

static enum jit_callee classify(void *context, uint64_t callee)
{
	const struct caller *caller = context;
	struct jit_source *jit = caller->symbolizer->jit;
	const struct span *function =
		jit->find(jit, caller->context->pid, caller->context->time_ns, callee).function;
	struct jit_code code;

	if (!function || !caller->frames->classify || jit->read(jit, function, &code))
		return JIT_CALLEE_FUNCTION;
	return caller->frames->classify(code.name, tier_of(function));
}

/* Looking at the callees ends the life of `given`, so it is copied. */
static void add_estimate(frames_t *frames, struct caller *caller, const struct cached_info *cached,
			 const struct frame *outer, const struct jit_code *given)
{
	struct symbolizer *symbolizer = caller->symbolizer;
	__cleanup_free struct jit_code *code = code__hold(given);
	const struct estimate *estimate;
	struct cached_estimates *known;

	symbolizer->estimates =
		symbolizer->estimates ?: xcalloc(1U << ESTIMATES_BITS, sizeof(*known));
	known = &symbolizer->estimates[hash_of(cached->owner, 0, ESTIMATES_BITS)];
	if (memcmp(known->function, cached->owner, sizeof(known->function)) != 0) {
		memcpy(known->function, cached->owner, sizeof(known->function));
		vec_free(&known->estimates);
		estimates__make(&known->estimates, code, classify, caller);
	}
	estimate = estimates__find(&known->estimates, cached->offset);
	inlined__add_estimate(frames, &symbolizer->namer, outer, code->inlining,
			      estimate ?: &(struct estimate){}, symbolizer->options.only_sure);
}

static void add_line(struct namer *namer, struct frame *frame, const struct jit_code *code,
		     uint64_t offset)
{
	const struct {
		const struct jit_line *items;
		size_t count;
	} lines = { code->lines, code->nr_lines };
	size_t count = vec_count_leading(line, &lines, line->offset <= offset);

	if (count)
		namer__set_line(namer, frame, lines.items[count - 1].file,
				lines.items[count - 1].line);
}

static void find_rule(struct code_info *info, const struct jit_code *code, uint64_t offset)
{
	const struct jit_inlining *inlining = code->inlining;

	info->rule = cfi_rule__from_code(code, offset);
	if (code->bytes) {
		study_code(info, code->bytes, offset + 1);
		info->callee = arch->last_callee(code->bytes, offset + 1, code->start + offset + 1);
	}
	for (size_t i = 0; inlining && i < ARRAY_SIZE(inlining->diversions); i++) {
		info->is_diverted |= inlining->diversions[i] == offset + 1;
		info->saved_at = inlining->saved_at;
	}
}

static void describe_function(struct symbolizer *symbolizer, const struct sample_context *context,
			      struct cached_info *cached, const struct span *function)
{
	const char *runtime = function->kind ? function->kind->runtime : "";
	bool wants_source = !symbolizer->options.machine_only;
	struct namer *namer = &symbolizer->namer;
	struct code_info *info = &cached->info;
	__cleanup_vec frames_t frames = {};
	char buffer[MAX_DEMANGLED_BYTES];
	struct jit_code code;
	struct frame outer;
	uint32_t scope;

	if (symbolizer->jit->read(symbolizer->jit, function, &code)) {
		set_frames(info, CODE_UNKNOWN, &unknown_frame, 1);
		return;
	}
	info->start = function->start;
	info->is_barrier = !cached->offset && !strcmp(tier_of(function), JIT_TIER_BARRIER);
	if (symbolizer->finds_rules)
		find_rule(info, &code, cached->offset);
	if (wants_source)
		code.name = demangle(code.name, false, buffer);
	outer = namer__frame(namer, runtime, tier_of(function),
			     info->is_barrier && wants_source ? BARRIER_NAME : code.name);
	outer.is_source = info->is_barrier && wants_source;
	outer.is_unnamed = span__is_unnamed(function) || outer.kind == FRAME_INTERPRETED;
	if (!wants_source || !code.inlining) {
		add_line(namer, &outer, &code, cached->offset);
		*vec_add(&frames) = outer;
	} else if (inlined__find_scope(&code, cached->offset, &scope)) {
		inlined__add_frames(&frames, namer, &outer, code.inlining, scope);
	} else {
		add_estimate(&frames,
			     &(struct caller){ symbolizer, context, namer__frames(namer, runtime) },
			     cached, &outer, &code);
	}
	set_frames(info, CODE_JIT, frames.items, frames.count);
}

static void describe_region(struct symbolizer *symbolizer, struct cached_info *cached,
			    const char *label)
{
	struct frame frame = namer__frame(&symbolizer->namer, "", TIER_JIT, label);

	frame.is_unnamed = true;
	set_frames(&cached->info, CODE_JIT, &frame, 1);
}

static bool is_interpreter(const struct runtime_table *runtimes, const char *symbol)
{
	for (size_t i = 0; i < runtimes->count; i++) {
		const char *interpreter = runtimes->items[i]->stacks.interpreter;

		if (interpreter && !strcmp(interpreter, symbol))
			return true;
	}
	return false;
}

/* Frame pointers end in the C library's start of a thread, which seldom has a symbol. */
static bool starts_threads(const char *path, const char *name)
{
	static const char *const patterns[] = { "libc.so*", "libc-*.so", "libpthread*", "ld-*" };

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		if (!fnmatch(patterns[i], basename(path), 0))
			return true;
	}
	return starts_with(name, "__libc_start") || !strcmp(name, "start_thread") ||
	       !strcmp(name, "_start");
}

/* As perf shows it: without the parameters, and without the version that .symtab may add. */
static char *name_by_symbol(const char *symbol)
{
	__cleanup_free char *plain = xstrdup(symbol);
	char buffer[MAX_DEMANGLED_BYTES];

	*strchrnul(plain, '@') = '\0';
	return xstrdup(demangle(plain, false, buffer));
}

static char *name_by_file(const char *path)
{
	return xasprintf(path[0] == '[' ? "%s" : "[%s]", basename(path));
}

/* Adds the calls that are inlined at a link-time address, and then the function itself. */
static void add_native_source(frames_t *frames, struct symbolizer *symbolizer,
			      struct native *native, uint64_t address, const struct frame *function)
{
	__cleanup(source_map__free) struct source_map source = {};
	struct frame outer = *function;
	struct jit_code code = {};
	uint32_t scope;

	natives__source(symbolizer->tasks->natives, native, address, &source);
	inlining_builder__attach(&source.inlining, &code);
	if (!code.inlining || !inlined__find_scope(&code, 0, &scope)) {
		*vec_add(frames) = outer;
		return;
	}
	/* What is inlined into an interpreter is not itself interpreted. */
	outer.tier = TIER_NATIVE;
	inlined__add_frames(frames, &symbolizer->namer, &outer, code.inlining, scope);
	frames->items[frames->count - 1].tier = function->tier;
}

static bool is_signal_return(struct native *native, uint64_t address)
{
	size_t size = arch->signal_return.size;
	uint8_t code[16];

	return !jit_binary_read(native->binary, address, code, size) &&
	       !memcmp(code, arch->signal_return.code, size);
}

/*
 * For code that no table covers. The last byte of a call stands for the instruction after it. In
 * musl, a function that never returns from there is one that starts a thread or the program.
 */
static void make_up_rule(struct code_info *info, struct native *native, uint64_t address)
{
	bool is_endless = false;

	info->ends_signal = is_signal_return(native, address + 1);
	if (info->ends_signal || !native->has_musl)
		return;
	info->rule = epilogue__find_rule(native->binary, address + info->ends_call, info->ends_call,
					 &is_endless);
	info->is_root = is_endless;
}

static void describe_native(struct symbolizer *symbolizer, struct cached_info *cached,
			    struct native *native)
{
	size_t size = MIN(cached->offset, CODE_WINDOW_BYTES - 1) + 1;
	__cleanup_free char *name = NULL;
	uint8_t code[CODE_WINDOW_BYTES];
	const char *symbol = NULL;
	uint64_t address, start;
	__cleanup_vec frames_t frames = {};
	bool is_code, interprets;
	struct frame frame;

	is_code = native->binary && !binary__code_address(native->binary, cached->offset, &address);
	if (is_code) {
		symbol = native__symbol(native, address, &start);
		size = symbol ? MIN(size, address - start + 1) : size;
		cached->info.rule = symbolizer->finds_rules ? native__rule(native, address) : NULL;
		if (symbolizer->finds_rules && !file__read_at(binary__fd(native->binary), code,
							      size, cached->offset + 1 - size))
			study_code(&cached->info, code, size);
		if (symbolizer->finds_rules && !cached->info.rule)
			make_up_rule(&cached->info, native, address);
	}
	name = symbol ? name_by_symbol(symbol) : name_by_file(native->path);
	interprets = symbol && is_interpreter(&symbolizer->namer.runtimes, symbol);
	frame = namer__frame(&symbolizer->namer, NULL,
			     interprets ? JIT_TIER_INTERPRETER : TIER_NATIVE, name);
	frame.is_unnamed = interprets;
	namer__set_binary(&symbolizer->namer, &frame, native->path, &native->id);
	frame.offset = symbol ? 0 : cached->offset;
	frame.in_c_library = cached->info.starts_threads = starts_threads(native->path, name);
	if (is_code && !symbolizer->options.machine_only)
		add_native_source(&frames, symbolizer, native, address, &frame);
	else
		*vec_add(&frames) = frame;
	set_frames(&cached->info, native->binary ? CODE_NATIVE : CODE_MISSING, frames.items,
		   frames.count);
}

static void describe_kernel(struct symbolizer *symbolizer, struct cached_info *cached)
{
	const char *symbol = NULL;
	struct frame frame;

	if (symbolizer->names_kernel)
		symbol = natives__kernel_symbol(symbolizer->tasks->natives, cached->offset);
	frame = namer__frame(&symbolizer->namer, NULL, TIER_KERNEL, symbol ?: "[kernel]");
	namer__set_binary(&symbolizer->namer, &frame, KERNEL_PATH,
			  &symbolizer->tasks->natives->kernel_id);
	set_frames(&cached->info, CODE_KERNEL, &frame, 1);
}

static void free_info(struct code_info *info)
{
	free(info->rule);
	free((void *)info->frames);
}

/* Gives the key's place in the cache, emptied if it held another. */
static struct cached_info *claim(struct symbolizer *symbolizer, const uint64_t owner[2],
				 uint64_t offset)
{
	struct cached_info *cached;

	symbolizer->cache = symbolizer->cache ?: xcalloc(1U << CACHE_BITS, sizeof(*cached));
	cached = &symbolizer->cache[hash_of(owner, offset, CACHE_BITS)];
	if (cached->owner[0] != owner[0] || cached->owner[1] != owner[1] ||
	    cached->offset != offset) {
		free_info(&cached->info);
		*cached = (struct cached_info){ { owner[0], owner[1] },
						offset,
						.info.serial = cached->info.serial + 1 };
	}
	return cached;
}

static struct cached_info *claim_for(struct symbolizer *symbolizer, const void *owner,
				     uint64_t offset)
{
	return claim(symbolizer, (uint64_t[2]){ (uintptr_t)owner }, offset);
}

static struct holder find_holder(struct symbolizer *symbolizer,
				 const struct sample_context *context, uint64_t address)
{
	struct holder holder = { symbolizer->jit->find(symbolizer->jit, context->pid,
						       context->time_ns, address) };
	const struct tasks *tasks = symbolizer->tasks;

	if (holder.place.function || holder.place.region)
		return holder;
	holder.is_kernel = (int64_t)address < 0;
	if (holder.is_kernel)
		tasks->natives->kernel_sampled = true;
	else if ((holder.mapping = tasks__mapping(tasks, context->pid, context->task_ns, address)))
		natives__open(tasks->natives, holder.mapping->native);
	return holder;
}

static const struct code_info *find(struct code_map *map, const struct sample_context *context,
				    uint64_t address)
{
	struct symbolizer *symbolizer = container_of(map, struct symbolizer, map);
	struct holder holder = find_holder(symbolizer, context, address);
	const struct task_change *mapping = holder.mapping;
	struct place place = holder.place;
	struct cached_info *cached;

	if (place.function) {
		cached = claim(symbolizer, place.id, address - place.function->start);
		if (!cached->info.frames)
			describe_function(symbolizer, context, cached, place.function);
	} else if (place.region) {
		cached = claim_for(symbolizer,
				   string_pool__add(&symbolizer->namer.texts, place.region->label),
				   0);
		if (!cached->info.frames)
			describe_region(symbolizer, cached, place.region->label);
	} else if (holder.is_kernel) {
		cached = claim_for(symbolizer, symbolizer, address);
		if (!cached->info.frames)
			describe_kernel(symbolizer, cached);
	} else if (mapping) {
		cached = claim(symbolizer,
			       (uint64_t[2]){ (uintptr_t)mapping->native, mapping->native->serial },
			       address - mapping->start + mapping->offset);
		if (!cached->info.frames)
			describe_native(symbolizer, cached, mapping->native);
	} else {
		return &unknown;
	}
	return &cached->info;
}

void symbolizer__init(struct symbolizer *symbolizer, struct jit_source *jit,
		      const struct tasks *tasks, struct runtime_table runtimes)
{
	*symbolizer = (struct symbolizer){ { find }, jit, tasks, { runtimes } };
}

void symbolizer__note(struct symbolizer *symbolizer, const struct sample_context *context,
		      uint64_t address)
{
	find_holder(symbolizer, context, address);
}

static const char *pool_any(struct symbolizer *symbolizer, const char *text)
{
	return text ? string_pool__add(&symbolizer->namer.texts, text) : NULL;
}

struct thread symbolizer__thread(struct symbolizer *symbolizer,
				 const struct sample_context *context, uint32_t tid,
				 const char *cgroup)
{
	const struct tasks *tasks = symbolizer->tasks;
	const struct pod *pod = cgroup ? pods__find(&symbolizer->pods, cgroup) : NULL;
	char container[CONTAINER_ID_LENGTH + 1];

	return (struct thread){
		.pid = context->pid,
		.tid = tid,
		.comm = pool_any(symbolizer, tasks__comm(tasks, context->pid, context->task_ns)),
		.name = pool_any(symbolizer, tasks__comm(tasks, tid, context->task_ns)),
		.cgroup = pool_any(symbolizer, cgroup),
		.container =
			pool_any(symbolizer, cgroup ? cgroup__container(cgroup, container) : NULL),
		.pod = pool_any(symbolizer, pod ? pod->name : NULL),
		.namespace = pool_any(symbolizer, pod ? pod->namespace : NULL),
	};
}

void symbolizer__clear(struct symbolizer *symbolizer)
{
	for (size_t i = 0; symbolizer->cache && i < 1U << CACHE_BITS; i++)
		free_info(&symbolizer->cache[i].info);
	for (size_t i = 0; symbolizer->estimates && i < 1U << ESTIMATES_BITS; i++)
		vec_free(&symbolizer->estimates[i].estimates);
	free(take(symbolizer->cache, NULL));
	free(take(symbolizer->estimates, NULL));
	namer__free(&symbolizer->namer);
	pods__free(&symbolizer->pods);
}
