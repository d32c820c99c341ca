// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/hotspot/layout.h"

#define MAX_ENTRIES 16384 /* 25 has under a thousand in each table */
#define MAX_WORD_BYTES 128
#define MAX_PC_BYTES 64
/* No table describes the encoding of scopes and line numbers. It is known for these versions. */
#define FIRST_WITH_LINES 8
#define LAST_WITH_LINES 25

static const struct {
	bool needed;
	const char *names[3];
} wanted[NR_ITEMS] = {
#define NEEDED(id, ...) [id] = { true, { __VA_ARGS__ } },
#define OPTIONAL(id, ...) [id] = { false, { __VA_ARGS__ } },
#include "runtimes/hotspot/layout.def"
};

struct parser {
	struct reader reader;
	const struct jit_module *module;
	struct layout *layout;
	char types[NR_ITEMS][MAX_WORD_BYTES];
};

static uint64_t exported(struct parser *parser, const char *symbol)
{
	return reader__pointer(&parser->reader, jit_module_address(parser->module, symbol));
}

static const char *read_word(struct parser *parser, uint64_t slot, char word[MAX_WORD_BYTES])
{
	return reader__string(&parser->reader, reader__pointer(&parser->reader, slot), word,
			      MAX_WORD_BYTES);
}

static int find_wanted(const char *name)
{
	for (int id = 0; id < NR_ITEMS; id++) {
		for (size_t i = 0; i < ARRAY_SIZE(wanted[id].names); i++) {
			if (wanted[id].names[i] && !strcmp(wanted[id].names[i], name))
				return id;
		}
	}
	return -ENOENT;
}

static void read_structs(struct parser *parser)
{
	uint64_t entry = exported(parser, VM_STRUCTS),
		 stride = exported(parser, "gHotSpotVMStructEntryArrayStride"),
		 class_at = exported(parser, "gHotSpotVMStructEntryTypeNameOffset"),
		 field_at = exported(parser, "gHotSpotVMStructEntryFieldNameOffset"),
		 type_at = exported(parser, "gHotSpotVMStructEntryTypeStringOffset"),
		 static_at = exported(parser, "gHotSpotVMStructEntryIsStaticOffset"),
		 offset_at = exported(parser, "gHotSpotVMStructEntryOffsetOffset"),
		 address_at = exported(parser, "gHotSpotVMStructEntryAddressOffset");
	char class[MAX_WORD_BYTES], field[MAX_WORD_BYTES], name[2 * MAX_WORD_BYTES + 2];
	struct reader *reader = &parser->reader;

	for (int i = 0;
	     i < MAX_ENTRIES && reader__pointer(reader, entry + class_at) && !reader->err;
	     i++, entry += stride) {
		bool is_static = reader__number(reader, entry + static_at, sizeof(int32_t));
		int id;

		snprintf(name, sizeof(name), "%s::%s", read_word(parser, entry + class_at, class),
			 read_word(parser, entry + field_at, field));
		id = find_wanted(name);
		if (id < 0)
			continue;
		read_word(parser, entry + type_at, parser->types[id]);
		parser->layout->items[id] = (struct item){
			.value = reader__pointer(reader,
						 entry + (is_static ? address_at : offset_at)),
			.size = strchr(parser->types[id], '*') ? sizeof(uint64_t) : 0,
			.found = true,
		};
	}
}

/* Widths change too: a block's length has 8 bytes in 21 and 4 in 25. */
static void read_types(struct parser *parser)
{
	uint64_t entry = exported(parser, "gHotSpotVMTypes"),
		 stride = exported(parser, "gHotSpotVMTypeEntryArrayStride"),
		 name_at = exported(parser, "gHotSpotVMTypeEntryTypeNameOffset"),
		 size_at = exported(parser, "gHotSpotVMTypeEntrySizeOffset");
	struct item *items = parser->layout->items;
	struct reader *reader = &parser->reader;
	char name[MAX_WORD_BYTES];

	for (int i = 0; i < MAX_ENTRIES && reader__pointer(reader, entry + name_at) && !reader->err;
	     i++, entry += stride) {
		uint32_t size = reader__pointer(reader, entry + size_at);
		int id = find_wanted(read_word(parser, entry + name_at, name));

		if (id >= 0)
			items[id] = (struct item){ size, size, true };
		for (id = 0; *name && id < NR_ITEMS; id++) {
			if (!strcmp(parser->types[id], name))
				items[id].size = size;
		}
	}
}

