// SPDX-License-Identifier: BSD-2-Clause
/* Reads the Code objects that a walk comes across. */
#include "runtimes/v8/v8.h"

#define MAX_CODE_OBJECT_BYTES 256

static bool has_code_type(struct v8 *v8, uint64_t map)
{
	uint16_t type;

	return v8_is_object(map) &&
	       !jit_read(v8->jit, map - 1 + V8_MAP_INSTANCE_TYPE, &type, sizeof(type)) &&
	       type == v8->layout.code_type;
}

/* In one read, so that the fields belong together. */
bool v8__read_code(struct v8 *v8, uint64_t object, uint64_t start, struct v8_code *code)
{
	const struct v8_layout *layout = &v8->layout;
	uint64_t stream = start - layout->stream_header + V8_OBJECT_TAG;
	size_t last = MAX(MAX(layout->code_size, layout->code_flags), layout->code_osr);
	size_t size = MAX(last, V8_CODE_START + 4) + 4;
	uint8_t bytes[MAX_CODE_OBJECT_BYTES];

	if (!v8_is_object(object) || size > sizeof(bytes) ||
	    jit_read(v8->jit, object - 1, bytes, size))
		return false;
	*code = (struct v8_code){ start, load_as(uint32_t, bytes + layout->code_size),
				  load_as(uint32_t, bytes + layout->code_flags) & ~V8_CODE_IS_OSR };
	if (layout->code_osr && load_as(int32_t, bytes + layout->code_osr) != -1)
		code->flags |= V8_CODE_IS_OSR;
	if (!code->size || code->size > JIT_MAX_CODE_BYTES)
		return false;
	if (layout->is_code_its_stream)
		return object == stream && has_code_type(v8, load_as(uint64_t, bytes));
	return load_as(uint64_t, bytes + V8_CODE_START) == start &&
	       load_as(uint64_t, bytes + V8_CODE_STREAM) == stream;
}

bool v8_found__is_current(struct v8 *v8, const struct v8_found *found)
{
	struct v8_code now;

	return v8__read_code(v8, found->object, found->code.start, &now) &&
	       now.size == found->code.size && !((now.flags ^ found->code.flags) & V8_KIND_MASK);
}
