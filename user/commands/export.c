// SPDX-License-Identifier: BSD-2-Clause
#include <signal.h>

#include "base/descriptors.h"
#include "cli/options.h"
#include "cli/reports.h"
#include "commands/commands.h"
#include "perf/outputs.h"
#include "recording/layout.h"

enum {
	OPT_DIR = 0x100,
	OPT_MARKER
};

struct command {
	struct export_options export;
	runtimes_t runtimes;
};

static const struct argp_option options[] = {
	{ "dir", OPT_DIR, "DIR", 0, "The recording (default " DEFAULT_RECORDING ")", 0 },
	{ "input", 'i', "FILE", 0, "What perf recorded (default perf.data); - is standard input",
	  0 },
	{ "output", 'o', "OUT", 0, "The perf.data to write; its ELF files go in OUT.jit", 0 },
	{ "marker", OPT_MARKER, NULL, 0, "Write one for `perf inject --jit` or samply instead", 0 },
	{},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct command *command = state->input;
	struct export_options *export = &command->export;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = export;
		state->child_inputs[1] = &command->runtimes;
		break;
	case OPT_DIR:
		export->recording = parse_once(state, "--dir", export->recording, arg);
		break;
	case 'i':
		export->input = parse_once(state, "-i", export->input, arg);
		break;
	case 'o':
		export->output = arg;
		break;
	case OPT_MARKER:
		export->marker = true;
		break;
	case ARGP_KEY_END:
		export->recording = export->recording ?: DEFAULT_RECORDING;
		export->input = export->input ?: "perf.data";
		if (!export->output || !*export->output || !strcmp(export->output, "-"))
			argp_error(state, "give the file to write with -o");
		if (export->marker && export->archive)
			argp_error(
				state,
				"--archive needs the ELF files that --marker leaves to `perf inject`; give one of the two");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

int export_main(int argc, char **argv)
{
	static const struct argp_child children[] = { { &export_argp }, { &runtimes_argp }, {} };
	static const struct argp argp = {
		options, parse,
		.doc = "Writes a perf.data that perf reads with JIT names. It needs no root.",
		.children = children
	};
	struct command command = {};
	struct export_options *export = &command.export;
	struct survey_result result;
	int err;

	argp_parse(&argp, argc, argv, 0, NULL, &command);
	export->runtimes = (struct runtime_table){ command.runtimes.items, command.runtimes.count,
						   runtime__frames };
	/* A reader of standard output that ends early must not leave the other files half made. */
	signal(SIGPIPE, SIG_IGN);
	/* Each sampled binary stays open. */
	descriptors__raise_limit();
	err = outputs__check(export) ?: export__run(export, &result);
	if (!err)
		outputs__summarize(export, &result);
	vec_free(&command.runtimes);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
