// SPDX-License-Identifier: BSD-2-Clause
#include "cli/reports.h"

#include "perf/export.h"

enum {
	OPT_FIRST_REPORT = 0x300,
	OPT_NAMES = OPT_FIRST_REPORT + NR_REPORT_FORMATS,
	OPT_FRAMES,
	OPT_INLINED,
	OPT_LINES,
	OPT_ARCHIVE,
	OPT_KEEP_DUMPS
};

static const struct argp_option options[] = {
#define REPORT(option, help) { #option, OPT_FIRST_REPORT + REPORT_##option, "FILE", 0, help, 0 },
#include "reports/formats.def"
#undef REPORT
	{ "names", OPT_NAMES, "STYLE", 0,
	  "full (the default), or stable: without what changes between runs", 0 },
	{ "frames", OPT_FRAMES, "KIND", 0,
	  "source (the default): with interpreted and inlined calls; or machine", 0 },
	{ "inlined", OPT_INLINED, "HOW", 0,
	  "For the inlined call at a sample, which is estimated: likely (the default), or sure",
	  0 },
	{ "lines", OPT_LINES, NULL, 0, "Tell a function's source lines apart in the reports", 0 },
	{},
};

static const struct argp_option export_options[] = {
	{ "archive", OPT_ARCHIVE, "FILE", 0,
	  "Also write a tar file with all that perf needs on another machine", 0 },
	{ "keep-dumps", OPT_KEEP_DUMPS, NULL, 0,
	  "Leave the stack dumps in OUT, for perf to unwind, in place of call chains", 0 },
	{},
};

static const char *parse_path(struct argp_state *state, const char *option, const char *path)
{
	if (!*path)
		argp_error(state, "--%s takes the name of a file", option);
	return path;
}

/* Is it the one that is not the default? */
static bool parse_choice(struct argp_state *state, const char *option, const char *given,
			 const char *usual, const char *other)
{
	if (strcmp(given, usual) != 0 && strcmp(given, other) != 0)
		argp_error(state, "--%s takes %s or %s, not '%s'", option, usual, other, given);
	return !strcmp(given, other);
}

void reports__check_distinct(struct argp_state *state, const struct report_options *reports,
			     const char *output, const char *archive)
{
	const char *paths[NR_REPORT_FORMATS + 1] = { [NR_REPORT_FORMATS] = archive };

	memcpy(paths, reports->paths, sizeof(reports->paths));
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		bool taken = paths[i] && output && !strcmp(paths[i], output);

		for (size_t j = 0; paths[i] && j < i; j++)
			taken |= paths[j] && !strcmp(paths[i], paths[j]);
		if (taken)
			argp_error(state, "two outputs would go to %s; give each its own",
				   paths[i]);
	}
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct report_options *reports = state->input;

	switch (key) {
	case OPT_FIRST_REPORT ... OPT_NAMES - 1:
		key -= OPT_FIRST_REPORT;
		reports->paths[key] = parse_path(state, options[key].name, arg);
		break;
	case OPT_NAMES:
		reports->stable_names = parse_choice(state, "names", arg, "full", "stable");
		reports->full_names = !reports->stable_names;
		break;
	case OPT_FRAMES:
		reports->frames.machine_only =
			parse_choice(state, "frames", arg, "source", "machine");
		break;
	case OPT_INLINED:
		reports->frames.only_sure = parse_choice(state, "inlined", arg, "likely", "sure");
		break;
	case OPT_LINES:
		reports->with_lines = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp reports_argp = { .options = options, .parser = parse };

static error_t parse_export(int key, char *arg, struct argp_state *state)
{
	struct export_options *export = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &export->reports;
		break;
	case OPT_ARCHIVE:
		export->archive = parse_path(state, "archive", strcmp(arg, "-") != 0 ? arg : "");
		break;
	case OPT_KEEP_DUMPS:
		export->keep_dumps = true;
		break;
	case ARGP_KEY_END:
		reports__check_distinct(state, &export->reports, export->output, export->archive);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp export_argp = {
	.options = export_options,
	.parser = parse_export,
	.children = (const struct argp_child[]){ { .argp = &reports_argp }, {} },
};
