// SPDX-License-Identifier: BSD-2-Clause
#include "sampler/backlog.h"

#include "perf/missing_texts.h"
#include "stacks/unwind.h"

/* From the first size a batch is due. From the second, no more samples are taken in. */
#define BATCH_BYTES (12U << 20)
#define MAX_BYTES (40U << 20)
/* A full backlog waits this long for the recording, which one flooding process can hold back. */
#define MAX_WAIT_NS (2 * NS_PER_SEC)
#define SAMPLES_PER_PAUSE 64
/* Reading the recording takes longer as that grows, so batches are spaced by what it has cost. */
#define MIN_REST_NS (2 * NS_PER_SEC)
#define REST_PER_READING_TIME 2000

static size_t size_of(const struct raw_sample *sample)
{
	return sizeof(*sample) + sample->record.stack_bytes;
}

struct raw_sample *raw_sample__new(const struct sample_record *record, const void *stack)
{
	struct raw_sample *sample = xrealloc(NULL, sizeof(*sample) + record->stack_bytes);

	sample->weight = record->header.weight;
	sample->record = *record;
	if (stack)
		memcpy(sample->stack, stack, record->stack_bytes);
	return sample;
}

void backlog__init(struct backlog *backlog, struct processes *processes, const char *recording)
{
	*backlog = (struct backlog){ processes, recording, .due_ns = now_ns() + MIN_REST_NS };
	symbolizer__init(&backlog->symbolizer, &backlog->resolver.source, &processes->tasks,
			 (struct runtime_table){});
	backlog->symbolizer.finds_rules = true;
}

void backlog__add(struct backlog *backlog, struct raw_sample *sample)
{
	*vec_add(&backlog->samples) = sample;
	backlog->bytes += size_of(sample);
}

bool backlog__is_filling(const struct backlog *backlog)
{
	return backlog->bytes > BATCH_BYTES;
}

bool backlog__is_full(const struct backlog *backlog)
{
	return backlog->bytes > MAX_BYTES;
}

/* The chain of a wait begins in the BPF program and the tracepoint. */
static struct call_chain kernel_chain_of(const struct processes *processes,
					 const struct sample_record *record)
{
	const uint64_t *frames = (const uint64_t *)record->kernel_frames;
	size_t count = MIN(record->nr_kernel_frames, MAX_KERNEL_FRAMES);

	for (size_t i = 0; record->header.type == SAMPLE_BLOCKED && i < count; i++) {
		if (frames[i] >= processes->scheduler_start && frames[i] < processes->scheduler_end)
			return (struct call_chain){ frames + i, count - i };
	}
	return (struct call_chain){ frames, count };
}

static void unwind(struct backlog *backlog, const struct raw_sample *raw)
{
	const struct sample_record *record = &raw->record;
	const struct sample_header *header = &record->header;
	uint64_t sp = record->registers[ARCH_SP];
	size_t below_sp = MIN(sp % PAGE_BYTES, record->stack_bytes);
	struct sample sample = {
		.context = { header->pid, header->time_ns, header->time_ns },
		.tid = header->tid,
		.weight = raw->weight,
		.address = header->address,
		.kernel_chain = kernel_chain_of(backlog->processes, record),
		.user = header->flags & SAMPLE_HAS_USER ? USER_COPY : USER_NONE,
		.is_cut = header->flags & SAMPLE_IS_CUT,
		.registers.interrupted = true,
		.stack_copy = { sp, raw->stack + below_sp, record->stack_bytes - below_sp },
	};

	_Static_assert(sizeof(record->registers) == sizeof(sample.registers.values), "");
	memcpy(sample.registers.values, record->registers, sizeof(record->registers));
	/* A wait is charged to where the thread has entered the kernel. */
	if (header->type != SAMPLE_RUNNING)
		sample.address = record->registers[ARCH_RETURN];
	stack__unwind(&backlog->stack, &backlog->symbolizer.map, &sample);
	sample_file__add(backlog->processes->file, &sample, &backlog->stack);
}

static uint64_t cpu_ns(void)
{
	return kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* Has the code of the batch's processes indexed. */
static void read_lives(struct backlog *backlog, const struct history *history)
{
	const char *boot_id = history->segments.items[history->segments.count - 1]->boot_id;
	struct tasks *tasks = &backlog->processes->tasks;
	__cleanup_vec perf_mappings_t texts = {};

	resolver__init(&backlog->resolver, history, boot_id);
	tasks__sort(tasks);
	missing_texts__add(&backlog->resolver, tasks, &(struct timebase){}, 0, &texts);
	vec_for_each(sample, &backlog->samples)
		resolver__index_at(&backlog->resolver, (*sample)->record.header.pid,
				   (*sample)->record.header.time_ns);
}

int backlog__unwind(struct backlog *backlog, bool all, void (*pause)(void *), void *context)
{
	uint64_t began_ns = cpu_ns(), until_ns;
	size_t count = backlog->samples.count, kept = 0;
	struct history history;
	int err;

	if (!count || !(all || backlog__is_filling(backlog) || now_ns() >= backlog->due_ns))
		return 0;
	err = history__peek(&history, backlog->recording);
	if (err) {
		history__close(&history);
		return err;
	}
	until_ns = all ? NEVER : history.complete_ns;
	if (backlog__is_full(backlog))
		until_ns = MAX(until_ns, now_ns() - MAX_WAIT_NS);
	read_lives(backlog, &history);
	backlog->due_ns =
		now_ns() + MAX(MIN_REST_NS, (cpu_ns() - began_ns) * REST_PER_READING_TIME);
	for (size_t i = 0; i < backlog->samples.count; i++) {
		struct raw_sample *sample = backlog->samples.items[i];

		if (i >= count || sample->record.header.time_ns >= until_ns) {
			backlog->samples.items[kept++] = sample;
			continue;
		}
		unwind(backlog, sample);
		backlog->bytes -= size_of(sample);
		free(sample);
		if (i % SAMPLES_PER_PAUSE == 0)
			pause(context);
	}
	backlog->samples.count = kept;
	resolver__free(&backlog->resolver);
	backlog->resolver = (struct resolver){};
	history__close(&history);
	return 0;
}

void backlog__free(struct backlog *backlog)
{
	vec_for_each(sample, &backlog->samples)
		free(*sample);
	vec_free(&backlog->samples);
	vec_free(&backlog->stack.frames);
	symbolizer__free(&backlog->symbolizer);
}
