// SPDX-License-Identifier: BSD-2-Clause
/* Instructions, as each processor's: all that decodes them, and that makes unwind rules of them. */
#include <libelf.h>

#include "formats/cfi.h"
#include "runtimes/cpython/cpython.h"
#include "runtimes/hotspot/machine.h"
#include "runtimes/v8/machine.h"

static void use_rules(bytes_t *cfi, size_t size)
{
	struct jit_code code = { .size = size, .cfi = cfi->items, .cfi_size = cfi->count };

	free(cfi_rule__from_code(&code, size / 2));
	vec_free(cfi);
}

static void decode(const uint8_t *code, size_t size)
{
	struct code_cursor cursor = { code, size };
	struct reference reference;
	uint64_t target;

	while (arch->next_reference(&cursor, &reference))
		;
	for (size_t at = 0; for_arch(v8_machine)->find_branch(code, size, &at, &target);)
		at++;
	arch->ends_in_call(code, size);
	arch->last_callee(code, size, size);
	if (arch->last_sp_change)
		arch->last_sp_change(code, size);
	if (arch->locals_bytes)
		arch->locals_bytes(code, size);
}

static void describe(const struct frame_shape *shape, const uint8_t *code, size_t size)
{
	const struct cpython_machine *cpython = for_arch(cpython_machine);
	bytes_t cfi = {};

	for_arch(hotspot_machine)->put_cfi(shape, code, size, &cfi);
	use_rules(&cfi, size);
	for_arch(v8_machine)->describe_frames(&cfi, code, size);
	use_rules(&cfi, size);
	cpython->put_trampoline_cfi(&cfi, code, size);
	use_rules(&cfi, size);
	if (cpython->put_executor_cfi)
		cpython->put_executor_cfi(&cfi, code, size);
	use_rules(&cfi, size);
}

/* The input is a frame_shape, and then the code. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct arch *const all[] = { &arch_x86_64, &arch_arm64 };
	struct frame_shape shape;

	if (size <= sizeof(shape))
		return 0;
	memcpy(&shape, data, sizeof(shape));
	shape.kind %= SHAPE_RETURN_BARRIER + 1;
	elf_version(EV_CURRENT);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		arch = all[i];
		decode(data + sizeof(shape), size - sizeof(shape));
		describe(&shape, data + sizeof(shape), size - sizeof(shape));
	}
	return 0;
}
