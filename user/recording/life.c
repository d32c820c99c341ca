// SPDX-License-Identifier: BSD-2-Clause
#include "recording/life.h"

#include "base/files.h"
#include "base/text.h"
#include "formats/build_id.h"
#include "recording/layout.h"

#define MAX_BUFFERED_BYTES (128U << 10)

void life__begin(struct life *life, struct store *store, struct process *process, uint64_t time_ns)
{
	*life = (struct life){
		.store = store,
		.process = process,
		.id = add_shared(store->last_life, 1) + 1,
		.start_ns = time_ns,
		.dump = -1,
	};
}

/* Negative if there is none, or if its segment has been deleted. */
static int open_dump(struct life *life)
{
	if (life->dump < 0 && life->dump_id.number)
		life->dump = segment__open_dump(
			life->owns_dump ? life->segment : life->ancestor_segment, life->dump_id);
	return life->dump;
}

void life__inherit(struct life *child, struct life *parent)
{
	child->parent = parent->process->pid;
	if (!parent->process->table->count || !parent->dump_id.number)
		return;
	life__flush(parent);
	child->dump_id = parent->dump_id;
	child->ancestor_segment =
		segment__get(parent->owns_dump ? parent->segment : parent->ancestor_segment);
	child->ancestor = parent->owns_dump ? parent->id : parent->ancestor;
	child->inherited_ns = parent->owns_dump ? child->start_ns : parent->inherited_ns;
}

json_object *life__line(const struct life *life, const char *event, uint64_t time_ns)
{
	json_object *line = timeline__event(event, time_ns);

	json__add_number(line, "pid", life->process->pid);
	json__add_number(line, "life", life->id);
	return line;
}

void life__add_range(struct life *life, const char *event, uint64_t time_ns, uint64_t start,
		     uint64_t size, const char *label)
{
	json_object *line = life__line(life, event, time_ns);

	json__add_address(line, "start", start);
	json__add_number(line, "size", size);
	json__add_string(line, "label", label);
	timeline__add(&life->lines, line);
}

void life__add_text(struct life *life, const struct native_text *text, uint64_t time_ns)
{
	struct build_id id = build_id__from(text->build_id, text->build_id_size);
	__cleanup_free char *path = text__clean(text->path, PATH_MAX);
	json_object *line = life__line(life, "text", time_ns);

	json__add_address(line, "start", text->start);
	json__add_number(line, "size", text->end - text->start);
	json__add_string(line, "file", path);
	json__add_number(line, "offset", text->offset);
	json__add_number(line, "inode", text->inode);
	json__add_string(line, "build_id", id.size ? build_id__text(&id).text : NULL);
	timeline__add(&life->lines, line);
}

static void write_start(struct life *life)
{
	json_object *line = life__line(life, "start", life->start_ns);

	life->segment = store__current(life->store);
	json__add_string(line, "comm", life->process->stats.comm);
	if (life->parent)
		json__add_number(line, "parent", life->parent);
	if (life->ancestor_segment == life->segment) {
		json__add_number(line, "code_from", life->ancestor);
		json__add_number(line, "code_at_ns", life->inherited_ns);
	}
	store__check(life->store, segment__append_one(life->segment, line));
	ranges__for_each(struct region, region, &life->process->regions)
		life__add_range(life, "region", life->start_ns, region->range.start,
				range__size(&region->range), region->label);
	vec_for_each(text, &life->process->texts) {
		if (text->is_known)
			life__add_text(life, text, life->start_ns);
	}
}

static void write_records(struct life *life)
{
	size_t size = take(life->records.count, 0);

	if (!size || read_shared(life->store->error) ||
	    store__check(life->store, MIN(open_dump(life), 0)) ||
	    store__check(life->store,
			 file__append(life->dump, life->records.items, size, life->dump_bytes)))
		return;
	life->dump_bytes += size;
	add_shared(life->segment->bytes, size);
}

static void count_code(struct life *life, uint64_t bytes)
{
	add_shared(life->store->live_code_bytes, bytes - life->counted_code_bytes);
	life->counted_code_bytes = bytes;
}

