// SPDX-License-Identifier: BSD-2-Clause
/*
 * The JVM gives a frame's size, but not where it is built and taken down. Its assembler has only
 * a few ways to do either, so those places are found by their bytes.
 */
#include "runtimes/hotspot/machine.h"

#include "formats/x86_64.h"

#define MAX_STEPS 6
#define MAX_RETURN_INSTRUCTIONS 8
#define BANG_BYTES 7

/* clang-format off */
#define IN(reg) CFI_IN(X86_##reg)
#define PLUS(reg, offset) CFI_PLUS(X86_##reg, offset)
#define AT(reg, offset) CFI_AT(X86_##reg, offset)

/* An interpreted method extends its caller's frame, so the caller's rsp is kept: first in r13. */
#define ENTERING { IN(R13), AT(RSP, 0) }
#define INTERPRETED { AT(RBP, -8), AT(RBP, 8), AT(RBP, 0) }

/* A fixed run of instructions, and the rules that hold from so many bytes into it. */
struct idiom {
	const char *bytes;
	size_t size;
	struct {
		uint32_t offset;
		struct cfi_row rule;
	} steps[MAX_STEPS];
};

#define BYTES(text) text, sizeof(text) - 1

static const struct idiom interpreter_idioms[] = {
	/* pop rax; lea r14, [rsp + rcx * 8 - 8]; then the locals are pushed */
	{ BYTES("\x58\x4c\x8d\x74\xcc\xf8"), { { 1, { IN(R13), IN(RAX) } } } },
	/* push rax; push rbp; mov rbp, rsp; push r13 */
	{ BYTES("\x50\x55\x48\x8b\xec\x41\x55"),
	  { { 1, ENTERING }, { 2, { IN(R13), AT(RSP, 8), AT(RSP, 0) } }, { 7, INTERPRETED } } },
	/* leave, then pop r13 or, in 25, first a mov byte [r15 + N], 0 */
	{ BYTES("\xc9\x41\x5d"), { { 1, { IN(RBX), AT(RSP, 0) } } } },
	{ BYTES("\xc9\x41\xc6\x87"), { { 1, { IN(RBX), AT(RSP, 0) } } } },
	/* pop r13; mov rsp, rbx */
	{ BYTES("\x41\x5d\x48\x8b\xe3"), { { 2, { IN(RBX), IN(R13) } } } },
	/* jmp r13, which ends that */
	{ BYTES("\x41\xff\xe5"), { { 3, INTERPRETED } } },
	/* After a native method: leave; pop rdi; mov rsp, r11; jmp rdi */
	{ BYTES("\xc9\x5f\x49\x8b\xe3\xff\xe7"),
	  { { 1, { IN(R11), AT(RSP, 0) } }, { 2, { IN(R11), IN(RDI) } }, { 7, INTERPRETED } } },
	{},
};

static const struct idiom adapter_idioms[] = {
	/* To compiled code: and rsp, -16; push rax */
	{ BYTES("\x48\x83\xe4\xf0\x50"), { { 4, { PLUS(RSP, 8), IN(RAX) } }, { 5, FRAMELESS } } },
	/* Around the call that patches the caller: mov r13, rsp; mov rax, [rsp] ... mov rsp, r13 */
	{ BYTES("\x4c\x8b\xec\x48\x8b\x04\x24"), { { 3, { PLUS(R13, 8) } } } },
	{ BYTES("\x4c\x8b\xec\x48\x83\xe4\xf0"), { { 3, { PLUS(R13, 8) } } } },
	{ BYTES("\x49\x8b\xe5"), { { 3, FRAMELESS } } },
	/* To the interpreter, up to 17: pop rax; mov r13, rsp; sub rsp, N; mov [rsp], rax */
	{ BYTES("\x58\x4c\x8b\xec\x48\x83\xec"),
	  { { 1, { IN(RSP), IN(RAX) } }, { 4, { IN(R13), IN(RAX) } }, { 12, ENTERING } } },
	/* In 21 and 25: lea r13, [rsp + 8]; pop rax; sub rsp, N; push rax */
	{ BYTES("\x4c\x8d\x6c\x24\x08\x58\x48\x83\xec"),
	  { { 6, { IN(R13), IN(RAX) } }, { 11, ENTERING } } },
	{},
};

static const struct idiom stub_idioms[] = {
	/* C1's slow_subtype_check: push rdi, rsi, rcx, rax ... pop them; ret */
	{ BYTES("\x57\x56\x51\x50"),
	  { { 1, { PLUS(RSP, 16) } }, { 2, { PLUS(RSP, 24) } }, { 3, { PLUS(RSP, 32) } },
	    { 4, { PLUS(RSP, 40) } } } },
	{ BYTES("\x58\x59\x5e\x5f\xc3"),
	  { { 1, { PLUS(RSP, 32) } }, { 2, { PLUS(RSP, 24) } }, { 3, { PLUS(RSP, 16) } },
	    { 4, FRAMELESS }, { 5, { PLUS(RSP, 40) } } } },
	{},
};

