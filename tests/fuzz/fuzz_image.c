// SPDX-License-Identifier: BSD-2-Clause
/*
 * The walkers, on the saved image of a real process in the folder $IMAGE. An input is a list of
 * edits to that image. A first walk notes what each call site reads, and the edits choose from
 * that: most of an image is never read, and most reads come from a few sites.
 */
#include <assert.h>
#include <fcntl.h>

#include "base/files.h"
#include "observer/inspect.h"
#include "runtimes/reader.h"

#define MAX_READS_PER_SITE 256
/* Past what the first walk has read. It stands for the observer's limit on a walk's time. */
#define MAX_EXTRA_BYTES (16U << 20)

struct call_site {
	void *caller;
	VEC(struct jit_symbol) reads;
};

struct place {
	uint8_t site, read;
	uint16_t offset;
};

enum edit_type {
	EDIT_XOR,
	EDIT_SET,
	EDIT_ADD, /* a small number */
	EDIT_COPY, /* from another place, which makes cycles and pointers to the wrong type */
	NR_EDIT_TYPES
};

struct edit {
	struct place place;
	uint32_t type;
	union {
		uint64_t value;
		struct place source;
	};
};

struct saved_word {
	uint64_t address, value;
};

static runtimes_t runtimes;
static struct context context;
static VEC(struct call_site) sites;
static const char *folder;
static int memory;
static bool is_first_walk = true;
static size_t nr_named, bytes_read, max_bytes = SIZE_MAX;

static void note_read(void *caller, uint64_t address, size_t size)
{
	struct call_site *site = NULL;

	if (!is_first_walk || !size || pread(memory, &(char){ 0 }, 1, (off_t)address) != 1)
		return;
	vec_for_each(each, &sites) {
		if (each->caller == caller)
			site = each;
	}
	site = site ?: vec_add(&sites);
	site->caller = caller;
	if (site->reads.count < MAX_READS_PER_SITE)
		*vec_add(&site->reads) = (struct jit_symbol){ address, size };
}

/* The linker's --wrap sends the calls of a function to its wrapper. */
#define WRAP(name)                                         \
	typeof(name) real_##name __asm__("__real_" #name); \
	typeof(name) wrap_##name __asm__("__wrap_" #name)

WRAP(jit_read);
WRAP(reader__read);
WRAP(reader__copy);
WRAP(reader__number);

int wrap_jit_read(struct jit *jit, uint64_t address, void *buffer, size_t size)
{
	note_read(__builtin_return_address(0), address, size);
	bytes_read += size;
	return bytes_read > max_bytes ? -ETIME : real_jit_read(jit, address, buffer, size);
}

int wrap_reader__read(struct reader *reader, uint64_t address, void *buffer, size_t size)
{
	note_read(__builtin_return_address(0), address, size);
	return real_reader__read(reader, address, buffer, size);
}

void wrap_reader__copy(struct reader *reader, uint64_t address, void *buffer, size_t size)
{
	note_read(__builtin_return_address(0), address, size);
	real_reader__copy(reader, address, buffer, size);
}

uint64_t wrap_reader__number(struct reader *reader, uint64_t address, size_t size)
{
	note_read(__builtin_return_address(0), address, size);
	return real_reader__number(reader, address, size);
}

static struct saved_word word_at(struct place place)
{
	const struct call_site *site = &sites.items[place.site % sites.count];
	struct jit_symbol read = site->reads.items[place.read % site->reads.count];
	struct saved_word word = { read.address + place.offset * sizeof(uint32_t) % read.size };

	file__read_at(memory, &word.value, sizeof(word.value), word.address);
	return word;
}

static void write_word(uint64_t address, uint64_t value)
{
	if (pwrite(memory, &value, sizeof(value), (off_t)address) != sizeof(value))
		abort();
}

/* Gives what was there before. */
static struct saved_word apply(struct edit edit)
{
	struct saved_word word = word_at(edit.place);
	const uint64_t values[NR_EDIT_TYPES] = {
		[EDIT_XOR] = word.value ^ edit.value,
		[EDIT_SET] = edit.value,
		[EDIT_ADD] = word.value + (int8_t)edit.value,
		[EDIT_COPY] = word_at(edit.source).value,
	};

	write_word(word.address, values[edit.type % NR_EDIT_TYPES]);
	return word;
}

static void check_load(struct sink *sink, struct process *process, const struct change *change)
{
	if (change->type != CHANGE_LOAD)
		return;
	assert(change->code->size && strlen(change->code->name));
	nr_named += !starts_with(change->code->name, "[jit ");
}

static void walk(void)
{
	bytes_read = 0;
	if (inspect__image(&context, folder))
		abort();
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	static struct sink sink = { .change = check_load };
	__cleanup_free char *path = NULL;

	folder = getenv("IMAGE");
	path = xasprintf("%s/mem", folder);
	memory = open(path, O_RDWR | O_CLOEXEC);
	runtimes__add_built_in(&runtimes);
	context__init(&context, NULL, &runtimes);
	context__add_sink(&context, &sink);
	walk();
	is_first_walk = false;
	max_bytes = bytes_read + MAX_EXTRA_BYTES;
	fprintf(stderr, "%zu functions named, by reads from %zu sites\n", nr_named, sites.count);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup_vec VEC(struct saved_word) undo = {};

	for (size_t at = 0; at + sizeof(struct edit) <= size; at += sizeof(struct edit))
		*vec_add(&undo) = apply(load_as(struct edit, data + at));
	walk();
	for (size_t i = undo.count; i--;)
		write_word(undo.items[i].address, undo.items[i].value);
	return 0;
}
