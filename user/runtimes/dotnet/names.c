// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/dotnet/names.h"

#include "base/hash.h"
#include "dotnet_jit.h"
#include "runtimes/dotnet/clr.h"

#define MAX_MODULES 4096
#define MAX_TYPES_IN_NAME 256

#define METHOD_ALIGNMENT 8
#define TOKEN_HALF_BITS 12
#define TOKEN_HALF_MASK 0xfff
#define IMAGE_IS_MAPPED 1

#define HANDLE_IS_NOT_A_TYPE 2 /* a pointer, a reference or a type variable */
#define TYPE_HAS_COMPONENTS 0x80000000
#define TYPE_GENERICS_MASK 0x30
#define TYPE_ARRAY_MASK 0xc0000
#define TYPE_ARRAY 0x80000
#define TYPE_VECTOR 0x20000
#define VECTOR_BYTES 24 /* any other array has two more 32-bit numbers per dimension */
#define MAX_RANK 32

/* In .NET 8 a type has one slot for each of these bits that is set. */
#define V8_HAS_INTERFACE_MAP 0x02
#define V8_HAS_OWN_MODULE 0x10
#define V8_VIRTUALS_PER_SLOT 8
#define V8_TOKEN_ELSEWHERE 0xffff

struct clr_module {
	UT_hash_handle hh;
	uint64_t address;
	struct ecma335 metadata;
	int err;
};

void clr_namer__free(struct clr_namer *namer)
{
	hash_free(namer->modules, free);
	reader__free(&namer->reader);
}

static int read_metadata(void *reader, uint64_t address, void *buffer, size_t size)
{
	return reader__read(reader, address, buffer, size);
}

/* Reflection.Emit saves a module's metadata afresh whenever a type is finished. */
static int open_emitted(struct reader *reader, uint64_t module, struct ecma335 *metadata)
{
	uint64_t saved = clr_pointer(reader, module, module_emitted);
	struct ecma335_span root = { saved + clr_layout(reader)->emitted_data,
				     clr_field(reader, saved, emitted_size, 4) };

	if (clr_layout(reader)->major == 8)
		root.address = clr_pointer(reader, saved, emitted_data);
	return reader->err ?: ecma335__open(metadata, root);
}

static int open_metadata(struct reader *reader, uint64_t module, struct ecma335 *metadata)
{
	uint64_t image =
		clr_pointer(reader, clr_pointer(reader, module, module_assembly), assembly_image);
	struct ecma335_span span;
	bool mapped;

	*metadata = (struct ecma335){ read_metadata, reader };
	if (!image)
		return open_emitted(reader, module, metadata);
	image = clr_pointer(reader, image, image_layout);
	span.address = clr_pointer(reader, image, layout_base);
	span.size = clr_field(reader, image, layout_size, 4);
	mapped = clr_field(reader, image, layout_flags, 4) & IMAGE_IS_MAPPED;
	return reader->err ?: ecma335__open_image(metadata, span, mapped);
}

/*
 * In .NET 8 the field names the module that loaded the type. That of a generic type may not be
 * the one that defines it, which the canonical instantiation then has in an optional slot.
 */
static uint64_t module_in_version_8(struct reader *reader, uint64_t type)
{
	uint64_t canonical = clr_pointer(reader, type, type_canonical);
	uint32_t flags, before, slot;

	type = canonical & 3 ? canonical & ~3ULL : type;
	flags = clr_field(reader, type, type_flags2, 2);
	if (!(flags & V8_HAS_OWN_MODULE))
		return clr_pointer(reader, type, type_module);
	/* The interface map always has the second slot, and the virtual methods follow that. */
	before = flags & (V8_HAS_OWN_MODULE - 1);
	slot = before == V8_HAS_INTERFACE_MAP ? 0 : __builtin_popcount(before);
	if (slot >= 2)
		slot += howmany(clr_field(reader, type, type_nr_virtuals, 2), V8_VIRTUALS_PER_SLOT);
	return clr_pointer(reader, type + slot * sizeof(uint64_t), type_dictionaries);
}

/* Finds the metadata that defines a type, and its row there. */
static int find_definition(struct clr_namer *namer, uint64_t type, const struct ecma335 **metadata,
			   uint32_t *row)
{
	struct reader *reader = &namer->reader;
	bool old = clr_layout(reader)->major == 8;
	uint64_t address =
		old ? module_in_version_8(reader, type) : clr_pointer(reader, type, type_module);
	struct clr_module *module;

	*row = clr_field(reader, type, type_flags2, 4) >> (old ? 16 : 8);
	if (reader->err || (old && *row == V8_TOKEN_ELSEWHERE))
		return reader->err ?: -ENOTSUP;
	HASH_FIND(hh, namer->modules, &address, sizeof(address), module);
	if (!module) {
		module = xcalloc(1, sizeof(*module));
		module->address = address;
		module->err = open_metadata(reader, address, &module->metadata);
		HASH_ADD(hh, namer->modules, address, sizeof(address), module);
	}
	*metadata = &module->metadata;
	return module->err;
}

