// SPDX-License-Identifier: BSD-2-Clause
/* PHP's strings and functions. */
#include "runtimes/php/php.h"

#define MAX_STRING_BYTES 4096
#define MAX_OPLINES (1U << 24)
#define TYPE_MASK 15
#define TYPE_STRING 6
#define CLASS_NAME 8

struct string_head {
	uint32_t references, type;
	uint64_t hash, length;
};

/* They follow the file. */
struct line_range {
	uint32_t first, last;
};

/* Those of 8.0 and 8.1, 8.2, 8.3, and 8.4 and 8.5. */
static const struct php_layout layouts[] = { { 80, 144 }, { 88, 152 }, { 88, 144 }, { 104, 168 } };

/* An anonymous class's name goes on after a NUL, and is cut there as PHP itself does. */
char *php__string(struct reader *reader, uint64_t string)
{
	__cleanup_free char *text = NULL;
	struct string_head head;

	if (reader__read(reader, string, &head, sizeof(head)) ||
	    (head.type & TYPE_MASK) != TYPE_STRING || !head.length || head.length >> 32)
		return NULL;
	head.length = MIN(head.length, MAX_STRING_BYTES);
	text = xcalloc(head.length + 1, 1);
	return reader__read(reader, string + PHP_STRING_TEXT, text, head.length) ? NULL
										 : take(text, NULL);
}

char *php__qualify(struct reader *reader, uint64_t class, const char *name)
{
	__cleanup_free char *class_name =
		class ? php__string(reader, reader__pointer(reader, class + CLASS_NAME)) : NULL;

	if (!class)
		return xstrdup(name);
	return class_name ? xasprintf("%s::%s", class_name, name) : NULL;
}

static bool has_line(const struct php_layout *layout, struct reader *reader, uint64_t function,
		     uint32_t line)
{
	struct line_range lines;

	reader__copy(reader, function + layout->file + sizeof(uint64_t), &lines, sizeof(lines));
	return line && line >= lines.first && line <= lines.last;
}

bool php__has_line(const struct php *php, struct reader *reader, uint64_t function, uint32_t line)
{
	return php->layout && has_line(php->layout, reader, function, line);
}

static char *read_file(const struct php_layout *layout, struct reader *reader, uint64_t function,
		       uint64_t opline)
{
	uint64_t first = reader__pointer(reader, function + layout->oplines);
	uint64_t offset = opline ? opline - first : 0, line;

	if (offset % PHP_OPLINE_BYTES || offset / PHP_OPLINE_BYTES > MAX_OPLINES)
		return NULL;
	line = reader__number(reader, first + offset + PHP_OPLINE_LINE, sizeof(uint32_t));
	if (!has_line(layout, reader, function, line))
		return NULL;
	return php__string(reader, reader__pointer(reader, function + layout->file));
}

char *php__file(struct php *php, struct reader *reader, uint64_t function, uint64_t opline)
{
	char *file = php->layout ? read_file(php->layout, reader, function, opline) : NULL;

	for (size_t i = 0; !php->layout && i < ARRAY_SIZE(layouts); i++) {
		file = read_file(&layouts[i], reader, function, opline);
		php->layout = file ? &layouts[i] : NULL;
	}
	return file;
}
