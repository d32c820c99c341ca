// SPDX-License-Identifier: BSD-2-Clause
#include "sampler/turns.h"

#include <utlist.h>

#include "observer/walks.h"

/* The kernel's record of the mapping that a copy of text lies in comes first. */
#define TEXT_MARGIN_NS 20000
/* A runtime that still cannot finish a sample by then has its last word. */
#define MAX_READING_NS (5 * NS_PER_SEC)
#define READING_RETRY_NS (10 * NS_PER_MS)

/* Only the process's worker touches it. */
struct sampled {
	uint64_t life;
	struct taken_sample *unwound; /* yet to be shown to the runtimes */
};

static struct sampled *sampled_of(const struct turns *turns, const struct process *process)
{
	return process->sink_state[turns->sink.index];
}

/* A function may get its name and go again between two tries of a sample that waits for it. */
static bool is_due(const struct taken_sample *sample, uint64_t until_ns,
		   const struct function *leaving)
{
	return sample->due_ns <= until_ns ||
	       (leaving && sample->unnamed_at >= leaving->range.start &&
		sample->unnamed_at < leaving->range.end);
}

/*
 * Unwinds the samples from before `until_ns` whose time has come. With `is_last`, all the code is
 * about to go, so none waits. Gives when one that waits is due, or NEVER.
 */
static uint64_t unwind_samples(struct turns *turns, struct process *process, uint64_t until_ns,
			       const struct function *leaving, bool is_last)
{
	struct sampled *sampled = sampled_of(turns, process);
	struct backlog *backlog = turns->backlog;
	/* Without probes, a name that comes later never holds for an earlier sample. */
	bool may_wait = !is_last && !process->context->no_probes;
	struct taken_sample *sample, *next;
	uint64_t due_ns = NEVER;
	struct queue *queue;

	pthread_mutex_lock(turns->lock);
	turns->catch_up(turns, until_ns);
	queue = backlog__queue(backlog, process->pid);
	backlog->code.process = process;
	backlog->code.life = sampled->life;
	backlog->code.expects_names = walks__are_expected(process);
	DL_FOREACH_SAFE(queue->samples, sample, next) {
		const struct sample_record *record = &sample->record;

		if (record->header.time_ns > until_ns)
			continue;
		if (!is_last && record->header.time_ns > process->confirmed_ns)
			process__await_round(process, record->registers[arch->pc]);
		else if ((!may_wait || is_due(sample, until_ns, leaving)) &&
			 backlog__unwind(backlog, queue, sample, may_wait))
			DL_APPEND(sampled->unwound, sample);
		else
			due_ns = MIN(due_ns, sample->due_ns);
	}
	backlog->code.process = NULL;
	pthread_mutex_unlock(turns->lock);
	return due_ns;
}

static int show(struct frame_reading *reading, struct process *process,
		const struct taken_sample *sample, uint64_t reach_ns)
{
	const struct sample_record *record = &sample->record;

	reading->stack = taken_sample__stack(sample);
	reading->sample = (struct jit_sample){
		.time_ns = record->header.time_ns,
		.tid = record->header.tid,
		.thread_pointer = record->thread_pointer,
		.registers = (const uint64_t *)record->registers,
		.frames = sample->frames.items,
		.nr_frames = sample->frames.count,
		.nodes = (const struct jit_node *)(sample->copy + record->stack_bytes),
		.nr_nodes = record->nr_nodes,
	};
	memcpy(reading->sample.loaded, record->loaded, sizeof(record->loaded));
	return frame_reading__run(reading, process, reach_ns);
}

/* The runtimes read the target, which may stall, so they are called without the lock. */
static void read_frames(struct turns *turns, struct process *process, uint64_t reach_ns,
			bool is_last)
{
	__cleanup(frame_reading__free) struct frame_reading reading = {
		.no_lines = turns->backlog->no_lines
	};
	struct sampled *sampled = sampled_of(turns, process);
	struct taken_sample *sample, *next;

	DL_FOREACH_SAFE(sampled->unwound, sample, next) {
		bool is_shown = sample->frames.count;

		if (!is_last && sample->due_ns > reach_ns)
			continue;
		if (is_shown && show(&reading, process, sample, reach_ns) == -EAGAIN && !is_last &&
		    reach_ns - sample->record.header.time_ns < MAX_READING_NS) {
			sample->due_ns = now_ns();
			continue;
		}
		DL_DELETE(sampled->unwound, sample);
		pthread_mutex_lock(turns->lock);
		backlog__finish(turns->backlog, sample, is_shown ? &reading : NULL);
		pthread_mutex_unlock(turns->lock);
	}
}