static int add_type(struct clr_namer *namer, uint64_t type);

static int add_arguments(struct clr_namer *namer, uint64_t handles, size_t count)
{
	int err = 0;

	for (size_t i = 0; !err && i < count; i++) {
		ecma335__add(&namer->name, i ? "," : "[");
		err = add_type(namer,
			       reader__pointer(&namer->reader, handles + i * sizeof(uint64_t)));
	}
	ecma335__add(&namer->name, count ? "]" : "");
	return err;
}

/* A type has a dictionary for each generic ancestor, and last its own, led by its arguments. */
static int add_type_arguments(struct clr_namer *namer, uint64_t type)
{
	struct reader *reader = &namer->reader;
	uint64_t dictionaries = clr_pointer(reader, type, type_dictionaries);
	uint64_t info = dictionaries - sizeof(uint64_t);
	uint64_t last = clr_field(reader, info, generics_nr_dictionaries, 2) - 1;

	return add_arguments(namer, reader__pointer(reader, dictionaries + last * sizeof(uint64_t)),
			     clr_field(reader, info, generics_count, 2));
}

static int add_array(struct clr_namer *namer, uint64_t type, uint32_t flags)
{
	struct reader *reader = &namer->reader;
	uint64_t rank = (clr_field(reader, type, type_base_size, 4) - VECTOR_BYTES) / 8;
	int err = add_type(namer, clr_pointer(reader, type, type_dictionaries));

	ecma335__add(&namer->name, "[");
	for (uint64_t i = 1; !(flags & TYPE_VECTOR) && i < MIN(rank, MAX_RANK); i++)
		ecma335__add(&namer->name, ",");
	ecma335__add(&namer->name, "]");
	return err;
}

static int add_type(struct clr_namer *namer, uint64_t type)
{
	const struct ecma335 *metadata;
	uint32_t flags, row;
	int err;

	if (!namer->types_left)
		return -E2BIG;
	namer->types_left--;
	if (type & HANDLE_IS_NOT_A_TYPE) {
		ecma335__add(&namer->name, "?");
		return 0;
	}
	flags = clr_field(&namer->reader, type, type_flags, 4);
	if ((flags & TYPE_ARRAY_MASK) == TYPE_ARRAY)
		return add_array(namer, type, flags);
	err = find_definition(namer, type, &metadata, &row);
	if (!err)
		err = ecma335__add_type(metadata, row, &namer->name);
	if (err || (flags & TYPE_HAS_COMPONENTS) || !(flags & TYPE_GENERICS_MASK))
		return err;
	return add_type_arguments(namer, type);
}

/* It has no metadata. The runtime's perf map makes up this type for it. */
static int spell_dynamic(struct clr_namer *namer, uint64_t method)
{
	struct reader *reader = &namer->reader;
	struct ecma335_text *name = &namer->name;
	int length;

	ecma335__add(name, "dynamicClass::");
	namer->dynamic_name = name->data + name->length;
	length = jit_read_string(reader->jit, clr_pointer(reader, method, dynamic_name),
				 name->data + name->length, sizeof(name->data) - name->length);
	return MIN(length, 0);
}

/* Descriptors lie in chunks. The chunk has their type, and the upper half of their rows. */
static int spell_defined(struct clr_namer *namer, uint64_t method, int kind)
{
	struct reader *reader = &namer->reader;
	uint64_t chunk = method - clr_layout(reader)->chunk_bytes -
			 METHOD_ALIGNMENT * clr_field(reader, method, method_chunk_index, 1);
	uint64_t type = clr_pointer(reader, chunk, chunk_type);
	uint32_t row = clr_field(reader, chunk, chunk_token, 2) & TOKEN_HALF_MASK, type_row;
	const struct ecma335 *metadata;
	int err;

	row = row << TOKEN_HALF_BITS |
	      (clr_field(reader, method, method_token, 2) & TOKEN_HALF_MASK);
	err = find_definition(namer, type, &metadata, &type_row) ?: add_type(namer, type);
	ecma335__add(&namer->name, "::");
	err = err ?: ecma335__add_method(metadata, type_row, row, &namer->name);
	if (!err && kind == DOTNET_METHOD_INSTANTIATED)
		err = add_arguments(namer, clr_pointer(reader, method, instance_arguments),
				    clr_field(reader, method, instance_count, 2));
	return err ?: ecma335__add_parameters(metadata, row, &namer->name);
}

int clr_namer__spell(struct clr_namer *namer, uint64_t method)
{
	int kind, err;

	if (HASH_COUNT(namer->modules) > MAX_MODULES)
		hash_free(namer->modules, free);
	namer->reader.err = 0;
	namer->name.length = 0;
	namer->dynamic_name = NULL;
	namer->types_left = MAX_TYPES_IN_NAME;
	kind = (int)clr_field(&namer->reader, method, method_flags, 2) & DOTNET_METHOD_KIND_MASK;
	if (kind == DOTNET_METHOD_DYNAMIC)
		err = spell_dynamic(namer, method);
	else
		err = spell_defined(namer, method, kind);
	return err ?: namer->reader.err;
}
