// SPDX-License-Identifier: BSD-2-Clause
/* What LLVM's probes deliver: an ELF object with its DWARF, an .eh_frame, or a perf batch. */
#include <assert.h>

#include "formats/inlining.h"
#include "formats/object_functions.h"
#include "formats/orc_perf.h"
#include "runtimes/llvm/linking.h"

static void use_function(void *context, struct jit_code *function)
{
	free(xmemdup(function->cfi, function->cfi_size));
	free(xstrdup(function->name));
	for (size_t i = 0; i < function->nr_lines; i++)
		free(xstrdup(function->lines[i].file ?: ""));
	for (size_t i = 0; function->inlining && i < function->inlining->nr_positions; i++) {
		const struct jit_position *position = &function->inlining->positions[i];

		assert(position->offset < function->size);
		assert(!position->scope || inlining__scope(function->inlining, position->scope));
	}
}

/* Plays the linker: each section gets an address, and the frame is registered as it is. */
static void link_object(const uint8_t *data, size_t size)
{
	__cleanup(linking__free) struct linking linking = {};
	const struct jit_blob no_code[JIT_MAX_BLOBS] = {};
	__cleanup_vec fdes_t live = {};
	struct unlinked *unlinked;

	if (linking__add(&linking, data, size) || !linking.objects.count)
		return;
	jit_object__fdes(&linking.objects.items[0]->object, &live);
	vec_for_each(fde, &live)
		fde->start += (uint64_t)fde->section << 32;
	unlinked = linking__take(&linking, &live, no_code);
	assert(unlinked);
	jit_object__report(&unlinked->object, use_function, NULL);
	unlinked__free(unlinked);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup(orc_batch__free) struct orc_batch batch = {};
	__cleanup_vec fdes_t fdes = {};

	elf_version(EV_CURRENT);
	jit_object__each_function(data, size, use_function, NULL);
	link_object(data, size);
	fdes__parse(&fdes, data, size, PAGE_BYTES, 0);
	vec_for_each(fde, &fdes)
		free(xmemdup(fde->cfi, fde->cfi_size));
	if (!orc_batch__parse(&batch, data, size)) {
		vec_for_each(function, &batch.functions)
			use_function(NULL, function);
	}
	return 0;
}
