// SPDX-License-Identifier: BSD-2-Clause
#include "cli/filters.h"

#include "cli/values.h"
#include "sample_log/filter.h"

enum {
	OPT_COMM = 0x400,
	OPT_THREAD,
	OPT_POD,
	OPT_NAMESPACE,
	OPT_CONTAINER,
	OPT_CGROUP,
	OPT_GREP
};

static const struct argp_option options[] = {
	{ "pid", 'p', "PID[,PID]", 0, "Only these processes", 0 },
	{ "comm", OPT_COMM, "GLOB", 0, "Only processes with such a name", 0 },
	{ "thread", OPT_THREAD, "GLOB", 0, "Only threads with such a name", 0 },
	{ "pod", OPT_POD, "GLOB", 0, "Only Kubernetes pods with such a name", 0 },
	{ "namespace", OPT_NAMESPACE, "GLOB", 0, "Only pods in such a namespace", 0 },
	{ "container", OPT_CONTAINER, "ID", 0, "Only the container whose ID starts so", 0 },
	{ "cgroup", OPT_CGROUP, "PATH", 0, "Only this cgroup and its subtree", 0 },
	{ "grep", OPT_GREP, "GLOB", 0, "Only stacks that hold a frame with such a name", 0 },
	{},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct sample_filter *filter = state->input;

	switch (key) {
	case 'p':
		parse_pids(state, arg, &filter->pids);
		break;
	case OPT_COMM:
		*vec_add(&filter->comms) = parse_text(state, "--comm", arg);
		break;
	case OPT_THREAD:
		*vec_add(&filter->threads) = parse_text(state, "--thread", arg);
		break;
	case OPT_POD:
		*vec_add(&filter->pods) = parse_text(state, "--pod", arg);
		break;
	case OPT_NAMESPACE:
		*vec_add(&filter->namespaces) = parse_text(state, "--namespace", arg);
		break;
	case OPT_CONTAINER:
		*vec_add(&filter->containers) = parse_text(state, "--container", arg);
		break;
	case OPT_CGROUP:
		*vec_add(&filter->cgroups) = parse_text(state, "--cgroup", arg);
		break;
	case OPT_GREP:
		*vec_add(&filter->frames) = parse_text(state, "--grep", arg);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp filters_argp = { .options = options, .parser = parse };
