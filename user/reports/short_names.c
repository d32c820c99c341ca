// SPDX-License-Identifier: BSD-2-Clause
/*
 * Names are told by their syntax and not by their runtime: a JIT compiler's may be in that of C++,
 * and a perf map's come with no runtime.
 */
#include "reports/short_names.h"

#include <ctype.h>

#include "base/util.h"

#define DIGITS "0123456789"
#define ANONYMOUS_NAMESPACE "(anonymous namespace)::"

/* A qualified name with no types, and where its last parts begin, the last one first. */
struct path {
	bytes_t text;
	size_t starts[3];
};

static bool skip(const char **text, const char *prefix)
{
	bool is_there = starts_with(*text, prefix);

	*text += is_there ? strlen(prefix) : 0;
	return is_there;
}

/* Where a text that ends in `mark` and a number has that mark; else its end. */
static const char *before_number(const char *text, const char *end, char mark)
{
	const char *at = end;

	while (at > text && isdigit((unsigned char)at[-1]))
		at--;
	return at < end && at > text && at[-1] == mark ? at - 1 : end;
}

static const char *file_name(const char *path, const char *end)
{
	const char *slash = memrchr(path, '/', end - path);

	return slash ? slash + 1 : path;
}

/* Past the bracket that closes the one at `at`, or NULL. */
static const char *group_end(const char *at)
{
	char open = *at, close = (char)(open == '(' ? ')' : open + 2);

	for (int depth = 0; *at; at++) {
		depth += (*at == open) - (*at == close && at[-1] != '-');
		if (!depth)
			return at + 1;
	}
	return NULL;
}

static void begin_part(struct path *path)
{
	path->starts[2] = path->starts[1];
	path->starts[1] = path->starts[0];
	path->starts[0] = path->text.count;
}

static const char *copy(struct path *path, const char *from, const char *end)
{
	bytes__append(&path->text, from, end ? end - from : 0);
	return end;
}

/* The name of a C++ operator holds brackets that pair with nothing. */
static const char *operator_end(const char *at)
{
	if (!skip(&at, "operator") || !*at || !strchr("<>=!+-*/%&|^~,([\" ", *at))
		return NULL;
	if (skip(&at, "()") || skip(&at, "[]"))
		return at;
	return at + (*at == ' ' ? strcspn(at, "(") : strcspn(at, "( "));
}

/* Rust's <Type as Trait>::method is Type::method. */
static void read_rust_type(struct path *path, const char *at)
{
	while (skip(&at, "&") || skip(&at, "mut ") || skip(&at, "impl "))
		;
	for (; !strchr("<> ", *at); at++) {
		copy(path, at, at + 1);
		if (at[0] == ':' && at[-1] == ':')
			begin_part(path);
	}
}

static bool is_rust_hash(const char *at)
{
	return skip(&at, "::h") && strspn(at, DIGITS "abcdef") == 16 && !at[16];
}

static bool is_parameters_end(const char **at)
{
	while (skip(at, " const") || skip(at, " volatile") || skip(at, " &&") || skip(at, " &"))
		;
	return !starts_with(*at, "::");
}

/*
 * Reads `TYPE a.b.C.m(TYPES)` or `TYPE a::b<T>::m(TYPES)`, with or without the types: Java, .NET,
 * C++, Rust and PHP. False for any other text.
 */
static bool read_signature(struct path *path, const char *at)
{
	bool has_colons = false;

	while (at && *at) {
		bool begins_part = path->text.count == path->starts[0];
		const char *end = begins_part ? operator_end(at) : NULL;

		if (end) {
			at = copy(path, at, end);
			skip(&at, " ");
		} else if (skip(&at, ANONYMOUS_NAMESPACE)) {
			continue;
		} else if (*at == '(') {
			at = begins_part ? NULL : group_end(at);
			if (at && is_parameters_end(&at))
				return true;
		} else if (*at == '<' && begins_part && (end = group_end(at)) &&
			   starts_with(end, "::") && memchr(at, ':', end - at)) {
			read_rust_type(path, at + 1);
			at = end;
		} else if (*at == '{' || (*at == '<' && begins_part)) {
			at = copy(path, at, group_end(at));
		} else if (*at == '<' || *at == '[') {
			at = group_end(at);
		} else if (skip(&at, "/0x")) { /* the address of a hidden Java class */
			at += strspn(at, DIGITS "abcdef");
		} else if (starts_with(at, "::<")) {
			at += strlen("::"); /* Rust's type arguments */
		} else if (is_rust_hash(at) || (has_colons && starts_with(at, " [clone "))) {
			return true;
		} else if (starts_with(at, "::") || *at == '\\' || (*at == '.' && !has_colons)) {
			has_colons |= *at != '.';
			at = copy(path, at, at + 1 + (*at == ':'));
			begin_part(path);
		} else if (*at == ':') {
			return false; /* KIND: WORDS */
		} else if (skip(&at, " ")) {
			*path = (struct path){ { path->text.items, 0, path->text.capacity } };
			has_colons = false;
		} else {
			at = copy(path, at, at + 1);
		}
	}
	return at && has_colons;
}

