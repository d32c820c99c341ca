// SPDX-License-Identifier: BSD-2-Clause
#include "cli/options.h"

#include "base/log.h"
#include "base/owner.h"
#include "runtimes/described.h"
#include "runtimes/plugins.h"

#define MIN_RING_BYTES (64U << 10)
#define MAX_RING_BYTES (1U << 30)

enum {
	OPT_CGROUP = 0x1000,
	OPT_CONTAINER,
	OPT_NO_INHERIT,
	OPT_USER,
	OPT_OWNER,
	OPT_RING_SIZE,
	OPT_CLASSIC_LINKS,
	OPT_NO_PROBES,
	OPT_PROBE,
	OPT_PLUGIN_DIR,
	OPT_NO_PLUGINS,
	OPT_INTERVAL,
	OPT_PERF_MAP,
	OPT_NO_CODE,
	OPT_NO_LINES,
	OPT_NO_UNWIND,
};

static const struct argp_option runtimes_options[] = {
	{ "probe", OPT_PROBE, "SPEC", 0,
	  "Name a JIT's code from its registration call, as in SYMBOL:addr=arg1,size=arg2,name=arg3; repeatable",
	  0 },
	{ "plugin-dir", OPT_PLUGIN_DIR, "DIR", 0, "Also load the plugins in DIR; repeatable", 0 },
	{ "no-plugins", OPT_NO_PLUGINS, NULL, 0, "Load no plugins", 0 },
	{ "verbose", 'v', NULL, 0, "Say more; twice for all of libbpf's log", 0 },
	{},
};

struct plugin_options {
	VEC(const char *) folders;
	bool off;
};

static void load_plugins(const struct plugin_options *options, runtimes_t *runtimes)
{
	__cleanup_free char *installed = plugins__installed_folder();
	int err;

	vec_for_each(folder, &options->folders) {
		err = plugins__load(*folder, runtimes);
		if (err) {
			log_error(err, "cannot read the plugin folder %s: %m", *folder);
			exit(EXIT_FAILURE);
		}
	}
	err = installed ? plugins__load(installed, runtimes) : 0;
	if (err && err != -ENOENT)
		log_warn("cannot read the plugin folder %s: %s", installed, strerror(-err));
}

