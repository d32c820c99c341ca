// SPDX-License-Identifier: BSD-2-Clause
#include <signal.h>

#include "base/log.h"
#include "cli/options.h"
#include "commands/commands.h"
#include "recording/layout.h"
#include "server/server.h"

#define DEFAULT_LISTEN "127.0.0.1:7117"
#define DEFAULT_TIMEOUT_NS (30 * NS_PER_SEC)

enum {
	OPT_LISTEN = 0x100,
	OPT_TOKEN_FILE,
	OPT_ALLOW_HOST,
	OPT_TIMEOUT,
};

struct command {
	struct address address;
	const char *token_file;
	runtimes_t runtimes;
	struct server server;
};

static const struct argp_option options[] = {
	{ "input", 'i', "DIR", 0,
	  "The recording (default " DEFAULT_RECORDING "); several are merged", 0 },
	{ "listen", OPT_LISTEN, "HOST:PORT", 0,
	  "Listen here (default " DEFAULT_LISTEN "); port 0 is any free one", 0 },
	{ "token-file", OPT_TOKEN_FILE, "FILE", 0,
	  "Answer only requests with the token in this file", 0 },
	{ "allow-host", OPT_ALLOW_HOST, "NAME", 0,
	  "Also answer requests for this host name; repeatable", 0 },
	{ "timeout", OPT_TIMEOUT, "SEC", 0, "Give up on a profile that takes longer (default 30)",
	  0 },
	{},
};

static void parse_listen(struct argp_state *state, const char *text, struct address *address)
{
	if (!address__parse(text, address) || !*address->host || address->port < 0)
		argp_error(state,
			   "--listen takes HOST:PORT, such as " DEFAULT_LISTEN
			   ", [::1]:7117 or 0.0.0.0:7117, not '%s'",
			   text);
}

static void parse_host(struct argp_state *state, const char *text, struct address *address)
{
	if (!address__parse(text, address) || !*address->host || strpbrk(text, "*/, "))
		argp_error(state, "--allow-host takes one name, such as web1.example.org, not '%s'",
			   text);
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct command *command = state->input;
	struct server *server = &command->server;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &command->runtimes;
		parse_listen(state, DEFAULT_LISTEN, &command->address);
		break;
	case 'i':
		*vec_add(&server->profiles.recordings) = parse_text(state, "-i", arg);
		break;
	case OPT_LISTEN:
		parse_listen(state, arg, &command->address);
		break;
	case OPT_TOKEN_FILE:
		command->token_file = parse_text(state, "--token-file", arg);
		break;
	case OPT_ALLOW_HOST:
		parse_host(state, arg, vec_add(&server->access.hosts));
		break;
	case OPT_TIMEOUT:
		server->timeout_ns = parse_seconds(state, "--timeout", arg);
		break;
	case ARGP_KEY_ARG:
		argp_error(state, "give a recording with -i, as in -i %s", arg);
		break;
	case ARGP_KEY_END:
		if (!server->profiles.recordings.count)
			*vec_add(&server->profiles.recordings) = DEFAULT_RECORDING;
		if (!address__is_numeric(&command->address))
			*vec_add(&server->access.hosts) = command->address;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

/* A recorder may yet make a folder, or share it. */
static int check_recordings(const patterns_t *recordings)
{
	vec_for_each(path, recordings) {
		int err;
		__cleanup_free char *problem = recording__problem(*path, &err);

		if (err && err != -ENOENT && err != -EACCES)
			return log_error(err, "%s", problem);
		if (err)
			log_warn("%s", problem);
	}
	return 0;
}

static int serve_until_signal(struct server *server, const struct listener *listener)
{
	__cleanup_free char *url = listener__url(listener);
	sigset_t endings;
	int err;

	/* The server's threads inherit the mask. */
	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigprocmask(SIG_BLOCK, &endings, NULL);
	signal(SIGPIPE, SIG_IGN);
	err = server__start(server, listener);
	if (err)
		return err;
	log_info("listening on %s", url);
	log_info("ready");
	while (sigtimedwait(&endings, NULL, &(struct timespec){ .tv_sec = 1 }) < 0)
		server__tick(server);
	server__stop(server);
	return 0;
}

static int run(struct command *command)
{
	struct server *server = &command->server;
	struct listener listener;
	int err = access__read_token(&server->access, command->token_file);

	server->profiles.runtimes =
		(struct runtime_table){ command->runtimes.items, command->runtimes.count,
					runtime__frames };
	err = err ?: listener__bind(&listener, &command->address);
	err = err ?: access__guard(&server->access, &listener);
	err = err ?: check_recordings(&server->profiles.recordings);
	return err ?: serve_until_signal(server, &listener);
}

int serve_main(int argc, char **argv)
{
	static const struct argp_child children[] = { { &runtimes_argp, 0, "Runtimes:", 1 }, {} };
	static const struct argp argp = {
		options, parse,
		.doc = "Serves the samples of `jitsnoop record --sample`: as a page to explore, and to scrapers at /debug/pprof/profile and /metrics. It needs no root.\v"
		       "Any address but loopback needs a token, from --token-file or from " TOKEN_VARIABLE
		       ".",
		.children = children
	};
	struct command command = { .server.timeout_ns = DEFAULT_TIMEOUT_NS };
	int err;

	argp_parse(&argp, argc, argv, 0, NULL, &command);
	err = run(&command);
	vec_free(&command.server.profiles.recordings);
	vec_free(&command.server.access.hosts);
	vec_free(&command.runtimes);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
