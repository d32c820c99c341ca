// SPDX-License-Identifier: BSD-2-Clause
#include "fake_target.h"

#include <libelf.h>
#include <sys/mman.h>

#include "base/files.h"
#include "code/table.h"
#include "runtimes/health.h"

/* The input lies here. Its first word points to its symbols, which lead to everything else. */
#define BASE 0x40000ULL
#define MAX_ITEMS 64
#define MAX_LOADED 256
/* Like the observer's limit on a walk's time. */
#define MAX_READS 5000

struct symbol {
	uint64_t name;
	struct jit_symbol range;
};

struct mapping {
	uint32_t start, end;
	uint32_t prot, shared;
	uint64_t path;
};

enum event_type {
	EVENT_WRITE, /* an address and a word */
	EVENT_HIT, /* the index of a probe, and the address of a struct hit */
	EVENT_EXECUTABLE, /* a start and a size */
	EVENT_UNMAPPED, /* likewise */
	EVENT_TICK,
	EVENT_WALK,
	EVENT_LOSS,
	EVENT_FORK,
	EVENT_PROBES, /* they go, or come back */
};

struct event {
	uint64_t type;
	uint64_t first, second;
};

struct hit {
	uint64_t values[JIT_MAX_ARGS]; /* and arguments */
	struct jit_symbol blobs[4];
};

/* The arrays "thread" and "frames" have these, and "nodes" has struct jit_node. */
struct thread {
	uint64_t pointer;
	uint64_t loaded[JIT_MAX_LIST_LOADS];
	uint64_t registers[17];
};

struct machine_frame {
	uint64_t address, sp, fp, end, start;
	uint64_t name, tier, runtime;
};

struct loaded {
	struct jit_symbol range;
	char *name;
};

const struct jit_module fake_module;

static bytes_t memory;
static VEC(struct loaded) functions;
static size_t nr_reads, nr_shown_frames;
static uint64_t event_ns;

static uint8_t *bytes_at(uint64_t address, size_t size)
{
	uint64_t offset = address - BASE;

	return offset < memory.count && size <= memory.count - offset ? memory.items + offset
								      : NULL;
}

static int copy(uint64_t address, void *buffer, size_t size)
{
	const uint8_t *bytes = bytes_at(address, size);

	if (!bytes)
		return -EFAULT;
	memcpy(buffer, bytes, size);
	return 0;
}

static const char *string_at(uint64_t address)
{
	const char *string = (const char *)bytes_at(address, 1);

	return string && memchr(string, '\0', BASE + memory.count - address) ? string : "";
}

/* Copies an item of the array that a symbol stands for. False past its end. */
static bool get_item(const char *array, size_t index, void *item, size_t size)
{
	struct jit_symbol range;

	return !jit_binary_symbol(NULL, array, &range) &&
	       index < MIN(range.size / size, MAX_ITEMS) &&
	       !copy(range.address + index * size, item, size);
}

void fake_target__open(const uint8_t *data, size_t size)
{
	elf_version(EV_CURRENT);
	bytes__append(&memory, data, size);
	bytes__align(&memory, PAGE_BYTES);
	nr_reads = 0;
}

void fake_target__close(void)
{
	vec_for_each(function, &functions)
		free(function->name);
	vec_free(&functions);
	vec_free(&memory);
}

const char *jit_binary_name(const struct jit_binary *binary)
{
	return "fake";
}

/* A pattern is matched as it is spelt. */
int jit_binary_symbol(struct jit_binary *binary, const char *pattern, struct jit_symbol *range)
{
	struct symbol symbol;
	uint64_t table = 0;

	copy(BASE, &table, sizeof(table));
	for (size_t i = 0; i < MAX_ITEMS; i++) {
		if (copy(table + i * sizeof(symbol), &symbol, sizeof(symbol)) || !symbol.name)
			break;
		if (strcmp(string_at(symbol.name), pattern) != 0)
			continue;
		if (range)
			*range = symbol.range;
		return 0;
	}
	return -ENOENT;
}

