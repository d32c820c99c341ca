// SPDX-License-Identifier: BSD-2-Clause
#include "formats/perf_records.h"

#include <sys/mman.h>

/* What follows the body of a record other than a sample, in this order. */
#define AFTER_TIME \
	(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define TRAILER (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | AFTER_TIME)
#define BEFORE_ID (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
/* Newer than Linux 6.1's headers. */
#define BRANCH_COUNTERS (1U << 19)
#define MISC_BUILD_ID_SIZE (1U << 15)

struct mmap_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, size, offset;
	/* MMAP2 only */
	union {
		struct {
			uint8_t build_id_size, reserved[3], build_id[BUILD_ID_BYTES];
		};
		struct {
			uint64_t device, inode, generation;
		};
	};
	uint32_t prot, flags;
};

struct fork_record {
	struct perf_event_header header;
	uint32_t pid, parent_pid, tid, parent_tid;
	uint64_t time_ns;
};

struct comm_record {
	struct perf_event_header header;
	uint32_t pid, tid;
};

struct build_id_record {
	struct perf_event_header header;
	uint32_t pid;
	uint8_t id[BUILD_ID_BYTES], size, reserved[3];
};

struct cursor {
	const uint64_t *at;
	size_t left;
	bool overrun;
};

static size_t count_bits(uint64_t bits)
{
	return __builtin_popcountll(bits);
}

static const uint64_t *take_words(struct cursor *cursor, uint64_t count)
{
	const uint64_t *words = cursor->at;

	if (count > cursor->left) {
		cursor->overrun = true;
		count = cursor->left;
	}
	cursor->at += count;
	cursor->left -= count;
	return words;
}

static uint64_t take_word(struct cursor *cursor, bool present)
{
	const uint64_t *word = take_words(cursor, present);

	return present && !cursor->overrun ? *word : 0;
}

/* A count that, multiplied by a few, cannot overflow. */
static uint64_t take_count(struct cursor *cursor)
{
	uint64_t count = take_word(cursor, true);

	return MIN(count, UINT32_MAX);
}

static struct cursor body_of(const struct perf_record *record)
{
	return (struct cursor){ (const uint64_t *)record->bytes + 1, record->size / 8 - 1, false };
}

static int compare_id(const void *id, const void *entry)
{
	return COMPARE(*(const uint64_t *)id, ((const struct perf_event_id *)entry)->id);
}

static const struct perf_event_attr *attr_by_id(const struct perf_data *data, uint64_t id)
{
	const struct perf_event_id *found = NULL;

	if (data->ids.count)
		found = bsearch(&id, data->ids.items, data->ids.count, sizeof(*found), compare_id);
	return &data->attrs.items[found ? found->attr : 0];
}

/* perf makes sure that all events keep their id in the same place. */
static const struct perf_event_attr *attr_of_sample(const struct perf_data *data,
						    struct cursor cursor)
{
	uint64_t type = data->attrs.items[0].sample_type;

	if (!(type & PERF_SAMPLE_IDENTIFIER))
		take_words(&cursor, count_bits(type & BEFORE_ID));
	return attr_by_id(data,
			  take_word(&cursor, type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)));
}

static void skip_counter_values(struct cursor *cursor, uint64_t format)
{
	uint64_t count = format & PERF_FORMAT_GROUP ? take_count(cursor) : 1;

	take_words(cursor, count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
						PERF_FORMAT_TOTAL_TIME_RUNNING)));
	take_words(cursor, count * (1 + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST))));
}

static void parse_stacks(struct cursor *cursor, struct perf_sample *sample)
{
	const struct perf_event_attr *attr = sample->attr;
	uint64_t abi;

	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		sample->callchain_length = take_count(cursor);
		sample->callchain = take_words(cursor, sample->callchain_length);
	}
	/* A 32-bit size, and data that pads both to a multiple of 8. */
	if (attr->sample_type & PERF_SAMPLE_RAW)
		take_words(cursor, ((uint32_t)take_word(cursor, true) + 3ULL) / 8);
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) {
		sample->nr_branches = take_count(cursor);
		take_word(cursor, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
		sample->branches = (const void *)take_words(cursor, sample->nr_branches * 3);
		take_words(cursor,
			   attr->branch_sample_type & BRANCH_COUNTERS ? sample->nr_branches : 0);
	}
	abi = take_word(cursor, attr->sample_type & PERF_SAMPLE_REGS_USER);
	sample->is_64_bit = abi == PERF_SAMPLE_REGS_ABI_64;
	if (abi) {
		sample->nr_registers = count_bits(attr->sample_regs_user);
		sample->registers = take_words(cursor, sample->nr_registers);
	}
	if (attr->sample_type & PERF_SAMPLE_STACK_USER) {
		uint64_t room = take_count(cursor) / 8, used;

		sample->stack = take_words(cursor, room);
		used = take_word(cursor, room) / 8;
		sample->stack_words = MIN(room, used);
		sample->stack_room = room;
	}
}

