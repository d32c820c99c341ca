// SPDX-License-Identifier: BSD-2-Clause
/* The observer's side of the runtime interface: all that a runtime hands over is checked here. */
#include <stdarg.h>

#include "base/log.h"
#include "base/text.h"
#include "observer/code.h"
#include "observer/instance.h"
#include "observer/module.h"

#define MAX_WALK_NS (60 * NS_PER_SEC)
#define READS_PER_CLOCK_CHECK 256
#define MAX_MESSAGE_BYTES 512
#define USER_SPACE_END (1ULL << 56)

/* Every read of a walk fails once it has taken too long, so no target can keep a worker. */
static int check_walk(struct instance *instance)
{
	if (!instance->is_walking)
		return 0;
	if (!instance->walk_error && ++instance->reads % READS_PER_CLOCK_CHECK == 0) {
		if (read_shared(instance->process->context->stop_ns))
			instance->walk_error = -ECANCELED;
		else if (now_ns() - instance->time_ns > MAX_WALK_NS)
			instance->walk_error = -ETIME;
	}
	return instance->walk_error;
}

static const struct target *target_of(struct jit *jit)
{
	return process__target(instance_of(jit)->process);
}

static int note_result(struct jit *jit, int result)
{
	if (result == -ESRCH)
		instance_of(jit)->walk_error = result;
	return result;
}

int jit_read(struct jit *jit, uint64_t address, void *buffer, size_t size)
{
	int err = check_walk(instance_of(jit));

	return err ?: note_result(jit, target__read(target_of(jit), address, buffer, size));
}

int jit_read_string(struct jit *jit, uint64_t address, char *buffer, size_t size)
{
	int err = check_walk(instance_of(jit));

	return err ?: note_result(jit, target__read_string(target_of(jit), address, buffer, size));
}

int jit_each_mapping(struct jit *jit, jit_mapping_fn fn, void *context)
{
	return target__each_mapping(target_of(jit), fn, context);
}

int jit_pages_in_use(struct jit *jit, uint64_t start, size_t nr_pages, bool *in_use)
{
	int err = check_walk(instance_of(jit));

	return err ?: target__pages_in_use(target_of(jit), start, nr_pages, in_use);
}

int jit_reopen_file(struct jit *jit, const char *glob)
{
	return target__reopen_file(target_of(jit), glob);
}

bool jit_is_attached(struct jit *jit, const struct jit_probe *probe)
{
	struct process *process = instance_of(jit)->process;

	vec_for_each(module, &process->modules) {
		if (jit->probed && probes__include(&(*module)->file->probes, probe))
			return true;
	}
	return false;
}

uint64_t jit_event_time(struct jit *jit)
{
	return instance_of(jit)->time_ns;
}

/* Keeps the entries that are in order and inside the function, with file names made safe. */
static struct jit_line *clean_lines(struct jit_code *code, strings_t *files)
{
	struct jit_line *lines = xcalloc(MIN(code->nr_lines, JIT_MAX_LINES), sizeof(*lines));
	const char *file = NULL, *clean = NULL;
	size_t count = 0;

	for (size_t i = 0; i < code->nr_lines && count < JIT_MAX_LINES; i++) {
		const struct jit_line *line = &code->lines[i];

		if (!line->file || line->offset >= code->size ||
		    (count && line->offset < lines[count - 1].offset))
			continue;
		if (line->file != file)
			clean = *vec_add(files) = text__clean(file = line->file, PATH_MAX);
		lines[count++] = (struct jit_line){ line->offset, line->line, clean };
	}
	code->lines = lines;
	code->nr_lines = count;
	return lines;
}

static const void *bytes_in_hit(const struct jit_hit *hit, uint64_t start, uint64_t size)
{
	for (size_t i = 0; hit && i < JIT_MAX_BLOBS; i++) {
		const struct jit_blob *blob = &hit->blobs[i];
		uint64_t offset = start - blob->address;

		if (blob->data && offset < blob->size && size <= blob->size - offset)
			return (const char *)blob->data + offset;
	}
	return NULL;
}

/* What the tables hold is checked as they are looked up. */
static bool is_bounded(const struct jit_inlining *inlining)
{
	size_t limit = JIT_MAX_INLINING_BYTES;

	return inlining &&
	       (inlining->nr_scopes | inlining->nr_positions | inlining->nr_faults |
		inlining->texts_size) < limit &&
	       code__held_bytes(&(struct jit_code){ .inlining = inlining }) <= limit;
}

