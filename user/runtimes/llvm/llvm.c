// SPDX-License-Identifier: BSD-2-Clause
/*
 * JITs that tell no debugger of their code, such as PostgreSQL's. LLVM's linkers give the names,
 * and the registration of the .eh_frame gives the addresses. With no LLVM, that gives bare ranges.
 */
#include "abi.h"
#include "formats/object_functions.h"
#include "formats/orc_perf.h"
#include "frame.h"
#include "frame.skel.h"
#include "runtimes/llvm/backfill.h"
#include "runtimes/llvm/linking.h"
#include "runtimes/llvm/object_file.h"
#include "runtimes/llvm/veneers.h"

#define JITLINK_LOAD "_ZN4llvm7jitlink35createLinkGraphFromELFObject_x86_64E*"
#define RUNTIME_DYLD_LOAD "_ZN4llvm14RuntimeDyldELF10loadObjectE*"
#define ORC_SESSION "_ZN4llvm3orc16ExecutionSessionC*"
#define REGISTER_FRAME "__register_frame"

enum probe {
	PROBE_RUNTIME_DYLD,
	PROBE_JITLINK,
	PROBE_ORC_FRAME,
	PROBE_ORC_PERF,
	PROBE_REGISTER,
	PROBE_DEREGISTER,
};

struct llvm {
	struct jit *jit;
	struct linking linking;
	struct frames frames;
	struct frame *current; /* whose functions are being loaded */
	bool has_linker;
};

static const void *frame_object(size_t *size)
{
	return frame_bpf__elf_bytes(size);
}

static int configure_range(struct jit_binary *binary, uint64_t *address, void *config)
{
	((struct frame_probe_config *)config)->takes_range = true;
	return 0;
}

static const struct jit_probe llvm_probes[] = {
	[PROBE_RUNTIME_DYLD] = { RUNTIME_DYLD_LOAD,
				 CAPTURE_OBJECT_FILE(JIT_ARG2 + RESULT_ARGUMENTS) },
	/* A MemoryBufferRef is passed on the stack. */
	[PROBE_JITLINK] = { JITLINK_LOAD,
			    { { { JIT_FIELD_BUFFER,
				  { JIT_STACK, 1, .offsets = { 8 } },
				  { JIT_STACK, 1, .offsets = { 16 } } } } } },
	/* It knows the table's end. For libgcc's probe, a zero word in the middle ends it. */
	[PROBE_ORC_FRAME] = { "llvm_orc_registerEHFrameSection*", .object = frame_object,
			      .program = "frame_register", .configure = configure_range },
	[PROBE_ORC_PERF] = { "llvm_orc_registerJITLoaderPerfImpl",
			     { { { JIT_FIELD_BUFFER, { JIT_ARG1 }, { JIT_ARG2 } } } } },
	[PROBE_REGISTER] = { REGISTER_FRAME, .object = frame_object, .program = "frame_register" },
	[PROBE_DEREGISTER] = { "__deregister_frame" },
};

static bool has_linker(struct jit_binary *binary)
{
	return !jit_binary_symbol(binary, RUNTIME_DYLD_LOAD, NULL) ||
	       !jit_binary_symbol(binary, JITLINK_LOAD, NULL);
}

static enum jit_detection llvm_detect(struct jit_binary *binary)
{
	if (has_linker(binary))
		return JIT_PRESENT;
	return jit_binary_symbol(binary, REGISTER_FRAME, NULL) ? JIT_ABSENT : JIT_INCIDENTAL;
}

static int llvm_bind(struct jit *jit, const struct jit_module *module)
{
	struct llvm *llvm = jit->state = jit->state ?: xcalloc(1, sizeof(*llvm));

	llvm->jit = jit;
	if (jit_module_address(module, REGISTER_FRAME))
		libgcc__find_roots(module, &llvm->frames.roots);
	if (has_linker(module->binary)) {
		llvm->has_linker = true;
		llvm->frames.has_orc |= !jit_binary_symbol(module->binary, ORC_SESSION, NULL);
		jit_describe(
			jit,
			"LLVM's linkers in %s: new code, and the global functions of earlier code%s",
			jit_binary_name(module->binary),
			arch == &arch_x86_64 ? "" : "; JITLink is not supported on arm64");
	} else if (!llvm->has_linker) {
		jit_describe(jit,
			     "frames registered with %s: each function's range, without a name",
			     jit_binary_name(module->binary));
	}
	return 0;
}

static void llvm_fork(struct jit *child, const struct jit *parent)
{
	const struct llvm *original = parent->state;
	struct llvm *llvm = child->state;

	if (original && llvm)
		frames__copy(&llvm->frames, &original->frames);
}

static void llvm_free(struct jit *jit)
{
	struct llvm *llvm = jit->state;

	linking__free(&llvm->linking);
	frames__free(&llvm->frames);
	free(llvm);
}

static int llvm_walk(struct jit *jit)
{
	return backfill__walk(jit, &((struct llvm *)jit->state)->frames);
}

static void load_function(void *context, struct jit_code *function)
{
	struct llvm *llvm = context;

	frames__load(llvm->jit, &llvm->frames, llvm->current, function);
}

