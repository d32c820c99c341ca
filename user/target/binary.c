// SPDX-License-Identifier: BSD-2-Clause
#include "target/binary.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <pthread.h>

#include "arch/arch.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"

#define MAX_SEGMENTS 256
#define MAX_SECTIONS 65279 /* more need extended numbering, which no linked file uses */
#define MAX_TABLE_BYTES (256U << 20)
#define MAX_DYNAMIC_ENTRIES 4096
#define MAX_DYNAMIC_STRING_BYTES 16384
#define NT_STAPSDT 3

struct answer {
	UT_hash_handle hh;
	struct jit_symbol symbol;
	bool found;
	char pattern[];
};

struct jit_binary {
	int fd;
	char *name;
	Elf64_Phdr *segments;
	size_t nr_segments;
	const Elf64_Phdr *code;

	pthread_mutex_t lock; /* recursive, so that a symbol callback can look things up */
	Elf *elf;
	struct answer *answers;
};

struct search {
	struct answer *answer;
	size_t length;
	bool open_ended;
};

/* libelf wants this once, before any use of it. */
__attribute__((constructor)) static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

static bool is_supported(const Elf64_Ehdr *header)
{
	return !memcmp(header->e_ident, ELFMAG, SELFMAG) &&
	       header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB &&
	       header->e_machine == arch->elf.machine &&
	       (header->e_type == ET_EXEC || header->e_type == ET_DYN);
}

static int read_segments(struct jit_binary *binary)
{
	Elf64_Ehdr header;

	if (file__read_at(binary->fd, &header, sizeof(header), 0) || !is_supported(&header) ||
	    header.e_phnum > MAX_SEGMENTS || (header.e_shoff && !header.e_shnum) ||
	    header.e_shnum > MAX_SECTIONS)
		return -ENOEXEC;
	binary->nr_segments = header.e_phnum;
	binary->segments = xcalloc(header.e_phnum, sizeof(Elf64_Phdr));
	if (file__read_at(binary->fd, binary->segments, header.e_phnum * sizeof(Elf64_Phdr),
			  header.e_phoff))
		return -ENOEXEC;
	for (size_t i = 0; i < binary->nr_segments && !binary->code; i++) {
		if (binary->segments[i].p_type == PT_LOAD && (binary->segments[i].p_flags & PF_X))
			binary->code = &binary->segments[i];
	}
	return binary->code ? 0 : -ENOEXEC;
}

int binary__open(int path_fd, const char *name, struct jit_binary **result)
{
	struct jit_binary *binary = xcalloc(1, sizeof(*binary));
	int err;

	binary->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	binary->name = text__clean(name, NAME_MAX);
	binary->fd = file__reopen(path_fd);
	err = binary->fd < 0 ? binary->fd : read_segments(binary);
	if (err) {
		binary__free(binary);
		return err;
	}
	*result = binary;
	return 0;
}

struct jit_binary *binary__open_path(const char *path)
{
	__cleanup_close int fd = open(path, O_PATH | O_CLOEXEC);
	struct jit_binary *binary = NULL;

	binary__open(fd, basename(path), &binary);
	return binary;
}

void binary__free(struct jit_binary *binary)
{
	if (!binary)
		return;
	hash_free(binary->answers, free);
	elf_end(binary->elf);
	close_pointer(&binary->fd);
	free(binary->segments);
	free(binary->name);
	free(binary);
}

void binary__trim(struct jit_binary *binary)
{
	pthread_mutex_lock(&binary->lock);
	elf_end(take(binary->elf, NULL));
	pthread_mutex_unlock(&binary->lock);
}

static Elf *lock_elf(struct jit_binary *binary)
{
	pthread_mutex_lock(&binary->lock);
	if (!binary->elf)
		binary->elf = elf_begin(binary->fd, ELF_C_READ, NULL);
	return binary->elf;
}

