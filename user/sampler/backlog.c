// SPDX-License-Identifier: BSD-2-Clause
#include "sampler/backlog.h"

#include <utlist.h>

#include "stacks/unwind.h"

/* From the first size no sample waits for long. From the second, no more are taken in. */
#define FILLING_BYTES (12U << 20)
#define MAX_BYTES (24U << 20)
/* For the observer to hear of a new process, and in a filling backlog for a busy worker. */
#define MAX_WAIT_NS NS_PER_SEC
/* For a name that only a walk will find, and how often it is looked for meanwhile. */
#define MAX_NAME_WAIT_NS (3 * NS_PER_SEC)
#define NAME_RETRY_NS (50 * NS_PER_MS)
/* A kill of a recorder is to lose no more than two seconds. */
#define MAX_LOGGED_NAME_WAIT_NS (700 * NS_PER_MS)
#define TIDY_NS (20 * NS_PER_SEC)
/* A recorder runs for months beside its targets, so it gets less memory than an export. */
#define MAX_LOGGED_TEXTS_BYTES (16U << 20)
#define MAX_LOGGED_DWARF_BYTES (64U << 20)

void backlog__init(struct backlog *backlog, struct processes *processes, bool with_stacks,
		   struct runtime_table runtimes)
{
	*backlog = (struct backlog){ processes, with_stacks };
	live_code__init(&backlog->code);
	symbolizer__init(&backlog->symbolizer, &backlog->code.source, &processes->tasks, runtimes);
	backlog->symbolizer.finds_rules = backlog->symbolizer.options.machine_only = true;
	recent_code__init(&backlog->recent, &backlog->symbolizer.map, processes, &backlog->code);
}

void backlog__use_logger(struct backlog *backlog, struct sample_logger *logger)
{
	backlog->logger = logger;
	backlog->tidied_ns = now_ns();
	backlog->code.uses_own_names = backlog->symbolizer.names_kernel = true;
	backlog->symbolizer.options.machine_only = false;
	backlog->processes->natives.max_dwarf_bytes = MAX_LOGGED_DWARF_BYTES;
}

struct queue *backlog__queue(struct backlog *backlog, uint32_t pid)
{
	struct queue *queue;

	HASH_FIND(hh, backlog->queues, &pid, sizeof(pid), queue);
	if (!queue) {
		queue = xcalloc(1, sizeof(*queue));
		queue->pid = pid;
		HASH_ADD(hh, backlog->queues, pid, sizeof(pid), queue);
	}
	return queue;
}

static size_t size_of(const struct taken_sample *sample)
{
	return sizeof(*sample) + sample_record__copy_bytes(&sample->record);
}

void backlog__add(struct backlog *backlog, struct taken_sample *sample)
{
	struct queue *queue = backlog__queue(backlog, sample->record.header.pid);

	DL_APPEND(queue->samples, sample);
	backlog->bytes += size_of(sample);
}

bool backlog__is_full(const struct backlog *backlog)
{
	return backlog->bytes > MAX_BYTES;
}

static uint64_t age_ns(const struct taken_sample *sample)
{
	return now_ns() - sample->record.header.time_ns;
}

static void unwind(struct backlog *backlog, const struct taken_sample *taken)
{
	const struct sample_record *record = &taken->record;
	const struct sample_header *header = &record->header;
	struct sample sample = {
		.context = { header->pid, header->time_ns, header->time_ns },
		.address = record->registers[arch->pc],
		.user = header->flags & SAMPLE_HAS_USER ? USER_COPY : USER_NONE,
		.is_cut = header->flags & SAMPLE_IS_CUT,
		.registers.interrupted = true,
		.stack_copy = taken_sample__stack(taken),
		/* The second tells where the first ends. */
		.max_frames = backlog->with_stacks ? 0 : 2,
	};

	if (backlog->logger) {
		sample.address = header->address;
		sample.kernel_chain =
			(struct call_chain){ (const uint64_t *)record->kernel_frames,
					     MIN(record->nr_kernel_frames, MAX_KERNEL_FRAMES) };
	}
	_Static_assert(sizeof(record->registers) <= sizeof(sample.registers.values), "");
	memcpy(sample.registers.values, record->registers, sizeof(record->registers));
	stack__unwind(&backlog->stack, &backlog->recent.map, &sample);
}

/* For one that has met code without a name. An export names samples anew, but a log cannot. */
static bool is_worth_waiting(const struct backlog *backlog, const struct taken_sample *sample)
{
	if (!backlog->with_stacks || backlog->bytes >= FILLING_BYTES)
		return false;
	/* A target's own names are looked for only now, so it waits at least once. */
	if (backlog->logger)
		return !sample->has_waited || age_ns(sample) < MAX_LOGGED_NAME_WAIT_NS;
	/* The way out of such code was guessed, and may have skipped callers or made some up. */
	return (backlog->stack.end != STACK_COMPLETE || backlog->code.expects_names) &&
	       age_ns(sample) < MAX_NAME_WAIT_NS;
}

