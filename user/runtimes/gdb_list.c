// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/gdb_list.h"

#include "base/util.h"
#include "gdb.skel.h"

#define MAX_ENTRIES 1000000
#define MAX_SYMFILE_BYTES (256U << 20)
#define MAX_WALK_BYTES (4ULL << 30)

struct listed {
	uint64_t address;
	struct gdb_entry entry;
};

typedef VEC(struct listed) listing_t;

const void *gdb_list__object(size_t *size)
{
	return gdb_bpf__elf_bytes(size);
}

int gdb_list__configure(struct jit_binary *binary, uint64_t *address, void *config)
{
	struct gdb_probe_config *probe = config;
	struct jit_symbol descriptor;
	int err = jit_binary_symbol(binary, GDB_DESCRIPTOR, &descriptor);

	probe->descriptor_offset = (int64_t)(descriptor.address - *address);
	return err;
}

/* A cycle is found by comparing with a mark that moves on at each power of two. */
static int read_list(struct jit *jit, uint64_t address, listing_t *list)
{
	uint64_t mark = 0;

	while (address) {
		struct gdb_entry entry;

		if (address == mark || list->count == MAX_ENTRIES) {
			jit_warn(
				jit,
				"its GDB JIT list is cyclic or has over %d entries; the rest is not read",
				MAX_ENTRIES);
			return 0;
		}
		if (jit_read(jit, address, &entry, sizeof(entry)))
			return -EAGAIN;
		*vec_add(list) = (struct listed){ address, entry };
		if (powerof2(list->count))
			mark = address;
		address = entry.next;
	}
	return 0;
}

/* The entry is read again afterwards: if it has changed, the symfile was freed meanwhile. */
static void read_symfile(struct jit *jit, const struct listed *listed, gdb_symfile_fn fn)
{
	size_t size = listed->entry.symfile_size;
	__cleanup_free void *symfile = xrealloc(NULL, size);
	struct gdb_entry again;

	if (!jit_read(jit, listed->entry.symfile, symfile, size) &&
	    !jit_read(jit, listed->address, &again, sizeof(again)) &&
	    again.symfile == listed->entry.symfile && again.symfile_size == size)
		fn(jit, symfile, size);
}

int gdb_list__walk(struct jit *jit, uint64_t descriptor_address, gdb_symfile_fn fn)
{
	__cleanup_vec listing_t list = {};
	struct gdb_descriptor descriptor;
	uint64_t total = 0;
	int err;

	if (jit_read(jit, descriptor_address, &descriptor, sizeof(descriptor)) ||
	    descriptor.version != 1)
		return -EAGAIN;
	err = read_list(jit, descriptor.first_entry, &list);
	for (size_t i = list.count; i--;) {
		uint64_t size = list.items[i].entry.symfile_size;

		if (size > MAX_SYMFILE_BYTES || (total += size) > MAX_WALK_BYTES)
			jit_warn(
				jit,
				"a GDB JIT symfile is over %u MiB, or all are over %llu GiB; those are not read",
				MAX_SYMFILE_BYTES >> 20, MAX_WALK_BYTES >> 30);
		else
			read_symfile(jit, &list.items[i], fn);
	}
	return err;
}
