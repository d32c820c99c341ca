// SPDX-License-Identifier: BSD-2-Clause
/* glibc's thread descriptor, and the two forms of CPython's trampoline. */
#include "formats/x86_64.h"
#include "runtimes/cpython/cpython.h"

/* Each has one row from after its first instruction up to its `ret`. */
static const struct {
	const char *code;
	size_t first_bytes;
	struct cfi_row row;
} forms[] = {
	/* sub $8, %rsp; call *%rcx; add $8, %rsp; ret */
	{ "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3", 4, { CFI_PLUS(X86_RSP, 16) } },
	/* push %rbp; mov %rsp, %rbp; call *%rcx; pop %rbp; ret */
	{ "\x55\x48\x89\xe5\xff\xd1\x5d\xc3", 1, RBP_PUSHED },
};

static bool put_trampoline_cfi(bytes_t *cfi, const uint8_t *code, size_t size)
{
	size_t start = x86_64__landing_pad_bytes(code, size);
	struct cfi_writer writer;

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		size_t length = strlen(forms[i].code);

		if (size - start < length || memcmp(code + start, forms[i].code, length) != 0)
			continue;
		cfi_writer__init(&writer, cfi);
		cfi_writer__set_row(&writer, start + forms[i].first_bytes, forms[i].row);
		cfi_writer__set_row(&writer, start + length - 1, (struct cfi_row)FRAMELESS);
		return true;
	}
	return false;
}

static uint64_t find_thread_pointer(struct jit *jit, uint64_t descriptor)
{
	return descriptor;
}

const struct cpython_machine cpython_machine_x86_64 = {
	.keys_in_descriptor = 784,
	.find_thread_pointer = find_thread_pointer,
	.put_trampoline_cfi = put_trampoline_cfi,
	.put_executor_cfi = cpython_x86_64__put_executor_cfi,
};
