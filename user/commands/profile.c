// SPDX-License-Identifier: BSD-2-Clause
#include <signal.h>

#include "base/files.h"
#include "base/log.h"
#include "base/owner.h"
#include "base/programs.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/reports.h"
#include "cli/sampling.h"
#include "cli/session.h"
#include "commands/commands.h"
#include "perf/outputs.h"
#include "recording/layout.h"
#include "recording/recorder.h"

#define DEFAULT_OUTPUT "perf.data"

struct command {
	struct target_options target;
	struct record_options record;
	struct sampling sampling;
	struct export_options export; /* its input is the sampler's file, removed afterwards */

	struct session session;
	struct recorder *recorder;
	bool shows_progress;
};

static const struct argp_option options[] = {
	{ "output", 'o', "OUT", 0,
	  "The perf.data to write (default " DEFAULT_OUTPUT "); the recording stays in OUT.jit",
	  0 },
	{},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct command *command = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &command->target;
		state->child_inputs[1] = &command->sampling;
		state->child_inputs[2] = &command->record;
		state->child_inputs[3] = &command->export;
		break;
	case 'o':
		if (!*arg || !strcmp(arg, "-"))
			argp_error(state, "-o takes the name of a file");
		command->export.output = arg;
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

static int on_ready(struct session *session)
{
	struct command *command = command_of(session);

	return sampling__start(&command->sampling, session->observer,
			       &command->target.observer.scope);
}

static void show_progress(const struct command *command)
{
	uint64_t duration_ns = command->target.duration_ns;
	__cleanup_free char *total =
		duration_ns ? xasprintf(" of %llu", howmany(duration_ns, NS_PER_SEC)) : NULL;
	__cleanup_free char *count = NULL;

	if (command->sampling.own)
		count = xasprintf(", %" PRIu64 " samples", sampler__count(command->sampling.own));
	progress__show("sampling: %llu%s s%s; Ctrl-C ends it",
		       (now_ns() - command->session.ready_ns) / NS_PER_SEC, total ?: "",
		       count ?: "");
}

static int on_tick(struct session *session)
{
	struct command *command = command_of(session);

	/* A COMMAND may be writing to the terminal. */
	if (session->ready_ns && !command->target.command) {
		if (!take(command->shows_progress, true))
			progress__begin();
		show_progress(command);
	}
	return recorder__tick(command->recorder);
}

static int on_sampler(struct session *session)
{
	return sampler__error(command_of(session)->sampling.own);
}

static int on_interval(struct session *session)
{
	return recorder__write_stats(command_of(session)->recorder);
}

static int on_signal(struct session *session, int number)
{
	return number == SIGCHLD && sampling__has_failed(&command_of(session)->sampling)
		       ? SESSION_END
		       : 0;
}

/* Sampling ends first, so that every sample lies within the recording. */
static int on_ending(struct session *session)
{
	return sampling__stop(&command_of(session)->sampling);
}

/* Names end where the recording does, so the samples are of use whatever has failed. */
static int keep_samples(const struct export_options *export, int err)
{
	__cleanup_free char *folder = text__quote(export->recording);
	__cleanup_free char *input = text__quote(export->input),
			    *output = text__quote(export->output);
	__cleanup_free char *command = programs__command(
		false, "jitsnoop export --dir %s -i %s -o %s", folder, input, output);

	log_info("the samples are kept; name them with: %s", command);
	return err;
}

static int export_profile(struct command *command)
{
	struct survey_result result;
	int err;

	/* The export gives up root for the owner, who could not end it. */
	if (owner__home())
		session__end_command(&command->session);
	else
		command->export.could_own = programs__sudo_caller();
	command->export.prints_hottest = !reports__go_to(&command->export.reports, "-");
	if (command->sampling.own)
		command->export.natives = sampler__natives(command->sampling.own);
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
		.input = on_sampler,
		.ending = on_ending,
	};
	const runtimes_t *runtimes = &command->target.observer.runtimes;
	int err;

	command->export.runtimes =
		(struct runtime_table){ runtimes->items, runtimes->count, runtime__frames };
	/* A mistyped event must not cost the earlier recording its place. */
	err = sampling__prepare(&command->sampling, command->session.observer);
	err = err ?: recorder__new(&command->record, command->session.observer, &command->recorder);
	if (err)
		return err;
	command->session.interval_ns = command->record.interval_ns;
	if (command->sampling.own) {
		sampler__use_recorder(command->sampling.own, command->recorder);
		command->session.input_fd = sampler__error_fd(command->sampling.own);
	}
	err = session__run(&command->session, &ops);
	err = recorder__finish(command->recorder) ?: err;
	err = sampling__finish(&command->sampling) ?: err;
	if (!err && !command->sampling.has_started)
		log_info("ended before sampling had started, so %s was not written",
			 command->export.output);
	if (!command->sampling.has_started) {
		unlink(command->export.input);
		return err;
	}
	if (err)
		return keep_samples(&command->export, err);
	session__summarize(&command->session);
	return export_profile(command);
}

static int check_outputs(const void *export)
{
	return outputs__check(export);
}

int profile_main(int argc, char **argv)
{
	static const struct argp_child children[] = { { &target_argp, 0, "Target:", 1 },
						      { &sampling_argp, 0, "Sampling:", 2 },
						      { &record_argp, 0, "Recording:", 3 },
						      { &export_argp, 0, "Reports:", 4 },
						      {} };
	static const struct argp argp = {
		options, parse, TARGET_USAGE,
		"Records, samples and exports in one step, and prints the hottest functions.\v" TARGET_HELP,
		.children = children
	};
	struct command command = { .record.map_interval_ns = SAMPLED_MAP_INTERVAL_NS,
				   .sampling = { &command.export,
						 .perf_options.runtimes =
							 &command.target.observer.runtimes },
				   .export = { .output = DEFAULT_OUTPUT, .keeps_earlier = true } };
	__cleanup_free char *folder = NULL;
	__cleanup_free char *raw = NULL;
	int status = EXIT_FAILURE;

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &command);
	command.export.recording = command.record.path = folder =
		xasprintf("%s.jit", command.export.output);
	command.export.input = raw = xasprintf("%s/" RAW_SAMPLES_FILE, folder);
	if (sampling__find_tools(&command.sampling) ||
	    !owner__can(check_outputs, &command.export)) {
		target_options__free(&command.target);
	} else {
		int err = session__open(&command.session, &command.target) ?: run(&command);

		status = session__close(&command.session, err);
	}
	recorder__free(command.recorder);
	sampling__free(&command.sampling);
	return status;
}
