// SPDX-License-Identifier: BSD-2-Clause
#include "cli/counter_options.h"

#include "cli/values.h"
#include "recording/layout.h"

#define MAX_KEPT 1000000
#define MIN_FINAL_BYTES (64U << 10)
#define MAX_FINAL_BYTES (1U << 30)

enum {
	OPT_KEEP = 0x280,
	OPT_DELTA,
	OPT_FINAL_SIZE,
};

static const struct argp_option options[] = {
	{ "keep", OPT_KEEP, "N", 0,
	  "Keep each process's last N snapshots too, in DIR/" HISTORY_FOLDER, 0 },
	{ "delta", OPT_DELTA, NULL, 0, "Count from the attach, and in a child from its fork", 0 },
	{ "final-size", OPT_FINAL_SIZE, "SIZE", 0,
	  "Kernel memory for the counters of processes that end (default 80M)", 0 },
	{},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct counters_options *counters = state->input;

	switch (key) {
	case OPT_KEEP:
		counters->keep = parse_number(state, "--keep", arg, 1, MAX_KEPT);
		break;
	case OPT_DELTA:
		counters->delta = true;
		break;
	case OPT_FINAL_SIZE:
		counters->final_bytes = parse_size(state, "--final-size", arg, MIN_FINAL_BYTES);
		if (counters->final_bytes > MAX_FINAL_BYTES)
			argp_error(state, "--final-size takes at most 1G, not '%s'", arg);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp counters_argp = { .options = options, .parser = parse };
