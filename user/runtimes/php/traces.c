// SPDX-License-Identifier: BSD-2-Clause
/*
 * The tracing JIT keeps an array of its traces in opcache's shared memory. It only grows, until
 * opcache is restarted. All processes that share the memory add to it.
 */
#include <zlib.h>

#include "runtimes/php/sides.h"
#include "runtimes/spelling.h"

#define MAX_TRACES 200000
#define MAX_DATA_BYTES (16U << 20)
#define MIN_STRIDE 80
#define MAX_STRIDE 128
#define MAX_STUB_BYTES (64U << 10)
#define NAME_PREFIX "TRACE-"

struct walk {
	struct jit *jit;
	struct php *php;
	struct reader reader;
	uint64_t from_ns;
};

static bool read_trace(struct reader *reader, const struct php *php, struct php_table table,
		       uint32_t id, struct php_trace *trace)
{
	return !reader__read(reader, table.address + (uint64_t)id * table.stride, trace,
			     sizeof(*trace)) &&
	       trace->id == id && trace->root && trace->root <= id && trace->parent < id &&
	       trace->code - php->buffer.address < php->buffer.size &&
	       trace->code_size <= php->buffer.size;
}

static uint32_t count_traces(struct jit *jit, const struct php *php)
{
	uint32_t next;

	if (!php->table.address || jit_read(jit, php->table.address, &next, sizeof(next)))
		return 0;
	return next ? MIN(next - 1, MAX_TRACES) : 0;
}

/* A stripped library does not name its pointer to the array, which is known by its first trace. */
static void find_table(struct walk *walk)
{
	const struct jit_module *opcache = walk->php->opcache;
	struct php_table table;
	struct php_trace first;
	struct jit_symbol data;

	if (jit_binary_section(opcache->binary, ".bss", &data))
		return;
	for (uint64_t at = 0; at < MIN(data.size, MAX_DATA_BYTES); at += sizeof(uint64_t)) {
		table.address = reader__pointer(&walk->reader, opcache->bias + data.address + at);
		for (table.stride = MIN_STRIDE;
		     table.stride <= MAX_STRIDE && php__is_cached(walk->php, table.address);
		     table.stride += sizeof(uint64_t)) {
			if (read_trace(&walk->reader, walk->php, table, 1, &first) &&
			    php__is_cached(walk->php, first.opline)) {
				walk->php->table = table;
				return;
			}
		}
	}
}

static struct php_place place_of(struct walk *walk, const struct php_trace *trace)
{
	struct reader *reader = &walk->reader;
	struct php_trace parent;

	if (!trace->parent)
		return (struct php_place){ trace->function,
					   reader__number(reader, trace->opline + PHP_OPLINE_LINE,
							  sizeof(uint32_t)) };
	if (!read_trace(reader, walk->php, walk->php->table, trace->parent, &parent))
		return (struct php_place){};
	return php__find_side(walk->php, reader, &parent, trace);
}

/* As under opcache.jit_debug=16. It ends early where the rest is not known. */
static char *name_trace(struct walk *walk, uint32_t id, struct php_place place, const char *file)
{
	struct reader *reader = &walk->reader;
	uint64_t string = reader__pointer(reader, place.function + PHP_FUNCTION_NAME);
	__cleanup_free char *name = php__string(reader, string), *whole = NULL;
	const char *where = string ? NULL : file;

	if (name)
		where = whole = php__qualify(
			reader, reader__pointer(reader, place.function + PHP_FUNCTION_CLASS), name);
	if (!where)
		return xasprintf(NAME_PREFIX "%u", id);
	if (!place.line)
		return xasprintf(NAME_PREFIX "%u$%s", id, where);
	return xasprintf(NAME_PREFIX "%u$%s$%u", id, where, place.line);
}

void php__stable_name(char *name)
{
	char *id = name + strlen(NAME_PREFIX), *rest;

	if (!starts_with(name, NAME_PREFIX))
		return;
	rest = id + strspn(id, "0123456789");
	memmove(id - 1, rest, strlen(rest) + 1);
	spelling__cut_number(name, '$');
}

