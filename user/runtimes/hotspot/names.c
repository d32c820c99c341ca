// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/hotspot/names.h"

#include <inttypes.h>

#include "runtimes/spelling.h"

#define HIDDEN_MARK "+0x"
#define ANONYMOUS_IN_11 (1U << 5)
#define SURROGATE_PAIR_BYTES 6

static bool is_surrogate_pair(const uint8_t *s)
{
	return s[0] == 0xed && (s[1] & 0xf0) == 0xa0 && (s[2] & 0xc0) == 0x80 && s[3] == 0xed &&
	       (s[4] & 0xf0) == 0xb0 && (s[5] & 0xc0) == 0x80;
}

/* Class files spell a character past U+FFFF as two surrogates, which is not valid UTF-8. */
static void join_surrogates(char *text)
{
	uint8_t *from = (uint8_t *)text, *to = from;

	while (*from) {
		uint32_t code;

		if (!is_surrogate_pair(from)) {
			*to++ = *from++;
			continue;
		}
		code = 0x10000 + ((from[1] & 0xf) << 16 | (from[2] & 0x3f) << 10 |
				  (from[4] & 0xf) << 6 | (from[5] & 0x3f));
		from += SURROGATE_PAIR_BYTES;
		*to++ = 0xf0 | code >> 18;
		for (int shift = 12; shift >= 0; shift -= 6)
			*to++ = 0x80 | (code >> shift & 0x3f);
	}
	*to = '\0';
}

static char *read_symbol(const struct layout *layout, struct reader *reader, uint64_t symbol)
{
	uint16_t length = symbol ? layout__get(layout, reader, symbol, SYMBOL_LENGTH) : 0;
	__cleanup_free char *text = xcalloc(length + 1, 1);

	reader__copy(reader, symbol + layout__value(layout, SYMBOL_BODY), text, length);
	if (reader->err || !length || strlen(text) != length)
		return NULL;
	join_surrogates(text);
	return take(text, NULL);
}

static char *read_constant(const struct layout *layout, struct reader *reader, uint64_t pool,
			   uint64_t index)
{
	uint64_t slot = pool + layout__value(layout, SIZEOF_POOL) + index * sizeof(uint64_t);

	if (!index || index >= layout__get(layout, reader, pool, POOL_LENGTH))
		return NULL;
	return read_symbol(layout, reader, reader__pointer(reader, slot));
}

/* 11 shows an anonymous class as later versions do a hidden one, but keeps only its plain name. */
static char *read_class(const struct layout *layout, struct reader *reader, uint64_t pool)
{
	uint64_t klass = layout__get(layout, reader, pool, POOL_HOLDER);
	__cleanup_free char *name =
		read_symbol(layout, reader, layout__get(layout, reader, klass, KLASS_NAME));

	if (name && layout->version == 11 &&
	    layout__get(layout, reader, klass, KLASS_FLAGS) & ANONYMOUS_IN_11)
		return xasprintf("%s" HIDDEN_MARK "%016" PRIx64, name, klass);
	return take(name, NULL);
}

static void put_dotted(bytes_t *out, const char *name, size_t length)
{
	for (size_t i = 0; i < length; i++)
		*vec_add(out) = name[i] == '/' ? '.' : name[i];
}

/* A hidden class, such as a lambda's, is NAME+0xADDRESS in the JVM and NAME/0xADDRESS outside. */
static void put_class(bytes_t *out, const char *name)
{
	const char *mark = strrchr(name, '+');
	const char *digits =
		mark && starts_with(mark, HIDDEN_MARK) ? mark + strlen(HIDDEN_MARK) : "";

	put_dotted(out, name, strlen(name));
	if (*digits && !digits[strspn(digits, "0123456789abcdef")])
		out->items[out->count - strlen(mark)] = '/';
}

