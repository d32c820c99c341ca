// SPDX-License-Identifier: BSD-2-Clause
/*
 * A symfile is a module record, then each of its functions followed by that function's lines.
 * Every record ends in a 16-bit length and a name with its NUL, and after those comes the padding
 * that the C structure would have had without the name.
 */
#include "runtimes/erlang/symfile.h"

#include "base/util.h"

enum symfile_type {
	SYMFILE_EMULATOR,
	SYMFILE_MODULE,
};

struct module_record {
	uint32_t type;
	uint32_t unused;
	uint64_t base;
	uint32_t nr_functions;
	uint32_t size;
	uint16_t name_size;
};

struct function_record {
	uint32_t start;
	uint32_t end;
	uint32_t nr_lines;
	uint16_t name_size;
};

struct line_record {
	uint32_t start;
	uint32_t line;
	uint16_t name_size;
};

struct parser {
	const char *at;
	size_t left;
	struct module_record module;
	VEC(struct jit_line) lines;
};

/* Fills in the record and gives its name, or NULL. */
#define read_record(parser, record) \
	read_named(parser, record, sizeof(*(record)), offsetof(typeof(*(record)), name_size))

static const char *read_named(struct parser *parser, void *record, size_t size, size_t name_size_at)
{
	const char *name;
	size_t name_size;

	if (parser->left < size)
		return NULL;
	memcpy(record, parser->at, size);
	name_size = load_as(uint16_t, parser->at + name_size_at);
	name = parser->at + name_size_at + sizeof(uint16_t);
	if (!name_size || name_size > parser->left - size || name[name_size - 1])
		return NULL;
	parser->at += size + name_size;
	parser->left -= size + name_size;
	return name;
}

static bool read_lines(struct parser *parser, const struct function_record *function)
{
	parser->lines.count = 0;
	for (uint32_t i = 0; i < function->nr_lines; i++) {
		struct line_record line;
		const char *file = read_record(parser, &line);
		size_t count = parser->lines.count;

		if (!file)
			return false;
		if (line.start >= function->end || count == JIT_MAX_LINES)
			continue;
		/* The first line begins in the prologue, which is a function of its own. */
		line.start = MAX(line.start, function->start);
		/* Each line repeats its file. With one pointer, jit_load() copies it once. */
		if (count && !strcmp(file, parser->lines.items[count - 1].file))
			file = parser->lines.items[count - 1].file;
		*vec_add(&parser->lines) =
			(struct jit_line){ line.start - function->start, line.line, file };
	}
	return true;
}

static bool read_function(struct parser *parser, struct jit_code *code)
{
	struct function_record function;
	const char *name = read_record(parser, &function);

	if (!name || function.start > function.end || function.end > parser->module.size ||
	    !read_lines(parser, &function))
		return false;
	*code = (struct jit_code){
		.start = parser->module.base + function.start,
		.size = function.end - function.start,
		.name = name,
		.lines = parser->lines.items,
		.nr_lines = parser->lines.count,
	};
	return true;
}

static void parser_free(struct parser *parser)
{
	vec_free(&parser->lines);
}

static int parse(const void *symfile, size_t size, struct jit_symbol *module, erlang_function_fn fn,
		 void *context)
{
	__cleanup(parser_free) struct parser parser = { .at = symfile, .left = size };
	const struct module_record *header = &parser.module;
	struct jit_code code;

	if (size == sizeof(*header) && load_as(uint32_t, symfile) == SYMFILE_EMULATOR)
		return -ENOENT;
	if (!read_record(&parser, &parser.module) || header->type != SYMFILE_MODULE ||
	    header->base + header->size <= header->base)
		return -EBADMSG;
	for (uint32_t i = 0; i < header->nr_functions; i++) {
		if (!read_function(&parser, &code))
			return -EBADMSG;
		if (fn && code.size)
			fn(context, &code);
	}
	*module = (struct jit_symbol){ header->base, header->size };
	return parser.left ? -EBADMSG : 0;
}

int erlang_symfile__check(const void *symfile, size_t size, struct jit_symbol *module)
{
	return parse(symfile, size, module, NULL, NULL);
}

void erlang_symfile__each_function(const void *symfile, size_t size, erlang_function_fn fn,
				   void *context)
{
	struct jit_symbol module;

	if (!erlang_symfile__check(symfile, size, &module))
		parse(symfile, size, &module, fn, context);
}
