// SPDX-License-Identifier: BSD-2-Clause
/* What an export tells its user at the end. */
#include <inttypes.h>

#include "base/log.h"
#include "base/programs.h"
#include "base/text.h"
#include "perf/outputs.h"

static const char *explain(enum stack_end end, const struct survey_result *result)
{
	size_t dump_bytes = result->dump_bytes;

	switch (end) {
	case STACK_COPY_TOO_SMALL:
		if (result->is_own)
			return "the stack is deeper than the 1 MiB that is copied, or than 64 KiB where it is not its thread's own";
		if (dump_bytes < MAX_DUMP_BYTES)
			return "the stack is deeper than its dump; use --call-graph dwarf,65528";
		return "the stack is deeper than the largest dump; --call-graph fp goes further through code with frame pointers";
	case STACK_COPY_CUT:
		return "the kernel could not copy all of the stack, as at a page that is swapped out or not used yet";
	case STACK_TOO_DEEP:
		if (dump_bytes || result->is_own)
			return "the stack has too many frames";
		return "the kernel's limit on frames; raise sysctl kernel.perf_event_max_stack, or use --call-graph dwarf";
	case STACK_NO_FRAME_POINTER:
		return "code without frame pointers; use --call-graph dwarf";
	case STACK_NO_JIT_RULE:
		return "JIT code without unwind data that holds";
	case STACK_NO_NATIVE_RULE:
		return "native code without unwind data that holds";
	case STACK_NO_BINARY:
		return "a native binary is gone or has changed; export while the target runs";
	default:
		return "code that is neither in the recording nor in a file";
	}
}

/* Rounded down, so that 100% means all. */
static double percent(uint64_t part, uint64_t whole)
{
	uint64_t tenths = part * 1000 / whole;

	return (double)tenths / 10;
}

static void summarize_stacks(const struct survey_result *result)
{
	const struct stack_stats *stats = &result->stacks;
	enum stack_end worst = STACK_COPY_TOO_SMALL;
	uint64_t total = stats->ends[STACK_COMPLETE];
	__cleanup_free char *jit = NULL;
	__cleanup_free char *frames = NULL;

	if (result->other_events)
		log_warn(
			"the table, folded stacks and flame graphs count only the first event; %" PRIu64
			" samples are of others",
			result->other_events);
	for (enum stack_end end = worst; end < NR_STACK_ENDS; end++) {
		total += stats->ends[end];
		worst = stats->ends[end] > stats->ends[worst] ? end : worst;
	}
	if (!total)
		return;
	if (stats->jit_stacks)
		jit = xasprintf(" (%.1f%% of those in JIT code)",
				percent(stats->complete_jit_stacks, stats->jit_stacks));
	/* Of some runtimes the interpreter is not known, and then none does not mean none. */
	if (stats->interpreted_frames)
		frames = xasprintf("; %.1f%% of the runtimes' frames are interpreted",
				   percent(stats->interpreted_frames, stats->managed_frames));
	log_info("%.1f%% of %" PRIu64 " stacks are complete%s%s",
		 percent(stats->ends[STACK_COMPLETE], total), total, jit ?: "", frames ?: "");
	if (stats->ends[worst])
		log_info("main cause of broken stacks (%" PRIu64 " of %" PRIu64 "): %s",
			 stats->ends[worst], total - stats->ends[STACK_COMPLETE],
			 explain(worst, result));
}

static void summarize_frames(const struct export_options *options, const struct stack_stats *stats)
{
	__cleanup_free char *estimated = NULL;

	if (options->reports.frames.machine_only || !stats->managed_frames)
		return;
	if (stats->estimated_leaves)
		estimated = xasprintf(
			"; in %.1f%% of the samples the innermost function is an estimate%s",
			percent(stats->estimated_leaves, stats->leaves),
			options->reports.frames.only_sure ? "" : " (see --inlined)");
	log_info(
		"%.1f%% of the runtimes' frames have no source name%s",
		100 - percent(stats->managed_frames - stats->unnamed_frames, stats->managed_frames),
		estimated ?: "");
}

static void summarize_names(const struct survey_result *result)
{
	if (result->unobserved_samples)
		log_warn("%" PRIu64
			 " samples were taken before or after the recording, and have no JIT names",
			 result->unobserved_samples);
	if (result->lost_events)
		log_warn("the recording lost %" PRIu64
			 " events; code that they may have changed has only its region's label",
			 result->lost_events);
	if (result->dropped_samples)
		log_warn(
			"%" PRIu64
			" samples were dropped, as they came faster than they could be read; lower -F",
			result->dropped_samples);
	if (result->lost_by_perf && result->is_own)
		log_warn("the kernel lost %" PRIu64
			 " records of mappings and threads; native code may lack its names",
			 result->lost_by_perf);
	else if (result->lost_by_perf)
		log_warn(
			"perf lost %" PRIu64
			" samples or other records, as its buffer was full; lower -F, or give `perf record` a larger -m",
			result->lost_by_perf);
	if (result->is_off_cpu) {
		log_info("%" PRIu64 " waits; weights are microseconds", result->samples);
		return;
	}
	if (!result->jit_samples) {
		log_info("none of the %" PRIu64 " samples is in JIT code that was recorded",
			 result->samples);
		return;
	}
	log_info("named %" PRIu64 " of %" PRIu64 " JIT samples (%.1f%%); %" PRIu64
		 " samples in all",
		 result->named_samples, result->jit_samples,
		 percent(result->named_samples, result->jit_samples), result->samples);
	for (enum name_source source = NAMED_BY_JITDUMP; source < NR_NAME_SOURCES; source++) {
		if (result->own_samples[source])
			log_info("%" PRIu64
				 " of them have their names from the target's own %s, %s",
				 result->own_samples[source],
				 source == NAMED_BY_JITDUMP ? "jitdump" : "perf map",
				 result->own_files[source]);
	}
}

/* perf 6.1 injects a pipe's format only from standard input, and a file's only by its name. */
static char *next_command(const struct export_options *options, const struct survey_result *result)
{
	__cleanup_free char *output = text__quote(options->output);

	if (options->marker && result->is_pipe)
		return programs__command(true, "perf inject --jit -i - -o jit.data < %s", output);
	if (options->marker)
		return programs__command(false, "perf inject --jit -i %s -o jit.data", output);
	if (result->stacks.deepest > PERF_MAX_STACK_DEPTH)
		return programs__command(false, "perf report -i %s --max-stack %zu", output,
					 result->stacks.deepest);
	return programs__command(false, "perf report -i %s", output);
}

void outputs__summarize(const struct export_options *options, const struct survey_result *result)
{
	__cleanup_free char *archive = text__quote(options->archive ?: "");
	__cleanup_free char *unpack = programs__command(
		true,
		"mkdir -p ~/.debug && tar xf %s -C ~/.debug && perf report -i ~/.debug/perf.data",
		archive);
	__cleanup_free char *next = next_command(options, result);

	summarize_names(result);
	summarize_stacks(result);
	summarize_frames(options, &result->stacks);
	if (options->archive)
		log_info("on another machine: %s", unpack);
	if (options->could_own)
		log_info(
			"the files are root's, which --owner %s would change; look further with: %s",
			options->could_own, next);
	else
		log_info("%s: %s", options->marker ? "next" : "look further with", next);
}
