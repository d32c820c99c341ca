// SPDX-License-Identifier: BSD-2-Clause
#include "base/util.h"

#include <fcntl.h>

static void *checked(void *pointer)
{
	if (!pointer) {
		fputs("jitsnoop: out of memory\n", stderr);
		_exit(1);
	}
	return pointer;
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xrealloc(void *pointer, size_t size)
{
	return checked(realloc(pointer, MAX(size, 1)));
}

void *xmemdup(const void *source, size_t size)
{
	void *copy = xrealloc(NULL, size);

	return size ? memcpy(copy, source, size) : copy;
}

char *xstrdup(const char *string)
{
	return checked(strdup(string));
}

char *xvasprintf(const char *format, va_list args)
{
	char *string;

	return checked(vasprintf(&string, format, args) < 0 ? NULL : string);
}

char *xasprintf(const char *format, ...)
{
	char *string;
	va_list args;

	va_start(args, format);
	string = xvasprintf(format, args);
	va_end(args);
	return string;
}

uint64_t monotonic_offset_ns;
uint64_t boottime_offset_ns;

void time_namespace__read(int proc_dir, uint64_t *monotonic_ns, uint64_t *boottime_ns)
{
	__cleanup_close int fd = openat(proc_dir, "timens_offsets", O_RDONLY | O_CLOEXEC);
	long long seconds[2] = {}, nanoseconds[2] = {};
	char text[128] = "";

	if (fd >= 0 && read(fd, text, sizeof(text) - 1) > 0)
		sscanf(text, "%*s %lld %lld %*s %lld %lld", &seconds[0], &nanoseconds[0],
		       &seconds[1], &nanoseconds[1]);
	*monotonic_ns = seconds[0] * NS_PER_SEC + nanoseconds[0];
	*boottime_ns = seconds[1] * NS_PER_SEC + nanoseconds[1];
}

__attribute__((constructor)) static void read_own_time_namespace(void)
{
	__cleanup_close int dir = open("/proc/self", O_PATH | O_CLOEXEC);

	time_namespace__read(dir, &monotonic_offset_ns, &boottime_offset_ns);
}

uint64_t kernel_clock_ns(clockid_t clock)
{
	uint64_t offset_ns = 0;
	struct timespec now;

	if (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW)
		offset_ns = monotonic_offset_ns;
	else if (clock == CLOCK_BOOTTIME)
		offset_ns = boottime_offset_ns;
	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec - offset_ns;
}

void *vec__grow(void *items, size_t *count, size_t *capacity, size_t item_size, size_t n)
{
	char *array = load_as(char *, items);

	if (!array || *count + n > *capacity) {
		*capacity = MAX(*count + n, *capacity * 2);
		array = xrealloc(array, *capacity * item_size);
		memcpy(items, &array, sizeof(array));
	}
	array += *count * item_size;
	*count += n;
	return memset(array, 0, n * item_size);
}

void strings__free(strings_t *strings)
{
	vec_for_each(string, strings)
		free(*string);
	vec_free(strings);
}

size_t bytes__append(bytes_t *bytes, const void *data, size_t size)
{
	uint8_t *end = vec_grow(bytes, size);

	if (data)
		memcpy(end, data, size);
	return bytes->count - size;
}

size_t bytes__align(bytes_t *bytes, size_t alignment)
{
	vec_grow(bytes, roundup(bytes->count, alignment) - bytes->count);
	return bytes->count;
}
