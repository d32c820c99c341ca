// SPDX-License-Identifier: BSD-2-Clause
#include "recording/steps.h"

#include "base/ranges.h"
#include "base/search.h"

struct live {
	struct range range;
	size_t span;
	uint32_t name_checksum;
};

struct board {
	struct ranges live;
	spans_t *spans;
	bool splits;
};

static bool ends_spans(const struct step *step)
{
	return step->type == STEP_END || step->type == STEP_RETRACT;
}

static int compare_steps(const void *first, const void *second)
{
	const struct step *a = first, *b = second;

	if (a->span.from_ns != b->span.from_ns)
		return COMPARE(a->span.from_ns, b->span.from_ns);
	return COMPARE(ends_spans(b), ends_spans(a)) ?: COMPARE(a->order, b->order);
}

void steps__add(steps_t *steps, struct step step)
{
	step.order = steps->count;
	if (step.span.start < step.span.end)
		*vec_add(steps) = step;
}

/* 0 if the step's time is its own. */
static uint64_t written_after(const struct past_life *life, const struct step *step)
{
	size_t at =
		vec_count_leading(batch, &life->own.batches, batch->time_ns < step->span.from_ns);
	const struct past_batch *batch =
		at < life->own.batches.count ? &life->own.batches.items[at] : NULL;

	return batch && batch->time_ns == step->span.from_ns ? batch->after_ns : 0;
}

/* A perf map may list bytecode and native code too. */
static bool is_jit_code(const struct past_life *life, const struct ranges *regions,
			uint64_t address)
{
	vec_for_each(text, &life->texts) {
		if (text->start <= address && address < text->end)
			return false;
	}
	return ranges__first_in(regions, address, address + 1);
}

static int compare_times(const void *first, const void *second)
{
	return COMPARE(((const struct span *)first)->from_ns,
		       ((const struct span *)second)->from_ns);
}

/* Of two lines that one batch has for a place, there is no telling when the second took over. */
static const struct step *cover_contested(struct ranges *used, const struct step *first,
					  const struct step *end)
{
	__cleanup(ranges__free) struct ranges seen = {};
	const struct step *step;

	for (step = first; step < end && step->span.from_ns == first->span.from_ns; step++) {
		if (ranges__first_in(&seen, step->span.start, step->span.end))
			ranges__cover(used, step->span.start, step->span.end);
		ranges__cover(&seen, step->span.start, step->span.end);
	}
	return step;
}

/*
 * Gives, by time, all else that shows a place to have been in use. It adds the ends by unmapping.
 */
static void survey_life(const struct past_life *life, steps_t *steps, struct ranges *regions,
			spans_t *uses)
{
	vec_for_each(event, &life->events) {
		struct span span = { event->start, event->end, event->time_ns };

		if (event->type == PAST_REGION && span.start < span.end)
			ranges__cover(regions, span.start, span.end);
		else if (event->type == PAST_UNMAP)
			steps__add(steps, (struct step){ span, .type = STEP_RETRACT });
	}
	vec_for_each(step, steps) {
		if (!span__is_unnamed(&step->span))
			*vec_add(uses) = step->span;
	}
	vec_sort(uses, compare_times);
}

static void add_undated(steps_t *steps, struct step step, uint64_t after_ns, bool place_was_used,
			const struct past_life *life)
{
	struct step retraction = step;

	retraction.type = STEP_RETRACT;
	retraction.span.from_ns = after_ns;
	if (place_was_used)
		steps__add(steps, retraction);
	else
		step.span.from_ns = life->from_ns;
	steps__add(steps, step);
}

