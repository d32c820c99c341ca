// SPDX-License-Identifier: BSD-2-Clause
/*
 * A code object may be freed between a sample and its reading, and the next one is likely to get
 * its address, and its strings those of the old strings. So BPF copies an identity with the sample:
 * the pointers to the object's parts, a digest of its name and file, and from 3.12 on its serial
 * number, co_version.
 */
#include "runtimes/cpython/codes.h"

#include <pthread.h>

#include "base/hash.h"
#include "runtimes/cpython/lines.h"

#define MAX_CACHE_BYTES (4U << 20)
#define MAX_LINE_TABLE_BYTES (1U << 20)
#define CODE_UNIT_BYTES 2
#define MODULE_NAME "<module>"
/* From 3.14 on the lowest bit says whether a frame's reference is counted. */
#define REFERENCE_TAG 1ULL

#define TYPE_NAME 24
#define BYTES_DATA 32
#define CODE_FILE 112
#define CODE_QUALIFIED_NAME 128
#define CODE_LINE_TABLE 136
#define CODE_HEAD_BYTES 144
#define CODE_IDENTITY (CODE_HEAD_BYTES - JIT_FOLLOWED_BYTES)
#define IDENTITY_BIT(offset) (1 << ((offset)-CODE_IDENTITY) / sizeof(uint64_t))

struct identity {
	uint64_t address;
	uint64_t digest;
	uint8_t bytes[JIT_FOLLOWED_BYTES];
};

struct code {
	struct identity identity;
	char *name;
	const char *file; /* the end of the name */
	bool has_object; /* the rest could be read */
	uint32_t first_line;
	bool is_shim;
	python_lines_t lines;
	UT_hash_handle hh;
};

struct python_codes {
	size_t references;
	pthread_mutex_t lock;
	struct code *table;
	size_t bytes;
	uint64_t code_type; /* the address of PyCode_Type, once it has been seen */
};

/* A code object that is being read. */
struct reading {
	struct python_codes *codes;
	struct jit *jit;
	const struct python_offsets *offsets;
	const struct identity *identity;
	uint8_t head[CODE_HEAD_BYTES];
};

static void code__free(struct code *code)
{
	free(code->name);
	vec_free(&code->lines);
	free(code);
}

struct python_codes *python_codes__new(void)
{
	struct python_codes *codes = xcalloc(1, sizeof(*codes));

	pthread_mutex_init(&codes->lock, NULL);
	return python_codes__get(codes);
}

struct python_codes *python_codes__get(struct python_codes *codes)
{
	add_shared(codes->references, 1);
	return codes;
}

void python_codes__put(struct python_codes *codes)
{
	if (add_shared(codes->references, -1) > 1)
		return;
	hash_free(codes->table, code__free);
	pthread_mutex_destroy(&codes->lock);
	free(codes);
}

void python_codes__lock(struct python_codes *codes)
{
	pthread_mutex_lock(&codes->lock);
}

void python_codes__unlock(struct python_codes *codes)
{
	if (codes->bytes >= MAX_CACHE_BYTES) {
		hash_free(codes->table, code__free);
		codes->bytes = 0;
	}
	pthread_mutex_unlock(&codes->lock);
}

void python_codes__ask_for_identity(const struct python_offsets *offsets,
				    struct jit_frame_list *list)
{
	list->tags = 1 | 1 << REFERENCE_TAG;
	list->followed_start = CODE_IDENTITY;
	list->texts = IDENTITY_BIT(CODE_FILE) | IDENTITY_BIT(CODE_QUALIFIED_NAME);
	list->text_start = offsets->ascii_text;
}

/* A pointer that the object had when it was sampled. */
static uint64_t sampled(const struct reading *reading, size_t offset)
{
	return load_as(uint64_t, reading->identity->bytes + (offset - CODE_IDENTITY));
}

static uint64_t add_text(uint64_t digest, const char *string)
{
	struct jit_text text = {};

	memcpy(&text, string, strnlen(string, sizeof(text) - 1));
	return jit_digest(digest, &text);
}

/* As BPF does it, which takes any str for ASCII. */
static uint64_t add_field(const struct reading *reading, uint64_t digest, size_t offset)
{
	uint64_t address = sampled(reading, offset) + reading->offsets->ascii_text;
	char string[JIT_TEXT_BYTES];
	int length = jit_read_string(reading->jit, address, string, sizeof(string));

	return add_text(digest, length < 0 ? "" : string);
}

/* True if the digest covers all of both texts, which then hold even if the object has gone. */
static bool is_proven(const struct reading *reading, const char *function, const char *file)
{
	return function && MAX(strlen(function), strlen(file)) < JIT_TEXT_BYTES - 1 &&
	       reading->identity->digest == add_text(add_text(0, file), function);
}

/* By its name: a program that embeds Python may have its own copy of PyCode_Type. */
static bool is_code_type(const struct reading *reading, uint64_t type)
{
	char name[sizeof("code")];

	if (!reading->codes->code_type &&
	    !jit_read(reading->jit, python__pointer(reading->jit, type + TYPE_NAME), name,
		      sizeof(name)) &&
	    !memcmp(name, "code", sizeof(name)))
		reading->codes->code_type = type;
	return type && type == reading->codes->code_type;
}

