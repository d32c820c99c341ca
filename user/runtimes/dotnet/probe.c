// SPDX-License-Identifier: BSD-2-Clause
/*
 * Finds CILJit::compileMethod in a stripped libclrjit.so. getJit() returns a static object, and
 * the method is the first of its virtual ones.
 */
#include <elf.h>

#include "arch/arch.h"
#include "dotnet.skel.h"
#include "dotnet_jit.h"
#include "runtimes/dotnet/clr.h"
#include "target/relocations.h"

#define MAX_FUNCTION_BYTES 64

/* The first global whose address the function takes, or 0. */
static uint64_t find_object(struct jit_binary *binary, uint64_t function)
{
	uint8_t code[MAX_FUNCTION_BYTES];
	struct code_cursor cursor = { code, sizeof(code), function };
	struct reference reference;

	if (jit_binary_read(binary, function, code, sizeof(code)))
		return 0;
	while (arch->next_reference(&cursor, &reference)) {
		if (reference.kind == REFERENCE_ADDRESS)
			return reference.value;
	}
	return 0;
}

static int configure(struct jit_binary *binary, uint64_t *address, void *config)
{
	int major = clr_layout__major(binary);

	/* The runtime's layouts are not at hand here. If these are wrong, only times suffer. */
	*(struct dotnet_probe_config *)config =
		(struct dotnet_probe_config){ .flags_offset = 6,
					      .name_offset = major == 8 ? 24 : 32 };
	*address = relocations__follow(binary,
				       relocations__follow(binary, find_object(binary, *address)));
	return *address && major >= 8 ? 0 : -ENOENT;
}

static const void *object(size_t *size)
{
	return dotnet_bpf__elf_bytes(size);
}

const struct jit_probe clr_compile_probe = {
	.symbol = "getJit",
	.object = object,
	.program = "dotnet_compile",
	.configure = configure,
};
