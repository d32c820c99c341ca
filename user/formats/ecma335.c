// SPDX-License-Identifier: BSD-2-Clause
/* Finds the heaps and the tables. A column's width depends on the sizes of what it can refer to. */
#include "formats/ecma335.h"

#define DOS_MAGIC 0x5a4d
#define PE_MAGIC 0x4550
#define PE32_PLUS 0x20b
#define CLI_DIRECTORY 14
#define MAX_SECTIONS 96
#define ROOT_MAGIC 0x424a5342
#define MAX_STREAMS 16
#define MAX_ROWS 0xffffff
#define HEAP_FLAG_EXTRA_WORD 0x40

/* A column holds a constant, an index into a heap, a coded index or a row of one table. */
enum column {
	END,
	U16,
	U32,
	STRING,
	GUID,
	BLOB,
	TYPE_DEF_OR_REF,
	HAS_CONSTANT,
	HAS_ATTRIBUTE,
	HAS_MARSHAL,
	HAS_SECURITY,
	MEMBER_PARENT,
	HAS_SEMANTICS,
	METHOD_DEF_OR_REF,
	FORWARDED,
	IMPLEMENTATION,
	ATTRIBUTE_TYPE,
	SCOPE,
	FIRST_ROW,
};

#define ROW(table) (FIRST_ROW + (table))
#define T(table) (1ULL << (table))

/* II.24.2.6 */
static const struct {
	uint8_t tag_bits;
	uint64_t tables;
} coded_indexes[FIRST_ROW] = {
	[TYPE_DEF_OR_REF] = { 2, T(0x01) | T(0x02) | T(0x1b) },
	[HAS_CONSTANT] = { 2, T(0x04) | T(0x08) | T(0x17) },
	[HAS_ATTRIBUTE] = { 5, T(0x00) | T(0x01) | T(0x02) | T(0x04) | T(0x06) | T(0x08) | T(0x09) |
				       T(0x0a) | T(0x0e) | T(0x11) | T(0x14) | T(0x17) | T(0x1a) |
				       T(0x1b) | T(0x20) | T(0x23) | T(0x26) | T(0x27) | T(0x28) |
				       T(0x2a) | T(0x2b) | T(0x2c) },
	[HAS_MARSHAL] = { 1, T(0x04) | T(0x08) },
	[HAS_SECURITY] = { 2, T(0x02) | T(0x06) | T(0x20) },
	[MEMBER_PARENT] = { 3, T(0x01) | T(0x02) | T(0x06) | T(0x1a) | T(0x1b) },
	[HAS_SEMANTICS] = { 1, T(0x14) | T(0x17) },
	[METHOD_DEF_OR_REF] = { 1, T(0x06) | T(0x0a) },
	[FORWARDED] = { 1, T(0x04) | T(0x06) },
	[IMPLEMENTATION] = { 2, T(0x23) | T(0x26) | T(0x27) },
	[ATTRIBUTE_TYPE] = { 3, T(0x06) | T(0x0a) },
	[SCOPE] = { 2, T(0x00) | T(0x01) | T(0x1a) | T(0x23) },
};

