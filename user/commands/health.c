// SPDX-License-Identifier: BSD-2-Clause
#include <signal.h>

#include "base/files.h"
#include "base/log.h"
#include "base/times.h"
#include "cli/sampling.h"
#include "cli/session.h"
#include "cli/window.h"
#include "commands/commands.h"
#include "health/print.h"
#include "recording/recorder.h"

#define DEFAULT_DURATION_NS (10 * NS_PER_SEC)
#define FREQUENCY 99

enum {
	OPT_JSON = 0x100
};

struct command {
	struct target_options target;
	struct selection selection;
	bool json;

	struct session session;
	struct recorder *recorder;
	struct sampler *sampler; /* or NULL */
};

static const struct argp_option options[] = {
	{ "json", OPT_JSON, NULL, 0, "Print one JSON object for each process, and for each finding",
	  0 },
	{},
};

static void complete(struct argp_state *state, struct command *command)
{
	struct target_options *target = &command->target;
	const struct selection *selection = &command->selection;

	if (selection->recordings.count) {
		if (target->command || target->duration_ns ||
		    (target->has_scope && target->observer.scope.kind != SCOPE_PIDS))
			argp_error(
				state,
				"-i reads a recording, so of a target's options it takes only -p");
	} else if (!target->has_scope && !target->command) {
		argp_error(
			state,
			"give a recording with -i, or a target: -p PID, --cgroup PATH, --container ID, -a, or -- COMMAND");
	} else if (selection->since_ns || selection->until_ns) {
		argp_error(state, "--since and --until need a recording; give it with -i");
	} else if (!target->duration_ns && !(target->has_scope && target->command)) {
		target->duration_ns = DEFAULT_DURATION_NS;
	}
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct command *command = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &command->target;
		state->child_inputs[1] = &command->selection;
		break;
	case OPT_JSON:
		command->json = true;
		break;
	case ARGP_KEY_END:
		complete(state, command);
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

static int explain_none(const struct command *command, const struct checkup *checkup)
{
	__cleanup_free char *cause = query__explain_none(&command->selection, &checkup->result);

	if (command->recorder)
		return log_error(
			-ENODATA,
			"the target has no JIT process; `jitsnoop check` tells what it offers");
	if (checkup->has_samples && !checkup->result.in_window)
		return log_error(-ENODATA, "%s", cause);
	return log_error(-ENODATA, "the recording tells of no such JIT process in that time");
}

static int diagnose(const struct command *command)
{
	const runtimes_t *runtimes = &command->target.observer.runtimes;
	__cleanup(checkup__free) struct checkup checkup = {
		.query.namer.runtimes = { runtimes->items, runtimes->count, runtime__frames }
	};
	int err;

	/* A live target's children belong to it. */
	vec_for_each(pid, &command->target.observer.scope.pids) {
		if (!command->recorder)
			*vec_add(&checkup.query.filter.pids) = *pid;
	}
	err = checkup__run(&checkup, &command->selection);
	if (err || !checkup.processes)
		return err ?: explain_none(command, &checkup);
	checkup.has_samples |= !!command->sampler;
	signal(SIGPIPE, SIG_IGN);
	(command->json ? checkup__print_json : checkup__print)(&checkup, stdout);
	return log__finish_output();
}

static int on_ready(struct session *session)
{
	struct command *command = command_of(session);

	return command->sampler ? sampler__start(command->sampler, &command->target.observer.scope)
				: 0;
}

static int on_tick(struct session *session)
{
	return recorder__tick(command_of(session)->recorder);
}

static int on_ending(struct session *session)
{
	if (command_of(session)->sampler)
		sampler__stop(command_of(session)->sampler);
	return 0;
}

static int record_into(struct command *command, const char *folder)
{
	static const struct session_ops ops = {
		.ready = on_ready, .tick = on_tick, .ending = on_ending, .always_finishes = true
	};
	struct record_options record = { .path = folder, .interval_ns = 60 * NS_PER_SEC };
	struct observer *observer = command->session.observer;
	int err = sampling__for_recording(FREQUENCY, &command->target.observer.runtimes, observer,
					  &command->sampler);

	err = err ?: recorder__new(&record, observer, &command->recorder);
	if (err)
		return err;
	if (command->sampler)
		sampler__use_recorder(command->sampler, command->recorder);
	err = session__run(&command->session, &ops);
	if (command->sampler)
		err = sampler__finish(command->sampler) ?: err;
	return recorder__finish(command->recorder) ?: err;
}

/* It makes a recording of its own, and reads that. */
static int watch(struct command *command)
{
	__cleanup_free char *folder =
		xasprintf("%s/jitsnoop-health-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
	int err;

	if (!mkdtemp(folder))
		return log_error(-errno, "cannot make %s: %m; set TMPDIR to another folder",
				 folder);
	*vec_add(&command->selection.recordings) = folder;
	err = record_into(command, folder);
	if (!err) {
		session__summarize(&command->session);
		err = diagnose(command);
	}
	file__remove_tree(folder);
	return err;
}

int health_main(int argc, char **argv)
{
	static const struct argp_child children[] = { { &target_argp, 0, "Target:", 1 },
						      { &window_argp, 0,
							"In place of a target:", 2 },
						      {} };
	static const struct argp argp = {
		options, parse, TARGET_USAGE "\n-i DIR",
		"Watches JIT compilers for 10 s, or reads a recording, and says what is wrong and what to do.\v" TARGET_HELP
		" " WINDOW_HELP,
		.children = children
	};
	struct command command = { .target.optional = true };
	int status;

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &command);
	if (command.selection.recordings.count) {
		status = diagnose(&command) ? EXIT_FAILURE : EXIT_SUCCESS;
		target_options__free(&command.target);
	} else {
		int err = session__open(&command.session, &command.target) ?: watch(&command);

		status = session__close(&command.session, err);
	}
	sampler__free(command.sampler);
	recorder__free(command.recorder);
	vec_free(&command.selection.recordings);
	return status;
}
