// SPDX-License-Identifier: BSD-2-Clause
#include "sampler/logger.h"

#include "base/times.h"
#include "sample_log/records.h"

#define FLUSH_NS (450 * NS_PER_MS)

void sample_logger__name(struct sample_logger *logger, struct symbolizer *symbolizer,
			 struct taken_sample *sample, const struct stack *stack)
{
	const struct sample_header *header = &sample->record.header;
	struct sample_context context = { header->pid, header->time_ns, header->time_ns };

	memcpy(vec_grow(&sample->named.frames, stack->frames.count), stack->frames.items,
	       stack->frames.count * sizeof(*stack->frames.items));
	sample->named.user_from = stack->user_from;
	sample->named.end = stack->end;
	sample->thread =
		symbolizer__thread(symbolizer, &context, header->tid,
				   cgroup_names__find(&logger->cgroups, header->cgroup_id));
	logger->unfinished++;
}

static void replace_frames(struct sample_logger *logger, struct namer *namer, struct stack *stack,
			   const struct frame_reading *reading)
{
	logger->replacements.count = 0;
	vec_for_each(frame, &reading->frames) {
		struct replacement *replacement = vec_add(&logger->replacements);
		struct jit_source_frame call = frame_reading__call(reading, frame);

		replacement->index = frame->index;
		if (!frame->is_removal)
			replacement->frame = namer__source_frame(namer, frame->runtime, &call);
	}
	if (logger->replacements.count)
		stack__replace(stack, logger->replacements.items, logger->replacements.count, true);
}

/* The machine frames that calls have replaced do not count. */
static void limit_depth(struct stack *stack)
{
	size_t calls = 0, kept = 0;

	for (; kept < MIN(stack->frames.count, LOG_MAX_DEPTH - 1) && calls < MAX_STACK_FRAMES;
	     kept++)
		calls += !(stack->frames.items[kept].view & VIEW_MACHINE_ONLY);
	if (take(stack->frames.count, kept) > kept)
		stack->end = STACK_TOO_DEEP;
}

void sample_logger__add(struct sample_logger *logger, struct namer *namer,
			struct taken_sample *sample, const struct frame_reading *reading)
{
	uint64_t age_ns = now_ns() - sample->record.header.time_ns;

	if (reading)
		replace_frames(logger, namer, &sample->named, reading);
	limit_depth(&sample->named);
	log_writer__add(&logger->writer, &sample->thread, &sample->named, wall_ns() - age_ns,
			sample->weight);
	logger->unfinished--;
}

void sample_logger__flush(struct sample_logger *logger, uint64_t dropped)
{
	uint64_t now = now_ns();

	if (dropped > logger->told_dropped && logger->writer.file.segment)
		log_writer__add_dropped(&logger->writer,
					dropped - take(logger->told_dropped, dropped));
	if (now - logger->flushed_ns < FLUSH_NS)
		return;
	logger->flushed_ns = now;
	log_writer__flush(&logger->writer);
}

void sample_logger__free(struct sample_logger *logger)
{
	log_writer__close(&logger->writer);
	cgroup_names__free(&logger->cgroups);
	vec_free(&logger->replacements);
}