/* II.22. The Ptr and Enc tables are the runtime's own additions. */
static const uint8_t schema[ECMA335_NR_TABLES][ECMA335_MAX_COLUMNS] = {
	[0x00] = { U16, STRING, GUID, GUID, GUID }, /* Module */
	[0x01] = { SCOPE, STRING, STRING }, /* TypeRef */
	[0x02] = { U32, STRING, STRING, TYPE_DEF_OR_REF, ROW(0x04), ROW(0x06) }, /* TypeDef */
	[0x03] = { ROW(0x04) }, /* FieldPtr */
	[0x04] = { U16, STRING, BLOB }, /* Field */
	[0x05] = { ROW(0x06) }, /* MethodPtr */
	[0x06] = { U32, U16, U16, STRING, BLOB, ROW(0x08) }, /* MethodDef */
	[0x07] = { ROW(0x08) }, /* ParamPtr */
	[0x08] = { U16, U16, STRING }, /* Param */
	[0x09] = { ROW(0x02), TYPE_DEF_OR_REF }, /* InterfaceImpl */
	[0x0a] = { MEMBER_PARENT, STRING, BLOB }, /* MemberRef */
	[0x0b] = { U16, HAS_CONSTANT, BLOB }, /* Constant */
	[0x0c] = { HAS_ATTRIBUTE, ATTRIBUTE_TYPE, BLOB }, /* CustomAttribute */
	[0x0d] = { HAS_MARSHAL, BLOB }, /* FieldMarshal */
	[0x0e] = { U16, HAS_SECURITY, BLOB }, /* DeclSecurity */
	[0x0f] = { U16, U32, ROW(0x02) }, /* ClassLayout */
	[0x10] = { U32, ROW(0x04) }, /* FieldLayout */
	[0x11] = { BLOB }, /* StandAloneSig */
	[0x12] = { ROW(0x02), ROW(0x14) }, /* EventMap */
	[0x13] = { ROW(0x14) }, /* EventPtr */
	[0x14] = { U16, STRING, TYPE_DEF_OR_REF }, /* Event */
	[0x15] = { ROW(0x02), ROW(0x17) }, /* PropertyMap */
	[0x16] = { ROW(0x17) }, /* PropertyPtr */
	[0x17] = { U16, STRING, BLOB }, /* Property */
	[0x18] = { U16, ROW(0x06), HAS_SEMANTICS }, /* MethodSemantics */
	[0x19] = { ROW(0x02), METHOD_DEF_OR_REF, METHOD_DEF_OR_REF }, /* MethodImpl */
	[0x1a] = { STRING }, /* ModuleRef */
	[0x1b] = { BLOB }, /* TypeSpec */
	[0x1c] = { U16, FORWARDED, STRING, ROW(0x1a) }, /* ImplMap */
	[0x1d] = { U32, ROW(0x04) }, /* FieldRVA */
	[0x1e] = { U32, U32 }, /* EncLog */
	[0x1f] = { U32 }, /* EncMap */
	[0x20] = { U32, U16, U16, U16, U16, U32, BLOB, STRING, STRING }, /* Assembly */
	[0x21] = { U32 }, /* AssemblyProcessor */
	[0x22] = { U32, U32, U32 }, /* AssemblyOS */
	[0x23] = { U16, U16, U16, U16, U32, BLOB, STRING, STRING, BLOB }, /* AssemblyRef */
	[0x24] = { U32, ROW(0x23) }, /* AssemblyRefProcessor */
	[0x25] = { U32, U32, U32, ROW(0x23) }, /* AssemblyRefOS */
	[0x26] = { U32, STRING, BLOB }, /* File */
	[0x27] = { U32, U32, STRING, STRING, IMPLEMENTATION }, /* ExportedType */
	[0x28] = { U32, U32, STRING, IMPLEMENTATION }, /* ManifestResource */
	[0x29] = { ROW(0x02), ROW(0x02) }, /* NestedClass */
};

struct pe_directory {
	uint32_t rva;
	uint32_t size;
};

struct pe_section {
	char name[8];
	uint32_t virtual_size;
	uint32_t rva;
	uint32_t file_size;
	uint32_t file_offset;
	uint32_t unused[4];
};

struct pe_image {
	struct ecma335_span span;
	struct pe_section sections[MAX_SECTIONS];
	size_t nr_sections;
	bool mapped;
};

static int cut(struct ecma335_span whole, uint64_t offset, uint64_t size, struct ecma335_span *part)
{
	if (offset > whole.size || size > whole.size - offset)
		return -EBADMSG;
	*part = (struct ecma335_span){ whole.address + offset, size };
	return 0;
}