static bool has_all(const struct layout *layout, enum item_id first, enum item_id last)
{
	for (enum item_id id = first; id <= last; id++) {
		if (!layout__has(layout, id))
			return false;
	}
	return true;
}

static bool is_usable(const struct layout *layout, enum item_id id)
{
	const struct item *item = &layout->items[id];
	const char *name = wanted[id].names[0];

	if (starts_with(name, "CodeBlob::") || starts_with(name, "nmethod::") ||
	    starts_with(name, "CompiledMethod::"))
		return item->size && item->size <= sizeof(uint64_t) &&
		       item->value <= BLOB_HEADER_BYTES - item->size;
	/* Only its place matters, and 8 gives it no type. */
	if (id == SYMBOL_BODY)
		return true;
	if (id == SIZEOF_BLOCK)
		return item->size && item->value <= MAX_BLOCK_HEADER_BYTES;
	if (id == SIZEOF_PC)
		return item->size && item->value && item->value <= MAX_PC_BYTES;
	return item->size;
}

static const char *find_lack(struct layout *layout)
{
	for (enum item_id id = 0; id < NR_ITEMS; id++) {
		if (!is_usable(layout, id))
			layout->items[id] = (struct item){};
		if (wanted[id].needed && !layout__has(layout, id))
			return wanted[id].names[0];
	}
	if (!layout__has(layout, BLOB_CODE_BEGIN) && !layout__has(layout, BLOB_CODE_OFFSET))
		return wanted[BLOB_CODE_OFFSET].names[0];
	if (!layout__has(layout, CODE_CACHE_HEAP) && !layout__has(layout, CODE_CACHE_HEAPS))
		return wanted[CODE_CACHE_HEAPS].names[0];
	return NULL;
}

int layout__read(struct layout *layout, struct jit *jit, const struct jit_module *module,
		 const char **lack)
{
	struct parser parser = { .reader.jit = jit, .module = module, .layout = layout };

	*layout = (struct layout){};
	read_structs(&parser);
	read_types(&parser);
	layout->version = (int)layout__get(layout, &parser.reader, 0, VM_MAJOR_VERSION);
	/* Up to JDK 8, HotSpot had version numbers of its own. That one's is 25. */
	if (layout__has(layout, CODE_CACHE_HEAP))
		layout->version = 8;
	reader__free(&parser.reader);
	if (parser.reader.err && parser.reader.err != -EFAULT)
		return parser.reader.err;
	*lack = parser.reader.err ? VM_STRUCTS : find_lack(layout);
	if (*lack)
		return -ENOTSUP;
	layout->stub_list = jit_module_address(module, "_ZN12StubCodeDesc5_listE");
	layout->has_lines =
		layout->version >= FIRST_WITH_LINES && layout->version <= LAST_WITH_LINES &&
		has_all(layout, SIZEOF_CONST, NMETHOD_PCS_OFFSET) &&
		(has_all(layout, NMETHOD_DEPENDENCIES_OFFSET, NMETHOD_METADATA_OFFSET) ||
		 has_all(layout, NMETHOD_IMMUTABLE_DATA, BLOB_RELOCATION_SIZE));
	return 0;
}

uint64_t layout__field(const struct layout *layout, const void *copy, size_t size, enum item_id id)
{
	const struct item *item = &layout->items[id];
	uint64_t value = 0;

	if (item->size <= sizeof(value) && item->value < size && item->size <= size - item->value)
		memcpy(&value, (const char *)copy + item->value, item->size);
	return value;
}
