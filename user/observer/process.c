// SPDX-License-Identifier: BSD-2-Clause
#include "observer/process.h"

#include "base/descriptors.h"
#include "base/log.h"
#include "base/text.h"
#include "observer/attach.h"
#include "observer/code.h"
#include "observer/doubt.h"
#include "observer/hits.h"
#include "observer/instances.h"
#include "observer/memory.h"
#include "observer/modules.h"
#include "observer/texts.h"
#include "observer/walks.h"

/* The target's two, and what sinks keep open for a process. */
#define DESCRIPTORS_PER_PROCESS 6
/* A child with more functions waits for its walk, in case it is about to exec. */
#define MAX_COMPARED_AT_FORK 4096
#define MAX_COMPARED_AT_END 262144

struct process *process__new(struct context *context, struct slot *slot, uint64_t time_ns)
{
	struct process *process = xcalloc(1, sizeof(*process));

	process->context = context;
	process->slot = slot;
	process->pid = process->stats.pid = (pid_t)read_shared(slot->pid);
	process->names_from_ns = process->last_event_ns = process->time_ns = time_ns;
	process->reach_ns = time_ns;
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
	descriptors__release(DESCRIPTORS_CACHED,
			     process->keeps_descriptors ? DESCRIPTORS_PER_PROCESS : 0);
	table__put(process->table);
	free(process);
}

bool process__is_current(const struct process *process)
{
	return !read_shared(process->slot->exited) &&
	       read_shared(process->slot->execs) == process->execs;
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
	texts__fork(parent, child);
	/* Sinks may still change the parent's table, so it is shared only after they have run. */
	process__report(child, &(struct change){ .type = CHANGE_START, .parent = parent });
	table__put(child->table);
	child->table = table__share(parent->table);
	if (child->table->count && attach__has_gap_at_fork(parent))
		doubt__begin(&child->doubt, child->time_ns);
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
	code__void_doubted(process);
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

/* The program ends before a walk could tell what it has done without its probes. */
static void void_unconfirmed(struct process *process)
{
	code__void_doubted(process);
	if (process->unprobed_since_ns)
		process__report(process, &(struct change){ .type = CHANGE_UNSURE,
							   .time_ns = process->unprobed_since_ns,
							   .size = UINT64_MAX });
}

static void exec(struct process *process, const char *name, uint32_t execs)
{
	__cleanup_free char *comm = text__clean(name, CLEAN_COMM_BYTES);

	void_unconfirmed(process);
	process__report(process, &(struct change){ .type = CHANGE_EXEC, .label = comm });
	clear_image(process);
	process->execs = execs;
	process->names_from_ns = process->exec_ns = process->time_ns;
	set_comm(process, comm);
	attach__exec(process);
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

static void report_skipped(struct process *process)
{
	if (process->skipped)
		process__lose(process, process->last_event_ns, take(process->skipped, 0));
}

void process__end(struct process *process, bool alive)
{
	begin(process, NULL);
	report_skipped(process);
	check_losses_since(process);
	code__finish_merge(process);
	doubt__narrow(process, NULL, 0, MAX_COMPARED_AT_END);
	void_unconfirmed(process);
	code__forget_doubted(process);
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
		attach__end_thread(process, (pid_t)event->tid);
		modules__request_scan(process);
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
		report_skipped(process);
		check_losses_before(process, event);
		process->last_event_ns = process->time_ns = event->time_ns;
		process->tid = event->tid;
		apply(process, event);
		process->tid = 0;
	}
	add_shared(process->slot->consumed_bytes, event->size);
	code__check_barrier(process);
}

void process__skip(struct process *process, const struct event_header *event)
{
	if (event->type < EVENT_MMAP) {
		process__apply(process, event);
		return;
	}
	process->skipped++;
	add_shared(process->slot->consumed_bytes, event->size);
}

/* Called once a child's probes are attached. Returns when to come back, or NEVER. */
static uint64_t resolve_doubt(struct process *process)
{
	uint64_t walk_ns = process->doubt.since_ns + CHILD_WALK_DELAY_NS;

	if (process->doubt.since_ns && !take(process->doubt.compared, true)) {
		/* What it has compiled by now may not be the first code in that place either. */
		vec_for_each(instance, &process->instances) {
			if ((*instance)->first_walk_from_ns)
				(*instance)->first_walk_from_ns = now_ns();
		}
		doubt__narrow(process, NULL, 0, MAX_COMPARED_AT_FORK);
	}
	if (!process->doubt.since_ns || walks__are_pending(process) || process->merge.found)
		return NEVER;
	if (now_ns() < walk_ns)
		return walk_ns;
	code__end_doubt(process);
	return NEVER;
}

static uint64_t observe(struct process *process)
{
	uint64_t scan_ns = modules__settle(process), doubt_ns = resolve_doubt(process);
	uint64_t walk_ns = walks__run_due(process);

	return MIN(MIN(scan_ns, doubt_ns), walk_ns);
}

bool process__is_at_rest(const struct process *process)
{
	return process__is_caught_up(process) &&
	       read_shared(process->slot->lost) == process->seen_lost && !process->doubt.since_ns &&
	       !process->unprobed_since_ns;
}

static void advance_reach(struct process *process, uint64_t now)
{
	uint64_t reach_ns = process__is_at_rest(process) ? now : process->last_event_ns;

	reach_ns = MIN(reach_ns, process->doubt.since_ns ?: NEVER);
	reach_ns = MIN(reach_ns, process->unprobed_since_ns ?: NEVER);
	process->reach_ns = MAX(process->reach_ns, reach_ns);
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
	if (!read_shared(context->stop_ns))
		deadline = observe(process);
	/* Most processes of a machine have no JIT, and are not worth their descriptors. */
	if (!process->keeps_descriptors && (process->is_jit || process->modules.count))
		process->keeps_descriptors =
			descriptors__claim(DESCRIPTORS_CACHED, DESCRIPTORS_PER_PROCESS);
	for (size_t i = 0; i < context->nr_sinks; i++) {
		struct sink *sink = context->sinks[i];
		uint64_t wanted = sink->flush ? sink->flush(sink, process) : NEVER;

		deadline = MIN(deadline, wanted);
	}
	advance_reach(process, now_ns());
	if (!process->keeps_descriptors && context->kernel)
		target__close(&process->target);
	publish_stats(process);
	return deadline;
}
