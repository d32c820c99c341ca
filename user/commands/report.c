// SPDX-License-Identifier: BSD-2-Clause
#include <inttypes.h>
#include <signal.h>

#include "base/log.h"
#include "base/progress.h"
#include "base/times.h"
#include "cli/filters.h"
#include "cli/options.h"
#include "cli/reports.h"
#include "cli/window.h"
#include "commands/commands.h"
#include "perf/from_profile.h"
#include "recording/layout.h"
#include "reports/function_list.h"
#include "sample_log/query.h"

#define DEFAULT_ROWS 20

enum {
	OPT_BASELINE = 0x100,
	OPT_BASELINE_SINCE,
	OPT_BASELINE_UNTIL,
	OPT_JSON,
};

struct command {
	struct selection selections[NR_SIDES];
	bool has_baseline;
	struct report_options reports;
	runtimes_t runtimes;
	const char *output;
	size_t max_rows;
	bool json;

	struct query query;
	struct profile profile;
	struct functions functions;
	struct sample_list list;
};

static const struct argp_option options[] = {
	{ "baseline", OPT_BASELINE, "DIR", 0, "Compare with this recording; repeatable", 0 },
	{ "baseline-since", OPT_BASELINE_SINCE, "T", 0, "Compare with the samples since then", 0 },
	{ "baseline-until", OPT_BASELINE_UNTIL, "T", 0, "Compare with the samples until then", 0 },
	{ "rows", 'n', "N", 0, "List this many functions (default 20, and all as JSON)", 0 },
	{ "json", OPT_JSON, NULL, 0, "Print one JSON object for each function", 0 },
	{ "output", 'o', "OUT", 0, "Also write a perf.data; its ELF file goes in OUT.jit", 0 },
	{},
};

