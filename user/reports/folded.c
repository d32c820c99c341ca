// SPDX-License-Identifier: BSD-2-Clause
/* Folded stacks: a line for each, with its frames from the root and its samples or its weight. */
#include <inttypes.h>

#include "reports/report.h"

static void write_stacks(const struct call_node *caller, bool weighted, bytes_t *line, FILE *out)
{
	size_t length = line->count;

	for (const struct call_node *node = caller->children; node; node = node->next) {
		line->count = length;
		bytes__append(line, ";", !!caller->key.parent);
		bytes__append(line, node->key.name, strlen(node->key.name));
		if (node->own_samples)
			fprintf(out, "%.*s %" PRIu64 "\n", (int)line->count, line->items,
				weighted ? node->own_weight : node->own_samples);
		write_stacks(node, weighted, line, out);
	}
}

void folded__write(const struct profile *profile, FILE *out)
{
	__cleanup_vec bytes_t line = {};

	write_stacks(&profile->tree.root, profile->tree.periods_differ, &line, out);
}
