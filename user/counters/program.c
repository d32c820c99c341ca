// SPDX-License-Identifier: BSD-2-Clause
#include "counters/program.h"

#include <sha2.h>

#include "arch/arch.h"
#include "target/relocations.h"

#define SEARCH_BYTES (256U << 10)
#define MAX_SEARCHED_BYTES (1U << 30)
#define VERSION_WITHIN_BYTES 104

static const char *const section_names[NR_PROFRAW_PARTS] = {
	[PROFRAW_COUNTERS] = "__llvm_prf_cnts",	   [PROFRAW_BITMAP] = "__llvm_prf_bits",
	[PROFRAW_DATA] = "__llvm_prf_data",	   [PROFRAW_VALUE_HEADS] = "__llvm_prf_vals",
	[PROFRAW_VALUE_NODES] = "__llvm_prf_vnds", [PROFRAW_VTABLES] = "__llvm_prf_vtab",
	[PROFRAW_NAMES] = "__llvm_prf_names",	   [PROFRAW_VTABLE_NAMES] = "__llvm_prf_vns",
};

bool program__is_instrumented(struct jit_binary *binary)
{
	struct jit_symbol counters;

	return !jit_binary_section(binary, section_names[PROFRAW_COUNTERS], &counters) &&
	       counters.address && counters.size;
}

/* __llvm_profile_get_magic does nothing but return it. The runtime is linked in last. */
static uint64_t find_get_magic(struct jit_binary *binary)
{
	__cleanup_free uint8_t *code = xcalloc(1, SEARCH_BYTES);
	__cleanup_vec bytes_t wanted = {};
	struct jit_symbol text;

	if (jit_binary_section(binary, ".text", &text))
		return 0;
	arch->put_constant_function(&wanted, PROFRAW_MAGIC);
	for (uint64_t end = text.size; text.size - end < MAX_SEARCHED_BYTES;) {
		uint64_t start = end - MIN(end, SEARCH_BYTES);
		const uint8_t *found;

		if (jit_binary_read(binary, text.address + start, code, end - start))
			break;
		found = memmem(code, end - start, wanted.items, wanted.count);
		if (found)
			return text.address + start + (found - code);
		if (!start)
			break;
		end = start + wanted.count;
	}
	return 0;
}

/*
 * In a stripped file: the first global, or address of one, that a function after that returns.
 * Without PIE, the linker makes a constant of LLVM 14's load from the GOT. On arm64 that stays.
 */
static uint64_t find_version_word(struct jit_binary *binary)
{
	uint8_t code[VERSION_WITHIN_BYTES];
	struct code_cursor cursor = { code, sizeof(code), find_get_magic(binary) };
	struct reference reference;
	uint64_t last_global = 0;

	if (!cursor.address || jit_binary_read(binary, cursor.address, code, sizeof(code)))
		return 0;
	while (arch->next_reference(&cursor, &reference)) {
		if (reference.is_result && reference.kind != REFERENCE_FIELD)
			return reference.value;
		if (reference.is_result && !reference.value && last_global)
			return relocations__follow(binary, last_global);
		if (reference.kind == REFERENCE_GLOBAL)
			last_global = reference.value;
	}
	return 0;
}

static int read_version(struct program *program)
{
	uint64_t *word = &program->layout.version_word;
	struct jit_symbol symbol;

	if (jit_binary_symbol(program->binary, "__llvm_profile_raw_version", &symbol))
		symbol.address = find_version_word(program->binary);
	if (!symbol.address ||
	    jit_binary_read(program->binary, symbol.address, word, sizeof(*word)))
		return -ENOENT;
	return profraw__version(*word) ? 0 : -EPROTONOSUPPORT;
}

static int read_layout(struct program *program)
{
	struct profraw *layout = &program->layout;
	const struct profraw_section *data = &layout->sections[PROFRAW_DATA];
	uint64_t total = 0;

	for (enum profraw_part part = 0; part < NR_PROFRAW_PARTS; part++) {
		struct jit_symbol section;

		if (jit_binary_section(program->binary, section_names[part], &section) ||
		    !section.address)
			continue;
		if ((layout->version_word & PROFRAW_DEBUG_INFO) &&
		    (part == PROFRAW_DATA || part == PROFRAW_NAMES))
			continue;
		if (section.size > MAX_PROFILE_BYTES - total)
			return -EFBIG;
		total += section.size;
		layout->sections[part] = (struct profraw_section){ section.address, section.size };
	}
	if (!profraw__fits(layout) ||
	    (data->size && jit_binary_read(program->binary, data->address, program->fingerprint,
					   FINGERPRINT_BYTES)))
		return -ENOEXEC;
	return 0;
}

