// SPDX-License-Identifier: BSD-2-Clause
#include "formats/jitdump.h"

#include <elf.h>
#include <sys/stat.h>

#include "arch/arch.h"
#include "base/files.h"
#include "formats/eh_frame.h"
#include "formats/inlining.h"

#define JITDUMP_MAGIC 0x4a695444
#define JITDUMP_VERSION 1
#define MAX_RECORD_BYTES (JIT_MAX_CODE_BYTES + (1U << 20))
#define MAX_LINE_RECORD_BYTES (16U << 20)
#define READ_AHEAD_BYTES 4096
/* Early perf wanted line addresses past the ELF header of its files. V8 and LLVM still add that. */
#define LINE_BIAS 0x40
#define INLINING_ALIGNMENT 4
#define V8_PADDING 0xdeadbeef

enum record_id {
	RECORD_LOAD,
	RECORD_MOVE,
	RECORD_DEBUG_INFO,
	RECORD_CLOSE,
	RECORD_UNWINDING_INFO,
};

struct file_header {
	uint32_t magic, version, size, machine, reserved, pid;
	uint64_t time_ns, flags;
};

struct prefix {
	uint32_t id, size;
	uint64_t time_ns;
};

struct load_body {
	uint32_t pid, tid;
	uint64_t vma, start, size, index;
};

struct move_body {
	uint32_t pid, tid;
	uint64_t vma, from, to, size, index;
};

struct debug_body {
	uint64_t start, count;
};

struct debug_entry {
	uint64_t address;
	uint32_t line, discriminator;
};

struct unwind_body {
	uint64_t size, header_size, mapped_size;
};

struct jitdump {
	int fd;
	bool is_v8;
	uint64_t offset;
	uint64_t end;
	bytes_t window; /* of the file, from `window_offset` */
	uint64_t window_offset;
	bytes_t debug; /* the bodies of the records that wait for their load */
	bytes_t unwind;
	VEC(struct jit_line) lines;
	struct jit_inlining inlining;
};

void jitdump__put_header(bytes_t *out, uint32_t pid, uint64_t time_ns)
{
	struct file_header header = {
		.magic = JITDUMP_MAGIC,
		.version = JITDUMP_VERSION,
		.size = sizeof(header),
		.machine = arch->elf.machine,
		.pid = pid,
		.time_ns = time_ns,
	};

	bytes__append(out, &header, sizeof(header));
}

/* Records are not padded: perf takes the last bytes of a load record as its code. */
static void end_record(bytes_t *out, size_t at, enum record_id id, const struct jit_code *code)
{
	struct prefix prefix = { .id = id, .size = out->count - at, .time_ns = code->time_ns };

	memcpy(out->items + at, &prefix, sizeof(prefix));
}

static void put_line(bytes_t *out, uint64_t address, const struct jit_line *line)
{
	struct debug_entry entry = { .address = address, .line = line->line };

	bytes__append(out, &entry, sizeof(entry));
	bytes__append(out, line->file, strlen(line->file) + 1);
}

/* Inlined calls follow the entries, where other readers do not look. They warn of new records. */
static void put_lines(bytes_t *out, const struct jit_code *code)
{
	size_t at = bytes__append(out, NULL, sizeof(struct prefix) + sizeof(struct debug_body));
	struct debug_body body = { .start = code->start };

	for (; body.count < code->nr_lines && out->count - at < MAX_LINE_RECORD_BYTES; body.count++)
		put_line(out, code->start + code->lines[body.count].offset,
			 &code->lines[body.count]);
	/* For perf, the last entry only marks where the one before it ends. */
	if (body.count)
		put_line(out, code->start + code->size, &code->lines[body.count++ - 1]);
	if (code->inlining) {
		bytes__append(out, NULL, -(out->count - at) % INLINING_ALIGNMENT);
		inlining__put(out, code->inlining);
	}
	memcpy(out->items + at + sizeof(struct prefix), &body, sizeof(body));
	end_record(out, at, RECORD_DEBUG_INFO, code);
}

/*
 * `mapped_size` stays 0. With more, `perf inject` would lengthen the function's mapping over its
 * neighbour, which would then lose its name.
 */
static void put_unwind(bytes_t *out, const struct jit_code *code)
{
	size_t at = bytes__append(out, NULL, sizeof(struct prefix) + sizeof(struct unwind_body));
	size_t tables_at = out->count;
	struct unwind_body body = {};

	body.header_size =
		eh_frame__put(out, code->start + roundup(code->size, 8), code, 1, JIT_CFI_UNITS);
	body.size = out->count - tables_at;
	memcpy(out->items + at + sizeof(struct prefix), &body, sizeof(body));
	end_record(out, at, RECORD_UNWINDING_INFO, code);
}

