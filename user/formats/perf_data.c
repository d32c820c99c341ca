// SPDX-License-Identifier: BSD-2-Clause
#include "formats/perf_data.h"

#include <asm/perf_regs.h>
#include <sys/stat.h>
#include <time.h>
#include <zstd.h>

#include "arch/arch.h"
#include "base/files.h"

#define MAGIC "PERFILE2"
#define PIPE_HEADER_BYTES 16
#define MAX_DESCRIPTIONS_BYTES (64U << 20)
#define MAX_ATTRS 65536
#define MAX_IDS (1U << 22)
#define MAX_TRACING_DATA_BYTES (256U << 20)
#define MAX_BUILD_IDS_BYTES (64U << 20)
/* Linux 6.19's `defer_callchain`, in the word of flags that follows `read_format`. */
#define ATTR_DEFER_CALLCHAIN (1ULL << 38)
#define BLOCK_BYTES (256U << 10)

struct clock_data {
	uint32_t version, clockid;
	uint64_t wall_ns, clock_ns;
};

/* Cuts a stream of bytes into records. */
struct splitter {
	bytes_t waiting;
	bytes_t aligned;
	perf_record_fn fn;
	void *context;
};

struct pass {
	struct splitter outer;
	struct splitter inner; /* all compressed payloads together are one zstd stream */
	ZSTD_DStream *zstd;
	perf_record_fn fn;
	void *context;
};

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(((const struct perf_event_id *)a)->id,
		       ((const struct perf_event_id *)b)->id);
}

static int add_attr(struct perf_data *data, const uint8_t *attr, size_t size, const uint8_t *ids,
		    size_t ids_size)
{
	if (size < PERF_ATTR_SIZE_VER0 || data->attrs.count == MAX_ATTRS ||
	    data->ids.count + ids_size / 8 > MAX_IDS)
		return -EBADMSG;
	for (size_t i = 0; i + 8 <= ids_size; i += 8)
		*vec_add(&data->ids) =
			(struct perf_event_id){ load_as(uint64_t, ids + i), data->attrs.count };
	memcpy(vec_add(&data->attrs), attr, MIN(size, sizeof(struct perf_event_attr)));
	return 0;
}

static bool fits(const struct perf_data *data, struct perf_section section)
{
	return section.offset <= data->file_size &&
	       section.size <= data->file_size - section.offset;
}

static int read_section(const struct perf_data *data, struct perf_section section, size_t limit,
			bytes_t *bytes)
{
	if (section.size > limit)
		return -EBADMSG;
	if (!fits(data, section))
		return -ENODATA;
	bytes->count = 0;
	return file__read_at(data->fd, vec_grow(bytes, section.size), section.size, section.offset);
}

static int read_attrs(struct perf_data *data)
{
	uint64_t stride = data->header.attr_size, size = stride - sizeof(struct perf_section);
	__cleanup_vec bytes_t attrs = {};
	__cleanup_vec bytes_t ids = {};
	int err;

	if (stride < PERF_ATTR_SIZE_VER0 + sizeof(struct perf_section) || stride > PAGE_BYTES)
		return -EBADMSG;
	err = read_section(data, data->header.attrs, MAX_ATTRS * stride, &attrs);
	for (size_t at = 0; !err && at + stride <= attrs.count; at += stride) {
		err = read_section(data, load_as(struct perf_section, attrs.items + at + size),
				   MAX_IDS * 8UL, &ids);
		err = err ?: add_attr(data, attrs.items + at, size, ids.items, ids.count);
	}
	return err;
}

static bool has_feature(const struct perf_data *data, unsigned int bit)
{
	return data->header.features[bit / 64] >> (bit % 64) & 1;
}

/* Right behind the records lies a table with one section for each feature. */
static int read_feature_table(const struct perf_data *data, bytes_t *table)
{
	struct perf_section section = { data->header.data.offset + data->header.data.size, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(data->header.features); i++)
		section.size += __builtin_popcountll(data->header.features[i]) * sizeof(section);
	return read_section(data, section, section.size, table);
}