int jit_binary_each_symbol(struct jit_binary *binary, const char *prefix, jit_symbol_fn fn,
			   void *context)
{
	struct jit_symbol range;

	return jit_binary_symbol(binary, prefix, &range) ? 0 : fn(context, prefix, &range);
}

int jit_binary_section(struct jit_binary *binary, const char *name, struct jit_symbol *section)
{
	return jit_binary_symbol(binary, name, section);
}

int jit_binary_usdt(struct jit_binary *binary, const char *provider, const char *name,
		    uint64_t *address)
{
	return -ENOENT;
}

int jit_binary_read(struct jit_binary *binary, uint64_t address, void *buffer, size_t size)
{
	return copy(address, buffer, size);
}

uint64_t jit_module_address(const struct jit_module *module, const char *pattern)
{
	struct jit_symbol range;

	return jit_binary_symbol(NULL, pattern, &range) ? 0 : range.address;
}

int jit_read(struct jit *jit, uint64_t address, void *buffer, size_t size)
{
	return ++nr_reads > MAX_READS ? -ETIME : copy(address, buffer, size);
}

int jit_read_string(struct jit *jit, uint64_t address, char *buffer, size_t size)
{
	int err = jit_read(jit, address, buffer, 1);

	if (err)
		return err;
	snprintf(buffer, size, "%s", string_at(address));
	return (int)strlen(buffer);
}

int jit_each_mapping(struct jit *jit, jit_mapping_fn fn, void *context)
{
	struct mapping given;
	int result = 0;

	for (size_t i = 0; !result && get_item("mappings", i, &given, sizeof(given)); i++) {
		struct jit_mapping mapping = { .start = given.start & -PAGE_BYTES,
					       .end = roundup(given.end, PAGE_BYTES),
					       .inode = given.shared,
					       .prot = (int)given.prot,
					       .shared = given.shared,
					       .path = string_at(given.path) };

		if (mapping.start < mapping.end)
			result = fn(context, &mapping);
	}
	return result;
}

int jit_pages_in_use(struct jit *jit, uint64_t start, size_t nr_pages, bool *in_use)
{
	for (size_t i = 0; i < nr_pages; i++)
		in_use[i] = bytes_at(start + i * PAGE_BYTES, PAGE_BYTES);
	return ++nr_reads > MAX_READS ? -ETIME : 0;
}

int jit_reopen_file(struct jit *jit, const char *glob)
{
	const char *text = string_at(jit_module_address(NULL, "file"));
	int fd = memfd_create("file", MFD_CLOEXEC);

	if (file__write(fd, text, strlen(text)) || lseek(fd, 0, SEEK_SET))
		abort();
	return fd;
}

bool jit_is_attached(struct jit *jit, const struct jit_probe *probe)
{
	return jit->probed;
}

uint64_t jit_event_time(struct jit *jit)
{
	return event_ns;
}

static struct loaded *find_function(uint64_t start, uint64_t size)
{
	vec_for_each(function, &functions) {
		if (start - function->range.address < function->range.size ||
		    function->range.address - start < size)
			return function;
	}
	return NULL;
}

const char *jit_lookup(struct jit *jit, uint64_t address, struct jit_symbol *range)
{
	const struct loaded *function = find_function(address, 1);

	if (function && range)
		*range = function->range;
	return function ? function->name : NULL;
}

void jit_unload(struct jit *jit, uint64_t start, uint64_t size)
{
	for (struct loaded *function; (function = find_function(start, size));) {
		free(function->name);
		*function = functions.items[--functions.count];
	}
}

void jit_unload_at(struct jit *jit, uint64_t start, uint64_t size, uint64_t time_ns)
{
	jit_unload(jit, start, size);
}

int jit_move(struct jit *jit, uint64_t from, uint64_t to)
{
	return -ENOENT;
}