static error_t parse_runtimes(int key, char *arg, struct argp_state *state)
{
	struct plugin_options *plugins = state->hook;
	__cleanup_free char *problem = NULL;

	switch (key) {
	case ARGP_KEY_INIT:
		state->hook = xcalloc(1, sizeof(*plugins));
		runtimes__add_built_in(state->input);
		break;
	case OPT_PROBE:
		problem = described__add(arg, state->input);
		if (problem)
			argp_error(state, "--probe '%s': %s", arg, problem);
		break;
	case OPT_PLUGIN_DIR:
		*vec_add(&plugins->folders) = arg;
		break;
	case OPT_NO_PLUGINS:
		plugins->off = true;
		break;
	case 'v':
		log_verbosity++;
		break;
	case ARGP_KEY_SUCCESS:
		if (!plugins->off)
			load_plugins(plugins, state->input);
		vec_free(&plugins->folders);
		free(plugins);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp runtimes_argp = { .options = runtimes_options, .parser = parse_runtimes };

static const struct argp_option target_options[] = {
	{ "pid", 'p', "PID[,PID]", 0, "Observe these processes and their descendants; repeatable",
	  0 },
	{ "no-inherit", OPT_NO_INHERIT, NULL, 0, "Leave out the descendants", 0 },
	{ "cgroup", OPT_CGROUP, "PATH", 0, "Observe a version 2 cgroup and its subtree", 0 },
	{ "container", OPT_CONTAINER, "ID", 0, "Observe the container whose ID starts so", 0 },
	{ "all", 'a', NULL, 0, "Observe the whole machine", 0 },
	{ "user", OPT_USER, "NAME", 0, "Run COMMAND as this user", 0 },
	{ "owner", OPT_OWNER, "USER", 0, "Give the output files to this user", 0 },
	{ "duration", 'd', "SEC", 0, "End after this many seconds, or a time such as 5m", 0 },
	{ "ring-size", OPT_RING_SIZE, "SIZE", 0,
	  "The BPF ring buffer, a power of two (default 16M)", 0 },
	{ "classic-links", OPT_CLASSIC_LINKS, NULL, 0, "Do not use uprobe_multi links", 0 },
	{ "no-probes", OPT_NO_PROBES, NULL, 0,
	  "Set no breakpoint, and only read the target; short-lived code gets no name", 0 },
	{},
};

static void set_scope(struct argp_state *state, struct target_options *options,
		      enum scope_kind kind)
{
	if (options->has_scope &&
	    (kind != SCOPE_PIDS || options->observer.scope.kind != SCOPE_PIDS))
		argp_error(state, "give only one of -p, --cgroup, --container and -a");
	options->has_scope = true;
	options->observer.scope.kind = kind;
}

static void check_target(struct argp_state *state, const struct target_options *options)
{
	if (!options->has_scope && !options->command && !options->optional)
		argp_error(
			state,
			"give a target: -p PID, --cgroup PATH, --container ID, -a, or -- COMMAND");
	if (options->user && !options->command)
		argp_error(state, "--user needs a COMMAND to run");
	if (options->observer.scope.no_inherit && options->observer.scope.kind != SCOPE_PIDS)
		argp_error(state, "--no-inherit goes only with -p or a COMMAND");
}

static error_t parse_target(int key, char *arg, struct argp_state *state)
{
	struct target_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->observer.runtimes;
		break;
	case 'p':
		set_scope(state, options, SCOPE_PIDS);
		parse_pids(state, arg, &options->observer.scope.pids);
		break;
	case OPT_CGROUP:
		options->cgroup = parse_text(state, "--cgroup", arg);
		set_scope(state, options, SCOPE_CGROUP);
		break;
	case OPT_CONTAINER:
		options->container = parse_text(state, "--container", arg);
		set_scope(state, options, SCOPE_CGROUP);
		break;
	case 'a':
		set_scope(state, options, SCOPE_ALL);
		break;
	case OPT_NO_INHERIT:
		options->observer.scope.no_inherit = true;
		break;
	case OPT_USER:
		options->user = arg;
		break;
	case OPT_OWNER:
		if (!owner__choose(arg))
			argp_error(state,
				   "there is no user %s; give --owner a name from /etc/passwd",
				   arg);
		break;
	case 'd':
		options->duration_ns = parse_seconds(state, "-d", arg);
		break;
	case OPT_RING_SIZE:
		options->observer.ring_bytes =
			parse_size(state, "--ring-size", arg, MIN_RING_BYTES);
		if (!powerof2(options->observer.ring_bytes) ||
		    options->observer.ring_bytes > MAX_RING_BYTES)
			argp_error(state,
				   "--ring-size takes a power of two of at most 1G, not '%s'", arg);
		break;
	case OPT_CLASSIC_LINKS:
		options->observer.classic_links = true;
		break;
	case OPT_NO_PROBES:
		options->observer.no_probes = true;
		break;
	case ARGP_KEY_ARG:
		options->command = state->argv + state->next - 1;
		state->next = state->argc;
		break;
	case ARGP_KEY_END:
		check_target(state, options);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp target_argp = {
	.options = target_options,
	.parser = parse_target,
	.children = (const struct argp_child[]){ { .argp = &runtimes_argp }, {} },
};

static const struct argp_option record_options[] = {
	{ "interval", OPT_INTERVAL, "SEC", 0, "Write maps and counters this often (default 1)", 0 },
	{ "perf-map", OPT_PERF_MAP, NULL, 0,
	  "Also keep /tmp/perf-PID.map, for perf top and bpftrace", 0 },
	{ "no-code", OPT_NO_CODE, NULL, 0, "Leave out the code's bytes", 0 },
	{ "no-lines", OPT_NO_LINES, NULL, 0, "Leave out source files and lines", 0 },
	{ "no-unwind", OPT_NO_UNWIND, NULL, 0, "Leave out unwind data", 0 },
	{},
};

static error_t parse_record(int key, char *arg, struct argp_state *state)
{
	struct record_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		options->interval_ns = NS_PER_SEC;
		break;
	case OPT_INTERVAL:
		options->interval_ns = parse_seconds(state, "--interval", arg);
		options->map_interval_ns = 0;
		break;
	case OPT_PERF_MAP:
		options->publish_maps = true;
		break;
	case OPT_NO_CODE:
		options->no_code = true;
		break;
	case OPT_NO_LINES:
		options->no_lines = true;
		break;
	case OPT_NO_UNWIND:
		options->no_unwind = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp record_argp = { .options = record_options, .parser = parse_record };

static int resolve_cgroup(struct target_options *options)
{
	struct cgroup *cgroup = &options->observer.scope.cgroup;
	const char *name = options->cgroup ?: options->container;
	int err =
		options->cgroup ? cgroup__open(cgroup, name) : cgroup__open_container(cgroup, name);

	if (err == -ENODEV)
		return log_error(err, "cgroup v2 is not mounted; mount it, or use -p");
	if (err == -ENOTUNIQ)
		return log_error(
			err, "several containers have an ID that starts with %s; give more of it",
			name);
	if (err == -ENOENT && cgroups__are_hidden())
		return log_error(
			err,
			"%s is not among the cgroups that this container sees; " MOUNT_HOST_CGROUPS,
			name);
	if (err == -ENOENT && options->container)
		return log_error(
			err,
			"no running container has an ID that starts with %s; give its ID, not its name",
			name);
	if (err)
		return log_error(
			err,
			"%s is not a version 2 cgroup; give the path from the 0:: line of /proc/PID/cgroup",
			name);
	return 0;
}

int target_options__resolve(struct target_options *options)
{
	int err = scope__check_proc();

	if (!err && options->observer.scope.kind == SCOPE_CGROUP)
		err = resolve_cgroup(options);
	vec_for_each(pid, &options->observer.scope.pids)
		err = err ?: scope__check_pid(*pid);
	return err;
}

void target_options__free(struct target_options *options)
{
	described__warn_of_unused();
	scope__free(&options->observer.scope);
	vec_free(&options->observer.runtimes);
}
