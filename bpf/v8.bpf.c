// SPDX-License-Identifier: BSD-2-Clause
/* V8 installs and moves code. Its objects move too, so names are copied here and now. */
#include "hit.h"
#include "v8_heap.h"

#define MAX_STRING_STEPS 16384
#define MAX_COMPILING_THREADS 1024
#define MAX_WASM_BATCH (1U << 22)

struct pending_regexp {
	__u64 source_handle;
	__u64 flags;
};

/* By thread: the RegExp whose code is being generated. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_COMPILING_THREADS);
	__type(key, __u64);
	__type(value, struct pending_regexp);
} v8_regexps SEC(".maps");

struct report {
	struct hit hit;
	struct v8_heap heap;
	struct v8_cursor cursor;
	struct blob_copy copy;
	__u32 offset; /* in the blob */
	__u32 step;
};

V8_INLINE __u64 v8_load(struct v8_heap *heap, __u64 address, __u32 size)
{
	__u64 value = 0;

	if (bpf_probe_read_user(&value, size, (void *)address))
		heap->failed = true;
	return value;
}

/* NULL if the hit is out of scope. */
static __always_inline struct v8_event *begin(struct report *report, struct pt_regs *ctx)
{
	report->heap.layout = hit_begin(&report->hit, ctx);
	return report->heap.layout ? (void *)report->hit.values : NULL;
}

/* A handle is the address of a tagged pointer. */
static __always_inline __u64 open_handle(struct report *report, __u64 handle)
{
	return v8_load(&report->heap, handle, 8);
}

static __always_inline void check_range(struct report *report)
{
	if (report->heap.failed)
		hit_fail(&report->hit, V8_BLOB_RANGE);
}

static long measure_piece(__u32 n, struct report *report)
{
	const struct v8_piece *piece = &report->cursor.piece;

	report->step = v8_cursor_step(&report->heap, &report->cursor);
	if (report->step == V8_STEP_PIECE)
		report->copy.size += sizeof(*piece) + piece->length * piece->width;
	return report->step >= V8_STEP_END;
}

static __always_inline long send_piece_of(struct report *report, __u64 size, __u32 capacity)
{
	struct chunk_event *chunk = chunk_reserve(&report->hit, capacity);
	struct v8_piece *piece;

	if (!chunk)
		return 1;
	piece = (void *)chunk->data;
	*piece = report->cursor.piece;
	barrier_var(size);
	if (size > capacity - sizeof(*piece) ||
	    bpf_probe_read_user(piece + 1, size, (void *)report->cursor.chars)) {
		bpf_ringbuf_discard(chunk, BPF_RB_NO_WAKEUP);
		return 1;
	}
	chunk_submit(&report->copy, chunk, report->offset, sizeof(*piece) + size);
	report->offset += sizeof(*piece) + size;
	return 0;
}

static long send_piece(__u32 n, struct report *report)
{
	enum v8_step step = v8_cursor_step(&report->heap, &report->cursor);
	__u32 size = report->cursor.piece.length * report->cursor.piece.width;

	if (step != V8_STEP_PIECE)
		return step != V8_STEP_DOWN;
	if (size <= CHUNK_SMALL - sizeof(struct v8_piece))
		return send_piece_of(report, size, CHUNK_SMALL);
	return send_piece_of(report, size, CHUNK_LARGE);
}

/* The first chunk states the blob's size, hence two passes. An empty string sends nothing. */
static __always_inline bool send_string(struct report *report, __u32 blob, __u64 string)
{
	report->copy = (struct blob_copy){ .hit = &report->hit, .blob = blob };
	report->offset = 0;
	v8_cursor_start(&report->heap, &report->cursor, string, V8_MAX_NAME_CHARS);
	forget(report->cursor);
	forget(report->copy.size);
	forget(report->offset);
	bpf_loop(MAX_STRING_STEPS, measure_piece, report, 0);
	if (report->step != V8_STEP_END)
		return false;
	v8_cursor_seek(&report->cursor, 0);
	forget(report->cursor);
	bpf_loop(MAX_STRING_STEPS, send_piece, report, 0);
	return report->offset == report->copy.size;
}

static __always_inline void end_with_code(struct report *report, struct pt_regs *ctx,
					  const struct v8_code *code, bool named)
{
	if (!named)
		hit_fail(&report->hit, V8_BLOB_NAME);
	hit_copy(&report->hit, V8_BLOB_CODE, code->start, code->size);
	hit_end(&report->hit, ctx);
}

/* Compiler::LogFunctionCompilation(isolate, tag, script, shared, vector, code, kind, time) */
SEC("uprobe")
int v8_function(struct pt_regs *ctx)
{
	struct report report = {};
	struct v8_event *event = begin(&report, ctx);
	struct v8_function function = {};
	__u64 kind;
	bool named;

	if (!event)
		return 0;
	/* Half of all hits are for bytecode. */
	if (read_parm7(&kind, ctx))
		report.heap.failed = true;
	else if ((__u8)kind < report.heap.layout->sparkplug_kind)
		return 0;
	v8_read_code(&report.heap, open_handle(&report, PT_REGS_PARM6(ctx)), &event->code);
	check_range(&report);
	named = v8_read_function(&report.heap, open_handle(&report, PT_REGS_PARM4(ctx)),
				 open_handle(&report, PT_REGS_PARM3(ctx)), &function) &&
		send_string(&report, V8_BLOB_NAME, function.name) &&
		send_string(&report, V8_BLOB_SCRIPT_NAME, function.script_name);
	event->origin = function.origin;
	if (named && event->origin.source_length <= V8_MAX_SENT_SOURCE_CHARS)
		send_string(&report, V8_BLOB_SOURCE, function.source);
	end_with_code(&report, ctx, &event->code, named);
	return 0;
}

