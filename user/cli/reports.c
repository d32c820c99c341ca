// SPDX-License-Identifier: BSD-2-Clause
#include "cli/reports.h"

#include "perf/export.h"

enum {
	OPT_FOLDED = 0x300,
	OPT_FLAMEGRAPH,
	OPT_NAMES,
	OPT_ARCHIVE,
	OPT_KEEP_DUMPS
};

static const struct argp_option options[] = {
	{ "folded", OPT_FOLDED, "FILE", 0,
	  "Also write folded stacks, for speedscope or flamegraph.pl; - is standard output", 0 },
	{ "flamegraph", OPT_FLAMEGRAPH, "FILE", 0,
	  "Also write a flame graph, as SVG; - is standard output", 0 },
	{ "names", OPT_NAMES, "STYLE", 0,
	  "full (the default), or stable: without what changes between runs", 0 },
	{ "archive", OPT_ARCHIVE, "FILE", 0,
	  "Also write a tar file with all that perf needs on another machine", 0 },
	{ "keep-dumps", OPT_KEEP_DUMPS, NULL, 0,
	  "Leave the stack dumps in OUT, for perf to unwind, in place of call chains", 0 },
	{},
};

static const char *parse_path(struct argp_state *state, const char *option, const char *path)
{
	if (!*path)
		argp_error(state, "%s takes the name of a file", option);
	return path;
}

static void check_distinct(struct argp_state *state, const struct export_options *export)
{
	const char *paths[] = { export->folded, export->flamegraph, export->archive };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		bool taken = paths[i] && export->output && !strcmp(paths[i], export->output);

		for (size_t j = 0; paths[i] && j < i; j++)
			taken |= paths[j] && !strcmp(paths[i], paths[j]);
		if (taken)
			argp_error(state, "two outputs would go to %s; give each its own",
				   paths[i]);
	}
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct export_options *export = state->input;

	switch (key) {
	case OPT_FOLDED:
		export->folded = parse_path(state, "--folded", arg);
		break;
	case OPT_FLAMEGRAPH:
		export->flamegraph = parse_path(state, "--flamegraph", arg);
		break;
	case OPT_ARCHIVE:
		export->archive = parse_path(state, "--archive", strcmp(arg, "-") != 0 ? arg : "");
		break;
	case OPT_NAMES:
		export->stable_names = !strcmp(arg, "stable");
		if (!export->stable_names && strcmp(arg, "full") != 0)
			argp_error(state, "--names takes full or stable, not '%s'", arg);
		break;
	case OPT_KEEP_DUMPS:
		export->keep_dumps = true;
		break;
	case ARGP_KEY_END:
		check_distinct(state, export);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp reports_argp = { .options = options, .parser = parse };
