// SPDX-License-Identifier: BSD-2-Clause
#include "observer/frames.h"

#include "observer/instance.h"

/* Of one sample. No report shows more. */
#define MAX_READ_FRAMES 8192
#define MAX_TEXT_BYTES 1024

static bool is_valid(const struct jit_frame_list *list)
{
	return list->base <= JIT_LIST_FRAME_POINTER && list->nr_loads <= JIT_MAX_LIST_LOADS &&
	       list->size <= JIT_NODE_BYTES && list->next_at < list->size / 8 * 8 &&
	       list->pointer_at < list->size / 8 * 8 && !((list->next_at | list->pointer_at) % 8);
}

/* BPF may see a half-written list. All that it then does is to read the wrong words. */
int jit_follow_list(struct jit *jit, const struct jit_frame_list *list)
{
	struct instance *instance = instance_of(jit);
	struct slot *slot = instance->process->slot;

	if (list && !is_valid(list))
		return -EINVAL;
	if (!instance->process->context->reads_frames)
		return 0;
	if (slot->frame_list.size && !instance->follows_list)
		return -EBUSY;
	slot->frame_list = list ? *list : (struct jit_frame_list){};
	instance->follows_list = list;
	return 0;
}

int jit_read_stack(struct jit *jit, uint64_t address, void *buffer, size_t size)
{
	const struct frame_reading *reading = instance_of(jit)->reading;

	return reading ? stack_copy__read_bytes(&reading->stack, address, buffer, size) : -EINVAL;
}

static size_t add_text(struct frame_reading *reading, const char *text)
{
	size_t at = bytes__append(&reading->texts, text, text ? strnlen(text, MAX_TEXT_BYTES) : 0);

	bytes__append(&reading->texts, "", 1);
	return at;
}

/* Runtimes as a rule go from the innermost frame outwards, so little is moved. */
static void insert(struct frame_reading *reading, struct read_frame frame)
{
	size_t at = reading->frames.count;

	for (vec_add(&reading->frames); at && reading->frames.items[at - 1].index > frame.index;
	     at--)
		reading->frames.items[at] = reading->frames.items[at - 1];
	reading->frames.items[at] = frame;
}

int jit_replace_frame(struct jit *jit, size_t index, const struct jit_source_frame *frames,
		      size_t count)
{
	const char *runtime = instance_of(jit)->runtime->name;
	struct frame_reading *reading = instance_of(jit)->reading;

	if (!reading || index >= reading->replaced.count)
		return -EINVAL;
	if (reading->frames.count == MAX_READ_FRAMES)
		return -E2BIG;
	if (take(reading->replaced.items[index], true))
		return -EEXIST;
	if (!count)
		insert(reading, (struct read_frame){ index, .is_removal = true });
	for (size_t i = 0; i < count && reading->frames.count < MAX_READ_FRAMES; i++) {
		struct read_frame frame = { index, .runtime = runtime };

		frame.line = reading->no_lines ? 0 : frames[i].line;
		frame.name = add_text(reading, frames[i].name);
		frame.file = add_text(reading, reading->no_lines ? NULL : frames[i].file);
		frame.tier = add_text(reading, frames[i].tier);
		insert(reading, frame);
	}
	return 0;
}

int frame_reading__run(struct frame_reading *reading, struct process *process, uint64_t reach_ns)
{
	bool again = false;

	reading->frames.count = reading->texts.count = reading->replaced.count = 0;
	vec_grow(&reading->replaced, reading->sample.nr_frames);
	vec_for_each(each, &process->instances) {
		struct instance *instance = *each;
		const struct jit_frames *frames = runtime__frames(instance->runtime);
		struct jit_sample sample = reading->sample;

		if (instance->failed || !frames->read)
			continue;
		if (!instance->follows_list)
			sample.nr_nodes = 0;
		instance->reading = reading;
		again |= frames->read(instance__at(instance, reach_ns), &sample) == -EAGAIN;
		instance->reading = NULL;
	}
	return again ? -EAGAIN : 0;
}

struct jit_source_frame frame_reading__call(const struct frame_reading *reading,
					    const struct read_frame *frame)
{
	const char *texts = (const char *)reading->texts.items;

	if (frame->is_removal)
		return (struct jit_source_frame){};
	return (struct jit_source_frame){
		.name = texts + frame->name,
		.file = texts + frame->file,
		.line = frame->line,
		.tier = texts[frame->tier] ? texts + frame->tier : JIT_TIER_INTERPRETER,
	};
}

void frame_reading__free(struct frame_reading *reading)
{
	vec_free(&reading->frames);
	vec_free(&reading->texts);
	vec_free(&reading->replaced);
}
