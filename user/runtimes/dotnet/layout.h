/* SPDX-License-Identifier: BSD-2-Clause */
/* Where CoreCLR keeps things: from its contract descriptor, or from a table for .NET 8 and 9. */
#ifndef JITSNOOP_DOTNET_LAYOUT_H
#define JITSNOOP_DOTNET_LAYOUT_H

#include "base/util.h"
#include "jitsnoop/plugin.h"

#define CLR_GLOBALS_SYMBOL "g_dacTable"

/* Our name, the descriptor's type and field ("!" is the type's size), and the offset in .NET 8. */
#define CLR_OFFSETS(X)                                                         \
	X(fragment_next, "RangeSectionFragment", "Next", 0)                    \
	X(fragment_section, "RangeSectionFragment", "RangeSection", 24)        \
	X(section_start, "RangeSection", "RangeBegin", 0)                      \
	X(section_end, "RangeSection", "RangeEndOpen", 8)                      \
	X(section_flags, "RangeSection", "Flags", 16)                          \
	X(section_module, "RangeSection", "R2RModule", 32)                     \
	X(section_heap, "RangeSection", "HeapList", 40)                        \
	X(heap_end, "CodeHeapListNode", "EndAddress", 24)                      \
	X(heap_map_base, "CodeHeapListNode", "MapBase", 32)                    \
	X(heap_map, "CodeHeapListNode", "HeaderMap", 40)                       \
	X(header_method, "RealCodeHeader", "MethodDesc", 24)                   \
	X(header_nr_parts, "RealCodeHeader", "NumUnwindInfos", 32)             \
	X(header_parts, "RealCodeHeader", "UnwindInfos", 36)                   \
	X(method_token, "MethodDesc", "Flags3AndTokenRemainder", 0)            \
	X(method_chunk_index, "MethodDesc", "ChunkIndex", 2)                   \
	X(method_flags, "MethodDesc", "Flags", 6)                              \
	X(instance_arguments, "InstantiatedMethodDesc", "PerInstInfo", 16)     \
	X(instance_count, "InstantiatedMethodDesc", "NumGenericArgs", 26)      \
	X(dynamic_name, "DynamicMethodDesc", "MethodName", 24)                 \
	X(chunk_bytes, "MethodDescChunk", "!", 24)                             \
	X(chunk_type, "MethodDescChunk", "MethodTable", 0)                     \
	X(chunk_token, "MethodDescChunk", "FlagsAndTokenRange", 18)            \
	X(type_flags, "MethodTable", "MTFlags", 0)                             \
	X(type_base_size, "MethodTable", "BaseSize", 4)                        \
	X(type_flags2, "MethodTable", "MTFlags2", 8)                           \
	X(type_nr_virtuals, "MethodTable", "NumVirtuals", 12)                  \
	X(type_module, "MethodTable", "Module", 24)                            \
	X(type_canonical, "MethodTable", "EEClassOrCanonMT", 40)               \
	X(type_dictionaries, "MethodTable", "PerInstInfo", 48)                 \
	X(generics_nr_dictionaries, "GenericsDictInfo", "NumDicts", 4)         \
	X(generics_count, "GenericsDictInfo", "NumTypeArgs", 6)                \
	X(module_assembly, "Module", "PEAssembly", 272)                        \
	X(module_precompiled, "Module", "ReadyToRunInfo", 1152)                \
	X(module_emitted, "Module", "DynamicMetadata", 1688)                   \
	X(emitted_size, "DynamicMetadata", "Size", 0)                          \
	X(emitted_data, "DynamicMetadata", "Data", 16)                         \
	X(assembly_image, "PEAssembly", "PEImage", 8)                          \
	X(image_layout, "PEImage", "LoadedImageLayout", 120)                   \
	X(layout_base, "PEImageLayout", "Base", 8)                             \
	X(layout_size, "PEImageLayout", "Size", 16)                            \
	X(layout_flags, "PEImageLayout", "Flags", 20)                          \
	X(precompiled_composite, "ReadyToRunInfo", "CompositeInfo", 40)        \
	X(precompiled_parts, "ReadyToRunInfo", "RuntimeFunctions", 80)         \
	X(precompiled_nr_parts, "ReadyToRunInfo", "NumRuntimeFunctions", 88)   \
	X(precompiled_map, "ReadyToRunInfo", "EntryPointToMethodDescMap", 432) \
	X(map_buckets, "HashMap", "Buckets", 16)

struct clr_layout {
	int major;
	uint64_t range_map; /* 0 until the rest is known */
#define CLR_MEMBER(name, type, field, offset) uint16_t name;
	CLR_OFFSETS(CLR_MEMBER)
#undef CLR_MEMBER
};

/* The major version of .NET that a library belongs to, or 0. */
int clr_layout__major(struct jit_binary *binary);
/*
 * The caller has set `major`. -EAGAIN while the runtime starts, -ENOTSUP for a version whose
 * structures are unknown.
 */
int clr_layout__read(struct clr_layout *layout, struct jit *jit, const struct jit_module *coreclr);

#endif