static void take_clock_data(struct perf_data *data, struct clock_data clock)
{
	data->wall_ns = clock.wall_ns;
	data->clock_ns = clock.clock_ns;
}

static int read_features(struct perf_data *data)
{
	__cleanup_vec bytes_t table = {};
	int err = read_feature_table(data, &table);

	for (size_t bit = 0, at = 0; !err && at < table.count; bit++) {
		struct perf_section section;
		struct clock_data clock;

		if (!has_feature(data, bit))
			continue;
		section = load_as(struct perf_section, table.items + at);
		at += sizeof(section);
		if (!fits(data, section))
			err = -ENODATA;
		else if (bit == FEATURE_BUILD_ID)
			data->build_ids = section;
		else if (bit == FEATURE_EVENT_DESC)
			data->descriptions = section;
		else if (bit == FEATURE_CLOCK_DATA &&
			 !file__read_at(data->fd, &clock, sizeof(clock), section.offset))
			take_clock_data(data, clock);
	}
	return err;
}

/* In the pipe format the header comes as records, ahead of the kernel's. */
static int read_header_record(void *context, const struct perf_record *record)
{
	const uint8_t *body = record->bytes + sizeof(struct perf_event_header);
	size_t size = record->size - sizeof(struct perf_event_header), attr_size;
	struct perf_data *data = context;

	if (record->type == PERF_RECORD_HEADER_FEATURE && size >= 8 + sizeof(struct clock_data) &&
	    load_as(uint64_t, body) == FEATURE_CLOCK_DATA)
		take_clock_data(data, load_as(struct clock_data, body + 8));
	if (record->type != PERF_RECORD_HEADER_ATTR)
		return record->type == PERF_RECORD_SAMPLE ? -ECANCELED : 0;
	if (size < PERF_ATTR_SIZE_VER0)
		return -EBADMSG;
	attr_size = load_as(uint32_t, body + offsetof(struct perf_event_attr, size));
	if (attr_size > size)
		return -EBADMSG;
	return add_attr(data, body, attr_size, body + attr_size, size - attr_size);
}

static int read_header(struct perf_data *data)
{
	struct perf_file_header *header = &data->header;
	int err = file__read_at(data->fd, header, PIPE_HEADER_BYTES, 0);

	if (memcmp(header->magic, MAGIC, sizeof(header->magic)) != 0)
		return err && err != -ENODATA ? err : -ENOEXEC;
	data->is_pipe = header->size == PIPE_HEADER_BYTES;
	if (data->is_pipe) {
		header->data = (struct perf_section){ PIPE_HEADER_BYTES,
						      data->file_size - PIPE_HEADER_BYTES };
		err = perf_data__each_record(data, read_header_record, data);
		return err == -ECANCELED ? 0 : err;
	}
	err = file__read_at(data->fd, header, sizeof(*header), 0);
	if (err)
		return err;
	if (has_feature(data, FEATURE_DIR_FORMAT))
		return -ENOTSUP;
	if (!header->data.size)
		return -EINPROGRESS;
	if (header->data.offset < sizeof(*header))
		return -EBADMSG;
	if (!fits(data, header->data))
		return -ENODATA;
	return read_attrs(data) ?: read_features(data);
}

static int index_attrs(struct perf_data *data)
{
	vec_sort(&data->ids, compare_ids);
	return data->attrs.count ? 0 : -ENODATA;
}

int perf_data__open(struct perf_data *data, int fd)
{
	struct stat st;

	*data = (struct perf_data){ .fd = fd };
	if (fstat(fd, &st))
		return -errno;
	if (S_ISDIR(st.st_mode))
		return -ENOTSUP;
	data->file_size = st.st_size;
	return read_header(data) ?: index_attrs(data);
}

int perf_data__recover(struct perf_data *data)
{
	struct perf_file_header *header = &data->header;

	if (header->data.offset < sizeof(*header) || header->data.offset > data->file_size)
		return -ENODATA;
	data->is_unfinished = true;
	header->data.size = data->file_size - header->data.offset;
	memset(header->features, 0, sizeof(header->features));
	return read_attrs(data) ?: index_attrs(data);
}

