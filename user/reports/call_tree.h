/* SPDX-License-Identifier: BSD-2-Clause */
/* Stacks merged by the names of their frames. */
#ifndef JITSNOOP_CALL_TREE_H
#define JITSNOOP_CALL_TREE_H

#include "base/hash.h"
#include "base/intern.h"

struct tier_count {
	const char *tier;
	uint64_t samples;
};

struct call_node {
	UT_hash_handle hh;
	struct {
		struct call_node *parent;
		const char *name;
	} key;
	struct call_node *children, *next;
	uint64_t samples; /* with those of its children */
	uint64_t weight; /* the sum of their periods */
	uint64_t own_samples;
	uint64_t own_weight;
	VEC(struct tier_count) tiers; /* a name may run in several; a thread has none */
};

/* All zeros is an empty tree. Its memory grows with the distinct stacks, not with the samples. */
struct call_tree {
	struct call_node root;
	struct call_node *nodes;
	struct string_pool names;
	uint64_t period; /* of the sample being added */
	bool periods_differ;
};

/* Begins a sample, and returns the root. */
struct call_node *call_tree__begin(struct call_tree *tree, uint64_t period);
/* Ends it, in its innermost frame. */
void call_tree__end(struct call_tree *tree, struct call_node *leaf);
/* Counts the sample in a callee of `caller`, and returns that. The tier must outlast the tree. */
struct call_node *call_tree__enter(struct call_tree *tree, struct call_node *caller,
				   const char *name, const char *tier);
/* Puts every node's children in order of name. */
void call_tree__sort(struct call_tree *tree);
void call_tree__free(struct call_tree *tree);

#endif
