// SPDX-License-Identifier: BSD-2-Clause
#include "sampler/waits.h"

#include "base/hash.h"
#include "list_walk.h"
#include "target/target.h"

#define NS_PER_US 1000

struct wait {
	UT_hash_handle hh;
	uint32_t tid;
	uint64_t copied_ns; /* when the stack had been read, if BPF did not do that */
	struct taken_sample *sample;
};

LIST_INLINE long list_read(const struct list_walk *walk, void *buffer, __u32 size, __u64 address)
{
	int err = target__read(walk->target, address, buffer, size);

	if (err)
		memset(buffer, 0, size);
	return err;
}

LIST_INLINE void list_read_text(const struct list_walk *walk, struct jit_text *text, __u64 address)
{
	char string[sizeof(*text)];
	int length = target__read_string(walk->target, address, string, sizeof(string));

	memcpy(text, string, MAX(length, 0));
}

static struct jit_frame_list list_of(const struct waits *waits, uint32_t pid)
{
	const struct queue *queue = backlog__queue(waits->backlog, pid);

	return queue->process ? waits->kernel->slots[queue->slot_index].frame_list
			      : (struct jit_frame_list){};
}

/* As BPF would have. An absent page reads as zeros. */
static struct taken_sample *copy_late(const struct waits *waits, struct sample_record record)
{
	uint64_t start = record.registers[arch->sp] / PAGE_BYTES * PAGE_BYTES;
	struct target target = TARGET_CLOSED;
	struct list_walk walk = { list_of(waits, record.header.pid), .target = &target };
	struct jit_node node = {};
	bytes_t copy = {};

	target__open(&target, (pid_t)record.header.pid);
	vec_grow(&copy, record.stack_bytes);
	for (size_t at = 0; at < record.stack_bytes; at += PAGE_BYTES)
		list_read(&walk, copy.items + at, PAGE_BYTES, start + at);
	if (walk.list.size && record.stack_bytes)
		list_walk__start(&walk, &record, record.registers[arch->fp]);
	for (; record.nr_nodes < JIT_MAX_NODES && list_walk__next(&walk, &node); record.nr_nodes++)
		bytes__append(&copy, &node, sizeof(node));
	target__close(&target);
	return taken_sample__new(&record, copy.items);
}

static void finish(struct waits *waits, struct wait *wait, uint64_t time_ns)
{
	struct taken_sample *sample = wait->sample;
	uint64_t length_ns = time_ns - MIN(time_ns, sample->record.header.time_ns);

	sample->is_outdated = time_ns < wait->copied_ns;
	/* Of the waits that were passed over, it stands only for those that are not told of later.
	 */
	if (length_ns > 2ULL * LONG_WAIT_NS)
		sample->weight = 1;
	sample->weight = MAX(sample->weight * length_ns / NS_PER_US, 1);
	backlog__close(waits->backlog, sample);
	HASH_DEL(waits->by_thread, wait);
	free(wait);
}

void waits__begin(struct waits *waits, const struct sample_record *record)
{
	struct wait *wait = xcalloc(1, sizeof(*wait));

	/* An earlier wait is still open only if its end was dropped, which BPF has counted. */
	waits__end(waits, record->header.tid, 0);
	wait->tid = record->header.tid;
	HASH_ADD(hh, waits->by_thread, tid, sizeof(wait->tid), wait);
	if (record->header.type == SAMPLE_BLOCKED) {
		wait->sample = taken_sample__new(
			record, xmemdup(record + 1, sample_record__copy_bytes(record)));
	} else {
		wait->sample = copy_late(waits, *record);
		wait->copied_ns = now_ns();
	}
	wait->sample->is_open = true;
	backlog__add(waits->backlog, wait->sample);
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
