// SPDX-License-Identifier: BSD-2-Clause
#include "recording/replay.h"

#include <fcntl.h>

#include "base/log.h"

static const struct past_kind own_kinds[NR_NAME_SOURCES] = {
	[NAMED_BY_JITDUMP] = { "jitdump", .source = NAMED_BY_JITDUMP },
	[NAMED_BY_PERF_MAP] = { "perf-map", .source = NAMED_BY_PERF_MAP },
};

static const struct past_life *dump_owner(const struct past_life *life)
{
	return life->dump_path || !life->ancestor || life->unobserved ? life : life->ancestor;
}

static const char *dump_path(const struct replay *replay, bool own)
{
	return own ? replay->life->own.dump_path : dump_owner(replay->life)->dump_path;
}

/* The plain name is opened first: if it has been rotated since, the other name exists. */
static int open_dump(struct replay *replay, bool own)
{
	const char *rotated_path = own ? NULL : dump_owner(replay->life)->rotated_path;
	__cleanup_close int plain = open(dump_path(replay, own), O_RDONLY | O_CLOEXEC);
	struct open_dump *dump = &replay->dumps[own];
	int err = plain < 0 ? -errno : 0;

	dump->fd = rotated_path ? open(rotated_path, O_RDONLY | O_CLOEXEC) : -1;
	if (dump->fd < 0)
		dump->fd = take(plain, -1);
	return dump->fd < 0 ? err : jitdump__open(dump->fd, &dump->reader);
}

static const struct past_kind *find_kind(const struct past_segment *segment, uint64_t id, bool own)
{
	if (own)
		return &own_kinds[id == NAMED_BY_JITDUMP ? id : NAMED_BY_PERF_MAP];
	return id < segment->kinds.count && segment->kinds.items[id].runtime
		       ? &segment->kinds.items[id]
		       : NULL;
}

static int read_loads(struct replay *replay, bool own, steps_t *steps)
{
	const struct past_segment *segment = dump_owner(replay->life)->segment;
	const char *path = dump_path(replay, own);
	int result = path ? open_dump(replay, own) : 0;
	struct jitdump *reader = replay->dumps[own].reader;
	struct jitdump_load load;

	if (result && !segment->folder)
		return log_error(
			result, "cannot read %s: %s", path,
			result == -ENOEXEC
				? "it is not a jitdump; give a jit-PID.dump file or a recording's folder"
				: strerror(-result));
	while (reader && (result = jitdump__next(reader, &load)) > 0) {
		struct span span = { load.code.start, load.code.start + load.code.size,
				     load.code.time_ns, .offset = load.offset,
				     find_kind(segment, load.index >> INDEX_KIND_SHIFT, own) };

		steps__add(steps, (struct step){ span, load.moved_from,
						 load.moved_from ? STEP_MOVE : STEP_BEGIN,
						 (uint32_t)load.index });
	}
	if (segment->is_growing)
		return 0;
	if (result == -ENODATA || result == -EBADMSG)
		log_warn("%s is %s; it is read up to its last whole record", path,
			 result == -ENODATA ? "truncated" : "corrupt");
	else if (result)
		log_warn("%s cannot be read, so its functions have no names: %s", path,
			 result == -ENOEXEC ? "it is truncated or not a jitdump"
					    : strerror(-result));
	return 0;
}

static void add_events(steps_t *steps, const struct past_life *life, bool regions)
{
	vec_for_each(event, &life->events) {
		if (regions == (event->type != PAST_UNLOAD))
			steps__add(steps,
				   (struct step){ { event->start, event->end, event->time_ns,
						    .label = event->label },
						  .type = event->type == PAST_REGION ? STEP_BEGIN
										     : STEP_END });
	}
}

/* Replaces the ancestor's steps with the beginnings of what it had at the fork. */
static void inherit(steps_t *steps, const struct past_life *life, bool regions)
{
	__cleanup_vec spans_t spans = {};

	add_events(steps, life->ancestor, regions);
	steps__play(steps, &spans, regions);
	steps->count = 0;
	vec_for_each(span, &spans) {
		if (span->from_ns > life->inherited_ns || span->to_ns <= life->inherited_ns)
			continue;
		span->from_ns = life->from_ns;
		steps__add(steps, (struct step){ *span, .type = STEP_BEGIN });
	}
}

/* What began past the end of a recording that was cut short stays listed, and holds no sample. */
static void clip(spans_t *spans, uint64_t from_ns, uint64_t to_ns)
{
	size_t kept = 0;

	vec_for_each(span, spans) {
		if (span->to_ns < from_ns)
			continue;
		span->from_ns = MAX(span->from_ns, from_ns);
		span->to_ns = MAX(MIN(span->to_ns, to_ns), span->from_ns);
		spans->items[kept++] = *span;
	}
	spans->count = kept;
}

int replay__open(struct replay *replay, const struct past_life *life)
{
	__cleanup_vec steps_t steps = {}, own = {};
	int err;

	*replay = (struct replay){ life, .dumps = { { .fd = -1 }, { .fd = -1 } } };
	err = read_loads(replay, false, &steps) ?: read_loads(replay, true, &own);
	replay__rest(replay);
	if (dump_owner(life) != life)
		inherit(&steps, life, false);
	add_events(&steps, life, false);
	if (own.count)
		steps__add_own(&steps, &own, life);
	steps__play(&steps, &replay->functions, false);
	clip(&replay->functions, life->from_ns, life->to_ns);

	steps.count = 0;
	if (life->unobserved)
		inherit(&steps, life, true);
	add_events(&steps, life, true);
	steps__play(&steps, &replay->regions, true);
	clip(&replay->regions, life->from_ns, life->outlived ? NEVER : life->to_ns);
	return err;
}

int replay__read(struct replay *replay, const struct span *function, struct jitdump_load *load)
{
	bool own = span__source(function) != NAMED_BY_RUNTIME;
	int result = replay->dumps[own].reader ? 0 : open_dump(replay, own);

	if (!result) {
		jitdump__seek(replay->dumps[own].reader, function->offset);
		result = jitdump__next(replay->dumps[own].reader, load);
	}
	if (result <= 0)
		return log_error(result ?: -ENODATA, "%s changed while it was read; try again",
				 dump_path(replay, own));
	if (load->code.size != function->end - function->start)
		load->code = (struct jit_code){ .name = load->code.name };
	load->code.start = function->start;
	load->code.size = function->end - function->start;
	return 0;
}

void replay__rest(struct replay *replay)
{
	for (size_t i = 0; i < ARRAY_SIZE(replay->dumps); i++) {
		jitdump__free(replay->dumps[i].reader);
		close_pointer(&replay->dumps[i].fd);
		replay->dumps[i] = (struct open_dump){ .fd = -1 };
	}
}

void replay__close(struct replay *replay)
{
	replay__rest(replay);
	vec_free(&replay->functions);
	vec_free(&replay->regions);
}
