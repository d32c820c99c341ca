// SPDX-License-Identifier: BSD-2-Clause
/* .NET metadata, bare and in both layouts of a PE image: no read leaves the bytes given. */
#include <assert.h>

#include "formats/ecma335.h"

#define MAX_ROWS 24

static int read_bytes(void *context, uint64_t address, void *buffer, size_t size)
{
	const struct ecma335_span *input = context;

	assert(address - input->address <= input->size);
	assert(size <= input->size - (address - input->address));
	memcpy(buffer, (const void *)(uintptr_t)address, size);
	return 0;
}

static void spell_all(const struct ecma335 *metadata)
{
	for (uint32_t row = 0; row < MAX_ROWS; row++) {
		struct ecma335_text text = {};

		ecma335__add_type(metadata, row, &text);
		for (uint32_t type = 0; type < MAX_ROWS; type++)
			ecma335__add_method(metadata, type, row, &text);
		ecma335__add_parameters(metadata, row, &text);
		assert(text.length < sizeof(text.data));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ecma335_span input = { (uintptr_t)data, size };
	struct ecma335 metadata = { read_bytes, &input };

	if (!ecma335__open(&metadata, input))
		spell_all(&metadata);
	for (int mapped = 0; mapped < 2; mapped++) {
		if (!ecma335__open_image(&metadata, input, mapped))
			spell_all(&metadata);
	}
	return 0;
}
