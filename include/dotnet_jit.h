/* SPDX-License-Identifier: BSD-2-Clause */
/* What the probe on .NET's compiler needs and sends. */
#ifndef JITSNOOP_DOTNET_JIT_H
#define JITSNOOP_DOTNET_JIT_H

#include <linux/types.h>

/* The low bits of a MethodDesc's flags say which subclass it is. */
#define DOTNET_METHOD_KIND_MASK 7
#define DOTNET_METHOD_INSTANTIATED 5
#define DOTNET_METHOD_DYNAMIC 7

struct dotnet_probe_config {
	__u32 flags_offset; /* in a MethodDesc */
	__u32 name_offset; /* in a DynamicMethodDesc */
};

#define DOTNET_VALUE_METHOD 0
#define DOTNET_BLOB_NAME 1 /* sent for a dynamic method only */

#endif
