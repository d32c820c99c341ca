// SPDX-License-Identifier: BSD-2-Clause
/* Spells types, methods and signatures. */
#include "formats/ecma335.h"

#define MAX_DEPTH 32
#define MAX_STRING_BYTES 1024
#define MAX_SIGNATURE_BYTES 2048
#define MAX_UNSORTED_ROWS 65536
#define MAX_RANK 32

#define TYPE_VISIBILITY_MASK 7
#define TYPE_FIRST_NESTED_VISIBILITY 2
#define SCOPE_IS_TYPE_REF 3
#define CONVENTION_GENERIC 0x10

/* TypeDef and TypeRef have their names in the same columns. */
enum {
	TYPE_FLAGS = 0,
	TYPE_SCOPE = 0,
	TYPE_NAME,
	TYPE_NAMESPACE,
	TYPE_FIRST_METHOD = 5
};
enum {
	METHOD_NAME = 3,
	METHOD_SIGNATURE
};
enum {
	NESTED_INNER,
	NESTED_OUTER
};

/* II.23.1.16 */
enum element {
	ELEMENT_POINTER = 0x0f,
	ELEMENT_REFERENCE,
	ELEMENT_VALUE_TYPE,
	ELEMENT_CLASS,
	ELEMENT_TYPE_PARAMETER,
	ELEMENT_ARRAY,
	ELEMENT_INSTANCE,
	ELEMENT_FUNCTION = 0x1b,
	ELEMENT_VECTOR = 0x1d,
	ELEMENT_METHOD_PARAMETER,
	ELEMENT_REQUIRED_MODIFIER,
	ELEMENT_OPTIONAL_MODIFIER,
};

static const char *const primitives[] = {
	[0x01] = "void",	[0x02] = "bool",   [0x03] = "char",	[0x04] = "int8",
	[0x05] = "uint8",	[0x06] = "int16",  [0x07] = "uint16",	[0x08] = "int32",
	[0x09] = "uint32",	[0x0a] = "int64",  [0x0b] = "uint64",	[0x0c] = "float32",
	[0x0d] = "float64",	[0x0e] = "string", [0x16] = "typedref", [0x18] = "native int",
	[0x19] = "native uint", [0x1c] = "object",
};

/* The first error sticks, and every number is 0 from then on. */
struct signature {
	const struct ecma335 *metadata;
	struct ecma335_text *text;
	const uint8_t *next;
	const uint8_t *end;
	int err;
};

void ecma335__add(struct ecma335_text *text, const char *string)
{
	size_t length = strnlen(string, sizeof(text->data) - 1 - text->length);

	memcpy(text->data + text->length, string, length);
	text->length += length;
	text->data[text->length] = '\0';
}

/* Reads up to `size` bytes, and returns how many. */
static int read_heap(const struct ecma335 *metadata, struct ecma335_span heap, uint32_t index,
		     void *buffer, size_t size)
{
	if (index >= heap.size)
		return -EBADMSG;
	size = MIN(size, heap.size - index);
	return metadata->read(metadata->context, heap.address + index, buffer, size) ?: (int)size;
}

/* `suffix` follows unless the string is empty. */
static int add_string(const struct ecma335 *metadata, uint32_t index, const char *suffix,
		      struct ecma335_text *text)
{
	char string[MAX_STRING_BYTES + 1];
	int size = read_heap(metadata, metadata->strings, index, string, MAX_STRING_BYTES);

	if (size < 0)
		return size;
	string[size] = '\0';
	ecma335__add(text, string);
	ecma335__add(text, *string ? suffix : "");
	return 0;
}

/* Compilers sort the table. Reflection.Emit may not. */
static int find_outer_type(const struct ecma335 *metadata, uint32_t type, uint32_t *outer)
{
	bool sorted = metadata->sorted & (1ULL << ECMA335_NESTED_CLASS);
	uint32_t low = 1, high = metadata->rows[ECMA335_NESTED_CLASS];
	uint32_t columns[ECMA335_MAX_COLUMNS];

	while (low <= high && (sorted || high <= MAX_UNSORTED_ROWS)) {
		uint32_t row = sorted ? (low + high) / 2 : low;
		int err = ecma335__row(metadata, ECMA335_NESTED_CLASS, row, columns);

		*outer = columns[NESTED_OUTER];
		if (err || columns[NESTED_INNER] == type)
			return err;
		if (sorted && columns[NESTED_INNER] > type)
			high = row - 1;
		else
			low = row + 1;
	}
	return -EBADMSG;
}

