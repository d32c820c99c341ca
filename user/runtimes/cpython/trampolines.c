// SPDX-License-Identifier: BSD-2-Clause
/*
 * With -X perf each function is called through a trampoline of its own, which puts its name in
 * call stacks. Nothing in memory leads from a trampoline to its function, so earlier ones come
 * from the perf map that Python holds open. It is only read.
 */
#include "runtimes/cpython/cpython.h"

#define OWN_MAP "*/perf-[0-9]*.map"
#define MAX_TRAMPOLINES (1U << 20)
#define MAX_TRAMPOLINE_BYTES 32
#define MAX_MAP_BYTES (256U << 20)

/* Loads the code as a trampoline, if that is what lies there. With `always`, other code too. */
static void load(struct jit *jit, struct jit_code code, bool always)
{
	struct cpython *python = jit->state;
	uint8_t bytes[MAX_TRAMPOLINE_BYTES];
	__cleanup_vec bytes_t cfi = {};

	if (code.size <= sizeof(bytes) && !jit_read(jit, code.start, bytes, code.size) &&
	    for_arch(cpython_machine)->put_trampoline_cfi(&cfi, bytes, code.size)) {
		code.tier = JIT_TIER_TRAMPOLINE;
		code.cfi = cfi.items;
		code.cfi_size = cfi.count;
	} else if (!always) {
		return;
	}
	if (python->trampolines.count < MAX_TRAMPOLINES)
		*vec_add(&python->trampolines) = code.start;
	jit_load(jit, &code);
}

/* Extensions may announce code of their own this way too. */
void cpython__load_trampoline(struct jit *jit, uint64_t start, uint64_t size, const char *name)
{
	load(jit, (struct jit_code){ start, size, name }, true);
}

/* The map may begin with the lines of a former owner of the PID, so the code must be there. */
static void load_line(struct jit *jit, char *line)
{
	struct jit_code code = { strtoull(line, &line, 16) };
	char *end = strchr(line, '\n');

	code.size = strtoull(line, &line, 16);
	if (!end || *line != ' ')
		return;
	*end = '\0';
	code.name = line + 1;
	load(jit, code, false);
}

/* A child's map lacks the trampolines of its parent, though its stack still runs through them. */
static void confirm_known(struct jit *jit)
{
	struct cpython *python = jit->state;
	__cleanup_vec addresses_t starts = take(python->trampolines, (addresses_t){});
	struct jit_symbol range;

	vec_for_each(start, &starts) {
		const char *name = jit_lookup(jit, *start, &range);

		if (name)
			load(jit, (struct jit_code){ range.address, range.size, name }, false);
	}
}

void cpython__walk_trampolines(struct jit *jit)
{
	__cleanup_close int fd = jit_reopen_file(jit, OWN_MAP);
	__cleanup_fclose FILE *map = fd < 0 ? NULL : fdopen(fd, "r");
	char line[JIT_MAX_STRING_BYTES];

	confirm_known(jit);
	if (!map)
		return;
	fd = -1;
	for (size_t count = 0; fgets(line, sizeof(line), map); count++) {
		if (count == MAX_TRAMPOLINES || ftello(map) > MAX_MAP_BYTES) {
			jit_warn(jit, "its perf map is too long; the rest of it gives no names");
			break;
		}
		load_line(jit, line);
	}
}