const char *perf_data__decompressor(const struct perf_data *data)
{
	static const struct {
		const char *magic, *program;
	} formats[] = {
		{ "\x1f\x8b", "gzip" }, { "\x28\xb5\x2f\xfd", "zstd" }, { "\xfd\x37zXZ", "xz" },
		{ "BZh", "bzip2" },	{ "\x04\x22\x4d\x18", "lz4" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!memcmp(data->header.magic, formats[i].magic, strlen(formats[i].magic)))
			return formats[i].program;
	}
	return NULL;
}

bool perf_data__is_big_endian(const struct perf_data *data)
{
	return __builtin_bswap64(load_as(uint64_t, data->header.magic)) == load_as(uint64_t, MAGIC);
}

void perf_data__close(struct perf_data *data)
{
	vec_free(&data->attrs);
	vec_free(&data->ids);
}

/* The size of the record at `bytes`, or 0 if more bytes are needed to tell. */
static ssize_t record_size(const uint8_t *bytes, size_t available)
{
	struct perf_event_header header;
	uint32_t extra;

	if (available < sizeof(header))
		return 0;
	header = load_as(struct perf_event_header, bytes);
	if (header.size < sizeof(header))
		return -EBADMSG;
	if (header.type != PERF_RECORD_HEADER_TRACING_DATA)
		return header.size;
	if (available < sizeof(header) + sizeof(extra))
		return 0;
	extra = load_as(uint32_t, bytes + sizeof(header));
	return extra > MAX_TRACING_DATA_BYTES ? -EBADMSG : (ssize_t)header.size + extra;
}

static int split(struct splitter *splitter)
{
	bytes_t *waiting = &splitter->waiting;
	size_t at = 0;
	int err = 0;

	while (!err) {
		ssize_t size = record_size(waiting->items + at, waiting->count - at);
		struct perf_record record = { .bytes = waiting->items + at, .size = size };

		if (size < 0)
			return (int)size;
		if (!size || record.size > waiting->count - at)
			break;
		if (at % 8) {
			splitter->aligned.count = 0;
			bytes__append(&splitter->aligned, record.bytes, record.size);
			record.bytes = splitter->aligned.items;
		}
		record.type = load_as(struct perf_event_header, record.bytes).type;
		record.misc = load_as(struct perf_event_header, record.bytes).misc;
		err = splitter->fn(splitter->context, &record);
		at += size;
	}
	memmove(waiting->items, waiting->items + at, waiting->count -= at);
	return err;
}

static int expand(struct pass *pass, const uint8_t *payload, size_t size)
{
	ZSTD_inBuffer in = { payload, size, 0 };
	ZSTD_outBuffer out = {};
	int err = 0;

	pass->zstd = pass->zstd ?: ZSTD_createDStream();
	while (!err && (in.pos < in.size || out.pos == BLOCK_BYTES)) {
		out = (ZSTD_outBuffer){ vec_grow(&pass->inner.waiting, BLOCK_BYTES), BLOCK_BYTES,
					0 };
		if (ZSTD_isError(ZSTD_decompressStream(pass->zstd, &out, &in)))
			return -EBADMSG;
		pass->inner.waiting.count -= BLOCK_BYTES - out.pos;
		err = split(&pass->inner);
	}
	return err;
}

static int dispatch(void *context, const struct perf_record *record)
{
	const size_t body = sizeof(struct perf_event_header);
	struct pass *pass = context;

	switch (record->type) {
	case PERF_RECORD_AUXTRACE:
		return -ENOTSUP;
	case PERF_RECORD_COMPRESSED:
		return expand(pass, record->bytes + body, record->size - body);
	case PERF_RECORD_COMPRESSED2:
		if (record->size < body + 8 ||
		    load_as(uint64_t, record->bytes + body) > record->size - body - 8)
			return -EBADMSG;
		return expand(pass, record->bytes + body + 8,
			      load_as(uint64_t, record->bytes + body));
	default:
		return pass->fn(pass->context, record);
	}
}

