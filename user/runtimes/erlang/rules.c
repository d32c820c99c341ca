// SPDX-License-Identifier: BSD-2-Clause
/*
 * As a rule a function has no frame pointer, and its frame grows and shrinks as it goes. So the
 * depth of the stack is followed through its instructions. One pass does, as only loops jump
 * backwards. No jump leads to an exception handler: its depth is an unknown, until it returns or
 * joins other code. If depths then disagree, the last call on the way does not return, and the pass
 * is repeated.
 */
#include "runtimes/erlang/rules.h"

#include <fnmatch.h>

#include "formats/cfi_writer.h"
#include "runtimes/erlang/x86_64.h"

#define MAX_FUNCTION_BYTES (2U << 20)
#define MAX_DEPTH_BYTES (1 << 20)
#define TABLE_ENTRIES_PER_BYTE 16 /* that may be read, as tables have no ends */
#define MAX_PASSES 4
/* In place of a depth. */
#define UNSOLVED INT32_MIN
#define IN_RUNTIME (INT32_MIN + 1)

/* The stack before an instruction. */
struct state {
	uint32_t origin; /* which depth these count from, from 1. 0 if nothing leads here yet */
	int32_t depth; /* from SP up to the return address */
	int32_t saved_depth; /* from FP, if SP has been saved there */
	uint32_t resumed_at; /* the offset behind the last call on the way here, or 0 */
	bool is_in_runtime;
	bool is_decoded;
};

struct follower {
	const struct code_cursor *module;
	const struct jit_code *function;
	struct state *states; /* by offset */
	bool *is_cut; /* by offset: the instruction before does not lead there */
	VEC(int32_t) origins; /* their depths, or UNSOLVED */
	uint64_t table; /* the address that was taken last */
	size_t entries_left;
	bool has_new_cuts;
	bool keeps_fp; /* as with +JPperf true */
};

static struct state new_origin(struct follower *follower, uint32_t offset, int32_t depth)
{
	*vec_add(&follower->origins) = depth;
	return (struct state){ .origin = follower->origins.count, .resumed_at = offset };
}

/* UNSOLVED, or else at most MAX_DEPTH_BYTES. */
static int32_t depth_of(const struct follower *follower, const struct state *state)
{
	int64_t depth = (int64_t)follower->origins.items[state->origin - 1] + state->depth;

	return depth >= 0 && depth <= MAX_DEPTH_BYTES ? depth : UNSOLVED;
}

/* Notes that the state's depth must be this. */
static void solve(struct follower *follower, const struct state *state, int32_t depth)
{
	int32_t *origin = &follower->origins.items[state->origin - 1];

	if (depth == UNSOLVED)
		return;
	if (*origin == UNSOLVED)
		*origin = depth - state->depth;
	else if (depth_of(follower, state) != depth)
		follower->has_new_cuts |= !take(follower->is_cut[state->resumed_at], true);
}

static struct state *state_at(const struct follower *follower, uint64_t address)
{
	uint64_t offset = address - follower->function->start;

	return offset < follower->function->size ? &follower->states[offset] : NULL;
}

/* NULL unless the module holds that many bytes there. */
static const uint8_t *bytes_at(const struct code_cursor *module, uint64_t address, size_t size)
{
	uint64_t offset = address - module->address;

	return offset < module->size && size <= module->size - offset ? module->bytes + offset
								      : NULL;
}

static void jump(struct follower *follower, const struct state *from, uint64_t address)
{
	const uint8_t *code = bytes_at(follower->module, address, 1);
	struct state *to = state_at(follower, address);

	if (!to) {
		if (code && beam__is_entry(code))
			solve(follower, from, 0);
	} else if (!to->origin) {
		*to = *from;
	} else {
		solve(follower, from, depth_of(follower, to));
		solve(follower, to, depth_of(follower, from));
	}
}

/* This runs on into the function's next table, whose own jump then puts its targets right. */
static void jump_by_table(struct follower *follower, const struct state *from)
{
	for (uint64_t at = follower->table; follower->entries_left; at += sizeof(uint64_t)) {
		const uint8_t *entry = bytes_at(follower->module, at, sizeof(uint64_t));
		uint64_t address = entry ? load_as(uint64_t, entry) : 0;
		struct state *to = state_at(follower, address);

		follower->entries_left--;
		/* A case without a clause leads to the function's prologue. */
		if (!bytes_at(follower->module, address, 1))
			return;
		if (to && !to->is_decoded)
			*to = *from;
	}
}

/* What C's stack is used for does not count. False if the depth is past belief. */
static bool move_sp(struct state *state, const struct beam_instruction *instruction)
{
	int64_t depth = state->depth;

	if (instruction->effect == BEAM_RESTORE_SP)
		depth = state->saved_depth;
	else if (state->is_in_runtime)
		return true;
	else
		depth += instruction->value;
	state->depth = depth;
	state->is_in_runtime = false;
	return depth >= -MAX_DEPTH_BYTES && depth <= MAX_DEPTH_BYTES;
}