void steps__add_own(steps_t *steps, const steps_t *own, const struct past_life *life)
{
	__cleanup(ranges__free) struct ranges regions = {}, used = {};
	const struct step *batch_end = own->items;
	__cleanup_vec spans_t uses = {};
	size_t next = 0;

	survey_life(life, steps, &regions, &uses);
	vec_for_each(step, own) {
		const struct span *span = &step->span;
		uint64_t after_ns = written_after(life, step);

		if (step == batch_end)
			batch_end = cover_contested(&used, step, own->items + own->count);
		for (; after_ns && next < uses.count && uses.items[next].from_ns <= span->from_ns;
		     next++)
			ranges__cover(&used, uses.items[next].start, uses.items[next].end);
		if (!is_jit_code(life, &regions, span->start))
			continue;
		if (after_ns)
			add_undated(steps, *step, after_ns,
				    ranges__first_in(&used, span->start, span->end), life);
		else
			steps__add(steps, *step);
		ranges__cover(&used, span->start, span->end);
	}
	if (life->own.end_ns)
		steps__add(steps, (struct step){ { 0, UINT64_MAX, life->own.end_ns },
						 .type = STEP_RETRACT });
}

static void begin_span(struct board *board, struct span span, uint64_t time_ns, uint32_t checksum)
{
	struct live *live = xcalloc(1, sizeof(*live));

	*live = (struct live){ { .start = span.start, .end = span.end },
			       board->spans->count,
			       checksum };
	span.from_ns = time_ns;
	*vec_add(board->spans) = span;
	ranges__insert(&board->live, &live->range);
}

static void end_span(struct board *board, struct live *live, uint64_t time_ns)
{
	board->spans->items[live->span].to_ns = time_ns;
	ranges__remove(&board->live, &live->range);
	free(live);
}

static void end_spans(struct board *board, uint64_t start, uint64_t end, uint64_t time_ns)
{
	ranges__for_each_in(struct live, live, &board->live, start, end) {
		struct span before = board->spans->items[live->span], after = before;

		end_span(board, live, time_ns);
		before.end = start;
		after.start = end;
		if (board->splits && before.start < before.end)
			begin_span(board, before, time_ns, 0);
		if (board->splits && after.start < after.end)
			begin_span(board, after, time_ns, 0);
	}
}

static void retract(struct board *board, const struct step *step)
{
	ranges__for_each_in(struct live, live, &board->live, step->span.start, step->span.end) {
		enum name_source source = span__source(&board->spans->items[live->span]);
		bool is_repeated = live->range.start == step->span.start &&
				   live->range.end == step->span.end &&
				   live->name_checksum == step->name_checksum;

		if (source && source >= span__source(&step->span) && !is_repeated)
			end_span(board, live, step->span.from_ns);
	}
}

/* A runtime's name goes before a process's own, and that before a placeholder. */
static bool is_outranked(const struct board *board, const struct span *span)
{
	if (!span__source(span) && !span__is_unnamed(span))
		return false;
	ranges__for_each_in(struct live, live, &board->live, span->start, span->end) {
		const struct span *other = &board->spans->items[live->span];

		if (span__is_unnamed(span)
			    ? span__source(other) != NAMED_BY_RUNTIME
			    : span__source(other) < span__source(span) && !span__is_unnamed(other))
			return true;
	}
	return false;
}

/* Ends the function that moves, and has the step begin it. False if there is none. */
static bool take_moved(struct board *board, struct step *step)
{
	struct live *moved = (struct live *)ranges__first_in(&board->live, step->moved_from,
							     step->moved_from + 1);

	if (!moved || span__source(&board->spans->items[moved->span]) != span__source(&step->span))
		return false;
	step->span.offset = board->spans->items[moved->span].offset;
	end_span(board, moved, step->span.from_ns);
	return true;
}

void steps__play(steps_t *steps, spans_t *spans, bool splits)
{
	struct board board = { .spans = spans, .splits = splits };

	vec_sort(steps, compare_steps);
	vec_for_each(step, steps) {
		const struct span *span = &step->span;

		if (step->type == STEP_RETRACT) {
			retract(&board, step);
		} else if (step->type == STEP_END) {
			end_spans(&board, span->start, span->end, span->from_ns);
		} else if ((step->type == STEP_BEGIN || take_moved(&board, step)) &&
			   !is_outranked(&board, span)) {
			end_spans(&board, span->start, span->end, span->from_ns);
			begin_span(&board, *span, span->from_ns, step->name_checksum);
		}
	}
	end_spans(&board, 0, UINT64_MAX, NEVER);
}
