// SPDX-License-Identifier: BSD-2-Clause
/* Any JIT that hands ELF objects to debuggers: lli, clang-repl, numba and many more. */
#include "formats/object_functions.h"
#include "runtimes/addresses.h"
#include "runtimes/gdb_list.h"

static enum jit_detection gdb_detect(struct jit_binary *binary)
{
	if (jit_binary_symbol(binary, GDB_FUNCTION, NULL) ||
	    jit_binary_symbol(binary, GDB_DESCRIPTOR, NULL))
		return JIT_ABSENT;
	return JIT_PRESENT;
}

/* Each library that has the interface has a list of its own. */
static int gdb_bind(struct jit *jit, const struct jit_module *module)
{
	addresses_t *descriptors = jit->state = jit->state ?: xcalloc(1, sizeof(*descriptors));

	*vec_add(descriptors) = jit_module_address(module, GDB_DESCRIPTOR);
	return 0;
}

static void gdb_free(struct jit *jit)
{
	addresses_t *descriptors = jit->state;

	vec_free(descriptors);
	free(descriptors);
}

/* MCJIT announces an object before it relocates it. */
static void load_function(void *jit, struct jit_code *function)
{
	function->flags |= JIT_CODE_PENDING;
	jit_load(jit, function);
}

/* An entry can outlive its memory, as after clang-repl's %undo. */
static void load_if_mapped(void *jit, struct jit_code *function)
{
	uint8_t byte;

	if (jit_read(jit, function->start, &byte, 1) != -EFAULT)
		load_function(jit, function);
}

/* Such an entry must not take with it what has been compiled in its place. */
static void unload_function(void *jit, struct jit_code *function)
{
	struct jit_symbol live;

	if (!jit_lookup(jit, function->start, &live) ||
	    (live.address == function->start && live.size == function->size))
		jit_unload(jit, function->start, function->size);
}

/* A symfile that is not ELF is in a private format, and another runtime's business. */
static void decode_symfile(struct jit *jit, const void *symfile, size_t size, jit_object_fn fn)
{
	if (jit_object__each_function(symfile, size, fn, jit) == -EBADMSG)
		jit_warn(jit, "it registered a corrupt ELF object, whose functions get no names");
}

static void load_listed(struct jit *jit, const void *symfile, size_t size)
{
	decode_symfile(jit, symfile, size, load_if_mapped);
}

static int gdb_walk(struct jit *jit)
{
	const addresses_t *descriptors = jit->state;
	bool has_entries = false;
	int err = 0;

	vec_for_each(descriptor, descriptors) {
		struct gdb_descriptor list;

		err = gdb_list__walk(jit, *descriptor, load_listed) ?: err;
		has_entries |= !jit_read(jit, *descriptor, &list, sizeof(list)) && list.first_entry;
	}
	/* Many programs have the interface, and use it only with a debugging flag. */
	jit_describe(jit, "GDB JIT interface: %s",
		     has_entries ? "what it registers, earlier and new"
				 : "nothing is registered there so far");
	return err ?: JIT_WALK_COMPLETE;
}

static int gdb_decode(struct jit *jit, const struct jit_hit *hit)
{
	const struct jit_blob *symfile = &hit->blobs[GDB_BLOB_SYMFILE];

	if (hit->failed & (1U << GDB_BLOB_SYMFILE))
		return -EFAULT;
	if (hit->values[GDB_VALUE_ACTION] == GDB_REGISTER)
		decode_symfile(jit, symfile->data, symfile->size, load_function);
	else if (hit->values[GDB_VALUE_ACTION] == GDB_UNREGISTER)
		jit_object__each_range(symfile->data, symfile->size, unload_function, jit);
	return 0;
}

static const struct jit_probe gdb_probes[] = { GDB_PROBE };

const struct jit_runtime gdb_runtime = {
	.version = JIT_INTERFACE_VERSION,
	.name = "gdb",
	.probes = gdb_probes,
	.nr_probes = ARRAY_SIZE(gdb_probes),
	.detect = gdb_detect,
	.bind = gdb_bind,
	.walk = gdb_walk,
	.decode = gdb_decode,
	.free = gdb_free,
};
