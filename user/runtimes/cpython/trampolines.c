// SPDX-License-Identifier: BSD-2-Clause
/*
 * With -X perf each function is called through a trampoline of its own, which puts its name in
 * call stacks. Nothing in memory leads from a trampoline to its function, so earlier ones come
 * from the perf map that Python holds open. It is only read.
 */
#include <dwarf.h>

#include "formats/eh_frame.h"
#include "runtimes/cpython/cpython.h"

#define OWN_MAP "*/perf-[0-9]*.map"
#define MAX_TRAMPOLINES (1U << 20)
#define MAX_TRAMPOLINE_BYTES 32
#define MAX_MAP_BYTES (256U << 20)
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define ENDBR64_BYTES 4

/* Either may come after an endbr64. The CFI is padded with DW_CFA_nop. */
static const struct shape {
	const char *code;
	uint8_t cfi[12];
} shapes[] = {
	/* sub $8, %rsp; call *%rcx; add $8, %rsp; ret */
	{ "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3",
	  { DW_CFA_advance_loc | 4, DW_CFA_def_cfa_offset, 16, DW_CFA_advance_loc | 6,
	    DW_CFA_def_cfa_offset, 8 } },
	/* push %rbp; mov %rsp, %rbp; call *%rcx; pop %rbp; ret */
	{ "\x55\x48\x89\xe5\xff\xd1\x5d\xc3",
	  { DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 16, DW_CFA_offset | DWARF_RBP, 2,
	    DW_CFA_advance_loc | 6, DW_CFA_def_cfa_offset, 8, DW_CFA_same_value, DWARF_RBP } },
};

/* False if the code there is no trampoline. */
static bool describe_frame(struct jit *jit, uint64_t start, uint64_t size, struct shape *found)
{
	char code[MAX_TRAMPOLINE_BYTES + 1] = {};
	size_t skipped;

	if (size > MAX_TRAMPOLINE_BYTES || jit_read(jit, start, code, size))
		return false;
	skipped = starts_with(code, ENDBR64) ? ENDBR64_BYTES : 0;
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		if (starts_with(code + skipped, shapes[i].code)) {
			*found = shapes[i];
			found->cfi[0] += skipped;
			return true;
		}
	}
	return false;
}

static void load(struct jit *jit, struct jit_code code, const struct shape *shape)
{
	struct cpython *python = jit->state;

	if (shape) {
		code.tier = JIT_TIER_TRAMPOLINE;
		code.cfi = shape->cfi;
		code.cfi_size = sizeof(shape->cfi);
	}
	if (python->trampolines.count < MAX_TRAMPOLINES)
		*vec_add(&python->trampolines) = code.start;
	jit_load(jit, &code);
}

/* Extensions may announce code of their own this way too. */
void cpython__load_trampoline(struct jit *jit, uint64_t start, uint64_t size, const char *name)
{
	struct shape shape;

	load(jit, (struct jit_code){ start, size, name },
	     describe_frame(jit, start, size, &shape) ? &shape : NULL);
}

/* The map may begin with the lines of a former owner of the PID, so the code must be there. */
static void load_line(struct jit *jit, char *line)
{
	struct jit_code code = { strtoull(line, &line, 16) };
	char *end = strchr(line, '\n');
	struct shape shape;

	code.size = strtoull(line, &line, 16);
	if (!end || *line != ' ' || !describe_frame(jit, code.start, code.size, &shape))
		return;
	*end = '\0';
	code.name = line + 1;
	load(jit, code, &shape);
}

/* A child's map lacks the trampolines of its parent, though its stack still runs through them. */
static void confirm_known(struct jit *jit)
{
	struct cpython *python = jit->state;
	__cleanup_vec addresses_t starts = take(python->trampolines, (addresses_t){});
	struct jit_symbol range;

	vec_for_each(start, &starts) {
		const char *name = jit_lookup(jit, *start, &range);
		struct shape shape;

		if (name && describe_frame(jit, range.address, range.size, &shape))
			load(jit, (struct jit_code){ range.address, range.size, name }, &shape);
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