int perf_data__each_record(struct perf_data *data, perf_record_fn fn, void *context)
{
	struct pass pass = { .inner = { .fn = fn, .context = context },
			     .fn = fn,
			     .context = context };
	struct perf_section section = data->header.data;
	int err = 0;

	pass.outer = (struct splitter){ .fn = dispatch, .context = &pass };
	for (uint64_t at = 0; !err && at < section.size; at += BLOCK_BYTES) {
		size_t size = MIN(section.size - at, BLOCK_BYTES);

		err = file__read_at(data->fd, vec_grow(&pass.outer.waiting, size), size,
				    section.offset + at);
		err = err ?: split(&pass.outer);
	}
	if (!err && pass.outer.waiting.count && !data->is_unfinished)
		err = -ENODATA;
	ZSTD_freeDStream(pass.zstd);
	vec_free(&pass.outer.waiting);
	vec_free(&pass.outer.aligned);
	vec_free(&pass.inner.waiting);
	vec_free(&pass.inner.aligned);
	return err;
}

int perf_data__each_build_id(const struct perf_data *data, perf_record_fn fn, void *context)
{
	struct splitter splitter = { .fn = fn, .context = context };
	int err = read_section(data, data->build_ids, MAX_BUILD_IDS_BYTES, &splitter.waiting);

	if (!err && splitter.waiting.count)
		err = split(&splitter);
	vec_free(&splitter.waiting);
	vec_free(&splitter.aligned);
	return err;
}

static int copy_range(const struct perf_data *data, FILE *out, uint64_t from, uint64_t to)
{
	__cleanup_free void *block = xrealloc(NULL, BLOCK_BYTES);

	for (; from < to; from += BLOCK_BYTES) {
		size_t size = MIN(to - from, BLOCK_BYTES);
		int err = file__read_at(data->fd, block, size, from);

		if (err)
			return err;
		if (fwrite(block, size, 1, out) != 1)
			return -errno;
	}
	return 0;
}

/* The high half of a generic event's config says which kind of core counts it. */
static uint64_t config_of(const struct perf_event_attr *attr)
{
	bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;

	return is_generic ? attr->config & PERF_HW_EVENT_MASK : attr->config;
}

bool perf_attr__is_same_event(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
	return a == b ||
	       (a->type == b->type && a->config != b->config && config_of(a) == config_of(b) &&
		a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel);
}

bool perf_attr__defers_chains(const struct perf_event_attr *attr)
{
	return load_as(uint64_t, (const char *)attr +
					 offsetof(struct perf_event_attr, read_format) +
					 sizeof(attr->read_format)) &
	       ATTR_DEFER_CALLCHAIN;
}

bool perf_attr__has_dumps(const struct perf_event_attr *attr)
{
	const uint64_t fields =
		PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	const uint64_t registers =
		1ULL << arch->perf_registers[arch->pc] | 1ULL << arch->perf_registers[arch->sp];

	return (attr->sample_type & fields) == fields &&
	       (attr->sample_regs_user & registers) == registers;
}

/* Writes at the stream's position. */
static void write_attr(FILE *out, const void *original, size_t size, unsigned int edits)
{
	struct perf_event_attr attr = {};
	size_t known = MIN(size, sizeof(attr));

	memcpy(&attr, original, known);
	if (edits & PERF_CLAIM_MONOTONIC) {
		attr.use_clockid = 1;
		attr.clockid = CLOCK_MONOTONIC;
	}
	if ((edits & PERF_CLAIM_UNWOUND) && perf_attr__has_dumps(&attr)) {
		attr.sample_type &= ~(uint64_t)PERF_SAMPLE_STACK_USER;
		attr.sample_stack_user = 0;
		attr.exclude_callchain_user = 0;
	}
	fwrite(&attr, known, 1, out);
	fwrite((const char *)original + known, size - known, 1, out);
}

int perf_data__write_head(const struct perf_data *data, FILE *out)
{
	return copy_range(data, out, 0, data->header.data.offset);
}

