// SPDX-License-Identifier: BSD-2-Clause
#include "counters/counters.h"

#include <inttypes.h>

#include "base/log.h"
#include "counters/counted_module.h"
#include "counters/unseen.h"
#include "observer/modules.h"

/* 64 MiB of counters, and their records. */
#define DEFAULT_FINAL_BYTES (80U << 20)
#define MAX_FILES_PER_PROCESS 4096

#define HOW_TO_BUILD                                                                             \
	"build it with clang -fprofile-instr-generate (add -fcoverage-mapping for coverage) or " \
	"-fprofile-generate, or with rustc -C instrument-coverage"

struct counters {
	struct sink sink;
	struct counters_options options;
	struct observer *observer;
	struct counting counting;
	struct unseen unseen;
	uint64_t requests;
	uint64_t forced_requests;
	bool warned_of_none;
};

/* One process. */
struct counted {
	struct counters *counters;
	struct process *process;
	uint64_t start_ticks;
	strings_t folders; /* one for each file that it has had */
	uint64_t requests;
	uint64_t forced_requests;
	bool attaching; /* it was there before us, and has not been read yet */
	bool unexamined; /* since its last exec, none of its files has been looked at */

	struct image_key image;
	VEC(struct counted_module) modules; /* by BPF's index */
	uint64_t due_ns;
};

static bool on_wants(struct sink *sink, struct jit_binary *binary)
{
	struct counters *counters = container_of(sink, struct counters, sink);
	struct file_id id;

	return program__is_instrumented(binary) &&
	       !kernel__identify(observer__kernel(counters->observer), binary__fd(binary), &id) &&
	       tracker__learn(counters->counting.tracker, binary, &id);
}

/* As /proc/PID/stat has it. BPF knows it only of a process that it has seen start. */
static uint64_t start_ticks_of(const struct process *process)
{
	uint64_t start_ns = process__start_boottime_ns(process);

	start_ns = start_ns ?: target__start_boottime_ns(process->pid);
	return start_ns / (NS_PER_SEC / sysconf(_SC_CLK_TCK));
}

static struct counted *begin(struct counters *counters, struct process *process)
{
	struct counted *counted = xcalloc(1, sizeof(*counted));

	*counted = (struct counted){
		.counters = counters,
		.process = process,
		.start_ticks = start_ticks_of(process),
		.requests = read_shared(counters->requests),
		.forced_requests = read_shared(counters->forced_requests),
		.attaching = !process__start_boottime_ns(process),
		.image = { process->pid, process__slot_index(process) },
		.due_ns = NEVER,
	};
	return counted;
}

/* A binary that the process runs or loads again counts from zero, and so gets another file. */
static char *name_series(struct counted *counted, const struct program *program)
{
	char suffix[24] = "";
	size_t earlier = 0;

	if (counted->folders.count > MAX_FILES_PER_PROCESS)
		return NULL;
	vec_for_each(folder, &counted->folders)
		earlier += !strcmp(*folder, program->folder);
	*vec_add(&counted->folders) = xstrdup(program->folder);
	if (counted->folders.count > MAX_FILES_PER_PROCESS) {
		counting__warn(&counted->counters->counting, counted->process,
			       "it has had too many counter files, and gets no more");
		return NULL;
	}
	if (earlier)
		snprintf(suffix, sizeof(suffix), ".%zu", earlier);
	return xasprintf("%s/%d-%" PRIu64 "%s", program->folder, counted->process->pid,
			 counted->start_ticks, suffix);
}

static void add_module(struct counted *counted, const struct image *image, uint32_t index)
{
	struct counting *counting = &counted->counters->counting;
	struct counted_module *module = &counted->modules.items[index];
	__cleanup_free char *name = NULL;
	struct tracked_module tracked;
	struct program *program;

	if (!tracker__module(counting->tracker, counted->image, index, &tracked))
		return;
	program = tracker__program(counting->tracker, &tracked.file);
	if (!program)
		return;
	*module = (struct counted_module){
		.counting = counting,
		.process = counted->process,
		.program = program,
		.key = { counted->image, index },
		.needs_baseline = counted->attaching && counted->counters->options.delta,
		.inherited = image->forked,
	};
	name = name_series(counted, program);
	counted_module__begin(module, tracked.code_start, name);
}

