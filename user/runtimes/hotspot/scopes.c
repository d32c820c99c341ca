// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/hotspot/scopes.h"

#include "runtimes/hotspot/stream.h"

#define MAX_PCS 65536
#define MAX_METADATA 8192 /* the method itself and all that it inlines */
#define MAX_DEPTH 128
#define MAX_FAULTS 65536
/* For one compiled method: of the methods that are read, and of the scopes that are decoded. */
#define BUDGET_BYTES (2U << 20)
#define BUDGET_SCOPES (4 * MAX_PCS)
#define REMEMBERED_SCOPES 256

struct debug_data {
	uint64_t pcs, pcs_end;
	uint64_t scopes;
	uint64_t metadata;
	uint64_t faults, faults_end;
};

struct scope {
	uint32_t offset; /* in the JVM's stream */
	uint32_t number; /* in our table, or 0 if it cannot be read */
	uint32_t line;
	const char *file;
};

struct parser {
	struct scopes *scopes;
	struct methods *methods;
	const struct layout *layout;
	struct reader *reader;
	struct debug_data data;
	size_t max_method_bytes;
	size_t nr_decoded;
	struct scope
		remembered[REMEMBERED_SCOPES]; /* calls in one inlined method share its callers */
};

static struct debug_data locate(const struct layout *layout, const struct blob *blob)
{
	uint64_t pcs = blob__get(blob, layout, NMETHOD_PCS_OFFSET);
	uint64_t faults = blob__get(blob, layout, NMETHOD_FAULTS_OFFSET);
	uint64_t apart = blob__get(blob, layout, NMETHOD_IMMUTABLE_DATA);

	if (layout__has(layout, NMETHOD_IMMUTABLE_DATA))
		return (struct debug_data){
			.pcs = apart + pcs,
			.pcs_end = apart + blob__get(blob, layout, NMETHOD_SCOPES_OFFSET),
			.scopes = apart + blob__get(blob, layout, NMETHOD_SCOPES_OFFSET),
			.metadata = blob__get(blob, layout, BLOB_MUTABLE_DATA) +
				    blob__get(blob, layout, BLOB_RELOCATION_SIZE),
			.faults = apart + faults,
			.faults_end = apart + blob__get(blob, layout, NMETHOD_HANDLERS_OFFSET),
		};
	return (struct debug_data){
		.pcs = blob->address + pcs,
		.pcs_end = blob->address + blob__get(blob, layout, NMETHOD_DEPENDENCIES_OFFSET),
		.scopes = blob__get(blob, layout, NMETHOD_SCOPES_BEGIN)
				  ?: blob->address + blob__get(blob, layout, NMETHOD_SCOPES_OFFSET),
		.metadata = blob->address + blob__get(blob, layout, NMETHOD_METADATA_OFFSET),
		.faults = blob->address + faults,
		.faults_end = blob->address + blob__get(blob, layout, NMETHOD_END_OFFSET),
	};
}

static const struct method *method_at(struct parser *parser, uint32_t index)
{
	const struct method *method;
	uint64_t address;

	if (index >= MAX_METADATA)
		return NULL;
	address = reader__pointer(parser->reader, parser->data.metadata + index * sizeof(address));
	method = methods__find(parser->methods, address);
	if (method || parser->methods->bytes > parser->max_method_bytes)
		return method;
	return methods__read(parser->methods, parser->layout, parser->reader, address);
}

/* A scope starts with its caller's offset, a 1-based index of its Method, and its bci + 1. */
static struct scope read_scope(struct parser *parser, uint32_t offset, int depth)
{
	struct stream stream = { parser->layout, parser->reader, parser->data.scopes + offset };
	struct scope *known = &parser->remembered[offset % REMEMBERED_SCOPES], scope = { offset };
	uint32_t caller_offset, caller = 0, bci;
	const struct method *method;

	if (known->offset == offset)
		return *known;
	if (depth == MAX_DEPTH || ++parser->nr_decoded > BUDGET_SCOPES)
		return scope;
	caller_offset = stream__unsigned(&stream);
	method = method_at(parser, stream__unsigned(&stream) - 1);
	bci = stream__unsigned(&stream);
	if (caller_offset)
		caller = read_scope(parser, caller_offset, depth + 1).number;
	if (!method || !method->name || parser->reader->err)
		return *known = scope;
	scope.file = method->file;
	scope.line = method__line(method, bci ? bci - 1 : 0);
	if (caller || !caller_offset)
		scope.number = inlining_builder__add_scope(&parser->scopes->inlining, caller,
							   method->name, scope.file, scope.line);
	return *known = scope;
}