/* Makes the state that of the next instruction. False if that is not run next. */
static bool run(struct follower *follower, struct state *state,
		const struct beam_instruction *instruction)
{
	switch (instruction->effect) {
	case BEAM_GROW:
	case BEAM_RESTORE_SP:
		return move_sp(state, instruction);
	case BEAM_LEAVE_FRAME:
		if (!state->is_in_runtime)
			*state = new_origin(follower, state->resumed_at, 0);
		break;
	case BEAM_SAVE_SP:
		state->saved_depth = state->is_in_runtime ? state->saved_depth : state->depth;
		break;
	case BEAM_ENTER_RUNTIME:
	case BEAM_LEAVE_RUNTIME:
		state->is_in_runtime = instruction->effect == BEAM_ENTER_RUNTIME;
		break;
	case BEAM_CALL:
		if (!state->is_in_runtime)
			state->resumed_at = instruction->value - follower->function->start;
		break;
	case BEAM_TAKE_ADDRESS:
		follower->table = instruction->value;
		break;
	case BEAM_BRANCH:
	case BEAM_JUMP:
		jump(follower, state, instruction->value);
		break;
	case BEAM_JUMP_BY_TABLE:
		jump_by_table(follower, state);
		break;
	case BEAM_EXIT:
		solve(follower, state, 0);
		break;
	default:
		break;
	}
	return instruction->effect < BEAM_JUMP;
}

/* Where a jump leads to the next instruction, that counts: some calls do not return. */
static void follow(struct follower *follower)
{
	const struct jit_code *function = follower->function;
	const uint8_t *code = bytes_at(follower->module, function->start, function->size);
	struct state state = new_origin(follower, 0, 0);
	bool runs_on = true;

	for (size_t at = 0; at < function->size;) {
		struct beam_instruction instruction = beam__decode((struct code_cursor){
			code + at, function->size - at, function->start + at });
		size_t end = at + instruction.size;

		if (follower->states[at].origin)
			state = follower->states[at];
		else if (!runs_on || follower->is_cut[at])
			state = new_origin(follower, at, UNSOLVED);
		follower->states[at] = state;
		follower->states[at].is_decoded = true;
		runs_on = run(follower, &state, &instruction);
		/* Data that is taken for an instruction may reach into the code behind it. */
		while (++at < end && !follower->states[at].origin)
			;
	}
}

static struct cfi_row row_at(const struct follower *follower, int32_t depth)
{
	struct cfi_row row = { CFI_PLUS(arch->sp, MAX(depth, 0) + arch->entry_cfa_offset) };
	int32_t saved_fp = arch->entry_cfa_offset + sizeof(uint64_t);

	if (depth == IN_RUNTIME || (depth == UNSOLVED && !follower->keeps_fp))
		return (struct cfi_row){ CFI_UNKNOWN };
	if (depth == UNSOLVED)
		row.cfa = (struct cfi_place)CFI_PLUS(arch->fp, saved_fp);
	if (depth && follower->keeps_fp)
		row.fp = (struct cfi_place)CFI_SAVED(saved_fp);
	return row;
}

static void put_rows(bytes_t *cfi, const struct follower *follower)
{
	struct cfi_writer writer;
	int32_t last = 0;

	cfi_writer__init(&writer, cfi);
	for (size_t at = 0; at < follower->function->size; at++) {
		const struct state *state = &follower->states[at];
		int32_t depth;

		if (!state->is_decoded)
			continue;
		depth = state->is_in_runtime ? IN_RUNTIME : depth_of(follower, state);
		if (take(last, depth) != depth)
			cfi_writer__set_row(&writer, at, row_at(follower, depth));
	}
}

static void put_followed(bytes_t *cfi, const struct code_cursor *module,
			 const struct jit_code *function)
{
	__cleanup_free struct state *states = xrealloc(NULL, function->size * sizeof(*states));
	__cleanup_free bool *is_cut = xcalloc(function->size, sizeof(bool));
	struct follower follower = { module, function, states, is_cut, .has_new_cuts = true };

	follower.keeps_fp = beam__keeps_fp(bytes_at(module, function->start, 1), function->size);
	for (int pass = 0; pass < MAX_PASSES && take(follower.has_new_cuts, false); pass++) {
		memset(states, 0, function->size * sizeof(*states));
		follower.entries_left = function->size * TABLE_ENTRIES_PER_BYTE;
		follow(&follower);
	}
	put_rows(cfi, &follower);
	vec_free(&follower.origins);
}

enum code_role {
	ROLE_FUNCTION,
	ROLE_FRAMELESS, /* data, and single jumps and calls */
	ROLE_ROOT,
	ROLE_TRACER, /* what a traced call returns to. It has a frame that no code has built */
};

static enum code_role role_of(const char *name)
{
	/* Each process returns to normal_exit/0 in the end, so its prologue seems to have called.
	 */
	static const struct {
		const char *pattern;
		enum code_role role;
	} roles[] = {
		{ "erts_beamasm:normal_exit/*", ROLE_ROOT },
		{ "global::process_main", ROLE_ROOT },
		{ "erts_beamasm:*trace*", ROLE_TRACER },
		{ "*-CodeInfoPrologue", ROLE_FRAMELESS },
		{ "*::codeHeader", ROLE_FRAMELESS },
		{ "*::codeFooter", ROLE_FRAMELESS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		if (!fnmatch(roles[i].pattern, name, 0))
			return roles[i].role;
	}
	return ROLE_FUNCTION;
}

void erlang__put_rules(bytes_t *cfi, const struct code_cursor *module,
		       const struct jit_code *function)
{
	enum code_role role = role_of(function->name);
	struct cfi_writer writer;

	if (role == ROLE_FUNCTION && function->size <= MAX_FUNCTION_BYTES &&
	    bytes_at(module, function->start, function->size)) {
		put_followed(cfi, module, function);
		return;
	}
	cfi_writer__init(&writer, cfi);
	if (role == ROLE_ROOT)
		cfi_writer__set_register(&writer, arch->pc, (struct cfi_place)CFI_UNDEFINED);
	else if (role != ROLE_FRAMELESS)
		cfi_writer__set_cfa(&writer, (struct cfi_place)CFI_UNKNOWN);
}