static Elf_Data *read_table(Elf_Scn *section)
{
	const Elf64_Shdr *header = elf64_getshdr(section);
	Elf_Data *data;

	if (!header || header->sh_size > MAX_TABLE_BYTES)
		return NULL;
	data = elf_getdata(section, NULL);
	return data && data->d_buf && data->d_size ? data : NULL;
}

/* Gives the strings only if the last one is terminated. */
static Elf_Data *read_strings(Elf *elf, size_t index)
{
	Elf_Data *data = read_table(elf_getscn(elf, index));

	return data && !((const char *)data->d_buf)[data->d_size - 1] ? data : NULL;
}

static int each_in_table(Elf *elf, Elf_Scn *section, const char *prefix, jit_symbol_fn fn,
			 void *context)
{
	Elf_Data *strings = read_strings(elf, elf64_getshdr(section)->sh_link);
	Elf_Data *table = strings ? read_table(section) : NULL;
	size_t length = strlen(prefix);
	int result = 0;

	for (size_t i = 0; table && !result && i < table->d_size / sizeof(Elf64_Sym); i++) {
		const Elf64_Sym *symbol = (const Elf64_Sym *)table->d_buf + i;
		const char *name = strings->d_buf;

		if (symbol->st_shndx == SHN_UNDEF || symbol->st_name >= strings->d_size)
			continue;
		name += symbol->st_name;
		if (!strncmp(name, prefix, length))
			result = fn(context, name,
				    &(struct jit_symbol){ symbol->st_value, symbol->st_size });
	}
	return result;
}

/* A real file has one table of each type; a hostile one could have thousands. */
static Elf_Scn *find_table(Elf *elf, uint32_t type)
{
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);

		if (header && header->sh_type == type)
			return section;
	}
	return NULL;
}

int jit_binary_each_symbol(struct jit_binary *binary, const char *prefix, jit_symbol_fn fn,
			   void *context)
{
	static const uint32_t types[] = { SHT_DYNSYM, SHT_SYMTAB };
	Elf *elf = lock_elf(binary);
	int result = 0;

	for (size_t i = 0; !result && i < ARRAY_SIZE(types); i++) {
		Elf_Scn *section = find_table(elf, types[i]);

		if (section)
			result = each_in_table(elf, section, prefix, fn, context);
	}
	pthread_mutex_unlock(&binary->lock);
	return result;
}

static int match_symbol(void *context, const char *name, const struct jit_symbol *symbol)
{
	struct search *search = context;
	const char *rest = name + search->length;

	/* In .symtab a versioned symbol is NAME@VERSION. */
	if (search->open_ended ? !!strchr(rest, '.') : *rest && *rest != '@')
		return 0;
	search->answer->symbol = *symbol;
	return 1;
}

static struct answer *search_symbol(struct jit_binary *binary, const char *pattern)
{
	__cleanup_free char *prefix = xstrdup(pattern);
	size_t size = strlen(pattern) + 1;
	struct search search = {
		.answer = xcalloc(1, sizeof(struct answer) + size),
		.length = strcspn(pattern, "*"),
	};

	search.open_ended = pattern[search.length];
	prefix[search.length] = '\0';
	memcpy(search.answer->pattern, pattern, size);
	search.answer->found = jit_binary_each_symbol(binary, prefix, match_symbol, &search);
	return search.answer;
}

int jit_binary_symbol(struct jit_binary *binary, const char *pattern, struct jit_symbol *symbol)
{
	struct answer *answer;

	pthread_mutex_lock(&binary->lock);
	HASH_FIND_STR(binary->answers, pattern, answer);
	if (!answer) {
		answer = search_symbol(binary, pattern);
		HASH_ADD_STR(binary->answers, pattern, answer);
	}
	pthread_mutex_unlock(&binary->lock);
	if (symbol)
		*symbol = answer->symbol;
	return answer->found ? 0 : -ENOENT;
}

