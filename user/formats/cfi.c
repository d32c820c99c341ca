// SPDX-License-Identifier: BSD-2-Clause
#include "formats/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "formats/eh_frame.h"

#define CFA arch->nr_registers /* its expression is kept like one more register's */
#define MAX_OPERATIONS 64
#define MAX_STEPS 256 /* an expression may loop */
#define MAX_DEPTH 16
#define MAX_REGISTER 127
#define MAX_REMEMBERED 64
/* Any address that is clear of the made-up file's own bytes. */
#define FUNCTION_ADDRESS (1U << 24)

struct cfi_rule {
	bool is_signal;
	bool is_outermost;
	/* Of each expression. An empty one leaves the register as it is. */
	uint16_t ends[MAX_REGISTERS + 1];
	Dwarf_Op operations[];
};

struct machine {
	const struct stack_copy *stack;
	const struct registers *frame;
	uint64_t cfa;
	uint64_t read_end; /* of the word that this register was read from, or 0 */
	uint64_t values[MAX_DEPTH];
	size_t depth;
	bool is_value; /* the result is the register's value, and not where that is saved */
	int err;
};

static struct cfi_rule *copy_rule(Dwarf_Frame *frame)
{
	__cleanup_vec bytes_t copy = {};
	struct cfi_rule rule = {};
	size_t total = 0;

	if (dwarf_frame_info(frame, NULL, NULL, NULL) != arch->return_address)
		return NULL;
	bytes__append(&copy, NULL, sizeof(rule));
	for (int i = 0; i <= CFA; i++) {
		Dwarf_Op room[3], *operations = NULL;
		size_t count = 0;
		int err = i == CFA ? dwarf_frame_cfa(frame, &operations, &count)
				   : dwarf_frame_register(frame, i, room, &operations, &count);

		if (err || count > MAX_OPERATIONS || (i == CFA && !count))
			return NULL;
		/* libdw tells "undefined" from "unchanged" by the pointer. */
		rule.is_outermost |= i == arch->return_address && !count && operations;
		bytes__append(&copy, operations, count * sizeof(*operations));
		rule.ends[i] = total += count;
	}
	memcpy(copy.items, &rule, sizeof(rule));
	return xmemdup(copy.items, copy.count);
}

/* Past its end it reads as one that is too large for any use. */
static uint64_t take_leb128(const uint8_t **at, const uint8_t *end)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; *at < end && shift < 64; shift += 7) {
		value |= (uint64_t)(**at & 0x7f) << shift;
		if (!(*(*at)++ & 0x80))
			return value;
	}
	return UINT64_MAX;
}

/* r is a register, n another LEB128 number, b a block, and a digit so many bytes. */
static const char *operands_of(uint8_t opcode)
{
	/* clang-format off */
	static const char *const operands[] = {
		[DW_CFA_nop] = "", [DW_CFA_remember_state] = "", [DW_CFA_restore_state] = "",
		[DW_CFA_advance_loc1] = "1", [DW_CFA_advance_loc2] = "2", [DW_CFA_advance_loc4] = "4",
		[DW_CFA_restore_extended] = "r", [DW_CFA_undefined] = "r", [DW_CFA_same_value] = "r",
		[DW_CFA_offset_extended] = "rn", [DW_CFA_offset_extended_sf] = "rn",
		[DW_CFA_val_offset] = "rn", [DW_CFA_val_offset_sf] = "rn", [DW_CFA_register] = "rr",
		[DW_CFA_def_cfa] = "rn", [DW_CFA_def_cfa_sf] = "rn", [DW_CFA_def_cfa_register] = "r",
		[DW_CFA_def_cfa_offset] = "n", [DW_CFA_def_cfa_offset_sf] = "n",
		[DW_CFA_def_cfa_expression] = "b", [DW_CFA_GNU_args_size] = "n",
		[DW_CFA_expression] = "rb", [DW_CFA_val_expression] = "rb",
		[DW_CFA_AARCH64_negate_ra_state] = "",
	};
	/* clang-format on */

	if (opcode >= DW_CFA_advance_loc)
		return (opcode & 0xc0) == DW_CFA_offset ? "n" : "";
	return opcode < ARRAY_SIZE(operands) ? operands[opcode] : NULL;
}

/* libdw makes room for every register up to the highest named, and copies that for each state. */
static bool is_modest(const uint8_t *at, const uint8_t *end)
{
	for (int remembered = 0; at < end;) {
		const char *operand = operands_of(*at);

		remembered += (*at == DW_CFA_remember_state) - (*at == DW_CFA_restore_state);
		if (!operand || remembered > MAX_REMEMBERED)
			return false;
		for (at++; *operand; operand++) {
			uint64_t value = *operand <= '9' ? (uint64_t)(*operand - '0')
							 : take_leb128(&at, end);

			if (*operand == 'r' && value > MAX_REGISTER)
				return false;
			if (*operand == 'r' || *operand == 'n')
				continue;
			if (value > (size_t)(end - at))
				return false;
			at += value;
		}
	}
	return true;
}

