// SPDX-License-Identifier: BSD-2-Clause
#include "formats/build_id.h"

#include <elf.h>
#include <sha1.h>

#include "base/files.h"

#define NOTE_SECTION ".note.gnu.build-id"
#define MAX_NAMES_BYTES (16U << 20)

struct note {
	Elf64_Nhdr header;
	char owner[4];
	uint8_t id[BUILD_ID_BYTES];
};

typedef VEC(Elf64_Shdr) sections_t;

struct build_id build_id__from(const uint8_t *bytes, size_t size)
{
	struct build_id id = { .size = bytes ? MIN(size, BUILD_ID_BYTES) : 0 };

	if (id.size)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

/* Older versions of perf store a short id with its padding. */
bool build_id__equal(const struct build_id *a, const struct build_id *b)
{
	return a->size && b->size && !memcmp(a->bytes, b->bytes, BUILD_ID_BYTES);
}

struct build_id_text build_id__text(const struct build_id *id)
{
	struct build_id_text hex = {};

	for (size_t i = 0; i < id->size; i++)
		snprintf(hex.text + 2 * i, 3, "%02x", id->bytes[i]);
	return hex;
}

struct build_id build_id__parse(const char *text)
{
	struct build_id id = {};

	while (id.size < BUILD_ID_BYTES && strnlen(text, 2) == 2 &&
	       sscanf(text, "%2hhx", &id.bytes[id.size]) == 1) {
		id.size++;
		text += 2;
	}
	return id;
}

int build_id__make(int fd, struct build_id *id)
{
	uint8_t block[BUFSIZ];
	SHA1_CTX hash;
	ssize_t size;

	SHA1Init(&hash);
	for (off_t at = 0; (size = pread(fd, block, sizeof(block), at)) > 0; at += size)
		SHA1Update(&hash, block, size);
	if (size < 0)
		return -errno;
	SHA1Final(id->bytes, &hash);
	id->size = BUILD_ID_BYTES;
	return 0;
}

static int read_sections(int fd, Elf64_Ehdr *header, sections_t *sections, bytes_t *names)
{
	const Elf64_Shdr *strings;

	if (file__read_at(fd, header, sizeof(*header), 0) ||
	    header->e_shstrndx >= header->e_shnum || header->e_shnum >= SHN_LORESERVE - 1 ||
	    file__read_at(fd, vec_grow(sections, header->e_shnum),
			  header->e_shnum * sizeof(Elf64_Shdr), header->e_shoff))
		return -ENOEXEC;
	strings = &sections->items[header->e_shstrndx];
	if (strings->sh_size > MAX_NAMES_BYTES ||
	    file__read_at(fd, vec_grow(names, strings->sh_size), strings->sh_size,
			  strings->sh_offset))
		return -ENOEXEC;
	return 0;
}

static int write_at(int fd, const void *data, size_t size, off_t offset)
{
	return lseek(fd, offset, SEEK_SET) < 0 ? -errno : file__write(fd, data, size);
}

/* Nothing moves: the section names, the note and the section headers are written at the end. */
int build_id__stamp(int fd, const struct build_id *id)
{
	struct note note = { { sizeof(note.owner), sizeof(note.id), NT_GNU_BUILD_ID }, "GNU" };
	off_t end = roundup(lseek(fd, 0, SEEK_END), 8);
	__cleanup_vec sections_t sections = {};
	__cleanup_vec bytes_t tail = {};
	Elf64_Shdr added = { .sh_type = SHT_NOTE, .sh_size = sizeof(note), .sh_addralign = 4 };
	Elf64_Ehdr header;
	int err = read_sections(fd, &header, &sections, &tail);

	if (err)
		return err;
	memcpy(note.id, id->bytes, sizeof(note.id));
	added.sh_name = bytes__append(&tail, NOTE_SECTION, sizeof(NOTE_SECTION));
	sections.items[header.e_shstrndx].sh_offset = end;
	sections.items[header.e_shstrndx].sh_size = tail.count;
	added.sh_offset = end + bytes__align(&tail, 8);
	bytes__append(&tail, &note, sizeof(note));
	*vec_add(&sections) = added;
	header.e_shoff = end + bytes__align(&tail, 8);
	header.e_shnum = sections.count;
	bytes__append(&tail, sections.items, sections.count * sizeof(Elf64_Shdr));
	err = write_at(fd, tail.items, tail.count, end);
	return err ?: write_at(fd, &header, sizeof(header), 0);
}
