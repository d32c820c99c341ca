// SPDX-License-Identifier: BSD-2-Clause
#include "stacks/symbolizer.h"

#include "base/files.h"
#include "base/text.h"
#include "formats/demangle.h"

#define CACHE_BITS 15
#define MAX_NAME_BYTES 1024
#define CODE_WINDOW_BYTES 4096

/* `end` is just past the last byte. A call is e8 and a distance, or ff with 2 in its ModRM byte. */
static bool ends_in_call(const uint8_t *end, size_t size)
{
	if (size >= 5 && end[-5] == 0xe8)
		return true;
	for (size_t length = 2; length <= MIN(size, 7); length++) {
		const uint8_t *call = end - length;
		unsigned int mode = call[1] >> 6, base = call[1] & 7;
		size_t distance = mode == 1 ? 1 : mode == 2 || (!mode && base == 5) ? 4 : 0;

		if (call[0] == 0xff && (call[1] >> 3 & 7) == 2 &&
		    length == 2 + (mode != 3 && base == 4) + distance)
			return true;
	}
	return false;
}

/* The frame's size after the last `push %rbp; mov %rsp,%rbp`, some pushes and `sub $N,%rsp`. */
static uint32_t find_locals(const uint8_t *code, size_t size)
{
	static const uint8_t prologue[] = { 0x55, 0x48, 0x89, 0xe5 };
	size_t at = size, pushed = 0;

	while (at >= sizeof(prologue) &&
	       memcmp(code + at - sizeof(prologue), prologue, sizeof(prologue)) != 0)
		at--;
	for (; at >= sizeof(prologue) && at + 4 <= size; pushed += 8) {
		if (!memcmp(code + at, "\x48\x83\xec", 3))
			return pushed + code[at + 3];
		if (!memcmp(code + at, "\x48\x81\xec", 3) && at + 7 <= size)
			return pushed + load_as(uint32_t, code + at + 3);
		/* A push of a low register, of a high one, or of a byte. */
		if ((code[at] & 0xf8) == 0x50)
			at++;
		else if ((code[at] == 0x41 && (code[at + 1] & 0xf8) == 0x50) || code[at] == 0x6a)
			at += 2;
		else
			break;
	}
	return 0;
}

/* The code comes up to and including the spot's own byte. */
static void study_code(struct spot *spot, const uint8_t *code, size_t size)
{
	size_t window = MIN(size, CODE_WINDOW_BYTES);

	spot->ends_call = ends_in_call(code + size, size);
	if (!spot->rule)
		spot->locals_bytes = find_locals(code + size - window, window);
}

static void describe_function(struct spots *spots, struct spot *spot, struct life_index *life,
			      const struct span *function)
{
	struct jitdump_load load;

	if (spots->reading && spots->reading != life)
		replay__rest(&spots->reading->replay);
	spots->reading = life;
	spot->type = SPOT_JIT;
	spot->tier = function->kind && function->kind->tier ? function->kind->tier : TIER_JIT;
	if (life_index__read(life, function, &load))
		return;
	spot->name = text__clean(load.code.name, MAX_NAME_BYTES);
	spot->rule = cfi_rule__from_code(&load.code, spot->offset);
	if (load.code.bytes)
		study_code(spot, load.code.bytes, spot->offset + 1);
}

static bool is_interpreter(const struct spots *spots, const char *symbol)
{
	vec_for_each(runtime, spots->resolver->runtimes) {
		if ((*runtime)->stacks.interpreter &&
		    !strcmp((*runtime)->stacks.interpreter, symbol))
			return true;
	}
	return false;
}

/* As perf shows it: without the parameters, and without the version that .symtab may add. */
static char *name_by_symbol(const char *symbol)
{
	__cleanup_free char *plain = xstrdup(symbol);
	char buffer[MAX_DEMANGLED_BYTES];

	*strchrnul(plain, '@') = '\0';
	return text__clean(demangle(plain, false, buffer), MAX_NAME_BYTES);
}

static char *name_by_file(const char *path)
{
	__cleanup_free char *name = xasprintf(path[0] == '[' ? "%s" : "[%s]", basename(path));

	return text__clean(name, MAX_NAME_BYTES);
}