/* What may come between an epilogue and its ret: a poll, or a check for a pending exception. */
static const struct {
	const char *bytes;
	size_t size, length;
} return_checks[] = {
	{ BYTES("\x85\x05"), 6 },	/* in 8: test [rip + N], eax */
	{ BYTES("\x49\xba"), 10 },	/* or else, and in 11: mov r10, ...; test [r10], eax */
	{ BYTES("\x4d\x8b\x97"), 7 },
	{ BYTES("\x41\x85\x02"), 3 },
	{ BYTES("\x49\x3b\x67"), 4 },	/* cmp rsp, [r15 + N] */
	{ BYTES("\x49\x3b\xa7"), 7 },
	{ BYTES("\x41\xf6\x47"), 5 },	/* test byte [r15 + N], 1 */
	{ BYTES("\x49\x83\x7f"), 5 },	/* cmp qword [r15 + N], 0 */
	{ BYTES("\x49\x81\x7f"), 8 },
	{ BYTES("\x0f\x87"), 6 },	/* ja */
	{ BYTES("\x0f\x85"), 6 },	/* jne */
	{ BYTES("\x75"), 2 },
};
/* clang-format on */

struct scan {
	const uint8_t *code;
	size_t size;
	uint32_t frame_bytes;
	struct cfi_writer writer;
	struct cfi_row body; /* between the latest prologue and its epilogues */
	bool has_prologue;
};

static void set_rule(struct scan *scan, size_t offset, struct cfi_row rule)
{
	if (offset >= scan->writer.offset && offset < scan->size)
		cfi_writer__set_row(&scan->writer, offset, rule);
}

static struct cfi_row fixed_frame(uint32_t bytes)
{
	return (struct cfi_row)FIXED_FRAME((int32_t)bytes);
}

static bool is_at(const struct scan *scan, size_t at, const char *bytes, size_t size)
{
	return at + size <= scan->size && scan->code[at] == (uint8_t)*bytes &&
	       !memcmp(scan->code + at, bytes, size);
}

static void match_idioms(struct scan *scan, size_t at, const struct idiom *idiom)
{
	while (idiom->bytes && !is_at(scan, at, idiom->bytes, idiom->size))
		idiom++;
	for (size_t i = 0; i < MAX_STEPS && idiom->steps[i].offset; i++)
		set_rule(scan, at + idiom->steps[i].offset, idiom->steps[i].rule);
}

enum rsp_change {
	ADD_RSP = 0xc4,
	SUB_RSP = 0xec
};

/* The end of that instruction with exactly this operand, or 0. */
static size_t after_rsp_change(const struct scan *scan, size_t at, enum rsp_change change,
			       uint32_t operand)
{
	if (at + 4 > scan->size || scan->code[at] != 0x48 || scan->code[at + 2] != change)
		return 0;
	if (scan->code[at + 1] == 0x83 && operand <= INT8_MAX && scan->code[at + 3] == operand)
		return at + 4;
	if (scan->code[at + 1] == 0x81 && at + 7 <= scan->size &&
	    load_as(uint32_t, scan->code + at + 3) == operand)
		return at + 7;
	return 0;
}

/* The end of a mov [rsp + N], rbp, or 0. */
static size_t after_rbp_store(const struct scan *scan, size_t at)
{
	if (is_at(scan, at, BYTES("\x48\x89\x2c\x24")))
		return at + 4;
	if (is_at(scan, at, BYTES("\x48\x89\x6c\x24")))
		return at + 5;
	return is_at(scan, at, BYTES("\x48\x89\xac\x24")) ? at + 8 : 0;
}

/* A prologue can lie in mid-code, as C1's for on-stack replacement does. It may bang the stack. */
static void begin_prologue(struct scan *scan, size_t at, struct cfi_row body)
{
	while (at >= scan->writer.offset + BANG_BYTES &&
	       is_at(scan, at - BANG_BYTES, BYTES("\x89\x84\x24")))
		at -= BANG_BYTES;
	set_rule(scan, at, (struct cfi_row)FRAMELESS);
	scan->body = body;
	scan->has_prologue = true;
}

static void match_prologue(struct scan *scan, size_t at)
{
	uint32_t frame = scan->frame_bytes;
	size_t end, stored;

	if (is_at(scan, at, BYTES("\x55\x48\x8b\xec"))) {
		/* push rbp; mov rbp, rsp: stubs, native wrappers, -XX:+PreserveFramePointer */
		begin_prologue(scan, at, (struct cfi_row)FRAME_POINTER);
		set_rule(scan, at + 1, fixed_frame(16));
		set_rule(scan, at + 4, scan->body);
	} else if (frame && scan->code[at] == 0x55 &&
		   (end = after_rsp_change(scan, at + 1, SUB_RSP, frame - 16))) {
		/* push rbp; sub rsp, N */
		begin_prologue(scan, at, fixed_frame(frame));
		set_rule(scan, at + 1, fixed_frame(16));
		set_rule(scan, end, scan->body);
	} else if (frame && (end = after_rsp_change(scan, at, SUB_RSP, frame - 8)) &&
		   (stored = after_rbp_store(scan, end))) {
		/* C2 without a bang: sub rsp, N + 8; mov [rsp + N], rbp */
		begin_prologue(scan, at, fixed_frame(frame));
		set_rule(scan, end, (struct cfi_row){ PLUS(RSP, (int32_t)frame) });
		set_rule(scan, stored, scan->body);
	}
}

