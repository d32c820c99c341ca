// SPDX-License-Identifier: BSD-2-Clause
#include "observer/process.h"

#include "base/log.h"
#include "base/text.h"
#include "observer/attach.h"
#include "observer/code.h"
#include "observer/hits.h"
#include "observer/instances.h"
#include "observer/memory.h"
#include "observer/modules.h"
#include "observer/walks.h"

struct process *process__new(struct context *context, struct slot *slot, uint64_t time_ns)
{
	struct process *process = xcalloc(1, sizeof(*process));

	process->context = context;
	process->slot = slot;
	process->pid = process->stats.pid = (pid_t)read_shared(slot->pid);
	process->names_from_ns = process->last_event_ns = process->time_ns = time_ns;
	process->target = TARGET_CLOSED;
	process->table = table__new();
	return process;
}

/* Forgets the address space. */
static void clear_image(struct process *process)
{
	hits__clear(process);
	code__clear(process);
	instances__clear(process);
	modules__clear(process);
	regions__clear(&process->regions, 0, UINT64_MAX);
	target__close(&process->target);
	process->is_jit = process->scan_regions = false;
}

void process__free(struct process *process)
{
	clear_image(process);
	attach__free(process);
	table__put(process->table);
	free(process);
}

static bool is_current(const struct process *process)
{
	return !read_shared(process->slot->exited) &&
	       read_shared(process->slot->execs) == process->execs;
}

/* A process that BPF has not seen end still has its PID, so what was opened is this process. */
const struct target *process__target(struct process *process)
{
	if (process->target.dir < 0 && is_current(process) &&
	    !target__open(&process->target, process->pid) && !is_current(process))
		target__close(&process->target);
	return &process->target;
}

bool process__is_caught_up(const struct process *process)
{
	return read_shared(process->slot->produced_bytes) ==
	       read_shared(process->slot->consumed_bytes);
}

bool process__missed_its_end(const struct process *process)
{
	return read_shared(process->slot->exited) == END_LOST && process__is_caught_up(process);
}

void process__watch(struct process *process, uint64_t start, uint64_t size)
{
	slot_watch(process->slot, start, size, true);
	if (!read_shared(process->slot->is_jit))
		write_shared(process->slot->is_jit, true);
}

void process__report(struct process *process, struct change *change)
{
	change->time_ns = change->time_ns ?: process->time_ns;
	change->tid = change->walked ? 0 : process->tid;
	for (size_t i = 0; i < process->context->nr_sinks; i++)
		process->context->sinks[i]->change(process->context->sinks[i], process, change);
}

static void set_comm(struct process *process, const char *comm)
{
	__cleanup_free char *clean = text__clean(comm, CLEAN_COMM_BYTES - sizeof("..."));

	snprintf(process->stats.comm, sizeof(process->stats.comm), "%s", clean);
}

static void begin(struct process *process, const char *comm)
{
	struct target_status status;

	if (process->begun)
		return;
	process->begun = true;
	if (comm || !target__status(process->pid, &status))
		set_comm(process, comm ?: status.comm);
	process__report(process, &(struct change){ .type = CHANGE_START });
	modules__request_scan(process);
}

void process__fork(struct process *parent, struct process *child, const struct task_event *event)
{
	child->begun = true;
	child->names_from_ns = child->last_event_ns = child->time_ns = event->header.time_ns;
	set_comm(child, event->comm);
	ranges__for_each(struct region, region, &parent->regions)
		regions__set(&child->regions, region->range.start, region->range.end, region->prot,
			     region->label);
	/* Sinks may still change the parent's table, so it is shared only after they have run. */
	process__report(child, &(struct change){ .type = CHANGE_START, .parent = parent });
	table__put(child->table);
	child->table = table__share(parent->table);
	child->is_jit = parent->is_jit;
	child->scan_regions = parent->scan_regions;
	attach__fork(parent, child);
	modules__fork(parent, child);
	instances__fork(parent, child);
	modules__request_scan(child);
}

void process__lose(struct process *process, uint64_t time_ns, uint64_t count)
{
	if (count && !process->stats.lost)
		log_warn(
			"PID %d (%s): events were lost; its code has no names until it is walked or compiled again",
			process->pid, process->stats.comm);
	process->stats.lost += count;
	process__report(process, &(struct change){
					 .type = CHANGE_LOST, .time_ns = time_ns, .count = count });
	code__clear(process);
	process->names_from_ns = time_ns;
	process->scan_regions = true;
	modules__request_scan(process);
	walks__request_repair(process);
}

