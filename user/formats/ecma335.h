/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The metadata of a .NET assembly (ECMA-335, partition II). It runs to megabytes, of which a name
 * needs a few rows, so it stays where it is and is read piece by piece.
 */
#ifndef JITSNOOP_ECMA335_H
#define JITSNOOP_ECMA335_H

#include "base/util.h"

#define ECMA335_MAX_TEXT_BYTES 4096
#define ECMA335_MAX_COLUMNS 9

enum ecma335_table {
	ECMA335_TYPE_REF = 0x01,
	ECMA335_TYPE_DEF = 0x02,
	ECMA335_METHOD_PTR = 0x05,
	ECMA335_METHOD_DEF = 0x06,
	ECMA335_NESTED_CLASS = 0x29,
	ECMA335_NR_TABLES, /* those that follow say nothing of names */
};

/* Reads all of the bytes, or fails. */
typedef int (*ecma335_read_fn)(void *context, uint64_t address, void *buffer, size_t size);

struct ecma335_span {
	uint64_t address;
	uint32_t size;
};

/* The caller sets `read` and `context`, and then opens it. There is nothing to free. */
struct ecma335 {
	ecma335_read_fn read;
	void *context;

	struct ecma335_span strings;
	struct ecma335_span blobs;
	uint64_t sorted; /* one bit per table */
	uint8_t heap_flags;
	uint32_t rows[64];
	struct {
		uint64_t address;
		uint8_t row_bytes;
		uint8_t widths[ECMA335_MAX_COLUMNS];
	} tables[ECMA335_NR_TABLES];
};

/* What does not fit is left out. All zeros is an empty text. */
struct ecma335_text {
	size_t length;
	char data[ECMA335_MAX_TEXT_BYTES];
};

/* Bare metadata, which starts with "BSJB". Corrupt data gives -EBADMSG, here and below. */
int ecma335__open(struct ecma335 *metadata, struct ecma335_span root);
/* The metadata of a PE image, which is either `mapped` section by section or a copy of its file. */
int ecma335__open_image(struct ecma335 *metadata, struct ecma335_span image, bool mapped);

/* Rows count from 1. */
int ecma335__row(const struct ecma335 *metadata, enum ecma335_table table, uint32_t row,
		 uint32_t columns[ECMA335_MAX_COLUMNS]);

void ecma335__add(struct ecma335_text *text, const char *string);
/* Adds "Namespace.Outer+Inner". */
int ecma335__add_type(const struct ecma335 *metadata, uint32_t type, struct ecma335_text *text);
/* Adds the method's bare name. It is an error if the method is not that type's. */
int ecma335__add_method(const struct ecma335 *metadata, uint32_t type, uint32_t method,
			struct ecma335_text *text);
/* Adds "(int32,string[])". */
int ecma335__add_parameters(const struct ecma335 *metadata, uint32_t method,
			    struct ecma335_text *text);

#endif