/* libdw reads tables only from ELF files, so this makes the least file that holds one. */
static void wrap_in_elf(bytes_t *file, const struct jit_code *code, struct cfi_units units)
{
	struct jit_code function = { FUNCTION_ADDRESS, code->size, .cfi = code->cfi,
				     .cfi_size = code->cfi_size };
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr index;
	} head = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_machine = arch->elf.machine,
			    .e_version = EV_CURRENT,
			    .e_phoff = sizeof(Elf64_Ehdr),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 1 },
		.index.p_type = PT_GNU_EH_FRAME,
	};

	bytes__append(file, NULL, sizeof(head));
	head.index.p_filesz = eh_frame__put(file, sizeof(head), &function, 1, units);
	head.index.p_offset = head.index.p_vaddr = file->count - head.index.p_filesz;
	memcpy(file->items, &head, sizeof(head));
}

static struct cfi_rule *find_rule(const struct jit_code *code, uint64_t offset,
				  struct cfi_units units)
{
	__cleanup_free Dwarf_Frame *frame = NULL;
	__cleanup_vec bytes_t file = {};
	struct cfi_rule *rule = NULL;
	Dwarf_CFI *table;
	Elf *elf;

	if (!code->cfi || code->cfi_size > JIT_MAX_CFI_BYTES ||
	    !is_modest(code->cfi, (const uint8_t *)code->cfi + code->cfi_size))
		return NULL;
	wrap_in_elf(&file, code, units);
	elf = elf_memory((char *)file.items, file.count);
	table = elf ? dwarf_getcfi_elf(elf) : NULL;
	if (table && !dwarf_cfi_addrframe(table, FUNCTION_ADDRESS + offset, &frame))
		rule = copy_rule(frame);
	dwarf_cfi_end(table);
	elf_end(elf);
	return rule;
}

struct cfi_rule *cfi_rule__from_code(const struct jit_code *code, uint64_t offset)
{
	return find_rule(code, offset, JIT_CFI_UNITS);
}

/* Its CIE's instructions are played after those of ours, and so override them. */
struct cfi_rule *cfi_rule__from_entry(const struct fde_entry *entry, uint64_t address)
{
	struct jit_code code = { .size = entry->fde.size };
	__cleanup_vec bytes_t instructions = {};
	struct cfi_rule *rule;

	if (!entry->own || entry->own_size > JIT_MAX_CFI_BYTES ||
	    address - entry->fde.start >= entry->fde.size)
		return NULL;
	bytes__append(&instructions, entry->initial, entry->initial_size);
	bytes__append(&instructions, entry->own, entry->own_size);
	code.cfi = instructions.items;
	code.cfi_size = instructions.count;
	rule = find_rule(&code, address - entry->fde.start, entry->units);
	if (rule)
		rule->is_signal = entry->is_signal;
	return rule;
}

static uint64_t fail(struct machine *machine, int err)
{
	machine->err = machine->err ?: err;
	return 0;
}

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth == MAX_DEPTH)
		fail(machine, -ENOTSUP);
	else
		machine->values[machine->depth++] = value;
}

static uint64_t pop(struct machine *machine)
{
	return machine->depth ? machine->values[--machine->depth] : fail(machine, -ENOTSUP);
}

static uint64_t peek(struct machine *machine, uint64_t down)
{
	return down < machine->depth ? machine->values[machine->depth - 1 - down]
				     : fail(machine, -ENOTSUP);
}

static uint64_t read_register(struct machine *machine, uint64_t number)
{
	return number < arch->nr_registers ? machine->frame->values[number]
					   : fail(machine, -ENOTSUP);
}

static uint64_t read_memory(struct machine *machine, uint64_t address)
{
	uint64_t word = 0;

	machine->read_end = address + sizeof(word);
	fail(machine, stack_copy__read(machine->stack, address, &word));
	return word;
}

static uint64_t combine(struct machine *machine, uint8_t atom)
{
	uint64_t b = pop(machine), a = pop(machine);

	/* clang-format off */
	switch (atom) {
	case DW_OP_plus:	return a + b;
	case DW_OP_minus:	return a - b;
	case DW_OP_mul:		return a * b;
	case DW_OP_and:		return a & b;
	case DW_OP_or:		return a | b;
	case DW_OP_xor:		return a ^ b;
	case DW_OP_shl:		return b < 64 ? a << b : 0;
	case DW_OP_shr:		return b < 64 ? a >> b : 0;
	case DW_OP_eq:		return a == b;
	case DW_OP_ne:		return a != b;
	case DW_OP_lt:		return (int64_t)a < (int64_t)b;
	case DW_OP_le:		return (int64_t)a <= (int64_t)b;
	case DW_OP_gt:		return (int64_t)a > (int64_t)b;
	case DW_OP_ge:		return (int64_t)a >= (int64_t)b;
	default:		return fail(machine, -ENOTSUP);
	}
	/* clang-format on */
}

