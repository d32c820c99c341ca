// SPDX-License-Identifier: BSD-2-Clause
#include "target/hazards.h"

#include <elf.h>

#include "base/files.h"
#include "target/binary.h"

/* The kernel's own limit on arguments and environment together. */
#define MAX_STRINGS_BYTES (6U << 20)
#define STAT_START_STACK 28
/* _start calls the C library within this many bytes, having pushed fewer. */
#define ENTRY_BYTES 64

static const struct marker {
	const char *text;
	enum hazard hazard;
} symbols[] = {
	{ "MapStaticCodeToLargePages", HAZARD_BEFORE_THREADS }, /* Intel's iodlr */
	{ "_ZN2DB15remapExecutableEv", HAZARD_BEFORE_THREADS }, /* ClickHouse */
	{ "php_module_startup", HAZARD_BEFORE_THREADS }, /* opcache.huge_code_pages */
	{ "__hot_start", HAZARD_BEFORE_MAIN }, /* llvm-bolt --hugify */
}, variables[] = {
	{ "DMTCP_", HAZARD_ANY_TIME },
	{ "LD_PRELOAD=", HAZARD_BEFORE_MAIN },
	{ "LD_AUDIT=", HAZARD_BEFORE_MAIN },
	{ "HUGETLB_", HAZARD_BEFORE_MAIN },
};

static const char *const libraries[] = { "libhugetlbfs", "liblppreload" };
static const char *const checkpoint_options[] = { "-XX:CRaCCheckpointTo",
						  "-XX:+EnableCRIUSupport" };

static bool links_a_copier(struct jit_binary *binary)
{
	__cleanup_strings strings_t needed = {};

	binary__dynamic_strings(binary, DT_NEEDED, &needed);
	vec_for_each(name, &needed) {
		for (size_t i = 0; i < ARRAY_SIZE(libraries); i++) {
			if (starts_with(basename(*name), libraries[i]))
				return true;
		}
	}
	return false;
}

enum hazard hazard__of_binary(struct jit_binary *binary)
{
	/* Node keeps the code of --use-largepages here. */
	if (!jit_binary_section(binary, "lpstub", NULL))
		return HAZARD_BEFORE_THREADS;
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		if (!jit_binary_symbol(binary, symbols[i].text, NULL))
			return symbols[i].hazard;
	}
	return links_a_copier(binary) ? HAZARD_BEFORE_MAIN : HAZARD_NONE;
}

/* A JVM takes options from variables too. */
static enum hazard hazard_of_string(const char *string)
{
	for (size_t i = 0; i < ARRAY_SIZE(checkpoint_options); i++) {
		if (strstr(string, checkpoint_options[i]))
			return HAZARD_ANY_TIME;
	}
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		if (starts_with(string, variables[i].text) && string[strlen(variables[i].text)])
			return variables[i].hazard;
	}
	return HAZARD_NONE;
}

static bool root_has_preloads(const struct target *target)
{
	__cleanup_close int fd = target__open_in_root(target, "etc/ld.so.preload", 0);

	return fd >= 0;
}

enum hazard hazard__of_launch(const struct target *target)
{
	enum hazard worst = root_has_preloads(target) ? HAZARD_BEFORE_MAIN : HAZARD_NONE;
	__cleanup_vec bytes_t strings = {};

	file__read(target->dir, "cmdline", MAX_STRINGS_BYTES, &strings);
	bytes__append(&strings, "", 1);
	file__read(target->dir, "environ", MAX_STRINGS_BYTES, &strings);
	bytes__append(&strings, "", 1);
	for (const char *at = (char *)strings.items; at < (char *)strings.items + strings.count;
	     at += strlen(at) + 1) {
		enum hazard hazard = hazard_of_string(at);

		worst = MAX(worst, hazard);
	}
	return worst;
}

static uint64_t read_entry(const struct target *target)
{
	__cleanup_vec bytes_t auxv = {};

	file__read(target->dir, "auxv", PAGE_BYTES, &auxv);
	for (size_t at = 0; at + sizeof(Elf64_auxv_t) <= auxv.count; at += sizeof(Elf64_auxv_t)) {
		Elf64_auxv_t item = load_as(Elf64_auxv_t, auxv.items + at);

		if (item.a_type == AT_ENTRY)
			return item.a_un.a_val;
	}
	return 0;
}

/* The first return address on the main stack is the loader's, and then that of _start. */
bool hazard__program_is_entered(const struct target *target)
{
	uint64_t entry = read_entry(target), words[ENTRY_BYTES / sizeof(uint64_t)];

	if (!entry ||
	    target__read(target, target__stat_field(target, STAT_START_STACK) - sizeof(words),
			 words, sizeof(words)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (words[i] > entry && words[i] <= entry + ENTRY_BYTES)
			return true;
	}
	return false;
}
