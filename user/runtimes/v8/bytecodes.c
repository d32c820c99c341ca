// SPDX-License-Identifier: BSD-2-Clause
/*
 * The collector may move or free both objects between a sample and the look at them, and a function
 * of the same shape then tends to get both of their places. So it is not enough that the one still
 * leads to the other: the function must be known to have been there at the sample's time.
 */
#include "runtimes/v8/bytecodes.h"

#include "base/search.h"

#define INTERPRETED_MARK '~'
/* The end of an isolate that has no JIT goes unnoticed, so no sighting counts for longer. */
#define RECHECK_NS (10 * NS_PER_SEC)

static const char *name_of(const struct v8_bytecode *bytecode)
{
	return (const char *)(bytecode->lines + bytecode->nr_lines);
}

struct jit_source_frame v8_bytecode__frame_at(const struct v8_bytecode *bytecode, int64_t offset)
{
	const struct {
		const struct v8_bytecode_line *items;
		size_t count;
	} lines = { bytecode->lines, bytecode->nr_lines };
	size_t count = vec_count_leading(line, &lines, line->offset <= offset);
	const char *name = name_of(bytecode), *file = name + strlen(name) + 1;

	return (struct jit_source_frame){ name, *file ? file : NULL,
					  count ? lines.items[count - 1].line : 0,
					  JIT_TIER_INTERPRETER };
}

static uint64_t literal_address(const struct v8_layout *layout, uint64_t shared)
{
	return shared - 1 + layout->shared_flags + V8_SHARED_LITERAL_AFTER_FLAGS;
}

static bool is_same(struct v8_identity a, struct v8_identity b)
{
	return a.script_id == b.script_id && a.literal_id == b.literal_id;
}

/* In as few reads as can be. False may only mean that it takes more. */
static bool is_unchanged(struct v8 *v8, uint64_t shared, struct v8_identity identity)
{
	uint64_t script, id;
	uint32_t literal_id;

	return !jit_read(v8->jit, literal_address(&v8->layout, shared), &literal_id,
			 sizeof(literal_id)) &&
	       !jit_read(v8->jit, shared - 1 + v8->layout.shared_script, &script, sizeof(script)) &&
	       !jit_read(v8->jit, script - 1 + V8_SCRIPT_ID, &id, sizeof(id)) &&
	       is_same((struct v8_identity){ id >> 32, literal_id }, identity);
}

static uint32_t put_lines(bytes_t *out, struct v8 *v8, const struct v8_source *source,
			  const v8_positions_t *positions)
{
	struct v8_bytecode_line last = {};
	uint32_t count = 0;

	vec_for_each(position, positions) {
		uint32_t line =
			v8__line_at(v8, &source->origin, source->script_name, position->in_script);

		if (line == last.line)
			continue;
		last = (struct v8_bytecode_line){ position->offset, line };
		bytes__append(out, &last, sizeof(last));
		count++;
	}
	return count;
}

/* Makes a struct v8_bytecode in `out`. */
static bool read_bytecode(bytes_t *out, struct v8 *v8, uint64_t shared, uint64_t array)
{
	__cleanup_heap struct v8_heap heap = v8_heap__open(v8->jit, &v8->layout, V8_KEEP_PAGES);
	__cleanup_vec v8_positions_t positions = {};
	__cleanup_source struct v8_source source = {};
	struct v8_bytecode head = { .last_ns = now_ns() };

	if (v8_shared__bytecode(&heap, shared) != array ||
	    !v8_source__read(&source, v8, &heap, shared, INTERPRETED_MARK) ||
	    !v8_bytecode__read_positions(&heap, array, &positions))
		return false;
	head.identity.script_id = source.origin.script_id;
	head.identity.literal_id = v8_load(&heap, literal_address(&v8->layout, shared), 4);
	head.size = v8_smi(&heap, array, V8_ARRAY_LENGTH);
	bytes__append(out, NULL, sizeof(head));
	head.nr_lines = put_lines(out, v8, &source, &positions);
	bytes__append(out, source.name, strlen(source.name) + 1);
	bytes__append(out, source.script_name, strlen(source.script_name) + 1);
	if (heap.failed)
		return false;
	/* Either time errs on the safe side. */
	head.first_ns = now_ns();
	head.script_ns = v8_history__note_script(&v8->history, v8_heap__owner(&heap, shared),
						 source.origin.script_id, head.first_ns);
	memcpy(out->items, &head, sizeof(head));
	return true;
}

static struct v8_bytecode *as_bytecode(const bytes_t *cached)
{
	return cached ? (struct v8_bytecode *)cached->items : NULL;
}

/* Gives what is known afterwards, which is what was known before if nothing can be read. */
static struct v8_bytecode *read_again(struct v8 *v8, const struct v8_cache_key *key)
{
	__cleanup_vec bytes_t made = {};
	bool is_there = read_bytecode(&made, v8, key->identity[0], key->identity[1]);
	struct v8_bytecode *old = as_bytecode(v8_cache__find(&v8->cache, key));
	struct v8_bytecode *new = as_bytecode(&made);

	if (!is_there)
		return old;
	if (old && is_same(old->identity, new->identity)) {
		new->first_ns = old->first_ns;
		new->live_ns = old->live_ns;
	} else if (old) {
		new->script_ns = NEVER;
	}
	return as_bytecode(v8_cache__add(&v8->cache, key, &made));
}

/* It reads the target only for a function that is new, or that may have gone. */
static struct v8_bytecode *look_up(struct v8 *v8, uint64_t shared, uint64_t array, uint64_t time_ns)
{
	struct v8_cache_key key = { V8_CACHED_BYTECODE, { shared, array } };
	struct v8_bytecode *known = as_bytecode(v8_cache__find(&v8->cache, &key));
	uint64_t now;

	if (!known)
		return v8_is_object(shared) ? read_again(v8, &key) : NULL;
	if (time_ns <= known->last_ns)
		return known;
	/* V8 may yet make a table of positions that it has put off. */
	if (!known->nr_lines)
		return read_again(v8, &key);
	if (time_ns - known->last_ns < RECHECK_NS &&
	    !v8_history__may_have_collected(&v8->history, known->live_ns, time_ns))
		return known;
	now = now_ns();
	if (!is_unchanged(v8, shared, known->identity))
		return read_again(v8, &key);
	known->last_ns = now;
	return known;
}

static int check_time(struct v8 *v8, const struct v8_bytecode *known, uint64_t time_ns)
{
	const struct v8_history *history = &v8->history;

	if (time_ns > known->last_ns)
		return v8_history__may_have_collected(history, known->live_ns, time_ns) ? -ESTALE
											: 0;
	/* What takes both places of a running function so soon comes from a script that is new. */
	if (time_ns >= MIN(known->first_ns, known->script_ns))
		return 0;
	if (v8_history__may_have_collected(history, time_ns, known->first_ns))
		return -ESTALE;
	return jit_event_time(v8->jit) < known->first_ns ? -EAGAIN : 0;
}

int v8__find_bytecode(struct v8 *v8, uint64_t shared, uint64_t array, uint64_t time_ns,
		      const struct v8_bytecode **found)
{
	struct v8_bytecode *known = look_up(v8, shared, array, time_ns);
	int err = known ? check_time(v8, known, time_ns) : -ESTALE;

	if (!err)
		known->live_ns = MAX(known->live_ns, time_ns);
	*found = known;
	return err;
}
