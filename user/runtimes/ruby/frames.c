// SPDX-License-Identifier: BSD-2-Clause
/*
 * Ruby's calls are an array of control frames, at the end of a stack that each fiber has of its
 * own. A thread-local variable points to the running fiber's context, and so to them.
 */
#include <sys/mman.h>

#include "runtimes/ruby/ruby.h"
#include "runtimes/runs.h"

#define MAX_TLS_BYTES 4096
#define SEARCH_MS 20
#define MAX_DESCRIPTOR_MAPPING_BYTES (4U << 20)
#define DESCRIPTOR_ALIGNMENT 64
#define MIN_STACK_WORDS 1024
#define MAX_STACK_WORDS (1U << 28)
#define FRAME_ENDS_RUN 0x20
#define FRAME_IS_NATIVE 0x80
#define FRAME_KIND_MASK 0x7fff0001
#define FRAME_KIND_METHOD_IN_C 0x55550001
#define FRAME_KIND_DUMMY 0x79990001

struct context {
	uint64_t stack, nr_words;
	uint64_t innermost;
};

struct control_frame {
	uint64_t pc, sp, iseq, self;
	uint64_t locals; /* at the flags of a struct locals */
	uint64_t block, jit_return;
};

struct locals {
	uint64_t method_entry, outer, flags;
};

static bool is_context(struct jit *jit, uint64_t address)
{
	struct context context;
	uint64_t used;

	if (address < PAGE_BYTES || jit_read(jit, address, &context, sizeof(context)))
		return false;
	used = context.stack + context.nr_words * 8 - context.innermost;
	return context.nr_words >= MIN_STACK_WORDS && context.nr_words <= MAX_STACK_WORDS && used &&
	       used < context.nr_words * 8 && !(used % sizeof(struct control_frame));
}

/* The variable has the same distance from every thread's pointer. It is known by what it holds. */
static bool follow_from(struct jit *jit, uint64_t thread_pointer)
{
	struct jit_frame_list list = {
		.base = JIT_LIST_THREAD_POINTER,
		.nr_loads = 2,
		.loads[1] = offsetof(struct context, innermost),
		.size = sizeof(struct control_frame),
		.pointer_at = offsetof(struct control_frame, locals),
		.tags = 1,
		.followed_start = -(int)offsetof(struct locals, flags),
		.stride = sizeof(struct control_frame),
	};
	uint64_t word;

	for (list.loads[0] = -8; list.loads[0] >= -MAX_TLS_BYTES; list.loads[0] -= 8) {
		if (jit_read(jit, thread_pointer + list.loads[0], &word, sizeof(word)))
			break;
		if (is_context(jit, word))
			return !jit_follow_list(jit, &list);
	}
	return false;
}

/* A thread's descriptor begins with its own address. The main thread's is in a small mapping. */
static int search_for_thread(void *context, const struct jit_mapping *mapping)
{
	uint64_t words[PAGE_BYTES / 8];
	struct jit *jit = context;
	bool in_use;

	if (mapping->inode || mapping->prot != (PROT_READ | PROT_WRITE) ||
	    mapping->end - mapping->start > MAX_DESCRIPTOR_MAPPING_BYTES)
		return 0;
	for (uint64_t page = mapping->start; page < mapping->end; page += PAGE_BYTES) {
		if (jit_pages_in_use(jit, page, 1, &in_use) || !in_use ||
		    jit_read(jit, page, words, sizeof(words)))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(words); i += DESCRIPTOR_ALIGNMENT / 8) {
			if (words[i] == page + 8 * i && words[i + 2] == words[i] &&
			    follow_from(jit, words[i]))
				return 1;
		}
	}
	return 0;
}

void ruby__follow_calls(struct jit *jit, struct ruby *ruby)
{
	ruby->follows_calls =
		ruby->follows_calls || jit_each_mapping(jit, search_for_thread, jit) > 0;
}

static bool is_compiled(const struct jit_machine_frame *frame)
{
	return frame->runtime && !strcmp(frame->runtime, RUBY_RUNTIME);
}

static enum frame_role role_of(struct jit *jit, const struct jit_machine_frame *frame)
{
	const struct ruby *ruby = jit->state;

	if (starts_with(frame->name, "rb_vm_exec"))
		return ROLE_LOOP;
	if (is_compiled(frame) || starts_with(frame->name, "vm_exec_core"))
		return ROLE_ENGINE;
	return frame->address - ruby->text.address < ruby->text.size && frame->name[0] == '['
		       ? ROLE_HELPER
		       : ROLE_OTHER;
}

/* Compiled code stores its place only before it calls a method. */
static bool runs_compiled(struct jit *jit, const struct jit_sample *sample)
{
	for (size_t i = 0; i < sample->nr_frames; i++) {
		enum frame_role role = role_of(jit, &sample->frames[i]);

		if (role == ROLE_LOOP || role == ROLE_ENGINE)
			return is_compiled(&sample->frames[i]);
	}
	return false;
}

/* Bytecode that has been freed since, and another's that has its slot, does not hold the pc. */
static struct run_call describe(struct reader *reader, const struct control_frame *frame,
				bool has_pc)
{
	uint64_t body = ruby__body(reader, frame->iseq);
	uint32_t line = body && has_pc ? ruby__line(reader, body, frame->pc) : 0;
	__cleanup_free char *label = NULL;
	struct run_call call = { .line = line };

	if (!body || (has_pc && !line))
		return call;
	label = ruby__label(reader, body);
	call.file = ruby__path(reader, body);
	call.name = label && call.file ? xasprintf("%s@%s:%u", label, call.file,
						   ruby__first_line(reader, body))
				       : NULL;
	return call;
}

/* One whose name cannot be had is left to its machine frame. */
static void add_method_in_c(run_calls_t *calls, struct ruby *ruby, uint64_t entry)
{
	char *name = ruby__method_in_c(&ruby->reader, ruby, entry);

	if (name)
		*vec_add(calls) = (struct run_call){ .name = name, .is_native = true };
}

int ruby__read_frames(struct jit *jit, const struct jit_sample *sample)
{
	__cleanup(run_calls__free) run_calls_t calls = {};
	struct ruby *ruby = jit->state;

	if (sample->time_ns >= ruby->next_search_ns) {
		ruby->follows_calls =
			ruby->follows_calls || follow_from(jit, sample->thread_pointer);
		ruby__find_symbol_table(jit, ruby);
		ruby->next_search_ns = sample->time_ns +
				       (ruby->follows_calls ? NS_PER_SEC : SEARCH_MS * NS_PER_MS);
	}
	reader__renew(&ruby->reader, jit, sample->time_ns);
	for (size_t i = 0; i < sample->nr_nodes; i++) {
		struct control_frame frame = load_as(struct control_frame, sample->nodes[i].bytes);
		struct locals locals = load_as(struct locals, sample->nodes[i].followed);
		uint64_t kind = locals.flags & FRAME_KIND_MASK;

		if (kind == FRAME_KIND_METHOD_IN_C)
			add_method_in_c(&calls, ruby, locals.method_entry);
		if (!frame.iseq || locals.flags & FRAME_IS_NATIVE || kind == FRAME_KIND_DUMMY)
			continue;
		*vec_add(&calls) =
			describe(&ruby->reader, &frame, i || !runs_compiled(jit, sample));
		calls.items[calls.count - 1].ends_run = locals.flags & FRAME_ENDS_RUN;
	}
	run_calls__place(&calls, jit, sample, role_of);
	return 0;
}