static int read_in(const struct ecma335 *metadata, struct ecma335_span span, uint64_t offset,
		   void *buffer, size_t size)
{
	int err = cut(span, offset, size, &span);

	return err ?: metadata->read(metadata->context, span.address, buffer, size);
}

static uint8_t column_width(const struct ecma335 *metadata, enum column column)
{
	uint32_t most_rows = 0;

	if (column <= U32)
		return 2 * column;
	if (column <= BLOB)
		return metadata->heap_flags & (1U << (column - STRING)) ? 4 : 2;
	if (column >= FIRST_ROW)
		return metadata->rows[column - FIRST_ROW] >> 16 ? 4 : 2;
	for (size_t table = 0; table < ARRAY_SIZE(metadata->rows); table++) {
		if (coded_indexes[column].tables & T(table))
			most_rows = MAX(most_rows, metadata->rows[table]);
	}
	return most_rows >> (16 - coded_indexes[column].tag_bits) ? 4 : 2;
}

static int place_tables(struct ecma335 *metadata, struct ecma335_span stream, uint64_t offset)
{
	for (size_t i = 0; i < ECMA335_NR_TABLES; i++) {
		typeof(metadata->tables[0]) *table = &metadata->tables[i];

		table->address = stream.address + offset;
		for (size_t column = 0; column < ECMA335_MAX_COLUMNS; column++) {
			table->widths[column] = column_width(metadata, schema[i][column]);
			table->row_bytes += table->widths[column];
		}
		offset += (uint64_t)table->row_bytes * metadata->rows[i];
	}
	return offset <= stream.size ? 0 : -EBADMSG;
}

static int open_tables(struct ecma335 *metadata, struct ecma335_span stream)
{
	struct {
		uint8_t version[6];
		uint8_t heap_flags;
		uint8_t reserved;
		uint64_t present;
		uint64_t sorted;
	} header;
	uint64_t offset = sizeof(header);
	int err = read_in(metadata, stream, 0, &header, sizeof(header));

	for (size_t i = 0; !err && i < ARRAY_SIZE(metadata->rows); i++) {
		if (!(header.present & T(i)))
			continue;
		err = read_in(metadata, stream, offset, &metadata->rows[i], sizeof(uint32_t));
		if (metadata->rows[i] > MAX_ROWS)
			return -EBADMSG;
		offset += sizeof(uint32_t);
	}
	if (err)
		return err;
	metadata->heap_flags = header.heap_flags;
	metadata->sorted = header.sorted;
	return place_tables(metadata, stream,
			    offset + (header.heap_flags & HEAP_FLAG_EXTRA_WORD ? 4 : 0));
}

static int find_streams(struct ecma335 *metadata, struct ecma335_span root, uint64_t offset,
			size_t count, struct ecma335_span *tables)
{
	int err = count > MAX_STREAMS ? -EBADMSG : 0;

	while (!err && count--) {
		struct {
			uint32_t offset;
			uint32_t size;
			char name[32];
		} stream;

		err = read_in(metadata, root, offset, &stream, sizeof(stream));
		if (err)
			break;
		stream.name[sizeof(stream.name) - 1] = '\0';
		offset += offsetof(typeof(stream), name) + roundup(strlen(stream.name) + 1, 4);
		if (!strcmp(stream.name, "#~") || !strcmp(stream.name, "#-"))
			err = cut(root, stream.offset, stream.size, tables);
		else if (!strcmp(stream.name, "#Strings"))
			err = cut(root, stream.offset, stream.size, &metadata->strings);
		else if (!strcmp(stream.name, "#Blob"))
			err = cut(root, stream.offset, stream.size, &metadata->blobs);
	}
	return err;
}