/* Copying lets the sanitizer see whether all that is handed over is there. */
int jit_load(struct jit *jit, const struct jit_code *code)
{
	struct loaded function = { { code->start, code->size } };

	if (!code->name || !code->size || code->size > JIT_MAX_CODE_BYTES)
		return -EINVAL;
	if (code->cfi)
		free(xmemdup(code->cfi, code->cfi_size));
	if (code->bytes)
		free(xmemdup(code->bytes, code->size));
	for (size_t i = 0; i < code->nr_lines; i++)
		free(xstrdup(code->lines[i].file ?: ""));
	if (code->flags & JIT_CODE_INLINING)
		free(code__hold(code));
	if (fake_target__check)
		fake_target__check(code);
	if (functions.count == MAX_LOADED)
		return -E2BIG;
	function.name = xstrdup(code->name);
	puts(function.name);
	jit_unload(jit, code->start, code->size);
	*vec_add(&functions) = function;
	return 0;
}

void jit_finish_code(struct jit *jit, const struct jit_blob *code)
{
}

void jit_request_walk(struct jit *jit)
{
}

void jit_warn(struct jit *jit, const char *format, ...)
{
}

void jit_describe(struct jit *jit, const char *format, ...)
{
}

/* The texts are printed, so that a sanitizer looks at them. */
void jit_report_deopt(struct jit *jit, const struct jit_deopt *deopt)
{
	if (deopt->reason && *deopt->reason)
		printf("deopt: %s at line %u\n", deopt->reason, deopt->line);
	fprintf(stderr, "%s %s %s %s %s\n", deopt->name ?: "", deopt->inlined ?: "",
		deopt->inlined_into ?: "", deopt->file ?: "", deopt->reason ?: "");
}

void jit_report_oversized(struct jit *jit, const struct jit_oversized *function)
{
	fprintf(stderr, "%s\n", function->name);
}

void jit_report_health(struct jit *jit, const struct jit_health *health)
{
	fprintf(stderr, "%s %s\n", health->setting, health->heaps[0].name);
}

int jit_follow_list(struct jit *jit, const struct jit_frame_list *list)
{
	return 0;
}

int jit_read_stack(struct jit *jit, uint64_t address, void *buffer, size_t size)
{
	return copy(address, buffer, size);
}

int jit_replace_frame(struct jit *jit, size_t index, const struct jit_source_frame *frames,
		      size_t count)
{
	if (index >= nr_shown_frames)
		abort();
	for (size_t i = 0; i < count; i++)
		printf("%s %s:%u\n", frames[i].name ?: "?", frames[i].file ?: "?", frames[i].line);
	return 0;
}

void fake_target__read_frames(const struct jit_frames *callbacks, struct jit *jit)
{
	struct jit_machine_frame frames[MAX_ITEMS];
	struct jit_node nodes[MAX_ITEMS];
	struct thread thread = {};
	struct jit_sample sample = { .registers = thread.registers,
				     .frames = frames,
				     .nodes = nodes };
	struct machine_frame given;

	get_item("thread", 0, &thread, sizeof(thread));
	sample.time_ns = now_ns();
	sample.thread_pointer = thread.pointer;
	memcpy(sample.loaded, thread.loaded, sizeof(thread.loaded));
	while (get_item("nodes", sample.nr_nodes, &nodes[sample.nr_nodes], sizeof(*nodes)))
		sample.nr_nodes++;
	for (; get_item("frames", sample.nr_frames, &given, sizeof(given)); sample.nr_frames++)
		frames[sample.nr_frames] =
			(struct jit_machine_frame){ given.address,
						    given.sp,
						    given.fp,
						    given.end,
						    !sample.nr_frames,
						    given.start,
						    string_at(given.name),
						    string_at(given.tier),
						    given.runtime ? string_at(given.runtime)
								  : NULL };
	nr_shown_frames = sample.nr_frames;
	for (int tries = 0; sample.nr_frames && tries < 2; tries++) {
		event_ns = now_ns();
		if (callbacks->read(jit, &sample) != -EAGAIN)
			break;
	}
}

static void walk(const struct jit_runtime *runtime, struct jit *jit)
{
	if (runtime->walk(jit) != -EAGAIN)
		jit->last_walk_ns = event_ns;
}

