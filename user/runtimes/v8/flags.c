// SPDX-License-Identifier: BSD-2-Clause
/* The flags that keep V8 from optimising. They are found by name, in its own table of them. */
#include "runtimes/health.h"
#include "runtimes/reader.h"
#include "runtimes/v8/v8.h"

#define MAX_FLAGS 4096
#define MAX_NAME_BYTES 64
/* A program can set them as it runs, and Node does so as it starts. */
#define REREAD_NS (2 * NS_PER_SEC)

struct flag {
	uint64_t type, name, value, rest[4];
};

static const char *const flag_names[NR_V8_FLAGS] = {
	[V8_FLAG_JITLESS] = "jitless",
	[V8_FLAG_TURBOFAN] = "turbofan",
	[V8_FLAG_SIZE_LIMIT] = "max_optimized_bytecode_size",
};

static void find_flags(struct v8 *v8, struct reader *reader)
{
	char name[MAX_NAME_BYTES];
	struct jit_symbol table;
	struct flag flag;

	if (jit_binary_symbol(v8->binary, "_ZN2v88internal5flagsE", &table) &&
	    jit_binary_symbol(v8->binary, "_ZN2v88internal12_GLOBAL__N_15flagsE", &table))
		return;
	for (size_t i = 0; i < MIN(table.size / sizeof(flag), MAX_FLAGS) && !reader->lost; i++) {
		reader__copy(reader, v8->bias + table.address + i * sizeof(flag), &flag,
			     sizeof(flag));
		reader__string(reader, flag.name, name, sizeof(name));
		for (size_t id = 0; id < NR_V8_FLAGS; id++) {
			if (!strcmp(name, flag_names[id]))
				v8->flags.addresses[id] = flag.value;
		}
	}
}

void v8__report_health(struct v8 *v8, bool sees_deopts)
{
	__cleanup_reader struct reader reader = { v8->jit };
	struct jit_health health = { JIT_COMPILER_ON, sees_deopts };
	const uint64_t *addresses = v8->flags.addresses;
	uint64_t now = now_ns();

	if (now < v8->flags.due_ns)
		return;
	v8->flags.due_ns = now + REREAD_NS;
	if (!addresses[V8_FLAG_JITLESS])
		find_flags(v8, &reader);
	reader.err = 0;
	if (reader__number(&reader, addresses[V8_FLAG_JITLESS], sizeof(bool))) {
		health.compiler = JIT_COMPILER_OFF;
		strcpy(health.setting, "--jitless");
	} else if (!reader__number(&reader, addresses[V8_FLAG_TURBOFAN], sizeof(bool))) {
		strcpy(health.setting, "--no-opt");
	}
	v8->flags.size_limit =
		reader__number(&reader, addresses[V8_FLAG_SIZE_LIMIT], sizeof(uint32_t));
	if (reader.err)
		health = (struct jit_health){ JIT_COMPILER_UNSEEN, sees_deopts };
	if (!reader.lost)
		jit_report_health(v8->jit, &health);
}