/* Where a count of references was, a freed object has 0 or a pointer. 3.14 has flags on top. */
static bool is_alive(const struct reading *reading)
{
	uint64_t count = load_as(uint64_t, reading->head);

	return (uint32_t)count && !(uint16_t)(count >> 32) &&
	       is_code_type(reading, load_as(uint64_t, reading->head + OBJECT_TYPE));
}

/* Reads the object's head, and tells whether that is still the sampled one's. */
static bool is_still_there(struct reading *reading)
{
	const struct identity *identity = reading->identity;

	return !jit_read(reading->jit, identity->address, reading->head, sizeof(reading->head)) &&
	       !memcmp(reading->head + CODE_IDENTITY, identity->bytes, sizeof(identity->bytes)) &&
	       is_alive(reading);
}

/* The table counts towards the budget too, which so bounds the work for one sample. */
static void read_lines(const struct reading *reading, uint32_t first_line, python_lines_t *lines)
{
	uint64_t table = sampled(reading, CODE_LINE_TABLE);
	size_t size = python__pointer(reading->jit, table + OBJECT_SIZE);
	__cleanup_free uint8_t *bytes = NULL;

	size = MIN(size, MAX_LINE_TABLE_BYTES);
	bytes = xcalloc(size + 1, 1);
	if (!jit_read(reading->jit, table + BYTES_DATA, bytes, size))
		python_lines__decode(lines, bytes, size, first_line);
	reading->codes->bytes += size + lines->capacity * sizeof(*lines->items);
}

/* Adds what only the object itself tells. False if it has gone, even just now. */
static bool read_object(struct reading *reading, struct code *code)
{
	python_lines_t lines = {};
	uint32_t first_line;

	if (!is_still_there(reading))
		return false;
	first_line = load_as(uint32_t, reading->head + reading->offsets->code_first_line);
	read_lines(reading, first_line, &lines);
	if (!is_still_there(reading) ||
	    reading->identity->digest !=
		    add_field(reading, add_field(reading, 0, CODE_FILE), CODE_QUALIFIED_NAME)) {
		vec_free(&lines);
		return false;
	}
	code->has_object = true;
	code->first_line = first_line;
	code->lines = lines;
	/* From 3.13 on, a frame of the interpreter's own lies under a specialised __init__. */
	code->is_shim =
		!first_line && sampled(reading, CODE_FILE) == sampled(reading, CODE_QUALIFIED_NAME);
	return true;
}

/* A module's code goes as soon as it has run, but the name of its file stays with its functions. */
static bool read_code(struct reading *reading, struct code *code)
{
	__cleanup_free char *function = python__string(reading->jit, reading->offsets,
						       sampled(reading, CODE_QUALIFIED_NAME));
	__cleanup_free char *file =
		python__string(reading->jit, reading->offsets, sampled(reading, CODE_FILE));

	if (!file)
		return false;
	if ((function && read_object(reading, code)) || is_proven(reading, function, file))
		code->name = python__spell(function, file);
	else if (is_proven(reading, MODULE_NAME, file))
		code->name = python__spell(MODULE_NAME, file);
	else
		return false;
	code->file = code->name + strlen(code->name) - strlen(file);
	return true;
}

/* An object that has gone in one process may still be there in its relatives. */
static struct code *find_code(struct reading *reading)
{
	struct python_codes *codes = reading->codes;
	struct code fresh = { *reading->identity }, *code;

	HASH_FIND(hh, codes->table, &fresh.identity, sizeof(fresh.identity), code);
	if (codes->bytes >= MAX_CACHE_BYTES)
		return code;
	if (code && !code->has_object)
		read_object(reading, code);
	if (code || !read_code(reading, &fresh))
		return code;
	code = xmemdup(&fresh, sizeof(fresh));
	codes->bytes += sizeof(*code) + strlen(code->name);
	HASH_ADD(hh, codes->table, identity, sizeof(code->identity), code);
	return code;
}

/* Until it has begun, a frame of 3.11 or 3.12 points to just before its first instruction. */
static uint32_t line_at(const struct code *code, uint64_t offset)
{
	if (offset == (uint64_t)-CODE_UNIT_BYTES)
		return code->first_line;
	return python_lines__find(&code->lines, offset / CODE_UNIT_BYTES);
}

bool python_codes__describe(struct python_codes *codes, struct jit *jit,
			    const struct python_offsets *offsets, const struct jit_node *frame,
			    struct jit_source_frame *call)
{
	uint64_t address = load_as(uint64_t, frame->bytes + offsets->frame_code) & ~REFERENCE_TAG;
	uint64_t instruction = load_as(uint64_t, frame->bytes + offsets->frame_instruction);
	struct identity identity = { address, frame->digest };
	struct code *code;

	memcpy(identity.bytes, frame->followed, sizeof(identity.bytes));
	code = find_code(&(struct reading){ codes, jit, offsets, &identity });
	*call = (struct jit_source_frame){ .tier = JIT_TIER_INTERPRETER };
	if (!code)
		return true;
	call->name = code->name;
	call->file = code->file;
	call->line = line_at(code, instruction - address - offsets->code_instructions);
	return !code->is_shim;
}