static int add_type(const struct ecma335 *metadata, enum ecma335_table table, uint32_t type,
		    int depth, struct ecma335_text *text)
{
	uint32_t columns[ECMA335_MAX_COLUMNS], outer = 0;
	int err = ecma335__row(metadata, table, type, columns);

	if (err || depth > MAX_DEPTH)
		return err ?: -EBADMSG;
	if (table == ECMA335_TYPE_REF && (columns[TYPE_SCOPE] & 3) == SCOPE_IS_TYPE_REF)
		outer = columns[TYPE_SCOPE] >> 2;
	else if (table == ECMA335_TYPE_DEF &&
		 (columns[TYPE_FLAGS] & TYPE_VISIBILITY_MASK) >= TYPE_FIRST_NESTED_VISIBILITY)
		err = find_outer_type(metadata, type, &outer);
	if (!err && outer) {
		err = add_type(metadata, table, outer, depth + 1, text);
		ecma335__add(text, "+");
	}
	err = err ?: add_string(metadata, columns[TYPE_NAMESPACE], ".", text);
	return err ?: add_string(metadata, columns[TYPE_NAME], "", text);
}

int ecma335__add_type(const struct ecma335 *metadata, uint32_t type, struct ecma335_text *text)
{
	return add_type(metadata, ECMA335_TYPE_DEF, type, 0, text);
}

/* A type's methods run up to the next type's first, unless a MethodPtr table reorders them. */
static int check_owner(const struct ecma335 *metadata, uint32_t type, uint32_t method)
{
	uint32_t columns[ECMA335_MAX_COLUMNS];
	int err = ecma335__row(metadata, ECMA335_TYPE_DEF, type, columns);

	if (err || metadata->rows[ECMA335_METHOD_PTR])
		return err;
	if (method < columns[TYPE_FIRST_METHOD])
		return -EBADMSG;
	if (type == metadata->rows[ECMA335_TYPE_DEF])
		return 0;
	err = ecma335__row(metadata, ECMA335_TYPE_DEF, type + 1, columns);
	return !err && method >= columns[TYPE_FIRST_METHOD] ? -EBADMSG : err;
}

int ecma335__add_method(const struct ecma335 *metadata, uint32_t type, uint32_t method,
			struct ecma335_text *text)
{
	uint32_t columns[ECMA335_MAX_COLUMNS];
	int err = ecma335__row(metadata, ECMA335_METHOD_DEF, method, columns);

	err = err ?: check_owner(metadata, type, method);
	return err ?: add_string(metadata, columns[METHOD_NAME], "", text);
}

/* II.23.2: one, two or four bytes, the highest first. */
static uint32_t next_number(struct signature *signature)
{
	uint8_t first = signature->next < signature->end ? *signature->next : 0;
	int length = first < 0x80 ? 1 : first < 0xc0 ? 2 : 4;
	uint32_t value = first & (length == 1 ? 0x7f : 0x3f);

	if (signature->err || signature->end - signature->next < length) {
		signature->err = signature->err ?: -EBADMSG;
		return 0;
	}
	for (int i = 1; i < length; i++)
		value = value << 8 | signature->next[i];
	signature->next += length;
	return value;
}

static void spell_type(struct signature *signature, int depth);

static void spell_list(struct signature *signature, uint32_t count, const char *open,
		       const char *close, int depth)
{
	ecma335__add(signature->text, open);
	for (uint32_t i = 0; i < count && !signature->err; i++) {
		ecma335__add(signature->text, i ? "," : "");
		spell_type(signature, depth + 1);
	}
	ecma335__add(signature->text, close);
}

