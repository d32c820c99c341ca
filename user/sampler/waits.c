// SPDX-License-Identifier: BSD-2-Clause
#include "sampler/waits.h"

#include "base/hash.h"
#include "target/target.h"

#define NS_PER_US 1000

struct wait {
	UT_hash_handle hh;
	uint32_t tid;
	uint64_t copied_ns; /* when the stack had been read, if BPF did not do that */
	struct raw_sample *sample;
};

/* As in BPF, an absent page reads as zeros. */
static void copy_stack(struct raw_sample *sample)
{
	uint64_t start = sample->record.registers[ARCH_SP] / PAGE_BYTES * PAGE_BYTES;
	struct target target = TARGET_CLOSED;

	target__open(&target, (pid_t)sample->record.header.pid);
	for (size_t at = 0; at < sample->record.stack_bytes; at += PAGE_BYTES) {
		if (target__read(&target, start + at, sample->stack + at, PAGE_BYTES))
			memset(sample->stack + at, 0, PAGE_BYTES);
	}
	target__close(&target);
}

/*
 * An earlier wait of the thread is still here only if its end was dropped, which BPF has counted.
 */
void waits__begin(struct waits *waits, const struct sample_record *record)
{
	bool has_stack = record->header.type == SAMPLE_BLOCKED;
	struct wait *wait;

	HASH_FIND(hh, waits->by_thread, &record->header.tid, sizeof(wait->tid), wait);
	if (!wait) {
		wait = xcalloc(1, sizeof(*wait));
		wait->tid = record->header.tid;
		HASH_ADD(hh, waits->by_thread, tid, sizeof(wait->tid), wait);
	}
	free(wait->sample);
	wait->sample = raw_sample__new(record, has_stack ? record + 1 : NULL);
	if (!has_stack)
		copy_stack(wait->sample);
	wait->copied_ns = has_stack ? 0 : now_ns();
}

static void finish(struct waits *waits, struct wait *wait, uint64_t time_ns)
{
	struct raw_sample *sample = wait->sample;
	uint64_t length_ns = time_ns - MIN(time_ns, sample->record.header.time_ns);

	/* The thread ran again before its stack had been read, so that may be of other calls. */
	if (time_ns < wait->copied_ns) {
		sample->record.stack_bytes = 0;
		sample = xrealloc(sample, sizeof(*sample));
	}
	/*
	 * Of the waits that were passed over, it stands only for those that were not told of later.
	 */
	if (length_ns > 2ULL * LONG_WAIT_NS)
		sample->weight = 1;
	sample->weight = MAX(sample->weight * length_ns / NS_PER_US, 1);
	backlog__add(waits->backlog, sample);
	HASH_DEL(waits->by_thread, wait);
	free(wait);
}

void waits__end(struct waits *waits, uint32_t tid, uint64_t time_ns)
{
	struct wait *wait;

	HASH_FIND(hh, waits->by_thread, &tid, sizeof(tid), wait);
	if (wait)
		finish(waits, wait, time_ns);
}

void waits__end_all(struct waits *waits, uint64_t time_ns)
{
	while (waits->by_thread)
		waits__end(waits, waits->by_thread->tid, time_ns);
}
