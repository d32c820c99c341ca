// SPDX-License-Identifier: BSD-2-Clause
#include "formats/inlining.h"

#include "base/hash.h"
#include "base/search.h"

#define INLINING_MAGIC 0x314c4e49 /* "INL1" */

/* The scopes, the positions, the faults and the texts follow it, in this order. */
struct stored_inlining {
	uint32_t magic;
	uint32_t nr_scopes, nr_positions, nr_faults, texts_size;
	uint32_t is_sparse;
	uint32_t diversions[2];
	uint32_t saved_at;
};

struct inlining_key {
	UT_hash_handle hh;
	uint32_t number;
	char bytes[];
};

/* The number that these bytes have been given, or else `next`. */
static uint32_t number_of(struct inlining_key **known, const void *bytes, size_t size,
			  uint32_t next)
{
	struct inlining_key *key;

	HASH_FIND(hh, *known, bytes, size, key);
	if (!key) {
		key = xcalloc(1, sizeof(*key) + size);
		key->number = next;
		memcpy(key->bytes, bytes, size);
		HASH_ADD(hh, *known, bytes, size, key);
	}
	return key->number;
}

static uint32_t add_text(struct inlining_builder *builder, const char *text)
{
	size_t size = strlen(text) + 1;
	uint32_t offset = number_of(&builder->known_texts, text, size, builder->texts.count);

	if (offset == builder->texts.count)
		bytes__append(&builder->texts, text, size);
	return offset;
}

uint32_t inlining_builder__add_scope(struct inlining_builder *builder, uint32_t caller,
				     const char *name, const char *file, uint32_t line)
{
	struct jit_scope scope = { .caller = caller, .line = line };
	uint32_t number;

	scope.name = add_text(builder, caller && name ? name : "");
	scope.file = add_text(builder, file ?: "");
	number =
		number_of(&builder->known_scopes, &scope, sizeof(scope), builder->scopes.count + 1);
	if (number > builder->scopes.count)
		*vec_add(&builder->scopes) = scope;
	return number;
}

void inlining_builder__add_position(struct inlining_builder *builder, uint32_t offset,
				    uint32_t scope)
{
	size_t count = builder->positions.count;

	if (count && builder->positions.items[count - 1].offset > offset)
		return;
	if (count && builder->positions.items[count - 1].offset == offset)
		builder->positions.count = --count;
	if (builder->made.is_sparse || !count || builder->positions.items[count - 1].scope != scope)
		*vec_add(&builder->positions) = (struct jit_position){ offset, scope };
}

void inlining_builder__attach(struct inlining_builder *builder, struct jit_code *code)
{
	struct jit_inlining *made = &builder->made;

	if (!builder->scopes.count)
		return;
	made->scopes = builder->scopes.items;
	made->nr_scopes = builder->scopes.count;
	made->positions = builder->positions.items;
	made->nr_positions = builder->positions.count;
	made->faults = builder->faults.items;
	made->nr_faults = builder->faults.count;
	made->texts = (const char *)builder->texts.items;
	made->texts_size = builder->texts.count;
	code->inlining = made;
	code->flags |= JIT_CODE_INLINING;
}

void inlining_builder__free(struct inlining_builder *builder)
{
	hash_free(builder->known_texts, free);
	hash_free(builder->known_scopes, free);
	vec_free(&builder->scopes);
	vec_free(&builder->positions);
	vec_free(&builder->faults);
	vec_free(&builder->texts);
}

void inlining__put(bytes_t *out, const struct jit_inlining *inlining)
{
	struct stored_inlining head = {
		INLINING_MAGIC,
		inlining->nr_scopes,
		inlining->nr_positions,
		inlining->nr_faults,
		inlining->texts_size,
		inlining->is_sparse,
		{ inlining->diversions[0], inlining->diversions[1] },
		inlining->saved_at,
	};

	bytes__append(out, &head, sizeof(head));
	bytes__append(out, inlining->scopes, head.nr_scopes * sizeof(struct jit_scope));
	bytes__append(out, inlining->positions, head.nr_positions * sizeof(struct jit_position));
	bytes__append(out, inlining->faults, head.nr_faults * sizeof(struct jit_fault));
	bytes__append(out, inlining->texts, head.texts_size);
}

bool inlining__parse(struct jit_inlining *inlining, const void *data, size_t size)
{
	const struct stored_inlining *head = data;

	if (size < sizeof(*head) || head->magic != INLINING_MAGIC ||
	    size - sizeof(*head) != head->nr_scopes * sizeof(struct jit_scope) +
					    head->nr_positions * sizeof(struct jit_position) +
					    head->nr_faults * sizeof(struct jit_fault) +
					    head->texts_size)
		return false;
	*inlining = (struct jit_inlining){
		.scopes = (const void *)(head + 1),
		.nr_scopes = head->nr_scopes,
		.nr_positions = head->nr_positions,
		.texts_size = head->texts_size,
		.is_sparse = head->is_sparse,
		.nr_faults = head->nr_faults,
		.diversions = { head->diversions[0], head->diversions[1] },
		.saved_at = head->saved_at,
	};
	inlining->positions = (const void *)(inlining->scopes + head->nr_scopes);
	inlining->faults = (const void *)(inlining->positions + head->nr_positions);
	inlining->texts = (const void *)(inlining->faults + head->nr_faults);
	return true;
}

const struct jit_scope *inlining__scope(const struct jit_inlining *inlining, uint32_t number)
{
	return number && number <= inlining->nr_scopes ? &inlining->scopes[number - 1] : NULL;
}

const char *inlining__text(const struct jit_inlining *inlining, uint32_t offset)
{
	return offset < inlining->texts_size && !inlining->texts[inlining->texts_size - 1]
		       ? inlining->texts + offset
		       : "";
}

uint32_t inlining__caller(const struct jit_inlining *inlining, uint32_t number)
{
	const struct jit_scope *scope = inlining__scope(inlining, number);

	return scope && scope->caller < number ? scope->caller : 0;
}

const struct jit_position *inlining__position(const struct jit_inlining *inlining, uint64_t offset)
{
	const struct {
		const struct jit_position *items;
		size_t count;
	} all = { inlining->positions, inlining->nr_positions };
	size_t count = vec_count_leading(position, &all, position->offset <= offset);

	return count ? &all.items[count - 1] : NULL;
}
