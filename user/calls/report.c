// SPDX-License-Identifier: BSD-2-Clause
#include "calls/report.h"

#include "base/json.h"

static int compare_identities(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->jit, b->jit) ?: strcmp(a->name, b->name);
}

static int compare_weights(const void *left, const void *right)
{
	const struct call_totals *a = &((const struct row *)left)->totals;
	const struct call_totals *b = &((const struct row *)right)->totals;
	int order = COMPARE(b->total_ns, a->total_ns) ?: COMPARE(b->calls, a->calls);

	return order ?: compare_identities(left, right);
}

void rows__merge(rows_t *rows)
{
	size_t kept = 0;

	vec_sort(rows, compare_identities);
	vec_for_each(row, rows) {
		struct row *last = kept ? &rows->items[kept - 1] : NULL;

		if (last && row->jit && !compare_identities(row, last)) {
			last->totals.calls += row->totals.calls;
			last->partial |= row->partial;
			free(row->name);
		} else {
			rows->items[kept++] = *row;
		}
	}
	rows->count = kept;
}

static void print_json(FILE *out, const struct row *row)
{
	__cleanup_json json_object *line = json_object_new_object();

	json__add_number(line, "pid", row->pid);
	json__add_string(line, "name", row->name);
	json__add_number(line, "calls", row->totals.calls);
	if (row->totals.timed) {
		json__add_number(line, "timed", row->totals.timed);
		json__add_number(line, "total_ns", row->totals.total_ns);
		json__add_number(line, "median_ns", row->median_ns);
		json__add_number(line, "p99_ns", row->p99_ns);
		json__add_number(line, "max_ns", row->totals.max_ns);
	}
	if (row->partial)
		json__add(line, "partial", json_object_new_boolean(true));
	fprintf(out, "%s\n", json__line(line));
}

static void print_time(FILE *out, const struct row *row, uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value = (double)ns;
	size_t unit = 0;
	int decimals;

	for (; value >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1000;
	/* Three digits in all. */
	decimals = (value < 10) + (value < 100);
	if (row->totals.timed)
		fprintf(out, " %6.*f %-2s", decimals, value, units[unit]);
	else
		fprintf(out, " %9s", "-");
}

static void print_table(FILE *out, const rows_t *rows)
{
	bool timed = rows->items[0].totals.timed;

	fprintf(out, "%7s %11s ", "PID", "CALLS");
	if (timed)
		fprintf(out, " %9s %9s %9s %9s", "TOTAL", "MEDIAN", "P99", "MAX");
	fputs("  FUNCTION\n", out);
	vec_for_each(row, rows) {
		const uint64_t times[] = { row->totals.total_ns, row->median_ns, row->p99_ns,
					   row->totals.max_ns };

		fprintf(out, "%7d %11llu%c", row->pid, row->totals.calls, row->partial ? '+' : ' ');
		for (size_t i = 0; timed && i < ARRAY_SIZE(times); i++)
			print_time(out, row, times[i]);
		fprintf(out, "  %s\n", row->name);
	}
}

char *rows__format(rows_t *rows, bool json)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	vec_sort(rows, compare_weights);
	if (json) {
		vec_for_each(row, rows)
			print_json(out, row);
	} else if (rows->count) {
		print_table(out, rows);
	}
	fclose(out);
	return text;
}

void rows__free(rows_t *rows)
{
	vec_for_each(row, rows)
		free(row->name);
	vec_free(rows);
}
