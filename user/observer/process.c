// SPDX-License-Identifier: BSD-2-Clause
#include "observer/process.h"

bool process__is_current(const struct process *process)
{
	return !process__has_exited(process) && process__latest_execs(process) == process->execs;
}

/* BPF hears of an exec only at its end. */
bool process__is_leaving(struct process *process)
{
	return process__target(process)->dir < 0 ||
	       target__is_in_exec(&process->target, process->is_forked) ||
	       !process__is_current(process);
}

/* A process that BPF has not seen end still has its PID, so what was opened is this process. */
const struct target *process__target(struct process *process)
{
	if (process->target.dir < 0 && process__is_current(process) &&
	    !target__open(&process->target, process->pid) && !process__is_current(process))
		target__close(&process->target);
	return &process->target;
}

bool process__is_caught_up(const struct process *process)
{
	return read_shared(process->slot->produced_bytes) ==
	       read_shared(process->slot->consumed_bytes);
}

void process__await_round(struct process *process, uint64_t address)
{
	process->rounds.is_awaited = true;
	if (ranges__first_in(&process->regions, address, address + 1) &&
	    !table__first_in(process->table, address, address + 1))
		rounds__prompt(&process->rounds);
}

void process__watch(struct process *process, uint64_t start, uint64_t size)
{
	slot_watch(process->slot, start, size, true);
	if (!read_shared(process->slot->is_jit))
		write_shared(process->slot->is_jit, true);
}

bool process__has_exited(const struct process *process)
{
	return read_shared(process->slot->exited);
}

uint32_t process__latest_execs(const struct process *process)
{
	return read_shared(process->slot->execs);
}

uint64_t process__start_boottime_ns(const struct process *process)
{
	return read_shared(process->slot->start_boottime_ns);
}

uint32_t process__slot_index(const struct process *process)
{
	return process->slot - process->context->kernel->slots;
}

void process__report(struct process *process, uint64_t time_ns, struct change change)
{
	change.time_ns = time_ns;
	change.tid = change.walked ? 0 : process->tid;
	for (size_t i = 0; i < process->context->nr_sinks; i++)
		process->context->sinks[i]->change(process->context->sinks[i], process, &change);
}

void process__request_scan(struct process *process, uint64_t time_ns)
{
	if (!take(process->scan.is_due, true))
		process->scan.from_ns = time_ns;
}
