// SPDX-License-Identifier: BSD-2-Clause
/*
 * One pass over the instructions, which follows what each does to SP, FP and LR. A forward branch
 * passes its frame on to its target.
 */
#include "formats/arm64.h"

#define MAX_PROLOGUE_INSTRUCTIONS 16
#define MAX_FRAME_BYTES (1 << 24)
#define RECORD_BYTES 16

/* The frame before an instruction. All count down from the CFA. */
struct frame {
	int32_t depth; /* of SP */
	int32_t fp_at, lr_at; /* 0 while the register has the caller's value */
	bool is_reached;
	bool has_lost_sp;
	bool has_fp; /* FP points to fp_at */
};

static const struct frame at_entry = { .is_reached = true };

static struct cfi_place place_at(int32_t at)
{
	return at ? (struct cfi_place)CFI_SAVED(at) : (struct cfi_place){};
}

/* Code that moves SP without a frame pops arguments, for a caller that goes by its FP. */
static struct cfi_row row_of(const struct frame *frame)
{
	struct cfi_row row = { CFI_IN(ARM64_SP), place_at(frame->lr_at), place_at(frame->fp_at) };

	if (frame->has_fp)
		row.cfa = (struct cfi_place)CFI_PLUS(ARM64_FP, frame->fp_at);
	else if (!frame->has_lost_sp)
		row.cfa.offset = MAX(frame->depth, 0);
	else if (frame->lr_at)
		row.cfa = (struct cfi_place)CFI_UNKNOWN;
	return row;
}

/* A register that is saved already is only spilled. */
static void transfer(int32_t *saved_at, struct transfer transfer, int32_t depth)
{
	int32_t at = depth - transfer.at;

	if (transfer.kind == TRANSFER_SAVE && !*saved_at && at > 0 && at % 8 == 0)
		*saved_at = at;
	else if (transfer.kind == TRANSFER_LOAD && *saved_at == at)
		*saved_at = 0;
}

static void apply(struct frame *frame, const struct frame_effect *effect)
{
	if (effect->sp != SP_KEPT) {
		frame->has_lost_sp = effect->sp == SP_LOST || !frame->fp_at;
		frame->depth = frame->fp_at;
	} else if (frame->has_lost_sp && !frame->lr_at && effect->fp.kind == TRANSFER_SAVE) {
		*frame = at_entry;
	}
	if (!frame->has_lost_sp) {
		transfer(&frame->fp_at, effect->fp, frame->depth);
		transfer(&frame->lr_at, effect->return_address, frame->depth);
		frame->depth -= effect->sp_change;
		frame->has_lost_sp = abs(frame->depth) > MAX_FRAME_BYTES;
		frame->has_fp |=
			effect->sets_fp && frame->depth - effect->fp_offset == frame->fp_at;
	}
	frame->has_fp &= frame->fp_at != 0;
}

static bool goes_on(enum flow_kind kind)
{
	return kind == FLOW_NEXT || kind == FLOW_BRANCH || kind == FLOW_CALL;
}

/* An entry can lie in mid-code, as one for on-stack replacement does. */
static bool is_entry(struct code_cursor cursor)
{
	struct frame_effect effect;

	for (int i = 0; i < MAX_PROLOGUE_INSTRUCTIONS && arm64__decode_effect(&cursor, &effect) &&
			effect.flow.kind <= FLOW_BRANCH;
	     i++) {
		if (effect.fp.kind == TRANSFER_SAVE && effect.return_address.kind == TRANSFER_SAVE)
			return true;
	}
	return false;
}

static struct frame body_of(const struct arm64_code *code)
{
	if (!code->keeps_fp && !code->frame_bytes)
		return at_entry;
	return (struct frame){
		.depth = (int32_t)code->frame_bytes,
		.fp_at = RECORD_BYTES,
		.lr_at = RECORD_BYTES - 8,
		.is_reached = true,
		.has_lost_sp = code->keeps_fp,
		.has_fp = code->keeps_fp,
	};
}

void arm64_code__put_cfi(const struct arm64_code *code, bytes_t *out)
{
	size_t count = code->size / ARM64_INSTRUCTION_BYTES;
	__cleanup_free struct frame *by_branch = xcalloc(count + 1, sizeof(*by_branch));
	struct code_cursor cursor = { code->bytes, code->size };
	struct frame frame = at_entry, body = body_of(code);
	struct frame_effect effect;
	struct cfi_writer writer;

	cfi_writer__init(&writer, out);
	for (size_t i = 0; i < count; i++) {
		uint64_t at = cursor.address;

		if (at >= code->frameless_begin && at < code->frameless_end)
			frame = at_entry;
		else if (by_branch[i].is_reached)
			frame = by_branch[i];
		else if (!frame.is_reached)
			frame = is_entry(cursor) ? at_entry : body;
		cfi_writer__set_row(&writer, at, row_of(&frame));
		arm64__decode_effect(&cursor, &effect);
		apply(&frame, &effect);
		if (effect.sets_fp && frame.has_fp && !code->frame_bytes) {
			body = frame;
			body.has_lost_sp = true;
		}
		if (effect.flow.kind != FLOW_CALL && effect.flow.target > at &&
		    effect.flow.target < code->size)
			by_branch[effect.flow.target / ARM64_INSTRUCTION_BYTES] = frame;
		frame.is_reached = goes_on(effect.flow.kind);
	}
}