void perf_data__write_record(FILE *out, const struct perf_record *record, unsigned int edits)
{
	const size_t body = sizeof(struct perf_event_header);

	if (record->type == PERF_RECORD_HEADER_ATTR && edits &&
	    record->size >= body + PERF_ATTR_SIZE_VER3) {
		fwrite(record->bytes, body, 1, out);
		write_attr(out, record->bytes + body, record->size - body, edits);
	} else {
		fwrite(record->bytes, record->size, 1, out);
	}
}

/* What lay behind the records moves with their end. */
static struct perf_section relocate(const struct perf_data *data, struct perf_section section,
				    uint64_t new_end)
{
	uint64_t old_end = data->header.data.offset + data->header.data.size;

	if (section.offset >= old_end)
		section.offset += new_end - old_end;
	return section;
}

/* They come ahead of the records, unless `perf inject` has made the file from a pipe. */
static int rewrite_attrs(const struct perf_data *data, FILE *out, uint64_t new_end,
			 unsigned int edits)
{
	const struct perf_file_header *header = &data->header;
	size_t size = header->attr_size - sizeof(struct perf_section);
	__cleanup_vec bytes_t attrs = {};
	int err = read_section(data, header->attrs, header->attrs.size, &attrs);

	if (!err && fseeko(out, (off_t)relocate(data, header->attrs, new_end).offset, SEEK_SET))
		return -errno;
	for (size_t i = 0; !err && i < data->attrs.count; i++) {
		const uint8_t *attr = attrs.items + i * header->attr_size;
		struct perf_section ids =
			relocate(data, load_as(struct perf_section, attr + size), new_end);

		write_attr(out, attr, size, edits);
		fwrite(&ids, sizeof(ids), 1, out);
	}
	return err;
}

/*
 * samply takes the events from their descriptions. Those are two 32-bit words, the count and an
 * event's size, and then each event with the number of its ids, its name's size, its name and its
 * ids.
 */
static int rewrite_descriptions(const struct perf_data *data, FILE *out, uint64_t new_end,
				unsigned int edits)
{
	struct perf_section section = data->descriptions;
	__cleanup_vec bytes_t bytes = {};
	uint64_t at = 2 * sizeof(uint32_t), size;

	if (!edits || section.size < at ||
	    read_section(data, section, MAX_DESCRIPTIONS_BYTES, &bytes))
		return 0;
	size = load_as(uint32_t, bytes.items + sizeof(uint32_t));
	while (at + size + 2 * sizeof(uint32_t) <= bytes.count) {
		const uint8_t *counts = bytes.items + at + size;

		if (fseeko(out, (off_t)(relocate(data, section, new_end).offset + at), SEEK_SET))
			return -errno;
		write_attr(out, bytes.items + at, size, edits);
		at += size + 2 * sizeof(uint32_t) + load_as(uint32_t, counts) * sizeof(uint64_t) +
		      load_as(uint32_t, counts + sizeof(uint32_t));
	}
	return 0;
}

int perf_data__write_tail(const struct perf_data *data, FILE *out, unsigned int edits)
{
	struct perf_file_header header = data->header;
	uint64_t old_end = header.data.offset + header.data.size, new_end = ftello(out);
	__cleanup_vec bytes_t table = {};
	int err;

	if (data->is_pipe)
		return 0;
	err = read_feature_table(data, &table);
	for (size_t at = 0; !err && at < table.count; at += sizeof(struct perf_section)) {
		struct perf_section section =
			relocate(data, load_as(struct perf_section, table.items + at), new_end);

		fwrite(&section, sizeof(section), 1, out);
	}
	err = err ?: copy_range(data, out, old_end + table.count, data->file_size);
	err = err ?: rewrite_attrs(data, out, new_end, edits);
	err = err ?: rewrite_descriptions(data, out, new_end, edits);
	if (err)
		return err;
	header.attrs = relocate(data, header.attrs, new_end);
	header.data.size = new_end - header.data.offset;
	if (fseeko(out, 0, SEEK_SET) || fwrite(&header, sizeof(header), 1, out) != 1)
		return -errno;
	return 0;
}
