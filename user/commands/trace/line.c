// SPDX-License-Identifier: BSD-2-Clause
#include "commands/trace/line.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/json.h"
#include "base/terminal.h"
#include "recording/health_log.h"

static const struct {
	const char *name;
	const char *colour;
} events[] = {
	[CHANGE_START] = { "start", COLOUR_BLUE },     [CHANGE_EXEC] = { "exec", COLOUR_BLUE },
	[CHANGE_EXIT] = { "exit", COLOUR_BLUE },       [CHANGE_MAP] = { "map", COLOUR_CYAN },
	[CHANGE_PROTECT] = { "protect", COLOUR_CYAN }, [CHANGE_UNMAP] = { "unmap", COLOUR_CYAN },
	[CHANGE_LOAD] = { "load", COLOUR_GREEN },      [CHANGE_MOVE] = { "move", COLOUR_GREEN },
	[CHANGE_UNLOAD] = { "unload", COLOUR_YELLOW }, [CHANGE_LOST] = { "lost", COLOUR_RED },
	[CHANGE_NOTE] = { "note", COLOUR_YELLOW },     [CHANGE_DEOPT] = { "deopt", COLOUR_RED },
};

const char *trace_line__event_name(enum change_type type)
{
	return type < ARRAY_SIZE(events) ? events[type].name : NULL;
}

int trace_line__find_event(const char *name)
{
	for (size_t type = 0; type < ARRAY_SIZE(events); type++) {
		if (events[type].name && !strcmp(events[type].name, name))
			return (int)type;
	}
	return -ENOENT;
}

static const char *protection(int prot)
{
	static const char *const names[] = {
		"---", "r--", "-w-", "rw-", "--x", "r-x", "-wx", "rwx"
	};

	return prot == PROT_UNKNOWN ? NULL : names[prot & (PROT_READ | PROT_WRITE | PROT_EXEC)];
}

static bool is_writable_code(const struct change *change)
{
	return (change->type == CHANGE_MAP || change->type == CHANGE_PROTECT) &&
	       change->prot & PROT_WRITE && change->prot & PROT_EXEC;
}

static const char *comm_of(const struct process *process, const struct change *change)
{
	return change->type == CHANGE_EXEC ? change->label : process->stats.comm;
}

static void add_flag(json_object *line, const char *key, bool value)
{
	if (value)
		json__add(line, key, json_object_new_boolean(true));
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
	add_flag(line, "walked", change->walked);
	add_flag(line, "replaced", change->replaced);
}

static void add_memory(json_object *line, const struct change *change)
{
	json__add_address(line, "start", change->start);
	json__add_number(line, "size", change->size);
	if (change->type != CHANGE_UNMAP)
		json__add_string(line, "prot", protection(change->prot));
	if (change->type == CHANGE_PROTECT)
		json__add_string(line, "old_prot", protection(change->old_prot));
	if (change->type == CHANGE_MAP)
		json__add_string(line, "label", change->label);
	add_flag(line, "wx", is_writable_code(change));
}

char *trace_line__json(const struct process *process, const struct change *change)
{
	__cleanup_json json_object *line = json_object_new_object();

	json__add_number(line, "time_ns", change->time_ns);
	json__add_number(line, "pid", process->pid);
	json__add_string(line, "event", events[change->type].name);
	switch (change->type) {
	case CHANGE_LOAD:
	case CHANGE_MOVE:
	case CHANGE_UNLOAD:
		add_function(line, change);
		break;
	case CHANGE_MAP:
	case CHANGE_PROTECT:
	case CHANGE_UNMAP:
		add_memory(line, change);
		break;
	case CHANGE_LOST:
		json__add_number(line, "count", change->count);
		break;
	case CHANGE_DEOPT:
		health_log__describe_deopt(line, change);
		if (change->count)
			json__add_number(line, "skipped", change->count);
		break;
	case CHANGE_NOTE:
		json__add_string(line, "runtime", change->runtime);
		json__add_string(line, "text", change->label);
		break;
	default:
		json__add_string(line, "comm", comm_of(process, change));
		if (change->parent)
			json__add_number(line, "parent", change->parent->pid);
	}
	return xasprintf("%s\n", json__line(line));
}

/* The name comes last, since it may hold blanks. */
static char *describe_function(const struct change *change)
{
	const struct function *function = change->function;
	const struct kind *kind = function->kind;
	char destination[sizeof(" -> 0x") + 16] = "";

	if (change->type == CHANGE_MOVE)
		snprintf(destination, sizeof(destination), " -> 0x%" PRIx64, change->start);
	return xasprintf(" 0x%" PRIx64 "%s size=%" PRIu64 " runtime=%s%s%s%s%s name=%s",
			 function->range.start, destination, range__size(&function->range),
			 kind->runtime, kind->tier ? " tier=" : "", kind->tier ?: "",
			 change->walked ? " walked" : "", change->replaced ? " replaced" : "",
			 function->name);
}

static char *describe_deopt(const struct change *change)
{
	const struct jit_deopt *deopt = change->deopt;
	__cleanup_free char *place =
		deopt->line ? xasprintf(" at=%s:%u", deopt->file, deopt->line) : NULL;
	__cleanup_free char *skipped =
		change->count ? xasprintf(" skipped=%" PRIu64, change->count) : NULL;

	return xasprintf(" runtime=%s%s reason=\"%s\"%s name=%s%s%s%s%s", change->runtime,
			 skipped ?: "", deopt->reason, place ?: "", deopt->name,
			 deopt->inlined ? " inlined=" : "", deopt->inlined ?: "",
			 deopt->inlined_into ? " inlined_into=" : "", deopt->inlined_into ?: "");
}

static char *describe(const struct process *process, const struct change *change)
{
	switch (change->type) {
	case CHANGE_LOAD:
	case CHANGE_MOVE:
	case CHANGE_UNLOAD:
		return describe_function(change);
	case CHANGE_MAP:
		return xasprintf(" 0x%" PRIx64 " size=%" PRIu64 " %s %s", change->start,
				 change->size, protection(change->prot), change->label);
	case CHANGE_PROTECT:
		return xasprintf(" 0x%" PRIx64 " size=%" PRIu64 " %s -> %s", change->start,
				 change->size, protection(change->old_prot) ?: "???",
				 protection(change->prot));
	case CHANGE_UNMAP:
		return xasprintf(" 0x%" PRIx64 " size=%" PRIu64, change->start, change->size);
	case CHANGE_LOST:
		return xasprintf(" count=%" PRIu64, change->count);
	case CHANGE_DEOPT:
		return describe_deopt(change);
	case CHANGE_NOTE:
		return xasprintf(" %s: %s", change->runtime, change->label);
	case CHANGE_EXEC:
		return xasprintf(" was=%s", process->stats.comm);
	default:
		return change->parent ? xasprintf(" parent=%d", change->parent->pid) : xstrdup("");
	}
}

char *trace_line__text(const struct process *process, const struct change *change, bool colour)
{
	__cleanup_free char *fields = describe(process, change);
	const char *warning = colour ? " " COLOUR_RED "W+X" COLOUR_END : " W+X";

	return xasprintf("%16s %7d %6llu.%06llu: %s%7s%s:%s%s\n", comm_of(process, change),
			 process->pid, change->time_ns / NS_PER_SEC,
			 change->time_ns % NS_PER_SEC / 1000,
			 colour ? events[change->type].colour : "", events[change->type].name,
			 colour ? COLOUR_END : "", fields, is_writable_code(change) ? warning : "");
}
