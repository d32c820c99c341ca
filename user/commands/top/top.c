// SPDX-License-Identifier: BSD-2-Clause
#include <poll.h>
#include <signal.h>
#include <sys/ttydefaults.h>

#include "cli/screen.h"
#include "cli/spool.h"
#include "commands/commands.h"
#include "commands/top/table.h"

#define COLUMN_NAMES \
	"pid, functions, bytes, compiles, flips, lost, deopts, cache, runtime or command"
#define KEYS_HELP "< > sort column   r reverse   q quit"

enum {
	OPT_INTERVAL = 0x100,
	OPT_SORT,
	OPT_REVERSE,
	OPT_PLAIN
};

struct top {
	struct target_options target;
	uint64_t interval_ns;
	bool plain;

	struct session session;
	struct top_table table;
	bool on_screen;
};

static const struct argp_option options[] = {
	{ "interval", OPT_INTERVAL, "SEC", 0, "Update this often (default 1)", 0 },
	{ "sort", OPT_SORT, "COLUMN", 0, "Sort by " COLUMN_NAMES " (default compiles)", 0 },
	{ "reverse", OPT_REVERSE, NULL, 0, "Reverse the order", 0 },
	{ "plain", OPT_PLAIN, NULL, 0, "Print one table after another, even on a terminal", 0 },
	{},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct top *top = state->input;
	int column;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &top->target;
		break;
	case OPT_INTERVAL:
		top->interval_ns = parse_seconds(state, "--interval", arg);
		break;
	case OPT_SORT:
		column = top_table__find_column(arg);
		if (column < 0)
			argp_error(state, "--sort takes " COLUMN_NAMES ", not '%s'", arg);
		top->table.sort_by = column;
		break;
	case OPT_REVERSE:
		top->table.reversed = true;
		break;
	case OPT_PLAIN:
		top->plain = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static struct top *top_of(struct session *session)
{
	return container_of(session, struct top, session);
}

static void show(struct top *top)
{
	__cleanup_strings strings_t lines = {};

	top_table__format(&top->table, &lines);
	if (top->on_screen) {
		screen__draw(&lines, KEYS_HELP);
		return;
	}
	vec_for_each(line, &lines) {
		__cleanup_free char *ended = xasprintf("%s\n", *line);

		spool__write(ended);
	}
	spool__write("\n");
}

static int on_interval(struct session *session)
{
	struct top *top = top_of(session);

	top_table__update(&top->table, session->observer);
	/* A COMMAND may have written over the screen. */
	if (top->on_screen && top->target.command)
		screen__reset();
	show(top);
	return 0;
}

static int on_ready(struct session *session)
{
	struct top *top = top_of(session);

	top->on_screen = !top->plain && screen__open();
	if (top->on_screen && isatty(STDIN_FILENO))
		session->input_fd = STDIN_FILENO;
	return on_interval(session);
}

static int on_tick(struct session *session)
{
	return spool__is_closed() ? SESSION_END : 0;
}

static int on_signal(struct session *session, int number)
{
	if (number == SIGWINCH && top_of(session)->on_screen) {
		screen__reset();
		show(top_of(session));
	}
	return 0;
}

static int on_input(struct session *session)
{
	struct pollfd input = { .fd = session->input_fd };
	struct top_table *table = &top_of(session)->table;

	/* The terminal has gone. */
	if (poll(&input, 1, 0) > 0)
		return SESSION_END;
	for (int key; (key = screen__key()) != SCREEN_NO_KEY;) {
		if (key == 'q')
			return SESSION_END;
		if (key == '>' || key == SCREEN_RIGHT)
			top_table__move_sort(table, 1);
		else if (key == '<' || key == SCREEN_LEFT)
			top_table__move_sort(table, -1);
		else if (key == 'r')
			table->reversed = !table->reversed;
		else if (key == CTRL('l'))
			screen__reset();
	}
	show(top_of(session));
	return 0;
}

static int on_ending(struct session *session)
{
	screen__close();
	return 0;
}

int top_main(int argc, char **argv)
{
	static const struct argp_child children[] = { { &target_argp, 0, "Target:", 1 }, {} };
	static const struct argp argp = {
		options, parse, TARGET_USAGE,
		"Shows a live table of JIT activity for each process. Keys: < and > choose the column to sort by, r reverses, q quits.\v" TARGET_HELP,
		.children = children
	};
	static const struct session_ops ops = { .ready = on_ready,
						.tick = on_tick,
						.interval = on_interval,
						.signal = on_signal,
						.input = on_input,
						.ending = on_ending };
	struct top top = { .interval_ns = NS_PER_SEC, .table.sort_by = TOP_COMPILES };
	int err;

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &top);
	err = session__open(&top.session, &top.target) ?: spool__start();
	if (!err) {
		top.session.interval_ns = top.interval_ns;
		err = session__run(&top.session, &ops);
		/* A run may be shorter than one interval. */
		if (!err && !top.on_screen)
			on_interval(&top.session);
		err = spool__finish(&top.session, session__summarize, err);
	}
	top_table__free(&top.table);
	return session__close(&top.session, err);
}
