// SPDX-License-Identifier: BSD-2-Clause
/*
 * V8 records nowhere where a frame is built or torn down, but its assembler always does both with
 * the same bytes, so those are searched for.
 */
#include "runtimes/v8/machine.h"

#include "formats/x86_64.h"

#define MAX_FRAMES 4096
#define JUMP_BYTES 5
#define INT3 0xcc
#define JMP 0xe9
#define BRANCH_BYTES 6

struct writer {
	struct cfi_writer cfi;
	const uint8_t *code;
	size_t size;
};

/* A byte of a pattern that matches any. */
#define ANY 0x100
#define ANY_32 ANY, ANY, ANY, ANY
#define MATCH(writer, at, ...)                               \
	match(writer, at, (const uint16_t[]){ __VA_ARGS__ }, \
	      sizeof((const uint16_t[]){ __VA_ARGS__ }) / sizeof(uint16_t))

/* The pattern's length if the code at that offset has it, or else 0. */
static size_t match(const struct writer *writer, size_t at, const uint16_t *pattern, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (at + i >= writer->size ||
		    (pattern[i] != ANY && pattern[i] != writer->code[at + i]))
			return 0;
	}
	return length;
}

#define set_state(writer, offset, row) \
	cfi_writer__set_row(&(writer)->cfi, offset, (struct cfi_row)row)

/* Where the builtins are too far away, they are called through the root register. */
static size_t match_builtin_call(const struct writer *writer, size_t at)
{
	return MATCH(writer, at, 0xe8, ANY_32) ?: MATCH(writer, at, 0x41, 0xff, 0x95, ANY_32);
}

/* Sparkplug, and Liftoff since V8 13, have a builtin make the frame. Gives the end of its call. */
static size_t out_of_line_prologue(const struct writer *writer)
{
	/* Each loads a register or two first: the frame size and the bytecode, or an index. */
	size_t at = MATCH(writer, 0, 0xbb, ANY_32) ?: MATCH(writer, 0, 0x33, 0xdb), call;

	if (at)
		at += MATCH(writer, at, 0x49, 0xbc, ANY_32, ANY_32);
	else
		at = MATCH(writer, 0, 0x41, 0xbc, ANY_32) ?: MATCH(writer, 0, 0x45, 0x31, 0xe4);
	call = match_builtin_call(writer, at);
	return at && call ? at + call : 0;
}

/* Maglev's code for on-stack replacement takes over a frame, and has no entry at its start. */
static bool starts_with_trap(const struct writer *writer)
{
	/* V8 12 first loads a reason, and calls the builtin that aborts. */
	size_t at = MATCH(writer, 0, 0x48, 0xba, ANY_32, ANY_32);

	if (at)
		at += match_builtin_call(writer, at);
	return MATCH(writer, at, INT3);
}

static void describe_entry(struct writer *writer)
{
	size_t end = out_of_line_prologue(writer);

	/* An unwinder looks up the byte before a return address, and the frame exists by then. */
	if (end)
		set_state(writer, end - 1, FRAME_POINTER);
	else if (starts_with_trap(writer))
		set_state(writer, 0, FRAME_POINTER);
	/* A RegExp jumps over its body to the prologue. */
	else if (MATCH(writer, 0, JMP, ANY_32))
		set_state(writer, JUMP_BYTES, FRAME_POINTER);
}

/*
 * JavaScript pops its own arguments. If it was given more than it declares, it does so with
 *	pop r9 or r10; lea rsp, [rsp + count * 8]; push that register; ret
 */
static size_t describe_extra_arguments(struct writer *writer, size_t at)
{
	if (!MATCH(writer, at, 0x41, ANY, ANY, 0x8d, 0x24, ANY, 0x41, ANY, 0xc3))
		return at;
	cfi_writer__set_row(
		&writer->cfi, at + 2,
		(struct cfi_row){ CFI_IN(X86_RSP), CFI_IN(X86_R8 + (writer->code[at + 1] & 7)) });
	set_state(writer, at + 8, FRAMELESS);
	return at + 9;
}

/* `at` is just past the pop of rbp. What follows the return is slow paths, inside the frame. */
static size_t describe_exit(struct writer *writer, size_t at)
{
	set_state(writer, at, FRAMELESS);
	/* Compares the number of arguments, and jumps if it is greater. */
	at += MATCH(writer, at, ANY, 0x83, ANY, ANY) ?: MATCH(writer, at, ANY, 0x81, ANY, ANY_32);
	at += MATCH(writer, at, 0x7f, ANY) ?: MATCH(writer, at, 0x0f, 0x8f, ANY_32);
	at += MATCH(writer, at, 0xc3) ?: MATCH(writer, at, 0xc2, ANY, ANY);
	at = describe_extra_arguments(writer, at);
	set_state(writer, at, FRAME_POINTER);
	return at;
}

static void describe_frames(bytes_t *cfi, const uint8_t *code, size_t size)
{
	struct writer writer = { .code = code, .size = size };
	size_t at, frames = 0;

	cfi_writer__init(&writer.cfi, cfi);
	describe_entry(&writer);
	for (at = writer.cfi.offset; at < size && frames < MAX_FRAMES;) {
		if (code[at] == 0x55 && (MATCH(&writer, at, 0x55, 0x48, 0x89, 0xe5) ||
					 MATCH(&writer, at, 0x55, 0x48, 0x8b, 0xec))) {
			/* push rbp; mov rbp, rsp, which has another encoding in V8 14.9 */
			set_state(&writer, at, FRAMELESS);
			set_state(&writer, at + 1, RBP_PUSHED);
			set_state(&writer, at += 4, FRAME_POINTER);
			frames++;
		} else if (code[at] == 0x48 && MATCH(&writer, at, 0x48, 0x8b, 0xe5, 0x5d)) {
			/* mov rsp, rbp; pop rbp */
			at = describe_exit(&writer, at + 4);
			frames++;
		} else {
			at++;
		}
	}
}

/* Other instructions may hold the same bytes, so the target must be known to be one. */
static bool find_branch(const uint8_t *code, size_t size, size_t *at, uint64_t *target)
{
	for (; *at + BRANCH_BYTES <= size; ++*at) {
		if (code[*at] == 0x0f && code[*at + 1] >> 4 == 8) {
			*target = *at + BRANCH_BYTES + load_as(int32_t, code + *at + 2);
			return true;
		}
	}
	return false;
}

const struct v8_machine v8_machine_x86_64 = {
	.describe_frames = describe_frames,
	.find_branch = find_branch,
	.code_alignment = 64,
	.bytecode_register = X86_R12,
	.offset_register = X86_R9,
};
