// SPDX-License-Identifier: BSD-2-Clause
/* A recording: the timeline, a NUL, and the dump of PID 1. No span may be empty or unfindable. */
#include <assert.h>

#include "base/files.h"
#include "perf/overlay.h"
#include "recording/layout.h"

/* Keeps the time for one input in bounds: a span may cover any part of the address space. */
#define MAX_SPANS 64

static char folder[] = "/tmp/fuzz-timeline-XXXXXX";

static void remove_folder(void)
{
	file__remove_tree(folder);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	if (!mkdtemp(folder))
		abort();
	return atexit(remove_folder);
}

static void write_file(const char *name, const uint8_t *data, size_t size)
{
	__cleanup_free char *path = xasprintf("%s/%s", folder, name);
	__cleanup_close int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	if (file__write(fd, data, size))
		abort();
}

static void visit_spans(struct life_index *life, const spans_t *spans)
{
	for (size_t i = 0; i < MIN(spans->count, MAX_SPANS); i++) {
		const struct span *span = &spans->items[i];
		struct place place = life_index__resolve(life, span->start, span->from_ns);
		struct jitdump_load load;

		assert(span->start < span->end && span->from_ns <= span->to_ns);
		assert(place.function || place.region || span->from_ns == span->to_ns);
		if (place.function && !life_index__read(life, place.function, &load))
			assert(load.code.name && load.code.start == place.function->start);
	}
}

static void visit_lives(const struct history *history)
{
	struct resolver resolver = {};

	resolver__init(&resolver, history, history->segments.items[0]->boot_id);
	vec_for_each(known, &resolver.lives) {
		struct life_index *life = resolver__index(&resolver, known);
		struct overlay overlay;

		visit_spans(life, &life->replay.functions);
		visit_spans(life, &life->replay.regions);
		replay__rest(&life->replay);
		overlay__build(&overlay, life);
		overlay__free(&overlay);
	}
	resolver__free(&resolver);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t text = strnlen((const char *)data, size), dump = MIN(text + 1, size);
	struct history history;

	write_file(TIMELINE_FILE, data, text);
	write_file("jit-1.dump", data + dump, size - dump);
	write_file("own-1.dump", data + dump, size - dump);
	if (!history__open(&history, folder))
		visit_lives(&history);
	history__close(&history);
	return 0;
}
