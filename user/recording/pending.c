// SPDX-License-Identifier: BSD-2-Clause
#include "recording/pending.h"

#include <sys/mman.h>

#define MAX_HELD_BYTES (8U << 20)
/* How long code in writable and executable memory is given to be relocated. */
#define SETTLE_NS (50 * NS_PER_MS)
/* How long to wait for a pause in the events, and for the memory to become executable. */
#define MAX_BUSY_NS NS_PER_SEC
#define MAX_WAIT_NS (10 * NS_PER_SEC)

static int protection_at(const struct life *life, uint64_t address)
{
	const struct region *region =
		(struct region *)ranges__first_in(&life->process->regions, address, address + 1);

	return region ? region->prot : PROT_NONE;
}

static void *read_code(struct life *life, uint64_t start, size_t size)
{
	__cleanup_free void *bytes = NULL;

	if (!store__keeps_code(life->store, size))
		return NULL;
	bytes = xrealloc(NULL, size);
	if (target__read(process__target(life->process), start, bytes, size))
		return NULL;
	return take(bytes, NULL);
}

static void store(struct life *life, struct function *function, struct jit_code detail,
		  const void *bytes)
{
	__cleanup_free void *zeros = NULL;

	detail.bytes = bytes ?: detail.bytes;
	if (!detail.bytes && store__keeps_code(life->store, range__size(&function->range))) {
		detail.bytes = zeros = xcalloc(range__size(&function->range), 1);
		life->process->stats.zero_filled++;
	}
	life__store(life, function, &detail, life->process->tid);
}

static void store_held(struct pending *pending, struct life *life, struct function *function,
		       const void *bytes)
{
	__cleanup_free struct jit_code *held = take(function->held, NULL);

	pending->held_bytes -= code__held_bytes(held);
	store(life, function, *held, bytes);
}

/* Julia announces code in read-only memory, and then writes it through /proc/self/mem. */
static bool is_written(const void *bytes)
{
	return bytes && *(const uint8_t *)bytes;
}

static bool is_final(const struct life *life, const struct change *change)
{
	const struct jit_code *code = change->code;
	int prot = protection_at(life, code->start);

	if (!(code->flags & JIT_CODE_PENDING))
		return true;
	if (!(prot & PROT_EXEC) || !is_written(code->bytes))
		return false;
	return change->walked || !(prot & PROT_WRITE);
}

void pending__load(struct pending *pending, struct life *life, const struct change *change)
{
	const struct jit_code *code = change->code;

	if (pending->held_bytes > MAX_HELD_BYTES)
		pending__store_all(pending, life, true);
	if (is_final(life, change)) {
		__cleanup_free void *bytes =
			code->bytes ? NULL : read_code(life, code->start, code->size);

		store(life, change->function, *code, bytes);
		return;
	}
	change->function->held = code__hold(code);
	pending->held_bytes += code__held_bytes(code);
	*vec_add(&pending->functions) =
		(struct waiting){ code->start, MAX(change->time_ns, change->told_ns) };
}

void pending__release(struct pending *pending, struct life *life, struct function *function)
{
	if (function->held)
		store_held(pending, life, function, NULL);
}

/* Moving patches the code, so it is read again. */
void pending__move(struct pending *pending, struct life *life, const struct change *change)
{
	__cleanup_free void *bytes =
		read_code(life, change->start, range__size(&change->function->range));

	pending__release(pending, life, change->function);
	life__store_moved(life, change->function, change->start, change->time_ns, bytes);
}

void pending__take_final_code(struct pending *pending, struct life *life,
			      const struct change *change)
{
	uint64_t end = change->start + change->size;

	table__for_each_in(function, life->process->table, change->start, end) {
		if (function->held && function->range.start >= change->start &&
		    function->range.end <= end)
			store_held(pending, life, function,
				   (const char *)change->bytes +
					   (function->range.start - change->start));
	}
}

static struct function *still_held(const struct life *life, const struct waiting *waiting)
{
	struct function *function = table__starting_at(life->process->table, waiting->start);

	return function && function->held ? function : NULL;
}

/*
 * Memory is read as it is now. That is this function's code for certain only if no event is on
 * its way, so otherwise the copy from the announcement is better, provided that it could run.
 */
static bool store_from_memory(struct pending *pending, struct life *life, struct function *function,
			      uint64_t age_ns)
{
	bool had_copy =
		function->held->bytes && (protection_at(life, function->range.start) & PROT_WRITE);
	bool overdue = age_ns > MAX_BUSY_NS;
	__cleanup_free void *bytes = NULL;

	if (process__is_caught_up(life->process) || (overdue && !had_copy))
		bytes = read_code(life, function->range.start, range__size(&function->range));
	if (bytes && !is_written(bytes) && age_ns <= MAX_WAIT_NS)
		return false;
	if (process__is_caught_up(life->process))
		store_held(pending, life, function, bytes);
	else if (overdue)
		store_held(pending, life, function, had_copy ? NULL : bytes);
	return !function->held;
}

void pending__store_all(struct pending *pending, struct life *life, bool readable)
{
	vec_for_each(waiting, &pending->functions) {
		struct function *function = still_held(life, waiting);

		if (function && readable)
			store_from_memory(pending, life, function, NEVER);
		else if (function)
			pending__release(pending, life, function);
	}
	vec_free(&pending->functions);
}

uint64_t pending__store_due(struct pending *pending, struct life *life)
{
	uint64_t now = pending->functions.count ? now_ns() : 0;
	size_t kept = 0;

	if (now < pending->due_ns)
		return pending->functions.count ? pending->due_ns : NEVER;
	vec_for_each(waiting, &pending->functions) {
		struct function *function = still_held(life, waiting);
		uint64_t age = now - MIN(now, waiting->since_ns);
		bool executable = function && (protection_at(life, waiting->start) & PROT_EXEC);

		if (function && !(age > (executable ? SETTLE_NS : MAX_WAIT_NS) &&
				  store_from_memory(pending, life, function, age)))
			pending->functions.items[kept++] = *waiting;
	}
	pending->functions.count = kept;
	pending->due_ns = now + SETTLE_NS;
	if (!kept)
		vec_free(&pending->functions);
	return kept ? pending->due_ns : NEVER;
}
