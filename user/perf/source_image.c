// SPDX-License-Identifier: BSD-2-Clause
#include "perf/source_image.h"

#include "base/hash.h"

/* Not canonical, with five levels of page tables either. */
#define IMAGE_BASE 0x01ff000000000000ULL
#define IMAGE_LIMIT (1ULL << 32)
/* A line's address is its last byte, so a reader that takes 1 off a caller's stays in the line. */
#define LINE_BYTES 4
/* It matches IMAGE_PATTERN, and no process has this PID. */
#define STEM "jit-0"

struct source_line {
	UT_hash_handle hh;
	struct line_key {
		const char *name, *file;
		uint64_t line;
	} key;
	uint32_t number;
};

struct source_user {
	UT_hash_handle hh;
	struct user_key {
		uint64_t pid, birth_ns;
	} key;
};

bool source_image__holds(uint64_t address)
{
	return address - IMAGE_BASE < IMAGE_LIMIT;
}

uint64_t source_image__add(struct source_image *image, const struct frame *frame)
{
	struct line_key key = { frame->name, frame->file, frame->line };
	struct source_line *line;

	HASH_FIND(hh, image->lines, &key, sizeof(key), line); /* NOLINT: all bytes are set */
	if (!line) {
		line = xcalloc(1, sizeof(*line));
		line->key = key;
		line->number = HASH_COUNT(image->lines);
		HASH_ADD(hh, image->lines, key, sizeof(key), line);
	}
	return IMAGE_BASE + line->number;
}

void source_image__add_user(struct source_image *image, const struct tasks *tasks,
			    const struct sample_context *context)
{
	struct user_key key = { context->pid,
				tasks__birth_ns(tasks, context->pid, context->task_ns) };
	struct source_user *user;

	HASH_FIND(hh, image->users, &key, sizeof(key), user); /* NOLINT: all bytes are set */
	if (user)
		return;
	user = xcalloc(1, sizeof(*user));
	user->key = key;
	HASH_ADD(hh, image->users, key, sizeof(key), user);
}

static int compare_lines(const struct source_line *first, const struct source_line *second)
{
	const struct line_key *a = &first->key, *b = &second->key;
	int order = strcmp(a->name, b->name) ?: strcmp(a->file ?: "", b->file ?: "");

	return order ?: COMPARE(a->line, b->line);
}

int source_image__write(struct source_image *image, struct companion *companion)
{
	size_t count = HASH_COUNT(image->lines);
	__cleanup_free struct jit_line *lines = xcalloc(count, sizeof(*lines));
	__cleanup_vec VEC(struct jit_code) functions = {};
	uint64_t end = IMAGE_BASE + PAGE_BYTES;
	struct jit_code *function = NULL;
	struct jit_line *next = lines;
	struct elf_image elf;
	int err;

	if (!count)
		return 0;
	HASH_SORT(image->lines, compare_lines);
	vec_grow(&image->addresses, count);
	for (const struct source_line *line = image->lines; line; line = line->hh.next) {
		if (!function || function->name != line->key.name) {
			function = vec_add(&functions);
			*function = (struct jit_code){ end, 0, line->key.name, .lines = next };
		}
		if (line->key.file) {
			*next++ =
				(struct jit_line){ function->size, line->key.line, line->key.file };
			function->nr_lines++;
		}
		function->size += LINE_BYTES;
		end += LINE_BYTES;
		image->addresses.items[line->number] = end - 1;
	}
	elf = (struct elf_image){ functions.items, functions.count };
	err = companion__add_image(companion, STEM, &elf, &image->mapping.path);
	memcpy(image->build_id, elf.build_id, BUILD_ID_BYTES);
	image->mapping.start = elf.bias;
	image->mapping.size = end - elf.bias;
	image->mapping.build_id = image->build_id;
	image->mapping.build_id_size = BUILD_ID_BYTES;
	return err;
}

uint64_t source_image__address(const struct source_image *image, uint64_t entry)
{
	return entry - IMAGE_BASE < image->addresses.count
		       ? image->addresses.items[entry - IMAGE_BASE]
		       : entry;
}

/* At a fork perf gives a process its parent's mappings, so ours comes just after that. */
void source_image__write_mappings(const struct source_image *image, const struct perf_data *data,
				  FILE *out)
{
	for (const struct source_user *user = image->users; user; user = user->hh.next) {
		struct perf_mapping mapping = image->mapping;

		mapping.pid = user->key.pid;
		mapping.time_ns = user->key.birth_ns + 1;
		perf_record__write_mapping(data, out, &mapping);
	}
}

void source_image__free(struct source_image *image)
{
	hash_free(image->lines, free);
	hash_free(image->users, free);
	vec_free(&image->addresses);
}
