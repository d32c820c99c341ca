// SPDX-License-Identifier: BSD-2-Clause
#include <signal.h>

#include "base/files.h"
#include "base/log.h"
#include "base/programs.h"
#include "base/text.h"
#include "cli/counter_options.h"
#include "cli/sampling.h"
#include "cli/session.h"
#include "commands/commands.h"
#include "recording/layout.h"
#include "recording/recorder.h"
#include "recording/stats_file.h"

#define MIN_RECORDING_BYTES (64U << 10)
/* A prime, so that it keeps in step with no timer of a target. */
#define DEFAULT_FREQUENCY 19

enum {
	OPT_MAX_SIZE = 0x100,
	OPT_APPEND,
	OPT_PROM_FILE,
	OPT_COUNTERS,
	OPT_SAMPLE,
	OPT_SHARE_SAMPLES,
};

struct record {
	struct target_options target;
	struct record_options options;
	struct counters_options counters_options;
	const char *prom_file;
	uint64_t frequency; /* 0 without --sample */
	bool with_counters;
	bool prom_file_fails;
	struct stats_file published;

	struct session session;
	struct recorder *recorder;
	struct counters *counters; /* NULL without --counters */
	struct sampler *sampler; /* or NULL */
};

static const struct argp_option options[] = {
	{ "output", 'o', "DIR", 0,
	  "Write here (default " DEFAULT_RECORDING "); an earlier recording moves to DIR.old", 0 },
	{ "sample", OPT_SAMPLE, "HZ", OPTION_ARG_OPTIONAL,
	  "Also keep call stacks for `report` and `serve`, 19 times a second by default; 0 is none",
	  0 },
	{ "share-samples", OPT_SHARE_SAMPLES, NULL, 0,
	  "Let every user who can reach DIR read its samples, but not its code", 0 },
	{ "max-size", OPT_MAX_SIZE, "SIZE", 0,
	  "Delete the oldest segments to stay within this size", 0 },
	{ "append", OPT_APPEND, NULL, 0, "Keep an earlier recording as an old segment", 0 },
	{ "prom-file", OPT_PROM_FILE, "PATH", 0,
	  "Also write stats.prom here, readable by node_exporter", 0 },
	{ "counters", OPT_COUNTERS, NULL, 0,
	  "Also save the counters of programs built with LLVM's instrumentation", 0 },
	{},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct record *record = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		record->options.map_interval_ns = SAMPLED_MAP_INTERVAL_NS;
		state->child_inputs[0] = &record->target;
		state->child_inputs[1] = &record->options;
		state->child_inputs[2] = &record->counters_options;
		break;
	case 'o':
		record->options.path = arg;
		break;
	case OPT_MAX_SIZE:
		record->options.max_bytes =
			parse_size(state, "--max-size", arg, MIN_RECORDING_BYTES);
		break;
	case OPT_APPEND:
		record->options.append = true;
		break;
	case OPT_PROM_FILE:
		record->prom_file = parse_text(state, "--prom-file", arg);
		break;
	case OPT_COUNTERS:
		record->with_counters = true;
		break;
	case OPT_SAMPLE:
		record->frequency = arg ? parse_number(state, "--sample", arg, 0, MAX_FREQUENCY)
					: DEFAULT_FREQUENCY;
		break;
	case OPT_SHARE_SAMPLES:
		record->options.shares_samples = true;
		break;
	case ARGP_KEY_END:
		/* The service has --sample, and its OPTIONS may have this. */
		if (record->frequency && record->options.no_unwind) {
			log_warn(
				"no samples are kept, as they are unwound by what --no-unwind leaves out; drop that option, or give --sample=0");
			record->frequency = 0;
		}
		record->options.with_samples = record->frequency;
		if (!record->frequency)
			record->options.map_interval_ns = 0;
		if (!record->with_counters &&
		    (record->counters_options.keep || record->counters_options.delta ||
		     record->counters_options.final_bytes))
			argp_error(state, "--keep, --delta and --final-size need --counters");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static struct record *record_of(struct session *session)
{
	return container_of(session, struct record, session);
}

static int publish_stats(struct record *record)
{
	struct stats stats;
	int err;

	if (!record->prom_file)
		return 0;
	observer__stats(record->session.observer, &stats);
	err = stats_file__publish(&record->published, record->prom_file, stats);
	if (err && !record->prom_file_fails)
		log_info("cannot write %s: %s", record->prom_file,
			 err == -ENOENT ? "its folder does not exist; make it or give another path"
					: file__explain(err));
	record->prom_file_fails = err;
	return err;
}

/* A --prom-file that worked at the start is tried again, and is no reason to stop recording. */
static int write_stats(struct record *record)
{
	publish_stats(record);
	return recorder__write_stats(record->recorder);
}

static int on_ready(struct session *session)
{
	struct record *record = record_of(session);
	int err = record->sampler ? sampler__start(record->sampler, &record->target.observer.scope)
				  : 0;

	if (record->counters && session->options->has_scope)
		counters__warn_if_none(record->counters);
	return err ?: write_stats(record);
}

static int on_ending(struct session *session)
{
	if (record_of(session)->sampler)
		sampler__stop(record_of(session)->sampler);
	return 0;
}

static int on_tick(struct session *session)
{
	struct record *record = record_of(session);
	int err = recorder__tick(record->recorder);

	if (!err && record->counters)
		err = counters__error(record->counters);
	return err;
}

static int on_interval(struct session *session)
{
	if (record_of(session)->counters)
		counters__snapshot(record_of(session)->counters, false);
	return write_stats(record_of(session));
}

static int on_signal(struct session *session, int number)
{
	if (number != SIGUSR1)
		return 0;
	if (record_of(session)->counters)
		counters__snapshot(record_of(session)->counters, true);
	return write_stats(record_of(session));
}

/* What can fail without touching DIR comes first. */
static int prepare(struct record *record)
{
	struct observer *observer = record->session.observer;
	int err = publish_stats(record);

	record->counters_options.command_pid = record->session.command.pid;
	if (!err && record->with_counters)
		err = counters__new(&record->counters_options, observer, &record->counters);
	if (!err && record->frequency)
		err = sampling__for_recording(record->frequency, &record->target.observer.runtimes,
					      observer, &record->sampler);
	err = err ?: recorder__new(&record->options, observer, &record->recorder);
	if (!err && record->sampler)
		sampler__use_recorder(record->sampler, record->recorder);
	if (!err && record->counters)
		err = counters__write_to(record->counters, recorder__store(record->recorder)->dir,
					 record->options.path);
	return err;
}

static void summarize_samples(const struct record *record)
{
	__cleanup_free char *folder = text__quote(record->options.path);
	__cleanup_free char *command = programs__command(false, "jitsnoop report -i %s", folder);

	if (sampler__dropped(record->sampler))
		log_warn(
			"%" PRIu64
			" samples were dropped, as they came faster than they could be read; lower --sample",
			sampler__dropped(record->sampler));
	log_info("%" PRIu64 " samples; look further with: %s", sampler__count(record->sampler),
		 command);
}

static int run(struct record *record)
{
	static const struct session_ops ops = {
		.ready = on_ready,
		.tick = on_tick,
		.interval = on_interval,
		.signal = on_signal,
		.ending = on_ending,
	};
	int err;

	record->session.interval_ns = record->options.interval_ns;
	err = session__run(&record->session, &ops);
	if (record->sampler)
		err = sampler__finish(record->sampler) ?: err;
	err = recorder__finish(record->recorder) ?: err;
	err = publish_stats(record) ?: err;
	if (!err && record->counters)
		err = counters__error(record->counters);
	if (err)
		return err;
	session__summarize(&record->session);
	if (record->counters)
		counters__summarize(record->counters);
	log_info("wrote %s", record->options.path);
	if (record->sampler)
		summarize_samples(record);
	return 0;
}

int record_main(int argc, char **argv)
{
	static const struct argp_child children[] = { { &target_argp, 0, "Target:", 1 },
						      { .argp = &record_argp },
						      { &counters_argp, 0, "With --counters:", 2 },
						      {} };
	static const struct argp argp = {
		options, parse, TARGET_USAGE,
		"Observes JIT compilers, and writes a jitdump and a perf map for each process. With --sample it is a profiler that can stay on.\v" TARGET_HELP,
		.children = children
	};
	struct record record = { .options.path = DEFAULT_RECORDING };
	int err, status;

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &record);
	err = session__open(&record.session, &record.target) ?: prepare(&record) ?: run(&record);
	status = session__close(&record.session, err);
	counters__free(record.counters);
	sampler__free(record.sampler);
	recorder__free(record.recorder);
	stats_file__free(&record.published);
	return status;
}
