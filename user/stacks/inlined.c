// SPDX-License-Identifier: BSD-2-Clause
#include "stacks/inlined.h"

#include "arch/arch.h"
#include "formats/inlining.h"

#define MAX_DEPTH 256

/* Scopes, innermost first. */
struct chain {
	const struct jit_scope *scopes[MAX_DEPTH];
	size_t depth;
};

/* One that does not reach the compiled function is empty. */
static void follow(struct chain *chain, const struct jit_inlining *inlining, uint32_t number)
{
	const struct jit_scope *scope;

	for (chain->depth = 0;
	     chain->depth < MAX_DEPTH && (scope = inlining__scope(inlining, number));
	     number = inlining__caller(inlining, number))
		chain->scopes[chain->depth++] = scope;
	if (chain->depth && chain->scopes[chain->depth - 1]->caller)
		chain->depth = 0;
}

static void add_chain(frames_t *frames, struct namer *namer, const struct frame *outer,
		      const struct jit_inlining *inlining, const struct chain *chain, size_t from)
{
	struct frame last = *outer;

	for (size_t i = from; i < chain->depth; i++) {
		const struct jit_scope *scope = chain->scopes[i];
		struct jit_source_frame call = { inlining__text(inlining, scope->name),
						 inlining__text(inlining, scope->file), scope->line,
						 outer->tier };
		struct frame inner;

		if (i + 1 == chain->depth) {
			namer__set_line(namer, &last, call.file, call.line);
			break;
		}
		inner = namer__source_frame(namer, outer->runtime, &call);
		inner.in_c_library = outer->in_c_library;
		inner.binary = outer->binary;
		inner.build_id = outer->build_id;
		inner.view = VIEW_SOURCE_ONLY;
		inner.is_inlined = last.is_source = true;
		*vec_add(frames) = inner;
	}
	*vec_add(frames) = last;
}

void inlined__add_frames(frames_t *frames, struct namer *namer, const struct frame *outer,
			 const struct jit_inlining *inlining, uint32_t scope)
{
	struct chain chain;

	follow(&chain, inlining, scope);
	add_chain(frames, namer, outer, inlining, &chain, 0);
}

/* How many of the outer calls are the same functions, called from the same places. */
static size_t count_shared(const struct chain *a, const struct chain *b, bool *same_line)
{
	size_t shared = 0;

	for (*same_line = true; *same_line && shared < MIN(a->depth, b->depth); shared++) {
		const struct jit_scope *x = a->scopes[a->depth - 1 - shared];
		const struct jit_scope *y = b->scopes[b->depth - 1 - shared];

		if (x->name != y->name)
			break;
		*same_line = x->line == y->line;
	}
	return shared;
}

static bool has_inlined_calls(const struct jit_inlining *inlining)
{
	for (size_t i = 0; i < inlining->nr_scopes; i++) {
		if (inlining->scopes[i].caller)
			return true;
	}
	return false;
}

void inlined__add_estimate(frames_t *frames, struct namer *namer, const struct frame *outer,
			   const struct jit_inlining *inlining, const struct estimate *estimate,
			   bool only_sure)
{
	size_t first = frames->count, unsure;
	struct chain likely, other;
	struct frame *frame;
	bool same_line;

	follow(&likely, inlining, estimate->likely);
	follow(&other, inlining, estimate->other);
	unsure = likely.depth - count_shared(&likely, &other, &same_line);
	add_chain(frames, namer, outer, inlining, &likely, only_sure ? unsure : 0);
	for (frame = &frames->items[first]; !only_sure && unsure && frame->is_inlined; unsure--)
		frame++->view |= VIEW_UNSURE;
	if (!same_line && only_sure)
		namer__set_line(namer, frame, NULL, 0);
	else if (!same_line || (unsure && !only_sure))
		frame->view |= VIEW_UNSURE_LINE;
	frames->items[first].is_estimated = !estimate->is_exact && has_inlined_calls(inlining);
}

bool inlined__find_scope(const struct jit_code *code, uint64_t offset, uint32_t *scope)
{
	bool is_sparse = code->inlining->is_sparse;
	const struct jit_position *position =
		inlining__position(code->inlining, offset + is_sparse);

	*scope = position ? position->scope : 0;
	return !is_sparse || (position && position->offset == offset + 1 &&
			      (!code->bytes || arch->ends_in_call(code->bytes, offset + 1)));
}
