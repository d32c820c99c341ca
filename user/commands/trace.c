// SPDX-License-Identifier: BSD-2-Clause
#include <sys/mman.h>

#include "base/json.h"
#include "commands/commands.h"
#include "commands/session.h"

enum {
	OPT_JSON = 0x100
};

struct trace {
	struct target_options target;
	struct session session;
	struct sink sink;
};

static const struct argp_option options[] = {
	{ "json", OPT_JSON, NULL, 0, "Print one JSON object a line", 0 },
	{},
};

static const char *const event_names[] = {
	[CHANGE_START] = "start", [CHANGE_EXEC] = "exec",	[CHANGE_EXIT] = "exit",
	[CHANGE_MAP] = "map",	  [CHANGE_PROTECT] = "protect", [CHANGE_UNMAP] = "unmap",
	[CHANGE_LOAD] = "load",	  [CHANGE_MOVE] = "move",	[CHANGE_UNLOAD] = "unload",
	[CHANGE_LOST] = "lost",
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &((struct trace *)state->input)->target;
	return key == ARGP_KEY_INIT || key == OPT_JSON ? 0 : ARGP_ERR_UNKNOWN;
}

static void add_protection(json_object *line, const char *key, int prot)
{
	char text[] = { prot & PROT_READ ? 'r' : '-', prot & PROT_WRITE ? 'w' : '-',
			prot & PROT_EXEC ? 'x' : '-', 0 };

	if (prot != PROT_UNKNOWN)
		json__add_string(line, key, text);
}

static void add_function(json_object *line, const struct change *change)
{
	const struct function *function = change->function;

	if (change->type == CHANGE_MOVE)
		json__add_address(line, "from", function->range.start);
	json__add_address(line, "start",
			  change->type == CHANGE_MOVE ? change->start : function->range.start);
	json__add_number(line, "size", range__size(&function->range));
	json__add_string(line, "name", function->name);
	json__add_string(line, "runtime", function->kind->runtime);
	json__add_string(line, "tier", function->kind->tier);
	if (change->walked)
		json__add(line, "walked", json_object_new_boolean(true));
}

static void on_change(struct sink *sink, struct process *process, const struct change *change)
{
	__cleanup_json json_object *line = NULL;

	if (change->type >= ARRAY_SIZE(event_names) || change->alive)
		return;
	line = json_object_new_object();
	json__add_number(line, "time_ns", change->time_ns);
	json__add_number(line, "pid", process->pid);
	json__add_string(line, "event", event_names[change->type]);
	if (change->function) {
		add_function(line, change);
	} else if (change->size) {
		json__add_address(line, "start", change->start);
		json__add_number(line, "size", change->size);
		add_protection(line, "prot",
			       change->type == CHANGE_UNMAP ? PROT_UNKNOWN : change->prot);
		add_protection(line, "old_prot",
			       change->type == CHANGE_PROTECT ? change->old_prot : PROT_UNKNOWN);
		json__add_string(line, "label", change->type == CHANGE_MAP ? change->label : NULL);
	} else if (change->type == CHANGE_LOST) {
		json__add_number(line, "count", change->count);
	} else {
		json__add_string(line, "comm", change->label ?: process->stats.comm);
		if (change->parent)
			json__add_number(line, "parent", change->parent->pid);
	}
	printf("%s\n", json__line(line));
	if (change->type == CHANGE_EXIT)
		fflush(stdout);
}

static uint64_t on_flush(struct sink *sink, struct process *process)
{
	fflush(stdout);
	return NEVER;
}

static int on_tick(struct session *session)
{
	return ferror(stdout) ? SESSION_END : 0;
}

int trace_main(int argc, char **argv)
{
	static const struct argp_child children[] = { { &target_argp, 0, "Target:", 1 }, {} };
	static const struct argp argp = { options, parse, TARGET_USAGE,
					  "Prints one line for each JIT event, live.\v" TARGET_HELP,
					  .children = children };
	static const struct session_ops ops = { .tick = on_tick };
	struct trace trace = { .sink = { .change = on_change, .flush = on_flush } };
	int err;

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &trace);
	err = session__open(&trace.session, &trace.target);
	if (!err) {
		observer__add_sink(trace.session.observer, &trace.sink);
		err = session__run(&trace.session, &ops);
	}
	if (!err)
		session__summarize(&trace.session);
	return session__close(&trace.session, err);
}
