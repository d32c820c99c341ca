// SPDX-License-Identifier: BSD-2-Clause
#include "calls/sled_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/text.h"

#define MAX_TABLE_BYTES (256U << 20)
#define MAX_FILE_NAME_BYTES 256

struct function_name {
	uint64_t address;
	bool has_symbol;
	char *chosen; /* the name to show, if a pattern matches */
};

struct naming {
	const patterns_t *patterns;
	VEC(struct function_name) functions;
};

struct patch_search {
	const struct sled_file *file;
	struct target target;
};

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static struct function_name *function_at(const struct naming *naming, uint64_t address)
{
	return bsearch(&address, naming->functions.items, naming->functions.count,
		       sizeof(struct function_name), compare_addresses);
}

static int name_function(void *context, const char *name, const struct jit_symbol *symbol)
{
	const struct naming *naming = context;
	struct function_name *function = function_at(naming, symbol->address);

	if (function && symbol->size) {
		function->has_symbol = true;
		function->chosen = function->chosen ?: patterns__match(naming->patterns, name);
	}
	return 0;
}

static int read_table(struct jit_binary *binary, xray_sleds_t *sleds)
{
	__cleanup_free void *table = NULL;
	struct jit_symbol section;

	if (jit_binary_section(binary, XRAY_SECTION, &section) || !section.size)
		return -ENOENT;
	if (section.size > MAX_TABLE_BYTES)
		return -E2BIG;
	table = xrealloc(NULL, section.size);
	if (jit_binary_read(binary, section.address, table, section.size))
		return -EBADMSG;
	return xray__parse_sleds(table, section.size, section.address, sleds);
}

/* A function that has been stripped of its symbol is FILE#ID. */
static char *chosen_name(const struct sled_file *file, const struct naming *naming,
			 const struct xray_sled *sled)
{
	const struct function_name *function = function_at(naming, sled->function);
	__cleanup_free char *numbered = NULL;

	if (function->has_symbol)
		return function->chosen ? xstrdup(function->chosen) : NULL;
	numbered = xasprintf("%s#%u", file->name, sled->function_id);
	return patterns__match(naming->patterns, numbered);
}

/* A breakpoint in mid-instruction would break the program, so the table is not taken on trust. */
static int add_sled(struct sled_file *file, struct jit_binary *binary, const struct xray_sled *sled)
{
	struct chosen_sled chosen = { *sled, .function = file->functions.count - 1 };
	uint8_t code[XRAY_SLED_BYTES];

	if (binary__code_offset(binary, sled->address, &chosen.offset) ||
	    jit_binary_read(binary, sled->address, code, sizeof(code)) ||
	    !xray__is_idle(sled, code))
		return -EBADMSG;
	*vec_add(&file->sleds) = chosen;
	return 0;
}

static int choose(struct sled_file *file, struct jit_binary *binary, const xray_sleds_t *sleds,
		  const struct naming *naming, bool entries_only)
{
	char *name = NULL;
	uint32_t id = 0;

	vec_for_each(sled, sleds) {
		if (sled->function_id != id) {
			id = sled->function_id;
			name = chosen_name(file, naming, sled);
			if (name)
				*vec_add(&file->functions) = (struct chosen_function){ name, id };
		}
		if (name && (!entries_only || sled->kind == SLED_ENTRY) &&
		    add_sled(file, binary, sled))
			return -EBADMSG;
	}
	return 0;
}

int sled_file__read(struct sled_file *file, struct jit_binary *binary, const patterns_t *patterns,
		    bool entries_only)
{
	__cleanup_vec xray_sleds_t sleds = {};
	struct naming naming = { patterns };
	int err = read_table(binary, &sleds);

	*file = (struct sled_file){ text__clean(jit_binary_name(binary), MAX_FILE_NAME_BYTES) };
	if (err || !sleds.count)
		return err ?: -ENOENT;
	vec_for_each(sled, &sleds) {
		if (sled == sleds.items || sled->function != sled[-1].function)
			vec_add(&naming.functions)->address = sled->function;
	}
	vec_sort(&naming.functions, compare_addresses);
	jit_binary_each_symbol(binary, "", name_function, &naming);
	err = choose(file, binary, &sleds, &naming, entries_only);
	vec_for_each(function, &naming.functions)
		free(function->chosen);
	vec_free(&naming.functions);
	return err;
}

void sled_file__free(struct sled_file *file)
{
	vec_for_each(function, &file->functions)
		free(function->name);
	vec_free(&file->functions);
	vec_free(&file->sleds);
	free(file->name);
}

/* It may be of any file: a patch holds its function's id, so nothing else looks like one. */
static int find_patch(void *context, const struct jit_mapping *mapping)
{
	const struct patch_search *search = context;
	uint8_t code[XRAY_SLED_BYTES];

	if (!mapping->inode || mapping->shared || !(mapping->prot & PROT_EXEC))
		return 0;
	vec_for_each(chosen, &search->file->sleds) {
		uint64_t within = chosen->offset - mapping->offset;

		if (within < mapping->end - mapping->start &&
		    !target__read(&search->target, mapping->start + within, code, sizeof(code)) &&
		    xray__is_patched(&chosen->sled, code))
			return 1;
	}
	return 0;
}

static bool will_patch(const struct target *target)
{
	int fd = openat(target->dir, "environ", O_RDONLY | O_CLOEXEC);
	__cleanup_fclose FILE *environment = fd < 0 ? NULL : fdopen(fd, "r");
	__cleanup_free char *variable = NULL;
	size_t capacity = 0;

	while (environment && getdelim(&variable, &capacity, '\0', environment) > 0) {
		const char *value = strstr(variable, "patch_premain=");

		if (value && starts_with(variable, "XRAY_OPTIONS="))
			return !strchr("fn0", value[strlen("patch_premain=")]);
	}
	return false;
}

bool sled_file__is_patched(const struct sled_file *file, pid_t pid)
{
	struct patch_search search = { file };
	bool patched = !target__open(&search.target, pid) &&
		       (will_patch(&search.target) ||
			target__each_mapping(&search.target, find_patch, &search) > 0);

	target__close(&search.target);
	return patched;
}
