// SPDX-License-Identifier: BSD-2-Clause
#include "stacks/natives.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/build_id_cache.h"

#define DEBUG_FOLDER "/usr/lib/debug"
/* For the DWARF of all binaries together. */
#define MAX_DWARF_BYTES (512U << 20)
#define MAX_DWARF_SECONDS 30

void natives__list(struct natives *natives, const char *path, const struct build_id *id)
{
	if (!strcmp(path, KERNEL_PATH))
		natives->kernel_id = *id;
	*vec_add(&natives->listed) = (struct listed_id){ xstrdup(path), *id };
}

struct native *natives__add(struct natives *natives, const struct mapping *mapping)
{
	__cleanup_free char *key = NULL;
	struct native *native;

	if (!mapping->path)
		return NULL;
	key = xasprintf("%s %" PRIu64 " %s", build_id__text(&mapping->id).text, mapping->inode,
			mapping->path);
	HASH_FIND_STR(natives->all, key, native);
	if (!native) {
		native = xcalloc(1, sizeof(*native));
		*native = (struct native){ .key = take(key, NULL),
					   .path = xstrdup(mapping->path),
					   .inode = mapping->inode,
					   .id = mapping->id };
		HASH_ADD_STR(natives->all, key, native);
	}
	/* One that was not found may be reached through this process. */
	if (!native->binary) {
		native->is_looked_for = native->sampled = false;
		native->serial = ++natives->last_serial;
	}
	native->last_mapped.pid = mapping->pid;
	native->last_mapped.start = mapping->start;
	native->last_mapped.end = mapping->end;
	return native;
}

static struct build_id id_of(struct jit_binary *binary)
{
	uint8_t id[MAX_BUILD_ID_BYTES];

	return build_id__from(id, binary__build_id(binary, id));
}

static struct jit_binary *open_by_id(const char *path, const struct build_id *id)
{
	struct jit_binary *binary = path && id->size ? binary__open_path(path) : NULL;
	struct build_id found = binary ? id_of(binary) : (struct build_id){};

	if (!build_id__equal(&found, id))
		binary__free(take(binary, NULL));
	return binary;
}

static struct jit_binary *open_if_same(const struct natives *natives, const struct native *native,
				       const char *path)
{
	struct jit_binary *binary;
	struct stat st;

	if (native->id.size)
		return open_by_id(path, &native->id);
	binary = natives->same_boot ? binary__open_path(path) : NULL;
	if (binary &&
	    (fstat(binary__fd(binary), &st) || st.st_ino != native->inode ||
	     st.st_mtim.tv_sec * NS_PER_SEC + st.st_mtim.tv_nsec > natives->ended_wall_ns))
		binary__free(take(binary, NULL));
	return binary;
}

/* Every 64-bit process of one boot has the same. Its section headers come last. */
static struct jit_binary *open_own_vdso(void)
{
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	__cleanup_close int fd = memfd_create("vdso", MFD_CLOEXEC);
	struct jit_binary *binary = NULL;

	if (image && !file__write(fd, image, image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr)))
		binary__open(fd, VDSO_PATH, &binary);
	return binary;
}

static struct jit_binary *open_in_process(const struct natives *natives,
					  const struct native *native)
{
	__cleanup_free char *mapped =
		xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, native->last_mapped.pid,
			  native->last_mapped.start, native->last_mapped.end);
	__cleanup_free char *inside =
		xasprintf("/proc/%u/root%s", native->last_mapped.pid, native->path);

	if (!natives->same_boot)
		return NULL;
	return open_if_same(natives, native, mapped) ?: open_if_same(natives, native, inside);
}

/*
 * Finds the id that is listed for its path. By the end of sampling the path may have led
 * to another file: it is trusted only if no two files had it, and it does not lead to that id now.
 */
static struct build_id find_listed_id(const struct natives *natives, const struct native *native)
{
	struct build_id id = {};
	struct jit_binary *other;

	vec_for_each(listed, &natives->listed) {
		if (!strcmp(listed->path, native->path))
			id = listed->id;
	}
	for (const struct native *each = natives->all; each; each = each->hh.next) {
		if (each != native && !strcmp(each->path, native->path))
			return (struct build_id){};
	}
	other = natives->same_boot ? open_by_id(native->path, &id) : NULL;
	binary__free(other);
	return other ? (struct build_id){} : id;
}

