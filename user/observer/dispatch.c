// SPDX-License-Identifier: BSD-2-Clause
#include "observer/dispatch.h"

#include "base/descriptors.h"
#include "base/log.h"
#include "base/text.h"
#include "observer/attach.h"
#include "observer/code.h"
#include "observer/hits.h"
#include "observer/instances.h"
#include "observer/memory.h"
#include "observer/modules.h"
#include "observer/scan.h"
#include "observer/texts.h"
#include "observer/walks.h"

/* The target's two, and what sinks keep open for a process. */
#define DESCRIPTORS_PER_PROCESS 6
/* A child with more functions waits for its walk, in case it is about to exec. */
#define MAX_COMPARED_AT_FORK 4096
#define MAX_COMPARED_AT_END 262144

/* A process, with what only this file and the parts that it alone calls need. */
struct dispatch {
	struct process process;
	struct hits hits;
	struct scanner scanner;
	uint64_t skipped; /* events that are yet to be reported as lost */
	uint64_t reach_ns;
	bool begun;
	bool compared_inherited;
};

static struct dispatch *dispatch_of(const struct process *process)
{
	return container_of(process, struct dispatch, process);
}

struct process *dispatch__new(struct context *context, struct slot *slot, uint64_t time_ns,
			      bool has_past)
{
	struct dispatch *dispatch = xcalloc(1, sizeof(*dispatch));
	struct process *process = &dispatch->process;

	process->context = context;
	process->slot = slot;
	process->pid = process->stats.pid = (pid_t)read_shared(slot->pid);
	process->names_from_ns = process->last_event_ns = dispatch->reach_ns = time_ns;
	process->target = TARGET_CLOSED;
	process->scan.takes_regions = has_past;
	code__init(process);
	attach__init(process);
	modules__init(process);
	return process;
}

/* Forgets the address space. */
static void clear_image(struct process *process)
{
	hits__clear(&dispatch_of(process)->hits);
	code__clear(process);
	instances__clear(process);
	modules__clear(process);
	texts__unmap(process, 0, UINT64_MAX);
	regions__clear(&process->regions, 0, UINT64_MAX);
	target__close(&process->target);
	process->is_jit = false;
	process->scan = (struct scan_request){};
	process->rounds = (struct rounds){};
}

void dispatch__free(struct process *process)
{
	clear_image(process);
	attach__free(process);
	descriptors__release(DESCRIPTORS_CACHED,
			     process->keeps_descriptors ? DESCRIPTORS_PER_PROCESS : 0);
	modules__free(process);
	code__free(process);
	free(dispatch_of(process));
}

bool dispatch__missed_its_end(const struct process *process)
{
	return read_shared(process->slot->exited) == END_LOST && process__is_caught_up(process);
}

static void set_comm(struct process *process, const char *comm)
{
	__cleanup_free char *clean = text__clean(comm, CLEAN_COMM_BYTES - sizeof("..."));

	snprintf(process->stats.comm, sizeof(process->stats.comm), "%s", clean);
}

static void begin(struct process *process, const char *comm)
{
	struct target_status status;

	if (take(dispatch_of(process)->begun, true))
		return;
	if (comm || !target__status(process->pid, &status))
		set_comm(process, comm ?: status.comm);
	process__report(process, process->last_event_ns, (struct change){ .type = CHANGE_START });
	process__request_scan(process, process->last_event_ns);
}

void dispatch__fork(struct process *parent, struct process *child, const struct task_event *event)
{
	uint64_t time_ns = event->header.time_ns;

	if (!dispatch_of(parent)->begun || parent->ended)
		return;
	dispatch_of(child)->begun = child->is_forked = true;
	child->names_from_ns = child->last_event_ns = time_ns;
	set_comm(child, event->comm);
	ranges__for_each(struct region, region, &parent->regions)
		regions__set(&child->regions, region->range.start, region->range.end, region->prot,
			     region->label);
	texts__fork(parent, child);
	/* Sinks may still change the parent's table, so it is shared only after they have run. */
	process__report(child, time_ns, (struct change){ .type = CHANGE_START, .parent = parent });
	code__fork(parent, child, time_ns, attach__has_gap_at_fork(parent));
	child->is_jit = parent->is_jit;
	child->scan.takes_regions = parent->scan.takes_regions;
	attach__fork(parent, child);
	modules__fork(parent, child, time_ns);
	instances__fork(parent, child, time_ns);
	process__request_scan(child, time_ns);
}

