// SPDX-License-Identifier: BSD-2-Clause
#include "commands/top/table.h"

#include <bsd/libutil.h>
#include <bsd/string.h>
#include <inttypes.h>

#define CELL_BYTES CLEAN_COMM_BYTES

/* The command comes last: it is the only text that may not be ASCII. */
static const struct {
	const char *name;
	const char *heading;
	int width; /* as for printf */
} columns[NR_TOP_COLUMNS] = {
	[TOP_PID] = { "pid", "PID", 7 },
	[TOP_FUNCTIONS] = { "functions", "FUNCTIONS", 10 },
	[TOP_BYTES] = { "bytes", "BYTES", 6 },
	[TOP_COMPILES] = { "compiles", "COMPILES/s", 11 },
	[TOP_FLIPS] = { "flips", "FLIPS/s", 8 },
	[TOP_LOST] = { "lost", "LOST", 6 },
	[TOP_DEOPTS] = { "deopts", "DEOPTS/s", 9 },
	[TOP_CACHE] = { "cache", "CACHE", 6 },
	[TOP_RUNTIME] = { "runtime", "RUNTIME", -10 },
	[TOP_COMMAND] = { "command", "COMMAND", 0 },
};

int top_table__find_column(const char *name)
{
	for (int column = 0; column < NR_TOP_COLUMNS; column++) {
		if (!strcmp(columns[column].name, name))
			return column;
	}
	return -ENOENT;
}

static bool is_shown(const struct top_table *table, enum top_column column)
{
	return table->has_health || (column != TOP_DEOPTS && column != TOP_CACHE);
}

void top_table__move_sort(struct top_table *table, int step)
{
	do
		table->sort_by = (table->sort_by + NR_TOP_COLUMNS + step) % NR_TOP_COLUMNS;
	while (!is_shown(table, table->sort_by));
}

/* In percent, of its fullest code heap. -1 if none is known. */
static double cache_use(const struct jit_health *health)
{
	double most = -1;

	for (size_t i = 0; i < JIT_MAX_HEAPS && health->heaps[i].capacity_bytes; i++)
		most = MAX(most, 100 * (double)health->heaps[i].used_bytes /
					 (double)health->heaps[i].capacity_bytes);
	return most;
}

static int compare_identities(const void *left, const void *right)
{
	const struct process_stats *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->ended, b->ended);
}

static const struct process_stats *find(const struct stats *stats, pid_t pid, bool ended)
{
	const struct process_stats key = { .pid = pid, .ended = ended };

	if (!stats->processes.count)
		return NULL;
	return bsearch(&key, stats->processes.items, stats->processes.count, sizeof(key),
		       compare_identities);
}

static double rate(uint64_t now, uint64_t before, uint64_t elapsed_ns)
{
	return elapsed_ns ? (double)(now - MIN(now, before)) * NS_PER_SEC / (double)elapsed_ns : 0;
}

void top_table__update(struct top_table *table, struct observer *observer)
{
	static const struct process_stats nothing;
	uint64_t now = now_ns(), elapsed_ns = table->time_ns ? now - table->time_ns : 0;
	struct stats earlier = table->stats;

	observer__stats(observer, &table->stats);
	vec_sort(&table->stats.processes, compare_identities);
	table->rows.count = 0;
	vec_for_each(stats, &table->stats.processes) {
		const struct process_stats *before = find(&earlier, stats->pid, false) ?: &nothing;

		if (stats->ended && find(&earlier, stats->pid, true))
			continue;
		*vec_add(&table->rows) = (struct top_row){
			*stats,
			rate(stats->loads, before->loads, elapsed_ns),
			rate(stats->exec_mprotects, before->exec_mprotects, elapsed_ns),
			rate(stats->deopts, before->deopts, elapsed_ns),
		};
		table->has_health |= stats->health.sees_deopts || cache_use(&stats->health) >= 0;
	}
	vec_free(&earlier.processes);
	table->time_ns = now;
	table->first_ns = table->first_ns ?: now;
}

/* Amounts have the largest first. */
static int compare_in(enum top_column column, const struct top_row *a, const struct top_row *b)
{
	switch (column) {
	case TOP_FUNCTIONS:
		return COMPARE(b->stats.live_functions, a->stats.live_functions);
	case TOP_BYTES:
		return COMPARE(b->stats.live_bytes, a->stats.live_bytes);
	case TOP_COMPILES:
		return COMPARE(b->compiles_per_second, a->compiles_per_second);
	case TOP_FLIPS:
		return COMPARE(b->flips_per_second, a->flips_per_second);
	case TOP_LOST:
		return COMPARE(b->stats.lost, a->stats.lost);
	case TOP_DEOPTS:
		return COMPARE(b->deopts_per_second, a->deopts_per_second);
	case TOP_CACHE:
		return COMPARE(cache_use(&b->stats.health), cache_use(&a->stats.health));
	case TOP_RUNTIME:
		return strcmp(a->stats.runtimes[0] ?: "", b->stats.runtimes[0] ?: "");
	case TOP_COMMAND:
		return strcmp(a->stats.comm, b->stats.comm);
	default:
		return COMPARE(a->stats.pid, b->stats.pid);
	}
}

