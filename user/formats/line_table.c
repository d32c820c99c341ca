// SPDX-License-Identifier: BSD-2-Clause
#include "formats/line_table.h"

/* libdw ends the program if it runs out of memory, so what it may allocate is bounded. */
#define MAX_TABLE_BYTES (4U << 20)
#define MAX_PATH_BYTES_IN_ALL (256U << 20)
#define MIN_HEADER_BYTES 12
#define MIN_DEFINE_FILE_BYTES 7
#define NO_FILE "???" /* libdw's file 0 before DWARF 5 */

static size_t longest_string(const uint8_t *data, size_t size)
{
	size_t longest = 1;

	for (size_t at = 0, length; at < size; at += length + 1) {
		length = strnlen((const char *)data + at, size - at);
		longest = MAX(longest, length);
	}
	return longest;
}

/* A folder and a name are joined for each file. Only the header names folders. */
static bool is_affordable(struct dwarf_sections *sections, const uint8_t *table, size_t size,
			  const char *folder)
{
	const struct dwarf_section *strings = &sections->all[DEBUG_LINE_STR];
	size_t length_at = load_as(uint16_t, table + 4) < 5 ? 6 : 8;
	size_t header = length_at + 4 + load_as(uint32_t, table + length_at), longest, most_files;

	if (header > size)
		return false;
	if (!sections->longest_line_string)
		sections->longest_line_string = longest_string(strings->bytes, strings->size);
	longest = longest_string(table, header) + sections->longest_line_string + strlen(folder);
	most_files = header + (size - header) / MIN_DEFINE_FILE_BYTES;
	return most_files <= MAX_PATH_BYTES_IN_ALL / longest;
}

/* A relative folder counts from that of the compilation, which libdw leaves to its caller. */
static void add_files(struct line_table *table, Dwarf_Files *files, size_t count,
		      const char *folder)
{
	const char *const *folders;
	size_t nr_folders;

	if (!dwarf_getsrcdirs(files, &folders, &nr_folders) && nr_folders && folders[0])
		folder = folders[0];
	for (size_t i = 0; i < count; i++) {
		const char *name = dwarf_filesrc(files, i, NULL, NULL) ?: NO_FILE;
		char **path = vec_add(&table->files);

		if (!strcmp(name, NO_FILE))
			continue;
		*path = *name != '/' && *folder == '/' ? xasprintf("%s/%s", folder, name)
						       : xstrdup(name);
		table->held_bytes += strlen(*path);
	}
}

/* libdw has sorted them, with the end of one sequence before the start of the next. */
static void add_rows(struct line_table *table, Dwarf_Lines *lines, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *source = dwarf_onesrcline(lines, i);
		Dwarf_Files *files;
		Dwarf_Addr address;
		size_t file;
		bool is_end;
		int line;

		if (dwarf_lineaddr(source, &address) || dwarf_lineno(source, &line) ||
		    dwarf_lineendsequence(source, &is_end) ||
		    dwarf_line_file(source, &files, &file))
			continue;
		if (table->rows.count &&
		    table->rows.items[table->rows.count - 1].address == address)
			table->rows.count--;
		*vec_add(&table->rows) =
			(struct line_row){ address, is_end ? UINT32_MAX : file, is_end ? 0 : line };
	}
	table->held_bytes += table->rows.capacity * sizeof(struct line_row);
}

void line_table__read(struct line_table *table, struct dwarf_sections *sections, uint64_t offset,
		      const char *folder)
{
	size_t size = dwarf_sections__entry_size(sections, DEBUG_LINE, offset), nr_files, count;
	__cleanup_free uint8_t *bytes = NULL;
	__cleanup(debug_view__close) struct debug_view view = {};
	struct dwarf_section shown[NR_DEBUG_SECTIONS] = {};
	Dwarf_Lines *lines;
	Dwarf_Files *files;

	folder = folder ?: "";
	if (size >= MIN_HEADER_BYTES && size <= MAX_TABLE_BYTES)
		bytes = dwarf_sections__copy(sections, DEBUG_LINE, offset, size);
	if (!bytes || !is_affordable(sections, bytes, size, folder))
		return;
	shown[DEBUG_LINE] = (struct dwarf_section){ bytes, size };
	shown[DEBUG_LINE_STR] = sections->all[DEBUG_LINE_STR];
	if (!debug_view__open(&view, shown) ||
	    dwarf_next_lines(view.dwarf, 0, &(Dwarf_Off){ 0 }, &(Dwarf_CU *){ NULL }, &files,
			     &nr_files, &lines, &count))
		return;
	add_files(table, files, nr_files, folder);
	add_rows(table, lines, count);
}

const char *line_table__file(const struct line_table *table, uint64_t index)
{
	return index < table->files.count ? table->files.items[index] : NULL;
}

void line_table__free(struct line_table *table)
{
	vec_free(&table->rows);
	strings__free(&table->files);
	table->held_bytes = 0;
}