static void hash_section(SHA2_CTX *hash, const struct program *program, enum profraw_part part)
{
	__cleanup_free uint8_t *bytes = NULL;

	if (!program__read(program, part, &bytes))
		SHA256Update(hash, bytes, program->layout.sections[part].size);
}

/* Without a build id, what tells builds apart is what decides whether their profiles merge. */
static void name_folder(struct program *program)
{
	size_t size = binary__build_id(program->binary, program->build_id);
	char digest[SHA256_DIGEST_STRING_LENGTH];
	SHA2_CTX hash;

	program->layout.build_id = program->build_id;
	program->layout.build_id_size = size;
	for (size_t i = 0; i < size; i++)
		sprintf(program->folder + 2 * i, "%02x", program->build_id[i]);
	if (size)
		return;
	SHA256Init(&hash);
	SHA256Update(&hash, (const uint8_t *)&program->layout.version_word, sizeof(uint64_t));
	hash_section(&hash, program, PROFRAW_COUNTERS);
	hash_section(&hash, program, PROFRAW_DATA);
	hash_section(&hash, program, PROFRAW_NAMES);
	snprintf(program->folder, sizeof(program->folder), "noid-%.32s", SHA256End(&hash, digest));
}

/* The runtime's weak default stands in for the bias, unless the compiler has made one. */
static bool may_relocate(struct jit_binary *binary)
{
	struct jit_symbol bias, unused;

	return jit_binary_symbol(binary, "__llvm_profile_counter_bias", &bias) ||
	       jit_binary_symbol(binary, "__llvm_profile_counter_bias_default", &unused) ||
	       bias.address != unused.address;
}

int program__open(struct program *program, struct jit_binary *binary)
{
	int err = binary__open(binary__fd(binary), jit_binary_name(binary), &program->binary);

	if (!err && fstat(binary__fd(program->binary), &program->opened))
		err = -errno;
	err = err ?: read_version(program) ?: read_layout(program);
	if (err)
		return err;
	name_folder(program);
	binary__first_code_page(program->binary, &program->code_offset, &program->code_address);
	program->may_relocate = may_relocate(program->binary);
	binary__trim(program->binary);
	return 0;
}

void program__close(struct program *program)
{
	binary__free(take(program->binary, NULL));
}

char *program__explain(const struct program *program, int error)
{
	switch (-error) {
	case ENOENT:
		return xstrdup(
			"its raw profile version cannot be found; link it with the profile runtime, and leave it unstripped");
	case EPROTONOSUPPORT:
		return xasprintf(
			"its raw profile version is %u, and only %d to %d are known; build it with LLVM %u to %u",
			(uint32_t)program->layout.version_word, PROFRAW_FIRST_VERSION,
			PROFRAW_LAST_VERSION, profraw__version(PROFRAW_FIRST_VERSION)->first_llvm,
			profraw__version(PROFRAW_LAST_VERSION)->last_llvm);
	case EFBIG:
		return xasprintf("its profile takes over %u MiB; instrument less of it",
				 MAX_PROFILE_BYTES >> 20);
	case ENOEXEC:
		return xstrdup(
			"its records do not fit its raw profile version; build all of it with one compiler");
	default:
		return xstrdup(strerror(-error));
	}
}

int program__read(const struct program *program, enum profraw_part part, uint8_t **bytes)
{
	const struct profraw_section *section = &program->layout.sections[part];
	struct stat now;
	int err = 0;

	*bytes = xcalloc(1, section->size);
	if (section->size)
		err = jit_binary_read(program->binary, section->address, *bytes, section->size);
	if (fstat(binary__fd(program->binary), &now) || now.st_size != program->opened.st_size ||
	    memcmp(&now.st_mtim, &program->opened.st_mtim, sizeof(now.st_mtim)) != 0)
		return -ESTALE;
	/* A section of zeros need not be in the file. */
	return err == -EFAULT && part < PROFRAW_NAMES ? 0 : err;
}
