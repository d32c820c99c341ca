// SPDX-License-Identifier: BSD-2-Clause
/*
 * Attaches a program that does nothing, prints "ready" and waits for the end of its input. What
 * that costs a system call is the least that any observer of that kind can cost.
 *
 *   tracepoints              on the raw tracepoint that every call leaves through
 *   tracepoints NAME...      on syscalls:NAME, which needs tracefs
 */
#include <bpf/bpf.h>
#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int load_empty(enum bpf_prog_type type)
{
	static const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	int fd = bpf_prog_load(type, NULL, "Dual BSD/GPL", return_zero, 2, NULL);

	if (fd < 0)
		err(1, "cannot load a BPF program");
	return fd;
}

static void attach_to_call(const char *name)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .size = sizeof(attr) };
	char path[256], id[32];
	FILE *file;
	int event;

	snprintf(path, sizeof(path), "/sys/kernel/tracing/events/syscalls/%s/id", name);
	file = fopen(path, "re");
	if (!file || !fgets(id, sizeof(id), file))
		err(1, "cannot read %s", path);
	fclose(file);
	attr.config = strtoul(id, NULL, 10);
	event = (int)syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
	if (event < 0 || ioctl(event, PERF_EVENT_IOC_SET_BPF, load_empty(BPF_PROG_TYPE_TRACEPOINT)))
		err(1, "cannot attach to %s", name);
}

int main(int argc, char **argv)
{
	if (argc == 1 &&
	    bpf_raw_tracepoint_open("sys_exit", load_empty(BPF_PROG_TYPE_RAW_TRACEPOINT)) < 0)
		err(1, "cannot attach to sys_exit");
	for (int i = 1; i < argc; i++)
		attach_to_call(argv[i]);
	puts("ready");
	fflush(stdout);
	getchar();
	return 0;
}
