// SPDX-License-Identifier: BSD-2-Clause
/*
 * PHP's calls are a list of zend_execute_data, which BPF copies with the head of each function.
 * Functions that opcache does not hold end with their request, and closures even sooner. So what is
 * read later counts only if it fits what was copied.
 */
#include "arch/arch.h"
#include "runtimes/php/php.h"
#include "runtimes/runs.h"

#define MAX_GETTER_BYTES 32
#define MAX_KNOWN_FILES 16384
#define MAX_MAKER_DISTANCE 16
#define INTERNAL_FUNCTION 1
#define CALL_IS_TOP (1U << 17)

struct call {
	uint64_t opline;
	uint64_t unused[2];
	uint64_t function;
	uint64_t object;
	uint32_t flags, nr_arguments;
	uint64_t caller;
};

struct function_head {
	uint8_t type;
	uint64_t name, class;
};

/* For the functions that are only copies of cached ones: included files and closures. */
struct php_known_file {
	UT_hash_handle hh;
	uint64_t opline; /* in the cache */
	char file[];
};

/* This function does nothing but test the pointer to the innermost call. */
static uint64_t find_innermost(const struct jit_module *engine)
{
	uint8_t code[MAX_GETTER_BYTES];
	struct jit_symbol getter, globals;
	struct code_cursor cursor = { code, sizeof(code) };
	struct reference reference;

	if (jit_binary_symbol(engine->binary, "executor_globals", &globals) ||
	    jit_binary_symbol(engine->binary, "zend_is_executing", &getter) ||
	    jit_binary_read(engine->binary, getter.address, code, sizeof(code)))
		return 0;
	for (cursor.address = getter.address; arch->next_reference(&cursor, &reference);) {
		if (reference.kind == REFERENCE_FIELD && reference.value < globals.size)
			return engine->bias + globals.address + reference.value;
		if (reference.kind == REFERENCE_GLOBAL &&
		    reference.value - globals.address < globals.size)
			return engine->bias + reference.value;
	}
	return 0;
}

int php__follow_calls(struct jit *jit, const struct php *php)
{
	struct jit_frame_list list = {
		.base = JIT_LIST_ABSOLUTE,
		.nr_loads = 1,
		.loads = { find_innermost(php->engine) },
		.size = sizeof(struct call),
		.next_at = offsetof(struct call, caller),
		.pointer_at = offsetof(struct call, function),
		.tags = 1,
		.texts = 1 << PHP_FUNCTION_NAME / sizeof(uint64_t),
		.text_start = PHP_STRING_TEXT,
	};

	return list.loads[0] ? jit_follow_list(jit, &list) : -ENOTSUP;
}

void php__forget_files(struct php *php)
{
	hash_free(php->files, free);
}

static const char *recall_file(const struct php *php, uint64_t opline)
{
	struct php_known_file *known;

	HASH_FIND(hh, php->files, &opline, sizeof(opline), known);
	return known ? known->file : NULL;
}

static void remember_file(struct php *php, uint64_t opline, const char *file)
{
	struct php_known_file *known;

	if (!php__is_cached(php, opline) || recall_file(php, opline))
		return;
	if (HASH_COUNT(php->files) == MAX_KNOWN_FILES)
		php__forget_files(php);
	known = xcalloc(1, sizeof(*known) + strlen(file) + 1);
	known->opline = opline;
	memcpy(known->file, file, strlen(file));
	HASH_ADD(hh, php->files, opline, sizeof(opline), known);
}

static struct call call_of(const struct jit_node *node)
{
	return load_as(struct call, node->bytes);
}

static struct function_head head_of(const struct jit_node *node)
{
	return load_as(struct function_head, node->followed);
}

static bool is_still_there(struct php *php, const struct jit_node *node)
{
	struct function_head then = head_of(node), now;

	return !reader__read(&php->reader, call_of(node).function, &now, sizeof(now)) &&
	       now.type == then.type && now.name == then.name && now.class == then.class;
}