/* Writes the type at the start of a descriptor, and returns what follows it, or NULL. */
static const char *put_type(bytes_t *out, const char *descriptor)
{
	static const char *const primitives[] = {
		['B'] = "byte", ['C'] = "char",	 ['D'] = "double", ['F'] = "float",   ['I'] = "int",
		['J'] = "long", ['S'] = "short", ['V'] = "void",   ['Z'] = "boolean",
	};
	size_t dimensions = strspn(descriptor, "[");
	const char *type = descriptor + dimensions, *last = *type == 'L' ? strchr(type, ';') : type;
	uint8_t letter = *type;

	if (letter == 'L' && last)
		put_dotted(out, type + 1, last - type - 1);
	else if (letter < ARRAY_SIZE(primitives) && primitives[letter])
		spelling__put(out, primitives[letter]);
	else
		return NULL;
	while (dimensions--)
		spelling__put(out, "[]");
	return last + 1;
}

static char *spell(const char *class, const char *name, const char *signature)
{
	__cleanup_vec bytes_t parameters = {}, out = {};
	const char *rest = *signature == '(' ? signature + 1 : NULL;

	while (rest && *rest != ')') {
		spelling__put(&parameters, parameters.count ? ", " : "");
		rest = put_type(&parameters, rest);
	}
	rest = rest ? put_type(&out, rest + 1) : NULL;
	if (!rest || *rest)
		return NULL;
	spelling__put(&out, " ");
	put_class(&out, class);
	spelling__put(&out, ".");
	spelling__put(&out, name);
	spelling__put(&out, "(");
	bytes__append(&out, parameters.items, parameters.count);
	spelling__put(&out, ")");
	return spelling__finish(&out);
}

char *method__name(const struct layout *layout, struct reader *reader, uint64_t method)
{
	uint64_t constant = layout__get(layout, reader, method, METHOD_CONST);
	uint64_t pool = layout__get(layout, reader, constant, CONST_POOL);
	__cleanup_free char *class = read_class(layout, reader, pool);
	__cleanup_free char *name = read_constant(
		layout, reader, pool, layout__get(layout, reader, constant, CONST_NAME_INDEX));
	__cleanup_free char *signature = read_constant(
		layout, reader, pool, layout__get(layout, reader, constant, CONST_SIGNATURE_INDEX));

	return class && name && signature ? spell(class, name, signature) : NULL;
}

/* The class's index is of no use for an old version of it, which has a pool of its own. */
static uint64_t read_file_index(const struct layout *layout, struct reader *reader, uint64_t pool)
{
	uint64_t klass = layout__get(layout, reader, pool, POOL_HOLDER);

	if (layout__has(layout, POOL_FILE_INDEX))
		return layout__get(layout, reader, pool, POOL_FILE_INDEX);
	if (layout__get(layout, reader, klass, KLASS_POOL) != pool)
		return 0;
	return layout__get(layout, reader, klass, KLASS_FILE_INDEX);
}

char *method__file(const struct layout *layout, struct reader *reader, uint64_t method)
{
	uint64_t constant = layout__get(layout, reader, method, METHOD_CONST);
	uint64_t pool = layout__get(layout, reader, constant, CONST_POOL);
	__cleanup_free char *class = read_class(layout, reader, pool);
	__cleanup_free char *file =
		read_constant(layout, reader, pool, read_file_index(layout, reader, pool));
	const char *slash = class ? strrchr(class, '/') : NULL;

	if (!class || !file)
		return NULL;
	return xasprintf("%.*s%s", slash ? (int)(slash + 1 - class) : 0, class, file);
}

void method__make_name_stable(char *name)
{
	/* Each is followed by digits, which go, and so does the end of the mark itself. */
	static const struct {
		const char *mark;
		size_t kept;
		const char *digits;
	} changing[] = {
		{ "/0x", 0, "0123456789abcdef" },
		{ "$$Lambda$", sizeof("$$Lambda") - 1, "0123456789" },
		{ "$Proxy", sizeof("$Proxy") - 1, "0123456789" },
		{ "jdk.proxy", sizeof("jdk.proxy") - 1, "0123456789" },
		{ ".GeneratedMethodAccessor", sizeof(".GeneratedMethodAccessor") - 1,
		  "0123456789" },
		{ "ConstructorAccessor", sizeof("ConstructorAccessor") - 1, "0123456789" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(changing); i++) {
		for (char *at = name; (at = strstr(at, changing[i].mark)); at += !!*at) {
			char *digits = at + strlen(changing[i].mark);
			char *rest = digits + strspn(digits, changing[i].digits);

			if (rest > digits)
				memmove(at + changing[i].kept, rest, strlen(rest) + 1);
		}
	}
}
