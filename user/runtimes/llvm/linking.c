// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/llvm/linking.h"

#include "arch/arch.h"

/* Past these, the oldest are taken to have failed to link. */
#define MAX_OBJECTS 4096
#define MAX_BYTES (64U << 20)
/* A linker may rewrite the instruction around a relocation, and for TLS a sequence of them. */
#define PATCHED_BEFORE 4
#define PATCHED_AFTER 8
#define PATCHED_AFTER_TLS 20

void unlinked__free(struct unlinked *unlinked)
{
	if (!unlinked)
		return;
	jit_object__close(&unlinked->object);
	vec_free(&unlinked->fdes);
	free(unlinked->is_patched);
	free(unlinked->addresses);
	free(unlinked->image);
	free(unlinked);
}

static struct unlinked *remove_at(struct linking *linking, size_t index)
{
	struct unlinked **items = linking->objects.items, *removed = items[index];

	memmove(items + index, items + index + 1,
		(--linking->objects.count - index) * sizeof(struct unlinked *));
	linking->bytes -= removed->object.size;
	return removed;
}

void linking__free(struct linking *linking)
{
	vec_for_each(unlinked, &linking->objects)
		unlinked__free(*unlinked);
	vec_free(&linking->objects);
	linking->bytes = 0;
}

static void mark_patched(void *context, const struct jit_relocation *relocation)
{
	struct unlinked *unlinked = context;
	bool is_tls =
		relocation->type >= arch->elf.first_tls && relocation->type <= arch->elf.last_tls;
	uint64_t start, end;
	GElf_Shdr section;

	if (!jit_object__section(&unlinked->object, relocation->section, &section) ||
	    !(section.sh_flags & SHF_EXECINSTR) || relocation->offset >= section.sh_size)
		return;
	start = relocation->offset - MIN(relocation->offset, PATCHED_BEFORE);
	end = MIN(relocation->offset + (is_tls ? PATCHED_AFTER_TLS : PATCHED_AFTER),
		  section.sh_size);
	memset(unlinked->is_patched + section.sh_offset + start, true, end - start);
}

/* Functions that overlap would multiply the work of comparing them. */
static bool has_sound_fdes(const struct unlinked *unlinked)
{
	size_t total = 0;

	vec_for_each(fde, &unlinked->fdes) {
		GElf_Shdr section;

		if (!jit_object__section(&unlinked->object, fde->section, &section) ||
		    fde->start > section.sh_size || fde->size > section.sh_size - fde->start)
			return false;
		total += fde->size;
	}
	return total && total <= unlinked->object.size;
}

int linking__add(struct linking *linking, const void *image, size_t size)
{
	struct unlinked *unlinked = xcalloc(1, sizeof(*unlinked));
	int err;

	unlinked->image = xmemdup(image, size);
	err = jit_object__open(&unlinked->object, unlinked->image, size);
	if (!err)
		jit_object__fdes(&unlinked->object, &unlinked->fdes);
	if (err || !has_sound_fdes(unlinked)) {
		unlinked__free(unlinked);
		return err;
	}
	unlinked->addresses = xcalloc(unlinked->object.nr_sections, sizeof(uint64_t));
	unlinked->object.addresses = unlinked->addresses;
	unlinked->is_patched = xcalloc(size, sizeof(bool));
	jit_object__each_relocation(&unlinked->object, mark_patched, unlinked);
	*vec_add(&linking->objects) = unlinked;
	linking->bytes += size;
	while (linking->objects.count > MAX_OBJECTS || linking->bytes > MAX_BYTES)
		unlinked__free(remove_at(linking, 0));
	return 0;
}

static const uint8_t *live_code(const struct jit_blob *code, const struct jit_fde *live)
{
	for (const struct jit_blob *blob = code; blob < code + JIT_MAX_BLOBS; blob++) {
		uint64_t offset = live->start - blob->address;

		if (blob->data && offset < blob->size && live->size <= blob->size - offset)
			return (const uint8_t *)blob->data + offset;
	}
	return NULL;
}

static bool is_same_function(const struct unlinked *unlinked, const struct jit_fde *own,
			     const struct jit_fde *live, const struct jit_blob *code)
{
	const uint8_t *bytes;
	GElf_Shdr section;
	size_t at;

	if (own->size != live->size || own->cfi_size != live->cfi_size ||
	    (own->cfi_size && memcmp(own->cfi, live->cfi, own->cfi_size) != 0))
		return false;
	bytes = live_code(code, live);
	at = jit_object__section(&unlinked->object, own->section, &section) - unlinked->image +
	     own->start;
	for (size_t i = 0; bytes && i < own->size; i++) {
		if (bytes[i] != unlinked->image[at + i] && !unlinked->is_patched[at + i])
			return false;
	}
	return true;
}

/* The live descriptions are the object's, in order, less those of sections that were dropped. */
static bool place_sections(const struct unlinked *unlinked, const fdes_t *live,
			   const struct jit_blob *code, bool backwards, uint64_t *addresses)
{
	size_t count = unlinked->fdes.count, placed = 0;

	memset(addresses, 0, unlinked->object.nr_sections * sizeof(*addresses));
	for (size_t i = 0; placed < live->count && live->count - placed <= count - i; i++) {
		const struct jit_fde *own = &unlinked->fdes.items[backwards ? count - 1 - i : i];
		const struct jit_fde *next =
			&live->items[backwards ? live->count - 1 - placed : placed];
		uint64_t *address = &addresses[own->section];

		if ((*address && *address != next->start - own->start) ||
		    !is_same_function(unlinked, own, next, code))
			continue;
		*address = next->start - own->start;
		placed++;
	}
	return placed == live->count;
}

/* A dropped function may look like one that was kept. Then the two directions disagree. */
static bool fits(struct unlinked *unlinked, const fdes_t *live, const struct jit_blob *code)
{
	__cleanup_free uint64_t *other = NULL;

	if (!place_sections(unlinked, live, code, false, unlinked->addresses))
		return false;
	if (live->count == unlinked->fdes.count)
		return true;
	other = xcalloc(unlinked->object.nr_sections, sizeof(*other));
	place_sections(unlinked, live, code, true, other);
	for (size_t i = 0; i < unlinked->object.nr_sections; i++) {
		if (other[i] != unlinked->addresses[i])
			unlinked->addresses[i] = 0;
	}
	return true;
}

struct unlinked *linking__take(struct linking *linking, const fdes_t *live,
			       const struct jit_blob *code)
{
	__cleanup_vec VEC(size_t) fitting = {};

	for (size_t i = linking->objects.count; live->count && i--;) {
		if (fits(linking->objects.items[i], live, code))
			*vec_add(&fitting) = i;
	}
	if (fitting.count == 1 && !linking->objects.items[fitting.items[0]]->ties)
		return remove_at(linking, fitting.items[0]);
	/* Twins cannot be told apart. They go once each of them has had a frame. */
	vec_for_each(index, &fitting) {
		if (++linking->objects.items[*index]->ties >= fitting.count)
			unlinked__free(remove_at(linking, *index));
	}
	return NULL;
}

static bool defines(const struct jit_object *object, const char *name)
{
	GElf_Sym symbol;

	for (int i = 1; gelf_getsym(object->symbols, i, &symbol); i++) {
		if (symbol.st_shndx &&
		    !strcmp(elf_strptr(object->elf, object->symbol_names, symbol.st_name) ?: "",
			    name))
			return true;
	}
	return false;
}

bool linking__defines(const struct linking *linking, const char *name)
{
	vec_for_each(unlinked, &linking->objects) {
		if (defines(&(*unlinked)->object, name))
			return true;
	}
	return false;
}
