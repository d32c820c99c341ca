// SPDX-License-Identifier: BSD-2-Clause
#include "recording/replay.h"

#include <fcntl.h>

#include "base/log.h"
#include "base/ranges.h"
#include "recording/layout.h"

/* At one instant, what ends does so before anything begins. */
enum step_type {
	STEP_END,
	STEP_MOVE,
	STEP_BEGIN
};

struct step {
	struct span span; /* `from_ns` is the time of the step */
	uint64_t moved_from;
	enum step_type type;
	uint32_t order;
};

typedef VEC(struct step) steps_t;

struct live {
	struct range range;
	size_t span;
};

struct board {
	struct ranges live;
	spans_t *spans;
	bool splits; /* what a step covers only in part lives on beside it */
};

static int compare_steps(const void *first, const void *second)
{
	const struct step *a = first, *b = second;

	if (a->span.from_ns != b->span.from_ns)
		return COMPARE(a->span.from_ns, b->span.from_ns);
	return COMPARE(a->type != STEP_END, b->type != STEP_END) ?: COMPARE(a->order, b->order);
}

static void add_step(steps_t *steps, enum step_type type, struct span span, uint64_t moved_from)
{
	uint32_t order = steps->count;

	if (span.start < span.end)
		*vec_add(steps) = (struct step){ span, moved_from, type, order };
}

static void begin_span(struct board *board, struct span span, uint64_t time_ns)
{
	struct live *live = xcalloc(1, sizeof(*live));

	live->range = (struct range){ .start = span.start, .end = span.end };
	live->span = board->spans->count;
	span.from_ns = time_ns;
	*vec_add(board->spans) = span;
	ranges__insert(&board->live, &live->range);
}

static void end_spans(struct board *board, uint64_t start, uint64_t end, uint64_t time_ns)
{
	ranges__for_each_in(struct live, live, &board->live, start, end) {
		struct span before = board->spans->items[live->span], after = before;

		board->spans->items[live->span].to_ns = time_ns;
		ranges__remove(&board->live, &live->range);
		free(live);
		before.end = start;
		after.start = end;
		if (board->splits && before.start < before.end)
			begin_span(board, before, time_ns);
		if (board->splits && after.start < after.end)
			begin_span(board, after, time_ns);
	}
}

static void play(steps_t *steps, struct board *board)
{
	vec_sort(steps, compare_steps);
	vec_for_each(step, steps) {
		struct span span = step->span;

		if (step->type == STEP_MOVE) {
			const struct live *moved = (struct live *)ranges__first_in(
				&board->live, step->moved_from, step->moved_from + 1);

			if (!moved)
				continue;
			span.offset = board->spans->items[moved->span].offset;
			end_spans(board, moved->range.start, moved->range.end, span.from_ns);
		}
		end_spans(board, span.start, span.end, span.from_ns);
		if (step->type != STEP_END)
			begin_span(board, span, span.from_ns);
	}
	end_spans(board, 0, UINT64_MAX, NEVER);
}

static const struct past_life *dump_owner(const struct past_life *life)
{
	return life->dump_path || !life->ancestor || life->unobserved ? life : life->ancestor;
}

/* The plain name is opened first: if it has been shelved since, the other name exists. */
static int open_dump(struct replay *replay)
{
	const struct past_life *owner = dump_owner(replay->life);
	__cleanup_close int plain = open(owner->dump_path, O_RDONLY | O_CLOEXEC);
	int err = plain < 0 ? -errno : 0;

	replay->dump = owner->shelved_path ? open(owner->shelved_path, O_RDONLY | O_CLOEXEC) : -1;
	if (replay->dump < 0)
		replay->dump = take(plain, -1);
	return replay->dump < 0 ? err : jitdump__open(replay->dump, &replay->reader);
}

