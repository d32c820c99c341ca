// SPDX-License-Identifier: BSD-2-Clause
#include "formats/profraw.h"

#include "base/files.h"

#define VTABLE_BYTES 24
#define MAX_NODES_PER_SITE 255
#define MAX_VALUE_BYTES (256U << 20)
#define MAX_OUTSIDE_READS (1U << 20)

enum field {
	MAGIC,
	VERSION_WORD,
	BINARY_IDS_SIZE,
	NUM_DATA,
	PAD_BEFORE_COUNTERS,
	NUM_COUNTERS,
	PAD_AFTER_COUNTERS,
	NUM_BITMAP_BYTES,
	PAD_AFTER_BITMAP,
	NUM_UNIFORM_COUNTERS,
	PAD_AFTER_UNIFORM,
	UNIFORM_DELTA,
	NAMES_SIZE,
	COUNTERS_DELTA,
	BITMAP_DELTA,
	NAMES_DELTA,
	NUM_VTABLES,
	VTABLE_NAMES_SIZE,
	VALUE_KIND_LAST,
	NR_FIELDS,
};

/* The version that added each of the header's later fields. */
static const uint8_t field_since[NR_FIELDS] = {
	[NUM_BITMAP_BYTES] = 9,	  [PAD_AFTER_BITMAP] = 9,   [BITMAP_DELTA] = 9,
	[NUM_VTABLES] = 10,	  [VTABLE_NAMES_SIZE] = 10, [NUM_UNIFORM_COUNTERS] = 11,
	[PAD_AFTER_UNIFORM] = 11, [UNIFORM_DELTA] = 11,
};

static const struct profraw_version versions[] = {
	{ 8, 14, 17, .record_bytes = 48, .values_at = 32, .sites_at = 44, .nr_value_kinds = 2 },
	{ 9, 18, 18, .record_bytes = 64, .values_at = 40, .sites_at = 52, .nr_value_kinds = 2 },
	{ 10, 19, 22, .record_bytes = 64, .values_at = 40, .sites_at = 52, .nr_value_kinds = 3 },
	{ 11, 23, 23, .record_bytes = 72, .values_at = 48, .sites_at = 60, .nr_value_kinds = 3 },
};

static const enum profraw_part file_order[] = { PROFRAW_DATA,	 PROFRAW_COUNTERS,
						PROFRAW_BITMAP,	 PROFRAW_NAMES,
						PROFRAW_VTABLES, PROFRAW_VTABLE_NAMES };

struct value_node {
	uint64_t value;
	uint64_t count;
	uint64_t next;
};

struct gathering {
	const struct profraw *profile;
	profraw_read_fn read;
	const void *context;
	bytes_t *values;
	size_t outside_reads;
	bool incomplete;
};

const struct profraw_version *profraw__version(uint64_t version_word)
{
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		if (versions[i].number == (uint32_t)version_word)
			return &versions[i];
	}
	return NULL;
}

static uint64_t padding(uint64_t size)
{
	return -size % sizeof(uint64_t);
}

static bool fetch(struct gathering *gathering, enum profraw_part part, uint64_t address,
		  void *buffer, size_t size)
{
	const struct profraw_section *section = &gathering->profile->sections[part];
	uint64_t at = address - section->address;

	if (at < section->size && size <= section->size - at) {
		memcpy(buffer, section->bytes + at, size);
		return true;
	}
	if (gathering->outside_reads++ < MAX_OUTSIDE_READS &&
	    !gathering->read(gathering->context, address, buffer, size))
		return true;
	gathering->incomplete = true;
	return false;
}

/* Returns how many values the site has seen. */
static uint8_t gather_site(struct gathering *gathering, uint64_t head)
{
	struct value_node node = {};
	uint8_t count = 0;

	if (!fetch(gathering, PROFRAW_VALUE_HEADS, head, &node.next, sizeof(node.next)))
		return 0;
	while (node.next && count < MAX_NODES_PER_SITE &&
	       gathering->values->count < MAX_VALUE_BYTES &&
	       fetch(gathering, PROFRAW_VALUE_NODES, node.next, &node, sizeof(node))) {
		bytes__append(gathering->values, &node, offsetof(struct value_node, next));
		count++;
	}
	return count;
}

