// SPDX-License-Identifier: BSD-2-Clause
#include <argp.h>
#include <poll.h>

#include "base/log.h"
#include "commands/commands.h"

const char *argp_program_version = "jitsnoop " VERSION;

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
} commands[] = {
#define COMMAND(name, summary) { #name, name##_main },
#include "commands/commands.def"
#undef COMMAND
};

static const struct argp_option options[] = {
	{ .doc = "Commands:" },
#define COMMAND(command, summary) \
	{ .name = #command, .flags = OPTION_DOC | OPTION_NO_USAGE, .doc = (summary) },
#include "commands/commands.def"
#undef COMMAND
	{ .doc = "Options:", .group = -1 },
	{},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	if (key == ARGP_KEY_NO_ARGS)
		argp_state_help(state, stderr,
				(ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK) | ARGP_HELP_EXIT_ERR);
	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		__cleanup_free char *name = NULL;
		char **argv = state->argv + state->next - 1;

		if (strcmp(arg, commands[i].name) != 0)
			continue;
		*argv = name = xasprintf("jitsnoop %s", arg);
		*(int *)state->input = commands[i].run(state->argc - state->next + 1, argv);
		state->next = state->argc;
		return 0;
	}
	argp_error(state, "there is no command '%s'", arg);
	return EINVAL;
}

/* A reader that has gone, as `head` does, is no failure. */
static int flush_output(int status)
{
	struct pollfd reader = { .fd = STDOUT_FILENO };
	int err = fflush(stdout) ? -errno : 0;

	if (!ferror(stdout))
		return status;
	if (poll(&reader, 1, 0) > 0 && (reader.revents & (POLLERR | POLLHUP)))
		return status;
	/* The cause of an earlier failure is not kept, and the command may have told it. */
	if (err)
		log_error(err, "cannot write to standard output: %m");
	else if (status != EXIT_FAILURE)
		log_info("cannot write to standard output; some of the output is missing");
	return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.args_doc = "COMMAND [OPTION...]",
		.doc = "Names JIT-compiled code for perf, from outside the process.\v"
		       "`jitsnoop COMMAND --help` lists a command's options. To start:\n"
		       "  sudo jitsnoop profile -p PID -d 10 && sudo perf report",
	};
	int status = EXIT_FAILURE;

	argp_err_exit_status = EXIT_USAGE;
	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &status);
	return flush_output(status);
}
