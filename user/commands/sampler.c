// SPDX-License-Identifier: BSD-2-Clause
#include "commands/sampler.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/files.h"
#include "base/log.h"
#include "base/programs.h"
#include "base/text.h"
#include "formats/perf_records.h"

#define MAX_MESSAGE_BYTES 400
#define DEFAULT_DUMP_BYTES 16384U
/* perf's default buffer holds eight of the largest dumps: too few for a busy machine. */
#define DUMP_BUFFER_SIZE "2M"

static uint32_t dump_bytes_of(const struct jit_runtime *runtime)
{
	return MIN(roundup(runtime->stacks.dump_bytes ?: DEFAULT_DUMP_BYTES, 8ULL), MAX_DUMP_BYTES);
}

void sampler_options__add_process(struct sampler_options *options,
				  const struct process_stats *process)
{
	vec_for_each(runtime, options->runtimes) {
		for (size_t i = 0; i < MAX_LISTED_RUNTIMES && process->runtimes[i]; i++) {
			if (!strcmp(process->runtimes[i], (*runtime)->name))
				options->dump_bytes =
					MAX(options->dump_bytes, dump_bytes_of(*runtime));
		}
	}
}

/* Until a runtime has been seen, as for a COMMAND, any may come. */
static uint32_t choose_dump_bytes(const struct sampler_options *options)
{
	uint32_t most = 0;

	vec_for_each(runtime, options->runtimes)
		most = MAX(most, dump_bytes_of(*runtime));
	return options->dump_bytes ?: most;
}

int sampler__find_perf(struct sampler *sampler)
{
	*sampler = (struct sampler){ .perf = programs__find("perf"), .control = -1 };
	if (!sampler->perf)
		return log_error(
			-ENOENT,
			"perf is not installed, or not in PATH; install it, on Debian with `apt install linux-perf`");
	return 0;
}

static void add_arguments(strings_t *argv, const char *first, const char *second)
{
	*vec_add(argv) = xstrdup(first);
	if (second)
		*vec_add(argv) = xstrdup(second);
}

static void add_pid(void *list, pid_t pid)
{
	struct target target;
	char text[16];

	/* perf fails on a zombie. */
	if (target__open(&target, pid))
		return;
	target__close(&target);
	bytes__append(list, text, snprintf(text, sizeof(text), ",%d", pid));
}

static void add_scope(strings_t *argv, const struct sampler_options *options,
		      const struct scope *scope)
{
	__cleanup_vec bytes_t list = {};

	if (scope->kind == SCOPE_PIDS) {
		scope__for_each(scope, add_pid, &list);
		bytes__append(&list, NULL, 2);
		add_arguments(argv, "-p", (char *)list.items + 1);
		if (scope->no_inherit)
			add_arguments(argv, "--no-inherit", NULL);
		return;
	}
	add_arguments(argv, "-a", NULL);
	if (scope->kind != SCOPE_CGROUP)
		return;
	/* -G needs an event. Where there are no counters, perf falls back to cpu-clock. */
	if (!options->events.count)
		add_arguments(argv, "-e", "cycles");
	add_arguments(argv, "-G", *scope->cgroup.name ? scope->cgroup.name : "/");
}

/* With ids in the mappings, a container's binary is never taken for the host's of that path. */
static void add_sampling(strings_t *argv, const struct sampler_options *options)
{
	__cleanup_free char *chosen = xasprintf("dwarf,%u", choose_dump_bytes(options));
	const char *mode = options->call_graph;

	if (mode && !strcmp(mode, CALL_GRAPH_AUTO))
		mode = chosen;
	add_arguments(argv, "perf", "record");
	add_arguments(argv, "-k", "mono");
	add_arguments(argv, "--buildid-mmap", NULL);
	if (options->frequency || mode)
		add_arguments(argv, "-F", options->frequency ?: STACKS_FREQUENCY);
	if (mode)
		add_arguments(argv, "--call-graph", mode);
	if (mode && starts_with(mode, "dwarf"))
		add_arguments(argv, "-m", DUMP_BUFFER_SIZE);
	vec_for_each(event, &options->events)
		add_arguments(argv, "-e", *event);
}

