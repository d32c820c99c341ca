// SPDX-License-Identifier: BSD-2-Clause
#include "recording/listing.h"

#include <sys/stat.h>

#include "base/log.h"
#include "base/text.h"
#include "observer/inspect.h"
#include "recording/own_files.h"
#include "recording/replay.h"

/* The runtime of a function in a dump that has no timeline beside it. */
#define UNKNOWN_RUNTIME "jitdump"

struct collector {
	struct sink sink;
	listing_t *listing;
	struct process *process;
	struct own_files files;
	struct table *own; /* the last name that those files give each place */
};

static void add(listing_t *listing, pid_t pid, const struct jit_code *code, const char *runtime,
		const char *tier)
{
	*vec_add(listing) = (struct listed){
		.pid = pid,
		.start = code->start,
		.end = code->start + code->size,
		.time_ns = code->time_ns,
		.name = text__clean(code->name, JIT_MAX_NAME_BYTES + strlen("...")),
		.runtime = xstrdup(runtime),
		.tier = tier ? xstrdup(tier) : NULL,
		.file = code->nr_lines ? text__clean(code->lines[0].file, PATH_MAX) : NULL,
		.line = code->nr_lines ? code->lines[0].line : 0,
	};
}

static int read_life(listing_t *listing, const struct past_life *life, uint64_t at_ns)
{
	struct replay replay;
	int err = replay__open(&replay, life);

	vec_for_each(function, &replay.functions) {
		const struct past_kind *kind = function->kind;
		struct jitdump_load load;

		if (err ||
		    (at_ns != NEVER && (at_ns < function->from_ns || at_ns >= function->to_ns)))
			continue;
		err = replay__read(&replay, function, &load);
		load.code.time_ns = function->from_ns;
		if (!err)
			add(listing, life->pid ?: (pid_t)load.pid, &load.code,
			    kind ? kind->runtime : UNKNOWN_RUNTIME, kind ? kind->tier : NULL);
	}
	replay__close(&replay);
	return err;
}

int listing__read(listing_t *listing, const char *path, uint64_t at_ns)
{
	struct history history;
	struct stat st;
	int err = 0;

	if (stat(path, &st))
		return log_error(
			-errno,
			"cannot read %s: %m; give a recording's folder or a jit-PID.dump file",
			path);
	if (S_ISDIR(st.st_mode))
		err = history__open(&history, path);
	else
		history__open_dump(&history, path);
	vec_for_each(life, &history.lives)
		err = err ?: read_life(listing, *life, at_ns);
	history__close(&history);
	return err;
}

static bool has_name(const struct table *table, const struct jit_code *code)
{
	table__for_each_in(function, table, code->start, code->start + code->size) {
		if (!function->kind->unnamed)
			return true;
	}
	return false;
}

static void note_own_name(void *context, struct own_entry *entry)
{
	struct collector *collector = context;
	const struct process *process = collector->process;
	const struct jit_code *code = &entry->load.code;

	table__discard(collector->own, code->start, code->start + code->size);
	if (!entry->load.moved_from && !table__is_full(collector->own) &&
	    ranges__first_in(&process->regions, code->start, code->start + 1) &&
	    !has_name(process->table, code))
		table__insert(
			collector->own,
			function__new(kind__get(name_source__word(entry->source), NULL, false),
				      code));
}

static void collect_own_names(struct collector *collector, struct process *process)
{
	collector->process = process;
	collector->own = table__new();
	own_files__read(&collector->files, process, MAX_OWN_FILE_BYTES, note_own_name, collector);
	table__for_each(function, collector->own)
		add(collector->listing, process->pid,
		    &(struct jit_code){ function->range.start, range__size(&function->range),
					function->name, .time_ns = now_ns() },
		    function->kind->runtime, NULL);
	table__put(collector->own);
}

static void collect(struct sink *sink, struct process *process, const struct change *change)
{
	struct collector *collector = container_of(sink, struct collector, sink);

	if (change->type == CHANGE_LOAD)
		add(collector->listing, process->pid, change->code, change->function->kind->runtime,
		    change->function->kind->tier);
	else if (change->type == CHANGE_OWN_DUMP)
		own_files__note_dump(&collector->files, process, change->mapping);
	else if (change->type == CHANGE_EXIT)
		collect_own_names(collector, process);
}

int listing__walk(listing_t *listing, pid_t pid, const runtimes_t *runtimes)
{
	struct collector collector = { .sink.change = collect, .listing = listing };
	struct context context;
	int err;

	own_files__init(&collector.files, now_ns());
	context__init(&context, NULL, runtimes);
	context__add_sink(&context, &collector.sink);
	err = inspect__process(&context, pid);
	catalog__free(context.catalog);
	own_files__free(&collector.files);
	return err ? log_error(err, "cannot read process %d: %m", pid) : 0;
}

static int compare_functions(const struct listed *a, const struct listed *b)
{
	int order = COMPARE(a->pid, b->pid) ?: COMPARE(a->start, b->start);

	return order ?: COMPARE(a->end, b->end) ?: strcmp(a->name, b->name);
}

static int compare_with_times(const void *first, const void *second)
{
	const struct listed *a = first, *b = second;

	return compare_functions(a, b) ?: COMPARE(a->time_ns, b->time_ns);
}

static void free_listed(struct listed *function)
{
	free(function->name);
	free(function->runtime);
	free(function->tier);
	free(function->file);
}

void listing__tidy(listing_t *listing)
{
	struct listed *items = listing->items, *standing = NULL;
	size_t kept = 0;

	vec_sort(listing, compare_with_times);
	for (size_t i = 0; i < listing->count; i++) {
		/* Each segment, and each repair, records the live functions again. */
		if (kept && !compare_functions(&items[kept - 1], &items[i]))
			free_listed(&items[--kept]);
		items[kept++] = items[i];
	}
	listing->count = kept;
	vec_for_each(function, listing) {
		bool overlaps = standing && standing->pid == function->pid &&
				function->start < standing->end;

		if (overlaps && function->time_ns < standing->time_ns) {
			function->overlapped = true;
			continue;
		}
		if (overlaps)
			standing->overlapped = true;
		standing = function;
	}
}

void listing__free(listing_t *listing)
{
	vec_for_each(function, listing)
		free_listed(function);
	vec_free(listing);
}