/* The return type is left out. */
static void spell_parameters(struct signature *signature, int depth)
{
	size_t length = signature->text->length;
	uint32_t count;

	if (next_number(signature) & CONVENTION_GENERIC)
		next_number(signature);
	count = next_number(signature);
	spell_type(signature, depth + 1);
	signature->text->length = length;
	spell_list(signature, count, "(", ")", depth);
}

static void spell_token(struct signature *signature)
{
	uint32_t token = next_number(signature);

	/* A TypeSpec may stand here by the standard, but no compiler puts one. */
	if ((token & 3) > 1)
		ecma335__add(signature->text, "?");
	else if (!signature->err)
		signature->err = add_type(signature->metadata,
					  token & 1 ? ECMA335_TYPE_REF : ECMA335_TYPE_DEF,
					  token >> 2, 0, signature->text);
}

static void spell_array_shape(struct signature *signature)
{
	uint32_t rank = next_number(signature);

	/* The sizes, then the lower bounds. */
	for (int list = 0; list < 2; list++) {
		for (uint32_t count = next_number(signature); count && !signature->err; count--)
			next_number(signature);
	}
	ecma335__add(signature->text, "[");
	for (uint32_t i = 1; i < MIN(rank, MAX_RANK); i++)
		ecma335__add(signature->text, ",");
	ecma335__add(signature->text, "]");
}

static void spell_generic_parameter(struct signature *signature, const char *prefix)
{
	char name[16];

	snprintf(name, sizeof(name), "%s%u", prefix, next_number(signature));
	ecma335__add(signature->text, name);
}

static void spell_type(struct signature *signature, int depth)
{
	uint32_t element = depth > MAX_DEPTH ? 0 : next_number(signature);

	switch (element) {
	case ELEMENT_POINTER:
	case ELEMENT_REFERENCE:
		spell_type(signature, depth + 1);
		ecma335__add(signature->text, element == ELEMENT_POINTER ? "*" : "&");
		break;
	case ELEMENT_VECTOR:
		spell_type(signature, depth + 1);
		ecma335__add(signature->text, "[]");
		break;
	case ELEMENT_VALUE_TYPE:
	case ELEMENT_CLASS:
		spell_token(signature);
		break;
	case ELEMENT_TYPE_PARAMETER:
	case ELEMENT_METHOD_PARAMETER:
		spell_generic_parameter(signature, element == ELEMENT_TYPE_PARAMETER ? "!" : "!!");
		break;
	case ELEMENT_ARRAY:
		spell_type(signature, depth + 1);
		spell_array_shape(signature);
		break;
	case ELEMENT_INSTANCE:
		spell_type(signature, depth + 1);
		spell_list(signature, next_number(signature), "[", "]", depth);
		break;
	case ELEMENT_FUNCTION:
		ecma335__add(signature->text, "method");
		spell_parameters(signature, depth);
		break;
	case ELEMENT_REQUIRED_MODIFIER:
	case ELEMENT_OPTIONAL_MODIFIER:
		next_number(signature);
		spell_type(signature, depth + 1);
		break;
	default:
		if (element < ARRAY_SIZE(primitives) && primitives[element])
			ecma335__add(signature->text, primitives[element]);
		else
			signature->err = signature->err ?: -EBADMSG;
	}
}

int ecma335__add_parameters(const struct ecma335 *metadata, uint32_t method,
			    struct ecma335_text *text)
{
	uint8_t blob[MAX_SIGNATURE_BYTES] = {};
	struct signature signature = { metadata, text, blob };
	uint32_t columns[ECMA335_MAX_COLUMNS], length;
	int size, err = ecma335__row(metadata, ECMA335_METHOD_DEF, method, columns);

	if (err)
		return err;
	size = read_heap(metadata, metadata->blobs, columns[METHOD_SIGNATURE], blob, sizeof(blob));
	if (size < 0)
		return size;
	signature.end = blob + size;
	length = next_number(&signature);
	signature.end = signature.next + MIN(length, signature.end - signature.next);
	spell_parameters(&signature, 0);
	return signature.err;
}
