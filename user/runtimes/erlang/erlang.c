// SPDX-License-Identifier: BSD-2-Clause
/*
 * Erlang and Elixir. The JIT compiles a whole module as it is loaded, and always announces it
 * through the GDB JIT interface. OTP 25 never takes an announcement back: a purged module stays
 * on the list, and only the probe on the purge, or a newer module in its memory, gives it away.
 */
#include <zlib.h>

#include "base/ranges.h"
#include "runtimes/erlang/rules.h"
#include "runtimes/erlang/symfile.h"
#include "runtimes/gdb_list.h"

#define PURGE_FUNCTION "beamasm_purge_module"
#define MAX_MODULES 1000000
#define MAX_LISTED_BYTES (1U << 30)

struct beam_module {
	struct range range;
	uint32_t checksum; /* of the symfile */
	bool purged;
	void *symfile; /* only during a walk */
	size_t symfile_size;
};

struct modules {
	struct ranges tree;
	size_t count;
	size_t symfile_bytes;
};

struct erlang {
	uint64_t descriptor;
	struct modules known;
	struct modules listed; /* by the current walk */
};

/* A module whose functions are being loaded. */
struct loader {
	struct jit *jit;
	struct code_cursor memory; /* empty if it cannot be read */
	uint64_t end; /* of the functions so far */
};

enum {
	PROBE_REGISTER,
	PROBE_PURGE
};

static const struct jit_probe erlang_probes[] = {
	[PROBE_REGISTER] = GDB_PROBE,
	[PROBE_PURGE] = { .symbol = PURGE_FUNCTION },
};

static void modules_remove(struct modules *modules, uint64_t start, uint64_t end)
{
	ranges__for_each_in(struct beam_module, module, &modules->tree, start, end) {
		ranges__remove(&modules->tree, &module->range);
		modules->count--;
		modules->symfile_bytes -= module->symfile_size;
		free(module->symfile);
		free(module);
	}
}

/* Whatever had some of its memory must have been purged. */
static struct beam_module *modules_add(struct jit *jit, struct modules *modules,
				       const struct beam_module *module)
{
	struct beam_module *copy;

	modules_remove(modules, module->range.start, module->range.end);
	if (modules->count == MAX_MODULES || modules->symfile_bytes > MAX_LISTED_BYTES) {
		jit_warn(jit, "it has over %d modules or %u MiB of symbols; the rest get no names",
			 MAX_MODULES, MAX_LISTED_BYTES >> 20);
		return NULL;
	}
	copy = xcalloc(1, sizeof(*copy));
	copy->range = module->range;
	copy->checksum = module->checksum;
	ranges__insert(&modules->tree, &copy->range);
	modules->count++;
	return copy;
}

static struct beam_module *known_at(struct erlang *erlang, uint64_t start)
{
	struct range *range = ranges__first_in(&erlang->known.tree, start, start + 1);

	return range && range->start == start ? (struct beam_module *)range : NULL;
}

static bool identify(struct jit *jit, const void *symfile, size_t size, struct beam_module *module)
{
	struct jit_symbol memory;
	int err = erlang_symfile__check(symfile, size, &memory);

	if (err == -EBADMSG)
		jit_warn(jit, "a module's symbols are not in the format of OTP 25 to 29; "
			      "its code gets a region label");
	if (err)
		return false;
	*module = (struct beam_module){
		.range = { .start = memory.address, .end = memory.address + memory.size },
		.checksum = crc32_z(0, symfile, size),
	};
	return true;
}

/* Functions that overlap would multiply the work of finding their rules. */
static void load_function(void *context, const struct jit_code *function)
{
	struct loader *loader = context;
	struct jit_code code = *function;
	__cleanup_vec bytes_t cfi = {};

	if (loader->memory.size && code.start >= loader->end) {
		loader->end = code.start + code.size;
		erlang__put_rules(&cfi, &loader->memory, &code);
		code.bytes = loader->memory.bytes + (code.start - loader->memory.address);
		code.cfi = cfi.items;
		code.cfi_size = cfi.count;
	}
	jit_load(loader->jit, &code);
}

