/* SPDX-License-Identifier: BSD-2-Clause */
/* What the parts of the V8 runtime share. */
#ifndef JITSNOOP_V8_H
#define JITSNOOP_V8_H

#include "jitsnoop/frames.h"
#include "runtimes/addresses.h"
#include "runtimes/v8/cache.h"
#include "runtimes/v8/history.h"
#include "runtimes/v8/strings.h"

#define V8_BUILTIN_PREFIX "Builtins_"
#define V8_OSR_MARK 'o'
#define V8_INTERPRETER V8_BUILTIN_PREFIX "InterpreterEntryTrampoline"

struct v8_builtin {
	uint32_t offset;
	uint32_t size;
	char *name;
};

struct v8_builtins {
	struct jit_symbol blob; /* that holds them all in the binary; empty if that is stripped */
	VEC(struct v8_builtin) all; /* read when a copy is first met */
};

/* A function that still lacks its lines. */
struct v8_retry {
	struct v8_code code;
	char *name;
	char *script_name;
	struct v8_origin origin;
	uint64_t since_ns;
	unsigned int attempts;
};

enum v8_flag {
	V8_FLAG_JITLESS,
	V8_FLAG_TURBOFAN,
	V8_FLAG_SIZE_LIMIT,
	NR_V8_FLAGS
};

struct v8_flags {
	uint64_t addresses[NR_V8_FLAGS]; /* of their values */
	uint64_t due_ns;
	uint32_t size_limit; /* of the bytecode that TurboFan takes, or 0 */
};

/* V8 in one process, with all of its isolates. */
struct v8 {
	struct jit *jit;
	struct jit_binary *binary;
	struct v8_layout layout;
	uint64_t wasm_state;
	uint64_t bias;
	struct jit_symbol deopt_reasons; /* the array of their texts */
	struct v8_flags flags;
	bytes_t bytecode_sizes, operand_counts;
	struct v8_builtins builtins;
	struct v8_cache cache;
	struct v8_history history;
	VEC(struct v8_retry) retries;
	uint64_t wasm_generation; /* changes whenever a module's address may have been reused */

	bool polling; /* it has no probes, so it is walked again and again */
	bool walking;
	bool has_fitted; /* a walk has found code */
	uint64_t valid_from_ns; /* for what the running walk finds, or 0 */
	uint64_t unseen_since_ns; /* code is being made that only a walk can find, or 0 */
	uint64_t walk_ended_ns;
	size_t unnamed; /* what the running or the last walk could not name in full */
	uint64_t look_again_ns; /* when a walk is to follow, or 0 */
	unsigned int second_looks;
	bool searched_regexps; /* set by every other search of the heap */
};

/* A Code object that a walk has found. */
struct v8_found {
	uint64_t object;
	struct v8_code code;
	bool reported;
};

typedef VEC(struct v8_found) v8_found_t;

/* code.c: these report a function. Without `bytes` they come from the target. */
void v8__report(struct v8 *v8, const struct jit_code *given);
void v8__report_unnamed(struct v8 *v8, const struct v8_code *code, const void *bytes);
void v8__report_regexp(struct v8 *v8, const struct v8_code *code, const void *bytes,
		       const char *name);

struct v8_js_function {
	struct v8_code code;
	const void *bytes;
	const char *name;
	const char *script_name;
	struct v8_origin origin;
	const struct jit_blob *source; /* if a probe sent it */
};

/* Both count from 1, unless the script was given a negative offset. */
struct v8_place {
	int32_t line;
	int32_t column;
};

/* False if its script has moved or died, so that a later walk may name it better. */
bool v8__report_js(struct v8 *v8, const struct v8_js_function *function);
/* For a live function that lacks its lines. False, with nothing done, if it still would. */
bool v8__report_again(struct v8 *v8, const struct v8_js_function *function, uint64_t since_ns);

/* names.c: `place` may be NULL. */
char *v8__js_name(const struct v8 *v8, const char *mark, const char *name, const char *script_name,
		  const struct v8_place *place);
char *v8__regexp_name(const struct v8 *v8, const char *source, uint32_t flags);
/* NUL if it is no JavaScript function's name. */
char v8__tier_mark(const char *name);
void v8__strip_tier(char *name);
void v8__stable_name(char *name);

/* scripts.c: -ESTALE if the script has moved or died. `source` is optional. */
int v8__locate(struct v8 *v8, const struct v8_origin *origin, const char *script_name,
	       const struct jit_blob *source, struct v8_place *place);
/* The line of another position in a script that has just been located, or 0. */
uint32_t v8__line_at(struct v8 *v8, const struct v8_origin *origin, const char *script_name,
		     uint32_t position);

/* retries.c */
void v8_retries__add(struct v8 *v8, const struct v8_js_function *function);
void v8_retries__move(struct v8 *v8, uint64_t from, uint64_t to);
void v8_retries__run(struct v8 *v8, typeof(v8__report_again) *report);
void v8_retries__free(struct v8 *v8);

/* interpreter.c */
void v8__follow_frames(struct v8 *v8);
int v8__read_frames(struct v8 *v8, const struct jit_sample *sample);

/* deopts.c: `from` is the address that the exit would return to. */
void v8__report_deopt(struct v8 *v8, uint64_t from);

/* flags.c: it does nothing if it has been called lately. */
void v8__report_health(struct v8 *v8, bool sees_deopts);

/* builtins.c */
void v8_builtins__find(struct v8_builtins *builtins, struct jit_binary *binary);
/* False if the anonymous mapping is not a copy of them. */
bool v8__report_builtins(struct v8 *v8, const struct jit_mapping *mapping);
void v8_builtins__free(struct v8_builtins *builtins);

/* walk.c */
int v8__walk_heaps(struct v8 *v8);

/* found.c. False unless the object is a Code object whose instructions begin at `start`. */
bool v8__read_code(struct v8 *v8, uint64_t object, uint64_t start, struct v8_code *code);
/* Is the Code object still where the walk found it, and still that one? */
bool v8_found__is_current(struct v8 *v8, const struct v8_found *found);

/* regexps.c: reports those of the RegExps in `found` whose sources the sorted heaps hold. */
void v8__name_regexps(struct v8 *v8, v8_found_t *found, const addresses_t *heaps);
/* False if it has no such code yet, or has moved. */
bool v8__report_regexp_of(struct v8 *v8, uint64_t data, bool is_one_byte);

/* wasm.c */
int v8__walk_wasm(struct v8 *v8);
/* False if its module's names cannot be read, or not yet. */
bool v8__report_wasm(struct v8 *v8, const struct v8_event *event, const void *bytes);

#endif
