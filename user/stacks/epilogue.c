// SPDX-License-Identifier: BSD-2-Clause
#include "stacks/epilogue.h"

#include "formats/cfi_writer.h"

#define MAX_INSTRUCTIONS 2048
#define MAX_INSTRUCTION_BYTES 16
#define MAX_EPILOGUE_BYTES 96
#define MAX_FRAME_BYTES (1 << 24)
#define STACK_ALIGNMENT 16

/* What has happened to FP or to the return address on a way. */
struct saved {
	enum {
		UNTOUCHED,
		SAVED_ON_WAY, /* so the register had it at the start */
		RESTORED_ON_WAY,
		LOADED, /* from `at` */
	} state;
	int32_t at;
	bool is_passed_on; /* it was loaded, and a function that is jumped to has saved it again */
};

/* Offsets count from SP as it was at the start, or from FP. */
struct way {
	uint64_t address;
	int32_t sp, own_fp;
	bool is_from_fp, has_own_fp, has_lost_sp;
	bool has_lost_link; /* to a call */
	uint32_t calls;
	struct saved fp, return_address;
};

struct search {
	struct jit_binary *binary;
	bool follows_call;
	bool has_lost_track; /* on a way that may be the true one */
	VEC(struct way) waiting;
	VEC(uint64_t) seen;
};

static void transfer(struct saved *saved, struct transfer transfer, int32_t sp)
{
	saved->is_passed_on |= transfer.kind == TRANSFER_SAVE && saved->state == LOADED;
	if (saved->is_passed_on)
		return;
	if (transfer.kind == TRANSFER_SAVE && saved->state != SAVED_ON_WAY)
		*saved = (struct saved){ SAVED_ON_WAY, sp + transfer.at };
	else if (transfer.kind == TRANSFER_LOAD && saved->state == SAVED_ON_WAY &&
		 saved->at == sp + transfer.at)
		saved->state = RESTORED_ON_WAY;
	else if (transfer.kind == TRANSFER_LOAD)
		*saved = (struct saved){ LOADED, sp + transfer.at };
}

static void apply(struct way *way, const struct frame_effect *effect)
{
	if (effect->sp == SP_FROM_FP) {
		way->is_from_fp |= !way->has_own_fp;
		way->sp = way->own_fp;
	}
	if (effect->sp != SP_KEPT)
		way->has_lost_sp = effect->sp == SP_LOST;
	if (effect->sets_fp) {
		way->has_own_fp = true;
		way->own_fp = way->sp + effect->fp_offset;
	}
	transfer(&way->fp, effect->fp, way->sp);
	transfer(&way->return_address, effect->return_address, way->sp);
	if (effect->return_address.kind == TRANSFER_LOAD)
		way->has_lost_link = false;
	if (llabs((long long)way->sp + effect->sp_change) > MAX_FRAME_BYTES)
		way->has_lost_sp = true;
	else
		way->sp += effect->sp_change;
}

/* Past a call that never returns lies other code, whose return does not fit as a rule. */
static bool is_sound(const struct search *search, const struct way *way)
{
	return !way->has_lost_sp && !way->has_lost_link && way->sp >= 0 &&
	       (!search->follows_call ||
		(way->return_address.state == LOADED && way->sp % STACK_ALIGNMENT == 0));
}

static bool is_new(struct search *search, uint64_t address)
{
	vec_for_each(seen, &search->seen) {
		if (*seen == address)
			return false;
	}
	*vec_add(&search->seen) = address;
	return search->seen.count <= MAX_INSTRUCTIONS;
}

/* The register's value may have been set before the way began. */
static void find_sp_change(struct jit_binary *binary, uint64_t end, struct frame_effect *effect)
{
	uint8_t code[MAX_EPILOGUE_BYTES];
	uint32_t change = jit_binary_read(binary, end - sizeof(code), code, sizeof(code))
				  ? 0
				  : arch->last_sp_change(code, sizeof(code));

	if (change) {
		effect->sp = SP_KEPT;
		effect->sp_change = (int32_t)change;
	}
}

static bool decode(const struct search *search, struct way *way, struct frame_effect *effect)
{
	uint8_t code[MAX_INSTRUCTION_BYTES];
	struct code_cursor cursor = { code, sizeof(code), way->address };

	while (cursor.size && jit_binary_read(search->binary, way->address, code, cursor.size))
		cursor.size--;
	if (!arch->decode_effect(&cursor, effect))
		return false;
	way->address = cursor.address;
	if (effect->sp == SP_LOST && arch->last_sp_change)
		find_sp_change(search->binary, way->address, effect);
	return true;
}

/* Up to a return, which gives true. A branch's target and what follows a call have to wait. */
static bool follow(struct search *search, struct way *way)
{
	struct frame_effect effect;

	while (is_new(search, way->address) && decode(search, way, &effect)) {
		apply(way, &effect);
		switch (effect.flow.kind) {
		case FLOW_RETURN:
			search->has_lost_track |= way->has_lost_sp;
			return is_sound(search, way);
		case FLOW_CALL:
			way->calls++;
			way->has_lost_link = true;
			*vec_add(&search->waiting) = *way;
			return false;
		case FLOW_BRANCH:
			*vec_add(&search->waiting) = *way;
			search->waiting.items[search->waiting.count - 1].address =
				effect.flow.target;
			break;
		case FLOW_JUMP:
			way->address = effect.flow.target;
			break;
		case FLOW_END:
			return false;
		default:
			break;
		}
	}
	return false;
}

static struct way take_surest(struct search *search)
{
	struct way *best = search->waiting.items, way;

	vec_for_each(each, &search->waiting)
		best = each->calls < best->calls ? each : best;
	way = *best;
	*best = search->waiting.items[--search->waiting.count];
	return way;
}

static struct cfi_place place_of(const struct way *way, const struct saved *saved)
{
	return saved->state == LOADED ? (struct cfi_place)CFI_SAVED(way->sp - saved->at)
				      : (struct cfi_place){};
}

static struct cfi_rule *make_rule(const struct way *way)
{
	__cleanup_vec bytes_t cfi = {};
	struct cfi_writer writer;

	cfi_writer__init(&writer, &cfi);
	cfi_writer__set_row(
		&writer, 0,
		(struct cfi_row){ CFI_PLUS(way->is_from_fp ? arch->fp : arch->sp, way->sp),
				  place_of(way, &way->return_address), place_of(way, &way->fp) });
	return cfi_rule__from_code(
		&(struct jit_code){ .size = 1, .cfi = cfi.items, .cfi_size = cfi.count }, 0);
}

static void search__free(struct search *search)
{
	vec_free(&search->waiting);
	vec_free(&search->seen);
}

struct cfi_rule *epilogue__find_rule(struct jit_binary *binary, uint64_t address, bool follows_call,
				     bool *is_endless)
{
	__cleanup(search__free) struct search search = { binary, follows_call };

	vec_add(&search.waiting)->address = address;
	while (search.waiting.count) {
		struct way way = take_surest(&search);

		if (follow(&search, &way))
			return make_rule(&way);
	}
	*is_endless = follows_call && !search.has_lost_track;
	return NULL;
}
