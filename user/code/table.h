/* SPDX-License-Identifier: BSD-2-Clause */
/* The live functions of a process. A forked child shares its parent's until one changes it. */
#ifndef JITSNOOP_TABLE_H
#define JITSNOOP_TABLE_H

#include "base/ranges.h"
#include "jitsnoop/frames.h"

#define MAX_FUNCTIONS 4000000
#define MAX_TABLE_NAME_BYTES (256U << 20)
#define MAX_KINDS 1024

/* What many functions have in common. Kinds are never freed. */
struct kind {
	uint32_t id;
	bool unnamed;
	const char *runtime;
	const char *tier; /* or NULL */
};

struct function {
	struct range range;
	const struct kind *kind;
	uint64_t time_ns;
	struct jit_code *held; /* bytes, lines and unwind data that are not on disk yet */
	uint64_t stored_at; /* where the recorder has put them, or 0 */
	uint32_t entry_offset;
	uint32_t checksum; /* of its bytes, as the recorder has had them, or 0 */
	char name[];
};

struct table {
	struct ranges functions;
	size_t count;
	uint64_t code_bytes;
	uint64_t name_bytes;
	size_t references;
};

const struct kind *kind__get(const char *runtime, const char *tier, bool unnamed);
/* A copy in one allocation, without the name and the tier. */
struct jit_code *code__hold(const struct jit_code *code);
size_t code__held_bytes(const struct jit_code *code);

struct function *function__new(const struct kind *kind, const struct jit_code *code);
uint32_t function__checksum(const struct function *function, const void *bytes);
void function__free(struct function *function);

struct table *table__new(void);
struct table *table__share(struct table *table);
void table__put(struct table *table);
/* Makes the table safe to change, by copying it if it is shared. */
struct table *table__own(struct table **table);
bool table__is_full(const struct table *table);
struct function *table__first_in(const struct table *table, uint64_t start, uint64_t end);
struct function *table__starting_at(const struct table *table, uint64_t start);
/* The caller has removed whatever the function overlaps. */
void table__insert(struct table *table, struct function *function);
void table__remove(struct table *table, struct function *function);
/* Removes and frees the functions that overlap the range. */
void table__discard(struct table *table, uint64_t start, uint64_t end);

#define table__for_each_in(item, table, start, end) \
	ranges__for_each_in(struct function, item, &(table)->functions, start, end)
#define table__for_each(item, table) table__for_each_in(item, table, 0, UINT64_MAX)

#endif