static Elf_Scn *find_section(Elf *elf, const char *name)
{
	Elf_Data *names = NULL;
	size_t index;

	if (elf && !elf_getshdrstrndx(elf, &index))
		names = read_strings(elf, index);
	for (Elf_Scn *scn = NULL; names && (scn = elf_nextscn(elf, scn));) {
		const Elf64_Shdr *header = elf64_getshdr(scn);

		if (header && header->sh_name < names->d_size &&
		    !strcmp((const char *)names->d_buf + header->sh_name, name))
			return scn;
	}
	return NULL;
}

int jit_binary_section(struct jit_binary *binary, const char *name, struct jit_symbol *section)
{
	const Elf64_Shdr *header = elf64_getshdr(find_section(lock_elf(binary), name));

	if (header && section)
		*section = (struct jit_symbol){ header->sh_addr, header->sh_size };
	pthread_mutex_unlock(&binary->lock);
	return header ? 0 : -ENOENT;
}

/* A note has the probe's address, a base, a semaphore, then its provider and name as strings. */
static int find_usdt(Elf_Data *notes, const char *provider, const char *name, uint64_t *address)
{
	size_t provider_size = strlen(provider) + 1, name_size = strlen(name) + 1, owner, body;
	uint64_t words[3];
	GElf_Nhdr note;

	for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &owner, &body));) {
		const char *strings = (const char *)notes->d_buf + body + sizeof(words);

		if (note.n_type != NT_STAPSDT ||
		    note.n_descsz < sizeof(words) + provider_size + name_size ||
		    memcmp(strings, provider, provider_size) != 0 ||
		    memcmp(strings + provider_size, name, name_size) != 0)
			continue;
		memcpy(words, strings - sizeof(words), sizeof(words));
		*address = words[0];
		return words[2] ? -ENOENT : 0;
	}
	return -ENOENT;
}

int jit_binary_usdt(struct jit_binary *binary, const char *provider, const char *name,
		    uint64_t *address)
{
	Elf *elf = lock_elf(binary);
	Elf_Scn *section = find_section(elf, ".note.stapsdt");
	int err = section ? find_usdt(read_table(section), provider, name, address) : -ENOENT;

	pthread_mutex_unlock(&binary->lock);
	return err;
}

size_t binary__build_id(struct jit_binary *binary, uint8_t id[MAX_BUILD_ID_BYTES])
{
	Elf *elf = lock_elf(binary);
	const void *found;
	ssize_t length = elf ? dwelf_elf_gnu_build_id(elf, &found) : 0;

	if (length > 0 && length <= MAX_BUILD_ID_BYTES)
		memcpy(id, found, length);
	else
		length = 0;
	pthread_mutex_unlock(&binary->lock);
	return length;
}

static int find_offset(const struct jit_binary *binary, uint64_t address, size_t size,
		       uint32_t flags, uint64_t *offset)
{
	for (size_t i = 0; i < binary->nr_segments; i++) {
		const Elf64_Phdr *segment = &binary->segments[i];
		uint64_t within = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
		    within < segment->p_filesz && size <= segment->p_filesz - within) {
			*offset = segment->p_offset + within;
			return 0;
		}
	}
	return -EFAULT;
}

int binary__code_offset(const struct jit_binary *binary, uint64_t address, uint64_t *offset)
{
	return find_offset(binary, address, 1, PF_X, offset);
}

int binary__code_address(const struct jit_binary *binary, uint64_t offset, uint64_t *address)
{
	for (size_t i = 0; i < binary->nr_segments; i++) {
		const Elf64_Phdr *segment = &binary->segments[i];
		uint64_t within = offset - segment->p_offset;

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    within < segment->p_filesz) {
			*address = segment->p_vaddr + within;
			return 0;
		}
	}
	return -EFAULT;
}

int jit_binary_read(struct jit_binary *binary, uint64_t address, void *buffer, size_t size)
{
	uint64_t offset = 0;
	int err = find_offset(binary, address, size, 0, &offset);

	return err ?: file__read_at(binary->fd, buffer, size, offset);
}

