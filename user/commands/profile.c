// SPDX-License-Identifier: BSD-2-Clause
#include <signal.h>

#include "base/files.h"
#include "base/log.h"
#include "base/programs.h"
#include "base/text.h"
#include "cli/perf_sampler.h"
#include "cli/reports.h"
#include "cli/session.h"
#include "commands/commands.h"
#include "perf/outputs.h"
#include "recording/layout.h"
#include "recording/recorder.h"

#define DEFAULT_OUTPUT "perf.data"

enum {
	OPT_CALL_GRAPH = 0x100
};

struct command {
	struct target_options target;
	struct record_options record;
	struct perf_sampler_options sampling;
	struct export_options export; /* its input is perf's own file, removed afterwards */

	struct session session;
	struct recorder *recorder;
	struct perf_sampler sampler;
	bool sampled;
};

static const struct argp_option options[] = {
	{ "output", 'o', "OUT", 0,
	  "The perf.data to write (default " DEFAULT_OUTPUT "); the recording stays in OUT.jit",
	  0 },
	{ "freq", 'F', "HZ", 0,
	  "Samples a second (with call stacks, " STACKS_FREQUENCY " by default)", 0 },
	{ "event", 'e', "EVENT", 0, "The event to sample, as perf names it; repeatable", 0 },
	{ NULL, 'g', NULL, 0,
	  "Record call stacks, as --call-graph auto does; --folded and --flamegraph imply it", 0 },
	{ "call-graph", OPT_CALL_GRAPH, "MODE", 0,
	  "Record call stacks in this way: auto, fp, dwarf[,SIZE] or lbr", 0 },
	{},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct command *command = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &command->target;
		state->child_inputs[1] = &command->record;
		state->child_inputs[2] = &command->export;
		break;
	case 'o':
		if (!*arg || !strcmp(arg, "-"))
			argp_error(state, "-o takes the name of a file");
		command->export.output = arg;
		break;
	case 'F':
		if (strcmp(arg, "max") != 0)
			parse_number(state, "-F", arg, 1, INT32_MAX);
		command->sampling.frequency = arg;
		break;
	case 'e':
		*vec_add(&command->sampling.events) = arg;
		break;
	case 'g':
		command->sampling.call_graph = command->sampling.call_graph ?: CALL_GRAPH_AUTO;
		break;
	case OPT_CALL_GRAPH:
		if (strstr(arg, "defer"))
			argp_error(state, "deferred call chains cannot be read; " WITHOUT_DEFER);
		command->sampling.call_graph = arg;
		break;
	case ARGP_KEY_END:
		if (report_paths__any(&command->export.reports))
			command->sampling.call_graph =
				command->sampling.call_graph ?: CALL_GRAPH_AUTO;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static struct command *command_of(struct session *session)
{
	return container_of(session, struct command, session);
}

static void note_runtimes(struct command *command)
{
	struct stats stats;

	observer__stats(command->session.observer, &stats);
	vec_for_each(process, &stats.processes)
		perf_sampler_options__add_process(&command->sampling, process);
	vec_free(&stats.processes);
}

static int on_ready(struct session *session)
{
	struct command *command = command_of(session);
	int err;

	note_runtimes(command);
	err = perf_sampler__start(&command->sampler, &command->sampling,
				  &command->target.observer.scope, command->export.input);
	command->sampled = !err;
	return err;
}

static int on_tick(struct session *session)
{
	return recorder__tick(command_of(session)->recorder);
}

static int on_interval(struct session *session)
{
	return recorder__write_stats(command_of(session)->recorder);
}

static int on_signal(struct session *session, int number)
{
	struct child *perf = &command_of(session)->sampler.child;

	return number == SIGCHLD && child__wait(perf, 0) && perf->status ? SESSION_END : 0;
}

/* Sampling ends first, so that every sample lies within the recording. */
static int on_ending(struct session *session)
{
	return command_of(session)->sampled ? perf_sampler__stop(&command_of(session)->sampler) : 0;
}

/* As perf does. A link, so that the name is never without a file. */
static void keep_earlier_output(const char *path)
{
	__cleanup_free char *old = xasprintf("%s.old", path);

	if (access(path, F_OK) || new_file__check(AT_FDCWD, old))
		return;
	if ((unlink(old) && errno != ENOENT) || link(path, old))
		log_warn("cannot keep the earlier %s as %s: %m", path, old);
}

/* Names end where the recording does, so the samples are of use whatever has failed. */
static int keep_samples(const struct export_options *export, int err)
{
	__cleanup_free char *folder = text__quote(export->recording);
	__cleanup_free char *input = text__quote(export->input),
			    *output = text__quote(export->output);
	__cleanup_free char *command = programs__command(
		false, "jitsnoop export --dir %s -i %s -o %s", folder, input, output);

	log_info("perf's samples are kept; name them with: %s", command);
	return err;
}

static int export_profile(struct command *command)
{
	const runtimes_t *runtimes = &command->target.observer.runtimes;
	struct survey_result result;
	int err;

	keep_earlier_output(command->export.output);
	command->export.prints_hottest = !report_paths__include(&command->export.reports, "-");
	command->export.runtimes = (struct runtime_table){ runtimes->items, runtimes->count };
	err = export__run(&command->export, &result);
	if (err)
		return keep_samples(&command->export, err);
	unlink(command->export.input);
	outputs__summarize(&command->export, &result);
	return 0;
}

static int run(struct command *command)
{
	static const struct session_ops ops = {
		.ready = on_ready,
		.tick = on_tick,
		.interval = on_interval,
		.signal = on_signal,
		.ending = on_ending,
	};
	int err = outputs__check(&command->export);

	/* A mistyped event must not cost the earlier recording its place. */
	err = err ?: perf_sampler__check(&command->sampler, &command->sampling);
	err = err ?: recorder__new(&command->record, command->session.observer, &command->recorder);
	if (err)
		return err;
	command->session.interval_ns = command->record.interval_ns;
	err = session__run(&command->session, &ops);
	err = recorder__finish(command->recorder) ?: err;
	if (!err && !command->sampled)
		log_info("ended before perf had started, so %s was not written",
			 command->export.output);
	if (!command->sampled) {
		unlink(command->export.input);
		return err;
	}
	if (err)
		return keep_samples(&command->export, err);
	session__summarize(&command->session);
	return export_profile(command);
}

int profile_main(int argc, char **argv)
{
	static const struct argp_child children[] = { { &target_argp, 0, "Target:", 1 },
						      { &record_argp, 0, "Recording:", 2 },
						      { &reports_argp, 0, "Reports:", 3 },
						      {} };
	static const struct argp argp = {
		options, parse, TARGET_USAGE,
		"Runs record, perf record and export in one step, and prints the hottest functions.\v" TARGET_HELP,
		.children = children
	};
	struct command command = { .sampling.runtimes = &command.target.observer.runtimes,
				   .export = { .output = DEFAULT_OUTPUT } };
	__cleanup_free char *folder = NULL;
	__cleanup_free char *raw = NULL;
	int status = EXIT_FAILURE;

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &command);
	command.export.recording = command.record.path = folder =
		xasprintf("%s.jit", command.export.output);
	command.export.input = raw = xasprintf("%s/" RAW_SAMPLES_FILE, folder);
	if (perf_sampler__find_perf(&command.sampler)) {
		target_options__free(&command.target);
	} else {
		int err = session__open(&command.session, &command.target) ?: run(&command);

		status = session__close(&command.session, err);
	}
	recorder__free(command.recorder);
	perf_sampler__free(&command.sampler);
	vec_free(&command.sampling.events);
	return status;
}
