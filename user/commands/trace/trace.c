// SPDX-License-Identifier: BSD-2-Clause
#include "base/terminal.h"
#include "base/text.h"
#include "cli/spool.h"
#include "commands/commands.h"
#include "commands/trace/line.h"
#include "commands/trace/tally.h"

#define DEFAULT_SUMMARY_ROWS 20
#define EVENT_NAMES \
	"start, exec, exit, map, protect, unmap, load, move, unload, deopt, lost and note"
#define EVENT(type) (1U << (type))
#define FUNCTION_EVENTS \
	(EVENT(CHANGE_LOAD) | EVENT(CHANGE_MOVE) | EVENT(CHANGE_UNLOAD) | EVENT(CHANGE_DEOPT))

enum {
	OPT_JSON = 0x100,
	OPT_SUMMARY,
	OPT_LIMIT
};

struct trace {
	struct target_options target;
	uint32_t events;
	VEC(const char *) patterns;
	bool json, colour, summary;
	size_t limit;

	struct session session;
	struct sink sink;
	struct tally tally;
	bool ready;
};

static const struct argp_option options[] = {
	{ "event", 'e', "EVENT[,EVENT]", 0, "Only these of " EVENT_NAMES, 0 },
	{ "function", 'f', "GLOB", 0, "Only functions whose whole name matches; repeatable", 0 },
	{ "summary", OPT_SUMMARY, NULL, 0,
	  "Print no events, but at the end the functions that were compiled most often", 0 },
	{ "limit", OPT_LIMIT, "N", 0, "Rows of the summary (default 20)", 0 },
	{ "json", OPT_JSON, NULL, 0, "Print one JSON object a line", 0 },
	{},
};

static uint32_t parse_events(struct argp_state *state, const char *list)
{
	__cleanup_free char *copy = xstrdup(list);
	uint32_t events = 0;
	char *rest = copy;

	for (const char *name; (name = strsep(&rest, ","));) {
		int type = trace_line__find_event(name);

		if (type < 0)
			argp_error(state, "there is no event '%s'; there are " EVENT_NAMES, name);
		else
			events |= EVENT(type);
	}
	return events;
}

static void settle_options(struct argp_state *state, struct trace *trace)
{
	if (trace->summary && trace->events)
		argp_error(state, "--summary prints no events, so it takes no --event");
	if (trace->limit && !trace->summary)
		argp_error(state, "--limit goes only with --summary");
	if (!trace->events)
		trace->events = trace->patterns.count ? FUNCTION_EVENTS | EVENT(CHANGE_LOST) : ~0U;
	trace->limit = trace->limit ?: DEFAULT_SUMMARY_ROWS;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct trace *trace = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &trace->target;
		break;
	case 'e':
		trace->events |= parse_events(state, arg);
		break;
	case 'f':
		*vec_add(&trace->patterns) = arg;
		break;
	case OPT_SUMMARY:
		trace->summary = true;
		break;
	case OPT_LIMIT:
		trace->limit = parse_number(state, "--limit", arg, 1, INT32_MAX);
		break;
	case OPT_JSON:
		trace->json = true;
		break;
	case ARGP_KEY_END:
		settle_options(state, trace);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static bool matches(const struct trace *trace, const char *name)
{
	vec_for_each(pattern, &trace->patterns) {
		if (text__matches(name, *pattern))
			return true;
	}
	return !trace->patterns.count;
}

static bool is_wanted(const struct trace *trace, const struct change *change)
{
	if (!trace_line__event_name(change->type) || change->alive ||
	    !(trace->events & EVENT(change->type)))
		return false;
	if (change->deopt)
		return matches(trace, change->deopt->name) ||
		       matches(trace, change->deopt->inlined ?: change->deopt->inlined_into ?: change->deopt->name);
	return !change->function || matches(trace, change->function->name);
}

/* A first walk finds what was compiled earlier, and a repair what has been counted already. */
static bool is_compile(struct trace *trace, const struct process *process,
		       const struct change *change)
{
	return change->type == CHANGE_LOAD &&
	       (!change->walked || (read_shared(trace->ready) && !process->stats.lost));
}

static void on_change(struct sink *sink, struct process *process, const struct change *change)
{
	struct trace *trace = container_of(sink, struct trace, sink);
	__cleanup_free char *line = NULL;

	if (!is_wanted(trace, change))
		return;
	if (trace->summary) {
		if (is_compile(trace, process, change))
			tally__add(&trace->tally, process->pid, change->function);
		return;
	}
	line = trace->json ? trace_line__json(process, change)
			   : trace_line__text(process, change, trace->colour);
	spool__write(line);
}

static int on_ready(struct session *session)
{
	write_shared(container_of(session, struct trace, session)->ready, true);
	return 0;
}

static int on_tick(struct session *session)
{
	return spool__is_closed() ? SESSION_END : 0;
}

static int on_ending(struct session *session)
{
	spool__stop_waiting();
	return 0;
}

int trace_main(int argc, char **argv)
{
	static const struct argp_child children[] = { { &target_argp, 0, "Target:", 1 }, {} };
	static const struct argp argp = {
		options, parse, TARGET_USAGE,
		"Prints one line for each JIT event, live. W+X marks memory that is writable and executable at once.\v" TARGET_HELP,
		.children = children
	};
	static const struct session_ops ops = { .ready = on_ready,
						.tick = on_tick,
						.ending = on_ending };
	struct trace trace = { .colour = terminal__wants_colour(STDOUT_FILENO),
			       .sink.change = on_change,
			       .tally = TALLY_EMPTY };
	int err;

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &trace);
	err = session__open(&trace.session, &trace.target) ?: spool__start();
	if (!err) {
		trace.session.prints_early = !trace.summary && isatty(STDOUT_FILENO);
		observer__add_sink(trace.session.observer, &trace.sink);
		err = session__run(&trace.session, &ops);
		if (!err && trace.summary)
			tally__print(&trace.tally, trace.limit, trace.json);
		err = spool__finish(&trace.session, session__summarize, err);
	}
	tally__free(&trace.tally);
	vec_free(&trace.patterns);
	return session__close(&trace.session, err);
}
