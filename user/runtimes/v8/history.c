// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/v8/history.h"

/* A mark is of use for samples that come after it, so one is kept that is older than any waiting.
 */
#define MARK_PERIOD_NS NS_PER_SEC

void v8_history__note_collection(struct v8_history *history, uint64_t time_ns)
{
	uint64_t *oldest =
		&history->collections_ns[history->nr_collections++ % V8_KEPT_COLLECTIONS];

	history->blind_until_ns = MAX(history->blind_until_ns, *oldest);
	*oldest = time_ns;
}

bool v8_history__may_have_collected(const struct v8_history *history, uint64_t from_ns,
				    uint64_t to_ns)
{
	size_t count = history->nr_collections;

	for (size_t i = 1; i <= MIN(count, V8_KEPT_COLLECTIONS); i++) {
		uint64_t time_ns = history->collections_ns[(count - i) % V8_KEPT_COLLECTIONS];

		if (time_ns < from_ns)
			break;
		if (time_ns <= to_ns)
			return true;
	}
	return from_ns <= history->blind_until_ns;
}

/* A new one may take the place of one that came earlier. */
static struct v8_isolate *isolate_of(struct v8_history *history, uint64_t heap)
{
	struct v8_isolate *added;

	for (size_t i = 0; i < MIN(history->nr_isolates, V8_KEPT_ISOLATES); i++) {
		if (history->isolates[i].heap == heap)
			return &history->isolates[i];
	}
	added = &history->isolates[history->nr_isolates++ % V8_KEPT_ISOLATES];
	*added = (struct v8_isolate){ heap };
	return added;
}

uint64_t v8_history__note_script(struct v8_history *history, uint64_t heap, uint32_t id,
				 uint64_t now)
{
	struct v8_isolate *isolate;

	if (!heap || !id)
		return now;
	isolate = isolate_of(history, heap);
	if (id > isolate->newest.id) {
		if (now - isolate->older.time_ns > MARK_PERIOD_NS)
			isolate->older = isolate->newest;
		isolate->newest = (struct v8_script_mark){ id, now };
	}
	return id <= isolate->older.id ? isolate->older.time_ns : isolate->newest.time_ns;
}
