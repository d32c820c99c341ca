// SPDX-License-Identifier: BSD-2-Clause
#include "recording/prometheus.h"

#include <inttypes.h>

/* As in Prometheus, a name that ends in _total is a counter's, and any other a gauge's. */
struct metric {
	const char *name;
	const char *help;
	size_t offset; /* in struct process_stats */
	bool summed; /* the total over all processes is kept too */
};

#define FIELD(name) offsetof(struct process_stats, name)

static const struct metric metrics[] = {
	{ "loads_total", "JIT functions that were loaded.", FIELD(loads), true },
	{ "unloads_total", "JIT functions that were unloaded.", FIELD(unloads), true },
	{ "moves_total", "JIT functions that were moved.", FIELD(moves), true },
	{ "live_functions", "JIT functions that exist.", FIELD(live_functions) },
	{ "live_bytes", "Size of the JIT functions that exist.", FIELD(live_bytes) },
	{ "exec_mprotects_total", "Calls of mprotect that made JIT memory executable.",
	  FIELD(exec_mprotects), true },
	{ "probe_hits_total", "Calls of probed functions.", FIELD(probe_hits), true },
	{ "lost_events_total", "Events that were dropped.", FIELD(lost), true },
	{ "failed_reads_total", "Reads of target memory that failed in a probe.",
	  FIELD(failed_reads), true },
	{ "zero_filled_total", "Functions that are stored with zeros for their code.",
	  FIELD(zero_filled), true },
};

static void print_family(FILE *stream, const char *prefix, const char *name, const char *help)
{
	fprintf(stream, "# HELP %s%s %s\n# TYPE %s%s %s\n", prefix, name, help, prefix, name,
		strstr(name, "_total") ? "counter" : "gauge");
}

static void print_single(FILE *stream, const char *name, const char *help, uint64_t value)
{
	print_family(stream, "jitsnoop_", name, help);
	fprintf(stream, "jitsnoop_%s %" PRIu64 "\n", name, value);
}

/* The text is clean, so it has no newline. */
static void print_escaped(FILE *stream, const char *text)
{
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', stream);
		fputc(*text, stream);
	}
}

static void print_sample(FILE *stream, const char *name, const struct process_stats *process)
{
	fprintf(stream, "jitsnoop_process_%s{pid=\"%d\",comm=\"", name, process->pid);
	print_escaped(stream, process->comm);
	fputc('"', stream);
}

/* Ended processes come first. One whose PID is in use again would make a series appear twice. */
static bool is_superseded(const struct stats *stats, const struct process_stats *process)
{
	vec_for_each(other, &stats->processes) {
		if (other > process && other->pid == process->pid)
			return true;
	}
	return false;
}

typedef VEC(const struct process_stats *) listed_t;

static void print_info(FILE *stream, const listed_t *listed)
{
	print_family(stream, "jitsnoop_process_", "info", "A JIT process and its runtimes.");
	vec_for_each(process, listed) {
		print_sample(stream, "info", *process);
		fputs(",runtimes=\"", stream);
		for (size_t i = 0; i < MAX_LISTED_RUNTIMES && (*process)->runtimes[i]; i++) {
			fputs(i ? "," : "", stream);
			print_escaped(stream, (*process)->runtimes[i]);
		}
		fputs("\"} 1\n", stream);
	}
	print_family(stream, "jitsnoop_process_", "ended", "1 if the process has ended.");
	vec_for_each(process, listed) {
		print_sample(stream, "ended", *process);
		fprintf(stream, "} %d\n", (*process)->ended);
	}
}

static void print_metric(FILE *stream, const struct metric *metric, const struct stats *stats,
			 const listed_t *listed)
{
	if (metric->summed)
		print_single(stream, metric->name, metric->help,
			     load_as(uint64_t, (const char *)&stats->total + metric->offset));
	print_family(stream, "jitsnoop_process_", metric->name, metric->help);
	vec_for_each(process, listed) {
		print_sample(stream, metric->name, *process);
		fprintf(stream, "} %" PRIu64 "\n",
			load_as(uint64_t, (const char *)*process + metric->offset));
	}
}

/* What cannot be seen of a process has no series. */
static void print_deopts(FILE *stream, const listed_t *listed, const struct metric *metric)
{
	bool has_family = false;

	vec_for_each(process, listed) {
		if (!(*process)->health.sees_deopts)
			continue;
		if (!take(has_family, true))
			print_family(stream, "jitsnoop_process_", metric->name, metric->help);
		print_sample(stream, metric->name, *process);
		fprintf(stream, "} %" PRIu64 "\n",
			load_as(uint64_t, (const char *)*process + metric->offset));
	}
}

static void print_compilers(FILE *stream, const listed_t *listed)
{
	bool has_family = false;

	vec_for_each(process, listed) {
		enum jit_compiler state = (*process)->health.compiler;

		if (state == JIT_COMPILER_UNSEEN)
			continue;
		if (!take(has_family, true))
			print_family(stream, "jitsnoop_process_", "compiler",
				     "1 for the state of the JIT compiler: on, off or stopped.");
		print_sample(stream, "compiler", *process);
		fprintf(stream, ",state=\"%s\"} 1\n", jit_compiler__word(state));
	}
}

/* The metric's offset is in struct jit_heap. */
static void print_heaps(FILE *stream, const listed_t *listed, const struct metric *metric)
{
	bool has_family = false;

	vec_for_each(process, listed) {
		const struct jit_heap *heaps = (*process)->health.heaps;

		for (size_t i = 0; i < JIT_MAX_HEAPS && heaps[i].capacity_bytes; i++) {
			if (!take(has_family, true))
				print_family(stream, "jitsnoop_process_", metric->name,
					     metric->help);
			print_sample(stream, metric->name, *process);
			fputs(",heap=\"", stream);
			print_escaped(stream, heaps[i].name);
			fprintf(stream, "\"} %" PRIu64 "\n",
				load_as(uint64_t, (const char *)&heaps[i] + metric->offset));
		}
	}
}

static void print_health(FILE *stream, const listed_t *listed)
{
	static const struct metric deopts[] = {
		{ "deopts_total", "Deoptimisations.", FIELD(deopts) },
		{ "skipped_deopts_total", "Deoptimisations that were only counted.",
		  FIELD(skipped_deopts) },
	};
	static const struct metric heaps[] = {
		{ "code_heap_used_bytes", "Memory in use in a code heap.",
		  offsetof(struct jit_heap, used_bytes) },
		{ "code_heap_capacity_bytes", "What a code heap can grow to.",
		  offsetof(struct jit_heap, capacity_bytes) },
		{ "code_heap_full_total", "Times that a code heap was full.",
		  offsetof(struct jit_heap, times_full) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(deopts); i++)
		print_deopts(stream, listed, &deopts[i]);
	print_compilers(stream, listed);
	for (size_t i = 0; i < ARRAY_SIZE(heaps); i++)
		print_heaps(stream, listed, &heaps[i]);
}

void stats__print_prometheus(const struct stats *stats, FILE *stream)
{
	__cleanup_vec listed_t listed = {};

	vec_for_each(process, &stats->processes) {
		if (process - stats->processes.items >= MAX_ENDED_STATS ||
		    !is_superseded(stats, process))
			*vec_add(&listed) = process;
	}
	print_single(stream, "jit_processes_total", "JIT processes that were observed.",
		     stats->jit_processes);
	print_single(stream, "untracked_total",
		     "Times that a process was not observed for lack of room.", stats->untracked);
	print_info(stream, &listed);
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		print_metric(stream, &metrics[i], stats, &listed);
	print_health(stream, &listed);
}
