// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/hotspot/reader.h"

struct reader_page {
	uint64_t number;
	int err;
	uint8_t bytes[PAGE_BYTES];
};

void reader__free(struct reader *reader)
{
	for (size_t i = 0; i < READER_PAGES; i++)
		free(take(reader->pages[i], NULL));
}

static const struct reader_page *get_page(struct reader *reader, uint64_t number)
{
	struct reader_page **slot = &reader->pages[number % READER_PAGES], *page = *slot;

	if (page && page->number == number)
		return page;
	page = *slot = page ?: xrealloc(NULL, sizeof(*page));
	page->number = number;
	page->err = jit_read(reader->jit, number * PAGE_BYTES, page->bytes, PAGE_BYTES);
	if (page->err)
		memset(page->bytes, 0, PAGE_BYTES);
	return page;
}

void reader__copy(struct reader *reader, uint64_t address, void *buffer, size_t size)
{
	for (size_t done = 0, step; done < size; done += step, address += step) {
		const struct reader_page *page = get_page(reader, address / PAGE_BYTES);

		step = MIN(size - done, PAGE_BYTES - address % PAGE_BYTES);
		memcpy((char *)buffer + done, page->bytes + address % PAGE_BYTES, step);
		reader->err = reader->err ?: page->err;
	}
}

uint64_t reader__number(struct reader *reader, uint64_t address, size_t size)
{
	uint64_t number = 0;

	reader__copy(reader, address, &number, MIN(size, sizeof(number)));
	return number;
}

const char *reader__string(struct reader *reader, uint64_t address, char *buffer, size_t size)
{
	for (size_t i = 0; address && i < size; i++, address++) {
		const struct reader_page *page = get_page(reader, address / PAGE_BYTES);

		if (page->err) {
			reader->err = reader->err ?: page->err;
			break;
		}
		buffer[i] = (char)page->bytes[address % PAGE_BYTES];
		if (!buffer[i])
			return buffer;
	}
	buffer[0] = '\0';
	return buffer;
}
