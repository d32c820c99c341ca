// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/v8/layout.h"

#include "arch/arch.h"

#define MAX_GETTER_BYTES 16
#define MAX_TABLE_BYTES 1024

#define PUBLISHED_PREFIX "v8dbg_"

/* The values that V8 does not publish for debuggers, or not in every version. */
static const struct v8_layout known_layouts[] = {
	{
		/* Node 20 */
		.major = 11,
		.minor = 3,
		.code_size = 56,
		.code_flags = 48,
		.code_deopt_data = 16,
		.code_positions = 24,
		.bytecode_positions = 32,
		.shared_script = 32,
		.scope_flags = 12,
		.scope_variable_part = 32,
		.regexp_source = 24,
		.regexp_code = 40,
		.page_heap = 16,
		.relocate_delta_arg = 2,
		.code_relocations = 8,
		.first_deopt_mode = 14,
		.jump_mode = 20,
		.wasm_modules = 0x50,
		.module_code_map = 0x140,
		.module_new_code = 0x160,
		.module_bytes = 0xc8,
		.wasm_size = 0x18,
		.wasm_index = 0x2c,
		.wasm_flags = 0x50,
	},
	{
		/* Node 22 */
		.major = 12,
		.minor = 4,
		.code_deopt_data = 8,
		.code_positions = 16,
		.code_wrapper = 24,
		.maglev_opcodes = 40,
		.bytecode_positions = 24,
		.scope_flags = 12,
		.scope_variable_part = 32,
		.scope_module_type = 3,
		.regexp_source = 24,
		.regexp_code = 40,
		.page_heap = 24,
		.relocate_delta_arg = 3,
		.first_deopt_mode = 15,
		.jump_mode = 20,
		.wasm_modules = 0x50,
		.module_code_map = 0x198,
		.module_new_code = 0x1b8,
		.module_bytes = 0xc8,
		.wasm_size = 0x18,
		.wasm_index = 0x2c,
		.wasm_flags = 0x50,
	},
	{
		/* Node 24 */
		.major = 13,
		.minor = 6,
		.free_space_type = 268,
		.code_deopt_data = 8,
		.code_positions = 16,
		.code_specialized = 0x20,
		.safepoints_count = 4,
		.maglev_opcodes = 45,
		.bytecode_positions = 24,
		.scope_flags = 8,
		.scope_variable_part = 48,
		.scope_module_type = 5,
		.scope_position = 32,
		.regexp_code = 56,
		.regexp_flags = 24,
		.page_metadata = 8,
		.page_heap = 64,
		.regexp_page_mask = 0x480000, /* trusted, and not released */
		.regexp_page_flags = 0x400000,
		.relocate_delta_arg = 3,
		.first_deopt_mode = 17,
		.jump_mode = 22,
		.wasm_modules = 0x30,
		.wasm_wrappers = 0xb0,
		.module_code_map = 0x148,
		.module_new_code = 0x168,
		.module_bytes = 0xf0,
		.wasm_size = 0x20,
		.wasm_index = 0x38,
		.wasm_flags = 0x60,
	},
};

/* A name goes on with the field's C++ type, which changes, so only its start is matched. */
static const struct published_field {
	const char *name;
	size_t offset;
	bool optional;
} published_fields[] = {
#define FIELD(name, field, ...)                                      \
	{                                                            \
		name, offsetof(struct v8_layout, field), __VA_ARGS__ \
	}
	FIELD("type_Code__", code_type),
	FIELD("type_InstructionStream__", stream_type),
	FIELD("type_SharedFunctionInfo__", shared_type),
	FIELD("type_Script__", script_type),
	FIELD("type_ScopeInfo__", scope_type),
	FIELD("type_WeakArrayList__", weak_list_type),
	FIELD("type_FreeSpace__", free_space_type),
	FIELD("type_ByteArray__", bytes_type),
	FIELD("type_ByteArray__", trusted_bytes_type),
	FIELD("type_TrustedByteArray__", trusted_bytes_type),
	FIELD("type_BytecodeArray__", bytecode_type),
	FIELD("type_InterpreterData__", interpreter_data_type),
	FIELD("type_FixedArray__", regexp_type),
	FIELD("type_IrRegExpData__", regexp_type), /* where it exists, it overrides that */
	FIELD("CodeKindBaseline", sparkplug_kind),
	FIELD("class_InstructionStream__instruction_start__", stream_header),
	FIELD("class_Code__instruction_size__", code_size),
	FIELD("class_Code__flags__", code_flags),
	FIELD("DeoptimizationDataSharedFunctionInfoIndex", deopt_shared_slot),
	FIELD("DeoptimizationDataWrappedSharedFunctionInfoIndex", deopt_shared_slot),
	FIELD("DeoptimizationDataLiteralArrayIndex", deopt_literals_slot),
	FIELD("DeoptimizationDataInliningPositionsIndex", deopt_inlining_slot),
	FIELD("class_SharedFunctionInfoWrapper__shared_info__", deopt_wrapper_shared, true),
	FIELD("class_SharedFunctionInfo__name_or_scope_info__", shared_scope),
	FIELD("class_SharedFunctionInfo__script__", shared_script),
	FIELD("class_SharedFunctionInfo__flags__", shared_flags),
	FIELD("class_JSFunction__shared__", function_shared),
	FIELD("class_BytecodeArray__data__", bytecode_data),
	FIELD("class_RegExpData__source__", regexp_source),
#undef FIELD
};