static uint64_t reach_of(const struct process *process)
{
	uint64_t now = now_ns();

	return process__is_caught_up(process) ? now : process->last_event_ns;
}

static void begin(struct turns *turns, struct process *process)
{
	struct sampled *sampled = process->sink_state[turns->sink.index] =
		xcalloc(1, sizeof(*sampled));
	struct queue *queue;

	pthread_mutex_lock(turns->lock);
	sampled->life = ++turns->lives;
	processes__note_change(turns->backlog->processes, process->pid);
	queue = backlog__queue(turns->backlog, process->pid);
	queue->process = process;
	queue->slot_index = process__slot_index(process);
	pthread_mutex_unlock(turns->lock);
}

/* No hit comes after the end, so all have been decoded, however late a runtime reads. */
static void end(struct turns *turns, struct process *process, uint64_t time_ns)
{
	struct queue *queue;

	unwind_samples(turns, process, time_ns, NULL, true);
	read_frames(turns, process, NEVER, true);
	pthread_mutex_lock(turns->lock);
	queue = backlog__queue(turns->backlog, process->pid);
	if (queue->process == process)
		queue->process = NULL;
	pthread_mutex_unlock(turns->lock);
	free(sampled_of(turns, process));
}

static void add_text(struct turns *turns, const struct process *process,
		     const struct change *change)
{
	struct tasks *tasks = &turns->backlog->processes->tasks;
	const struct native_text *text = change->text;
	struct mapping mapping = {
		process->pid,
		change->time_ns + TEXT_MARGIN_NS,
		text->start,
		text->end,
		text->offset,
		text->path,
		text->build_id_size ? 0 : text->inode,
		build_id__from(text->build_id, text->build_id_size),
	};

	pthread_mutex_lock(turns->lock);
	turns->catch_up(turns, mapping.time_ns);
	if (!tasks__mapping(tasks, mapping.pid, mapping.time_ns, mapping.start))
		tasks__add_mapping(tasks, &mapping);
	tasks__sort(tasks);
	pthread_mutex_unlock(turns->lock);
}

/* This may run within a runtime's callback, so the runtimes are called only at an end. */
static void on_change(struct sink *sink, struct process *process, const struct change *change)
{
	struct turns *turns = container_of(sink, struct turns, sink);

	switch (change->type) {
	case CHANGE_START:
		begin(turns, process);
		break;
	case CHANGE_EXEC:
		end(turns, process, change->time_ns);
		begin(turns, process);
		break;
	case CHANGE_EXIT:
		end(turns, process, change->time_ns);
		break;
	case CHANGE_MOVE:
	case CHANGE_UNLOAD:
	case CHANGE_REGION:
	case CHANGE_UNMAP:
	case CHANGE_UNSURE:
	case CHANGE_LOST:
		unwind_samples(turns, process, change->time_ns, change->function,
			       change->type == CHANGE_LOST);
		pthread_mutex_lock(turns->lock);
		processes__note_change(turns->backlog->processes, process->pid);
		pthread_mutex_unlock(turns->lock);
		break;
	case CHANGE_NATIVE_TEXT:
		add_text(turns, process, change);
		break;
	default:
		break;
	}
}

/* If events are on their way, they bring the next turn. */
static uint64_t on_flush(struct sink *sink, struct process *process)
{
	struct turns *turns = container_of(sink, struct turns, sink);
	uint64_t due_ns = unwind_samples(turns, process, reach_of(process), NULL, false);

	read_frames(turns, process, reach_of(process), false);
	if (sampled_of(turns, process)->unwound)
		read_frames(turns, process, reach_of(process), false);
	if (!process__is_caught_up(process))
		return NEVER;
	if (process->confirmed_ns != NEVER)
		due_ns = MIN(due_ns, process->rounds.due_ns);
	return sampled_of(turns, process)->unwound ? now_ns() + READING_RETRY_NS : due_ns;
}

void turns__add_sink(struct turns *turns, struct observer *observer)
{
	turns->sink = (struct sink){ .change = on_change, .flush = on_flush, .reads_frames = true };
	observer__add_sink(observer, &turns->sink);
}
