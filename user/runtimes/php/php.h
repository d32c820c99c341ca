/* SPDX-License-Identifier: BSD-2-Clause */
/* What the parts of the PHP runtime share. */
#ifndef JITSNOOP_PHP_PHP_H
#define JITSNOOP_PHP_PHP_H

#include "base/hash.h"
#include "jitsnoop/frames.h"
#include "runtimes/reader.h"

#define PHP_RUNTIME "php"
#define PHP_LOOP "execute_ex"

/* Offsets that are the same in all of PHP 8. */
#define PHP_FUNCTION_NAME 8
#define PHP_FUNCTION_CLASS 16
#define PHP_OPLINE_LINE 24
#define PHP_OPLINE_BYTES 32
#define PHP_STRING_TEXT 24

struct php_table {
	uint64_t address; /* of the JIT's array of traces, or 0 */
	uint32_t stride;
};

/* Where a function that is written in PHP has these. */
struct php_layout {
	uint16_t oplines, file;
};

struct php {
	const struct jit_module *engine, *opcache; /* they are one from 8.5 on */
	struct jit_symbol text; /* the engine's */
	bytes_t loop_cfi;
	bool follows_calls;
	struct jit_symbol cache, buffer; /* the shared memory, and the part of it that has code */
	const struct php_layout *layout; /* once a function has shown it */

	struct php_table table;
	uint32_t nr_traces; /* at the last walk */
	uint32_t fingerprint; /* of the first and the last of those */
	uint64_t confirmed_ns; /* when they were last seen to be there */

	struct reader reader;
	struct php_known_file *files;
};

static inline bool php__is_cached(const struct php *php, uint64_t address)
{
	return address - php->cache.address < php->cache.size;
}

/* functions.c: the caller frees what these give. They give NULL for what cannot be read. */
char *php__string(struct reader *reader, uint64_t string);
/* CLASS::NAME, or the name alone. `class` is a class entry or 0. */
char *php__qualify(struct reader *reader, uint64_t class, const char *name);
/* NULL too unless the opline, if it is given, is one of the function's. */
char *php__file(struct php *php, struct reader *reader, uint64_t function, uint64_t opline);
bool php__has_line(const struct php *php, struct reader *reader, uint64_t function, uint32_t line);

/* traces.c */
int php__walk_traces(struct jit *jit, struct php *php);
/* Has the JIT compiled something since the last walk? */
bool php__has_new_traces(struct jit *jit, struct php *php);
/* Drops a trace's number and line. */
void php__stable_name(char *name);

/* frames.c */
int php__follow_calls(struct jit *jit, const struct php *php);
int php__read_frames(struct jit *jit, const struct jit_sample *sample);
void php__forget_files(struct php *php);

/* x86_64.c */
extern const size_t php_frame_register, php_opline_register;
/* The rules within the loop, from its first bytes. Traces run in its frame. */
void php__put_loop_cfi(bytes_t *cfi, const uint8_t *code, size_t size);
/* The number of the exit whose stub is there, or -1. */
int php__exit_at(struct reader *reader, uint64_t address);

#endif
