// SPDX-License-Identifier: BSD-2-Clause
/* Reports one method: its size, its name, its unwind data, and from when until when it is there. */
#include "runtimes/dotnet/clr.h"
#include "runtimes/dotnet/names.h"
#include "runtimes/known.h"

#define MAX_PARTS 65536
#define MAX_UNWOUND_BYTES (1U << 20)
#define MAX_WAIT_NS (500 * NS_PER_MS)

bool clr__end_code(struct jit *jit, uint64_t start)
{
	struct clr *clr = jit->state;
	struct jit_symbol known;

	if (!jit_lookup(jit, start, &known) || known.address != start)
		return true;
	/* The probe's word on a compilation may still be on its way. */
	if (clr->reuse_ns == NEVER) {
		clr->owes_unloads = true;
		return false;
	}
	jit_unload_at(jit, start, 1, clr->reuse_ns);
	clr->earliest_ns = MAX(clr->earliest_ns, clr->reuse_ns);
	return true;
}

/* For the probe's word on code that the walk has seen. */
static bool keeps_waiting(struct jit *jit)
{
	struct clr *clr = jit->state;

	if (!jit_is_attached(jit, &clr_compile_probe))
		return false;
	clr->waiting = true;
	clr->waiting_since_ns = clr->waiting_since_ns ?: now_ns();
	return now_ns() - clr->waiting_since_ns < MAX_WAIT_NS;
}

/*
 * In a collectible heap an early time would take samples from a predecessor, so the probe's word
 * is worth a wait. So it is for any dynamic method: a call left unmatched keeps the walks in doubt.
 */
static int choose_time(const struct clr_namer *namer, bool collectible, uint64_t compile_ns,
		       struct jit_code *code)
{
	bool awaits_probe = collectible || namer->dynamic_name;
	struct jit *jit = namer->reader.jit;
	struct clr *clr = jit->state;

	if (!jit->last_walk_ns)
		return 0;
	if (collectible)
		clr__end_code(jit, code->start);
	if (!compile_ns && awaits_probe && keeps_waiting(jit))
		return -EAGAIN;
	if (compile_ns && awaits_probe)
		code->time_ns = MAX(compile_ns, clr->earliest_ns);
	else if (!collectible)
		code->time_ns = MAX(compile_ns, clr->since_ns);
	else
		clr->earliest_ns = now_ns(); /* its late call will pass for a namesake's */
	return 0;
}

static int translate_unwind_data(struct reader *reader, const struct jit_code *code,
				 const struct win_function *parts, size_t count,
				 struct win_unwind *unwind)
{
	__cleanup_free uint8_t *bytes = xrealloc(NULL, code->size);
	uint64_t base = code->start - parts->begin;
	int err = reader__read(reader, code->start, bytes, code->size);

	for (const struct win_function *part = parts; !err && part < parts + count; part++) {
		uint64_t address = base + part->unwind_info;
		uint8_t info[WIN_UNWIND_MAX_BYTES];

		if (part->end - parts->begin > code->size)
			return -EBADMSG;
		err = reader__read(reader, address, info, WIN_UNWIND_HEADER_BYTES);
		if (!err)
			err = reader__read(reader, address, info, win_unwind__info_bytes(info));
		if (!err)
			err = win_unwind__add(unwind, info, bytes, part->begin - parts->begin,
					      part->end - parts->begin);
	}
	return err;
}

int clr__load_method(struct clr_namer *namer, const struct clr_code *found)
{
	struct jit *jit = namer->reader.jit;
	struct jit_code code = { found->start, .name = namer->name.data, .tier = found->tier };
	__cleanup_free struct win_function *parts = NULL;
	struct win_unwind unwind = {};
	struct clr *clr = jit->state;
	uint64_t compile_ns;
	bool known;
	int err;

	if (!found->nr_parts || found->nr_parts > MAX_PARTS)
		return -EBADMSG;
	parts = xcalloc(found->nr_parts, sizeof(*parts));
	err = reader__read(&namer->reader, found->parts, parts, found->nr_parts * sizeof(*parts));
	if (err || parts[found->nr_parts - 1].end <= parts->begin)
		return err ?: -EBADMSG;
	code.size = parts[found->nr_parts - 1].end - parts->begin;
	if (clr_namer__spell(namer, found->method)) {
		code.name = "[jit dotnet]";
		code.flags = JIT_CODE_UNNAMED;
	}
	known = jit->last_walk_ns && function__is_known(jit, &code);
	if (known && !namer->dynamic_name)
		return 0;
	/* A dynamic method may be the namesake of the one that was there. */
	compile_ns = clr_compiles__take(&clr->compiles, found->method, namer->dynamic_name);
	if (known && !compile_ns)
		return 0;
	err = choose_time(namer, found->collectible, compile_ns, &code);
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
