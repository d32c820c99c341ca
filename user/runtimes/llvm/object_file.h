/* SPDX-License-Identifier: BSD-2-Clause */
/* How a probe copies the ELF image out of an llvm::object::ObjectFile. */
#ifndef JITSNOOP_OBJECT_FILE_H
#define JITSNOOP_OBJECT_FILE_H

#include "jitsnoop/plugin.h"

/* It begins with a vtable, a type and a MemoryBufferRef, in LLVM 14 to 22. */
#define CAPTURE_OBJECT_FILE(argument)                          \
	{                                                      \
		.fields = {                                    \
			{ JIT_FIELD_BUFFER,                    \
			  { argument, 1, .offsets = { 16 } },  \
			  { argument, 1, .offsets = { 24 } } } \
		}                                              \
	}

#endif
