// SPDX-License-Identifier: BSD-2-Clause
/* A trace has no frame of its own: it runs in the interpreter's, with room added for spills. */
#include "formats/x86_64.h"
#include "runtimes/luajit/trace.h"

/* From the return address of the interpreter's C frame down to a trace's stack pointer. */
#define FRAME_BYTES 96

void lua_trace__put_cfi(bytes_t *cfi, uint32_t stack_bytes)
{
	static const struct {
		int reg;
		int32_t below_cfa;
	} saved[] = { { X86_RBP, 16 }, { X86_RBX, 24 }, { X86_R15, 32 },
		      { X86_R14, 40 }, { X86_R12, 80 }, { X86_R13, 88 } };
	struct cfi_writer writer;

	cfi_writer__init(&writer, cfi);
	cfi_writer__set_cfa(&writer,
			    (struct cfi_place)CFI_PLUS(X86_RSP, FRAME_BYTES + stack_bytes));
	for (size_t i = 0; i < ARRAY_SIZE(saved); i++)
		cfi_writer__set_register(&writer, saved[i].reg,
					 (struct cfi_place)CFI_SAVED(saved[i].below_cfa));
}