static bool shorten_signature(struct short_names *names, const char *name)
{
	__cleanup_vec struct path path = {};
	const char *text, *last;
	bool needs_owner;

	if (!read_signature(&path, name) || path.text.count == path.starts[0])
		return false;
	bytes__append(&path.text, "", 1);
	text = (char *)path.text.items;
	last = text + path.starts[0];
	/* A constructor, a closure or an operator is known only by what it belongs to. */
	needs_owner = strchr("<{.", *last) || operator_end(last);
	names->forms[FORM_QUALIFIED] = xstrdup(text);
	text += path.starts[1] && text[path.starts[1]] == '{' ? path.starts[2] : path.starts[1];
	names->forms[FORM_MEMBER] = xstrdup(text);
	names->forms[FORM_BARE] = xstrdup(needs_owner ? text : last);
	return true;
}

/* A function of a script: `function` to `function_end`, in `file` to `file_end`. */
static void shorten_script(struct short_names *names, const char *function,
			   const char *function_end, const char *file, const char *file_end)
{
	const char *dot = memrchr(function, '.', function_end - function);
	const char *last = dot && dot + 1 < function_end && dot[1] != '<' ? dot + 1 : function;
	const char *line = before_number(file, file_end, ':');
	int length = (int)(function_end - function);

	file = file_name(file, file_end);
	names->forms[FORM_QUALIFIED] =
		xasprintf("%.*s%s%.*s", length, function, length && file < file_end ? " " : "",
			  (int)(file_end - file), file);
	/* Code with no name of its own goes by its place. */
	if (file < file_end && (!length || starts_with(function, "<module>"))) {
		names->forms[FORM_MEMBER] = xasprintf("%.*s", (int)(file_end - file), file);
		names->forms[FORM_BARE] =
			line < file_end ? xasprintf(ELLIPSIS "%.*s", (int)(file_end - line), line)
					: xstrdup(names->forms[FORM_MEMBER]);
	} else {
		names->forms[FORM_MEMBER] = xasprintf("%.*s", length, function);
		names->forms[FORM_BARE] = xasprintf("%.*s", (int)(function_end - last), last);
	}
}

/* JS:*NAME FILE:LINE:COLUMN. Both may hold spaces, and a stable name has no mark or numbers. */
static bool shorten_v8(struct short_names *names, const char *name)
{
	static const char *const file_starts[] = { " /", " file:", " node:", " http" };
	const char *end = strchr(name, 0), *space = NULL;

	if (!skip(&name, "JS:") && !skip(&name, "LazyCompile:") && !skip(&name, "Function:") &&
	    !skip(&name, "Script:") && !skip(&name, "Eval:"))
		return false;
	name += starts_with(name, "o*") || starts_with(name, "o+");
	name += strspn(name, "~^+*'");
	for (size_t i = 0; !space && i < ARRAY_SIZE(file_starts); i++)
		space = strstr(name, file_starts[i]);
	space = space ?: strrchr(name, ' ') ?: end;
	shorten_script(names, name, space, space + !!*space, before_number(space, end, ':'));
	return true;
}

/* py::NAME:FILE, and LuaJIT's TRACE_N::FILE:LINE, whose place says more than its number. */
static bool shorten_python_or_lua(struct short_names *names, const char *name)
{
	const char *end = strchr(name, 0), *colon;

	if (skip(&name, "py::")) {
		colon = strchrnul(name, ':');
		shorten_script(names, name, colon, colon + !!*colon, end);
		return true;
	}
	if (!starts_with(name, "TRACE_") || !(colon = strstr(name, "::")))
		return false;
	shorten_script(names, colon, colon, colon + 2, end);
	return true;
}