static void put_move(bytes_t *out, const struct jitdump_load *load)
{
	struct move_body body = { load->pid,	    load->tid,	      load->code.start,
				  load->moved_from, load->code.start, load->code.size,
				  load->index };
	size_t at = bytes__append(out, NULL, sizeof(struct prefix));

	bytes__append(out, &body, sizeof(body));
	end_record(out, at, RECORD_MOVE, &load->code);
}

void jitdump__put_load(bytes_t *out, const struct jitdump_load *load)
{
	const struct jit_code *code = &load->code;
	struct load_body body = { load->pid,   load->tid,  code->start,
				  code->start, code->size, load->index };
	size_t at;

	if (load->moved_from) {
		put_move(out, load);
		return;
	}
	if (code->nr_lines || code->inlining)
		put_lines(out, code);
	if (code->cfi)
		put_unwind(out, code);
	at = bytes__append(out, NULL, sizeof(struct prefix));
	bytes__append(out, &body, sizeof(body));
	bytes__append(out, code->name, strlen(code->name) + 1);
	if (code->bytes)
		bytes__append(out, code->bytes, code->size);
	end_record(out, at, RECORD_LOAD, code);
}

int jitdump__open(int fd, struct jitdump **result)
{
	struct file_header header;
	int err = file__read_at(fd, &header, sizeof(header), 0);

	if (err)
		return err == -ENODATA ? -ENOEXEC : err;
	/* The flags go unchecked: llvm-jitlink leaves garbage in them. */
	if (header.magic != JITDUMP_MAGIC || header.size < sizeof(header))
		return -ENOEXEC;
	*result = xcalloc(1, sizeof(**result));
	(*result)->fd = fd;
	(*result)->is_v8 = header.reserved == V8_PADDING;
	(*result)->offset = header.size;
	(*result)->end = UINT64_MAX;
	return 0;
}

void jitdump__free(struct jitdump *dump)
{
	if (!dump)
		return;
	vec_free(&dump->window);
	vec_free(&dump->debug);
	vec_free(&dump->unwind);
	vec_free(&dump->lines);
	free(dump);
}

void jitdump__seek(struct jitdump *dump, uint64_t offset)
{
	dump->offset = offset;
}

uint64_t jitdump__tell(const struct jitdump *dump)
{
	return dump->offset;
}

void jitdump__set_end(struct jitdump *dump, uint64_t offset)
{
	dump->end = offset;
}

/* Makes `size` bytes from the current offset available, and returns how many of them exist. */
static ssize_t peek(struct jitdump *dump, size_t size, const uint8_t **data)
{
	uint64_t at = dump->offset - dump->window_offset;
	ssize_t n;

	if (at > dump->window.count || size > dump->window.count - at) {
		struct stat st;

		/* A corrupt size must not make us allocate what the file does not hold. */
		if (size > READ_AHEAD_BYTES && !fstat(dump->fd, &st))
			size = MIN(size, (uint64_t)st.st_size);
		dump->window.count = 0;
		vec_grow(&dump->window, size + READ_AHEAD_BYTES);
		n = pread(dump->fd, dump->window.items, dump->window.count, (off_t)dump->offset);
		dump->window.count = MAX(n, 0);
		dump->window_offset = dump->offset;
		if (n < 0)
			return -EIO;
		at = 0;
	}
	*data = dump->window.items + at;
	return (ssize_t)MIN(size, dump->window.count - at);
}

/* Our own tables end in an entry at the function's end, which repeats the line before it. */
static uint32_t find_line_bias(const struct jitdump *dump, uint64_t size)
{
	const struct jit_line *first = dump->lines.items, *last = first + dump->lines.count - 1;

	if (first->offset < LINE_BIAS)
		return 0;
	if (dump->is_v8)
		return LINE_BIAS;
	if (last > first && last->offset == size && last->line == last[-1].line)
		return 0;
	return first->offset == LINE_BIAS || last->offset > size ? LINE_BIAS : 0;
}