static void add_line(struct scopes *scopes, const struct scope *scope, uint32_t offset)
{
	const struct jit_line *last =
		scopes->lines.count ? &scopes->lines.items[scopes->lines.count - 1] : NULL;

	if (scope->line && !(last && last->line == scope->line && last->file == scope->file))
		*vec_add(&scopes->lines) = (struct jit_line){ offset, scope->line, scope->file };
}

/* Those that end after `begin`, up to `limit`. A PcDesc is at the end of the code that it
 * describes. */
static void read_positions(struct parser *parser, uint64_t begin, uint64_t limit)
{
	const struct layout *layout = parser->layout;
	uint64_t stride = layout__value(layout, SIZEOF_PC);
	uint64_t count = MIN((parser->data.pcs_end - parser->data.pcs) / stride, MAX_PCS);

	for (uint64_t pc = parser->data.pcs; count-- && !parser->reader->err; pc += stride) {
		uint64_t end = layout__get(layout, parser->reader, pc, PC_OFFSET);
		uint32_t offset = layout__get(layout, parser->reader, pc, PC_SCOPE);
		struct scope scope;

		if (!offset || end <= begin || end > limit)
			continue;
		scope = read_scope(parser, offset, 0);
		add_line(parser->scopes, &scope, take(begin, end));
		inlining_builder__add_position(&parser->scopes->inlining, end, scope.number);
	}
}

/* The table is empty, or else a count and that many pairs of offsets. */
static void read_faults(struct parser *parser)
{
	uint64_t at = parser->data.faults, size = parser->data.faults_end - at, count;
	struct inlining_builder *inlining = &parser->scopes->inlining;

	if (!layout__has(parser->layout, NMETHOD_FAULTS_OFFSET) || size < sizeof(uint32_t) ||
	    size > MAX_FAULTS * sizeof(struct jit_fault))
		return;
	count = reader__number(parser->reader, at, sizeof(uint32_t));
	if (sizeof(uint32_t) + count * sizeof(struct jit_fault) <= size)
		reader__copy(parser->reader, at + sizeof(uint32_t),
			     vec_grow(&inlining->faults, count), count * sizeof(struct jit_fault));
}

/* 11 to 21 have an address, and 8 and 25 an offset in the blob. */
static uint32_t code_offset_of(const struct layout *layout, const struct blob *blob,
			       enum item_id id)
{
	uint64_t value = blob__get(blob, layout, id);
	uint64_t offset =
		(value < blob->address ? blob->address + value : value) - blob->code_start;

	return offset < blob->code_size ? offset : 0;
}

void scopes__read(struct scopes *scopes, struct methods *methods, const struct layout *layout,
		  struct reader *reader, const struct blob *blob)
{
	struct parser parser = {
		scopes, methods, layout, reader, locate(layout, blob), methods->bytes + BUDGET_BYTES
	};

	if (!layout->has_lines || parser.data.pcs_end < parser.data.pcs)
		return;
	scopes->inlining.made = (struct jit_inlining){
		.is_sparse = true,
		.diversions = { code_offset_of(layout, blob, NMETHOD_DEOPT),
				code_offset_of(layout, blob, NMETHOD_MH_DEOPT) },
		.saved_at = blob__get(blob, layout, NMETHOD_SAVED_PC_OFFSET),
	};
	read_positions(&parser, 0, blob->code_size);
	read_faults(&parser);
}

void scopes__read_at(struct scopes *scopes, struct methods *methods, const struct layout *layout,
		     struct reader *reader, const struct blob *blob, uint64_t offset)
{
	struct parser parser = {
		scopes, methods, layout, reader, locate(layout, blob), methods->bytes + BUDGET_BYTES
	};

	if (layout->has_lines && parser.data.pcs_end >= parser.data.pcs)
		read_positions(&parser, offset - 1, offset);
}

void scopes__free(struct scopes *scopes)
{
	vec_free(&scopes->lines);
	inlining_builder__free(&scopes->inlining);
}
