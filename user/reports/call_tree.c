// SPDX-License-Identifier: BSD-2-Clause
#include "reports/call_tree.h"

#include <utlist.h>

/* A semicolon would split a folded frame, so it becomes a colon, as in other tools. */
static const char *intern(struct call_tree *tree, const char *text)
{
	__cleanup_free char *copy = strchr(text, ';') ? xstrdup(text) : NULL;

	for (char *at = copy; at && (at = strchr(at, ';'));)
		*at = ':';
	return string_pool__add(&tree->names, copy ?: text);
}

static void count_tier(struct call_node *node, const char *tier)
{
	vec_for_each(count, &node->tiers) {
		if (!strcmp(count->tier, tier)) {
			count->samples++;
			return;
		}
	}
	*vec_add(&node->tiers) = (struct tier_count){ tier, 1 };
}

struct call_node *call_tree__begin(struct call_tree *tree, uint64_t period)
{
	tree->periods_differ |= tree->root.samples && period != tree->period;
	tree->period = period;
	tree->root.samples++;
	tree->root.weight += period;
	return &tree->root;
}

void call_tree__end(struct call_tree *tree, struct call_node *leaf)
{
	leaf->own_samples++;
	leaf->own_weight += tree->period;
}

struct call_node *call_tree__enter(struct call_tree *tree, struct call_node *caller,
				   const char *name, const char *tier)
{
	struct call_node wanted = { .key = { caller, intern(tree, name) } }, *node;

	HASH_FIND(hh, tree->nodes, &wanted.key, sizeof(wanted.key), node);
	if (!node) {
		node = xmemdup(&wanted, sizeof(wanted));
		HASH_ADD(hh, tree->nodes, key, sizeof(node->key), node);
		LL_PREPEND(caller->children, node);
	}
	node->samples++;
	node->weight += tree->period;
	if (tier)
		count_tier(node, tier);
	return node;
}

static int compare_names(const struct call_node *a, const struct call_node *b)
{
	return strcmp(a->key.name, b->key.name);
}

static void sort_children(struct call_node *node)
{
	LL_SORT(node->children, compare_names);
}

void call_tree__sort(struct call_tree *tree)
{
	sort_children(&tree->root);
	for (struct call_node *node = tree->nodes; node; node = node->hh.next)
		sort_children(node);
}

static void free_node(struct call_node *node)
{
	vec_free(&node->tiers);
	free(node);
}

void call_tree__free(struct call_tree *tree)
{
	hash_free(tree->nodes, free_node);
	string_pool__free(&tree->names);
}
