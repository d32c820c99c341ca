// SPDX-License-Identifier: BSD-2-Clause
#include "cli/spool.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>

#include "base/log.h"

#define MAX_QUEUED_BYTES (8U << 20)
#define STALL_NS (3 * NS_PER_SEC)

static struct {
	pthread_mutex_t lock;
	pthread_cond_t filled, drained;
	bytes_t queue;
	size_t unwritten_bytes; /* these two include what the thread has taken from the queue */
	size_t unwritten_lines;
	size_t dropped_lines;
	uint64_t progress_ns;
	bool unbounded;
	int error;
} spool = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER };

static size_t count_lines(const void *text, size_t size)
{
	size_t count = 0;

	for (size_t i = 0; i < size; i++)
		count += ((const char *)text)[i] == '\n';
	return count;
}

/* A pipe keeps up to PIPE_BUF bytes together, so COMMAND's own output falls between lines. */
static ssize_t write_some(const uint8_t *text, size_t size)
{
	const uint8_t *last = memrchr(text, '\n', MIN(size, PIPE_BUF));
	ssize_t written =
		write(STDOUT_FILENO, text, last ? (size_t)(last + 1 - text) : MIN(size, PIPE_BUF));

	if (written >= 0 || (errno != EAGAIN && errno != EINTR))
		return written < 0 ? -errno : written;
	poll(&(struct pollfd){ .fd = STDOUT_FILENO, .events = POLLOUT }, 1, -1);
	return 0;
}

/* Called with the lock held, which it gives up for each write. */
static void write_queue(void)
{
	__cleanup_vec bytes_t batch = take(spool.queue, (bytes_t){});

	for (size_t at = 0; at < batch.count && !spool.error;) {
		ssize_t written;

		pthread_mutex_unlock(&spool.lock);
		written = write_some(batch.items + at, batch.count - at);
		pthread_mutex_lock(&spool.lock);
		if (written < 0) {
			write_shared(spool.error, (int)written);
		} else if (written) {
			spool.unwritten_bytes -= written;
			spool.unwritten_lines -= count_lines(batch.items + at, written);
			spool.progress_ns = now_ns();
			at += written;
		}
		pthread_cond_broadcast(&spool.drained);
	}
}

static void *run(void *unused)
{
	pthread_mutex_lock(&spool.lock);
	while (!spool.error) {
		if (spool.queue.count)
			write_queue();
		else
			pthread_cond_wait(&spool.filled, &spool.lock);
	}
	pthread_mutex_unlock(&spool.lock);
	return NULL;
}

int spool__start(void)
{
	pthread_t thread;
	int err = pthread_create(&thread, NULL, run, NULL) ?: pthread_detach(thread);

	return err ? log_error(-err, "cannot start a thread: %m") : 0;
}

/* False if the reader has stalled or gone. */
static bool await_progress(void)
{
	uint64_t until_ns = spool.progress_ns + STALL_NS;
	struct timespec until = { (time_t)(until_ns / NS_PER_SEC), (long)(until_ns % NS_PER_SEC) };

	if (spool.error || now_ns() >= until_ns)
		return false;
	pthread_cond_clockwait(&spool.drained, &spool.lock, CLOCK_MONOTONIC, &until);
	return true;
}

static bool is_full(void)
{
	return spool.unwritten_bytes > MAX_QUEUED_BYTES;
}

void spool__write(const char *lines)
{
	size_t size = strlen(lines), count = count_lines(lines, size);
	bool flowing = true;

	pthread_mutex_lock(&spool.lock);
	if (!spool.unwritten_bytes)
		spool.progress_ns = now_ns();
	while (is_full() && !spool.unbounded && flowing)
		flowing = await_progress();
	if (spool.error || (is_full() && now_ns() >= spool.progress_ns + STALL_NS)) {
		spool.dropped_lines += count;
	} else {
		bytes__append(&spool.queue, lines, size);
		spool.unwritten_bytes += size;
		spool.unwritten_lines += count;
		pthread_cond_signal(&spool.filled);
	}
	pthread_mutex_unlock(&spool.lock);
}

static int poll_now(int fd)
{
	struct pollfd state = { .fd = fd, .events = POLLOUT };

	poll(&state, 1, 0);
	return state.revents;
}

bool spool__is_closed(void)
{
	if (!read_shared(spool.error) && poll_now(STDOUT_FILENO) & (POLLERR | POLLHUP)) {
		pthread_mutex_lock(&spool.lock);
		write_shared(spool.error, -EPIPE);
		pthread_mutex_unlock(&spool.lock);
	}
	return read_shared(spool.error);
}

void spool__stop_waiting(void)
{
	pthread_mutex_lock(&spool.lock);
	spool.unbounded = true;
	pthread_cond_broadcast(&spool.drained);
	pthread_mutex_unlock(&spool.lock);
}

/* Returns the number of lines that never got out. */
static size_t drain(void)
{
	sigset_t terminate;
	size_t missing;

	/* A reader that is slow but steady can make this long. */
	sigemptyset(&terminate);
	sigaddset(&terminate, SIGTERM);
	sigtimedwait(&terminate, NULL, &(struct timespec){});
	pthread_sigmask(SIG_UNBLOCK, &terminate, NULL);

	pthread_mutex_lock(&spool.lock);
	while (spool.unwritten_bytes && await_progress())
		continue;
	missing = spool.dropped_lines + spool.unwritten_lines;
	pthread_mutex_unlock(&spool.lock);
	pthread_sigmask(SIG_BLOCK, &terminate, NULL);
	return missing;
}

int spool__finish(struct session *session, void (*summarize)(struct session *), int err)
{
	size_t missing = drain();
	int failure = read_shared(spool.error);

	if (err || failure == -EPIPE)
		return err;
	if (failure)
		return log_error(failure, "cannot write to standard output: %m");
	/* After 2>&1 a message would block in the same way. */
	if (missing && !poll_now(STDERR_FILENO))
		return -EAGAIN;
	summarize(session);
	if (missing)
		return log_error(
			-EAGAIN,
			"%zu lines were dropped because standard output was not being read; send it to a file",
			missing);
	return 0;
}