/* For a closure that has gone: a caller of its class that is there, and that may have made it. */
static const struct jit_node *find_maker(struct php *php, const struct jit_node *node,
					 const struct jit_node *end, uint32_t line)
{
	for (const struct jit_node *caller = node + 1; caller < MIN(end, node + MAX_MAKER_DISTANCE);
	     caller++) {
		if (head_of(caller).type != INTERNAL_FUNCTION &&
		    head_of(caller).class == head_of(node).class && is_still_there(php, caller) &&
		    php__has_line(php, &php->reader, call_of(caller).function, line))
			return caller;
	}
	return NULL;
}

static char *read_name(struct php *php, const struct jit_node *node, bool has_class)
{
	struct function_head head = head_of(node);
	__cleanup_free char *name = php__string(&php->reader, head.name);
	struct jit_text text = {};

	if (!name || (head.class && !has_class && !php__is_cached(php, head.class)))
		return NULL;
	memcpy(&text, name, strnlen(name, sizeof(text) - 1));
	return jit_digest(0, &text) == node->digest ? php__qualify(&php->reader, head.class, name)
						    : NULL;
}

/* `opline` is 0 where it is not kept up to date. Code outside any function has its file's name. */
static struct run_call describe(struct php *php, const struct jit_node *node,
				const struct jit_node *end, uint64_t opline)
{
	struct reader *reader = &php->reader;
	bool is_there = is_still_there(php, node), has_name = head_of(node).name;
	uint32_t line = opline ? reader__number(reader, opline + PHP_OPLINE_LINE, sizeof(line)) : 0;
	const struct jit_node *maker =
		is_there || !has_name ? NULL : find_maker(php, node, end, line);
	struct run_call call = { has_name ? read_name(php, node, is_there || maker) : NULL };

	call.is_native = head_of(node).type == INTERNAL_FUNCTION;
	if (call.is_native)
		return call;
	/* With no name to go by, only an opline shows that it is the same code. */
	opline = opline ?: has_name ? 0 : call_of(node).opline;
	if (is_there || maker)
		call.file =
			php__file(php, reader, call_of(maker ?: node).function, maker ? 0 : opline);
	if (call.file)
		remember_file(php, opline, call.file);
	else if (recall_file(php, opline))
		call.file = xstrdup(recall_file(php, opline));
	if (call.file && !has_name)
		call.name = xstrdup(call.file);
	call.line = call.file ? line : 0;
	call.ends_run = call_of(node).flags & CALL_IS_TOP;
	return call;
}

static bool is_trace(const struct jit_machine_frame *frame)
{
	return frame->runtime && !strcmp(frame->runtime, PHP_RUNTIME);
}

static enum frame_role role_of(struct jit *jit, const struct jit_machine_frame *frame)
{
	const struct php *php = jit->state;

	if (is_trace(frame) || starts_with(frame->name, PHP_LOOP) ||
	    frame->address - php->buffer.address < php->buffer.size)
		return ROLE_LOOP;
	return frame->address - php->text.address < php->text.size && frame->name[0] == '['
		       ? ROLE_HELPER
		       : ROLE_OTHER;
}

/* The interpreter has the innermost call's place in a register. A trace has it nowhere. */
static uint64_t find_running_opline(struct jit *jit, const struct jit_sample *sample)
{
	const struct jit_node *node = sample->nodes;

	for (size_t i = 0; i < sample->nr_frames; i++) {
		if (is_trace(&sample->frames[i]))
			return 0;
		if (role_of(jit, &sample->frames[i]) == ROLE_LOOP)
			break;
	}
	if (sample->registers[php_frame_register] == node->address)
		return sample->registers[php_opline_register];
	return call_of(node).opline;
}

int php__read_frames(struct jit *jit, const struct jit_sample *sample)
{
	__cleanup(run_calls__free) run_calls_t calls = {};
	struct php *php = jit->state;

	reader__renew(&php->reader, jit, sample->time_ns);
	for (size_t i = 0; i < sample->nr_nodes; i++) {
		const struct jit_node *node = &sample->nodes[i];
		struct function_head head = head_of(node);

		/* The engine makes frames with no function, or with a nameless one of its own. */
		if (!head.type || (head.type == INTERNAL_FUNCTION && !head.name))
			continue;
		*vec_add(&calls) =
			describe(php, node, sample->nodes + sample->nr_nodes,
				 i ? call_of(node).opline : find_running_opline(jit, sample));
	}
	run_calls__place(&calls, jit, sample, role_of);
	return 0;
}