int jit_load(struct jit *jit, const struct jit_code *given)
{
	struct instance *instance = instance_of(jit);
	struct process *process = instance->process;
	__cleanup_strings strings_t files = {};
	__cleanup_free struct jit_line *lines = NULL;
	__cleanup_free char *name = NULL;
	struct jit_code code = {};
	const struct kind *kind;
	int err;

	memcpy(&code, given, offsetof(struct jit_code, inlining));
	if (!code.name || !*code.name || !code.start || code.start >= USER_SPACE_END ||
	    !code.size || code.size > JIT_MAX_CODE_BYTES)
		return -EINVAL;
	code.name = name = text__clean(code.name, JIT_MAX_NAME_BYTES);
	if (code.nr_lines)
		lines = clean_lines(&code, &files);
	if (!code.cfi || code.cfi_size > JIT_MAX_CFI_BYTES) {
		code.cfi = NULL;
		code.cfi_size = 0;
	}
	if ((code.flags & JIT_CODE_INLINING) && is_bounded(given->inlining))
		code.inlining = given->inlining;
	if (code.time_ns)
		code.time_ns = MAX(code.time_ns, process->names_from_ns);
	instance->listed = process->is_jit = true;
	process__watch(process, code.start, code.size);
	code.bytes = code.bytes ?: bytes_in_hit(instance->hit, code.start, code.size);
	kind = kind__get(instance->runtime->name, code.tier, code.flags & JIT_CODE_UNNAMED);
	if (instance->is_walking)
		err = code__stage(process, kind, &code, instance->found_from_ns);
	else
		err = code__load(process, kind, &code, instance->time_ns);
	if (err == -E2BIG)
		jit_warn(jit,
			 "it has over %d functions or %u MiB of names; further ones are not named",
			 MAX_FUNCTIONS, MAX_TABLE_NAME_BYTES >> 20);
	return err;
}

void jit_finish_code(struct jit *jit, const struct jit_blob *code)
{
	code__finish(instance_of(jit)->process, code, jit_event_time(jit));
}

void jit_unload(struct jit *jit, uint64_t start, uint64_t size)
{
	jit_unload_at(jit, start, size, NEVER);
}

void jit_unload_at(struct jit *jit, uint64_t start, uint64_t size, uint64_t time_ns)
{
	const struct instance *instance = instance_of(jit);

	code__unload(instance->process, start, start + MIN(size, UINT64_MAX - start),
		     MIN(time_ns, instance->time_ns));
}

int jit_move(struct jit *jit, uint64_t from, uint64_t to)
{
	if (!to || to >= USER_SPACE_END)
		return -EINVAL;
	return code__move(instance_of(jit)->process, from, to, jit_event_time(jit));
}

const char *jit_lookup(struct jit *jit, uint64_t address, struct jit_symbol *range)
{
	const struct process *process = instance_of(jit)->process;
	const struct function *function = NULL;

	if (instance_of(jit)->is_walking)
		function = table__first_in(code__staged(process), address, address + 1);
	function = function ?: table__first_in(process->table, address, address + 1);
	if (function && range)
		*range =
			(struct jit_symbol){ function->range.start, range__size(&function->range) };
	return function ? function->name : NULL;
}

void jit_request_walk(struct jit *jit)
{
	instance__request_walk(instance_of(jit));
}

void jit_warn(struct jit *jit, const char *format, ...)
{
	struct instance *instance = instance_of(jit);
	char message[MAX_MESSAGE_BYTES];
	va_list args;

	vec_for_each(shown, &instance->warned) {
		if (*shown == format)
			return;
	}
	*vec_add(&instance->warned) = format;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	log_warn("PID %d (%s): %s: %s", instance->process->pid, instance->process->stats.comm,
		 instance->runtime->name, message);
}

__attribute__((format(printf, 1, 0))) static char *format_message(const char *format, va_list args)
{
	char message[MAX_MESSAGE_BYTES];

	vsnprintf(message, sizeof(message), format, args);
	return text__clean(message, sizeof(message));
}

void jit_describe(struct jit *jit, const char *format, ...)
{
	struct instance *instance = instance_of(jit);
	va_list args;

	free(instance->description);
	va_start(args, format);
	instance->description = format_message(format, args);
	va_end(args);
}

void jit_note(struct jit *jit, const char *format, ...)
{
	struct instance *instance = instance_of(jit);
	__cleanup_free char *text = NULL;
	va_list args;

	va_start(args, format);
	text = format_message(format, args);
	va_end(args);
	process__report(instance->process, instance->time_ns,
			(struct change){ .type = CHANGE_NOTE,
					 .label = text,
					 .runtime = instance->runtime->name });
}