static size_t skip_return_checks(const struct scan *scan, size_t at)
{
	for (int n = 0; n < MAX_RETURN_INSTRUCTIONS; n++) {
		for (size_t i = 0; i < ARRAY_SIZE(return_checks); i++) {
			if (is_at(scan, at, return_checks[i].bytes, return_checks[i].size))
				at += return_checks[i].length;
		}
		/* A native wrapper of 25 has its poll's slow path in line, and jumps over it: je */
		if (is_at(scan, at, BYTES("\x74")) && at + 1 < scan->size)
			at += 2 + (scan->code[at + 1] & INT8_MAX);
	}
	return at;
}

static void match_epilogue(struct scan *scan, size_t at)
{
	size_t end =
		scan->frame_bytes ? after_rsp_change(scan, at, ADD_RSP, scan->frame_bytes - 16) : 0;

	if (end && is_at(scan, end, BYTES("\x5d"))) {
		/* add rsp, N; pop rbp; then a ret, or a jmp to rethrow */
		set_rule(scan, end, fixed_frame(16));
		set_rule(scan, end + 1, (struct cfi_row)FRAMELESS);
		set_rule(scan, skip_return_checks(scan, end + 1) + 1, scan->body);
	} else if (scan->code[at] == 0xc9 && scan->writer.cfa.reg == X86_RBP) {
		/* leave, if a ret follows: the byte is common in other instructions */
		end = skip_return_checks(scan, at + 1);
		if (!is_at(scan, end, BYTES("\xc3")))
			return;
		set_rule(scan, at + 1, (struct cfi_row)FRAMELESS);
		set_rule(scan, end + 1, scan->body);
	}
}

/* push rbp, leave, or arithmetic with a constant. This spares most bytes the closer look. */
static bool may_change_frame(const struct scan *scan, size_t at)
{
	return scan->code[at] == 0x55 || scan->code[at] == 0xc9 ||
	       (at + 1 < scan->size && (scan->code[at + 1] | 2) == 0x83);
}

static void match_frame(struct scan *scan, size_t at, const struct frame_shape *shape)
{
	/* The JVM writes a jump over the prologue of a method that must not be entered again. */
	if (at == shape->complete_offset && shape->frame_bytes && !scan->has_prologue)
		set_rule(scan, at, scan->body);
	if (shape->call_stubs_begin < shape->call_stubs_end) {
		if (at == shape->call_stubs_begin)
			set_rule(scan, at, (struct cfi_row)FRAMELESS);
		if (at == shape->call_stubs_end)
			set_rule(scan, at, scan->body);
	}
	if (may_change_frame(scan, at)) {
		match_prologue(scan, at);
		match_epilogue(scan, at);
	}
}

static void put_cfi(const struct frame_shape *shape, const uint8_t *code, size_t size, bytes_t *out)
{
	struct scan scan = {
		.code = code,
		.size = size,
		.frame_bytes = shape->frame_bytes,
		.body = FRAMELESS,
	};

	if (shape->frame_bytes)
		scan.body = fixed_frame(shape->frame_bytes);
	cfi_writer__init(&scan.writer, out);
	if (shape->kind == SHAPE_INTERPRETED)
		set_rule(&scan, 0, (struct cfi_row)INTERPRETED);
	else if (shape->kind == SHAPE_INTERPRETER_ENTRY)
		set_rule(&scan, 0, (struct cfi_row)ENTERING);
	for (size_t at = 0; at < size; at++) {
		if (shape->kind == SHAPE_COMPILED || shape->kind == SHAPE_STUB ||
		    shape->kind == SHAPE_RETURN_BARRIER)
			match_frame(&scan, at, shape);
		else if (shape->kind == SHAPE_ADAPTER)
			match_idioms(&scan, at, adapter_idioms);
		else
			match_idioms(&scan, at, interpreter_idioms);
		if (shape->kind == SHAPE_STUB && !scan.has_prologue)
			match_idioms(&scan, at, stub_idioms);
	}
}

const struct hotspot_machine hotspot_machine_x86_64 = {
	.put_cfi = put_cfi,
	.trapped_pc_at = 16, /* past its own return address and a word of its stub's */
	.method_register = X86_RBX,
	.bytecode_register = X86_R13,
	.pool_cache_slot = 6,
	.bytecode_slot = 8,
};
