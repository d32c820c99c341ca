// SPDX-License-Identifier: BSD-2-Clause
/*
 * All of YJIT's code runs in one frame. An entry pushes some registers, and an exit pops them and
 * returns. With --yjit-perf, rbp is among them.
 */
#include "formats/x86_64.h"
#include "runtimes/ruby/ruby.h"

#define REX_B 0x41
#define PUSH 0x50
#define POP 0x58
#define RET 0xc3
#define RBP 5
#define MIN_SAVED 3
#define SET_RBP "\x48\x89\xe5"
#define TRAMPOLINE_START "\x4c\x89\xe2" /* mov rdx, r12 */
#define TRAMPOLINE_RETURN "\x48\x89\xc1" /* mov rcx, rax */
#define TRAMPOLINE_END "\xff\xe1" /* jmp rcx */
#define MAX_TRAMPOLINE_BYTES 48

/* The size of the push or pop of that register at the code's start, or 0. */
static size_t match(const uint8_t *code, size_t size, uint8_t opcode, uint8_t reg)
{
	size_t prefix = reg >= 8;

	return size > prefix && (!prefix || code[0] == REX_B) && code[prefix] == opcode + reg % 8
		       ? prefix + 1
		       : 0;
}

/* The registers are in the order in which they are popped. */
bool yjit_frame__read(struct yjit_frame *frame, const uint8_t code[YJIT_EXIT_BYTES])
{
	size_t at = 0;

	for (frame->count = 0; frame->count < ARRAY_SIZE(frame->registers) - 1; at++) {
		bool is_high = code[at] == REX_B;

		at += is_high;
		if ((code[at] & ~7) != POP)
			break;
		frame->registers[frame->count++] = 8 * is_high + code[at] % 8;
	}
	return code[at] == RET && frame->count >= MIN_SAVED;
}

static struct cfi_row row_with(const struct yjit_frame *frame, size_t nr_saved)
{
	struct cfi_row row = { CFI_PLUS(X86_RSP, 8 + 8 * nr_saved) };

	if (nr_saved && frame->registers[frame->count - 1] == RBP)
		row.fp = (struct cfi_place)CFI_SAVED(16);
	return row;
}

/* The size of a whole entry or exit at `at`, or 0. With a writer, it gets its rows. */
static size_t follow(const struct yjit_frame *frame, const uint8_t *code, size_t size, size_t at,
		     bool is_entry, struct cfi_writer *writer)
{
	size_t start = at;

	if (writer && is_entry)
		cfi_writer__set_row(writer, at, row_with(frame, 0));
	for (size_t i = 0; i < frame->count; i++) {
		size_t step = match(code + at, size - at, is_entry ? PUSH : POP,
				    frame->registers[is_entry ? frame->count - 1 - i : i]);

		if (!step)
			return 0;
		at += step;
		if (writer)
			cfi_writer__set_row(
				writer, at,
				row_with(frame, is_entry ? i + 1 : frame->count - 1 - i));
		if (is_entry && size - at >= 3 && !memcmp(code + at, SET_RBP, 3))
			at += 3;
	}
	return at - start;
}

/*
 * A branch whose target is yet to be compiled pushes some more registers, and jumps to a trampoline
 * that calls the compiler and pops them. Gives its size, after writing its rows, or 0.
 */
static size_t follow_trampoline(const struct yjit_frame *frame, const uint8_t *code, size_t size,
				size_t at, struct cfi_writer *writer)
{
	const uint8_t *start = code + at, *limit = code + MIN(size, at + MAX_TRAMPOLINE_BYTES);
	const uint8_t *pops, *end;
	size_t pushed = 0;

	if (limit - start < 3 || memcmp(start, TRAMPOLINE_START, 3) != 0)
		return 0;
	pops = memmem(start, limit - start, TRAMPOLINE_RETURN, 3);
	if (!pops)
		return 0;
	for (end = pops += 3; end < limit && (*end == REX_B || (*end & ~7) == POP); end++)
		pushed += *end != REX_B;
	if (!pushed || limit - end < 2 || memcmp(end, TRAMPOLINE_END, 2) != 0)
		return 0;
	cfi_writer__set_row(writer, at, row_with(frame, frame->count + pushed));
	for (; pops < end; pops++) {
		if (*pops != REX_B)
			cfi_writer__set_row(writer, pops + 1 - code,
					    row_with(frame, frame->count + --pushed));
	}
	return end - start;
}

size_t yjit_frame__find_entry(const struct yjit_frame *frame, const uint8_t *code, size_t size)
{
	size_t at = 0;

	while (at < size && !follow(frame, code, size, at, true, NULL))
		at++;
	return at;
}

void yjit_frame__put_cfi(const struct yjit_frame *frame, const uint8_t *code, size_t size,
			 bytes_t *cfi)
{
	struct cfi_writer writer;

	cfi_writer__init(&writer, cfi);
	cfi_writer__set_row(&writer, 0, row_with(frame, frame->count));
	for (size_t at = 0; code && at < size; at++) {
		if (follow(frame, code, size, at, true, NULL)) {
			at += follow(frame, code, size, at, true, &writer) - 1;
		} else if (follow(frame, code, size, at, false, NULL)) {
			/* An exit may load its result before it returns. */
			at += follow(frame, code, size, at, false, &writer);
			while (at < size && code[at] != RET)
				at++;
			if (at + 1 < size)
				cfi_writer__set_row(&writer, at + 1, row_with(frame, frame->count));
		} else {
			at += follow_trampoline(frame, code, size, at, &writer);
		}
	}
}
