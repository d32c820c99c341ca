// SPDX-License-Identifier: BSD-2-Clause
/* A loop begins with sub rsp, N; mov [rsp + M], rbp. It and its bridges end with add rsp, N; ret.
 */
#include "formats/x86_64.h"
#include "runtimes/pypy/pypy.h"

#define SUB_BYTES 7
#define SAVE_BYTES 5
#define MAX_LOCALS_BYTES 4096
#define ALIGN_BYTES 4 /* of sub rsp, 8 and of add rsp, 8 */
#define MAX_CALL_BYTES 128

static bool is_prologue(const uint8_t *code, size_t size)
{
	return size >= SUB_BYTES + SAVE_BYTES && !memcmp(code, "\x48\x81\xec", 3) &&
	       load_as(uint32_t, code + 3) < MAX_LOCALS_BYTES &&
	       !memcmp(code + SUB_BYTES, "\x48\x89\x6c\x24", 4);
}

static bool is_epilogue(const struct pypy_frame *frame, const uint8_t *code, size_t size)
{
	return size > SUB_BYTES && !memcmp(code, "\x48\x81\xc4", 3) &&
	       load_as(uint32_t, code + 3) == frame->locals_bytes && code[SUB_BYTES] == 0xc3;
}

static struct cfi_row body_of(const struct pypy_frame *frame, bool has_saved_fp)
{
	int32_t bytes = (int32_t)frame->locals_bytes + 8;
	struct cfi_row row = { CFI_PLUS(X86_RSP, bytes) };

	if (has_saved_fp)
		row.fp = (struct cfi_place)CFI_SAVED(bytes - frame->saved_fp_at);
	return row;
}

void pypy_frame__put_cfi(struct pypy_frame *frame, const uint8_t *code, size_t size, bytes_t *cfi)
{
	struct cfi_writer writer;
	size_t at = 0;

	while (at < size && !is_prologue(code + at, size - at))
		at++;
	if (at < size)
		*frame = (struct pypy_frame){ load_as(uint32_t, code + at + 3),
					      code[at + SUB_BYTES + SAVE_BYTES - 1] };
	if (frame->locals_bytes <= frame->saved_fp_at)
		return;
	cfi_writer__init(&writer, cfi);
	if (at < size)
		cfi_writer__set_row(&writer, at + SUB_BYTES, body_of(frame, false));
	at = at < size ? at + SUB_BYTES + SAVE_BYTES : 0;
	for (cfi_writer__set_row(&writer, at, body_of(frame, true)); at < size; at++) {
		if (!is_epilogue(frame, code + at, size - at))
			continue;
		cfi_writer__set_row(&writer, at + SUB_BYTES, (struct cfi_row)FRAMELESS);
		if (at + SUB_BYTES + 1 < size)
			cfi_writer__set_row(&writer, at + SUB_BYTES + 1, body_of(frame, true));
	}
}

size_t pypy_frame__find_call(const uint8_t *code, size_t size, size_t *length)
{
	const uint8_t *start = memmem(code, size, "\x48\x83\xec\x08", ALIGN_BYTES), *end;

	if (!start)
		return size;
	start += ALIGN_BYTES;
	end = memmem(start, MIN((size_t)(code + size - start), MAX_CALL_BYTES), "\x48\x83\xc4\x08",
		     ALIGN_BYTES);
	*length = end ? end - start : 0;
	return start - code;
}

void pypy_frame__put_call_cfi(bytes_t *cfi)
{
	struct cfi_writer writer;

	cfi_writer__init(&writer, cfi);
	cfi_writer__set_row(&writer, 0, (struct cfi_row){ CFI_PLUS(X86_RSP, 16) });
}
