// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/dotnet/layout.h"

#include "base/json.h"

#define VERSION_MARK "@(#)Version "
#define MAX_SECTION_BYTES (16U << 20)

#define DESCRIPTOR_SYMBOL "DotNetRuntimeContractDescriptor"
#define DESCRIPTOR_MAGIC "DNCCDAC"
#define MAX_DESCRIPTOR_BYTES (1U << 20)

struct descriptor {
	char magic[8];
	uint32_t flags;
	uint32_t json_bytes;
	uint64_t json;
	uint32_t nr_pointers;
	uint32_t reserved;
	uint64_t pointers;
};

static const struct offset {
	size_t member;
	const char *type;
	const char *field;
	uint16_t in_version_8;
} offsets[] = {
#define CLR_ENTRY(name, type, field, offset) \
	{ offsetof(struct clr_layout, name), type, field, offset },
	CLR_OFFSETS(CLR_ENTRY)
};

/* Where .NET 9 differs from 8. It has a descriptor, but nothing about code is in it. */
static void adjust_to_version_9(struct clr_layout *layout)
{
	layout->instance_arguments = 24;
	layout->instance_count = 34;
	layout->dynamic_name = 32;
	layout->module_assembly = 280;
	layout->module_precompiled = 984;
	layout->module_emitted = 1120;
	layout->emitted_data = 4;
}

/* A contract's version stands for the algorithms and the flag values that go with the offsets. */
static const struct contract {
	const char *name;
	int version;
} contracts[] = {
	{ "EcmaMetadata", 1 },
	{ "ExecutionManager", 2 },
	{ "Loader", 1 },
	{ "RuntimeTypeSystem", 1 },
};

static int major_in_section(struct jit_binary *binary, const char *name)
{
	__cleanup_free char *data = NULL;
	struct jit_symbol section;
	const char *mark;

	if (jit_binary_section(binary, name, &section) || section.size > MAX_SECTION_BYTES)
		return 0;
	data = xcalloc(1, section.size + 1);
	if (jit_binary_read(binary, section.address, data, section.size))
		return 0;
	mark = memmem(data, section.size, VERSION_MARK, strlen(VERSION_MARK));
	return mark ? (uint8_t)strtoul(mark + strlen(VERSION_MARK), NULL, 10) : 0;
}

int clr_layout__major(struct jit_binary *binary)
{
	return major_in_section(binary, ".data") ?: major_in_section(binary, ".rodata");
}

static void set_offset(struct clr_layout *layout, const struct offset *offset, uint16_t value)
{
	memcpy((char *)layout + offset->member, &value, sizeof(value));
}

static json_object *member(json_object *object, const char *key)
{
	json_object *value = NULL;

	json_object_object_get_ex(object, key, &value);
	return value;
}

/* A number may come in a list with its type, and a pointer's index in a list of its own. */
static int64_t number_in(json_object *value)
{
	while (json_object_is_type(value, json_type_array))
		value = json_object_array_get_idx(value, 0);
	return json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : -1;
}

static int take_offsets(struct clr_layout *layout, json_object *root)
{
	for (size_t i = 0; i < ARRAY_SIZE(contracts); i++) {
		if (number_in(member(member(root, "contracts"), contracts[i].name)) !=
		    contracts[i].version)
			return -ENOTSUP;
	}
	for (const struct offset *each = offsets; each < offsets + ARRAY_SIZE(offsets); each++) {
		int64_t value =
			number_in(member(member(member(root, "types"), each->type), each->field));

		if (value < 0 || value > UINT16_MAX)
			return -ENOTSUP;
		set_offset(layout, each, value);
	}
	return 0;
}

static int read_descriptor(struct clr_layout *layout, struct jit *jit, uint64_t address)
{
	__cleanup_json json_object *root = NULL;
	__cleanup_free char *json = NULL;
	struct descriptor descriptor;
	int64_t index;

	if (jit_read(jit, address, &descriptor, sizeof(descriptor)))
		return -EAGAIN;
	if (memcmp(descriptor.magic, DESCRIPTOR_MAGIC, sizeof(descriptor.magic)) != 0 ||
	    descriptor.json_bytes > MAX_DESCRIPTOR_BYTES)
		return -ENOTSUP;
	json = xcalloc(1, descriptor.json_bytes + 1);
	if (jit_read(jit, descriptor.json, json, descriptor.json_bytes))
		return -EAGAIN;
	root = json_tokener_parse(json);
	index = number_in(member(member(root, "globals"), "ExecutionManagerCodeRangeMapAddress"));
	if (take_offsets(layout, root) || index < 0 || index >= descriptor.nr_pointers)
		return -ENOTSUP;
	return jit_read(jit, descriptor.pointers + index * sizeof(uint64_t), &layout->range_map,
			sizeof(layout->range_map));
}

int clr_layout__read(struct clr_layout *layout, struct jit *jit, const struct jit_module *coreclr)
{
	uint64_t descriptor = jit_module_address(coreclr, DESCRIPTOR_SYMBOL);
	bool has_table = layout->major == 8 || layout->major == 9;
	uint64_t first_global = 0;
	struct jit_symbol data;

	if ((!descriptor && !has_table) || jit_binary_section(coreclr->binary, ".bss", &data))
		return -ENOTSUP;
	/* The runtime fills in this table as it starts. A half-loaded library has noise. */
	jit_read(jit, jit_module_address(coreclr, CLR_GLOBALS_SYMBOL), &first_global,
		 sizeof(first_global));
	if (first_global - coreclr->bias - data.address >= data.size)
		return -EAGAIN;
	if (!has_table)
		return read_descriptor(layout, jit, descriptor);
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		set_offset(layout, &offsets[i], offsets[i].in_version_8);
	if (layout->major == 9)
		adjust_to_version_9(layout);
	layout->range_map = first_global;
	return 0;
}
