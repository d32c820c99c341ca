// SPDX-License-Identifier: BSD-2-Clause
#include "reports/functions.h"

#define NO_ROW UINT32_MAX

struct tree_node {
	uint64_t self[NR_SIDES], total[NR_SIDES];
	uint32_t first_callee, next;
};

struct location_sums {
	uint32_t row;
	uint64_t self, total; /* of both sides */
};

/* One profile on its way into the table. */
struct addition {
	struct functions *functions;
	const struct stack_table *table;
	struct tree_node *nodes; /* by stack */
	struct location_sums *locations;
	uint32_t *open_calls; /* by row: how many of the present stack's frames it has */
};

static uint32_t row_of(struct functions *functions, const struct location *location)
{
	struct function_row row = { { location->function, location->runtime } };

	if (location->flags & LOCATION_MARK)
		return NO_ROW;
	if (functions->by_line && location->line) {
		row.key.file = location->file;
		row.key.line = location->line;
	}
	row.in_kernel = !strcmp(location->tier, TIER_KERNEL);
	return id_table__add_by_key(&functions->rows, &row, sizeof(row.key));
}

static void build_tree(struct addition *addition, const struct profile *profile)
{
	vec_for_each(count, &profile->counts)
		addition->nodes[count->stack].self[count->side] += count->weight;
	for (uint32_t stack = addition->table->nodes.count; stack != EMPTY_STACK; stack--) {
		struct tree_node *node = &addition->nodes[stack];
		struct tree_node *caller =
			&addition->nodes[stack_table__node(addition->table, stack)->caller];

		for (enum side side = 0; side < NR_SIDES; side++) {
			node->total[side] += node->self[side];
			caller->total[side] += node->total[side];
		}
		node->next = take(caller->first_callee, stack);
	}
}

static void add_callees(struct addition *addition, uint32_t caller)
{
	for (uint32_t stack = addition->nodes[caller].first_callee; stack != EMPTY_STACK;
	     stack = addition->nodes[stack].next) {
		struct location_sums *sums =
			&addition->locations[stack_table__node(addition->table, stack)->location];
		const struct tree_node *node = &addition->nodes[stack];

		for (enum side side = 0; sums->row != NO_ROW && side < NR_SIDES; side++) {
			struct function_row *row = &addition->functions->rows.items[sums->row];

			row->self[side] += node->self[side];
			row->total[side] += addition->open_calls[sums->row] ? 0 : node->total[side];
			sums->self += node->self[side];
			sums->total += node->total[side];
		}
		if (sums->row != NO_ROW)
			addition->open_calls[sums->row]++;
		add_callees(addition, stack);
		if (sums->row != NO_ROW)
			addition->open_calls[sums->row]--;
	}
}

static void add_part(struct functions *functions, struct function_part part,
		     const struct location_sums *sums)
{
	uint32_t id = id_table__add_by_key(&functions->parts, &part,
					   offsetof(struct function_part, self));

	functions->parts.items[id].self += sums->self;
	functions->parts.items[id].total += sums->total;
}

static void add_totals(struct side_totals *sum, const struct side_totals *totals)
{
	if (!totals->samples)
		return;
	sum->first_ns = sum->samples ? MIN(sum->first_ns, totals->first_ns) : totals->first_ns;
	sum->last_ns = MAX(sum->last_ns, totals->last_ns);
	sum->samples += totals->samples;
	sum->weight += totals->weight;
}

void functions__add(struct functions *functions, const struct profile *profile)
{
	const struct stack_table *table = &profile->table;
	__cleanup_free struct tree_node *nodes = xcalloc(table->nodes.count + 1, sizeof(*nodes));
	__cleanup_free struct location_sums *sums = xcalloc(table->locations.count, sizeof(*sums));
	__cleanup_free uint32_t *open_calls =
		xcalloc(functions->rows.count + table->locations.count, sizeof(*open_calls));
	struct addition addition = { functions, table, nodes, sums, open_calls };

	for (size_t i = 0; i < table->locations.count; i++)
		sums[i].row = row_of(functions, &table->locations.items[i]);
	build_tree(&addition, profile);
	add_callees(&addition, EMPTY_STACK);
	for (size_t i = 0; i < table->locations.count; i++) {
		const struct location *location = &table->locations.items[i];

		if (!sums[i].total)
			continue;
		add_part(functions, (struct function_part){ sums[i].row, .name = location->name },
			 &sums[i]);
		if (location->file)
			add_part(functions,
				 (struct function_part){ sums[i].row, location->line,
							 .file = location->file },
				 &sums[i]);
	}
	for (enum side side = 0; side < NR_SIDES; side++)
		add_totals(&functions->sides[side], &profile->sides[side]);
}

/* The best comes last. */
static int compare_parts(const void *first, const void *second)
{
	const struct function_part *a = first, *b = second;
	int order = COMPARE(!!a->line, !!b->line) ?: COMPARE(a->self, b->self);

	order = order ?: COMPARE(a->total, b->total) ?: COMPARE(b->line, a->line);
	return order ?: strcmp(b->name ?: "", a->name ?: "");
}

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct function_row *a = first, *b = second;
	const struct functions *functions = context;
	int order = COMPARE(functions__change(functions, b->self),
			    functions__change(functions, a->self));

	order = order
			?: COMPARE(functions__change(functions, b->total),
				   functions__change(functions, a->total));
	return order ?: strcmp(a->name, b->name) ?: COMPARE(a->line, b->line);
}

void functions__finish(struct functions *functions)
{
	size_t count = 0;

	vec_sort(&functions->parts, compare_parts);
	vec_for_each(part, &functions->parts) {
		struct function_row *row = &functions->rows.items[part->row];

		row->name = part->name ?: row->name;
		if (part->file) {
			row->file = part->file;
			row->line = part->line;
		}
	}
	/* The others are only in stacks that a filter has left out. */
	vec_for_each(row, &functions->rows) {
		if (row->name)
			functions->rows.items[count++] = *row;
	}
	functions->rows.count = count;
	if (count)
		qsort_r(functions->rows.items, count, sizeof(*functions->rows.items), compare_rows,
			functions);
}

void functions__free(struct functions *functions)
{
	id_table__free(&functions->rows);
	id_table__free(&functions->parts);
}