static struct jit_binary *open_cached(const char *cache, const struct build_id *id,
				      const char *name)
{
	__cleanup_free char *path = build_id_cache__path(cache, id, name);

	return open_by_id(path, id);
}

static void find_binary(const struct natives *natives, struct native *native)
{
	bool is_vdso = !strcmp(native->path, VDSO_PATH);

	if (!is_vdso)
		native->binary = open_if_same(natives, native, native->path);
	else if (natives->same_boot && native->last_mapped.start > UINT32_MAX)
		native->binary = open_own_vdso();
	native->is_elsewhere = !native->binary && !is_vdso;
	native->binary = native->binary ?: open_in_process(natives, native);
	if (!native->id.size)
		native->id =
			native->binary ? id_of(native->binary) : find_listed_id(natives, native);
	native->binary = native->binary ?: open_if_same(natives, native, native->path);
	if (!native->binary)
		native->binary = open_cached(natives->cache, &native->id, is_vdso ? "vdso" : "elf");
}

static struct jit_binary *find_debug(const struct natives *natives, const struct build_id *id)
{
	struct build_id_text hex = build_id__text(id);
	__cleanup_free char *path =
		xasprintf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hex.text, hex.text + 2);

	return open_by_id(path, id) ?: open_cached(natives->cache, id, "debug");
}

static struct timespec last_change(const struct jit_binary *binary)
{
	struct stat st;

	return binary && !fstat(binary__fd(binary), &st) ? st.st_mtim : (struct timespec){};
}

void natives__find(struct natives *natives, struct native *native)
{
	if (take(native->is_looked_for, true))
		return;
	find_binary(natives, native);
	native->changed = last_change(native->binary);
}

void natives__open(struct natives *natives, struct native *native)
{
	if (take(native->sampled, true))
		return;
	natives__find(natives, native);
	if (native->binary)
		native->debug = find_debug(natives, &native->id);
}

static void read_frames(struct native *native)
{
	__cleanup_free void *data = NULL;
	struct jit_symbol section;

	if (jit_binary_section(native->binary, ".eh_frame", &section) ||
	    section.size > MAX_FRAME_TABLE_BYTES)
		return;
	data = xrealloc(NULL, section.size);
	if (!jit_binary_read(native->binary, section.address, data, section.size))
		frame_table__init(&native->frames, take(data, NULL), section.size, section.address);
}

struct cfi_rule *native__rule(struct native *native, uint64_t address)
{
	if (!take(native->has_frames, true))
		read_frames(native);
	return frame_table__rule(&native->frames, address);
}

static void read_symbols(struct symbol_table *symbols, const struct jit_binary *binary)
{
	Elf *elf = binary ? elf_begin(binary__fd(binary), ELF_C_READ, NULL) : NULL;

	if (elf)
		symbol_table__add_elf(symbols, elf);
	elf_end(elf);
}

/* The library exports the first. A static program has the second, unless it is stripped. */
static bool are_of_musl(const struct symbol_table *symbols)
{
	return symbol_table__has(symbols, "__dls2b") || symbol_table__has(symbols, "__init_libc");
}

const char *native__symbol(struct native *native, uint64_t address, uint64_t *start)
{
	if (!take(native->has_symbols, true)) {
		read_symbols(&native->symbols, native->debug);
		if (!native->symbols.symbols.count)
			read_symbols(&native->symbols, native->binary);
		native->has_musl = are_of_musl(&native->symbols);
	}
	return symbol_table__find(&native->symbols, address, start);
}

static size_t dwarf_limit(const struct natives *natives)
{
	return natives->max_dwarf_bytes ?: MAX_DWARF_BYTES;
}

static int open_dwarf(struct natives *natives, struct native *native,
		      const struct jit_binary *binary)
{
	size_t room = dwarf_limit(natives);
	int err;

	if (!binary)
		return -ENOENT;
	for (const struct native *each = natives->all; each; each = each->hh.next)
		room -= each->dwarf.sections.held_bytes;
	err = dwarf_sections__open(&native->dwarf.sections, binary__fd(binary), room);
	if (err)
		dwarf_sections__free(&native->dwarf.sections);
	return err;
}

