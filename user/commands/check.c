// SPDX-License-Identifier: BSD-2-Clause
#include <fcntl.h>
#include <inttypes.h>
#include <sys/utsname.h>

#include "base/log.h"
#include "base/programs.h"
#include "calls/calls.h"
#include "cli/needed.h"
#include "cli/options.h"
#include "cli/perf_sampler.h"
#include "commands/commands.h"
#include "counters/tracker.h"
#include "observer/inspect.h"
#include "observer/instance.h"
#include "runtimes/plugins.h"
#include "sampler/sampler.h"
#include "sampler/support.h"

struct check {
	struct target_options target;
	struct context context;
	struct sink sink;
	struct perf_sampler_options sampling;
	size_t found;
	bool lacking;
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	state->child_inputs[0] = &((struct check *)state->input)->target;
	return 0;
}

static bool report(const char *what, bool present, const char *fix)
{
	printf("%-14s %s%s\n", what, present ? "yes" : "no: ", present ? "" : fix);
	return present;
}

/* Most programs are loaded only when a target needs them, and any one may be refused. */
static bool all_programs_load(struct kernel *kernel, const runtimes_t *runtimes)
{
	struct tracker *tracker = NULL;
	int err = calls__try_programs(kernel);
	bool loaded = !err && !tracker__new(kernel, PAGE_BYTES, true, &tracker);

	tracker__free(tracker);
	if (err)
		log_error(err, "cannot load the BPF programs for calls: %m; -v tells the details");
	err = sampler__try_programs(kernel);
	if (err)
		log_error(err,
			  "cannot load the BPF programs for sampling: %m; -v tells the details");
	loaded &= !err;
	vec_for_each(runtime, runtimes) {
		for (size_t i = 0; i < (*runtime)->nr_probes; i++)
			loaded &= !!probe__program(&(*runtime)->probes[i], kernel);
	}
	return loaded;
}

static void check_machine(struct check *check)
{
	__cleanup_free char *perf = programs__find("perf");
	struct kernel *kernel = NULL;
	struct cgroup root = {};
	struct utsname system;
	bool usable;

	uname(&system);
	printf("%-14s %s %s\n", "kernel", system.release, system.machine);
	usable = report("root", !geteuid(), "run with sudo");
	usable &= report("BTF", !access("/sys/kernel/btf/vmlinux", F_OK),
			 "use a kernel built with CONFIG_DEBUG_INFO_BTF");
	usable &= report("uprobes", !access("/sys/bus/event_source/devices/uprobe", F_OK),
			 "use a kernel built with CONFIG_UPROBE_EVENTS");
	fflush(stdout);
	if (usable && !kernel__open(&(struct kernel_options){ SCOPE_CGROUP, PAGE_BYTES }, &kernel))
		usable = report("BPF programs",
				all_programs_load(kernel, &check->target.observer.runtimes),
				"this kernel refuses some of this build's; -v shows why");
	else
		usable = report(
			"BPF programs", false,
			"they need the above, Linux 6.1 or later, and CAP_BPF and CAP_PERFMON with no seccomp filter or lockdown against bpf(); `record` and `profile` work without them under --no-probes");
	if (kernel)
		printf("%-14s %s: %s\n", "system calls", hook_kind__name(kernel->memory.hooks.kind),
		       hook_kind__cost(kernel->memory.hooks.kind));
	if (kernel &&
	    !report("uprobe_multi", kernel->multi,
		    "classic links serve instead, at 0.1 s each to remove; Linux 6.10 and its backports have the faster kind"))
		usable &= report(
			"classic links", links__classic_are_allowed(),
			"they need CAP_SYS_ADMIN; without them, code is found by walks alone");
	report("cgroup v2", !cgroup__open(&root, "/"),
	       "--cgroup and --container need it; mount it, or use -p");
	report("stack copies", !kernel__can_deadlock(system.release, system.version),
	       "this kernel can deadlock on them; use `profile --sampler perf`, or upgrade it");
	report("perf", perf,
	       "`profile -e` and `--sampler perf` need it; install it, on Debian with `sudo apt install linux-perf`");
	kernel__close(kernel);
	cgroup__close(&root);
	check->lacking = check->target.observer.no_probes ? geteuid() : !usable;
}

static void list_plugins(void)
{
	if (programs__is_static())
		report("plugins", false, NO_STATIC_PLUGINS);
	vec_for_each(plugin, plugins__list()) {
		if (plugin->runtime)
			printf("%-14s %s: %s\n", "plugin", plugin->path, plugin->runtime->name);
		else
			printf("%-14s %s: refused: %s\n", "plugin", plugin->path, plugin->refusal);
	}
}

static size_t count_functions(const struct process *process, const struct jit_runtime *runtime)
{
	size_t count = 0;

	table__for_each(function, process->table)
		count += function->kind->runtime == runtime->name;
	return count;
}