/* Pointer compression, the sandbox or a patch would change some of these. */
static const struct published_constant {
	const char *name;
	int32_t value;
} published_constants[] = {
	{ "class_Map__instance_type__", V8_MAP_INSTANCE_TYPE },
	{ "class_Code__instruction_stream__", V8_CODE_STREAM },
	{ "class_Code__instruction_start__", V8_CODE_START },
	{ "class_Script__source__", V8_SCRIPT_SOURCE },
	{ "class_Script__name__", V8_SCRIPT_NAME },
	{ "class_Script__compiled_lazy_function_positions__", V8_SCRIPT_FUNCTIONS + 8 },
	{ "class_FixedArray__data__", V8_ARRAY_SLOTS },
	{ "class_String__length__", V8_STRING_LENGTH },
	{ "class_SeqOneByteString__chars__", V8_STRING_CHARS },
	{ "class_ConsString__second__", V8_STRING_SECOND },
	{ "FirstNonstringType", V8_FIRST_NONSTRING_TYPE },
	{ "CodeKindFieldMask", V8_KIND_MASK },
};

struct published {
	struct jit_binary *binary;
	int32_t fields[ARRAY_SIZE(published_fields)];
};

static int32_t read_int(struct jit_binary *binary, const struct jit_symbol *symbol)
{
	int32_t value;

	return jit_binary_read(binary, symbol->address, &value, sizeof(value)) ? 0 : value;
}

static uint16_t read_version(struct jit_binary *binary, const char *name)
{
	struct jit_symbol symbol;

	return jit_binary_symbol(binary, name, &symbol) ? 0 : read_int(binary, &symbol);
}

static int note_published(void *context, const char *name, const struct jit_symbol *symbol)
{
	struct published *published = context;

	name += strlen(PUBLISHED_PREFIX);
	for (size_t i = 0; i < ARRAY_SIZE(published_fields); i++) {
		if (starts_with(name, published_fields[i].name))
			published->fields[i] = read_int(published->binary, symbol);
	}
	for (size_t i = 0; i < ARRAY_SIZE(published_constants); i++) {
		if (starts_with(name, published_constants[i].name) &&
		    read_int(published->binary, symbol) != published_constants[i].value)
			return -EPROTO;
	}
	return 0;
}

static uint16_t *field_in(struct v8_layout *layout, size_t index)
{
	return (uint16_t *)((char *)layout + published_fields[index].offset);
}

static int overlay_published(struct jit_binary *binary, struct v8_layout *layout)
{
	struct published published = { .binary = binary };
	int err = jit_binary_each_symbol(binary, PUBLISHED_PREFIX, note_published, &published);

	for (size_t i = 0; i < ARRAY_SIZE(published_fields); i++) {
		if (published.fields[i])
			*field_in(layout, i) = published.fields[i];
	}
	for (size_t i = 0; i < ARRAY_SIZE(published_fields); i++) {
		if (!*field_in(layout, i) && !published_fields[i].optional)
			return -EPROTO;
	}
	return err;
}

int v8_layout__read(struct jit_binary *binary, struct v8_layout *layout)
{
	*layout = (struct v8_layout){
		.major = read_version(binary, "_ZN2v88internal7Version6major_E"),
		.minor = read_version(binary, "_ZN2v88internal7Version6minor_E"),
	};
	for (size_t i = 0; i < ARRAY_SIZE(known_layouts); i++) {
		if (known_layouts[i].major == layout->major &&
		    known_layouts[i].minor == layout->minor) {
			*layout = known_layouts[i];
			return overlay_published(binary, layout);
		}
	}
	return -ENOTSUP;
}

static void read_table(struct jit_binary *binary, const char *name, bytes_t *table)
{
	struct jit_symbol symbol;

	if (!jit_binary_symbol(binary, name, &symbol) && symbol.size <= MAX_TABLE_BYTES &&
	    jit_binary_read(binary, symbol.address, vec_grow(table, symbol.size), symbol.size))
		table->count = 0;
}

void v8_layout__read_opcodes(struct jit_binary *binary, const struct v8_layout *layout,
			     bytes_t *bytecode_sizes, bytes_t *operand_counts)
{
	read_table(binary, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE",
		   bytecode_sizes);
	read_table(
		binary,
		"_ZZN2v88internal29TranslationOpcodeOperandCountENS0_17TranslationOpcodeEE6counts",
		operand_counts);
	if (operand_counts->count != layout->maglev_opcodes * sizeof(int32_t))
		operand_counts->count = 0;
}

uint64_t v8_layout__wasm_state(const struct jit_module *module)
{
	uint64_t address = jit_module_address(
		module, "_ZN2v88internal4wasm12_GLOBAL__N_117global_wasm_stateE");
	uint8_t code[MAX_GETTER_BYTES];
	struct reference loaded;
	struct jit_symbol getter;

	/* A stripped binary may still export this function, which does nothing but load it. */
	if (address ||
	    jit_binary_symbol(module->binary, "_ZN2v88internal4wasm18GetWasmCodeManagerEv",
			      &getter) ||
	    jit_binary_read(module->binary, getter.address, code, sizeof(code)) ||
	    !arch__next_reference(&(struct code_cursor){ code, sizeof(code), getter.address },
				  &loaded) ||
	    loaded.kind != REFERENCE_GLOBAL || !loaded.is_result)
		return address;
	return module->bias + loaded.value;
}