static void describe_native(struct spots *spots, struct spot *spot, struct native *native)
{
	size_t size = MIN(spot->offset, CODE_WINDOW_BYTES - 1) + 1;
	uint8_t code[CODE_WINDOW_BYTES];
	const char *symbol = NULL;
	uint64_t address, start;

	spot->type = native->binary ? SPOT_NATIVE : SPOT_MISSING;
	spot->path = native->path;
	if (native->binary && !binary__code_address(native->binary, spot->offset, &address)) {
		symbol = native__symbol(native, address, &start);
		size = symbol ? MIN(size, address - start + 1) : size;
		spot->rule = native__rule(native, address);
		if (!file__read_at(binary__fd(native->binary), code, size, spot->offset + 1 - size))
			study_code(spot, code, size);
	}
	spot->name = symbol ? name_by_symbol(symbol) : name_by_file(native->path);
	spot->tier = symbol && is_interpreter(spots, symbol) ? JIT_TIER_INTERPRETER : TIER_NATIVE;
}

static void describe_plain(struct spot *spot, enum spot_type type, const char *tier,
			   const char *name)
{
	spot->type = type;
	spot->tier = tier;
	spot->name = text__clean(name, MAX_NAME_BYTES);
}

/* Gives the spot's place in the cache, emptied if it held another. */
static struct spot *claim(struct spots *spots, const void *owner, uint64_t offset)
{
	uint64_t hash = ((uintptr_t)owner * 0x9e3779b1 + offset) * 0x9e3779b97f4a7c15ULL;
	struct spot *spot;

	spots->cache = spots->cache ?: xcalloc(1U << CACHE_BITS, sizeof(*spot));
	spot = &spots->cache[hash >> (64 - CACHE_BITS)];
	if (spot->owner != owner || spot->offset != offset) {
		free(spot->name);
		free(spot->rule);
		*spot = (struct spot){ owner, offset };
	}
	return spot;
}

/* The kernel takes 0.1 s to list its symbols, so that waits until a name is shown. */
static void describe_kernel(struct spots *spots, struct spot *spot)
{
	const char *symbol = NULL;

	if (spots->names_kernel)
		symbol = natives__kernel_symbol(spots->natives, spot->offset);
	describe_plain(spot, SPOT_KERNEL, TIER_KERNEL, symbol ?: "[kernel]");
}

/* At most one of the three says what holds an address. */
struct holder {
	struct place place;
	bool is_kernel;
	const struct task_change *mapping;
};

static struct holder find_holder(struct spots *spots, const struct viewpoint *view,
				 uint64_t address)
{
	struct holder holder = {};

	if (view->life)
		holder.place = life_index__resolve(view->life, address, view->time_ns);
	if (holder.place.function || holder.place.region)
		return holder;
	holder.is_kernel = (int64_t)address < 0;
	if (holder.is_kernel)
		spots->natives->kernel_sampled = true;
	else if ((holder.mapping = tasks__mapping(spots->tasks, view->pid, view->perf_ns, address)))
		natives__open(spots->natives, holder.mapping->native);
	return holder;
}

void spots__note(struct spots *spots, const struct viewpoint *view, uint64_t address)
{
	find_holder(spots, view, address);
}

const struct spot *spots__find(struct spots *spots, const struct viewpoint *view, uint64_t address)
{
	static const struct spot unknown = { .name = "[unknown]", .tier = TIER_NATIVE };
	struct holder holder = find_holder(spots, view, address);
	const struct task_change *mapping = holder.mapping;
	struct place place = holder.place;
	struct spot *spot;

	if (place.function) {
		spot = claim(spots, place.function, address - place.function->start);
		if (!spot->type)
			describe_function(spots, spot, view->life, place.function);
	} else if (place.region) {
		spot = claim(spots, place.region, 0);
		if (!spot->type)
			describe_plain(spot, SPOT_JIT, TIER_JIT, place.region->label);
	} else if (holder.is_kernel) {
		spot = claim(spots, spots->natives, address);
		if (!spot->type)
			describe_kernel(spots, spot);
	} else if (mapping) {
		spot = claim(spots, mapping->native, address - mapping->start + mapping->offset);
		if (!spot->type)
			describe_native(spots, spot, mapping->native);
	} else {
		return &unknown;
	}
	return spot->name ? spot : &unknown;
}

void spots__free(struct spots *spots)
{
	for (size_t i = 0; spots->cache && i < 1U << CACHE_BITS; i++) {
		free(spots->cache[i].name);
		free(spots->cache[i].rule);
	}
	free(spots->cache);
}