/* What an operation that adds one value adds. */
static uint64_t produce(struct machine *machine, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return op->atom - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_consts:
		return op->number;
	case DW_OP_breg0 ... DW_OP_breg31:
		return read_register(machine, op->atom - DW_OP_breg0) + op->number;
	case DW_OP_bregx:
		return read_register(machine, op->number) + op->number2;
	case DW_OP_regx:
		machine->is_value = true;
		return read_register(machine, op->number);
	case DW_OP_call_frame_cfa:
		return machine->cfa;
	case DW_OP_stack_value:
		machine->is_value = true;
		return pop(machine);
	case DW_OP_plus_uconst:
		return pop(machine) + op->number;
	case DW_OP_neg:
		return -pop(machine);
	case DW_OP_not:
		return ~pop(machine);
	case DW_OP_deref:
		return read_memory(machine, pop(machine));
	case DW_OP_dup:
		return peek(machine, 0);
	case DW_OP_over:
		return peek(machine, 1);
	case DW_OP_pick:
		return peek(machine, op->number);
	default:
		return combine(machine, op->atom);
	}
}

/* A jump takes three bytes and counts from its end. libdw's own additions have the offset -1. */
static const Dwarf_Op *jump(const Dwarf_Op *from, const Dwarf_Op *op, const Dwarf_Op *end)
{
	uint64_t target = from->offset + 3 + (int16_t)from->number;

	while (op < end && (int64_t)op->offset < (int64_t)target && op->atom != DW_OP_stack_value)
		op++;
	return op;
}

static uint64_t evaluate(struct machine *machine, const struct cfi_rule *rule, int index)
{
	const Dwarf_Op *first = rule->operations + (index ? rule->ends[index - 1] : 0);
	const Dwarf_Op *end = rule->operations + rule->ends[index], *next = first;

	if (first == end)
		return index == arch->sp ? machine->cfa : read_register(machine, index);
	machine->depth = machine->err = machine->is_value = 0;
	for (int steps = 0; next < end && !machine->err; steps++) {
		const Dwarf_Op *op = next++;

		if (steps == MAX_STEPS) {
			fail(machine, -ENOTSUP);
		} else if (op->atom == DW_OP_skip || op->atom == DW_OP_bra) {
			next = op->atom == DW_OP_skip || pop(machine) ? jump(op, first, end) : next;
		} else if (op->atom == DW_OP_drop) {
			pop(machine);
		} else if (op->atom == DW_OP_swap) {
			uint64_t top = pop(machine), second = pop(machine);

			push(machine, top);
			push(machine, second);
		} else if (op->atom != DW_OP_nop) {
			push(machine, produce(machine, op));
		}
	}
	if (index == CFA || machine->is_value)
		return pop(machine);
	return read_memory(machine, pop(machine));
}

/* A function that has saved FP keeps a frame pointer, which points to where it has saved it. */
static uint64_t cfa_by_fp(const struct machine *machine, const struct cfi_rule *rule)
{
	const Dwarf_Op *op = rule->operations + rule->ends[arch->fp - 1];
	size_t count = rule->operations + rule->ends[arch->fp] - op;
	uint64_t cfa;

	if (count != 2 || op[0].atom != DW_OP_call_frame_cfa || op[1].atom != DW_OP_plus_uconst)
		return machine->cfa;
	cfa = machine->frame->values[arch->fp] - op[1].number;
	return MAX(cfa, machine->cfa);
}

/*
 * A frame ends no lower than its saved link register. HotSpot's interpreter builds frames in room
 * that the caller has reserved, and so above the caller's SP.
 */
int cfi_rule__apply(const struct cfi_rule *rule, const struct stack_copy *stack,
		    struct registers *frame)
{
	const struct registers callee = *frame;
	struct machine machine = { stack, &callee };

	if (rule->is_outermost)
		return CFI_OUTERMOST;
	machine.cfa = evaluate(&machine, rule, CFA);
	if (callee.has_loose_sp)
		machine.cfa = cfa_by_fp(&machine, rule);
	for (int i = 0; i < arch->nr_registers && !machine.err; i++) {
		uint64_t value;

		/* Most registers have no rule, and stay as they are. */
		if (i != arch->sp && rule->ends[i] == (i ? rule->ends[i - 1] : 0))
			continue;
		machine.read_end = 0;
		value = evaluate(&machine, rule, i);
		/* Epilogues keep the rules of registers that they have popped, and so restored. */
		if (machine.err && i != arch->sp && i != arch->return_address)
			machine.err = 0;
		else
			frame->values[i] = value;
		if (i == arch->return_address && arch__has_link_register() && !rule->is_signal)
			machine.cfa = MAX(machine.cfa, machine.read_end);
	}
	frame->interrupted = rule->is_signal;
	frame->has_loose_sp = false;
	arch__return(frame, &callee);
	return machine.err;
}