/* BPF's list is the one that counts: it has modules that came and went before we could look. */
static struct image find_members(struct counted *counted)
{
	struct image image = {};

	if (!tracker__image(counted->counters->counting.tracker, counted->image, &image) ||
	    image.borrowed)
		return image;
	for (uint32_t i = 0; i < MIN(image.nr_modules, MAX_IMAGE_MODULES); i++) {
		const struct counted_module *module;

		if (i == counted->modules.count)
			vec_add(&counted->modules);
		module = &counted->modules.items[i];
		if (!module->program && !module->ended_ns)
			add_module(counted, &image, i);
	}
	return image;
}

static void end_image(struct counted *counted, bool alive)
{
	struct counting *counting = &counted->counters->counting;

	if (find_members(counted).nr_modules > MAX_IMAGE_MODULES)
		counting__warn(
			counting, counted->process,
			"it loaded over 256 instrumented modules; the later ones are left out");
	if (take(counted->unexamined, false) && !alive && !counted->modules.count)
		unseen__add(&counted->counters->unseen, counted->process->stats.comm);
	vec_for_each(module, &counted->modules) {
		if (module->program)
			counted_module__end(module, alive);
	}
	vec_free(&counted->modules);
	tracker__forget(counting->tracker, counted->image);
	counted->attaching = false;
}

/* An exec whose event was lost has left an image behind. */
static void catch_up(struct counted *counted, uint16_t execs)
{
	for (; counted->image.execs != execs; counted->image.execs++)
		end_image(counted, false);
}

/* Has BPF seen this very load? It may have seen the unload too, and would then add it again. */
static bool is_tracked(const struct counted *counted, const struct module *module)
{
	struct tracker *tracker = counted->counters->counting.tracker;
	struct tracked_module tracked;
	struct image image = {};

	tracker__image(tracker, counted->image, &image);
	for (uint32_t i = 0; i < MIN(image.nr_modules, MAX_IMAGE_MODULES); i++) {
		uint64_t ended_ns =
			i < counted->modules.count ? counted->modules.items[i].ended_ns : 0;

		if ((!ended_ns || ended_ns > module->seen_ns) &&
		    tracker__module(tracker, counted->image, i, &tracked) &&
		    tracked.code_start == module->code_start &&
		    !memcmp(&tracked.file, &module->file->id, sizeof(tracked.file)))
			return true;
	}
	return false;
}

static void adopt(struct counted *counted, const struct module *module)
{
	const struct file *file = module->file;
	struct tracker *tracker = counted->counters->counting.tracker;

	if (!program__is_instrumented(file->binary) ||
	    !tracker__learn(tracker, file->binary, &file->id))
		return;
	if (!is_tracked(counted, module))
		tracker__adopt(tracker, &(struct module_request){ counted->image,
								  module->code_start, file->id });
	counted->due_ns = MIN(counted->due_ns, now_ns() + FIRST_SNAPSHOT_NS);
}

static void end_unmapped(struct counted *counted)
{
	find_members(counted);
	vec_for_each(module, &counted->modules) {
		if (module->program && counted_module__is_unmapped(module))
			counted_module__end(module, false);
	}
}

static void on_change(struct sink *sink, struct process *process, const struct change *change)
{
	struct counted *counted = process->sink_state[sink->index];

	switch (change->type) {
	case CHANGE_START:
		process->sink_state[sink->index] =
			begin(container_of(sink, struct counters, sink), process);
		break;
	case CHANGE_MODULE:
		catch_up(counted, process->execs);
		adopt(counted, container_of(change->module, struct module, public));
		break;
	case CHANGE_MODULE_END:
		end_unmapped(counted);
		break;
	case CHANGE_EXEC:
		catch_up(counted, process->execs + 1);
		counted->unexamined =
			process->execs || process->pid != counted->counters->options.command_pid;
		break;
	case CHANGE_EXIT:
		catch_up(counted, process__latest_execs(process));
		end_image(counted, change->alive);
		strings__free(&counted->folders);
		free(counted);
		break;
	default:
		break;
	}
}

