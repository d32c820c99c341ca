// SPDX-License-Identifier: BSD-2-Clause
#include "cli/perf_sampler.h"

#include <linux/perf_event.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "base/log.h"
#include "base/programs.h"
#include "base/text.h"
#include "formats/perf_records.h"

#define MAX_MESSAGE_BYTES 400
#define MAX_ATTEMPTS 16
#define ATTEMPTS_WITH_ALL 2
#define DEFAULT_DUMP_BYTES 16384U
/* perf's default buffer holds eight of the largest dumps: too few for a busy machine. */
#define DUMP_BUFFER_SIZE "2M"

static uint32_t dump_bytes_of(const struct jit_runtime *runtime)
{
	return MIN(roundup(runtime->stacks.dump_bytes ?: DEFAULT_DUMP_BYTES, 8ULL), MAX_DUMP_BYTES);
}

void perf_sampler_options__add_process(struct perf_sampler_options *options,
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
static uint32_t choose_dump_bytes(const struct perf_sampler_options *options)
{
	uint32_t most = 0;

	vec_for_each(runtime, options->runtimes)
		most = MAX(most, dump_bytes_of(*runtime));
	return options->dump_bytes ?: most;
}

int perf_sampler__find_perf(struct perf_sampler *sampler)
{
	*sampler = (struct perf_sampler){ .perf = programs__find("perf") };
	if (!sampler->perf)
		return log_error(
			-ENOENT,
			"perf is not installed, or not in PATH; install it, on Debian with `sudo apt install linux-perf`");
	return 0;
}

static void add_arguments(strings_t *argv, const char *first, const char *second)
{
	*vec_add(argv) = xstrdup(first);
	if (second)
		*vec_add(argv) = xstrdup(second);
}

/* perf fails on a zombie. */
static bool is_running(pid_t pid)
{
	struct target target;
	int err = target__open(&target, pid);

	target__close(&target);
	return !err;
}

static void add_pid(void *pids, pid_t pid)
{
	if (is_running(pid))
		*vec_add((pids_t *)pids) = pid;
}

static void list_pids(const struct scope *scope, pids_t *pids)
{
	if (scope->kind == SCOPE_PIDS)
		scope__for_each(scope, add_pid, pids);
}

static void add_scope(strings_t *argv, const struct perf_sampler_options *options,
		      const struct scope *scope, const pids_t *pids)
{
	__cleanup_vec bytes_t list = {};
	char text[16];

	if (scope->kind == SCOPE_PIDS) {
		vec_for_each(pid, pids)
			bytes__append(&list, text, snprintf(text, sizeof(text), ",%d", *pid));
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

/* From Linux 5.12 on. An older one takes the flag for a reserved bit. */
static bool kernel_tells_build_ids(void)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, sizeof(attr), PERF_COUNT_SW_DUMMY,
					.build_id = true };
	__cleanup_close int fd =
		(int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return fd >= 0 || errno != EINVAL;
}

/* With ids in the mappings, a container's binary is never taken for the host's of that path. */
static void add_sampling(strings_t *argv, const struct perf_sampler_options *options)
{
	__cleanup_free char *chosen = xasprintf("dwarf,%u", choose_dump_bytes(options));
	const char *mode = options->call_graph;

	if (mode && !strcmp(mode, CALL_GRAPH_AUTO))
		mode = chosen;
	add_arguments(argv, "perf", "record");
	add_arguments(argv, "-k", "mono");
	if (kernel_tells_build_ids())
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

char *perf_sampler_options__describe(const struct perf_sampler_options *options,
				     const struct scope *scope, char **command)
{
	__cleanup_strings strings_t argv = {};
	__cleanup_vec pids_t pids = {};
	bytes_t line = {};

	add_sampling(&argv, options);
	list_pids(scope, &pids);
	if (command)
		add_arguments(&argv, "--", NULL);
	else
		add_scope(&argv, options, scope, &pids);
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
static int report_failure(struct perf_sampler *sampler)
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

static int run_perf(struct perf_sampler *sampler, strings_t *argv)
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

int perf_sampler__check(struct perf_sampler *sampler, const struct perf_sampler_options *options)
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

/*
 * perf reads its commands only once its events are on, so an answer means that it is sampling. It
 * is given our end of the socket too: a hang-up, if we are killed, would keep it from finishing its
 * file. Returns 0 once it samples or has ended.
 */
static int launch(struct perf_sampler *sampler, const struct perf_sampler_options *options,
		  const struct scope *scope, const char *output)
{
	static const char command[] = "enable\n";
	__cleanup_strings strings_t argv = {};
	__cleanup_free char *descriptors = NULL;
	int sockets[2], err;
	char answer[8];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets))
		return log_error(-errno, "cannot run perf: %s", file__explain(-errno));
	descriptors = xasprintf("fd:%d,%d", sockets[1], sockets[1]);
	add_sampling(&argv, options);
	add_arguments(&argv, "-o", output);
	add_arguments(&argv, "--control", descriptors);
	add_scope(&argv, options, scope, &sampler->pids);
	unlink(output);
	err = run_perf(sampler, &argv);
	close(sockets[1]);
	if (!err && (file__write(sockets[0], command, strlen(command)) ||
		     read(sockets[0], answer, sizeof(answer)) <= 0))
		child__wait(&sampler->child, -1);
	close(sockets[0]);
	return err;
}

/* True if any has ended. */
static bool drop_ended(pids_t *pids)
{
	size_t kept = 0;

	vec_for_each(pid, pids) {
		if (is_running(*pid))
			pids->items[kept++] = *pid;
	}
	return take(pids->count, kept) != kept;
}

/*
 * perf fails if a process that it is given ends while it starts, and then gets the others again.
 * Those that have begun meanwhile are as likely to be short-lived, so they are added only at first.
 */
int perf_sampler__start(struct perf_sampler *sampler, const struct perf_sampler_options *options,
			const struct scope *scope, const char *output)
{
	__cleanup_vec pids_t now = {};
	int err = 0;

	for (int attempt = 0; !err && attempt < MAX_ATTEMPTS; attempt++) {
		if (attempt < ATTEMPTS_WITH_ALL) {
			sampler->pids.count = 0;
			list_pids(scope, &sampler->pids);
		}
		err = launch(sampler, options, scope, output);
		if (sampler->child.pid || !sampler->child.status || !drop_ended(&sampler->pids) ||
		    !sampler->pids.count)
			break;
	}
	if (err || sampler->child.status)
		return err ?: report_failure(sampler);
	list_pids(scope, &now);
	vec_for_each(pid, &now) {
		if (!pids__contain(&sampler->pids, *pid))
			*vec_add(&sampler->missed) = *pid;
	}
	return 0;
}

int perf_sampler__stop(struct perf_sampler *sampler)
{
	drop_ended(&sampler->missed);
	vec_for_each(pid, &sampler->missed)
		log_warn("PID %d began while perf was starting, and may have no samples", *pid);
	if (sampler->child.pid)
		kill(sampler->child.pid, SIGTERM);
	child__wait(&sampler->child, -1);
	/* perf finishes its file and then dies of the signal. */
	if (sampler->child.status && sampler->child.status != 128 + SIGTERM)
		return report_failure(sampler);
	return 0;
}

void perf_sampler__free(struct perf_sampler *sampler)
{
	fclose_pointer(&sampler->messages);
	vec_free(&sampler->pids);
	vec_free(&sampler->missed);
	free(sampler->perf);
}
