// SPDX-License-Identifier: BSD-2-Clause
#include "calls/stream.h"

#include <inttypes.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/log.h"
#include "base/owner.h"
#include "calls.skel.h"
#include "calls/sleds.h"
#include "formats/xray.h"

/* Targets can fill the ring faster than it is drained, and signals must still be seen. */
#define MAX_DRAIN_NS (200 * NS_PER_MS)
#define MAX_LOGGED_THREADS 65536

struct frame {
	uint64_t sp;
	uint32_t id;
};

/* A thread's calls that the log has entered and not left. */
struct thread {
	UT_hash_handle hh;
	uint32_t tid;
	uint32_t pid;
	VEC(struct frame) frames;
};

struct stream {
	struct calls *calls;
	struct ring_buffer *ring;
	uint64_t deadline_ns;

	struct new_file log;
	const char *logged_file; /* a log's function ids are those of one binary */
	bool warned_of_file;
	struct thread *threads;
	uint64_t records;
	uint64_t made_up_exits;
};

static void print_event(const struct stream *stream, const struct call_event *event,
			const char *name)
{
	static const char *const kinds[] = {
		[SLED_ENTRY] = "entry", [SLED_EXIT] = "exit", [SLED_TAIL] = "tail"
	};
	__cleanup_json json_object *line = json_object_new_object();
	__cleanup_free char *text = NULL;

	json__add_number(line, "time_ns", event->time_ns);
	json__add_number(line, "pid", event->call.pid);
	json__add_number(line, "tid", event->tid);
	json__add_string(line, "event", kinds[event->kind]);
	json__add_string(line, "name", name);
	if (event->kind != SLED_ENTRY)
		json__add_number(line, "duration_ns", event->duration_ns);
	text = xasprintf("%s\n", json__line(line));
	stream->calls->options->print(text);
}

static void free_thread(struct thread *thread)
{
	vec_free(&thread->frames);
	free(thread);
}

static struct thread *thread_of(struct stream *stream, const struct call_event *event)
{
	struct thread *thread;

	HASH_FIND(hh, stream->threads, &event->tid, sizeof(event->tid), thread);
	if (thread && thread->pid == event->call.pid)
		return thread;
	if (!thread && HASH_COUNT(stream->threads) == MAX_LOGGED_THREADS)
		thread = stream->threads; /* the oldest makes room */
	if (thread) {
		HASH_DEL(stream->threads, thread);
		free_thread(thread);
	}
	thread = xcalloc(1, sizeof(*thread));
	thread->tid = event->tid;
	thread->pid = event->call.pid;
	HASH_ADD(hh, stream->threads, tid, sizeof(thread->tid), thread);
	return thread;
}

static void write_record(struct stream *stream, uint32_t id, const struct call_event *event)
{
	xray_log__add(stream->log.stream, id, event);
	stream->records++;
}

/*
 * llvm-xray stops at a record that does not nest. So the calls that an exception, a longjmp or a
 * lost event has left open are closed as soon as the stack pointer shows that they are over.
 */
static void log_event(struct stream *stream, const struct call_event *event, uint32_t id)
{
	struct thread *thread = thread_of(stream, event);
	struct call_event made_up = *event;

	made_up.kind = SLED_EXIT;
	while (thread->frames.count) {
		struct frame top = thread->frames.items[thread->frames.count - 1];
		bool ends = event->kind != SLED_ENTRY && top.sp == event->sp && top.id == id;

		if (top.sp > event->sp && thread->frames.count < MAX_OPEN_CALLS)
			break;
		thread->frames.count--;
		write_record(stream, top.id, ends ? event : &made_up);
		stream->made_up_exits += !ends;
	}
	if (event->kind == SLED_ENTRY) {
		*vec_add(&thread->frames) = (struct frame){ event->sp, id };
		write_record(stream, id, event);
	}
}

static bool belongs_in_log(struct stream *stream, const char *file)
{
	stream->logged_file = stream->logged_file ?: file;
	if (file != stream->logged_file && !take(stream->warned_of_file, true))
		log_warn(
			"an XRay log is of one binary: this one has the calls in %s, and not those in %s",
			stream->logged_file, file);
	return file == stream->logged_file;
}

static int on_event(void *context, void *data, size_t size)
{
	struct stream *stream = context;
	const struct call_event *event = data;
	struct sled_function function = sleds__function(stream->calls->sleds, event->call.function);

	if (stream->calls->options->events)
		print_event(stream, event, function.name);
	if (stream->log.stream && belongs_in_log(stream, function.file))
		log_event(stream, event, function.id);
	return now_ns() < stream->deadline_ns ? 0 : -ETIME;
}

static int log_failed(const struct stream *stream, int err)
{
	return log_error(err, "cannot write %s: %s", stream->calls->options->log_path,
			 file__explain(err));
}

int stream__open(struct calls *calls, struct stream **result)
{
	struct stream *stream = *result = xcalloc(1, sizeof(*stream));
	const char *path = calls->options->log_path;
	int err;

	stream->calls = calls;
	stream->ring =
		ring_buffer__new(bpf_map__fd(calls->bpf->maps.call_events), on_event, stream, NULL);
	if (!stream->ring)
		return log_error(-errno, "cannot map the ring buffer: %m");
	if (!path)
		return 0;
	err = new_file__check(AT_FDCWD, path) ?: new_file__open(&stream->log, AT_FDCWD, path);
	if (!err)
		owner__note(fileno(stream->log.stream));
	if (err)
		return log_failed(stream, err);
	xray_log__begin(stream->log.stream);
	return 0;
}

static int drain_until(struct stream *stream, uint64_t deadline_ns)
{
	FILE *log = stream->log.stream;

	stream->deadline_ns = deadline_ns;
	ring_buffer__consume(stream->ring);
	if (log && fflush(log))
		return log_failed(stream, -errno);
	return log && ferror(log) ? log_failed(stream, -EIO) : 0;
}

int stream__drain(struct stream *stream)
{
	return drain_until(stream, now_ns() + MAX_DRAIN_NS);
}

int stream__finish(struct stream *stream)
{
	int err = drain_until(stream, NEVER);

	if (err || !stream->log.stream)
		return err;
	err = new_file__commit(&stream->log);
	if (err)
		return log_failed(stream, err);
	log_info("wrote %" PRIu64 " records to %s", stream->records,
		 stream->calls->options->log_path);
	if (stream->made_up_exits)
		log_info("%" PRIu64
			 " of them end calls whose exit was not seen, at their thread's next event",
			 stream->made_up_exits);
	return 0;
}

void stream__free(struct stream *stream)
{
	if (!stream)
		return;
	hash_free(stream->threads, free_thread);
	new_file__discard(&stream->log);
	ring_buffer__free(stream->ring);
	free(stream);
}
