// SPDX-License-Identifier: BSD-2-Clause
#include "commands/sampler.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/files.h"
#include "base/log.h"

#define MAX_MESSAGE_BYTES 400

int sampler__find_perf(struct sampler *sampler)
{
	*sampler = (struct sampler){ .perf = child__find("perf"), .control = -1 };
	return sampler->perf
		       ? 0
		       : log_error(
				 -ENOENT,
				 "perf is not installed, or not in PATH; install it, on Debian with `apt install linux-perf`");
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
	/* -G needs an event to go with. perf falls back to cpu-clock where there are no counters.
	 */
	if (scope->kind == SCOPE_CGROUP && !options->events.count)
		add_arguments(argv, "-e", "cycles");
	if (scope->kind == SCOPE_CGROUP)
		add_arguments(argv, "-G", *scope->cgroup.name ? scope->cgroup.name : "/");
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

static int launch(struct sampler *sampler, const struct sampler_options *options,
		  const struct scope *scope, const char *output, int control)
{
	__cleanup_free char *descriptors = xasprintf("fd:%d,%d", control, control);
	__cleanup_strings strings_t argv = {};
	int err;

	add_arguments(&argv, "perf", "record");
	add_arguments(&argv, "-k", "mono");
	add_arguments(&argv, "-o", output);
	add_arguments(&argv, "--control", descriptors);
	if (options->frequency)
		add_arguments(&argv, "-F", options->frequency);
	if (options->call_graph)
		add_arguments(&argv, "--call-graph", options->call_graph);
	vec_for_each(event, &options->events)
		add_arguments(&argv, "-e", *event);
	add_scope(&argv, options, scope);
	vec_add(&argv);
	fcntl(control, F_SETFD, 0);
	err = child__prepare(&sampler->child,
			     &(struct child_options){ .path = sampler->perf,
						      .argv = argv.items,
						      .stdout_fd = fileno(sampler->messages),
						      .stderr_fd = fileno(sampler->messages),
						      .helper = true });
	return err ?: child__release(&sampler->child);
}

/* perf reads its commands only once its events are on, so an answer means that it is sampling. */
int sampler__start(struct sampler *sampler, const struct sampler_options *options,
		   const struct scope *scope, const char *output)
{
	static const char command[] = "enable\n";
	int sockets[2], err;
	char answer[8];

	sampler->messages = tmpfile();
	if (!sampler->messages || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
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
	return sampler->child.status && sampler->child.status != 128 + SIGTERM
		       ? report_failure(sampler)
		       : 0;
}

void sampler__free(struct sampler *sampler)
{
	fclose_pointer(&sampler->messages);
	close_pointer(&sampler->control);
	free(sampler->perf);
}