static void load(struct walk *walk, struct jit_code code)
{
	code.time_ns = walk->from_ns;
	code.cfi = walk->php->loop_cfi.items;
	code.cfi_size = walk->php->loop_cfi.count;
	jit_load(walk->jit, &code);
}

static void load_trace(struct walk *walk, const struct php_trace *trace)
{
	struct php_place place = place_of(walk, trace);
	__cleanup_free char *file = php__file(walk->php, &walk->reader, place.function, 0);
	__cleanup_free char *name = name_trace(walk, trace->id, place, file);
	struct jit_line line = { 0, place.line, file };

	load(walk, (struct jit_code){ trace->code, trace->code_size, name, "trace", .lines = &line,
				      .nr_lines = file && place.line });
}

/* The JIT's routines come before its first trace. */
static void load_stubs(struct walk *walk, const struct php_trace *first)
{
	uint64_t start = walk->php->buffer.address;

	if (first->code - start <= MAX_STUB_BYTES)
		load(walk,
		     (struct jit_code){ start, first->code - start, "JIT$$stubs", JIT_TIER_STUB });
}

static uint32_t hash_trace(struct walk *walk, uint32_t hash, uint32_t id)
{
	__cleanup_free char *file = NULL, *name = NULL;
	struct php_trace trace, root;

	if (!read_trace(&walk->reader, walk->php, walk->php->table, id, &trace) ||
	    !read_trace(&walk->reader, walk->php, walk->php->table, trace.root, &root))
		return 0;
	file = php__file(walk->php, &walk->reader, root.function, 0);
	name = name_trace(walk, id, place_of(walk, &root), file);
	hash = crc32_z(hash, (const Bytef *)&trace.function,
		       sizeof(trace) - offsetof(struct php_trace, function));
	return crc32_z(hash, (const Bytef *)name, strlen(name));
}

/* A restart begins the array anew. The same requests can then give it much the same addresses. */
static uint32_t read_fingerprint(struct jit *jit, struct php *php)
{
	struct walk walk = { jit, php, { jit } };
	uint32_t hash = hash_trace(&walk, hash_trace(&walk, 0, 1), php->nr_traces);

	reader__free(&walk.reader);
	return hash;
}

static bool has_restarted(struct jit *jit, struct php *php, uint32_t count)
{
	uint64_t now = now_ns();

	if (php->nr_traces &&
	    (count < php->nr_traces || read_fingerprint(jit, php) != php->fingerprint))
		return true;
	php->confirmed_ns = now;
	return false;
}

bool php__has_new_traces(struct jit *jit, struct php *php)
{
	uint32_t count = count_traces(jit, php);

	return has_restarted(jit, php, count) || count != php->nr_traces;
}

int php__walk_traces(struct jit *jit, struct php *php)
{
	struct walk walk = { jit, php, { jit } };
	uint32_t count, known = jit->last_walk_ns ? php->nr_traces : 0;
	struct php_trace trace;

	if (!php->table.address)
		find_table(&walk);
	count = count_traces(jit, php);
	if (known && has_restarted(jit, php, count)) {
		jit_unload_at(jit, php->buffer.address, php->buffer.size, php->confirmed_ns);
		php__forget_files(php);
		known = 0;
	} else {
		walk.from_ns = jit->last_walk_ns;
	}
	/* Pages that were read before the count may lack its last traces. */
	reader__renew(&walk.reader, jit, NEVER);
	for (php->nr_traces = known;
	     php->nr_traces < count &&
	     read_trace(&walk.reader, php, php->table, php->nr_traces + 1, &trace);
	     php->nr_traces++) {
		if (trace.id == 1)
			load_stubs(&walk, &trace);
		load_trace(&walk, &trace);
	}
	reader__free(&walk.reader);
	if (php->nr_traces < count)
		jit_warn(jit, "its traces have an unknown layout, so some get a region label");
	php->nr_traces = count;
	php->fingerprint = read_fingerprint(jit, php);
	php->confirmed_ns = jit_event_time(jit);
	return known ? 0 : JIT_WALK_COMPLETE;
}
