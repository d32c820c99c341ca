// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/hotspot/parts.h"

#include "base/search.h"

#define MAX_PARTS 4096 /* of each sort; there are about 300 codelets and 150 routines */
#define MAX_LABEL_BYTES 128

/* No table describes it. 8 has a number between the name and the bounds. */
struct stub_code_desc {
	uint64_t next, group, name;
};

struct bounds {
	uint64_t begin, end;
};

/*
 * The last step in generating the interpreter cuts the buffer to what is used. 8 has no such step,
 * so there a later walk may find more codelets.
 */
static bool is_generated(const struct layout *layout, struct reader *reader, uint64_t queue,
			 uint64_t used)
{
	return used &&
	       (layout->version == 8 || used == layout__get(layout, reader, queue, QUEUE_LIMIT));
}

/* A codelet's header goes with it, so that together they cover the interpreter. */
static int read_codelets(struct parts *parts, const struct layout *layout, struct reader *reader)
{
	uint64_t queue = layout__get(layout, reader, 0, INTERPRETER_QUEUE), at, used;
	char label[MAX_LABEL_BYTES];

	if (!queue)
		return reader->err ?: -EAGAIN;
	at = parts->interpreter = layout__get(layout, reader, queue, QUEUE_BUFFER);
	used = layout__get(layout, reader, queue, QUEUE_END);
	if (!is_generated(layout, reader, queue, used))
		return reader->err ?: -EAGAIN;
	for (int i = 0; i < MAX_PARTS && at - parts->interpreter < used; i++) {
		uint64_t size = layout__get(layout, reader, at, CODELET_SIZE);
		enum shape_kind kind = SHAPE_INTERPRETED;

		reader__string(reader, layout__get(layout, reader, at, CODELET_DESCRIPTION), label,
			       sizeof(label));
		if (reader->err || !size)
			return reader->err ?: -EBADMSG;
		if (strstr(label, "method entry point"))
			kind = SHAPE_INTERPRETER_ENTRY;
		*vec_add(&parts->list) =
			(struct part){ at, at + size,
				       xasprintf("Interpreter: %s", *label ? label : "codelet"),
				       kind };
		at += size;
	}
	return 0;
}

/* The names are those of 21 and of 25. */
static enum shape_kind kind_of_routine(const char *name)
{
	return !strcmp(name, "Cont thaw return barrier") || !strcmp(name, "cont_returnBarrier")
		       ? SHAPE_RETURN_BARRIER
		       : SHAPE_STUB;
}

static void read_routines(struct parts *parts, const struct layout *layout, struct reader *reader)
{
	struct stub_code_desc desc = { .next = reader__pointer(reader, layout->stub_list) };
	char group[MAX_LABEL_BYTES], name[MAX_LABEL_BYTES];

	for (int i = 0; i < MAX_PARTS && desc.next && !reader->err; i++) {
		struct bounds code;

		reader__copy(reader, desc.next + sizeof(desc) + (layout->version == 8 ? 8 : 0),
			     &code, sizeof(code));
		reader__copy(reader, desc.next, &desc, sizeof(desc));
		/* One that is still being generated has no end. */
		if (code.begin < code.end &&
		    *reader__string(reader, desc.name, name, sizeof(name)) &&
		    *reader__string(reader, desc.group, group, sizeof(group)))
			*vec_add(&parts->list) = (struct part){ code.begin, code.end,
								xasprintf("%s::%s", group, name),
								kind_of_routine(name) };
	}
	/* The blobs have names of their own. */
	reader->err = 0;
}

static int compare_parts(const void *a, const void *b)
{
	const struct part *x = a, *y = b;

	return COMPARE(x->start, y->start) ?: COMPARE(x->end, y->end);
}

int parts__read(struct parts *parts, const struct layout *layout, struct reader *reader)
{
	int err = read_codelets(parts, layout, reader);

	if (err)
		return err;
	if (layout->stub_list)
		read_routines(parts, layout, reader);
	vec_sort(&parts->list, compare_parts);
	return 0;
}

size_t parts__first_from(const struct parts *parts, uint64_t address)
{
	return vec_count_leading(part, &parts->list, part->start < address);
}

void parts__free(struct parts *parts)
{
	vec_for_each(part, &parts->list)
		free(part->name);
	vec_free(&parts->list);
}
