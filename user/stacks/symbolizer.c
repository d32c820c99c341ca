// SPDX-License-Identifier: BSD-2-Clause
#include "stacks/symbolizer.h"

#include <fnmatch.h>

#include "base/files.h"
#include "base/text.h"
#include "formats/demangle.h"

#define CACHE_BITS 16
#define MAX_NAME_BYTES 1024
#define CODE_WINDOW_BYTES 4096

struct cached_info {
	/* With the offset, the key: a function, a label, a binary or the kernel. */
	uint64_t owner[2];
	uint64_t offset;
	struct code_info info;
	struct frame frame;
};

/* What holds an address. At most one of the three is set. */
struct holder {
	struct place place;
	bool is_kernel;
	const struct task_change *mapping;
};

static const struct frame unknown_frame = { .name = "[unknown]", .tier = TIER_NATIVE };
static const struct code_info unknown = { .frames = &unknown_frame, .nr_frames = 1 };

static enum frame_kind kind_of(enum code_type type, const char *tier)
{
	if (!strcmp(tier, JIT_TIER_INTERPRETER))
		return FRAME_INTERPRETED;
	if (type == CODE_JIT)
		return FRAME_COMPILED;
	return type == CODE_KERNEL ? FRAME_KERNEL : FRAME_NATIVE;
}

static void describe(struct symbolizer *symbolizer, struct cached_info *cached, enum code_type type,
		     const char *tier, const char *name)
{
	__cleanup_free char *clean = text__clean(name, MAX_NAME_BYTES);

	cached->frame = (struct frame){ kind_of(type, tier),
					.name = string_pool__add(&symbolizer->names, clean),
					.tier = string_pool__add(&symbolizer->names, tier) };
	cached->info.type = type;
	cached->info.frames = &cached->frame;
	cached->info.nr_frames = 1;
}

/* The code comes up to and including the byte that is asked about. */
static void study_code(struct code_info *info, const uint8_t *code, size_t size)
{
	size_t window = MIN(size, CODE_WINDOW_BYTES);

	info->ends_call = arch__ends_in_call(code, size);
	if (!info->rule)
		info->locals_bytes = arch__locals_bytes(code + size - window, window);
}

static void describe_function(struct symbolizer *symbolizer, struct cached_info *cached,
			      const struct span *function)
{
	const char *tier = function->kind && function->kind->tier ? function->kind->tier : TIER_JIT;
	struct jit_code code;

	if (symbolizer->jit->read(symbolizer->jit, function, &code)) {
		cached->info = unknown;
		return;
	}
	describe(symbolizer, cached, CODE_JIT, tier, code.name);
	if (!symbolizer->finds_rules)
		return;
	cached->info.rule = cfi_rule__from_code(&code, cached->offset);
	if (code.bytes)
		study_code(&cached->info, code.bytes, cached->offset + 1);
}

static bool is_interpreter(const struct symbolizer *symbolizer, const char *symbol)
{
	for (size_t i = 0; i < symbolizer->runtimes.count; i++) {
		const char *interpreter = symbolizer->runtimes.items[i]->stacks.interpreter;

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

static void describe_native(struct symbolizer *symbolizer, struct cached_info *cached,
			    struct native *native)
{
	size_t size = MIN(cached->offset, CODE_WINDOW_BYTES - 1) + 1;
	__cleanup_free char *name = NULL;
	uint8_t code[CODE_WINDOW_BYTES];
	const char *symbol = NULL;
	uint64_t address, start;

	if (native->binary && !binary__code_address(native->binary, cached->offset, &address)) {
		symbol = native__symbol(native, address, &start);
		size = symbol ? MIN(size, address - start + 1) : size;
		cached->info.rule = symbolizer->finds_rules ? native__rule(native, address) : NULL;
		if (symbolizer->finds_rules && !file__read_at(binary__fd(native->binary), code,
							      size, cached->offset + 1 - size))
			study_code(&cached->info, code, size);
	}
	name = symbol ? name_by_symbol(symbol) : name_by_file(native->path);
	describe(symbolizer, cached, native->binary ? CODE_NATIVE : CODE_MISSING,
		 symbol && is_interpreter(symbolizer, symbol) ? JIT_TIER_INTERPRETER : TIER_NATIVE,
		 name);
	cached->frame.in_c_library = cached->info.starts_threads =
		starts_threads(native->path, name);
}

static void describe_kernel(struct symbolizer *symbolizer, struct cached_info *cached)
{
	const char *symbol = NULL;

	if (symbolizer->names_kernel)
		symbol = natives__kernel_symbol(symbolizer->tasks->natives, cached->offset);
	describe(symbolizer, cached, CODE_KERNEL, TIER_KERNEL, symbol ?: "[kernel]");
}

/* Gives the key's place in the cache, emptied if it held another. */
static struct cached_info *claim(struct symbolizer *symbolizer, const uint64_t owner[2],
				 uint64_t offset)
{
	uint64_t hash = ((owner[0] ^ owner[1] << 20) * 0x9e3779b1 + offset) * 0x9e3779b97f4a7c15ULL;
	struct cached_info *cached;

	symbolizer->cache = symbolizer->cache ?: xcalloc(1U << CACHE_BITS, sizeof(*cached));
	cached = &symbolizer->cache[hash >> (64 - CACHE_BITS)];
	if (cached->owner[0] != owner[0] || cached->owner[1] != owner[1] ||
	    cached->offset != offset) {
		free(cached->info.rule);
		*cached = (struct cached_info){ { owner[0], owner[1] }, offset };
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
			describe_function(symbolizer, cached, place.function);
	} else if (place.region) {
		cached = claim_for(symbolizer,
				   string_pool__add(&symbolizer->names, place.region->label), 0);
		if (!cached->info.frames)
			describe(symbolizer, cached, CODE_JIT, TIER_JIT, place.region->label);
	} else if (holder.is_kernel) {
		cached = claim_for(symbolizer, symbolizer, address);
		if (!cached->info.frames)
			describe_kernel(symbolizer, cached);
	} else if (mapping) {
		cached = claim_for(symbolizer, mapping->native,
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
	*symbolizer = (struct symbolizer){ { find }, jit, tasks, runtimes };
}

void symbolizer__note(struct symbolizer *symbolizer, const struct sample_context *context,
		      uint64_t address)
{
	find_holder(symbolizer, context, address);
}

void symbolizer__free(struct symbolizer *symbolizer)
{
	for (size_t i = 0; symbolizer->cache && i < 1U << CACHE_BITS; i++)
		free(symbolizer->cache[i].info.rule);
	free(symbolizer->cache);
	string_pool__free(&symbolizer->names);
}