/* Voids every name from `time_ns`, and has walks bring back what still exists. */
static void lose(struct process *process, uint64_t time_ns, uint64_t count)
{
	time_ns = MIN(time_ns, process->confirmed_ns);
	if (count && !process->stats.lost && read_shared(process->slot->is_jit))
		log_warn(
			"PID %d (%s): events were lost; its code has no names until it is walked or compiled again",
			process->pid, process->stats.comm);
	process->stats.lost += count;
	code__void_doubted(process);
	process__report(process, time_ns, (struct change){ .type = CHANGE_LOST, .count = count });
	code__clear(process);
	process->names_from_ns = time_ns;
	process->scan.takes_regions = true;
	process__request_scan(process, MAX(time_ns, process->last_event_ns));
	walks__request_repair(process);
}

/* BPF had counted `lost` losses by now, and the latest of them came after the last event. */
static void take_in_losses(struct process *process, uint64_t lost)
{
	struct slot *slot = process->slot;
	uint64_t since_ns = read_shared(slot->lost_since_ns);

	if (lost == read_shared(slot->lost))
		write_shared(slot->lost_since_ns, 0);
	lose(process, MAX(since_ns, process->last_event_ns), lost - MIN(lost, process->seen_lost));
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
static void void_unconfirmed(struct process *process, uint64_t end_ns)
{
	uint64_t unprobed_ns = attach__unprobed_since_ns(process);

	code__void_doubted(process);
	if (process->confirmed_ns < end_ns)
		unprobed_ns = process->confirmed_ns;
	if (unprobed_ns)
		process__report(process, unprobed_ns,
				(struct change){ .type = CHANGE_UNSURE, .size = UINT64_MAX });
}

static void exec(struct process *process, const char *name, uint32_t execs, uint64_t time_ns)
{
	__cleanup_free char *comm = text__clean(name, CLEAN_COMM_BYTES);

	void_unconfirmed(process, time_ns);
	process__report(process, time_ns, (struct change){ .type = CHANGE_EXEC, .label = comm });
	clear_image(process);
	process->stats.health = (struct jit_health){};
	process->execs = execs;
	process->is_forked = false;
	process->names_from_ns = process->exec_ns = time_ns;
	set_comm(process, comm);
	attach__exec(process);
	process__request_scan(process, time_ns);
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
	stats->skipped_deopts = read_shared(process->slot->skipped_deopts);
	stats->deopts = process->reported_deopts + stats->skipped_deopts;
	instances__list(process, stats->runtimes);
}

static void report_skipped(struct process *process)
{
	if (dispatch_of(process)->skipped)
		lose(process, process->last_event_ns, take(dispatch_of(process)->skipped, 0));
}

static void end(struct process *process, bool alive, uint64_t time_ns)
{
	begin(process, NULL);
	report_skipped(process);
	check_losses_since(process);
	walks__merge(process);
	code__compare_inherited(process, MAX_COMPARED_AT_END);
	void_unconfirmed(process, time_ns);
	code__forget_doubted(process);
	publish_stats(process);
	process__report(process, time_ns, (struct change){ .type = CHANGE_EXIT, .alive = alive });
	process->ended = true;
	process->stats.ended = !alive;
}

void dispatch__end(struct process *process, bool alive)
{
	end(process, alive, read_shared(process->context->stop_ns) ?: now_ns());
}

static void apply(struct process *process, const struct event_header *event)
{
	struct hits *hits = &dispatch_of(process)->hits;

	switch (event->type) {
	case EVENT_EXEC:
		exec(process, ((const struct task_event *)event)->comm,
		     ((const struct task_event *)event)->execs, event->time_ns);
		break;
	case EVENT_EXIT:
	case EVENT_LEAVE:
		set_comm(process, ((const struct task_event *)event)->comm);
		end(process, event->type == EVENT_LEAVE, event->time_ns);
		break;
	case EVENT_ANCHOR_EXIT:
		target__close(&process->target);
		attach__end_thread(process, (pid_t)event->tid, event->time_ns);
		process__request_scan(process, event->time_ns);
		break;
	case EVENT_MMAP:
	case EVENT_MPROTECT:
	case EVENT_MREMAP:
	case EVENT_MUNMAP:
		memory__apply(process, (const struct memory_event *)event);
		break;
	case EVENT_MAPPINGS:
		process->scan.takes_regions = true;
		process__request_scan(process, event->time_ns);
		rounds__prompt(&process->rounds);
		break;
	case EVENT_CHUNK:
		if (!hits__add_chunk(hits, (const struct chunk_event *)event))
			lose(process, event->time_ns, 1);
		break;
	case EVENT_HIT:
		if (!hits__deliver(hits, process, (const struct hit_event *)event))
			lose(process, event->time_ns, 1);
		break;
	default:
		break;
	}
}

void dispatch__apply(struct process *process, const struct event_header *event)
{
	if (!process->ended) {
		begin(process,
		      event->type == EVENT_START ? ((struct task_event *)event)->comm : NULL);
		report_skipped(process);
		check_losses_before(process, event);
		process->last_event_ns = event->time_ns;
		process->tid = event->tid;
		apply(process, event);
		process->tid = 0;
	}
	add_shared(process->slot->consumed_bytes, event->size);
	if (code__merge_is_due(process))
		walks__merge(process);
}

void dispatch__skip(struct process *process, const struct event_header *event)
{
	if (event->type < EVENT_MMAP) {
		dispatch__apply(process, event);
		return;
	}
	dispatch_of(process)->skipped++;
	add_shared(process->slot->consumed_bytes, event->size);
}

/* Called once a child's probes are attached. Returns when to come back, or NEVER. */
static uint64_t resolve_doubt(struct process *process)
{
	uint64_t walk_ns = code__doubted_since_ns(process) + CHILD_WALK_DELAY_NS;

	if (code__doubted_since_ns(process) &&
	    !take(dispatch_of(process)->compared_inherited, true)) {
		/* What it has compiled by now may not be the first code in that place either. */
		vec_for_each(instance, &process->instances) {
			if ((*instance)->first_walk_from_ns)
				(*instance)->first_walk_from_ns = now_ns();
		}
		code__compare_inherited(process, MAX_COMPARED_AT_FORK);
	}
	if (!code__doubted_since_ns(process) || walks__are_pending(process) ||
	    code__staged(process))
		return NEVER;
	if (now_ns() < walk_ns)
		return walk_ns;
	code__end_doubt(process);
	return NEVER;
}

/* Brings its modules and their probes up to date. Returns when more will be due, or NEVER. */
static uint64_t settle_probes(struct process *process)
{
	uint64_t deadline_ns = NEVER, dead_ns, scan_ns;

	if (attach__expected(process))
		instances__note_probes(process);
	modules__remove_stale(process);
	dead_ns = attach__replace_dead(process, &deadline_ns);
	if (dead_ns) {
		instances__note_probes(process);
		lose(process, dead_ns, 0);
	}
	scan_ns = scanner__settle(&dispatch_of(process)->scanner, process);
	if (attach__retry(process, &deadline_ns)) {
		instances__note_probes(process);
		walks__request_catch_up(process);
	}
	return MIN(deadline_ns, scan_ns);
}

static uint64_t observe(struct process *process)
{
	uint64_t scan_ns = settle_probes(process), doubt_ns = resolve_doubt(process);
	uint64_t walk_ns = walks__run_due(process);

	return MIN(MIN(scan_ns, doubt_ns), walk_ns);
}

static bool has_applied_all(const struct process *process)
{
	return process__is_caught_up(process) &&
	       read_shared(process->slot->lost) == process->seen_lost &&
	       !code__doubted_since_ns(process) && !attach__unprobed_since_ns(process);
}

bool dispatch__is_at_rest(const struct process *process)
{
	return has_applied_all(process) && process->confirmed_ns == NEVER;
}

uint64_t dispatch__reach_ns(const struct process *process)
{
	return dispatch_of(process)->reach_ns;
}

static void advance_reach(struct process *process, uint64_t now)
{
	/* The records of one hit all have its time, and some of them may still wait. */
	uint64_t reach_ns = has_applied_all(process) ? now : (process->last_event_ns ?: 1) - 1;

	reach_ns = MIN(reach_ns, process->confirmed_ns);
	reach_ns = MIN(reach_ns, code__doubted_since_ns(process) ?: NEVER);
	reach_ns = MIN(reach_ns, attach__unprobed_since_ns(process) ?: NEVER);
	dispatch_of(process)->reach_ns = MAX(dispatch__reach_ns(process), reach_ns);
}

uint64_t dispatch__settle(struct process *process)
{
	struct context *context = process->context;
	uint64_t deadline = NEVER;

	begin(process, NULL);
	check_losses_since(process);
	/* The exec's event was lost. */
	if (process->execs != process__latest_execs(process) && process->seen_lost &&
	    process__is_caught_up(process))
		exec(process, process->stats.comm, process__latest_execs(process),
		     MAX(process->last_event_ns, process->names_from_ns));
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
