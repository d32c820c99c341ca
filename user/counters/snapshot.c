// SPDX-License-Identifier: BSD-2-Clause
#include "counters/snapshot.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/files.h"

#define MAX_SHARED_FILES_TRIED 1024

struct shared_search {
	struct snapshot *snapshot;
	const struct target *target;
	size_t tried;
};

/* Sections in memory of their own, for the length of a function. */
struct scratch {
	uint8_t *bytes[NR_PROFRAW_PARTS];
};

static void scratch__free(struct scratch *scratch)
{
	for (enum profraw_part part = 0; part < NR_PROFRAW_PARTS; part++)
		free(scratch->bytes[part]);
}

#define __cleanup_scratch __cleanup(scratch__free)

void snapshot__init(struct snapshot *snapshot, const struct program *program, uint64_t bias)
{
	*snapshot = (struct snapshot){ program, program->layout, .shared_fd = -1 };
	for (enum profraw_part part = 0; part < NR_PROFRAW_PARTS; part++) {
		if (snapshot->profile.sections[part].address)
			snapshot->profile.sections[part].address += bias;
	}
}

void snapshot__free(struct snapshot *snapshot)
{
	for (enum profraw_part part = 0; part < NR_COPIED_PARTS; part++)
		free(take(snapshot->profile.sections[part].bytes, NULL));
	vec_free(&snapshot->heap_values);
	close_pointer(&snapshot->shared_fd);
	snapshot->shared_fd = -1;
}

/* `bytes` comes back holding the section's earlier ones. */
static void replace(struct snapshot *snapshot, enum profraw_part part, uint8_t **bytes)
{
	struct profraw_section *section = &snapshot->profile.sections[part];

	snapshot->changed |= !section->bytes || memcmp(section->bytes, *bytes, section->size) != 0;
	*bytes = take(section->bytes, *bytes);
}

static bool is_same_program(const struct snapshot *snapshot, const uint8_t *data)
{
	return !snapshot->profile.sections[PROFRAW_DATA].size ||
	       !memcmp(data, snapshot->program->fingerprint, FINGERPRINT_BYTES);
}

/* Until the dynamic linker has mapped the data segment, other parts of the file lie there. */
static int check_in_place(const struct snapshot *snapshot, const struct target *target)
{
	const struct profraw_section *data = &snapshot->profile.sections[PROFRAW_DATA];
	uint8_t start[FINGERPRINT_BYTES] = {};
	int err = data->size ? target__read(target, data->address, start, sizeof(start)) : 0;

	if (err == -ESRCH)
		return err;
	return err || !is_same_program(snapshot, start) ? -EAGAIN : 0;
}

/* The runtime maps all of its file. Nothing but a regular file is opened. */
static int try_shared_file(void *context, const struct jit_mapping *mapping)
{
	struct shared_search *search = context;
	struct snapshot *snapshot = search->snapshot;
	__cleanup_close int path_fd = -1, fd = -1;
	__cleanup_free char *path = NULL;
	struct statx st;

	if (!mapping->shared || !(mapping->prot & PROT_WRITE) || mapping->offset ||
	    mapping->end - mapping->start < snapshot->profile.sections[PROFRAW_COUNTERS].size)
		return 0;
	if (++search->tried > MAX_SHARED_FILES_TRIED)
		return 1;
	path_fd = target__mapped_file(search->target, mapping);
	if (path_fd < 0 ||
	    statx(path_fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_INO | STATX_BTIME, &st) ||
	    !S_ISREG(st.stx_mode))
		return 0;
	path = xasprintf("/proc/self/fd/%d", path_fd);
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 || profraw__locate(&snapshot->profile, fd, &snapshot->shared.places))
		return 0;
	snapshot->shared.dev = makedev(st.stx_dev_major, st.stx_dev_minor);
	snapshot->shared.ino = st.stx_ino;
	if (st.stx_mask & STATX_BTIME)
		snapshot->shared.birth_ns = st.stx_btime.tv_sec * NS_PER_SEC + st.stx_btime.tv_nsec;
	snapshot->shared_fd = take(fd, -1);
	return 1;
}

int snapshot__read_live(struct snapshot *snapshot, const struct target *target)
{
	__cleanup_scratch struct scratch fresh = {};
	int err = check_in_place(snapshot, target);

	if (!err && snapshot->shared_fd < 0 && snapshot->program->may_relocate)
		target__each_mapping(target, try_shared_file,
				     &(struct shared_search){ snapshot, target });
	/* In this order a list's head is never newer than its nodes. */
	for (enum profraw_part part = 0; !err && part < NR_COPIED_PARTS; part++) {
		const struct profraw_section *section = &snapshot->profile.sections[part];

		if (part == PROFRAW_COUNTERS && snapshot->shared_fd >= 0)
			continue;
		fresh.bytes[part] = xcalloc(1, section->size);
		err = target__read(target, section->address, fresh.bytes[part], section->size);
	}
	err = err ?: check_in_place(snapshot, target);
	for (enum profraw_part part = 0; !err && part < NR_COPIED_PARTS; part++) {
		if (fresh.bytes[part])
			replace(snapshot, part, &fresh.bytes[part]);
	}
	snapshot->read_live |= !err;
	return err;
}