/* Entries that lie outside the function or out of order are left out. */
static void attach_lines(struct jitdump *dump, struct jit_code *code)
{
	size_t at = sizeof(struct debug_body);
	const char *previous = "";
	struct debug_body body;
	uint32_t bias;

	if (dump->debug.count < sizeof(body))
		return;
	body = load_as(struct debug_body, dump->debug.items);
	dump->lines.count = 0;
	while (body.start == code->start && body.count-- &&
	       at + sizeof(struct debug_entry) < dump->debug.count) {
		struct debug_entry entry = load_as(struct debug_entry, dump->debug.items + at);
		const char *file = (char *)dump->debug.items + (at += sizeof(entry));
		uint64_t offset = entry.address - code->start;

		at += strnlen(file, dump->debug.count - at) + 1;
		if (at > dump->debug.count)
			break;
		previous = file = strcmp(file, "\xff") ? file : previous;
		if (offset <= code->size + LINE_BIAS &&
		    (!dump->lines.count ||
		     offset >= dump->lines.items[dump->lines.count - 1].offset))
			*vec_add(&dump->lines) = (struct jit_line){ offset, entry.line, file };
	}
	bias = dump->lines.count ? find_line_bias(dump, code->size) : 0;
	vec_for_each(line, &dump->lines) {
		line->offset -= bias;
		code->nr_lines += line->offset < code->size;
	}
	code->lines = dump->lines.items;
	at = roundup(at, INLINING_ALIGNMENT);
	if (body.start == code->start && at < dump->debug.count &&
	    inlining__parse(&dump->inlining, dump->debug.items + at, dump->debug.count - at))
		code->inlining = &dump->inlining;
}

static int parse_load(struct jitdump *dump, const uint8_t *data, size_t size,
		      struct jitdump_load *load)
{
	struct load_body body;
	size_t name_size;

	if (size <= sizeof(body))
		return -EBADMSG;
	body = load_as(struct load_body, data);
	size -= sizeof(body);
	load->code.name = (const char *)data + sizeof(body);
	name_size = strnlen(load->code.name, size) + 1;
	if (name_size > size || body.size > JIT_MAX_CODE_BYTES ||
	    body.start + body.size < body.start)
		return -EBADMSG;
	load->pid = body.pid;
	load->tid = body.tid;
	load->index = body.index;
	load->code.start = body.start;
	load->code.size = body.size;
	if (body.size <= size - name_size)
		load->code.bytes = load->code.name + size - body.size;
	attach_lines(dump, &load->code);
	if (dump->unwind.count > sizeof(struct unwind_body))
		eh_frame__take_cfi(dump->unwind.items + sizeof(struct unwind_body),
				   dump->unwind.count - sizeof(struct unwind_body), &load->code);
	return 1;
}

static int parse_move(const uint8_t *data, size_t size, struct jitdump_load *load)
{
	struct move_body body;

	if (size < sizeof(body))
		return -EBADMSG;
	body = load_as(struct move_body, data);
	if (!body.from || body.size > JIT_MAX_CODE_BYTES || body.to + body.size < body.to)
		return -EBADMSG;
	load->pid = body.pid;
	load->index = body.index;
	load->moved_from = body.from;
	load->code.start = body.to;
	load->code.size = body.size;
	load->code.name = "";
	return 1;
}

static int next_record(struct jitdump *dump, struct prefix *prefix, const uint8_t **body)
{
	ssize_t n = peek(dump, sizeof(*prefix), body);

	if (n < (ssize_t)sizeof(*prefix))
		return n <= 0 ? (int)n : -ENODATA;
	*prefix = load_as(struct prefix, *body);
	if (prefix->size < sizeof(*prefix) || prefix->size > MAX_RECORD_BYTES)
		return -EBADMSG;
	n = dump->offset + prefix->size > dump->end ? 0 : peek(dump, prefix->size, body);
	if (n < (ssize_t)prefix->size)
		return n < 0 ? (int)n : -ENODATA;
	dump->offset += prefix->size;
	*body += sizeof(*prefix);
	return 1;
}

int jitdump__next(struct jitdump *dump, struct jitdump_load *load)
{
	struct prefix prefix = {};
	const uint8_t *body = NULL;
	int result;

	*load = (struct jitdump_load){ .offset = dump->offset };
	dump->debug.count = dump->unwind.count = 0;
	while ((result = next_record(dump, &prefix, &body)) > 0) {
		bytes_t *held = prefix.id == RECORD_DEBUG_INFO ? &dump->debug : &dump->unwind;
		size_t size = prefix.size - sizeof(prefix);

		load->code.time_ns = prefix.time_ns;
		if (prefix.id == RECORD_LOAD)
			return parse_load(dump, body, size, load);
		if (prefix.id == RECORD_MOVE)
			return parse_move(body, size, load);
		if (prefix.id == RECORD_DEBUG_INFO || prefix.id == RECORD_UNWINDING_INFO) {
			held->count = 0;
			bytes__append(held, body, size);
		}
	}
	return result;
}
