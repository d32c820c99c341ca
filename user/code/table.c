// SPDX-License-Identifier: BSD-2-Clause
#include "code/table.h"

#include <pthread.h>
#include <zlib.h>

#include "base/text.h"

#define MAX_TIER_BYTES 32

static bool is_kind(const struct kind *kind, const char *runtime, const char *tier, bool unnamed)
{
	return kind->runtime == runtime && kind->unnamed == unnamed &&
	       !strcmp(kind->tier ?: "", tier ?: "");
}

const struct kind *kind__get(const char *runtime, const char *tier, bool unnamed)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct kind kinds[MAX_KINDS];
	static uint32_t count;
	__cleanup_free char *clean = NULL;
	uint32_t id = 0;

	pthread_mutex_lock(&lock);
	/* Tiers may take only half of the room, so that every runtime is sure of a kind. */
	if (tier && count < MAX_KINDS / 2)
		clean = text__clean(tier, MAX_TIER_BYTES);
	while (id < count && !is_kind(&kinds[id], runtime, clean, unnamed))
		id++;
	if (id == count)
		kinds[count++] = (struct kind){ id, unnamed, runtime, take(clean, NULL) };
	pthread_mutex_unlock(&lock);
	return &kinds[id];
}

static bool starts_new_file(const struct jit_code *code, size_t i)
{
	return !i || code->lines[i].file != code->lines[i - 1].file;
}

size_t code__held_bytes(const struct jit_code *code)
{
	const struct jit_inlining *inlining = code->inlining;
	size_t size = sizeof(*code) + code->nr_lines * sizeof(*code->lines) + code->cfi_size;

	for (size_t i = 0; i < code->nr_lines; i++)
		size += starts_new_file(code, i) ? strlen(code->lines[i].file) + 1 : 0;
	if (inlining)
		size += sizeof(*inlining) + inlining->nr_scopes * sizeof(*inlining->scopes) +
			inlining->nr_positions * sizeof(*inlining->positions) +
			inlining->nr_faults * sizeof(*inlining->faults) + inlining->texts_size;
	return size + (code->bytes ? code->size : 0);
}

static const void *place(char **end, const void *data, size_t size)
{
	if (!data)
		return NULL;
	*end += size;
	return memcpy(*end - size, data, size);
}

static const struct jit_inlining *place_inlining(char **end, const struct jit_inlining *from)
{
	struct jit_inlining *copy = (void *)place(end, from, sizeof(*from));

	if (!copy)
		return NULL;
	copy->scopes = place(end, from->scopes, from->nr_scopes * sizeof(*from->scopes));
	copy->positions =
		place(end, from->positions, from->nr_positions * sizeof(*from->positions));
	copy->faults = place(end, from->faults, from->nr_faults * sizeof(*from->faults));
	copy->texts = place(end, from->texts, from->texts_size);
	return copy;
}

struct jit_code *code__hold(const struct jit_code *code)
{
	struct jit_code *copy = xrealloc(NULL, code__held_bytes(code));
	struct jit_line *lines = (struct jit_line *)(copy + 1);
	char *end = (char *)(lines + code->nr_lines);

	*copy = *code;
	copy->name = copy->tier = NULL;
	copy->lines = lines;
	copy->inlining = place_inlining(&end, code->inlining);
	for (size_t i = 0; i < code->nr_lines; i++) {
		const char *file = code->lines[i].file;

		lines[i] = code->lines[i];
		lines[i].file = starts_new_file(code, i) ? place(&end, file, strlen(file) + 1)
							 : lines[i - 1].file;
	}
	copy->cfi = place(&end, code->cfi, code->cfi_size);
	copy->bytes = place(&end, code->bytes, code->size);
	return copy;
}

struct function *function__new(const struct kind *kind, const struct jit_code *code)
{
	size_t size = strlen(code->name) + 1;
	struct function *function = xrealloc(NULL, sizeof(*function) + size);

	*function = (struct function){
		.range = { .start = code->start, .end = code->start + code->size },
		.kind = kind,
		.time_ns = code->time_ns,
		.entry_offset = code->entry_offset < code->size ? code->entry_offset : 0,
	};
	memcpy(function->name, code->name, size);
	return function;
}

uint32_t function__checksum(const struct function *function, const void *bytes)
{
	return crc32_z(0, bytes, range__size(&function->range));
}

void function__free(struct function *function)
{
	free(function->held);
	free(function);
}

struct table *table__new(void)
{
	struct table *table = xcalloc(1, sizeof(*table));

	table->references = 1;
	return table;
}

struct table *table__share(struct table *table)
{
	__atomic_add_fetch(&table->references, 1, __ATOMIC_RELAXED);
	return table;
}

void table__put(struct table *table)
{
	if (!table || __atomic_sub_fetch(&table->references, 1, __ATOMIC_ACQ_REL))
		return;
	table__discard(table, 0, UINT64_MAX);
	free(table);
}

struct table *table__own(struct table **table)
{
	struct table *own;

	if (__atomic_load_n(&(*table)->references, __ATOMIC_ACQUIRE) == 1)
		return *table;
	own = table__new();
	table__for_each(function, *table) {
		struct function *copy =
			xmemdup(function, sizeof(*copy) + strlen(function->name) + 1);

		copy->held = function->held ? code__hold(function->held) : NULL;
		table__insert(own, copy);
	}
	table__put(*table);
	return *table = own;
}

bool table__is_full(const struct table *table)
{
	return table->count >= MAX_FUNCTIONS || table->name_bytes >= MAX_TABLE_NAME_BYTES;
}

struct function *table__first_in(const struct table *table, uint64_t start, uint64_t end)
{
	return (struct function *)ranges__first_in(&table->functions, start, end);
}

struct function *table__starting_at(const struct table *table, uint64_t start)
{
	struct function *function = table__first_in(table, start, start + 1);

	return function && function->range.start == start ? function : NULL;
}

void table__insert(struct table *table, struct function *function)
{
	ranges__insert(&table->functions, &function->range);
	table->count++;
	table->code_bytes += range__size(&function->range);
	table->name_bytes += strlen(function->name);
}

void table__remove(struct table *table, struct function *function)
{
	ranges__remove(&table->functions, &function->range);
	table->count--;
	table->code_bytes -= range__size(&function->range);
	table->name_bytes -= strlen(function->name);
}

void table__discard(struct table *table, uint64_t start, uint64_t end)
{
	table__for_each_in(function, table, start, end) {
		table__remove(table, function);
		function__free(function);
	}
}