/* LLVM 18 and 19 keep the bitmap in its section, and later ones move it to the file. */
int snapshot__read_shared(struct snapshot *snapshot)
{
	const struct profraw_section *counters = &snapshot->profile.sections[PROFRAW_COUNTERS];
	const struct profraw_section *bitmap = &snapshot->profile.sections[PROFRAW_BITMAP];
	__cleanup_free uint8_t *counts = xcalloc(1, counters->size);
	__cleanup_free uint8_t *bits = xcalloc(1, bitmap->size);
	struct profraw_places places;
	int fd = snapshot->shared_fd;

	/* A later run of the program may have started the file afresh. */
	if (file__read_at(fd, counts, counters->size, snapshot->shared.places.counters) ||
	    file__read_at(fd, bits, bitmap->size, snapshot->shared.places.bitmap) ||
	    profraw__locate(&snapshot->profile, fd, &places) ||
	    memcmp(&places, &snapshot->shared.places, sizeof(places)) != 0 || !bitmap->bytes)
		return -ENODATA;
	for (size_t i = 0; i < bitmap->size; i++)
		bits[i] |= bitmap->bytes[i];
	replace(snapshot, PROFRAW_COUNTERS, &counts);
	replace(snapshot, PROFRAW_BITMAP, &bits);
	return 0;
}

/* A page that BPF could not read keeps what it had: with one-byte counters, 0 means covered. */
int64_t snapshot__take_copy(struct snapshot *snapshot, struct tracker *tracker, struct page_key key)
{
	__cleanup_scratch struct scratch fresh = {};
	struct profraw copy = snapshot->profile;
	uint64_t missing;
	int err = 0;

	for (enum profraw_part part = 0; part < NR_COPIED_PARTS; part++) {
		struct profraw_section *section = &copy.sections[part];

		if (part == PROFRAW_COUNTERS && snapshot->shared_fd >= 0)
			fresh.bytes[part] = NULL;
		else if (section->bytes)
			fresh.bytes[part] = xmemdup(section->bytes, section->size);
		else
			err = program__read(snapshot->program, part, &fresh.bytes[part]) ?: err;
		section->bytes = fresh.bytes[part];
	}
	missing = tracker__take_pages(tracker, key, &copy);
	if (err || !is_same_program(snapshot, fresh.bytes[PROFRAW_DATA]))
		return err ?: -EAGAIN;
	for (enum profraw_part part = 0; part < NR_COPIED_PARTS; part++) {
		if (fresh.bytes[part])
			replace(snapshot, part, &fresh.bytes[part]);
	}
	return snapshot->shared_fd >= 0 ? 0 : (int64_t)missing;
}

bool snapshot__is_blank(const struct snapshot *snapshot)
{
	const struct profraw_section *counters = &snapshot->profile.sections[PROFRAW_COUNTERS];
	__cleanup_free uint8_t *initial = NULL;

	return !program__read(snapshot->program, PROFRAW_COUNTERS, &initial) &&
	       !memcmp(initial, counters->bytes, counters->size);
}

struct heap {
	const struct target *target;
	bool *used;
};

static int read_heap(const void *context, uint64_t address, void *buffer, size_t size)
{
	const struct heap *heap = context;

	*heap->used = true;
	return target__read(heap->target, address, buffer, size);
}

static int gather_values(struct snapshot *snapshot, const struct profraw *profile,
			 const struct target *target, bytes_t *values)
{
	bool on_heap = false;
	int err = profraw__gather_values(profile, read_heap, &(struct heap){ target, &on_heap },
					 values);

	snapshot->values_are_old = err == -EFAULT;
	if (err == -EFAULT && snapshot->heap_values.count) {
		values->count = 0;
		bytes__append(values, snapshot->heap_values.items, snapshot->heap_values.count);
	} else if (!err && on_heap) {
		snapshot->heap_values.count = 0;
		bytes__append(&snapshot->heap_values, values->items, values->count);
	}
	return err == -EFAULT ? 0 : err;
}

static void leave_out(struct profraw *profile, struct scratch *scratch, enum profraw_part part,
		      const uint8_t *earlier)
{
	struct profraw_section *section = &profile->sections[part];

	if (!earlier)
		return;
	section->bytes = scratch->bytes[part] = xmemdup(section->bytes, section->size);
	profraw__subtract(profile, part, earlier);
}

int snapshot__write(struct snapshot *snapshot, const struct baseline *baseline,
		    const struct target *target, FILE *stream)
{
	__cleanup_scratch struct scratch scratch = {};
	__cleanup_vec bytes_t values = {};
	struct profraw profile = snapshot->profile;
	int err = 0;

	for (enum profraw_part part = NR_COPIED_PARTS; !err && part < NR_PROFRAW_PARTS; part++) {
		err = program__read(snapshot->program, part, &scratch.bytes[part]);
		profile.sections[part].bytes = scratch.bytes[part];
	}
	leave_out(&profile, &scratch, PROFRAW_COUNTERS, baseline->counters);
	leave_out(&profile, &scratch, PROFRAW_VALUE_NODES, baseline->value_nodes);
	err = err ?: gather_values(snapshot, &profile, target, &values);
	if (!err)
		profraw__write(&profile, &values, stream);
	return err;
}

void baseline__set(struct baseline *baseline, const struct snapshot *snapshot)
{
	const struct profraw_section *counters = &snapshot->profile.sections[PROFRAW_COUNTERS];
	const struct profraw_section *nodes = &snapshot->profile.sections[PROFRAW_VALUE_NODES];

	baseline__free(baseline);
	baseline->counters = xmemdup(counters->bytes, counters->size);
	baseline->value_nodes = xmemdup(nodes->bytes, nodes->size);
}

void baseline__free(struct baseline *baseline)
{
	free(baseline->counters);
	free(baseline->value_nodes);
	*baseline = (struct baseline){};
}