static void find_dwarf(struct natives *natives, struct native *native)
{
	__cleanup_free char *path = text__clean(native->path, PATH_MAX);
	uint64_t began_ns = now_ns();
	int err = open_dwarf(natives, native, native->debug);

	if (err == -ENOENT)
		err = open_dwarf(natives, native, native->binary);
	if (err == -E2BIG)
		log_warn("%s gets no lines or inlined frames: its DWARF would bring that in memory "
			 "to over %zu MiB",
			 path, dwarf_limit(natives) >> 20);
	native->dwarf.reader = &natives->dwarf_reader;
	natives->dwarf_reader.spent_ns += now_ns() - began_ns;
}

void natives__source(struct natives *natives, struct native *native, uint64_t address,
		     struct source_map *map)
{
	struct debug_reader *reader = &natives->dwarf_reader;

	reader->allowed_ns = MAX_DWARF_SECONDS * NS_PER_SEC;
	if (reader->spent_ns >= reader->allowed_ns)
		return;
	if (!take(native->has_dwarf, true))
		find_dwarf(natives, native);
	debug_info__describe(&native->dwarf, address, 1, map);
	if (reader->spent_ns >= reader->allowed_ns)
		log_warn("reading DWARF has taken %d s; further native frames get no lines or "
			 "inlined frames",
			 MAX_DWARF_SECONDS);
}

FILE *natives__open_kallsyms(struct natives *natives)
{
	__cleanup_free char *cached =
		build_id_cache__path(natives->cache, &natives->kernel_id, "kallsyms");
	const char *path = natives->same_boot ? "/proc/kallsyms" : cached;

	return take(natives->kallsyms, NULL) ?: path ? fopen(path, "re") : NULL;
}

void natives__hold_kallsyms(struct natives *natives)
{
	natives->kallsyms = natives__open_kallsyms(natives);
}

/* Another boot has the same kernel at other addresses. */
const char *natives__kernel_symbol(struct natives *natives, uint64_t address)
{
	if (!take(natives->has_kernel_symbols, true) && natives->same_boot) {
		__cleanup_fclose FILE *kallsyms = natives__open_kallsyms(natives);

		if (kallsyms)
			symbol_table__add_kallsyms(&natives->kernel_symbols, kallsyms);
	}
	return symbol_table__find(&natives->kernel_symbols, address, &(uint64_t){ 0 });
}

static void close_native(struct native *native)
{
	symbol_table__free(&native->symbols);
	frame_table__free(&native->frames);
	debug_info__free(&native->dwarf);
	binary__free(take(native->binary, NULL));
	binary__free(take(native->debug, NULL));
	native->symbols = (struct symbol_table){};
	native->frames = (struct frame_table){};
	native->sampled = native->is_looked_for = native->has_frames = native->has_symbols = false;
	native->has_dwarf = false;
}

void natives__forget_changed(struct natives *natives)
{
	for (struct native *native = natives->all; native; native = native->hh.next) {
		struct timespec now = last_change(native->binary);
		struct stat st, opened;

		if (!native->binary || now.tv_sec != native->changed.tv_sec ||
		    now.tv_nsec != native->changed.tv_nsec)
			close_native(native);
		else if (native->path[0] == '/')
			native->is_elsewhere |= stat(native->path, &st) ||
						fstat(binary__fd(native->binary), &opened) ||
						st.st_ino != opened.st_ino;
	}
}

static void free_native(struct native *native)
{
	close_native(native);
	free(native->path);
	free(native->key);
	free(native);
}

void natives__forget_unmapped(struct natives *natives)
{
	struct native *native, *next;

	HASH_ITER(hh, natives->all, native, next) {
		if (take(native->is_mapped, false))
			continue;
		HASH_DEL(natives->all, native);
		free_native(native);
	}
}

void natives__free(struct natives *natives)
{
	hash_free(natives->all, free_native);
	vec_for_each(listed, &natives->listed)
		free(listed->path);
	vec_free(&natives->listed);
	free(natives->cache);
	fclose_pointer(&natives->kallsyms);
	symbol_table__free(&natives->kernel_symbols);
}
