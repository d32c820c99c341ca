// SPDX-License-Identifier: BSD-2-Clause
#include "calls/calls.h"
#include "arch/arch.h"

#include "cli/spool.h"
#include "commands/commands.h"

enum {
	OPT_JSON = 0x100,
	OPT_COUNT_ONLY,
	OPT_XRAY_LOG,
	OPT_EVENTS,
};

struct calls_command {
	struct target_options target;
	struct calls_options options;
	bool json;
	struct session session;
	struct calls calls;
};

static const struct argp_option options[] = {
	{ "function", 'f', "GLOB", 0, "The functions to probe, by their whole name; repeatable",
	  0 },
	{ "count-only", OPT_COUNT_ONLY, NULL, 0, "Probe only entries: cheaper, but with no times",
	  0 },
	{ "xray-log", OPT_XRAY_LOG, "FILE", 0, "Write each XRay event to a log for llvm-xray", 0 },
	{ "events", OPT_EVENTS, NULL, 0, "Print each XRay event as it happens; implies --json", 0 },
	{ "json", OPT_JSON, NULL, 0, "Print one JSON object a line", 0 },
	{},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct calls_command *command = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &command->target;
		break;
	case 'f':
		*vec_add(&command->options.patterns) = arg;
		break;
	case OPT_COUNT_ONLY:
		command->options.count_only = true;
		break;
	case OPT_XRAY_LOG:
		command->options.log_path = arg;
		break;
	case OPT_EVENTS:
		command->options.events = command->json = true;
		break;
	case OPT_JSON:
		command->json = true;
		break;
	case ARGP_KEY_END:
		if (arch != &arch_x86_64)
			argp_failure(state, EXIT_FAILURE, 0,
				     "calls is not supported on %s; `profile` and `counters` are",
				     arch->title);
		if (!command->options.patterns.count)
			argp_error(state, "choose the functions with -f GLOB");
		if (command->target.observer.no_probes)
			argp_error(state,
				   "calls are counted by breakpoints; leave out --no-probes");
		if (command->options.count_only && command->options.log_path)
			argp_error(state,
				   "--xray-log needs the exits that --count-only leaves out");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static struct calls *calls_of(struct session *session)
{
	return &container_of(session, struct calls_command, session)->calls;
}

/* A COMMAND or a cgroup has yet to show what it runs. */
static int on_ready(struct session *session)
{
	const struct target_options *target = session->options;
	bool must_match = target->has_scope && target->observer.scope.kind == SCOPE_PIDS;

	return calls__start(calls_of(session), must_match);
}

static int on_interval(struct session *session)
{
	struct calls *calls = calls_of(session);

	if (calls->options->events && spool__is_closed())
		return SESSION_END;
	return calls__drain(calls);
}

static void print_now(const char *lines)
{
	fputs(lines, stdout);
	fflush(stdout);
}

static void summarize(struct session *session)
{
	calls__summarize(calls_of(session));
}

static int run(struct calls_command *command)
{
	static const struct session_ops ops = { .ready = on_ready, .interval = on_interval };
	struct session *session = &command->session;
	bool events = command->options.events;
	int err = events ? spool__start() : 0;

	/* Events go by the spool, or a reader that stalls would keep the probes in the target. */
	command->options.print = events ? spool__write : print_now;
	command->options.ring_bytes = command->target.observer.ring_bytes;
	err = err ?: calls__open(&command->calls, &command->options, session->observer);
	if (command->calls.stream)
		session->interval_ns = CALLS_DRAIN_NS;
	err = err ?: session__run(session, &ops);
	err = err ?: calls__finish(&command->calls, command->json);
	if (events)
		return spool__finish(session, summarize, err);
	if (!err)
		summarize(session);
	return err;
}

int calls_main(int argc, char **argv)
{
	static const struct argp_child children[] = { { &target_argp, 0, "Target:", 1 }, {} };
	static const struct argp argp = {
		options, parse, TARGET_USAGE " -f GLOB...",
		"Counts and times the calls of functions built with -fxray-instrument, and counts those of up to four JIT-compiled functions in each process. Inlined calls are not seen.\v" TARGET_HELP,
		.children = children
	};
	struct calls_command command = {};
	int err, status;

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &command);
	err = session__open(&command.session, &command.target) ?: run(&command);
	status = session__close(&command.session, err);
	calls__free(&command.calls);
	vec_free(&command.options.patterns);
	return status;
}
