// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/reader.h"

/* Only a real read can learn that a walk has run out of time. */
#define HITS_PER_FORCED_READ 4096

struct reader_page {
	struct reader_page *older;
	uint64_t number;
	int err;
	uint8_t bytes[PAGE_BYTES];
};

void reader__free(struct reader *reader)
{
	while (reader->newest) {
		reader->pages[reader->newest->number % READER_PAGES] = NULL;
		free(take(reader->newest, reader->newest->older));
	}
}

int reader__read_afresh(struct reader *reader, uint64_t address, void *buffer, size_t size)
{
	int err = reader->lost ?: jit_read(reader->jit, address, buffer, size);

	if (err != -EFAULT)
		reader->lost = err;
	return err;
}

static const struct reader_page *get_page(struct reader *reader, uint64_t number)
{
	struct reader_page **slot = &reader->pages[number % READER_PAGES], *page = *slot;

	if (!page) {
		page = *slot = xrealloc(NULL, sizeof(*page));
		page->older = take(reader->newest, page);
	} else if (page->number == number && !reader->lost &&
		   ++reader->nr_hits % HITS_PER_FORCED_READ) {
		return page;
	}
	page->number = number;
	page->err = reader__read_afresh(reader, number * PAGE_BYTES, page->bytes, PAGE_BYTES);
	return page;
}

int reader__read(struct reader *reader, uint64_t address, void *buffer, size_t size)
{
	for (size_t done = 0, step; done < size; done += step, address += step) {
		const struct reader_page *page = get_page(reader, address / PAGE_BYTES);

		if (page->err)
			return page->err;
		step = MIN(size - done, PAGE_BYTES - address % PAGE_BYTES);
		memcpy((char *)buffer + done, page->bytes + address % PAGE_BYTES, step);
	}
	return 0;
}

void reader__copy(struct reader *reader, uint64_t address, void *buffer, size_t size)
{
	int err = reader__read(reader, address, buffer, size);

	if (err)
		memset(buffer, 0, size);
	reader->err = reader->err ?: err;
}

uint64_t reader__number(struct reader *reader, uint64_t address, size_t size)
{
	uint64_t number = 0;

	reader__copy(reader, address, &number, MIN(size, sizeof(number)));
	return number;
}

const char *reader__string(struct reader *reader, uint64_t address, char *buffer, size_t size)
{
	for (size_t done = 0, step; address && done < size; done += step, address += step) {
		int err;

		step = MIN(size - done, PAGE_BYTES - address % PAGE_BYTES);
		err = reader__read(reader, address, buffer + done, step);
		reader->err = reader->err ?: err;
		if (err)
			break;
		if (memchr(buffer + done, '\0', step))
			return buffer;
	}
	buffer[0] = '\0';
	return buffer;
}

void reader__renew(struct reader *reader, struct jit *jit, uint64_t time_ns)
{
	if (reader->made_ns > time_ns)
		return;
	reader__free(reader);
	*reader = (struct reader){ jit, .made_ns = now_ns() };
}
