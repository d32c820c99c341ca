// SPDX-License-Identifier: BSD-2-Clause
#include "observer/texts.h"

#include "arch/arch.h"

#define MAX_TEXTS 4096
#define COMPARED_PIECES 16
#define PIECE_BYTES 256
/* How long a copy is given to be made, and how often it is looked at meanwhile. */
#define MAX_COPYING_NS (10 * NS_PER_SEC)
#define LOOK_AGAIN_NS (20 * NS_PER_MS)

static struct jit_binary *open_mapped(struct process *process, const struct jit_mapping *mapping)
{
	__cleanup_close int fd = target__mapped_file(process__target(process), mapping);
	struct jit_binary *binary = NULL;

	binary__open(fd, basename(mapping->path), &binary);
	return binary;
}

static struct native_text *find(const struct process *process, uint64_t start, uint64_t end)
{
	vec_for_each(text, &process->texts) {
		if (text->start < end && start < text->end)
			return text;
	}
	return NULL;
}

bool texts__overlap(const struct process *process, uint64_t start, uint64_t end)
{
	return find(process, start, end);
}

void texts__unmap(struct process *process, uint64_t start, uint64_t end)
{
	for (struct native_text *text; (text = find(process, start, end));) {
		free(text->path);
		*text = process->texts.items[--process->texts.count];
	}
	if (!process->texts.count)
		vec_free(&process->texts);
}

static bool is_listed(const struct process *process, const struct jit_mapping *mapping)
{
	const struct native_text *text = find(process, mapping->start, mapping->end);

	return text && text->start == mapping->start && text->end == mapping->end &&
	       text->inode == mapping->inode;
}

/* Samples, from the first byte to the last, tell a copy from other code and from half a copy. */
static bool holds_the_file(struct process *process, const struct jit_mapping *copy,
			   struct jit_binary *binary)
{
	for (uint64_t i = 0; i < COMPARED_PIECES; i++) {
		uint64_t at = (copy->end - copy->start - PIECE_BYTES) * i / (COMPARED_PIECES - 1);
		uint8_t theirs[PIECE_BYTES], ours[PIECE_BYTES];
		ssize_t size =
			pread(binary__fd(binary), ours, sizeof(ours), (off_t)(copy->offset + at));

		if (target__read(process__target(process), copy->start + at, theirs,
				 sizeof(theirs)))
			return false;
		while (size-- > 0) {
			if (theirs[size] != ours[size] &&
			    theirs[size] !=
				    arch->breakpoint.bytes[(at + size) % arch->breakpoint.size])
				return false;
		}
	}
	return true;
}

/* It holds from the last event: that may be the one whose record made perf forget the file. */
static void report(struct process *process, struct native_text *text, struct jit_binary *binary)
{
	uint64_t time_ns = process->last_event_ns + 1;

	text->is_known = true;
	text->build_id_size = binary ? binary__build_id(binary, text->build_id) : 0;
	if (ranges__first_in(&process->regions, text->start, text->end)) {
		process__report(process, time_ns,
				(struct change){ .type = CHANGE_UNMAP,
						 .start = text->start,
						 .size = text->end - text->start });
		regions__clear(&process->regions, text->start, text->end);
	}
	process__report(process, time_ns,
			(struct change){ .type = CHANGE_NATIVE_TEXT, .text = text });
}

static struct native_text *add(struct process *process, const struct jit_mapping *mapping)
{
	struct native_text *text;

	if (is_listed(process, mapping))
		return find(process, mapping->start, mapping->end);
	texts__unmap(process, mapping->start, mapping->end);
	if (process->texts.count == MAX_TEXTS)
		return NULL;
	text = vec_add(&process->texts);
	*text = (struct native_text){
		mapping->start, mapping->end,		mapping->offset,
		mapping->inode, xstrdup(mapping->path), .found_ns = now_ns()
	};
	return text;
}

/* Above ordinary anonymous memory lies the start of a file, so this seldom opens one. */
bool texts__find_copy(struct process *process, struct jit_mapping *copy,
		      const struct jit_mapping *next, uint64_t *bias)
{
	struct jit_binary *binary = next->offset ? open_mapped(process, next) : NULL;
	bool found = binary && !binary__place_code(binary, next, copy, bias);
	struct native_text *text = NULL;

	if (found) {
		copy->inode = next->inode;
		copy->path = next->path;
		text = add(process, copy);
	}
	if (text &&
	    (!text->is_known || ranges__first_in(&process->regions, copy->start, copy->end)) &&
	    holds_the_file(process, copy, binary))
		report(process, text, binary);
	binary__free(binary);
	return found;
}

void texts__add_mapped(struct process *process, const struct jit_mapping *mapping)
{
	struct native_text *text = add(process, mapping);
	struct jit_binary *binary;

	if (!text || text->is_known)
		return;
	binary = open_mapped(process, mapping);
	report(process, text, binary);
	binary__free(binary);
}

uint64_t texts__next_scan(const struct process *process, uint64_t scanned_ns)
{
	vec_for_each(text, &process->texts) {
		uint64_t age_ns = scanned_ns - MIN(scanned_ns, text->found_ns);

		if (!text->is_known && age_ns < MAX_COPYING_NS)
			return scanned_ns + MAX(LOOK_AGAIN_NS, age_ns);
	}
	return NEVER;
}

void texts__fork(const struct process *parent, struct process *child)
{
	vec_for_each(text, &parent->texts) {
		struct native_text *inherited = vec_add(&child->texts);

		*inherited = *text;
		inherited->path = xstrdup(text->path);
	}
}
