// SPDX-License-Identifier: BSD-2-Clause
#include <signal.h>

#include "cli/counter_options.h"
#include "cli/session.h"
#include "commands/commands.h"
#include "recording/folder.h"
#include "recording/layout.h"

#define DEFAULT_INTERVAL_NS (10 * NS_PER_SEC)

enum {
	OPT_INTERVAL = 0x200,
	OPT_ONCE,
};

struct command {
	struct target_options target;
	struct counters_options options;
	const char *path;
	uint64_t interval_ns;
	bool once;

	struct session session;
	struct counters *counters;
};

static const struct argp_option options[] = {
	{ "output", 'o', "DIR", 0,
	  "Write here (default " DEFAULT_RECORDING "); an earlier recording moves to DIR.old", 0 },
	{ "interval", OPT_INTERVAL, "SEC", 0, "Take a snapshot this often (default 10)", 0 },
	{ "once", OPT_ONCE, NULL, 0, "Take one snapshot and end: now, or after -d or COMMAND", 0 },
	{},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct command *command = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &command->target;
		state->child_inputs[1] = &command->options;
		break;
	case 'o':
		command->path = arg;
		break;
	case OPT_INTERVAL:
		command->interval_ns = parse_seconds(state, "--interval", arg);
		break;
	case OPT_ONCE:
		command->once = true;
		break;
	case ARGP_KEY_END:
		if (command->once && command->interval_ns)
			argp_error(state, "give only one of --once and --interval");
		if (command->once && command->options.delta && !command->target.duration_ns &&
		    !command->target.command)
			argp_error(state, "--once --delta would count nothing; add -d SEC");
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

static int on_tick(struct session *session)
{
	return counters__error(command_of(session)->counters);
}

static int on_ready(struct session *session)
{
	if (session->options->has_scope && !command_of(session)->once)
		counters__warn_if_none(command_of(session)->counters);
	return on_tick(session);
}

static int on_interval(struct session *session)
{
	counters__snapshot(command_of(session)->counters, false);
	return 0;
}

static int on_signal(struct session *session, int number)
{
	if (number == SIGUSR1)
		counters__snapshot(command_of(session)->counters, true);
	return 0;
}

static int run(struct command *command)
{
	static const struct session_ops ops = {
		.ready = on_ready, .tick = on_tick, .interval = on_interval, .signal = on_signal
	};
	__cleanup_close int dir = folder__claim(command->path, false);
	int err = dir < 0 ? dir : counters__write_to(command->counters, dir, command->path);

	if (!command->once)
		command->session.interval_ns = command->interval_ns ?: DEFAULT_INTERVAL_NS;
	else if (!command->target.duration_ns && !command->target.command)
		command->target.duration_ns = 1;
	err = err ?: session__run(&command->session, &ops);
	err = err ?: counters__error(command->counters);
	if (err)
		return err;
	return counters__summarize(command->counters) ? 0 : -ENODATA;
}

int counters_main(int argc, char **argv)
{
	static const struct argp_child children[] = { { &target_argp, 0, "Target:", 1 },
						      { .argp = &counters_argp },
						      {} };
	static const struct argp argp = {
		options, parse, TARGET_USAGE,
		"Saves the profile or coverage counters of programs built with LLVM's instrumentation: at each interval, on SIGUSR1, and as a process ends, however it ends.\v" TARGET_HELP,
		.children = children
	};
	struct command command = { .path = DEFAULT_RECORDING };
	int err, status;

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &command);
	/* Counters need no probe in the target, so its JITs get none. */
	command.target.observer.runtimes.count = 0;
	command.options.only_at_end = command.once;
	err = session__open(&command.session, &command.target);
	command.options.command_pid = command.session.command.pid;
	err = err ?: counters__new(&command.options, command.session.observer, &command.counters);
	status = session__close(&command.session, err ?: run(&command));
	counters__free(command.counters);
	return status;
}
