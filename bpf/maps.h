/* SPDX-License-Identifier: BSD-2-Clause */
/* The maps that all programs share. The loader joins them by name. */
#ifndef JITSNOOP_BPF_MAPS_H
#define JITSNOOP_BPF_MAPS_H

#include "events.h"
#include "kernel.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct control);
} control SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, MAX_SLOTS);
	__type(key, __u32);
	__type(value, struct slot);
} slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_SLOTS);
	__type(key, __u32);
	__type(value, __u32);
} slot_of_pid SEC(".maps");

/* The loader puts a slot here once it has finished with the process. */
struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(max_entries, MAX_SLOTS);
	__type(value, __u32);
} free_slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PAGE_SIZE); /* the loader sets the real size */
} events SEC(".maps");

SPARSE_MAP(sites, __u32, union site_config, MAX_SITES);

/* Filled by the loader. Mapping one of these files is not worth an event. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_QUIET_FILES);
	__type(key, struct file_id);
	__type(value, __u32);
} quiet_files SEC(".maps");

#endif