/* An interpreter gives source frames even if it has made no code. */
static void describe_interpreters(const struct process *process)
{
	vec_for_each(each, &process->instances) {
		const struct instance *instance = *each;

		if (instance->listed || !instance->description ||
		    !runtime__frames(instance->runtime)->read)
			continue;
		if (!process->is_jit)
			printf("\nPID %d (%s): no JIT memory\n", process->pid, process->stats.comm);
		printf("  %s: %s\n", instance->runtime->name, instance->description);
	}
}

static void describe_process(struct sink *sink, struct process *process,
			     const struct change *change)
{
	struct check *check = container_of(sink, struct check, sink);
	uint64_t bytes = 0;

	if (change->type != CHANGE_EXIT)
		return;
	if (!process->is_jit) {
		describe_interpreters(process);
		return;
	}
	check->found++;
	perf_sampler_options__add_process(&check->sampling, &process->stats);
	ranges__for_each(struct range, region, &process->regions)
		bytes += range__size(region);
	printf("\nPID %d (%s): %" PRIu64 " KiB of JIT memory\n", process->pid, process->stats.comm,
	       bytes >> 10);
	vec_for_each(each, &process->instances) {
		const struct instance *instance = *each;
		const char *state =
			instance->failed ? "not supported, so region labels only" : "found";

		if (instance->listed)
			printf("  %s: %s; %zu functions now\n", instance->runtime->name,
			       instance->description ?: state,
			       count_functions(process, instance->runtime));
	}
	describe_interpreters(process);
	if (!process->stats.runtimes[0])
		puts("  no known runtime: its code gets region labels");
}

static void check_process(void *check, pid_t pid)
{
	inspect__process(&((struct check *)check)->context, pid);
}

/* The COMMAND is not run, so what it would load later is not seen. */
static int check_command(struct check *check)
{
	__cleanup_free char *program = programs__find(check->target.command[0]);
	const runtimes_t *runtimes = &check->context.runtimes;
	__cleanup_strings strings_t paths = {};

	if (!program)
		return log_error(-ENOENT,
				 "there is no program %s; check its name, its mode and PATH",
				 check->target.command[0]);
	needed__list(program, &paths);
	vec_for_each(path, &paths) {
		__cleanup_close int fd = open(*path, O_PATH | O_CLOEXEC);
		struct file *file = NULL;

		catalog__look_up(check->context.catalog, fd, basename(*path), &file);
		for (size_t i = 0; file && i < runtimes->count; i++) {
			if (file->detections[i] == JIT_PRESENT)
				printf("%s%s holds the runtime %s\n", check->found++ ? "" : "\n",
				       jit_binary_name(file->binary), runtimes->items[i]->name);
		}
	}
	return 0;
}

static void print_perf_line(const struct check *check)
{
	const struct target_options *target = &check->target;
	__cleanup_free char *line =
		perf_sampler_options__describe(&check->sampling, &target->observer.scope,
					       target->has_scope ? NULL : target->command);
	__cleanup_free char *command = programs__command(false, "%s", line);

	printf("\nFor whole call stacks, run this while `jitsnoop record` does, then `jitsnoop export -o named.data`:\n  %s\n",
	       command);
}

static int check_target(struct check *check)
{
	int err = target_options__resolve(&check->target);

	if (err)
		return err;
	/* Even a user's own process would look as if it had no known runtime. */
	if (check->target.has_scope && geteuid())
		return log_error(-EPERM,
				 "cannot examine the target: not running as root; use sudo");
	check->sampling =
		(struct perf_sampler_options){ .call_graph = CALL_GRAPH_AUTO,
					       .runtimes = &check->target.observer.runtimes };
	context__init(&check->context, NULL, &check->target.observer.runtimes);
	context__add_sink(&check->context, &check->sink);
	if (check->target.has_scope)
		scope__for_each(&check->target.observer.scope, check_process, check);
	else
		err = check_command(check);
	if (!err && !check->found)
		puts("\nThe target has no JIT at present. One that it loads later is still found.");
	if (!err)
		print_perf_line(check);
	catalog__free(check->context.catalog);
	return err;
}

int check_main(int argc, char **argv)
{
	static const struct argp_child children[] = { { &target_argp, 0, "Target:", 1 }, {} };
	static const struct argp argp = {
		NULL, parse, "[" TARGET_USAGE "]",
		"Tells what this kernel allows and, for a target, what is available for each of its JIT processes.\v" TARGET_HELP,
		.children = children
	};
	struct check check = { .target.optional = true,
			       .sink = { .change = describe_process, .reads_frames = true } };
	int err = 0;

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &check);
	check_machine(&check);
	list_plugins();
	fflush(stdout);
	if (check.target.has_scope || check.target.command)
		err = check_target(&check);
	target_options__free(&check.target);
	return err || check.lacking ? EXIT_FAILURE : EXIT_SUCCESS;
}