static int compare_rows(const void *a, const void *b, void *context)
{
	const struct top_table *table = context;
	int order = compare_in(table->sort_by, a, b) ?: compare_in(TOP_BYTES, a, b);

	order = order ?: compare_in(TOP_PID, a, b);
	return table->reversed ? -order : order;
}

static char *join(const struct top_table *table, char cells[NR_TOP_COLUMNS][CELL_BYTES])
{
	char *line = xasprintf("%*s", columns[0].width, cells[0]);

	for (enum top_column i = 1; i < NR_TOP_COLUMNS; i++) {
		if (is_shown(table, i))
			free(take(line, xasprintf("%s %*s", line, columns[i].width, cells[i])));
	}
	return line;
}

static char *format_headings(const struct top_table *table)
{
	const char *mark = table->reversed ? "<" : ">";
	char cells[NR_TOP_COLUMNS][CELL_BYTES];

	for (enum top_column i = 0; i < NR_TOP_COLUMNS; i++) {
		snprintf(cells[i], CELL_BYTES, "%s%s", i == table->sort_by ? mark : "",
			 columns[i].heading);
	}
	return join(table, cells);
}

static void format_runtimes(const struct process_stats *stats, char cell[CELL_BYTES])
{
	int used = snprintf(cell, CELL_BYTES, "%s", stats->runtimes[0] ?: "-");

	for (size_t i = 1; i < MAX_LISTED_RUNTIMES && stats->runtimes[i] && used < CELL_BYTES; i++)
		used += snprintf(cell + used, CELL_BYTES - used, ",%s", stats->runtimes[i]);
}

static void format_health(const struct top_row *row, char cells[NR_TOP_COLUMNS][CELL_BYTES])
{
	const struct jit_health *health = &row->stats.health;

	strcpy(cells[TOP_DEOPTS], "-");
	strlcpy(cells[TOP_CACHE], health->compiler == JIT_COMPILER_STOPPED ? "FULL" : "-",
		CELL_BYTES);
	if (health->sees_deopts)
		snprintf(cells[TOP_DEOPTS], CELL_BYTES, "%.1f", row->deopts_per_second);
	if (health->compiler != JIT_COMPILER_STOPPED && cache_use(health) >= 0)
		snprintf(cells[TOP_CACHE], CELL_BYTES, "%.0f%%", cache_use(health));
}

static char *format_row(const struct top_table *table, const struct top_row *row)
{
	const struct process_stats *stats = &row->stats;
	char cells[NR_TOP_COLUMNS][CELL_BYTES];

	snprintf(cells[TOP_PID], CELL_BYTES, "%d", stats->pid);
	snprintf(cells[TOP_FUNCTIONS], CELL_BYTES, "%" PRIu64, stats->live_functions);
	humanize_number(cells[TOP_BYTES], sizeof("1023K"), (int64_t)stats->live_bytes, "",
			HN_AUTOSCALE, HN_DECIMAL | HN_NOSPACE);
	snprintf(cells[TOP_COMPILES], CELL_BYTES, "%.1f", row->compiles_per_second);
	snprintf(cells[TOP_FLIPS], CELL_BYTES, "%.1f", row->flips_per_second);
	snprintf(cells[TOP_LOST], CELL_BYTES, "%" PRIu64, stats->lost);
	format_health(row, cells);
	format_runtimes(stats, cells[TOP_RUNTIME]);
	snprintf(cells[TOP_COMMAND], CELL_BYTES, "%s", stats->comm);
	return join(table, cells);
}

void top_table__format(struct top_table *table, strings_t *lines)
{
	uint64_t functions = 0;

	if (table->rows.count)
		qsort_r(table->rows.items, table->rows.count, sizeof(*table->rows.items),
			compare_rows, table);
	vec_for_each(row, &table->rows)
		functions += row->stats.live_functions;
	*vec_add(lines) = xasprintf(
		"%.1f s: %zu JIT process%s, %" PRIu64 " functions, %" PRIu64 " events lost",
		(double)(table->time_ns - table->first_ns) / NS_PER_SEC, table->rows.count,
		table->rows.count == 1 ? "" : "es", functions, table->stats.total.lost);
	*vec_add(lines) = format_headings(table);
	vec_for_each(row, &table->rows)
		*vec_add(lines) = format_row(table, row);
}

void top_table__free(struct top_table *table)
{
	vec_free(&table->rows);
	vec_free(&table->stats.processes);
}