static uint64_t page_of(uint64_t address)
{
	return address & ~(page_bytes() - 1);
}

void binary__first_code_page(const struct jit_binary *binary, uint64_t *offset, uint64_t *address)
{
	*offset = page_of(binary->code->p_offset);
	*address = page_of(binary->code->p_vaddr);
}

static const Elf64_Phdr *find_segment(const struct jit_binary *binary, uint32_t type)
{
	for (size_t i = 0; i < binary->nr_segments; i++) {
		if (binary->segments[i].p_type == type)
			return &binary->segments[i];
	}
	return NULL;
}

void binary__dynamic_strings(struct jit_binary *binary, int64_t tag, strings_t *strings)
{
	const Elf64_Phdr *segment = find_segment(binary, PT_DYNAMIC);
	size_t count =
		segment ? MIN(segment->p_filesz / sizeof(Elf64_Dyn), MAX_DYNAMIC_ENTRIES) : 0;
	__cleanup_free Elf64_Dyn *entries = xcalloc(count + 1, sizeof(*entries));
	uint64_t table = 0, offset;

	if (!count ||
	    file__read_at(binary->fd, entries, count * sizeof(*entries), segment->p_offset))
		return;
	for (const Elf64_Dyn *entry = entries; entry->d_tag; entry++)
		table = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : table;
	for (const Elf64_Dyn *entry = entries; entry->d_tag; entry++) {
		char text[MAX_DYNAMIC_STRING_BYTES];
		ssize_t length;

		if (entry->d_tag != tag ||
		    find_offset(binary, table + entry->d_un.d_val, 1, 0, &offset))
			continue;
		length = pread(binary->fd, text, sizeof(text), (off_t)offset);
		if (length > 0 && memchr(text, '\0', length))
			*vec_add(strings) = xstrdup(text);
	}
}

/* The part of `code` that the executable segment with the most of it would cover. */
static struct jit_mapping clip_to_code(const struct jit_binary *binary,
				       const struct jit_mapping *code, uint64_t bias)
{
	struct jit_mapping best = {};

	for (size_t i = 0; i < binary->nr_segments; i++) {
		const Elf64_Phdr *segment = &binary->segments[i];
		uint64_t start = MAX(code->start, page_of(bias + segment->p_vaddr));
		uint64_t end = MIN(code->end, roundup(bias + segment->p_vaddr + segment->p_filesz,
						      page_bytes()));

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) && start < end &&
		    end - start > best.end - best.start)
			best = (struct jit_mapping){
				start, end, start - bias - segment->p_vaddr + segment->p_offset
			};
	}
	return best;
}

/* Two segments may share a page of the file, so each that holds the offset is tried. */
int binary__place_code(const struct jit_binary *binary, const struct jit_mapping *data,
		       struct jit_mapping *code, uint64_t *bias)
{
	for (size_t i = 0; i < binary->nr_segments; i++) {
		const Elf64_Phdr *segment = &binary->segments[i];
		struct jit_mapping clipped;

		if (segment->p_type != PT_LOAD || data->offset < page_of(segment->p_offset) ||
		    data->offset >= segment->p_offset + segment->p_filesz)
			continue;
		*bias = data->start - data->offset - (segment->p_vaddr - segment->p_offset);
		clipped = clip_to_code(binary, code, *bias);
		if (clipped.end) {
			*code = clipped;
			return 0;
		}
	}
	return -ENOENT;
}

int binary__fd(const struct jit_binary *binary)
{
	return binary->fd;
}

const char *jit_binary_name(const struct jit_binary *binary)
{
	return binary->name;
}

uint64_t jit_module_address(const struct jit_module *module, const char *pattern)
{
	struct jit_symbol symbol;

	if (jit_binary_symbol(module->binary, pattern, &symbol))
		return 0;
	return module->bias + symbol.address;
}
