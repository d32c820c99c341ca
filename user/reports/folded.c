// SPDX-License-Identifier: BSD-2-Clause
/*
 * Folded stacks: a line for each, with its frames from the root and its samples or its weight. With
 * a baseline that one's number comes first, as flamegraph.pl takes a difference.
 */
#include <inttypes.h>

#include "reports/call_tree.h"
#include "reports/report.h"

static void write_amount(const struct profile *profile, struct call_amount amount, FILE *out)
{
	bool is_weighted =
		profile->tick_weight || profile->periods_differ || profile->unit == UNIT_WAIT_US;

	fprintf(out, " %" PRIu64,
		is_weighted ? amount.weight / (profile->tick_weight ?: 1) : amount.samples);
}

static void write_stacks(const struct profile *profile, const struct call_node *caller,
			 bytes_t *line, FILE *out)
{
	size_t length = line->count;

	for (const struct call_node *node = caller->children; node; node = node->next) {
		line->count = length;
		bytes__append(line, ";", !!caller->key.parent);
		bytes__append(line, node->key.name, strlen(node->key.name));
		if (node->own[SIDE_CURRENT].samples || node->own[SIDE_BASELINE].samples) {
			fwrite(line->items, 1, line->count, out);
			if (profile__has_baseline(profile))
				write_amount(profile, node->own[SIDE_BASELINE], out);
			write_amount(profile, node->own[SIDE_CURRENT], out);
			fputc('\n', out);
		}
		write_stacks(profile, node, line, out);
	}
}

void folded__write(const struct profile *profile, FILE *out)
{
	__cleanup(call_tree__free) struct call_tree tree = {};
	__cleanup_vec bytes_t line = {};

	call_tree__build(&tree, profile);
	write_stacks(profile, &tree.root, &line, out);
}