static bool are_all_named(struct jit *jit, const fdes_t *fdes)
{
	vec_for_each(fde, fdes) {
		if (!function__is_named(jit, fde->start, fde->size))
			return false;
	}
	return true;
}

static void load_frame(struct llvm *llvm, const struct jit_hit *hit)
{
	const struct jit_blob *table = &hit->blobs[FRAME_BLOB_TABLE];
	__cleanup_vec fdes_t fdes = {};
	struct unlinked *unlinked;

	fdes__parse(&fdes, table->data, table->size, table->address, 0);
	unlinked = linking__take(&llvm->linking, &fdes, hit->blobs);
	if (unlinked && !are_all_named(llvm->jit, &fdes))
		jit_object__report(&unlinked->object, load_function, llvm);
	unlinked__free(unlinked);
	vec_for_each(fde, &fdes)
		load_function(llvm, &(struct jit_code){ fde->start, fde->size, .cfi = fde->cfi,
							.cfi_size = fde->cfi_size });
	veneers__load(llvm->jit, &llvm->frames, llvm->current, &fdes);
	/* Its link may have begun before the probes were attached. */
	if (llvm->frames.has_orc && !are_all_named(llvm->jit, &fdes))
		jit_request_walk(llvm->jit);
}

static void decode_frame(struct llvm *llvm, const struct jit_hit *hit, bool from_orc)
{
	uint64_t address = hit->values[FRAME_BLOB_TABLE];
	struct frame *known = frames__find(&llvm->frames, address);

	if (known && take(known->awaits_libgcc, false) && !from_orc)
		return;
	for (size_t i = FRAME_BLOB_TABLE + 1; i < JIT_MAX_BLOBS; i++)
		jit_finish_code(llvm->jit, &hit->blobs[i]);
	llvm->current = frames__add(&llvm->frames, address, hit->time_ns);
	if (llvm->current)
		llvm->current->awaits_libgcc = from_orc;
	load_frame(llvm, hit);
	llvm->current = NULL;
}

/* The object has local functions too, so the batch serves only if the object was not seen. */
static int decode_perf_batch(struct llvm *llvm, const struct jit_blob *blob)
{
	__cleanup(orc_batch__free) struct orc_batch batch = {};
	__cleanup_free void *table = NULL;
	__cleanup_vec fdes_t fdes = {};

	if (orc_batch__parse(&batch, blob->data, blob->size)) {
		jit_warn(llvm->jit,
			 "it sent perf records in an unknown form, which are passed over");
		return 0;
	}
	if (!batch.functions.count || linking__defines(&llvm->linking, batch.functions.items->name))
		return 0;
	table = xrealloc(NULL, batch.eh_frame.size);
	if (!jit_read(llvm->jit, batch.eh_frame.address, table, batch.eh_frame.size))
		fdes__parse(&fdes, table, batch.eh_frame.size, batch.eh_frame.address, 0);
	vec_sort(&fdes, fdes__compare_starts);
	vec_for_each(function, &batch.functions) {
		const struct jit_fde *fde = fdes__starting_at(&fdes, function->start);

		if (fde && fde->size == function->size) {
			function->cfi = fde->cfi;
			function->cfi_size = fde->cfi_size;
		}
		function->flags |= JIT_CODE_PENDING;
		load_function(llvm, function);
	}
	return 0;
}

static int llvm_decode(struct jit *jit, const struct jit_hit *hit)
{
	enum probe probe = hit->probe - llvm_probes;
	const struct jit_blob *blob = &hit->blobs[0];
	struct llvm *llvm = jit->state;

	if (hit->failed & 1)
		return -EFAULT;
	if (probe == PROBE_DEREGISTER)
		frames__remove(jit, &llvm->frames, hit->args[0]);
	else if (!blob->data)
		return 0;
	else if (probe == PROBE_ORC_FRAME || probe == PROBE_REGISTER)
		decode_frame(llvm, hit, probe == PROBE_ORC_FRAME);
	else if (probe == PROBE_ORC_PERF)
		return decode_perf_batch(llvm, blob);
	else if (linking__add(&llvm->linking, blob->data, blob->size))
		jit_warn(jit,
			 "it links an object that cannot be read, whose functions get no names");
	return 0;
}

/* PostgreSQL counts its modules and their functions: evalexpr_M_N and deform_M_N. */
static void llvm_stable_name(char *name)
{
	char *counters = strchr(name, '_');

	if ((starts_with(name, "evalexpr_") || starts_with(name, "deform_")) &&
	    !counters[strspn(counters, "_0123456789")])
		*counters = '\0';
}

const struct jit_runtime llvm_runtime = {
	.version = JIT_INTERFACE_VERSION,
	.name = "llvm",
	.probes = llvm_probes,
	.nr_probes = ARRAY_SIZE(llvm_probes),
	.detect = llvm_detect,
	.bind = llvm_bind,
	.walk = llvm_walk,
	.decode = llvm_decode,
	.fork = llvm_fork,
	.free = llvm_free,
	.stacks = { .stable_name = llvm_stable_name },
};
