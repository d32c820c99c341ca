/* SPDX-License-Identifier: BSD-2-Clause */
/* The ELF object that a JIT has compiled, copied out of the target. */
#ifndef JITSNOOP_JIT_OBJECT_H
#define JITSNOOP_JIT_OBJECT_H

#include <gelf.h>

#include "formats/fdes.h"
#include "jitsnoop/plugin.h"

struct jit_object {
	const uint8_t *image; /* stays the caller's */
	size_t size;
	/* Where each section was loaded, or 0. The caller sets it if the headers do not say. */
	const uint64_t *addresses;
	size_t nr_sections;
	Elf *elf;
	Elf_Data *symbols;
	size_t symbol_names, section_names, first_code, eh_frame, debug_line; /* sections, or 0 */
};

struct jit_relocation {
	size_t section; /* the one that is patched */
	uint64_t offset;
	uint32_t type;
	size_t target_section;
	uint64_t target_offset;
};

typedef void (*jit_relocation_fn)(void *context, const struct jit_relocation *relocation);

#define __cleanup_jit_object __cleanup(jit_object__close)

/* -ENOEXEC if the image is not ELF at all, -EBADMSG if it is corrupt. Close it in any case. */
int jit_object__open(struct jit_object *object, const void *image, size_t size);
void jit_object__close(struct jit_object *object);

/* False if there is no such section. */
bool jit_object__header(const struct jit_object *object, size_t index, GElf_Shdr *header);
/* NULL unless there is such a section, with all of its bytes in the image. */
const uint8_t *jit_object__section(const struct jit_object *object, size_t index,
				   GElf_Shdr *header);
const char *jit_object__section_name(const struct jit_object *object, const GElf_Shdr *header);
/* 0 for a section that is not loaded. */
uint64_t jit_object__address(const struct jit_object *object, size_t index);
void jit_object__each_relocation(const struct jit_object *object, jit_relocation_fn fn,
				 void *context);
/* Adds its frame descriptions, in their order. */
void jit_object__fdes(const struct jit_object *object, fdes_t *fdes);

#endif
