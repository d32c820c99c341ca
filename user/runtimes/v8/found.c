// SPDX-License-Identifier: BSD-2-Clause
/* Reads the Code objects that a walk comes across. */
#include "runtimes/v8/v8.h"

#define MAX_CODE_OBJECT_BYTES 256

/* In one read, so that the fields belong together. */
bool v8__read_code(struct v8 *v8, uint64_t object, uint64_t start, struct v8_code *code)
{
	const struct v8_layout *layout = &v8->layout;
	size_t size = MAX(MAX(layout->code_size, layout->code_flags), V8_CODE_START + 4) + 4;
	uint8_t bytes[MAX_CODE_OBJECT_BYTES];

	if (!v8_is_object(object) || size > sizeof(bytes) ||
	    jit_read(v8->jit, object - 1, bytes, size))
		return false;
	code->start = load_as(uint64_t, bytes + V8_CODE_START);
	code->size = load_as(uint32_t, bytes + layout->code_size);
	code->flags = load_as(uint32_t, bytes + layout->code_flags);
	return code->start == start && code->size && code->size <= JIT_MAX_CODE_BYTES &&
	       load_as(uint64_t, bytes + V8_CODE_STREAM) == start - layout->stream_header + 1;
}

bool v8_found__is_current(struct v8 *v8, const struct v8_found *found)
{
	struct v8_code now;

	return v8__read_code(v8, found->object, found->code.start, &now) &&
	       now.size == found->code.size && !((now.flags ^ found->code.flags) & V8_KIND_MASK);
}