int ecma335__open(struct ecma335 *metadata, struct ecma335_span root)
{
	struct {
		uint32_t magic;
		uint32_t version[2];
		uint32_t label_bytes;
	} header;
	struct {
		uint16_t flags;
		uint16_t count;
	} streams = {};
	struct ecma335_span tables = {};
	uint64_t offset;
	int err;

	*metadata = (struct ecma335){ metadata->read, metadata->context };
	err = read_in(metadata, root, 0, &header, sizeof(header));
	if (err || header.magic != ROOT_MAGIC)
		return err ?: -EBADMSG;
	offset = sizeof(header) + header.label_bytes;
	err = read_in(metadata, root, offset, &streams, sizeof(streams));
	err = err ?: find_streams(metadata, root, offset + sizeof(streams), streams.count, &tables);
	return err ?: open_tables(metadata, tables);
}

static int locate(const struct pe_image *image, struct pe_directory directory,
		  struct ecma335_span *span)
{
	if (image->mapped)
		return cut(image->span, directory.rva, directory.size, span);
	for (size_t i = 0; i < image->nr_sections; i++) {
		const struct pe_section *section = &image->sections[i];
		uint64_t within = (uint64_t)directory.rva - section->rva;

		if (within < section->file_size)
			return cut(image->span, section->file_offset + within, directory.size,
				   span);
	}
	return -EBADMSG;
}

/* Fills in the sections, and finds the CLI header. */
static int read_pe_headers(const struct ecma335 *metadata, struct pe_image *image,
			   struct pe_directory *cli)
{
	struct {
		uint16_t magic;
		uint16_t unused[29];
		uint32_t pe_offset;
	} dos;
	struct {
		uint32_t magic;
		uint16_t machine;
		uint16_t nr_sections;
		uint32_t unused[3];
		uint16_t optional_bytes;
		uint16_t characteristics;
		uint16_t optional_magic;
	} pe;
	uint64_t optional, directories;
	int err = read_in(metadata, image->span, 0, &dos, sizeof(dos));

	err = err ?: read_in(metadata, image->span, dos.pe_offset, &pe, sizeof(pe));
	if (err || dos.magic != DOS_MAGIC || pe.magic != PE_MAGIC || pe.nr_sections > MAX_SECTIONS)
		return err ?: -EBADMSG;
	optional = dos.pe_offset + offsetof(typeof(pe), optional_magic);
	directories = optional + (pe.optional_magic == PE32_PLUS ? 112 : 96);
	image->nr_sections = pe.nr_sections;
	err = read_in(metadata, image->span, optional + pe.optional_bytes, image->sections,
		      pe.nr_sections * sizeof(*image->sections));
	if (err)
		return err;
	return read_in(metadata, image->span, directories + CLI_DIRECTORY * sizeof(*cli), cli,
		       sizeof(*cli));
}

int ecma335__open_image(struct ecma335 *metadata, struct ecma335_span span, bool mapped)
{
	struct pe_image image = { .span = span, .mapped = mapped };
	struct pe_directory directory = {};
	int err = read_pe_headers(metadata, &image, &directory);

	err = err ?: locate(&image, directory, &span);
	/* The CLI header starts with its size and its version. */
	err = err ?: read_in(metadata, span, 8, &directory, sizeof(directory));
	err = err ?: locate(&image, directory, &span);
	return err ?: ecma335__open(metadata, span);
}

int ecma335__row(const struct ecma335 *metadata, enum ecma335_table which, uint32_t row,
		 uint32_t columns[ECMA335_MAX_COLUMNS])
{
	const typeof(metadata->tables[0]) *table = &metadata->tables[which];
	uint8_t bytes[ECMA335_MAX_COLUMNS * sizeof(uint32_t)], *next = bytes;
	int err;

	memset(columns, 0, ECMA335_MAX_COLUMNS * sizeof(*columns));
	if (!row || row > metadata->rows[which])
		return -EBADMSG;
	err = metadata->read(metadata->context, table->address + (row - 1ULL) * table->row_bytes,
			     bytes, table->row_bytes);
	for (size_t i = 0; !err && i < ECMA335_MAX_COLUMNS; next += table->widths[i++])
		memcpy(&columns[i], next, table->widths[i]);
	return err;
}
