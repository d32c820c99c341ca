// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/v8/layout.h"

#include <stdio.h>

#include "runtimes/v8/machine.h"

#define MAX_GETTER_BYTES 16
#define MAX_TABLE_BYTES 1024

#define PUBLISHED_PREFIX "v8dbg_"

#define DENO_SUFFIX "-rusty"
#define CHUNK_BYTES (1U << 20)
#define MAX_SEARCHED_BYTES (256U << 20)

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
	FIELD("type_Code__", stream_type),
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
	const struct v8_layout *layout;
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

static int32_t expected(const struct published *published, size_t index)
{
	const struct published_constant *constant = &published_constants[index];
	const struct v8_layout *layout = published->layout;

	return layout->is_code_its_stream && strstr(constant->name, "instruction_start")
		       ? layout->stream_header
		       : constant->value;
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
		    read_int(published->binary, symbol) != expected(published, i))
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
	struct published published = { binary, layout };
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

/* The text is MAJOR.MINOR.BUILD.PATCH-rusty. */
static bool parse_denos_version(const char *text, const char *suffix, struct v8_layout *layout)
{
	while (suffix > text && suffix[-1] && strchr("0123456789.", suffix[-1]))
		suffix--;
	return sscanf(suffix, "%hu.%hu.%*u.%*u-", &layout->major, &layout->minor) == 2; /* NOLINT */
}

static bool find_denos_version(struct jit_binary *binary, struct v8_layout *layout)
{
	__cleanup_free char *chunk = xcalloc(1, CHUNK_BYTES + 1);
	struct jit_symbol constants;

	if (jit_binary_section(binary, ".rodata", &constants))
		return false;
	for (uint64_t at = 0; at < MIN(constants.size, MAX_SEARCHED_BYTES); at += CHUNK_BYTES) {
		size_t size = MIN(constants.size - at, CHUNK_BYTES);
		const char *found;

		if (jit_binary_read(binary, constants.address + at, chunk, size))
			return false;
		found = memmem(chunk, size, DENO_SUFFIX, sizeof(DENO_SUFFIX));
		if (found && parse_denos_version(chunk, found, layout))
			return true;
	}
	return false;
}

/* Few programs export Node's interface for addons, so few are searched. */
bool v8_layout__is_denos(struct jit_binary *binary)
{
	return !jit_binary_symbol(binary, "napi_create_function", NULL) &&
	       find_denos_version(binary, &(struct v8_layout){});
}

int v8_layout__read(struct jit_binary *binary, struct v8_layout *layout)
{
	const struct v8_layout *known;

	*layout = (struct v8_layout){
		.major = read_version(binary, "_ZN2v88internal7Version6major_E"),
		.minor = read_version(binary, "_ZN2v88internal7Version6minor_E"),
	};
	layout->is_unpublished = !layout->major && find_denos_version(binary, layout);
	known = v8_layout__find(layout->major, layout->minor, layout->is_unpublished);
	if (!known)
		return -ENOTSUP;
	*layout = *known;
	if (layout->is_code_its_stream)
		layout->stream_header =
			roundup(layout->stream_header, for_arch(v8_machine)->code_alignment);
	return layout->is_unpublished ? 0 : overlay_published(binary, layout);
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
	    !arch->next_reference(&(struct code_cursor){ code, sizeof(code), getter.address },
				  &loaded) ||
	    loaded.kind != REFERENCE_GLOBAL || !loaded.is_result)
		return address;
	return module->bias + loaded.value;
}