static void load_module(struct jit *jit, const struct beam_module *module, const void *symfile,
			size_t size)
{
	uint64_t start = module->range.start, code_size = range__size(&module->range);
	struct erlang *erlang = jit->state;
	__cleanup_free uint8_t *code = NULL;
	struct loader loader = { jit };

	if (!modules_add(jit, &erlang->known, module))
		return;
	code = code_size <= JIT_MAX_CODE_BYTES ? xrealloc(NULL, code_size) : NULL;
	if (code && !jit_read(jit, start, code, code_size))
		loader.memory = (struct code_cursor){ code, code_size, start };
	erlang_symfile__each_function(symfile, size, load_function, &loader);
}

static void note_listed(struct jit *jit, const void *symfile, size_t size)
{
	struct erlang *erlang = jit->state;
	struct beam_module module, *listed;

	if (!identify(jit, symfile, size, &module))
		return;
	listed = modules_add(jit, &erlang->listed, &module);
	if (listed) {
		listed->symfile = xmemdup(symfile, size);
		listed->symfile_size = size;
		erlang->listed.symfile_bytes += size;
	}
}

static int erlang_walk(struct jit *jit)
{
	struct erlang *erlang = jit->state;
	int err = gdb_list__walk(jit, erlang->descriptor, note_listed);

	ranges__for_each(struct beam_module, listed, &erlang->listed.tree) {
		const struct beam_module *known = known_at(erlang, listed->range.start);

		if (!known || !known->purged || known->checksum != listed->checksum)
			load_module(jit, listed, listed->symfile, listed->symfile_size);
	}
	modules_remove(&erlang->listed, 0, UINT64_MAX);
	return err ?: JIT_WALK_COMPLETE;
}

static void purge(struct jit *jit, uint64_t start)
{
	struct beam_module *module = known_at(jit->state, start);

	if (module) {
		module->purged = true;
		jit_unload(jit, start, range__size(&module->range));
	}
}

static int erlang_decode(struct jit *jit, const struct jit_hit *hit)
{
	const struct jit_blob *symfile = &hit->blobs[GDB_BLOB_SYMFILE];
	struct erlang *erlang = jit->state;
	struct beam_module module;

	if (hit->probe == &erlang_probes[PROBE_PURGE]) {
		purge(jit, hit->args[0]);
		return 0;
	}
	if (hit->failed & (1U << GDB_BLOB_SYMFILE))
		return -EFAULT;
	if (!identify(jit, symfile->data, symfile->size, &module))
		return 0;
	if (hit->values[GDB_VALUE_ACTION] == GDB_REGISTER) {
		load_module(jit, &module, symfile->data, symfile->size);
	} else if (hit->values[GDB_VALUE_ACTION] == GDB_UNREGISTER) {
		modules_remove(&erlang->known, module.range.start, module.range.end);
		jit_unload(jit, module.range.start, range__size(&module.range));
	}
	return 0;
}

static enum jit_detection erlang_detect(struct jit_binary *binary)
{
	if (jit_binary_symbol(binary, PURGE_FUNCTION, NULL) ||
	    jit_binary_symbol(binary, GDB_DESCRIPTOR, NULL))
		return JIT_ABSENT;
	return JIT_PRESENT;
}

static int erlang_bind(struct jit *jit, const struct jit_module *module)
{
	struct erlang *erlang = jit->state = jit->state ?: xcalloc(1, sizeof(*erlang));

	erlang->descriptor = jit_module_address(module, GDB_DESCRIPTOR);
	jit_describe(jit, "Erlang/OTP in %s: functions and lines, earlier and new",
		     jit_binary_name(module->binary));
	return 0;
}

static void erlang_free(struct jit *jit)
{
	struct erlang *erlang = jit->state;

	modules_remove(&erlang->known, 0, UINT64_MAX);
	free(erlang);
}

const struct jit_runtime erlang_runtime = {
	.version = JIT_INTERFACE_VERSION,
	.name = "erlang",
	.probes = erlang_probes,
	.nr_probes = ARRAY_SIZE(erlang_probes),
	.detect = erlang_detect,
	.bind = erlang_bind,
	.walk = erlang_walk,
	.decode = erlang_decode,
	.free = erlang_free,
};
