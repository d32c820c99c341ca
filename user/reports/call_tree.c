// SPDX-License-Identifier: BSD-2-Clause
#include "reports/call_tree.h"

#include <utlist.h>

/* One of the profile's stacks, below the node of a thread. Several may come to the same node. */
struct branch {
	struct call_node *thread;
	uint64_t stack;
	struct call_node *node;
	size_t caller; /* a branch that was added earlier */
	struct call_amount total[NR_SIDES];
};

struct builder {
	struct call_tree *tree;
	const struct profile *profile;
	const char **labels; /* by location */
	ID_TABLE(struct branch) branches;
	VEC(uint32_t) path;
};

/* A semicolon would split a folded frame, so it becomes a colon, as in other tools. */
static const char *intern(struct call_tree *tree, const char *text)
{
	__cleanup_free char *copy = strchr(text, ';') ? xstrdup(text) : NULL;

	for (char *at = copy; at && (at = strchr(at, ';'));)
		*at = ':';
	return string_pool__add(&tree->names, copy ?: text);
}

static void count_tier(struct call_node *node, const char *tier, uint64_t samples)
{
	vec_for_each(count, &node->tiers) {
		if (!strcmp(count->tier, tier)) {
			count->samples += samples;
			return;
		}
	}
	*vec_add(&node->tiers) = (struct tier_count){ tier, samples };
}

static void add_amount(struct call_amount *sum, struct call_amount amount)
{
	sum->samples += amount.samples;
	sum->weight += amount.weight;
}

static struct call_node *enter(struct call_tree *tree, struct call_node *caller, const char *name)
{
	struct call_node wanted = { .key = { caller, name } }, *node;

	HASH_FIND(hh, tree->nodes, &wanted.key, sizeof(wanted.key), node);
	if (!node) {
		node = xmemdup(&wanted, sizeof(wanted));
		HASH_ADD(hh, tree->nodes, key, sizeof(node->key), node);
		LL_PREPEND(caller->children, node);
	}
	return node;
}

static const char *label_of(struct builder *builder, uint32_t stack)
{
	const struct stack_table *table = &builder->profile->table;
	const char **label = &builder->labels[stack_table__node(table, stack)->location];
	const struct location *location = stack_table__leaf(table, stack);
	__cleanup_free char *text = NULL;

	if (*label)
		return *label;
	text = profile__label(builder->profile, location->name, location);
	return *label = intern(builder->tree, text);
}

static size_t find_branch(struct builder *builder, struct call_node *thread, uint32_t stack)
{
	const struct stack_table *table = &builder->profile->table;
	struct branch wanted = { thread, .node = NULL };
	size_t key_size = offsetof(struct branch, node), known;

	/* Outwards, up to a branch that there is. The empty stack's is the thread's own. */
	for (builder->path.count = 0;; stack = stack_table__node(table, stack)->caller) {
		wanted.stack = stack;
		known = *id_index__find(&builder->branches.index, builder->branches.items,
					builder->branches.count, sizeof(wanted), &wanted, key_size);
		if (known || stack == EMPTY_STACK)
			break;
		*vec_add(&builder->path) = stack;
	}
	wanted.node = thread;
	known = id_table__add_by_key(&builder->branches, &wanted, key_size);
	while (builder->path.count) {
		wanted.stack = builder->path.items[--builder->path.count];
		wanted.caller = known;
		wanted.node = enter(builder->tree, builder->branches.items[known].node,
				    label_of(builder, wanted.stack));
		known = id_table__add_by_key(&builder->branches, &wanted, key_size);
	}
	return known;
}

static void add_count(struct builder *builder, const struct stack_count *count)
{
	const struct thread *thread = &builder->profile->table.threads.items[count->thread];
	struct call_amount amount = { count->samples, count->weight };
	struct call_tree *tree = builder->tree;
	size_t found =
		find_branch(builder, enter(tree, &tree->root, intern(tree, thread__label(thread))),
			    count->stack);
	struct branch *branch = &builder->branches.items[found];

	add_amount(&branch->total[count->side], amount);
	add_amount(&branch->node->own[count->side], amount);
	add_amount(&tree->root.total[count->side], amount);
}

static void add_totals(struct builder *builder)
{
	struct branch *branches = builder->branches.items;

	for (size_t i = builder->branches.count; i--;) {
		for (enum side side = 0; side < NR_SIDES; side++) {
			add_amount(&branches[i].node->total[side], branches[i].total[side]);
			if (branches[i].stack != EMPTY_STACK)
				add_amount(&branches[branches[i].caller].total[side],
					   branches[i].total[side]);
		}
	}
	vec_for_each(branch, &builder->branches) {
		const char *tier =
			branch->stack == EMPTY_STACK
				? NULL
				: stack_table__leaf(&builder->profile->table, branch->stack)->tier;

		if (tier && branch->total[SIDE_CURRENT].samples)
			count_tier(branch->node, tier, branch->total[SIDE_CURRENT].samples);
	}
}

static int compare_names(const struct call_node *a, const struct call_node *b)
{
	return strcmp(a->key.name, b->key.name);
}

static void sort_children(struct call_node *node)
{
	LL_SORT(node->children, compare_names);
}

void call_tree__build(struct call_tree *tree, const struct profile *profile)
{
	__cleanup_free const char **labels =
		xcalloc(profile->table.locations.count, sizeof(*labels));
	struct builder builder = { tree, profile, labels };

	vec_for_each(count, &profile->counts)
		add_count(&builder, count);
	add_totals(&builder);
	id_table__free(&builder.branches);
	vec_free(&builder.path);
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
