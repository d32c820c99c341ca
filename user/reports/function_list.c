// SPDX-License-Identifier: BSD-2-Clause
#include "reports/function_list.h"

#include "base/json.h"

static bool has_baseline(const struct functions *functions)
{
	return functions->sides[SIDE_BASELINE].samples;
}

static bool is_listed(const struct functions *functions, const struct function_row *row,
		      size_t max_rows)
{
	size_t place = row - functions->rows.items;

	if (!has_baseline(functions))
		return place < max_rows;
	return place < max_rows - max_rows / 2 || functions->rows.count - place <= max_rows / 2;
}

static void print_name(const struct function_row *row, FILE *out)
{
	fprintf(out, "  [%c] %s", row->in_kernel ? 'k' : '.', row->name);
	if (row->key.line)
		fprintf(out, " (%s:%u)", row->file, row->line);
	fputc('\n', out);
}

static void print_time(const struct functions *functions, const uint64_t weights[NR_SIDES],
		       FILE *out)
{
	fprintf(out, " %7.2f%% %9.2f", functions__share(functions, weights, SIDE_CURRENT),
		(double)weights[SIDE_CURRENT] / NS_PER_SEC);
}

static void print_change(const struct functions *functions, const uint64_t weights[NR_SIDES],
			 FILE *out)
{
	fprintf(out, " %+7.2f%% %7.2f%% %7.2f%%", functions__change(functions, weights),
		functions__share(functions, weights, SIDE_BASELINE),
		functions__share(functions, weights, SIDE_CURRENT));
}

void functions__print(const struct functions *functions, size_t max_rows, FILE *out)
{
	typeof(print_time) *print = has_baseline(functions) ? print_change : print_time;
	bool was_listed = true;

	if (has_baseline(functions))
		fprintf(out, " %8s %8s %8s %8s %8s %8s  Function\n", "Self", "before", "after",
			"Total", "before", "after");
	else
		fprintf(out, " %8s %9s %8s %9s  Function\n", "Self", "seconds", "Total", "seconds");
	vec_for_each(row, &functions->rows) {
		if (!is_listed(functions, row, max_rows)) {
			fputs(take(was_listed, false) && has_baseline(functions) ? "      ...\n"
										 : "",
			      out);
			continue;
		}
		print(functions, row->self, out);
		print(functions, row->total, out);
		print_name(row, out);
	}
}

static void add_percent(json_object *object, const char *key, double percent)
{
	__cleanup_free char *text = xasprintf("%.4f", percent);

	json__add(object, key, json_object_new_double_s(percent, text));
}

static json_object *describe(const struct functions *functions, const struct function_row *row)
{
	json_object *object = json_object_new_object();

	json__add_string(object, "name", row->name);
	json__add_string(object, "runtime",
			 row->key.runtime
				 ?: row->in_kernel ? TIER_KERNEL
						   : TIER_NATIVE);
	json__add_number(object, "self_ns", row->self[SIDE_CURRENT]);
	json__add_number(object, "total_ns", row->total[SIDE_CURRENT]);
	json__add_string(object, "file", row->file);
	if (row->line)
		json__add_number(object, "line", row->line);
	if (has_baseline(functions)) {
		json__add_number(object, "baseline_self_ns", row->self[SIDE_BASELINE]);
		json__add_number(object, "baseline_total_ns", row->total[SIDE_BASELINE]);
		add_percent(object, "self_change_percent", functions__change(functions, row->self));
		add_percent(object, "total_change_percent",
			    functions__change(functions, row->total));
	}
	return object;
}

void functions__print_json(const struct functions *functions, size_t max_rows, FILE *out)
{
	vec_for_each(row, &functions->rows) {
		__cleanup_json json_object *object =
			is_listed(functions, row, max_rows) ? describe(functions, row) : NULL;

		if (object)
			fprintf(out, "%s\n", json__line(object));
	}
}