static bool is_new(uint64_t *seen, uint64_t now)
{
	return take(*seen, now) != now;
}

static uint64_t on_flush(struct sink *sink, struct process *process)
{
	struct counters *counters = container_of(sink, struct counters, sink);
	struct counted *counted = process->sink_state[sink->index];
	bool forced = is_new(&counted->forced_requests, read_shared(counters->forced_requests));
	bool asked = is_new(&counted->requests, read_shared(counters->requests));
	bool due = counted->attaching || now_ns() >= counted->due_ns;
	enum writing writing = counters->options.only_at_end ? WRITE_NOTHING : WRITE_IF_CHANGED;
	uint64_t wait_ns = NEVER;

	if (modules__are_scanned(process))
		counted->unexamined = false;
	if (!forced && !asked && !due)
		return counted->due_ns;
	catch_up(counted, process->execs);
	find_members(counted);
	vec_for_each(module, &counted->modules) {
		if (module->program && (forced || asked || !module->settled))
			counted_module__snapshot(module, forced ? WRITE_ALWAYS : writing);
		wait_ns = MIN(wait_ns, counted_module__retry_after_ns(module));
	}
	counted->attaching = false;
	return counted->due_ns = wait_ns == NEVER ? NEVER : now_ns() + wait_ns;
}

int counters__new(const struct counters_options *options, struct observer *observer,
		  struct counters **result)
{
	uint64_t room_bytes = options->final_bytes ?: DEFAULT_FINAL_BYTES;
	struct counters *counters;
	struct tracker *tracker;
	int err = tracker__new(observer__kernel(observer), room_bytes, options->delta, &tracker);

	if (err)
		return err;
	counters = *result = xcalloc(1, sizeof(*counters));
	counters->sink = (struct sink){ .change = on_change, .flush = on_flush, .wants = on_wants };
	counters->options = *options;
	counters->observer = observer;
	counters->unseen = UNSEEN_NONE;
	counters->counting.tracker = tracker;
	observer__add_sink(observer, &counters->sink);
	return 0;
}

int counters__write_to(struct counters *counters, int dir, const char *path)
{
	return snapshot_store__new(dir, path, counters->options.keep, &counters->counting.store);
}

void counters__snapshot(struct counters *counters, bool always)
{
	add_shared(*(always ? &counters->forced_requests : &counters->requests), 1);
	if (tracker__files_met(counters->counting.tracker))
		observer__poke(counters->observer);
}

int counters__error(struct counters *counters)
{
	return snapshot_store__error(counters->counting.store);
}

void counters__warn_if_none(struct counters *counters)
{
	counters->warned_of_none = !tracker__files_met(counters->counting.tracker);
	if (counters->warned_of_none)
		log_warn("no program in the target is instrumented so far; " HOW_TO_BUILD);
}

bool counters__summarize(struct counters *counters)
{
	uint64_t skipped = tracker__skipped_runs(counters->counting.tracker);
	bool found = snapshot_store__summarize(counters->counting.store);

	if (!found && (counters->warned_of_none || tracker__files_met(counters->counting.tracker)))
		log_info("no counters were written");
	else if (!found)
		log_info("found no instrumented program in the target; " HOW_TO_BUILD);
	counting__summarize(&counters->counting);
	unseen__summarize(&counters->unseen);
	if (skipped)
		log_warn(
			"the kernel skipped %" PRIu64
			" runs of the programs that copy final counters, so some may be missing; " HOOKS_VARIABLE
			"=tracepoint avoids that",
			skipped);
	return found;
}

void counters__free(struct counters *counters)
{
	if (!counters)
		return;
	snapshot_store__free(counters->counting.store);
	tracker__free(counters->counting.tracker);
	unseen__free(&counters->unseen);
	free(counters);
}