/* `heads` is 0 until a function whose lists are on the heap has used one. */
static void gather_kind(struct gathering *gathering, uint32_t kind, uint32_t sites, uint64_t heads)
{
	bytes_t *values = gathering->values;
	size_t counts_at;

	bytes__put(values, uint32_t, kind);
	bytes__put(values, uint32_t, sites);
	counts_at = bytes__append(values, NULL, sites + padding(sites));
	for (size_t i = 0; heads && i < sites; i++) {
		uint8_t count = gather_site(gathering, heads + i * sizeof(uint64_t));

		values->items[counts_at + i] = count;
	}
}

static void gather_function(struct gathering *gathering, const struct profraw_version *version,
			    const uint8_t *record)
{
	uint64_t heads = load_as(uint64_t, record + version->values_at);
	struct {
		uint32_t size;
		uint32_t nr_kinds;
	} header = {};
	size_t header_at = gathering->values->count;

	for (uint32_t kind = 0; kind < version->nr_value_kinds; kind++) {
		uint16_t sites =
			load_as(uint16_t, record + version->sites_at + kind * sizeof(sites));

		if (!sites)
			continue;
		if (!header.nr_kinds++)
			bytes__append(gathering->values, NULL, sizeof(header));
		gather_kind(gathering, kind, sites, heads);
		heads += heads ? sites * sizeof(uint64_t) : 0;
	}
	header.size = gathering->values->count - header_at;
	if (header.nr_kinds)
		memcpy(gathering->values->items + header_at, &header, sizeof(header));
}

int profraw__gather_values(const struct profraw *profile, profraw_read_fn read, const void *context,
			   bytes_t *values)
{
	const struct profraw_version *version = profraw__version(profile->version_word);
	const struct profraw_section *data = &profile->sections[PROFRAW_DATA];
	struct gathering gathering = { profile, read, context, values };

	for (size_t i = 0; i < data->size / version->record_bytes; i++) {
		gather_function(&gathering, version, data->bytes + i * version->record_bytes);
		if (values->count >= MAX_VALUE_BYTES)
			return -E2BIG;
	}
	return gathering.incomplete ? -EFAULT : 0;
}

/* Threads that count without atomics can take a counter back a little. */
static void subtract_count(uint8_t *count, const uint8_t *earlier)
{
	uint64_t now = load_as(uint64_t, count), before = load_as(uint64_t, earlier);

	now -= MIN(now, before);
	memcpy(count, &now, sizeof(now));
}

void profraw__subtract(struct profraw *profile, enum profraw_part part, const uint8_t *earlier)
{
	const size_t node = sizeof(struct value_node), count = offsetof(struct value_node, count);
	struct profraw_section *section = &profile->sections[part];

	if (part == PROFRAW_COUNTERS && !(profile->version_word & PROFRAW_BYTE_COUNTERS)) {
		for (size_t at = 0; at + sizeof(uint64_t) <= section->size; at += sizeof(uint64_t))
			subtract_count(section->bytes + at, earlier + at);
	}
	/* A full list gives the node of its rarest value to a new one. */
	for (size_t at = 0; part == PROFRAW_VALUE_NODES && at + node <= section->size; at += node) {
		if (!memcmp(section->bytes + at, earlier + at, count))
			subtract_count(section->bytes + at + count, earlier + at + count);
	}
}

static void describe(const struct profraw *profile, uint64_t fields[NR_FIELDS])
{
	const struct profraw_version *version = profraw__version(profile->version_word);
	const struct profraw_section *sections = profile->sections;
	uint64_t data = sections[PROFRAW_DATA].address, id_size = profile->build_id_size;
	size_t counter_bytes = profile->version_word & PROFRAW_BYTE_COUNTERS ? 1 : sizeof(uint64_t);

	memset(fields, 0, NR_FIELDS * sizeof(*fields));
	fields[MAGIC] = PROFRAW_MAGIC;
	fields[VERSION_WORD] = profile->version_word;
	fields[BINARY_IDS_SIZE] = id_size ? sizeof(id_size) + id_size + padding(id_size) : 0;
	fields[NUM_DATA] = sections[PROFRAW_DATA].size / version->record_bytes;
	fields[NUM_COUNTERS] = sections[PROFRAW_COUNTERS].size / counter_bytes;
	fields[PAD_AFTER_COUNTERS] = padding(sections[PROFRAW_COUNTERS].size);
	fields[NUM_BITMAP_BYTES] = sections[PROFRAW_BITMAP].size;
	fields[PAD_AFTER_BITMAP] = padding(sections[PROFRAW_BITMAP].size);
	fields[NAMES_SIZE] = sections[PROFRAW_NAMES].size;
	/* A build for correlation leaves its records and names in the binary. */
	if (fields[NUM_DATA] || fields[NAMES_SIZE]) {
		fields[COUNTERS_DELTA] = sections[PROFRAW_COUNTERS].address - data;
		fields[NAMES_DELTA] = sections[PROFRAW_NAMES].address;
	}
	fields[BITMAP_DELTA] = sections[PROFRAW_BITMAP].address - data;
	fields[NUM_VTABLES] = sections[PROFRAW_VTABLES].size / VTABLE_BYTES;
	fields[VTABLE_NAMES_SIZE] = sections[PROFRAW_VTABLE_NAMES].size;
	fields[VALUE_KIND_LAST] = version->nr_value_kinds - 1;
}