static void complete(struct argp_state *state, struct command *command)
{
	struct selection *current = &command->selections[SIDE_CURRENT];
	struct selection *baseline = &command->selections[SIDE_BASELINE];

	if (!current->recordings.count)
		*vec_add(&current->recordings) = DEFAULT_RECORDING;
	command->has_baseline =
		baseline->recordings.count || baseline->since_ns || baseline->until_ns;
	if (!baseline->recordings.count) {
		vec_for_each(path, &current->recordings)
			*vec_add(&baseline->recordings) = *path;
	}
	window__check(state, baseline, "baseline-");
	if (command->has_baseline && command->output)
		argp_error(
			state,
			"a perf.data holds no comparison; write one for each side, and give both to `perf diff`");
	if (command->json && reports__go_to(&command->reports, "-"))
		argp_error(state, "--json and another output would both go to standard output");
	reports__check_distinct(state, &command->reports, command->output, NULL);
	command->max_rows = command->max_rows ?: command->json ? SIZE_MAX : DEFAULT_ROWS;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct command *command = state->input;
	struct selection *baseline = &command->selections[SIDE_BASELINE];

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &command->query.filter;
		state->child_inputs[1] = &command->reports;
		state->child_inputs[2] = &command->runtimes;
		state->child_inputs[3] = &command->selections[SIDE_CURRENT];
		break;
	case OPT_BASELINE:
		*vec_add(&baseline->recordings) = parse_text(state, "--baseline", arg);
		break;
	case OPT_BASELINE_SINCE:
		baseline->since_ns = window__parse_end(state, "--baseline-since", arg);
		break;
	case OPT_BASELINE_UNTIL:
		baseline->until_ns = window__parse_end(state, "--baseline-until", arg);
		break;
	case 'n':
		command->max_rows = parse_number(state, "-n", arg, 1, INT32_MAX);
		break;
	case OPT_JSON:
		command->json = true;
		break;
	case 'o':
		if (!*arg || !strcmp(arg, "-"))
			argp_error(state, "-o takes the name of a file");
		command->output = arg;
		break;
	case ARGP_KEY_ARG:
		argp_error(state, "give a recording with -i, as in -i %s", arg);
		break;
	case ARGP_KEY_END:
		complete(state, command);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void list_sample(struct query *query, const struct log_sample *sample)
{
	sample_list__add(&container_of(query, struct command, query)->list,
			 &(struct listed_sample){ sample->time_ns, sample->weight_ns,
						  sample->thread, sample->stack });
}

static void prepare_query(struct command *command)
{
	struct query *query = &command->query;

	command->profile = reports__new_profile(&command->reports);
	command->profile.keeps_lines |= !!command->output;
	command->functions.by_line = command->reports.with_lines;
	query->frames = command->reports.frames;
	query->namer.runtimes = (struct runtime_table){ command->runtimes.items,
							command->runtimes.count, runtime__frames };
	/* Else every name with an address or a serial number in it would differ between two runs.
	 */
	query->namer.stable_names = command->reports.stable_names ||
				    (command->has_baseline && !command->reports.full_names);
	if (command->output || reports__any(&command->reports))
		query->profile = &command->profile;
	if (!reports__go_to(&command->reports, "-"))
		query->functions = &command->functions;
	if (command->output)
		query->on_sample = list_sample;
}

static int read_side(struct command *command, enum side side)
{
	const struct selection *selection = &command->selections[side];
	const char *prefix = side == SIDE_BASELINE ? "baseline: " : "";
	const struct side_totals *totals = command->query.profile ? &command->profile.sides[side]
								  : &command->functions.sides[side];
	struct query_result result;
	int err;

	progress__begin();
	err = query__run(&command->query, selection, side, &result);
	progress__end();
	if (!err && result.dropped)
		log_warn("%sthe recorder dropped %" PRIu64 " samples, as it could not keep up",
			 prefix, result.dropped);
	if (!err && !result.selected) {
		__cleanup_free char *cause = query__explain_none(selection, &result);

		err = log_error(-ENODATA, "%s%s", prefix, cause);
	} else if (!err) {
		log_info("%s%" PRIu64 " samples from %s to %s; %.2f s of CPU", prefix,
			 totals->samples, time__format(totals->first_ns).text,
			 time__format(totals->last_ns).text, (double)totals->weight / NS_PER_SEC);
	}
	vec_free(&result.covered);
	return err;
}

static int print_functions(struct command *command)
{
	functions__finish(&command->functions);
	if (command->json)
		functions__print_json(&command->functions, command->max_rows, stdout);
	else
		functions__print(&command->functions, command->max_rows, stdout);
	return log__finish_output();
}

static int run(struct command *command)
{
	int err = reports__check(&command->reports);

	if (!err && command->output)
		err = output__check(command->output)
			      ?: sample_list__open(&command->list, command->output);
	prepare_query(command);
	if (!err && command->has_baseline)
		err = read_side(command, SIDE_BASELINE);
	err = err ?: read_side(command, SIDE_CURRENT);
	err = err ?: reports__write(&command->reports, &command->profile);
	if (!err && command->output)
		err = sample_list__write(&command->list, &command->profile,
					 command->query.namer.stable_names);
	return err || !command->query.functions ? err : print_functions(command);
}

int report_main(int argc, char **argv)
{
	static const struct argp_child children[] = { { &filters_argp, 0,
							"Filters, each repeatable:", 1 },
						      { &reports_argp, 0, "Reports:", 2 },
						      { &runtimes_argp, 0, "Runtimes:", 3 },
						      { .argp = &window_argp },
						      {} };
	static const struct argp argp = {
		options, parse,
		.doc = "Prints the hottest functions among the samples of `jitsnoop record --sample`. It needs no root.\v"
		       "The recording is " DEFAULT_RECORDING " by default. " WINDOW_HELP,
		.children = children
	};
	struct command command = {};
	int err;

	argp_parse(&argp, argc, argv, 0, NULL, &command);
	signal(SIGPIPE, SIG_IGN);
	err = run(&command);
	sample_list__close(&command.list);
	functions__free(&command.functions);
	profile__clear(&command.profile);
	query__free(&command.query);
	for (enum side side = 0; side < NR_SIDES; side++)
		vec_free(&command.selections[side].recordings);
	vec_free(&command.runtimes);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