static void decode(const struct jit_runtime *runtime, struct jit *jit, const struct event *event)
{
	struct jit_hit hit = { &runtime->probes[event->first % runtime->nr_probes], &fake_module,
			       event_ns };
	struct hit given;

	if (copy(event->second, &given, sizeof(given)))
		return;
	memcpy(hit.args, given.values, sizeof(given.values));
	memcpy(hit.values, given.values, sizeof(given.values));
	for (size_t i = 0; i < ARRAY_SIZE(given.blobs); i++) {
		const struct jit_symbol *blob = &given.blobs[i];
		const uint8_t *bytes = bytes_at(blob->address, blob->size);

		if (bytes)
			hit.blobs[i] = (struct jit_blob){ blob->address, blob->size,
							  xmemdup(bytes, blob->size) };
		else if (blob->address)
			hit.failed |= 1U << i;
	}
	runtime->decode(jit, &hit);
	for (size_t i = 0; i < ARRAY_SIZE(given.blobs); i++)
		free((void *)hit.blobs[i].data);
}

/* The child goes on in the parent's place. */
static void fork_child(const struct jit_runtime *runtime, struct jit *jit)
{
	struct jit child = { .probed = jit->probed };
	int err = runtime->bind(&child, &fake_module);

	if (!err && runtime->fork)
		runtime->fork(&child, jit);
	runtime->free(err ? &child : jit);
	if (!err)
		*jit = child;
}

static void play(const struct jit_runtime *runtime, struct jit *jit, const struct event *event)
{
	uint64_t start = (uint32_t)event->first, size = (uint32_t)event->second ?: 1;
	uint8_t *word = bytes_at(event->first, sizeof(uint64_t));

	event_ns = now_ns();
	switch (event->type) {
	case EVENT_WRITE:
		if (word)
			memcpy(word, &event->second, sizeof(uint64_t));
		break;
	case EVENT_HIT:
		if (runtime->nr_probes)
			decode(runtime, jit, event);
		break;
	case EVENT_EXECUTABLE:
		if (runtime->executable)
			runtime->executable(jit, start, size);
		break;
	case EVENT_UNMAPPED:
		jit_unload(jit, start, size);
		if (runtime->unmapped)
			runtime->unmapped(jit, start, size);
		break;
	case EVENT_TICK:
		if (runtime->tick && jit->tick_ms)
			runtime->tick(jit);
		break;
	case EVENT_WALK:
		walk(runtime, jit);
		break;
	case EVENT_LOSS:
		jit->last_walk_ns = 0;
		break;
	case EVENT_FORK:
		fork_child(runtime, jit);
		break;
	case EVENT_PROBES:
		jit->probed = !jit->probed;
		break;
	default:
		break;
	}
}

void fake_target__play_hits(const struct jit_runtime *runtime, struct jit *jit)
{
	struct event event;

	for (size_t i = 0; get_item("events", i, &event, sizeof(event)); i++) {
		if (event.type == EVENT_HIT)
			play(runtime, jit, &event);
	}
}

static void configure_probes(const struct jit_runtime *runtime)
{
	for (size_t i = 0; i < runtime->nr_probes; i++) {
		const struct jit_probe *probe = &runtime->probes[i];
		uint64_t address = jit_module_address(NULL, probe->symbol ?: "");
		uint64_t config[JIT_PROBE_CONFIG_BYTES / sizeof(uint64_t)] = {};

		if (probe->configure && address)
			probe->configure(NULL, &address, config);
	}
}

void fake_target__run(const struct jit_runtime *runtime, const uint8_t *data, size_t size)
{
	struct jit jit = { .probed = true };
	struct event event = { EVENT_WALK };

	fake_target__open(data, size);
	if (runtime->detect(NULL) != JIT_ABSENT && !runtime->bind(&jit, &fake_module)) {
		configure_probes(runtime);
		play(runtime, &jit, &event);
		for (size_t i = 0; get_item("events", i, &event, sizeof(event)); i++)
			play(runtime, &jit, &event);
		if (&fake_target__frames)
			fake_target__read_frames(fake_target__frames, &jit);
	}
	if (jit.state)
		runtime->free(&jit);
	fake_target__close();
}