static bool has_field(const struct profraw *profile, enum field field)
{
	return field_since[field] <= (uint32_t)profile->version_word;
}

bool profraw__fits(const struct profraw *profile)
{
	uint64_t fields[NR_FIELDS];

	describe(profile, fields);
	return (has_field(profile, NUM_BITMAP_BYTES) || !fields[NUM_BITMAP_BYTES]) &&
	       (has_field(profile, NUM_VTABLES) ||
		!(fields[NUM_VTABLES] || fields[VTABLE_NAMES_SIZE])) &&
	       fields[NUM_DATA] * profraw__version(profile->version_word)->record_bytes ==
		       profile->sections[PROFRAW_DATA].size;
}

static void write_padded(const void *bytes, size_t size, FILE *stream)
{
	if (size)
		fwrite(bytes, 1, size, stream);
	fwrite(&(uint64_t){ 0 }, 1, padding(size), stream);
}

void profraw__write(const struct profraw *profile, const bytes_t *values, FILE *stream)
{
	uint64_t fields[NR_FIELDS], id_size = profile->build_id_size;

	describe(profile, fields);
	for (enum field field = 0; field < NR_FIELDS; field++) {
		if (has_field(profile, field))
			write_padded(&fields[field], sizeof(*fields), stream);
	}
	if (id_size) {
		write_padded(&id_size, sizeof(id_size), stream);
		write_padded(profile->build_id, id_size, stream);
	}
	for (size_t i = 0; i < ARRAY_SIZE(file_order); i++) {
		const struct profraw_section *section = &profile->sections[file_order[i]];

		write_padded(section->bytes, section->size, stream);
	}
	write_padded(values->items, values->count, stream);
}

static bool holds_at(int fd, uint64_t offset, const void *expected, size_t size)
{
	__cleanup_free void *found = xcalloc(1, size);

	return !size || (!file__read_at(fd, found, size, offset) && !memcmp(found, expected, size));
}

int profraw__locate(const struct profraw *profile, int fd, struct profraw_places *places)
{
	static const enum field identifying[] = { MAGIC,     VERSION_WORD, BINARY_IDS_SIZE,
						  NUM_DATA,  NUM_COUNTERS, NUM_BITMAP_BYTES,
						  NAMES_SIZE };
	uint64_t expected[NR_FIELDS], found[NR_FIELDS] = {}, at = 0;

	for (enum field field = 0; field < NR_FIELDS; field++) {
		if (!has_field(profile, field))
			continue;
		if (file__read_at(fd, &found[field], sizeof(*found), at) ||
		    found[MAGIC] != PROFRAW_MAGIC)
			return -ENOEXEC;
		at += sizeof(*found);
	}
	describe(profile, expected);
	for (size_t i = 0; i < ARRAY_SIZE(identifying); i++) {
		if (found[identifying[i]] != expected[identifying[i]])
			return -ENOEXEC;
	}
	/* Where the counters are mapped in place, padding puts them and the bitmap on a page. */
	if (!holds_at(fd, at + sizeof(uint64_t), profile->build_id, profile->build_id_size) ||
	    found[PAD_BEFORE_COUNTERS] >= PAGE_BYTES || found[PAD_AFTER_COUNTERS] >= PAGE_BYTES)
		return -ENOEXEC;
	places->counters = at + found[BINARY_IDS_SIZE] + profile->sections[PROFRAW_DATA].size +
			   found[PAD_BEFORE_COUNTERS];
	places->bitmap = places->counters + profile->sections[PROFRAW_COUNTERS].size +
			 found[PAD_AFTER_COUNTERS];
	places->names_address = found[NAMES_DELTA];
	return 0;
}