bool backlog__unwind(struct backlog *backlog, struct queue *queue, struct taken_sample *sample,
		     bool may_wait)
{
	const struct stack *stack = &backlog->stack;
	uint64_t labels = backlog->code.labels_met;

	unwind(backlog, sample);
	if (may_wait && backlog->code.labels_met > labels && is_worth_waiting(backlog, sample)) {
		sample->has_waited = true;
		sample->unnamed_at = backlog->code.last_label_at;
		sample->due_ns = now_ns() + NAME_RETRY_NS + age_ns(sample) / 2;
		return false;
	}
	DL_DELETE(queue->samples, sample);
	sample->end = stack->end;
	if (backlog->logger)
		sample_logger__name(backlog->logger, &backlog->symbolizer, sample, stack);
	vec_for_each(frame, &stack->machine) {
		if (sample->frames.count)
			sample->frames.items[sample->frames.count - 1].end = frame->sp;
		if (backlog->with_stacks || !sample->frames.count)
			*vec_add(&sample->frames) = *frame;
	}
	return true;
}

static void write_if_done(struct backlog *backlog, struct taken_sample *sample)
{
	if (sample->is_open || !sample->is_read)
		return;
	if (sample->is_outdated) {
		sample->frames.count = MIN(sample->frames.count, 1);
		sample->calls.count = 0;
		sample->end = STACK_COPY_CUT;
	}
	if (!backlog->logger)
		sample_file__add(backlog->processes->file, sample);
	taken_sample__free(sample);
}

static void store_calls(struct sample_file *file, struct taken_sample *sample,
			const struct frame_reading *reading)
{
	vec_for_each(frame, &reading->frames) {
		struct jit_source_frame call = frame_reading__call(reading, frame);
		struct stored_call *stored = vec_add(&sample->calls);

		*stored = (struct stored_call){ frame->index, .line = call.line };
		if (!frame->is_removal)
			stored->function = replacement_writer__number(
				&file->functions, file->stream, frame->runtime, &call);
	}
}

void backlog__finish(struct backlog *backlog, struct taken_sample *sample,
		     const struct frame_reading *reading)
{
	if (backlog->logger)
		sample_logger__add(backlog->logger, &backlog->symbolizer.namer, sample, reading);
	else if (reading)
		store_calls(backlog->processes->file, sample, reading);
	backlog->bytes -= size_of(sample);
	free(take(sample->copy, NULL));
	sample->is_read = true;
	write_if_done(backlog, sample);
}

void backlog__close(struct backlog *backlog, struct taken_sample *sample)
{
	sample->is_open = false;
	write_if_done(backlog, sample);
}

static bool is_abandoned(const struct backlog *backlog, const struct queue *queue,
			 const struct taken_sample *sample)
{
	if (!queue->process && !(sample->record.header.flags & SAMPLE_IS_OBSERVED))
		return true;
	if (!queue->process)
		return age_ns(sample) > MAX_WAIT_NS;
	/* The time that it has been put off for a name is not its worker's delay. */
	return backlog->bytes > FILLING_BYTES && now_ns() > sample->due_ns + MAX_WAIT_NS;
}

void backlog__sweep(struct backlog *backlog, bool all)
{
	struct queue *queue, *next;

	HASH_ITER(hh, backlog->queues, queue, next) {
		while (queue->samples && (all || is_abandoned(backlog, queue, queue->samples))) {
			struct taken_sample *sample = queue->samples;

			backlog__unwind(backlog, queue, sample, false);
			backlog__finish(backlog, sample, NULL);
		}
		if (queue->samples || queue->process)
			continue;
		HASH_DEL(backlog->queues, queue);
		free(queue);
	}
}

void backlog__tidy(struct backlog *backlog)
{
	struct symbolizer *symbolizer = &backlog->symbolizer;
	struct debug_reader *dwarf = &backlog->processes->natives.dwarf_reader;
	uint64_t now = now_ns();

	if (now - backlog->tidied_ns > TIDY_NS) {
		processes__forget(backlog->processes, take(backlog->tidied_ns, now));
		dwarf->spent_ns -= MIN(dwarf->spent_ns, TIDY_NS / 100);
	}
	if (symbolizer->namer.texts.bytes > MAX_LOGGED_TEXTS_BYTES &&
	    !backlog->logger->unfinished) {
		log_writer__close(&backlog->logger->writer);
		recent_code__clear(&backlog->recent);
		symbolizer__clear(symbolizer);
	}
}

static void free_queue(struct queue *queue)
{
	while (queue->samples)
		taken_sample__free(take(queue->samples, queue->samples->next));
	free(queue);
}

void backlog__free(struct backlog *backlog)
{
	hash_free(backlog->queues, free_queue);
	stack__free(&backlog->stack);
	recent_code__free(&backlog->recent);
	symbolizer__clear(&backlog->symbolizer);
}
