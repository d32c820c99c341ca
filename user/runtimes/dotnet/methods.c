// SPDX-License-Identifier: BSD-2-Clause
/* Reports one method: its size, its name, its unwind data, and from when it is there. */
#include "runtimes/dotnet/clr.h"

#define MAX_PARTS 65536
#define MAX_COMPILES 100000
#define MAX_UNWOUND_BYTES (1U << 20)
#define MAX_WAIT_NS (500 * NS_PER_MS)

static void free_compile(struct clr *clr, struct clr_compile *compile)
{
	HASH_DEL(clr->compiles, compile);
	free(compile->dynamic_name);
	free(compile);
}

static struct clr_compile *find_compile(const struct clr *clr, uint64_t method)
{
	struct clr_compile *compile;

	HASH_FIND(hh, clr->compiles, &method, sizeof(method), compile);
	return compile;
}

void clr__note_compile(struct clr *clr, uint64_t method, const char *dynamic_name, uint64_t time_ns)
{
	struct clr_compile *compile = find_compile(clr, method);

	/* Of two versions that one walk finds, the earlier must not be dated by the later. */
	if (compile && !dynamic_name && compile->time_ns >= clr->since_ns)
		return;
	if (compile || HASH_COUNT(clr->compiles) == MAX_COMPILES)
		free_compile(clr, compile ?: clr->compiles);
	compile = xcalloc(1, sizeof(*compile));
	compile->method = method;
	compile->time_ns = time_ns;
	compile->dynamic_name = dynamic_name ? xstrdup(dynamic_name) : NULL;
	HASH_ADD(hh, clr->compiles, method, sizeof(method), compile);
}

bool clr__compiles_dynamic_method(const struct clr *clr)
{
	for (const struct clr_compile *compile = clr->compiles; compile;
	     compile = compile->hh.next) {
		if (compile->dynamic_name)
			return true;
	}
	return false;
}

/* The table keeps the order of insertion. */
void clr__forget_compiles(struct clr *clr, uint64_t before_ns)
{
	while (clr->compiles && clr->compiles->time_ns < before_ns)
		free_compile(clr, clr->compiles);
}

/* When the compiler was called for the method that has just been spelt, or 0. */
static uint64_t take_compile_time(struct clr *clr, const struct clr_namer *namer, uint64_t method)
{
	struct clr_compile *compile = find_compile(clr, method);
	uint64_t time_ns;

	if (!compile ||
	    (namer->dynamic_name && !starts_with(compile->dynamic_name ?: "", namer->dynamic_name)))
		return 0;
	time_ns = compile->time_ns;
	free_compile(clr, compile);
	return time_ns;
}

/*
 * In most heaps no other code ever had this address, so an early time does no harm. In a
 * collectible one it would take samples from a predecessor, and the probe's word is worth a wait.
 */
static int choose_time(struct clr_namer *namer, const struct clr_code *code, uint64_t *time_ns)
{
	struct jit *jit = namer->reader.jit;
	struct clr *clr = jit->state;

	*time_ns = take_compile_time(clr, namer, code->method);
	if (!code->collectible || !jit->last_walk_ns) {
		*time_ns = jit->last_walk_ns ? MAX(*time_ns, clr->since_ns) : 0;
		return 0;
	}
	if (*time_ns)
		*time_ns = MAX(*time_ns, clr->last_unload_ns);
	if (*time_ns || !jit_is_attached(jit, &clr_compile_probe))
		return 0;
	clr->waiting = true;
	clr->waiting_since_ns = clr->waiting_since_ns ?: now_ns();
	return now_ns() - clr->waiting_since_ns < MAX_WAIT_NS ? -EAGAIN : 0;
}

static int translate_unwind_data(struct clr_reader *reader, const struct jit_code *code,
				 const struct win_function *parts, size_t count,
				 struct win_unwind *unwind)
{
	__cleanup_free uint8_t *bytes = xrealloc(NULL, code->size);
	uint64_t base = code->start - parts->begin;
	int err = clr_reader__read(reader, code->start, bytes, code->size);

	for (const struct win_function *part = parts; !err && part < parts + count; part++) {
		uint64_t address = base + part->unwind_info;
		uint8_t info[WIN_UNWIND_MAX_BYTES];

		if (part->end - parts->begin > code->size)
			return -EBADMSG;
		err = clr_reader__read(reader, address, info, WIN_UNWIND_HEADER_BYTES);
		err = err ?: clr_reader__read(reader, address, info, win_unwind__info_bytes(info));
		err = err
			      ?: win_unwind__add(unwind, info, bytes, part->begin - parts->begin,
						 part->end - parts->begin);
	}
	return err;
}

static bool is_loaded(struct jit *jit, const struct jit_code *code)
{
	struct jit_symbol known;
	const char *name = jit_lookup(jit, code->start, &known);

	return name && known.address == code->start && known.size == code->size &&
	       !strcmp(name, code->name);
}

int clr__load_method(struct clr_namer *namer, const struct clr_code *found)
{
	struct jit *jit = namer->reader.jit;
	struct jit_code code = { found->start, .name = namer->name.data, .tier = found->tier };
	__cleanup_free struct win_function *parts = NULL;
	struct win_unwind unwind = {};
	int err;

	if (!found->nr_parts || found->nr_parts > MAX_PARTS)
		return -EBADMSG;
	parts = xcalloc(found->nr_parts, sizeof(*parts));
	err = clr_reader__read(&namer->reader, found->parts, parts,
			       found->nr_parts * sizeof(*parts));
	if (err || parts[found->nr_parts - 1].end <= parts->begin)
		return err ?: -EBADMSG;
	code.size = parts[found->nr_parts - 1].end - parts->begin;
	if (clr_namer__spell(namer, found->method)) {
		code.name = "[jit dotnet]";
		code.flags = JIT_CODE_UNNAMED;
	}
	if (jit->last_walk_ns && is_loaded(jit, &code))
		return 0;
	err = choose_time(namer, found, &code.time_ns);
	if (err)
		return err;
	if (code.size <= MAX_UNWOUND_BYTES &&
	    !translate_unwind_data(&namer->reader, &code, parts, found->nr_parts, &unwind)) {
		code.cfi = unwind.cfi.items;
		code.cfi_size = unwind.cfi.count;
	}
	err = jit_load(jit, &code);
	vec_free(&unwind.cfi);
	return err;
}
