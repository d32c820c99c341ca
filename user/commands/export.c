// SPDX-License-Identifier: BSD-2-Clause
#include "export/export.h"

#include <argp.h>

#include "base/log.h"
#include "base/text.h"
#include "commands/commands.h"
#include "recording/layout.h"

enum {
	OPT_DIR = 0x100,
	OPT_MARKER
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
	struct export_options *export = state->input;

	switch (key) {
	case OPT_DIR:
		export->recording = arg;
		break;
	case 'i':
		export->input = arg;
		break;
	case 'o':
		export->output = arg;
		break;
	case OPT_MARKER:
		export->marker = true;
		break;
	case ARGP_KEY_END:
		if (!export->output || !*export->output || !strcmp(export->output, "-"))
			argp_error(state, "give the file to write with -o");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

int export_main(int argc, char **argv)
{
	static const struct argp argp = {
		options, parse,
		.doc = "Writes a perf.data that perf reads with JIT names. It needs no root."
	};
	struct export_options export = { .recording = DEFAULT_RECORDING, .input = "perf.data" };
	__cleanup_free char *quoted = NULL;
	struct export_result result;

	argp_parse(&argp, argc, argv, 0, NULL, &export);
	if (export__run(&export, &result))
		return EXIT_FAILURE;
	export__summarize(&result);
	quoted = text__quote(export.output);
	if (export.marker)
		log_info("next: perf inject --jit -i - -o jit.data < %s", quoted);
	else
		log_info("look further with: perf report -i %s", quoted);
	return EXIT_SUCCESS;
}
