// SPDX-License-Identifier: BSD-2-Clause
#include <inttypes.h>

#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/options.h"
#include "commands/commands.h"
#include "recording/listing.h"
#include "recording/perf_map.h"

enum {
	OPT_AT = 0x100,
	OPT_PERF_MAP,
	OPT_JSON
};

struct symbols {
	runtimes_t runtimes;
	pids_t pids;
	const char *input;
	uint64_t at_ns;
	bool perf_map;
	bool json;
	VEC(const char *) queries;
	listing_t listing;
	bool several_pids;
};

static const struct argp_option options[] = {
	{ "pid", 'p', "PID[,PID]", 0, "Read these running processes, without probes", 0 },
	{ "input", 'i', "PATH", 0, "Read a recording, or any producer's jitdump", 0 },
	{ "at", OPT_AT, "NS", 0, "Only what was live at this CLOCK_MONOTONIC time", 0 },
	{ "perf-map", OPT_PERF_MAP, NULL, 0, "Print a perf map: the last function at each address",
	  0 },
	{ "json", OPT_JSON, NULL, 0, "Print one JSON object a line", 0 },
	{},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct symbols *symbols = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &symbols->runtimes;
		break;
	case 'p':
		parse_pids(state, arg, &symbols->pids);
		break;
	case 'i':
		symbols->input = parse_once(state, "-i", symbols->input, arg);
		break;
	case OPT_AT:
		symbols->at_ns = parse_number(state, "--at", arg, 0, INT64_MAX);
		break;
	case OPT_PERF_MAP:
		symbols->perf_map = true;
		break;
	case OPT_JSON:
		symbols->json = true;
		break;
	case ARGP_KEY_ARG:
		*vec_add(&symbols->queries) = arg;
		break;
	case ARGP_KEY_END:
		if (!symbols->input == !symbols->pids.count)
			argp_error(state, "give either -p PID or -i PATH");
		if (symbols->at_ns != NEVER && !symbols->input)
			argp_error(state, "--at goes only with -i");
		if (symbols->json && symbols->perf_map)
			argp_error(state, "give only one of --json and --perf-map");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void print_json(const struct listed *function)
{
	__cleanup_json json_object *object = json_object_new_object();

	json__add_number(object, "pid", function->pid);
	json__add_address(object, "start", function->start);
	json__add_address(object, "end", function->end);
	json__add_number(object, "size", function->end - function->start);
	json__add_string(object, "name", function->name);
	json__add_string(object, "runtime", function->runtime);
	json__add_string(object, "tier", function->tier);
	json__add_string(object, "file", function->file);
	if (function->file)
		json__add_number(object, "line", function->line);
	puts(json__line(object));
}

static void print(const struct symbols *symbols, const struct listed *function)
{
	if (symbols->json) {
		print_json(function);
	} else if (symbols->perf_map) {
		if (!function->overlapped)
			perf_map__print(stdout, function->start, function->end - function->start,
					function->name);
	} else {
		if (symbols->several_pids)
			printf("%-7d ", function->pid);
		printf("0x%" PRIx64 " 0x%" PRIx64 " %s\n", function->start, function->end,
		       function->name);
	}
}

/* perf prints addresses without 0x. A name such as `add` or `face` has no digit. */
static bool parse_address(const char *text, uint64_t *address)
{
	char *end;

	errno = 0;
	*address = strtoull(text, &end, 16);
	return !errno && end != text && !*end && *text != '-' && strpbrk(text, "0123456789") &&
	       (!strncasecmp(text, "0x", 2) || strlen(text) >= 5);
}

/* Prints, for each process, the last function to have held the address. */
static size_t print_holders(const struct symbols *symbols, uint64_t address)
{
	const struct listed *latest = NULL;
	size_t found = 0;

	vec_for_each(function, &symbols->listing) {
		if (function->start <= address && address < function->end &&
		    (!latest || function->time_ns >= latest->time_ns))
			latest = function;
		if (latest && (function + 1 == symbols->listing.items + symbols->listing.count ||
			       function[1].pid != function->pid)) {
			print(symbols, take(latest, NULL));
			found++;
		}
	}
	return found;
}

static size_t print_matches(const struct symbols *symbols, const char *pattern)
{
	size_t found = 0;

	vec_for_each(function, &symbols->listing) {
		if (text__matches(function->name, pattern)) {
			print(symbols, function);
			found++;
		}
	}
	return found;
}

static int answer(const struct symbols *symbols, const char *query)
{
	uint64_t address;

	if (parse_address(query, &address)) {
		if (!print_holders(symbols, address))
			return log_error(-ENOENT, "no JIT function holds 0x%" PRIx64, address);
	} else if (!print_matches(symbols, query)) {
		return log_error(
			-ENOENT,
			"no JIT function matches '%s'; a pattern must match the whole name, as '*part*' does",
			query);
	}
	return 0;
}

static int walk_processes(struct symbols *symbols)
{
	int err = scope__check_proc();

	vec_for_each(pid, &symbols->pids) {
		err = err ?: scope__check_pid(*pid);
		err = err ?: listing__walk(&symbols->listing, *pid, &symbols->runtimes);
	}
	return err;
}

static int gather(struct symbols *symbols)
{
	listing_t *listing = &symbols->listing;
	const char *hint = "";
	int err;

	if (symbols->input) {
		err = listing__read(listing, symbols->input, symbols->at_ns);
	} else {
		err = walk_processes(symbols);
		hint = "; `jitsnoop check -p PID` tells what the process offers";
	}
	if (err)
		return err;
	listing__tidy(listing);
	symbols->several_pids =
		listing->count && listing->items[0].pid != listing->items[listing->count - 1].pid;
	if (symbols->several_pids && symbols->perf_map)
		return log_error(
			-EINVAL,
			"a perf map is of one process, and there are several; give one PID, or one jit-PID.dump");
	if (!listing->count && !symbols->queries.count)
		log_info("there are no JIT functions%s", hint);
	return 0;
}

int symbols_main(int argc, char **argv)
{
	static const struct argp_child children[] = { { .argp = &runtimes_argp }, {} };
	static const struct argp argp = {
		options, parse, "-p PID [ADDRESS|GLOB]...\n-i PATH [ADDRESS|GLOB]...",
		"Prints the start, end and name of JIT functions, or the function that holds an address.\v"
		"Without --at, -i lists every function that was recorded, and an address gives the last one to have held it.",
		.children = children
	};
	struct symbols symbols = { .at_ns = NEVER };
	int err, unanswered = 0;

	argp_parse(&argp, argc, argv, 0, NULL, &symbols);
	err = gather(&symbols);
	for (size_t i = 0; !err && i < symbols.queries.count; i++)
		unanswered |= answer(&symbols, symbols.queries.items[i]);
	for (size_t i = 0; !err && !symbols.queries.count && i < symbols.listing.count; i++)
		print(&symbols, &symbols.listing.items[i]);
	listing__free(&symbols.listing);
	vec_free(&symbols.queries);
	vec_free(&symbols.pids);
	vec_free(&symbols.runtimes);
	return err || unanswered ? EXIT_FAILURE : EXIT_SUCCESS;
}