int perf_record__parse_sample(const struct perf_data *data, const struct perf_record *record,
			      struct perf_sample *sample)
{
	struct cursor cursor = body_of(record);
	uint64_t type, ids;

	*sample = (struct perf_sample){ attr_of_sample(data, cursor), record->misc };
	type = sample->attr->sample_type;
	take_word(&cursor, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = take_word(&cursor, type & PERF_SAMPLE_IP);
	ids = take_word(&cursor, type & PERF_SAMPLE_TID);
	sample->pid = ids;
	sample->tid = ids >> 32;
	sample->time_ns = take_word(&cursor, type & PERF_SAMPLE_TIME);
	take_words(&cursor, count_bits(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
					       PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)));
	sample->period = take_word(&cursor, type & PERF_SAMPLE_PERIOD);
	if (!sample->period)
		sample->period = sample->attr->freq ? 1 : MAX(sample->attr->sample_period, 1);
	if (type & PERF_SAMPLE_READ)
		skip_counter_values(&cursor, sample->attr->read_format);
	parse_stacks(&cursor, sample);
	return cursor.overrun ? -EBADMSG : 0;
}

static uint64_t trailer_time(const struct perf_data *data, const struct perf_record *record)
{
	const struct perf_event_attr *attr = &data->attrs.items[0];
	struct cursor body = body_of(record);
	size_t from_end;

	if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
		attr = attr_by_id(data, body.at[body.left - 1]);
	from_end = 1 + count_bits(attr->sample_type & AFTER_TIME);
	if (!attr->sample_id_all || !(attr->sample_type & PERF_SAMPLE_TIME) || from_end > body.left)
		return 0;
	return body.at[body.left - from_end];
}

/* The string that follows `fixed` bytes, or NULL if the record does not hold all of it. */
static const char *string_at(const struct perf_record *record, size_t fixed)
{
	if (record->size <= fixed || !memchr(record->bytes + fixed, 0, record->size - fixed))
		return NULL;
	return (const char *)record->bytes + fixed;
}

int perf_record__parse_mapping(const struct perf_data *data, const struct perf_record *record,
			       struct perf_mapping *mapping)
{
	size_t fixed = record->type == PERF_RECORD_MMAP2
			       ? sizeof(struct mmap_record)
			       : offsetof(struct mmap_record, build_id_size);
	struct mmap_record body = {};

