// SPDX-License-Identifier: BSD-2-Clause
/* glibc's thread descriptor, and CPython's trampoline. */
#include "formats/arm64.h"
#include "runtimes/cpython/cpython.h"

#define MIN_DESCRIPTOR_BYTES 1024
#define MAX_DESCRIPTOR_BYTES 4096
#define MAX_TLS_ALIGNMENT 4096

/* What the thread pointer points to, and an entry of the vector there. */
struct two_words {
	uint64_t pointer, other;
};

/*
 * The descriptor lies below the thread pointer, and its size differs by the version of glibc. Above
 * it comes a pointer to the vector of TLS blocks, and then the first of those blocks.
 */
static uint64_t find_thread_pointer(struct jit *jit, uint64_t descriptor)
{
	struct two_words head, first;

	for (uint64_t at = descriptor + MIN_DESCRIPTOR_BYTES;
	     at < descriptor + MAX_DESCRIPTOR_BYTES && !jit_read(jit, at, &head, sizeof(head));
	     at += sizeof(head)) {
		if (head.pointer && !head.other &&
		    !jit_read(jit, head.pointer + sizeof(first), &first, sizeof(first)) &&
		    first.pointer - at - sizeof(head) < MAX_TLS_ALIGNMENT)
			return at;
	}
	return 0;
}

static bool put_trampoline_cfi(bytes_t *cfi, const uint8_t *code, size_t size)
{
	/* stp x29, x30, [sp, -16]!; mov x29, sp; blr x3; ldp x29, x30, [sp], 16 */
	static const uint32_t form[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0060, 0xa8c17bfd };
	/* It may begin with a landing pad, and sign its return address. */
	size_t within = MIN(size, sizeof(form) + 2 * sizeof(*form));

	if (!memmem(code, within, form, sizeof(form)))
		return false;
	arm64_code__put_cfi(&(struct arm64_code){ code, size }, cfi);
	return true;
}

const struct cpython_machine cpython_machine_arm64 = {
	.keys_in_descriptor = 272,
	.find_thread_pointer = find_thread_pointer,
	.put_trampoline_cfi = put_trampoline_cfi,
};