static int read_loads(struct replay *replay, steps_t *steps)
{
	const struct past_life *owner = dump_owner(replay->life);
	const struct past_segment *segment = owner->segment;
	struct jitdump_load load;
	int result = open_dump(replay);

	if (result && !segment->folder)
		return log_error(
			result, "cannot read %s: %s", owner->dump_path,
			result == -ENOEXEC
				? "it is not a jitdump; give a jit-PID.dump file or a recording's folder"
				: strerror(-result));
	while (replay->reader && (result = jitdump__next(replay->reader, &load)) > 0) {
		uint64_t id = load.index >> INDEX_KIND_SHIFT;
		struct span span = { load.code.start, load.code.start + load.code.size,
				     load.code.time_ns, .offset = load.offset };

		if (id < segment->kinds.count && segment->kinds.items[id].runtime)
			span.kind = &segment->kinds.items[id];
		add_step(steps, load.moved_from ? STEP_MOVE : STEP_BEGIN, span, load.moved_from);
	}
	if (result == -ENODATA || result == -EBADMSG)
		log_warn("%s is %s; it is read up to its last whole record", owner->dump_path,
			 result == -ENODATA ? "truncated" : "corrupt");
	else if (result)
		log_warn("%s cannot be read, so its functions have no names: %s", owner->dump_path,
			 result == -ENOEXEC ? "it is truncated or not a jitdump"
					    : strerror(-result));
	return 0;
}

static void add_events(steps_t *steps, const struct past_life *life, bool regions)
{
	vec_for_each(event, &life->events) {
		if (regions == (event->type != PAST_UNLOAD))
			add_step(steps, event->type == PAST_REGION ? STEP_BEGIN : STEP_END,
				 (struct span){ event->start, event->end, event->time_ns,
						.label = event->label },
				 0);
	}
}

/* Replaces the ancestor's steps with the beginnings of what it had at the fork. */
static void inherit(steps_t *steps, const struct past_life *life, bool regions)
{
	__cleanup_vec spans_t spans = {};

	add_events(steps, life->ancestor, regions);
	play(steps, &(struct board){ .spans = &spans, .splits = regions });
	steps->count = 0;
	vec_for_each(span, &spans) {
		if (span->from_ns > life->inherited_ns || span->to_ns <= life->inherited_ns)
			continue;
		span->from_ns = life->from_ns;
		add_step(steps, STEP_BEGIN, *span, 0);
	}
}

static void clip(spans_t *spans, uint64_t from_ns, uint64_t to_ns)
{
	size_t kept = 0;

	vec_for_each(span, spans) {
		span->from_ns = MAX(span->from_ns, from_ns);
		span->to_ns = MIN(span->to_ns, to_ns);
		if (span->from_ns <= span->to_ns)
			spans->items[kept++] = *span;
	}
	spans->count = kept;
}

int replay__open(struct replay *replay, const struct past_life *life)
{
	__cleanup_vec steps_t steps = {};
	int err = 0;

	*replay = (struct replay){ .life = life, .dump = -1 };
	if (dump_owner(life)->dump_path)
		err = read_loads(replay, &steps);
	replay__rest(replay);
	if (dump_owner(life) != life)
		inherit(&steps, life, false);
	add_events(&steps, life, false);
	play(&steps, &(struct board){ .spans = &replay->functions });
	clip(&replay->functions, life->from_ns, life->to_ns);

	steps.count = 0;
	if (life->unobserved)
		inherit(&steps, life, true);
	add_events(&steps, life, true);
	play(&steps, &(struct board){ .spans = &replay->regions, .splits = true });
	clip(&replay->regions, life->from_ns, life->outlived ? NEVER : life->to_ns);
	return err;
}

int replay__read(struct replay *replay, const struct span *function, struct jitdump_load *load)
{
	int result = replay->reader ? 0 : open_dump(replay);

	if (!result) {
		jitdump__seek(replay->reader, function->offset);
		result = jitdump__next(replay->reader, load);
	}
	if (result <= 0)
		return log_error(result ?: -ENODATA, "%s changed while it was read; try again",
				 dump_owner(replay->life)->dump_path);
	if (load->code.size != function->end - function->start)
		load->code = (struct jit_code){ .name = load->code.name };
	load->code.start = function->start;
	load->code.size = function->end - function->start;
	return 0;
}

void replay__rest(struct replay *replay)
{
	jitdump__free(take(replay->reader, NULL));
	close_pointer(&replay->dump);
	replay->dump = -1;
}

void replay__close(struct replay *replay)
{
	replay__rest(replay);
	vec_free(&replay->functions);
	vec_free(&replay->regions);
}
