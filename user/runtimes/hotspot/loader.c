// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/hotspot/loader.h"

#include "runtimes/hotspot/names.h"
#include "runtimes/hotspot/scopes.h"
#include "runtimes/known.h"

#define MAX_BLOB_NAME_BYTES 256
#define MAX_METHODS_BYTES (4U << 20)
#define MAX_FRAME_WORDS (1U << 20)
/* Far above what the compilers accept. Larger code goes without unwind data. */
#define MAX_SCANNED_BYTES (4U << 20)

enum {
	LEVEL_NONE,
	LEVEL_C2 = 4
};

static const char *read_blob_name(struct loader *loader, const struct blob *blob,
				  char name[MAX_BLOB_NAME_BYTES])
{
	loader->reader.err = 0;
	return reader__string(&loader->reader, blob__get(blob, loader->layout, BLOB_NAME), name,
			      MAX_BLOB_NAME_BYTES);
}

static bool names_a_method(const char *name)
{
	return !strcmp(name, "nmethod") || !strcmp(name, "native nmethod");
}

bool loader__is_method(struct loader *loader, const struct blob *blob)
{
	char name[MAX_BLOB_NAME_BYTES];

	return names_a_method(read_blob_name(loader, blob, name));
}

bool loader__confirm(struct loader *loader, uint64_t start, uint64_t size, const char *name)
{
	const char *known = function__known_name(loader->reader.jit, start, size);

	if (!known || (name && strcmp(name, known) != 0))
		return false;
	return !jit_load(loader->reader.jit, &(struct jit_code){ start, size, known });
}

static struct frame_shape shape_of(const struct layout *layout, const struct blob *blob,
				   enum shape_kind kind)
{
	uint64_t words = blob__get(blob, layout, BLOB_FRAME_WORDS);

	/* -1 stands for "none" in both fields, and is out of range as an unsigned number. */
	return (struct frame_shape){
		.kind = kind,
		.frame_bytes =
			words >= 2 && words <= MAX_FRAME_WORDS ? words * sizeof(uint64_t) : 0,
		.complete_offset = blob__get(blob, layout, BLOB_FRAME_COMPLETE),
	};
}

/* Sets the bytes and the unwind data of `code`, in buffers that the caller frees. */
static void read_code(struct loader *loader, struct jit_code *code, const struct frame_shape *shape,
		      bytes_t *bytes, bytes_t *cfi)
{
	if (code->size > MAX_SCANNED_BYTES ||
	    jit_read(loader->reader.jit, code->start, vec_grow(bytes, code->size), code->size))
		return;
	for_arch(hotspot_machine)->put_cfi(shape, bytes->items, code->size, cfi);
	code->cfi = cfi->items;
	code->cfi_size = cfi->count;
	/* What a walk hands over is held until its end. The observer has a budget for that. */
	if (!loader->walking)
		code->bytes = bytes->items;
}

static int load_method(struct loader *loader, const struct blob *blob)
{
	const struct layout *layout = loader->layout;
	uint64_t method = blob__get(blob, layout, NMETHOD_METHOD);
	uint64_t level = blob__get(blob, layout, NMETHOD_LEVEL);
	uint64_t entry = blob__get(blob, layout, NMETHOD_ENTRY);
	uint64_t code_offset = blob->code_start - blob->address;
	struct frame_shape shape = shape_of(layout, blob, SHAPE_COMPILED);
	__cleanup_free char *name = method__name(layout, &loader->reader, method);
	struct jit_code code = { blob->code_start, blob->code_size, name };
	__cleanup_vec bytes_t bytes = {}, cfi = {};
	__cleanup_scopes struct scopes scopes = {};

	if (!name)
		return -ESTALE;
	code.tier = level == LEVEL_NONE ? "native" : level < LEVEL_C2 ? "c1" : "c2";
	code.entry_offset =
		entry ? entry - blob->code_start : blob__get(blob, layout, NMETHOD_ENTRY_OFFSET);
	if (level != LEVEL_NONE) {
		shape.call_stubs_begin = blob__get(blob, layout, NMETHOD_STUB_OFFSET) - code_offset;
		shape.call_stubs_end =
			blob__get(blob, layout, NMETHOD_EXCEPTION_OFFSET) - code_offset;
		if (loader->methods.bytes > MAX_METHODS_BYTES)
			methods__clear(&loader->methods);
		scopes__read(&scopes, &loader->methods, layout, &loader->reader, blob);
		code.lines = scopes.lines.items;
		code.nr_lines = scopes.lines.count;
		inlining_builder__attach(&scopes.inlining, &code);
	}
	read_code(loader, &code, &shape, &bytes, &cfi);
	/* A class outlives its methods' code: if this is still there, all of that was its. */
	if (!blob__is_unchanged(blob, layout, loader->reader.jit))
		return -ESTALE;
	return jit_load(loader->reader.jit, &code);
}

static const char *tier_of(enum shape_kind kind)
{
	if (kind == SHAPE_INTERPRETED || kind == SHAPE_INTERPRETER_ENTRY)
		return JIT_TIER_INTERPRETER;
	return kind == SHAPE_RETURN_BARRIER ? JIT_TIER_BARRIER : JIT_TIER_STUB;
}

static void load_stub(struct loader *loader, uint64_t start, uint64_t end, const char *name,
		      const struct frame_shape *shape)
{
	struct jit_code code = { start, end - start, name, tier_of(shape->kind) };
	__cleanup_vec bytes_t bytes = {}, cfi = {};

	if (start == end || (loader->walking && loader__confirm(loader, start, code.size, name)))
		return;
	read_code(loader, &code, shape, &bytes, &cfi);
	jit_load(loader->reader.jit, &code);
}

static enum shape_kind kind_of_stubs(const char *name)
{
	if (!strcmp(name, "Interpreter"))
		return SHAPE_INTERPRETED;
	return starts_with(name, "I2C/C2I") ? SHAPE_ADAPTER : SHAPE_STUB;
}

/* What lies between the parts keeps the blob's name. */
static void load_stubs(struct loader *loader, const struct blob *blob, const char *name)
{
	struct frame_shape shape = shape_of(loader->layout, blob, kind_of_stubs(name));
	uint64_t at = blob->code_start, end = at + blob->code_size;
	const struct parts *parts = loader->parts;

	for (size_t i = parts ? parts__first_from(parts, at) : 0;
	     parts && i < parts->list.count && parts->list.items[i].start < end; i++) {
		const struct part *part = &parts->list.items[i];

		if (part->start < at || part->end < part->start || part->end > end)
			continue;
		load_stub(loader, at, part->start, name, &shape);
		load_stub(loader, part->start, part->end, part->name,
			  &(struct frame_shape){ part->kind });
		at = part->end;
	}
	load_stub(loader, at, end, name, &shape);
}

int loader__load(struct loader *loader, const struct blob *blob)
{
	char name[MAX_BLOB_NAME_BYTES];

	if (!*read_blob_name(loader, blob, name))
		return -ESTALE;
	if (names_a_method(name))
		return load_method(loader, blob);
	/* C2's scratch buffers last for one compilation, and nothing runs in them. */
	if (starts_with(name, "Compile::"))
		return 0;
	load_stubs(loader, blob, name);
	return 0;
}
