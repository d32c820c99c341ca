/* SPDX-License-Identifier: BSD-2-Clause */
/* Where a JVM keeps things, as told by the tables that it publishes for its own debugger. */
#ifndef JITSNOOP_HOTSPOT_LAYOUT_H
#define JITSNOOP_HOTSPOT_LAYOUT_H

#include "runtimes/reader.h"

#define VM_STRUCTS "gHotSpotVMStructs"

/* The head of a blob that holds all of an nmethod's fields: the size of 17's, the largest. */
#define BLOB_HEADER_BYTES 352
#define MAX_BLOCK_HEADER_BYTES 32

enum item_id {
#define NEEDED(id, ...) id,
#define OPTIONAL(id, ...) id,
#include "runtimes/hotspot/layout.def"
#undef NEEDED
#undef OPTIONAL
	NR_ITEMS,
};

struct item {
	uint64_t value; /* a field's offset, a static variable's address or a class's size */
	uint32_t size; /* of a field or variable; 0 if its type is not described */
	bool found;
};

struct layout {
	struct item items[NR_ITEMS];
	int version; /* 17 for JDK 17 */
	bool has_lines;
	uint64_t stub_list; /* the address of StubCodeDesc::_list; 0 without .symtab */
};

/* -ENOTSUP for an unknown layout, and then `lack` names what is not as expected. */
int layout__read(struct layout *layout, struct jit *jit, const struct jit_module *module,
		 const char **lack);

static inline bool layout__has(const struct layout *layout, enum item_id id)
{
	return layout->items[id].found;
}

static inline uint64_t layout__value(const struct layout *layout, enum item_id id)
{
	return layout->items[id].value;
}

/* A field of an object in the target, or a static variable if `object` is 0. */
static inline uint64_t layout__get(const struct layout *layout, struct reader *reader,
				   uint64_t object, enum item_id id)
{
	return reader__number(reader, object + layout->items[id].value, layout->items[id].size);
}

/* A field from a copy of an object's first bytes; 0 if it is not among them. */
uint64_t layout__field(const struct layout *layout, const void *copy, size_t size, enum item_id id);

#endif
