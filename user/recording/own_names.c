// SPDX-License-Identifier: BSD-2-Clause
#include "recording/own_names.h"

#include <zlib.h>

#include "base/log.h"

#define TURN_BYTES (1U << 20)
#define MAX_CODE_BYTES (256U << 20)
/* Files that have just grown are looked at often. Most processes have none. */
#define MIN_POLL_NS (25 * NS_PER_MS)
#define MAX_POLL_NS (32 * MIN_POLL_NS)
#define MAX_ABSENT_POLL_NS (256 * MIN_POLL_NS)

struct batch {
	struct own_names *names;
	struct life *life;
	bytes_t records;
};

void own_names__init(struct own_names *names, uint64_t time_ns)
{
	*names = (struct own_names){ .active_ns = time_ns };
	own_files__init(&names->files, time_ns);
}

static uint64_t max_dump_bytes(const struct life *life)
{
	return life->store->options.max_bytes / 4 ?: UINT64_MAX;
}

static void announce(struct batch *batch, const struct own_entry *entry)
{
	uint64_t *announced_ns = &batch->names->announced_ns[entry->source];
	json_object *line;

	if (*announced_ns && (!entry->after_ns || *announced_ns == entry->load.code.time_ns))
		return;
	*announced_ns = entry->load.code.time_ns;
	line = life__line(batch->life, "own", *announced_ns);
	json__add_string(line, "source", name_source__word(entry->source));
	json__add_string(line, "file", entry->path);
	if (entry->after_ns)
		json__add_number(line, "after_ns", entry->after_ns);
	timeline__add(&batch->life->lines, line);
}

static bool is_named_already(const struct process *process, const struct jit_code *code)
{
	const struct function *known = table__starting_at(process->table, code->start);

	return known && !known->kind->unnamed && range__size(&known->range) == code->size;
}

static void *read_code(struct batch *batch, const struct jit_code *code)
{
	struct process *process = batch->life->process;
	__cleanup_free void *bytes = NULL;

	if (!ranges__first_in(&process->regions, code->start, code->start + 1) ||
	    !store__keeps_code(batch->life->store, code->size) ||
	    batch->names->code_bytes > MIN(MAX_CODE_BYTES, max_dump_bytes(batch->life) / 2))
		return NULL;
	batch->names->code_bytes += code->size;
	bytes = xrealloc(NULL, code->size);
	if (target__read(process__target(process), code->start, bytes, code->size))
		return NULL;
	return take(bytes, NULL);
}

/* A name with no time of its own counts from when it was read, if it takes another's place. */
static void keep_live(struct own_names *names, const struct own_entry *entry)
{
	const struct jit_code *code = &entry->load.code;
	uint64_t moved_from = entry->load.moved_from, end = code->start + code->size;
	struct function *function, *earlier;

	names->live = names->live ?: table__new();
	earlier = table__first_in(names->live, code->start, end);
	if (earlier && earlier->range.start == code->start && earlier->range.end == end &&
	    !strcmp(earlier->name, code->name))
		return;
	function = function__new(kind__get(name_source__word(entry->source), NULL, false), code);
	function->time_ns = !earlier && entry->after_ns ? entry->after_ns : code->time_ns;
	table__discard(names->live, code->start, end);
	if (moved_from)
		table__discard(names->live, moved_from, moved_from + code->size);
	if (table__is_full(names->live))
		function__free(function);
	else
		table__insert(names->live, function);
}

const struct function *own_names__find(struct own_names *names, uint64_t address, uint64_t time_ns)
{
	const struct function *function =
		names->live ? table__first_in(names->live, address, address + 1) : NULL;

	if (names->polled_ns < time_ns)
		names->due_ns = 0;
	return function && names->polled_ns >= time_ns && function->time_ns <= time_ns ? function
										       : NULL;
}

void own_names__forget(struct own_names *names, uint64_t start, uint64_t end)
{
	if (names->live)
		table__discard(names->live, start, end);
}

