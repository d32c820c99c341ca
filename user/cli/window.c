// SPDX-License-Identifier: BSD-2-Clause
#include "cli/window.h"

#include "cli/values.h"

enum {
	OPT_SINCE = 0x500,
	OPT_UNTIL
};

static const struct argp_option options[] = {
	{ "input", 'i', "DIR", 0, "Read this recording; several are merged", 0 },
	{ "since", OPT_SINCE, "T", 0, "Leave out what came before this time", 0 },
	{ "until", OPT_UNTIL, "T", 0, "Leave out what came from this time on", 0 },
	{},
};

/* All durations count back from one moment, so that two windows can meet. */
uint64_t window__parse_end(struct argp_state *state, const char *option, const char *text)
{
	static uint64_t now;

	now = now ?: wall_ns();
	return parse_time(state, option, text, now) ?: 1;
}

void window__check(struct argp_state *state, const struct selection *selection, const char *prefix)
{
	if (selection->until_ns && selection->since_ns >= selection->until_ns)
		argp_error(state, "--%ssince is %s, which is not before --%suntil, %s", prefix,
			   time__format(selection->since_ns).text, prefix,
			   time__format(selection->until_ns).text);
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct selection *selection = state->input;

	switch (key) {
	case 'i':
		*vec_add(&selection->recordings) = parse_text(state, "-i", arg);
		break;
	case OPT_SINCE:
		selection->since_ns = window__parse_end(state, "--since", arg);
		break;
	case OPT_UNTIL:
		selection->until_ns = window__parse_end(state, "--until", arg);
		break;
	case ARGP_KEY_END:
		window__check(state, selection, "");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp window_argp = { .options = options, .parser = parse };
