// SPDX-License-Identifier: BSD-2-Clause
#include "base/log.h"
#include "commands/commands.h"
#include "commands/session.h"
#include "recording/layout.h"
#include "recording/recorder.h"

#define MIN_RECORDING_BYTES (64U << 10)

enum {
	OPT_MAX_SIZE = 0x100,
	OPT_APPEND
};

struct record {
	struct target_options target;
	struct record_options options;
	struct session session;
	struct recorder *recorder;
};

static const struct argp_option options[] = {
	{ "output", 'o', "DIR", 0,
	  "Write here (default " DEFAULT_RECORDING "); an earlier recording moves to DIR.old", 0 },
	{ "max-size", OPT_MAX_SIZE, "SIZE", 0,
	  "Delete the oldest segments to stay within this size", 0 },
	{ "append", OPT_APPEND, NULL, 0, "Keep an earlier recording as an old segment", 0 },
	{},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct record *record = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &record->target;
		state->child_inputs[1] = &record->options;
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
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static int on_tick(struct session *session)
{
	return recorder__tick(container_of(session, struct record, session)->recorder);
}

static int on_interval(struct session *session)
{
	return recorder__write_stats(container_of(session, struct record, session)->recorder);
}

int record_main(int argc, char **argv)
{
	static const struct argp_child children[] = { { &target_argp, 0, "Target:", 1 },
						      { .argp = &record_argp },
						      {} };
	static const struct argp argp = {
		options, parse, TARGET_USAGE,
		"Observes JIT compilers, and writes a jitdump and a perf map for each process.\v" TARGET_HELP,
		.children = children
	};
	static const struct session_ops ops = { .ready = on_interval,
						.tick = on_tick,
						.interval = on_interval };
	struct record record = { .options.path = DEFAULT_RECORDING };
	int err, status;

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &record);
	err = session__open(&record.session, &record.target);
	err = err ?: recorder__new(&record.options, record.session.observer, &record.recorder);
	if (!err) {
		record.session.interval_ns = record.options.interval_ns;
		err = session__run(&record.session, &ops);
		err = recorder__finish(record.recorder) ?: err;
	}
	if (!err) {
		session__summarize(&record.session);
		log_info("wrote %s", record.options.path);
	}
	status = session__close(&record.session, err);
	recorder__free(record.recorder);
	return status;
}
