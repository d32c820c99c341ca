// SPDX-License-Identifier: BSD-2-Clause
/*
 * An interpreted method extends its caller's frame, so the caller's SP is kept: in a register on
 * the way in and out, and otherwise right below FP. All other code has frames of the usual kinds.
 */
#include "formats/arm64.h"
#include "runtimes/hotspot/machine.h"

#define CALLER_SP_AT (-8)
#define ZERO_REGISTER 31
#define NO_REGISTER (-1)

/* clang-format off */
#define IN_FRAME CFI_AT(ARM64_FP, 8), CFI_AT(ARM64_FP, 0)
#define INTERPRETED ((struct cfi_row){ CFI_AT(ARM64_FP, CALLER_SP_AT), IN_FRAME })
#define LINKED(caller_sp) ((struct cfi_row){ CFI_IN(caller_sp), IN_FRAME })
#define FRAMELESS(caller_sp) ((struct cfi_row){ CFI_IN(caller_sp) })
/* clang-format on */

static bool decode_access(const uint8_t *code, size_t size, size_t at, struct arm64_access *access)
{
	return at + ARM64_INSTRUCTION_BYTES <= size &&
	       arm64__decode_access(load_as(uint32_t, code + at), access);
}

/*
 * An entry sets FP, and soon stores the caller's SP, beside a zero. Its register differs by the
 * version. Gives the end of that, or 0 for an entry that builds no frame.
 */
static size_t describe_entry(struct cfi_writer *writer, const uint8_t *code, size_t size)
{
	struct code_cursor cursor = { code, size };
	struct frame_effect effect = {};
	struct arm64_access store;

	while (!(effect.sets_fp && effect.fp_offset) && arm64__decode_effect(&cursor, &effect))
		;
	for (size_t at = cursor.address; at < size; at += ARM64_INSTRUCTION_BYTES) {
		if (!decode_access(code, size, at, &store) || store.base != ARM64_SP ||
		    store.nr_words != 2 || store.registers[0] != ZERO_REGISTER ||
		    store.offset + 8 != effect.fp_offset + CALLER_SP_AT)
			continue;
		cfi_writer__set_row(writer, 0, FRAMELESS(store.registers[1]));
		cfi_writer__set_row(writer, cursor.address, LINKED(store.registers[1]));
		return at + ARM64_INSTRUCTION_BYTES;
	}
	return 0;
}

/* An exit loads the caller's SP, pops FP and LR, sets SP, and leaves. */
static void describe_codelet(struct cfi_writer *writer, const uint8_t *code, size_t size,
			     size_t from)
{
	struct code_cursor cursor = { code + from, size - from, from };
	int caller_sp = NO_REGISTER;
	struct frame_effect effect;
	struct arm64_access load;

	cfi_writer__set_row(writer, from, INTERPRETED);
	for (size_t at = from; arm64__decode_effect(&cursor, &effect); at = cursor.address) {
		if (decode_access(code, size, at, &load) && load.is_load && load.nr_words == 1 &&
		    load.base == ARM64_FP && load.offset == CALLER_SP_AT)
			caller_sp = load.registers[0];
		else if (caller_sp != NO_REGISTER && effect.fp.kind == TRANSFER_LOAD)
			cfi_writer__set_row(writer, cursor.address,
					    FRAMELESS(take(caller_sp, NO_REGISTER)));
		else if (effect.flow.kind == FLOW_RETURN || effect.flow.kind == FLOW_JUMP)
			cfi_writer__set_row(writer, cursor.address, INTERPRETED);
	}
}

static void put_cfi(const struct frame_shape *shape, const uint8_t *code, size_t size, bytes_t *out)
{
	struct cfi_writer writer;
	size_t body = 0, before = out->count;

	if (shape->kind == SHAPE_INTERPRETED || shape->kind == SHAPE_INTERPRETER_ENTRY) {
		cfi_writer__init(&writer, out);
		if (shape->kind == SHAPE_INTERPRETED ||
		    (body = describe_entry(&writer, code, size))) {
			describe_codelet(&writer, code, size, body);
			return;
		}
		out->count = before;
	}
	arm64_code__put_cfi(&(struct arm64_code){ code, size, .frame_bytes = shape->frame_bytes,
						  .frameless_begin = shape->call_stubs_begin,
						  .frameless_end = shape->call_stubs_end },
			    out);
}

const struct hotspot_machine hotspot_machine_arm64 = {
	.put_cfi = put_cfi,
	.first_version = 11,
	.trapped_pc_at = 8, /* its stub has pushed FP and LR */
	.method_register = 12,
	.bytecode_register = 22,
	.pool_cache_slot = 7,
	.bytecode_slot = 9,
};