char *sampler_options__describe(const struct sampler_options *options, const struct scope *scope,
				char **command)
{
	__cleanup_strings strings_t argv = {};
	bytes_t line = {};

	add_sampling(&argv, options);
	if (command)
		add_arguments(&argv, "--", NULL);
	else
		add_scope(&argv, options, scope);
	while (command && *command)
		add_arguments(&argv, *command++, NULL);
	vec_for_each(argument, &argv) {
		__cleanup_free char *quoted = text__quote(*argument);

		bytes__append(&line, " ", !!line.count);
		bytes__append(&line, quoted, strlen(quoted));
	}
	bytes__append(&line, "", 1);
	return (char *)line.items;
}

/* perf's own words, on one line. */
static int report_failure(struct sampler *sampler)
{
	char message[MAX_MESSAGE_BYTES + 1];
	size_t length = 0;

	rewind(sampler->messages);
	for (int c; length < MAX_MESSAGE_BYTES && (c = fgetc(sampler->messages)) != EOF;) {
		if (c > ' ' || (length && message[length - 1] != ' '))
			message[length++] = (char)MAX(c, ' ');
	}
	message[length] = '\0';
	return log_error(-ECHILD, "perf record failed with status %d: %s", sampler->child.status,
			 message);
}

static int run_perf(struct sampler *sampler, strings_t *argv)
{
	int err;

	fclose_pointer(&sampler->messages);
	sampler->messages = tmpfile();
	if (!sampler->messages)
		return log_error(-errno, "cannot run perf: %s", file__explain(-errno));
	vec_add(argv);
	err = child__prepare(&sampler->child,
			     &(struct child_options){ .path = sampler->perf,
						      .argv = argv->items,
						      .stdout_fd = fileno(sampler->messages),
						      .stderr_fd = fileno(sampler->messages),
						      .helper = true });
	return err ?: child__release(&sampler->child);
}

int sampler__check(struct sampler *sampler, const struct sampler_options *options)
{
	__cleanup_strings strings_t argv = {};
	int err;

	add_sampling(&argv, options);
	add_arguments(&argv, "--dry-run", NULL);
	err = run_perf(sampler, &argv);
	if (err)
		return err;
	child__wait(&sampler->child, -1);
	return sampler->child.status ? report_failure(sampler) : 0;
}

static int launch(struct sampler *sampler, const struct sampler_options *options,
		  const struct scope *scope, const char *output, int control)
{
	__cleanup_free char *descriptors = xasprintf("fd:%d,%d", control, control);
	__cleanup_strings strings_t argv = {};

	add_sampling(&argv, options);
	add_arguments(&argv, "-o", output);
	add_arguments(&argv, "--control", descriptors);
	add_scope(&argv, options, scope);
	fcntl(control, F_SETFD, 0);
	return run_perf(sampler, &argv);
}

/* perf reads its commands only once its events are on, so an answer means that it is sampling. */
int sampler__start(struct sampler *sampler, const struct sampler_options *options,
		   const struct scope *scope, const char *output)
{
	static const char command[] = "enable\n";
	int sockets[2], err;
	char answer[8];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return log_error(-errno, "cannot run perf: %s", file__explain(-errno));
	sampler->control = sockets[0];
	err = launch(sampler, options, scope, output, sockets[1]);
	close(sockets[1]);
	if (err)
		return err;
	if (!file__write(sampler->control, command, strlen(command)) &&
	    read(sampler->control, answer, sizeof(answer)) > 0)
		return 0;
	child__wait(&sampler->child, -1);
	return sampler->child.status ? report_failure(sampler) : 0;
}

int sampler__stop(struct sampler *sampler)
{
	if (sampler->child.pid)
		kill(sampler->child.pid, SIGTERM);
	child__wait(&sampler->child, -1);
	/* perf finishes its file and then dies of the signal. */
	if (sampler->child.status && sampler->child.status != 128 + SIGTERM)
		return report_failure(sampler);
	return 0;
}

void sampler__free(struct sampler *sampler)
{
	fclose_pointer(&sampler->messages);
	close_pointer(&sampler->control);
	free(sampler->perf);
}
