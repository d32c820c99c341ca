/* SPDX-License-Identifier: BSD-2-Clause */
/* Allocation, scope-bound cleanup, growable arrays and time. */
#ifndef JITSNOOP_UTIL_H
#define JITSNOOP_UTIL_H

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define __printf(format_index) __attribute__((format(printf, format_index, format_index + 1)))

/* The smallest page: memory is readable or not in such pieces. page_bytes() is the real size. */
#define PAGE_BYTES 4096ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_SEC 1000000000ULL
#define NEVER UINT64_MAX

/* For what another thread, or BPF, uses without a lock. Adding gives the earlier value. */
#define read_shared(field) __atomic_load_n(&(field), __ATOMIC_SEQ_CST)
#define write_shared(field, value) __atomic_store_n(&(field), value, __ATOMIC_SEQ_CST)
#define add_shared(field, value) __atomic_fetch_add(&(field), value, __ATOMIC_SEQ_CST)

/* Every size is bounded before it gets here, so these end the program instead of failing. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *pointer, size_t size) __attribute__((returns_nonnull));
void *xmemdup(const void *source, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *string) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list args)
	__attribute__((format(printf, 1, 0), returns_nonnull));
char *xasprintf(const char *format, ...) __printf(1) __attribute__((returns_nonnull));

/* A clock as BPF and perf have it: without the offset of a time namespace that we may be in. */
uint64_t kernel_clock_ns(clockid_t clock);

/* What the time namespace of the process with that folder in /proc adds to two of its clocks. */
void time_namespace__read(int proc_dir, uint64_t *monotonic_ns, uint64_t *boottime_ns);
/* What our own time namespace adds to them. */
extern uint64_t monotonic_offset_ns, boottime_offset_ns;

static inline uint64_t page_bytes(void)
{
	return getpagesize();
}

static inline uint64_t now_ns(void)
{
	return kernel_clock_ns(CLOCK_MONOTONIC);
}

static inline void free_pointer(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_pointer(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void fclose_pointer(FILE **file)
{
	if (*file)
		fclose(*file);
}

#define __cleanup(function) __attribute__((cleanup(function)))
#define __cleanup_free __cleanup(free_pointer)
#define __cleanup_close __cleanup(close_pointer)
#define __cleanup_fclose __cleanup(fclose_pointer)

/* Hands a resource on, so that its cleanup does nothing. */
#define take(variable, empty)                        \
	({                                           \
		typeof(variable) taken = (variable); \
		(variable) = (empty);                \
		taken;                               \
	})

/* A growable array; all zeros is an empty one. Growing moves the items. */
#define VEC(type)                \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* Adds `n` zeroed items and gives the first. */
#define vec_grow(vec, n)                                                                 \
	((typeof((vec)->items))vec__grow(&(vec)->items, &(vec)->count, &(vec)->capacity, \
					 sizeof(typeof(*(vec)->items)), n))
#define vec_add(vec) vec_grow(vec, 1)
#define vec_for_each(item, vec)                          \
	for (typeof(*(vec)->items) *item = (vec)->items; \
	     item && item < (vec)->items + (vec)->count; item++)
#define vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)
#define vec_free(vec) (free((vec)->items), memset(vec, 0, sizeof(*(vec))))
/* `items` comes first, so a local array is freed like a pointer. */
#define __cleanup_vec __cleanup_free

void *vec__grow(void *items, size_t *count, size_t *capacity, size_t item_size, size_t n)
	__attribute__((returns_nonnull));

typedef VEC(uint8_t) bytes_t;
typedef VEC(char *) strings_t;

/* Frees the strings too. */
void strings__free(strings_t *strings);

#define __cleanup_strings __cleanup(strings__free)

/* Returns the offset at which the data now lies. NULL data is zeros. */
size_t bytes__append(bytes_t *bytes, const void *data, size_t size);
/* Pads with zeros to a multiple of `alignment`, and returns the new size. */
size_t bytes__align(bytes_t *bytes, size_t alignment);

#define bytes__put(bytes, type, value) bytes__append(bytes, &(type){ value }, sizeof(type))

/* Reads a value that may not be aligned. */
#define load_as(type, pointer)                            \
	({                                                \
		type loaded;                              \
		memcpy(&loaded, pointer, sizeof(loaded)); \
		loaded;                                   \
	})

/* For qsort(): -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline bool starts_with(const char *string, const char *prefix)
{
	return !strncmp(string, prefix, strlen(prefix));
}

#endif
