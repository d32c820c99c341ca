/* SPDX-License-Identifier: BSD-2-Clause */
/* What the parts of the Ruby runtime share. */
#ifndef JITSNOOP_RUBY_RUBY_H
#define JITSNOOP_RUBY_RUBY_H

#include "jitsnoop/frames.h"
#include "runtimes/reader.h"

#define RUBY_RUNTIME "ruby"
#define YJIT_PREFIX "[JIT] "
#define RUBY_ISEQ_BODY 16

/* An object begins with its flags. Those of an internal one, an imemo, also have its kind. */
#define RUBY_TYPE(flags) ((flags)&0x1f)
#define RUBY_TYPE_CLASS 2
#define RUBY_TYPE_MODULE 3
#define RUBY_TYPE_STRING 5
#define RUBY_TYPE_ARRAY 7
#define RUBY_IMEMO_MASK 0xf01f

/* What differs between versions. Rust is free to order a Block's fields. */
struct ruby_layout {
	int major, minor;
	uint16_t body_payload;
	uint16_t block_iseq, block_start; /* the end follows the start */
	uint16_t last_operator; /* the highest ID of one */
	uint16_t singleton_flag, singleton_object; /* of the class that one object has to itself */
};

/* The registers that YJIT's code saves at its entries. */
struct yjit_frame {
	uint8_t registers[8];
	size_t count;
};

struct ruby {
	const struct jit_module *module;
	const struct ruby_layout *layout;
	struct jit_symbol text;
	bool follows_calls;
	uint64_t symbol_table; /* its address, or 0 */
	uint64_t next_search_ns; /* for those two, while they have not been found */
	struct reader reader;

	bool has_code; /* something has been made executable since the last walk */
	bool is_misfit;
	uint64_t region; /* where YJIT's code begins, or 0 */
	struct yjit_frame frame;
	uint64_t unseen_since_ns; /* what the next walk finds is valid from then, unless 0 */
	uint64_t last_end; /* of the code that was made last */
};

/* objects.c */
/* The caller frees it. NULL if there is no string at that address. */
char *ruby__string(struct reader *reader, uint64_t address);
/* An item of the array at that address, or 0. */
uint64_t ruby__item(struct reader *reader, uint64_t address, uint64_t index);

/* methods.c */
void ruby__find_symbol_table(struct jit *jit, struct ruby *ruby);
/* The name for a method entry, as "Array#each" or "IO.open", or NULL. The caller frees it. */
char *ruby__method_in_c(struct reader *reader, const struct ruby *ruby, uint64_t address);

/* iseqs.c. An iseq is the bytecode of a method, a block or a file. */
bool ruby__is_iseq(uint64_t flags);
/* The address of its body, or 0 if it is no iseq. */
uint64_t ruby__body(struct reader *reader, uint64_t iseq);
/* The caller frees these. They are NULL if they cannot be read. */
char *ruby__label(struct reader *reader, uint64_t body);
char *ruby__path(struct reader *reader, uint64_t body);
uint32_t ruby__first_line(struct reader *reader, uint64_t body);
/* The line of the instruction before `pc`, or 0 if that is not in the body. */
uint32_t ruby__line(struct reader *reader, uint64_t body, uint64_t pc);

/* blocks.c. A Block is a run of machine code for a part of an iseq. */
struct yjit_block {
	uint32_t start, end; /* from the region's start */
	uint64_t body;
};

/* False while the region cannot be told from other memory. */
bool yjit__find_region(struct jit *jit, struct ruby *ruby);
void yjit__load_new(struct jit *jit, struct ruby *ruby, const struct yjit_block *block);
/* Gives JIT_WALK_COMPLETE or an error. */
int yjit__walk(struct jit *jit, struct ruby *ruby);

/* frames.c */
/* Looks for the main thread, whose descriptor leads to each thread's calls. */
void ruby__follow_calls(struct jit *jit, struct ruby *ruby);
int ruby__read_frames(struct jit *jit, const struct jit_sample *sample);

/* x86_64.c */
#define YJIT_EXIT_BYTES 16
/* False unless the code begins as YJIT's exits do. */
bool yjit_frame__read(struct yjit_frame *frame, const uint8_t code[YJIT_EXIT_BYTES]);
/* The offset of the first entry in the code, or `size`. */
size_t yjit_frame__find_entry(const struct yjit_frame *frame, const uint8_t *code, size_t size);
/* Without the bytes, the code is taken to hold no entry and no exit. */
void yjit_frame__put_cfi(const struct yjit_frame *frame, const uint8_t *code, size_t size,
			 bytes_t *cfi);

#endif
