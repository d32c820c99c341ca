/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Interned stacks: a tree of locations, in which a stack is the number of its innermost node. Texts
 * are compared as pointers, so all come from pools that outlast the table. An absent one is NULL.
 */
#ifndef JITSNOOP_STACK_TABLE_H
#define JITSNOOP_STACK_TABLE_H

#include "base/id_table.h"
#include "stacks/stack.h"

#define EMPTY_STACK 0

/* Beside those of enum frame_view. */
enum location_flag {
	LOCATION_INLINED = 1 << 4, /* into its caller */
	LOCATION_MARK = 1 << 5, /* it is no call, and has no tier */
};

/* What a frame has in common with those of other samples. The fields are as in struct frame. */
struct location {
	const char *name, *function, *tier, *file, *runtime, *binary, *build_id;
	uint64_t offset;
	uint32_t line;
	uint32_t flags;
};

/* A caller has a lower number than its callees. */
struct stack_node {
	uint32_t caller; /* a stack */
	uint32_t location;
};

struct thread {
	uint32_t pid, tid;
	const char *comm; /* of its process */
	const char *name;
	const char *cgroup; /* as in /proc/PID/cgroup */
	const char *container; /* the whole ID */
	const char *pod, *namespace; /* in Kubernetes */
};

/* All zeros is an empty one. */
struct stack_table {
	ID_TABLE(struct location) locations;
	ID_TABLE(struct stack_node) nodes;
	ID_TABLE(struct thread) threads;
};

/* The root of the stacks that lack their outer frames, which would otherwise look like roots. */
extern const struct location incomplete_location;

struct location location__of(const struct frame *frame);
/* Makes it what the options show of it. False if they leave it out. */
bool location__view(struct location *location, const struct frame_options *options);

static inline const struct stack_node *stack_table__node(const struct stack_table *table,
							 uint32_t stack)
{
	return &table->nodes.items[stack - 1];
}

/* The innermost one of a stack that is not empty. */
static inline const struct location *stack_table__leaf(const struct stack_table *table,
						       uint32_t stack)
{
	return &table->locations.items[stack_table__node(table, stack)->location];
}

/* The stack in which `caller` calls the location of that number. */
uint32_t stack_table__enter(struct stack_table *table, uint32_t caller, uint32_t location);
uint32_t stack_table__add(struct stack_table *table, const struct stack *stack, bool with_lines);
void stack_table__free(struct stack_table *table);

#endif
