// SPDX-License-Identifier: BSD-2-Clause
#include "address_book.h"

#include <inttypes.h>

#include "base/text.h"
#include "recording/replay.h"

#define MAX_SHOWN_NAME_BYTES 1024

struct entry {
	uint64_t start;
	uint64_t end;
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t reach; /* the highest end of this entry and those before it */
	pid_t pid;
	char *name;
};

struct address_book {
	VEC(struct entry) entries; /* by ascending start */
	VEC(pid_t) pids; /* ascending */
};

static int add_life(struct address_book *book, const struct past_life *life)
{
	struct replay replay;
	int err = replay__open(&replay, life);

	*vec_add(&book->pids) = life->pid;
	vec_for_each(function, &replay.functions) {
		struct jitdump_load load;

		err = err ?: replay__read(&replay, function, &load);
		if (!err)
			*vec_add(&book->entries) = (struct entry){
				.start = function->start,
				.end = function->end,
				.from_ns = function->from_ns,
				.to_ns = function->to_ns,
				.pid = life->pid,
				.name = text__clean(load.code.name, MAX_SHOWN_NAME_BYTES),
			};
	}
	replay__close(&replay);
	return err;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->from_ns, b->from_ns);
}

static int compare_pids(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

int address_book__open(const char *folder, struct address_book **result)
{
	struct address_book *book = xcalloc(1, sizeof(*book));
	struct history history;
	int err = history__open(&history, folder);
	uint64_t reach = 0;

	vec_for_each(life, &history.lives)
		err = err ?: add_life(book, *life);
	history__close(&history);
	if (err) {
		address_book__free(book);
		return err;
	}
	vec_sort(&book->pids, compare_pids);
	vec_sort(&book->entries, compare_entries);
	vec_for_each(entry, &book->entries)
		entry->reach = reach = MAX(reach, entry->end);
	*result = book;
	return 0;
}

/* How many entries start at or below the address. */
static size_t count_up_to(const struct address_book *book, uint64_t address)
{
	size_t low = 0, high = book->entries.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (book->entries.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* A tracepoint has a thread's id. Unless that is a recorded PID, any process may be meant. */
char *address_book__describe(const struct address_book *book, pid_t tid, uint64_t address,
			     uint64_t time_ns)
{
	bool is_pid = book->pids.count &&
		      bsearch(&tid, book->pids.items, book->pids.count, sizeof(tid), compare_pids);
	const struct entry *found = NULL;

	for (size_t i = count_up_to(book, address); i && book->entries.items[i - 1].reach > address;
	     i--) {
		const struct entry *entry = &book->entries.items[i - 1];

		if (address >= entry->end || (is_pid && entry->pid != tid) ||
		    (time_ns != NEVER && (time_ns < entry->from_ns || time_ns >= entry->to_ns)))
			continue;
		if (found &&
		    (found->start != entry->start || strcmp(found->name, entry->name) != 0))
			return xasprintf("ambiguous: %s, %s or another", found->name, entry->name);
		found = found ?: entry;
	}
	if (!found)
		return NULL;
	if (is_pid)
		return xasprintf("%s+0x%" PRIx64, found->name, address - found->start);
	return xasprintf("%s+0x%" PRIx64 " in PID %d", found->name, address - found->start,
			 found->pid);
}

void address_book__free(struct address_book *book)
{
	if (!book)
		return;
	vec_for_each(entry, &book->entries)
		free(entry->name);
	vec_free(&book->entries);
	vec_free(&book->pids);
	free(book);
}
