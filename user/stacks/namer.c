// SPDX-License-Identifier: BSD-2-Clause
#include "stacks/namer.h"

#include "base/text.h"

#define MAX_NAME_BYTES 1024

const struct jit_runtime *namer__runtime(const struct namer *namer, const char *name)
{
	for (size_t i = 0; name && i < namer->runtimes.count; i++) {
		if (!strcmp(namer->runtimes.items[i]->name, name))
			return namer->runtimes.items[i];
	}
	return NULL;
}

const struct jit_frames *namer__frames(const struct namer *namer, const char *runtime)
{
	static const struct jit_frames none;
	const struct jit_runtime *found = namer__runtime(namer, runtime);

	return found ? namer->runtimes.frames_of(found) : &none;
}

const char *namer__text(struct namer *namer, const char *text)
{
	__cleanup_free char *clean = text__clean(text, MAX_NAME_BYTES);

	return string_pool__add(&namer->texts, clean);
}

static const char *shorten(struct namer *namer, const char *name, void (*shorten_name)(char *))
{
	__cleanup_free char *copy = shorten_name ? xstrdup(name) : NULL;

	if (copy)
		shorten_name(copy);
	return copy && *copy ? string_pool__add(&namer->texts, copy) : name;
}

const char *namer__stable_name(struct namer *namer, const char *runtime, const char *name)
{
	const struct jit_runtime *found =
		namer->stable_names ? namer__runtime(namer, runtime) : NULL;

	return found ? shorten(namer, name, found->stacks.stable_name) : name;
}

static enum frame_kind kind_of(const char *runtime, const char *tier)
{
	if (!strcmp(tier, JIT_TIER_INTERPRETER))
		return FRAME_INTERPRETED;
	if (runtime)
		return FRAME_COMPILED;
	return strcmp(tier, TIER_KERNEL) ? FRAME_NATIVE : FRAME_KERNEL;
}

struct frame namer__frame(struct namer *namer, const char *runtime, const char *tier,
			  const char *name)
{
	struct frame frame = { kind_of(runtime, tier), .name = namer__text(namer, name),
			       .tier = namer__text(namer, tier) };

	frame.runtime = runtime && *runtime ? namer__text(namer, runtime) : NULL;
	frame.function = shorten(namer, frame.name, namer__frames(namer, runtime)->strip_tier);
	return frame;
}

struct frame namer__source_frame(struct namer *namer, const char *runtime,
				 const struct jit_source_frame *call)
{
	bool is_unnamed = !call->name || !*call->name;
	__cleanup_free char *label =
		is_unnamed ? xasprintf("[%s function]", runtime ?: "inlined") : NULL;
	struct frame frame = namer__frame(namer, runtime, call->tier, label ?: call->name);

	if (namer->stable_names)
		frame = namer__frame(namer, runtime, call->tier,
				     namer__stable_name(namer, runtime, frame.name));
	frame.is_source = true;
	frame.is_unnamed = is_unnamed;
	namer__set_line(namer, &frame, call->file, call->line);
	return frame;
}

void namer__set_line(struct namer *namer, struct frame *frame, const char *file, uint32_t line)
{
	frame->file = file && *file ? namer__text(namer, file) : NULL;
	frame->line = frame->file ? line : 0;
}

void namer__set_binary(struct namer *namer, struct frame *frame, const char *path,
		       const struct build_id *id)
{
	frame->binary = namer__text(namer, path);
	frame->build_id = id->size ? namer__text(namer, build_id__text(id).text) : NULL;
}

void namer__free(struct namer *namer)
{
	string_pool__free(&namer->texts);
}
