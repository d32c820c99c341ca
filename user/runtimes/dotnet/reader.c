// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/dotnet/reader.h"

struct clr_page {
	uint64_t address;
	int err;
	uint8_t bytes[PAGE_BYTES];
};

void clr_reader__free(struct clr_reader *reader)
{
	for (size_t i = 0; i < CLR_CACHED_PAGES; i++)
		free(take(reader->pages[i], NULL));
}

static const struct clr_page *get_page(struct clr_reader *reader, uint64_t address)
{
	struct clr_page **slot = &reader->pages[address / PAGE_BYTES % CLR_CACHED_PAGES];

	if (*slot && (*slot)->address == address)
		return *slot;
	*slot = *slot ?: xrealloc(NULL, sizeof(**slot));
	(*slot)->address = address;
	(*slot)->err = jit_read(reader->jit, address, (*slot)->bytes, PAGE_BYTES);
	return *slot;
}

int clr_reader__read(void *reader, uint64_t address, void *buffer, size_t size)
{
	for (size_t done = 0, length; done < size; done += length) {
		uint64_t within = (address + done) % PAGE_BYTES;
		const struct clr_page *page = get_page(reader, address + done - within);

		if (page->err)
			return page->err;
		length = MIN(size - done, PAGE_BYTES - within);
		memcpy((char *)buffer + done, page->bytes + within, length);
	}
	return 0;
}

uint64_t clr_reader__number(struct clr_reader *reader, uint64_t address, size_t size)
{
	uint64_t value = 0;
	int err = clr_reader__read(reader, address, &value, size);

	reader->err = reader->err ?: err;
	return err ? 0 : value;
}