/* RegExpMacroAssembler::GetCode(this, source, flags). The code does not exist yet. */
SEC("uprobe")
int v8_regexp_start(struct pt_regs *ctx)
{
	struct pending_regexp regexp = { PT_REGS_PARM2(ctx), (__u32)PT_REGS_PARM3(ctx) };
	__u64 thread = bpf_get_current_pid_tgid();
	struct hit hit = {};

	if (hit_begin(&hit, ctx))
		bpf_map_update_elem(&v8_regexps, &thread, &regexp, BPF_ANY);
	return 0;
}

/* Isolate::IncreaseTotalRegexpCodeGenerated(this, code), which counts bytecode too. */
SEC("uprobe")
int v8_regexp_end(struct pt_regs *ctx)
{
	struct report report = {};
	struct v8_event *event = begin(&report, ctx);
	__u64 thread = bpf_get_current_pid_tgid(), code, source = 0;
	struct pending_regexp *regexp;

	if (!event)
		return 0;
	code = open_handle(&report, PT_REGS_PARM2(ctx));
	if (v8_type(&report.heap, code) != report.heap.layout->code_type)
		return 0;
	v8_read_code(&report.heap, code, &event->code);
	check_range(&report);
	regexp = bpf_map_lookup_elem(&v8_regexps, &thread);
	if (regexp) {
		source = open_handle(&report, regexp->source_handle);
		event->regexp_flags = regexp->flags;
		bpf_map_delete_elem(&v8_regexps, &thread);
	}
	end_with_code(&report, ctx, &event->code,
		      source && send_string(&report, V8_BLOB_NAME, source));
	return 0;
}

/* `owner` is the address of a std::unique_ptr<WasmCode>. */
static __always_inline void send_wasm(struct report *report, struct pt_regs *ctx, __u64 owner)
{
	struct v8_event *event = (void *)report->hit.values;

	v8_read_wasm_code(&report->heap, open_handle(report, owner), event);
	check_range(report);
	end_with_code(report, ctx, &event->code, true);
}

/* wasm::NativeModule::PublishCodeLocked(this, std::unique_ptr<WasmCode>) */
SEC("uprobe")
int v8_wasm(struct pt_regs *ctx)
{
	struct report report = {};

	if (begin(&report, ctx))
		send_wasm(&report, ctx, PT_REGS_PARM2(ctx));
	return 0;
}

struct wasm_batch {
	struct report report;
	struct pt_regs *ctx;
	__u64 owners;
};

static long send_nth_wasm(__u32 n, struct wasm_batch *batch)
{
	__u32 failed;

	send_wasm(&batch->report, batch->ctx, batch->owners + n * sizeof(__u64));
	/* Linux 6.12 wants to see that the result is 0 or 1, which it cannot tell of a bool. */
	failed = batch->report.hit.lost | batch->report.heap.failed;
	barrier_var(failed);
	return failed != 0;
}

/* wasm::NativeModule::PublishCode(this, { std::unique_ptr<WasmCode> *, count }) */
SEC("uprobe")
int v8_wasm_batch(struct pt_regs *ctx)
{
	struct wasm_batch batch = { .ctx = ctx, .owners = PT_REGS_PARM2_BY_RESULT(ctx) };
	__u64 count = PT_REGS_PARM3_BY_RESULT(ctx);

	if (!begin(&batch.report, ctx) || count > MAX_WASM_BATCH)
		return 0;
	forget(batch.report.hit.failed);
	bpf_loop(count, send_nth_wasm, &batch, 0);
	return 0;
}

/* InstructionStream's or Code's Relocate(this, [allocation,] delta), where `this` is the new copy.
 */
SEC("uprobe")
int v8_move(struct pt_regs *ctx)
{
	struct report report = {};
	struct v8_event *event = begin(&report, ctx);
	__u64 second = PT_REGS_PARM2(ctx), third = PT_REGS_PARM3(ctx), stream;
	const struct v8_layout *layout = report.heap.layout;

	if (!event)
		return 0;
	/* The verifier forbids what the compiler would make of this: a computed offset in ctx. */
	barrier_var(second);
	barrier_var(third);
	stream = open_handle(&report, PT_REGS_PARM1(ctx));
	event->code.start = stream - 1 + layout->stream_header;
	event->code.size =
		v8_int(&report.heap, v8_stream_code(&report.heap, stream), layout->code_size);
	event->moved_from = event->code.start - (layout->relocate_delta_arg == 2 ? second : third);
	check_range(&report);
	hit_end(&report.hit, ctx);
	return 0;
}