	if (!string_at(record, fixed))
		return -EBADMSG;
	memcpy(&body, record->bytes, fixed);
	*mapping = (struct perf_mapping){
		.pid = body.pid,
		.start = body.start,
		.size = body.size,
		.offset = body.offset,
		.time_ns = trailer_time(data, record),
		.shared = body.flags & MAP_SHARED,
		.path = string_at(record, fixed),
		.build_id_size = body.build_id_size,
		.executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA),
	};
	if (record->type == PERF_RECORD_MMAP2 && (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
		mapping->build_id = record->bytes + offsetof(struct mmap_record, build_id);
	else
		mapping->inode = body.inode;
	return 0;
}

int perf_record__parse_task(const struct perf_data *data, const struct perf_record *record,
			    struct perf_task *task)
{
	const struct fork_record *fork = (const void *)record->bytes;
	const struct comm_record *comm = (const void *)record->bytes;

	if ((record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) &&
	    record->size >= sizeof(*fork))
		*task = (struct perf_task){ fork->pid, fork->tid, fork->parent_pid,
					    fork->parent_tid };
	else if (record->type == PERF_RECORD_COMM && string_at(record, sizeof(*comm)))
		*task = (struct perf_task){ comm->pid, comm->tid,
					    .comm = string_at(record, sizeof(*comm)),
					    .is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC };
	else
		return -EBADMSG;
	task->time_ns = trailer_time(data, record);
	return 0;
}

uint64_t perf_record__lost(const struct perf_record *record)
{
	struct cursor body = body_of(record);

	take_word(&body, record->type == PERF_RECORD_LOST);
	return take_word(&body, true);
}

int perf_record__parse_build_id(const struct perf_record *record, struct perf_build_id *entry)
{
	const struct build_id_record *body = (const void *)record->bytes;

	entry->path = string_at(record, sizeof(*body));
	if (!entry->path)
		return -EBADMSG;
	entry->id = build_id__from(body->id,
				   record->misc & MISC_BUILD_ID_SIZE ? body->size : BUILD_ID_BYTES);
	return 0;
}

bool perf_path__is_anonymous(const char *path)
{
	static const char *const prefixes[] = { "//anon",	  "[",	  "/memfd:", "/dev/zero",
						"/anon_hugepage", "/SYSV" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (starts_with(path, prefixes[i]))
			return true;
	}
	return false;
}

uint64_t perf_sample__register(const struct perf_sample *sample, unsigned int number)
{
	uint64_t sampled = sample->nr_registers ? sample->attr->sample_regs_user : 0;

	if (!(sampled >> number & 1))
		return 0;
	return sample->registers[count_bits(sampled % (1ULL << number))];
}

/* The chain and the dump each have their size in the word before them. */
void perf_record__write_unwound(FILE *out, const struct perf_record *record,
				const struct perf_sample *sample, const uint64_t *chain,
				size_t length)
{
	bool drops_dump = perf_attr__has_dumps(sample->attr);
	struct perf_event_header header = load_as(struct perf_event_header, record->bytes);
	const uint64_t *first = body_of(record).at, *end = first + body_of(record).left;
	const uint64_t *middle = sample->callchain + sample->callchain_length;
	const uint64_t *dump = drops_dump ? sample->stack - 1 : end;
	const uint64_t *last =
		drops_dump ? sample->stack + sample->stack_room + !!sample->stack_room : end;
	size_t before = sample->callchain - 1 - first, between = dump - middle;
	size_t others = 2 + before + between + (end - last);
	uint64_t kept = MIN(length, UINT16_MAX / 8 - others);

	header.size = 8 * (others + kept);
	fwrite(&header, sizeof(header), 1, out);
	fwrite(first, 8, before, out);
	fwrite(&kept, 8, 1, out);
	if (kept)
		fwrite(chain, 8, kept, out);
	fwrite(middle, 8, between, out);
	fwrite(last, 8, end - last, out);
}

void perf_record__write_with_id(FILE *out, const struct perf_record *record,
				const struct build_id *id)
{
	struct mmap_record body = load_as(struct mmap_record, record->bytes);

	body.header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	body.device = 0;
	body.build_id_size = id->size;
	memcpy(body.build_id, id->bytes, BUILD_ID_BYTES);
	fwrite(&body, sizeof(body), 1, out);
	fwrite(record->bytes + sizeof(body), record->size - sizeof(body), 1, out);
}

/* Writes a record that ends in a string. With an id of 0, perf takes it to be the first event's. */
static void write_named(const struct perf_data *data, FILE *out, struct perf_event_header *header,
			size_t fixed, const char *name, uint64_t ids, uint64_t time_ns)
{
	static const uint8_t zeros[8];
	uint64_t type = data->attrs.items[0].sample_type, trailer[6] = {};
	size_t length = strlen(name), padding = 8 - length % 8, words = 0;

	if (type & PERF_SAMPLE_TID)
		trailer[words++] = ids;
	trailer[words] = time_ns;
	words = count_bits(type & TRAILER);
	header->size = fixed + length + padding + words * sizeof(*trailer);
	fwrite(header, fixed, 1, out);
	fwrite(name, length, 1, out);
	fwrite(zeros, padding, 1, out);
	fwrite(trailer, sizeof(*trailer), words, out);
}

void perf_record__write_comm(const struct perf_data *data, FILE *out, const struct perf_task *task)
{
	struct comm_record record = { { PERF_RECORD_COMM,
					task->is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0 },
				      task->pid,
				      task->tid };

	write_named(data, out, &record.header, sizeof(record), task->comm,
		    (uint64_t)task->tid << 32 | task->pid, task->time_ns);
}

void perf_record__write_mapping(const struct perf_data *data, FILE *out,
				const struct perf_mapping *mapping)
{
	bool is_kernel = mapping->pid == PERF_KERNEL_PID;
	struct mmap_record record = {
		.header = { .type = PERF_RECORD_MMAP2,
			    .misc = is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER },
		.pid = mapping->pid,
		.tid = is_kernel ? 0 : mapping->pid,
		.start = mapping->start,
		.size = mapping->size,
		.offset = mapping->offset,
		.prot = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
	};

	if (mapping->build_id) {
		record.header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		record.build_id_size = mapping->build_id_size;
		memcpy(record.build_id, mapping->build_id, BUILD_ID_BYTES);
	} else {
		record.inode = mapping->inode;
	}
	write_named(data, out, &record.header, sizeof(record), mapping->path,
		    (uint64_t)mapping->pid << 32 | mapping->pid, mapping->time_ns);
}