/* Ruby's NAME@FILE:LINE, and a file that stands for its code outside any function. */
static bool shorten_by_file(struct short_names *names, const char *name)
{
	const char *end = strchr(name, 0), *mark = strstr(name, "@/");

	if (*name == '/') {
		shorten_script(names, name, name, name, end);
		return true;
	}
	if (!mark && before_number(name, end, ':') < end)
		mark = strrchr(name, '@');
	if (!mark)
		return false;
	skip(&name, "[JIT] ");
	shorten_script(names, name, mark, mark + 1, end);
	return true;
}

/* MODULE:FUNCTION/ARITY, in which an atom may be quoted. */
static bool shorten_erlang(struct short_names *names, const char *name)
{
	const char *end = strchr(name, 0), *module = name + (*name == '$');
	const char *colon = strchr(*module == '\'' ? strchrnul(module + 1, '\'') : module, ':');
	const char *dot = colon ? memrchr(module, '.', colon - module) : NULL;

	if (!colon || colon[1] == ':' || before_number(name, end, '/') == end ||
	    isupper((unsigned char)*module))
		return false;
	names->forms[FORM_QUALIFIED] = xstrdup(name);
	names->forms[FORM_MEMBER] =
		dot ? xasprintf("%.*s%s", (int)(colon - dot - 1) - (colon[-1] == '\''), dot + 1,
				colon)
		    : xstrdup(module);
	names->forms[FORM_BARE] = xstrdup(colon + 1);
	return true;
}

/* What many names begin with, and what tells none of them apart. */
static const char *without_kind(const char *name)
{
	static const char *const kinds[] = { "Builtins_",
					     "Builtin:", "BytecodeHandler:", "Interpreter: " };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (starts_with(name, kinds[i]) && name[strlen(kinds[i])])
			return name + strlen(kinds[i]);
	}
	return name;
}

static void shorten(struct short_names *names, const char *name)
{
	/* A pattern may look like anything. */
	bool is_pattern = starts_with(name, "RegExp:") || starts_with(name, "RegExp.>") ||
			  starts_with(name, "RegExp.<");

	if (!is_pattern && !shorten_v8(names, name) && !shorten_python_or_lua(names, name) &&
	    !shorten_by_file(names, name) && !shorten_erlang(names, name))
		shorten_signature(names, name);
	for (enum short_form form = 0; form < NR_SHORT_FORMS; form++) {
		if (!names->forms[form] || !*names->forms[form])
			free(take(names->forms[form],
				  xstrdup(form == FORM_BARE ? without_kind(name) : name)));
	}
}

/* Where the " (FILE:LINE)" at a label's end begins, or NULL. */
static const char *find_place(const char *label, const char *end)
{
	int depth = 0;

	if (end == label || end[-1] != ')' || before_number(label, end - 1, ':') == end - 1)
		return NULL;
	while (--end > label) {
		depth += (*end == ')') - (*end == '(');
		if (!depth)
			return end[-1] == ' ' && end - 1 > label ? end - 1 : NULL;
	}
	return NULL;
}

struct short_names short_names__of(const char *label)
{
	const char *end = strchr(label, 0), *place = find_place(label, end), *line;
	__cleanup_free char *name = xasprintf("%.*s", (int)((place ?: end) - label), label);
	__cleanup(short_names__free) struct short_names plain = {};
	struct short_names names = {};

	shorten(place ? &plain : &names, name);
	if (!place)
		return names;
	line = strrchr(place, ':');
	names.forms[FORM_QUALIFIED] =
		xasprintf("%s (%s", plain.forms[FORM_MEMBER], file_name(place + 2, end));
	for (enum short_form form = FORM_MEMBER; form < NR_SHORT_FORMS; form++) {
		const char *text = plain.forms[form];

		/* The line that runs takes the place of the one on which the function begins. */
		names.forms[form] = xasprintf(
			"%.*s%.*s", (int)(before_number(text, strchr(text, 0), ':') - text), text,
			(int)(end - 1 - line), line);
	}
	return names;
}

void short_names__free(struct short_names *names)
{
	for (enum short_form form = 0; form < NR_SHORT_FORMS; form++)
		free(names->forms[form]);
}
