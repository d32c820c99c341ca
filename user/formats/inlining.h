/* SPDX-License-Identifier: BSD-2-Clause */
/* The inlined calls of a function: building the tables, storing them, and looking them up. */
#ifndef JITSNOOP_INLINING_H
#define JITSNOOP_INLINING_H

#include "base/util.h"
#include "jitsnoop/frames.h"

/* All zeros is an empty one. Equal texts and equal scopes are kept once. */
struct inlining_builder {
	struct jit_inlining made; /* the owner sets the fields that are not tables */
	VEC(struct jit_scope) scopes;
	VEC(struct jit_position) positions;
	VEC(struct jit_fault) faults;
	bytes_t texts;
	struct inlining_key *known_texts, *known_scopes;
};

/* Gives the scope's number. `name` and `file` may be NULL. */
uint32_t inlining_builder__add_scope(struct inlining_builder *builder, uint32_t caller,
				     const char *name, const char *file, uint32_t line);
/* By ascending offset. Of several at one offset the last counts. */
void inlining_builder__add_position(struct inlining_builder *builder, uint32_t offset,
				    uint32_t scope);
/* Gives the code what has been built, if anything. That lasts as long as the builder. */
void inlining_builder__attach(struct inlining_builder *builder, struct jit_code *code);
void inlining_builder__free(struct inlining_builder *builder);

#define __cleanup_inlining __cleanup(inlining_builder__free)

/* Appends the stored form. */
void inlining__put(bytes_t *out, const struct jit_inlining *inlining);
/* The tables point into `data`, which must be aligned for them. False if it is no stored form. */
bool inlining__parse(struct jit_inlining *inlining, const void *data, size_t size);

/* These two take any number, and give NULL or "" for one that the tables do not have. */
const struct jit_scope *inlining__scope(const struct jit_inlining *inlining, uint32_t number);
const char *inlining__text(const struct jit_inlining *inlining, uint32_t offset);
/* The number of the scope that this one was inlined into, which is lower, or 0. */
uint32_t inlining__caller(const struct jit_inlining *inlining, uint32_t number);
/* The last position at or before an offset, or NULL. */
const struct jit_position *inlining__position(const struct jit_inlining *inlining, uint64_t offset);

#endif