static void put(struct life *life, struct function *function, struct jitdump_load *load)
{
	const struct record_options *options = &life->store->options;

	load->pid = life->process->pid;
	load->tid = load->tid ?: load->pid;
	load->index = (uint64_t)function->kind->id << INDEX_KIND_SHIFT | ++life->last_index;
	load->code.name = function->name;
	load->code.size = range__size(&function->range);
	load->code.time_ns = MAX(load->code.time_ns, life->start_ns);
	if (load->code.bytes)
		function->checksum = function__checksum(function, load->code.bytes);
	if (options->max_bytes)
		count_code(life, life->process->table->code_bytes + load->code.size);
	store__trim_code(life->store, &load->code);
	store__check(life->store, segment__declare_kind(life->segment, function->kind));
	function->stored_at = life->dump_bytes + life->records.count;
	jitdump__put_load(&life->records, load);
	if (life->records.count > MAX_BUFFERED_BYTES)
		write_records(life);
}

/* If the record cannot be read, the function still gets its name. */
static void read_back(struct jitdump *reader, const struct function *function,
		      struct jitdump_load *load)
{
	if (reader)
		jitdump__seek(reader, function->stored_at);
	if (!reader || jitdump__next(reader, load) <= 0 ||
	    load->code.size != range__size(&function->range))
		*load = (struct jitdump_load){};
}

static void copy_code(struct life *life)
{
	__cleanup_close int source = open_dump(life);
	__cleanup_jitdump struct jitdump *reader = NULL;

	jitdump__free(take(life->reader, NULL));
	life->owns_dump = true;
	life->dump_id.pid = life->process->pid;
	life->dump = segment__create_dump(life->segment, &life->dump_id,
					  life__line(life, "dump", life->start_ns));
	store__check(life->store, MIN(life->dump, 0));
	jitdump__put_header(&life->records, life->process->pid, life->start_ns);
	if (source >= 0)
		jitdump__open(source, &reader);
	table__for_each(function, table__own(&life->process->table)) {
		struct jitdump_load load;

		if (!function->stored_at)
			continue;
		read_back(reader, function, &load);
		load.code.start = function->range.start;
		load.code.time_ns = function->time_ns;
		put(life, function, &load);
	}
	write_records(life);
}

void life__open(struct life *life)
{
	if (life->segment)
		return;
	write_start(life);
	/* A segment stands alone. */
	if ((life->dump >= 0 || life->dump_id.number) && life->ancestor_segment != life->segment)
		copy_code(life);
}

void life__own_dump(struct life *life)
{
	life__open(life);
	if (!life->owns_dump)
		copy_code(life);
}

void life__store(struct life *life, struct function *function, const struct jit_code *detail,
		 uint32_t tid)
{
	struct jitdump_load load = { .code = *detail, .tid = tid };

	load.code.start = function->range.start;
	load.code.time_ns = function->time_ns;
	put(life, function, &load);
}

void life__read(struct life *life, const struct function *function, struct jitdump_load *load)
{
	if (function->stored_at >= life->dump_bytes || !life->reader)
		write_records(life);
	if (!life->reader)
		jitdump__open(open_dump(life), &life->reader);
	read_back(life->reader, function, load);
}

void life__store_moved(struct life *life, struct function *function, uint64_t start,
		       uint64_t time_ns, const void *bytes)
{
	struct jitdump_load load;

	life__read(life, function, &load);
	load.code.start = start;
	load.code.time_ns = time_ns;
	load.code.bytes = bytes ?: load.code.bytes;
	put(life, function, &load);
}

void life__flush(struct life *life)
{
	jitdump__free(take(life->reader, NULL));
	if (!life->segment)
		return;
	write_records(life);
	vec_free(&life->records);
	if (!life->process->keeps_descriptors) {
		close_pointer(&life->dump);
		life->dump = -1;
	}
	if (read_shared(life->store->error))
		vec_free(&life->lines);
	store__check(life->store, segment__append(life->segment, &life->lines));
}

void life__end(struct life *life, uint64_t time_ns, const char *reason)
{
	if (life->segment) {
		json_object *line = life__line(life, "end", time_ns);

		json__add_string(line, "reason", reason);
		timeline__add(&life->lines, line);
		life__flush(life);
	}
	jitdump__free(take(life->reader, NULL));
	count_code(life, 0);
	segment__put(life->segment);
	segment__put(life->ancestor_segment);
	close_pointer(&life->dump);
	vec_free(&life->lines);
}

bool life__follow_rotation(struct life *life, uint64_t time_ns)
{
	int dump;

	if (!life->segment || life->segment == read_shared(life->store->current))
		return false;
	life__flush(life);
	dump = open_dump(life);
	life->dump = -1;
	life__end(life, time_ns, "rotate");
	life__begin(life, life->store, life->process, time_ns);
	life->dump = dump;
	life__open(life);
	if (life->process->table->count)
		life__own_dump(life);
	add_shared(life->segment->carried_bytes, life->dump_bytes + life->lines.count);
	return true;
}