static void store_entry(void *context, struct own_entry *entry)
{
	struct batch *batch = context;
	struct process *process = batch->life->process;
	struct jitdump_load *load = &entry->load;
	__cleanup_free void *bytes = NULL;

	if (is_named_already(process, &load->code))
		return;
	life__open(batch->life);
	if (!batch->names->dump_bytes && !batch->records.count)
		jitdump__put_header(&batch->records, process->pid, batch->life->start_ns);
	load->code.time_ns = MAX(load->code.time_ns, process->names_from_ns);
	announce(batch, entry);
	if (batch->life->store->options.with_samples)
		keep_live(batch->names, entry);
	load->pid = load->tid = process->pid;
	load->index = (uint64_t)entry->source << INDEX_KIND_SHIFT |
		      crc32_z(0, (const uint8_t *)load->code.name, strlen(load->code.name));
	if (!load->code.bytes && !load->moved_from)
		load->code.bytes = bytes = read_code(batch, &load->code);
	store__trim_code(batch->life->store, &load->code);
	jitdump__put_load(&batch->records, load);
}

/* Names that are no longer followed would go stale. */
static void give_up(struct own_names *names, struct life *life)
{
	json_object *line = life__line(life, "own_end", names->active_ns);

	timeline__add(&life->lines, line);
	names->is_full = true;
	log_warn("PID %d (%s): its own perf map or jitdump is too long, and gives no more names",
		 life->process->pid, life->process->stats.comm);
}

/* True if there may be more. */
static bool store_some(struct own_names *names, struct life *life)
{
	__cleanup_free char *name = xasprintf(OWN_NAMES_FILE, life->id);
	struct batch batch = { names, life };
	uint64_t size =
		own_files__read(&names->files, life->process, TURN_BYTES, store_entry, &batch);

	if (batch.records.count &&
	    !store__check(life->store, segment__append_to(life->segment, name, &batch.records,
							  names->dump_bytes))) {
		names->dump_bytes += batch.records.count;
		if (names->is_catching_up)
			add_shared(life->segment->carried_bytes, batch.records.count);
	}
	vec_free(&batch.records);
	if (size)
		names->active_ns = now_ns();
	names->is_catching_up &= size >= TURN_BYTES;
	if (names->files.read_bytes >= MAX_OWN_FILE_BYTES ||
	    names->dump_bytes > max_dump_bytes(life))
		give_up(names, life);
	return size >= TURN_BYTES && !names->is_full;
}

/* On the beat of the period, so that idle processes share their wake-ups. */
static uint64_t next_poll(const struct own_names *names, uint64_t now)
{
	uint64_t longest_ns = names->files.read_bytes ? MAX_POLL_NS : MAX_ABSENT_POLL_NS;
	uint64_t period_ns = MIN_POLL_NS;

	while (period_ns < longest_ns && 8 * period_ns < now - MIN(now, names->active_ns))
		period_ns *= 2;
	return roundup(now + 1, period_ns);
}

uint64_t own_names__poll(struct own_names *names, struct life *life)
{
	uint64_t now = now_ns();

	if (names->is_full)
		return NEVER;
	if (now >= names->due_ns) {
		bool has_more = store_some(names, life);

		names->due_ns = has_more ? now : next_poll(names, now);
		names->polled_ns = has_more || names->is_full ? names->polled_ns : now;
	}
	if (!life->process->keeps_descriptors)
		own_files__rest(&names->files);
	return names->due_ns;
}

void own_names__finish(struct own_names *names, struct life *life)
{
	while (!names->is_full && life->segment && store_some(names, life))
		continue;
	own_files__free(&names->files);
	if (names->live)
		table__put(names->live);
}

void own_names__follow_rotation(struct own_names *names, uint64_t time_ns)
{
	struct own_files files = names->files;

	*names = (struct own_names){ files, .active_ns = time_ns, .is_catching_up = true,
				     .is_full = names->is_full, .live = names->live };
	names->files.read_bytes = 0;
	own_files__rewind(&names->files, time_ns);
}
