/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The loader's side of counters.bpf.c: the instrumented files, where processes have them, and the
 * pages that were copied. Any thread may call these functions.
 */
#ifndef JITSNOOP_COUNTERS_TRACKER_H
#define JITSNOOP_COUNTERS_TRACKER_H

#include "counter_copy.h"
#include "counters/program.h"
#include "observer/kernel.h"

struct tracker;

/* Call it before the observer starts. It logs its errors. */
int tracker__new(struct kernel *kernel, uint64_t room_bytes, bool copy_at_fork,
		 struct tracker **result);
void tracker__free(struct tracker *tracker);
/* See hooks__skipped_runs(). */
uint64_t tracker__skipped_runs(const struct tracker *tracker);

/* Makes BPF know an instrumented file. False, after one warning, if it cannot be read. */
bool tracker__learn(struct tracker *tracker, struct jit_binary *binary, const struct file_id *id);
/* Gives a reference, or NULL. */
struct program *tracker__program(struct tracker *tracker, const struct file_id *id);
void tracker__put(struct tracker *tracker, struct program *program);
/* How many instrumented files have been met, refused ones included. */
size_t tracker__files_met(struct tracker *tracker);

/* Does nothing if BPF has the module already. */
void tracker__adopt(struct tracker *tracker, const struct module_request *request);
/* These are false if there is no such thing. */
bool tracker__image(struct tracker *tracker, struct image_key key, struct image *image);
bool tracker__module(struct tracker *tracker, struct image_key key, uint32_t index,
		     struct tracked_module *module);
/*
 * Moves the copied pages into `profile`'s sections, those that have bytes, and frees their room.
 * `key` needs no address. Returns how many bytes of counters and bitmap the copy lacks.
 */
uint64_t tracker__take_pages(struct tracker *tracker, struct page_key key, struct profraw *profile);
/* Removes the image and its modules, whose pages have been taken. */
void tracker__forget(struct tracker *tracker, struct image_key key);

#endif