/* BPF had counted `lost` losses by now, and the latest of them came after the last event. */
static void take_in_losses(struct process *process, uint64_t lost)
{
	struct slot *slot = process->slot;
	uint64_t since_ns = read_shared(slot->lost_since_ns);

	if (lost == read_shared(slot->lost))
		write_shared(slot->lost_since_ns, 0);
	process__lose(process, MAX(since_ns, process->last_event_ns),
		      lost - MIN(lost, process->seen_lost));
	process->seen_lost = lost;
}

static void check_losses_before(struct process *process, const struct event_header *event)
{
	uint64_t lost;

	if (event->lost == (uint16_t)process->seen_lost)
		return;
	lost = read_shared(process->slot->lost);
	take_in_losses(process, lost - (uint16_t)(lost - event->lost));
}

static void check_losses_since(struct process *process)
{
	uint64_t lost = read_shared(process->slot->lost);

	if (lost != process->seen_lost && process__is_caught_up(process))
		take_in_losses(process, lost);
}

static void exec(struct process *process, const char *name, uint32_t execs)
{
	__cleanup_free char *comm = text__clean(name, CLEAN_COMM_BYTES);

	process__report(process, &(struct change){ .type = CHANGE_EXEC, .label = comm });
	clear_image(process);
	process->execs = execs;
	process->names_from_ns = process->time_ns;
	set_comm(process, comm);
	modules__request_scan(process);
}

static void publish_stats(struct process *process)
{
	struct process_stats *stats = &process->stats;

	stats->is_jit |= process->is_jit;
	stats->live_functions = process->table->count;
	stats->live_bytes = process->table->code_bytes;
	stats->exec_mprotects = read_shared(process->slot->exec_mprotects);
	stats->probe_hits = read_shared(process->slot->probe_hits);
	stats->failed_reads = read_shared(process->slot->failed_reads);
	instances__list(process, stats->runtimes);
}

void process__end(struct process *process, bool alive)
{
	begin(process, NULL);
	check_losses_since(process);
	code__finish_merge(process);
	if (!process->tid)
		process->time_ns = read_shared(process->context->stop_ns) ?: now_ns();
	publish_stats(process);
	process__report(process, &(struct change){ .type = CHANGE_EXIT, .alive = alive });
	process->ended = true;
	process->stats.ended = !alive;
}

static void apply(struct process *process, const struct event_header *event)
{
	switch (event->type) {
	case EVENT_EXEC:
		exec(process, ((const struct task_event *)event)->comm,
		     ((const struct task_event *)event)->execs);
		break;
	case EVENT_EXIT:
	case EVENT_LEAVE:
		set_comm(process, ((const struct task_event *)event)->comm);
		process__end(process, event->type == EVENT_LEAVE);
		break;
	case EVENT_ANCHOR_EXIT:
		target__close(&process->target);
		attach__move_anchor(process);
		break;
	case EVENT_MMAP:
	case EVENT_MPROTECT:
	case EVENT_MREMAP:
	case EVENT_MUNMAP:
		memory__apply(process, (const struct memory_event *)event);
		break;
	case EVENT_CHUNK:
		hits__add_chunk(process, (const struct chunk_event *)event);
		break;
	case EVENT_HIT:
		hits__deliver(process, (const struct hit_event *)event);
		break;
	default:
		break;
	}
}

void process__apply(struct process *process, const struct event_header *event)
{
	if (!process->ended) {
		begin(process,
		      event->type == EVENT_START ? ((struct task_event *)event)->comm : NULL);
		check_losses_before(process, event);
		process->last_event_ns = process->time_ns = event->time_ns;
		process->tid = event->tid;
		apply(process, event);
		process->tid = 0;
	}
	add_shared(process->slot->consumed_bytes, event->size);
	code__check_barrier(process);
}

uint64_t process__settle(struct process *process)
{
	struct context *context = process->context;
	uint64_t deadline = NEVER;

	begin(process, NULL);
	check_losses_since(process);
	/* The exec's event was lost. */
	if (process->execs != read_shared(process->slot->execs) && process->seen_lost &&
	    process__is_caught_up(process))
		exec(process, process->stats.comm, read_shared(process->slot->execs));
	if (!read_shared(context->stop_ns)) {
		modules__scan_if_due(process);
		deadline = walks__run_due(process);
	}
	for (size_t i = 0; i < context->nr_sinks; i++) {
		struct sink *sink = context->sinks[i];
		uint64_t wanted = sink->flush ? sink->flush(sink, process) : NEVER;

		deadline = MIN(deadline, wanted);
	}
	/* Most processes of a machine have no JIT, and are not worth two descriptors. */
	if (!process->is_jit && !process->modules.count && context->kernel)
		target__close(&process->target);
	publish_stats(process);
	return deadline;
}
